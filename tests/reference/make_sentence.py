"""Write the folder sentence/: vectors from sentence-transformers for all-MiniLM-L6-v2 under other modules and settings.

Run `python make_sentence.py` with the versions in sentence/cases.json. It downloads that model.
"""

import hashlib
import json
import shutil
import tempfile
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from transformers.utils import cached_file

HERE = Path(__file__).resolve().parent / "sentence"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
QUERY = "When does Bay 4 close?"
PASSAGE = "The Café 渡し船 beside the loading bays closes at 19:00, says Zoë [unused5]."
WIDTH = 384
# Of a vector that is as wide as the encoder or wider, only values this far apart are kept.
STEP = 48
SETTINGS = "config_sentence_transformers.json"
# The shapes of the tensors in each file of Dense weights.
WEIGHTS: dict[str, dict[str, tuple[int, ...]]] = {
    "narrowing.safetensors": {"linear.weight": (8, WIDTH), "linear.bias": (8,)},
    "square.safetensors": {"linear.weight": (8, 8)},
    "residual.safetensors": {"linear.weight": (4, 8), "linear.bias": (4,), "residual.weight": (4, 8)},
}


@dataclass(frozen=True)
class Module:
    kind: str
    config: dict[str, object]
    weights: str | None = None


@dataclass(frozen=True)
class Case:
    modules: list[Module]
    files: dict[str, object] = field(default_factory=dict)
    tokenizer: str = "tokenizer.json"
    # `encode_query` and `encode_document` find an empty built-in prompt before any of another name.
    query_prompt: str | None = None
    passage_prompt: str | None = None


def pooling(**config: object) -> Module:
    return Module("Pooling", {"word_embedding_dimension": WIDTH, **config})


def dense(weights: str, activation: str | None = None, **config: object) -> Module:
    shapes = WEIGHTS[weights]
    outputs, inputs = shapes["linear.weight"]
    config |= {"in_features": inputs, "out_features": outputs, "bias": "linear.bias" in shapes}
    if activation:
        config["activation_function"] = f"torch.nn.modules.{activation}"
    return Module("Dense", config, weights)


MEAN = pooling(pooling_mode="mean")
NORMALIZE = Module("Normalize", {})
EVERY_MODE = ["lasttoken", "weightedmean", "mean_sqrt_len_tokens", "mean", "max", "cls"]
FLAGS = ["lasttoken", "weightedmean_tokens", "mean_sqrt_len_tokens", "mean_tokens", "max_tokens", "cls_token"]
PROMPTS = {"prompts": {"query": "Find this: ", "document": "A note: "}}
LOWER_CASE = {"sentence_bert_config.json": {"do_lower_case": True}}
CASED = {"tokenizer_config.json": {"do_lower_case": False}}
CASES = {
    "cls by name": Case([pooling(pooling_mode="cls")]),
    "cls by flag": Case([pooling(pooling_mode_cls_token=True, pooling_mode_mean_tokens=False)]),
    "only scaled": Case(
        [pooling(pooling_mode="mean_sqrt_len_tokens"), NORMALIZE],
        {SETTINGS: {"similarity_fn_name": "dot"}, **LOWER_CASE},
    ),
    "every mode by name": Case([pooling(pooling_mode=EVERY_MODE)]),
    "every mode by flag": Case([pooling(**{f"pooling_mode_{flag}": True for flag in FLAGS})]),
    "prompts": Case([MEAN], {SETTINGS: PROMPTS}),
    "prompts left out": Case([pooling(pooling_mode=EVERY_MODE, include_prompt=False)], {SETTINGS: PROMPTS}),
    "query prompt alone": Case([MEAN], {SETTINGS: {"prompts": {"query": "Find: "}, "default_prompt_name": "query"}}),
    "passage prompt": Case(
        [MEAN], {SETTINGS: {"prompts": {"document": "", "passage": "Text: "}}}, passage_prompt="passage"
    ),
    "default prompt": Case(
        [MEAN],
        {SETTINGS: {"prompts": {"topic": "Topic: "}, "default_prompt_name": "topic"}},
        query_prompt="topic",
        passage_prompt="topic",
    ),
    "truncated": Case([MEAN, NORMALIZE], {SETTINGS: {"truncate_dim": 12}}),
    "dense": Case([MEAN, dense("narrowing.safetensors"), NORMALIZE]),
    "dense after normalize": Case([MEAN, NORMALIZE, dense("narrowing.safetensors", "linear.Identity")]),
    "dense chain": Case(
        [
            MEAN,
            dense("narrowing.safetensors", "activation.GELU"),
            dense("square.safetensors", "activation.ReLU", use_residual=True),
            dense("square.safetensors", "activation.SiLU"),
            dense("residual.safetensors", "activation.Sigmoid", use_residual=True),
        ]
    ),
    "vocab.txt with an added token": Case([MEAN], {"added_tokens.json": {"[unused5]": 6}}, "vocab.txt"),
    "vocab.txt, cased": Case([MEAN], {**CASED}, "vocab.txt"),
    "vocab.txt, cased and lowered": Case([MEAN], {**CASED, **LOWER_CASE}, "vocab.txt"),
    "vocab.txt, accents and Chinese kept": Case(
        [MEAN], {"tokenizer_config.json": {"strip_accents": False, "tokenize_chinese_chars": False}}, "vocab.txt"
    ),
}


def write_weights() -> None:
    generator = torch.Generator().manual_seed(1)
    for file, shapes in WEIGHTS.items():
        tensors = {name: 0.3 * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
        save_file(tensors, HERE / file, metadata={"format": "pt"})


def layout(case: Case) -> tuple[dict[str, object], dict[str, str]]:
    """The case's JSON files by their paths, and the paths of its Dense weights."""
    listed = [{"name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}]
    files = {"modules.json": listed, **case.files}
    weights = {}
    for index, module in enumerate(case.modules, start=1):
        path = f"{index}_{module.kind}"
        listed.append({"name": str(index), "path": path, "type": f"sentence_transformers.models.{module.kind}"})
        files[f"{path}/config.json"] = module.config
        if module.weights:
            weights[f"{path}/model.safetensors"] = module.weights
    return files, weights


def sample(vector: Any) -> list[float]:
    step = 1 if len(vector) < WIDTH else STEP
    return [round(float(value), 6) for value in vector[::step]]


def run(name: str, case: Case, folder: Path) -> dict[str, object]:
    files, weights = layout(case)
    for file in ["config.json", "model.safetensors", case.tokenizer]:
        (folder / file).symlink_to(cached_file(MODEL, file))
    for file, content in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(json.dumps(content), encoding="utf-8")
    for file, source in weights.items():
        shutil.copy(HERE / source, folder / file)
    model = SentenceTransformer(str(folder), device="cpu")
    query = model.encode_query(QUERY, prompt_name=case.query_prompt, normalize_embeddings=True)
    passage = model.encode_document(PASSAGE, prompt_name=case.passage_prompt, normalize_embeddings=True)
    return {
        "name": name,
        "tokenizer": case.tokenizer,
        "files": files,
        "weights": weights,
        "dimensions": len(query),
        "query": sample(query),
        "passage": sample(passage),
    }


def main() -> None:
    torch.set_num_threads(1)
    HERE.mkdir(exist_ok=True)
    write_weights()
    cases = []
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            cases.append(json.dumps(run(name, case, Path(folder))))
    file_hash = hashlib.sha256(Path(cached_file(MODEL, "model.safetensors")).read_bytes()).hexdigest()
    header = {
        "versions": {name: version(name) for name in ["sentence-transformers", "torch", "transformers"]},
        "weights_hash": hashlib.sha256(file_hash.encode()).hexdigest(),
        "step": STEP,
        "query": QUERY,
        "passage": PASSAGE,
    }
    # One case a line keeps the file short.
    lines = [f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in header.items()]
    text = "{\n" + "\n".join(lines) + '\n  "cases": [\n    ' + ",\n    ".join(cases) + "\n  ]\n}\n"
    (HERE / "cases.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
