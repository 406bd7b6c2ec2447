"""Write the values from PyTorch, Transformers and PEFT that the Rust tests compare against.

Run `python make_reference.py` with the libraries in versions.json. It rewrites the files beside it, and downloads the
four default encoders and the SmolLM2 tokenizer.
"""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

HERE = Path(__file__).resolve().parent
PROMPT_TOKENS = 16
ANSWER_TOKENS = 8
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]

END_OF_TEXT, TURN_START, TURN_END = "<|endoftext|>", "<|im_start|>", "<|im_end|>"
MERGES = [("Ġ", "t"), ("h", "e"), ("Ġt", "he"), ("i", "n"), ("e", "r"), ("Ġ", "a"), ("o", "n"), ("r", "e")]
QWEN2_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)


@dataclass(frozen=True)
class Fixture:
    seed: int
    tokenizer: str
    config: dict[str, object]
    shards: int = 1


# Written out in the layout of the published checkpoints, which `save_pretrained` no longer produces.
LLAMA: dict[str, object] = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "vocab_size": 272,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "hidden_act": "silu",
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10_000.0,
    "tie_word_embeddings": True,
}
LLAMA3 = LLAMA | {
    "tie_word_embeddings": False,
    # Of the eight wavelengths, 6.3 stays as it is, 19.9 is smoothed, and those from 62.8 up are stretched in full.
    "rope_scaling": {
        "factor": 8.0,
        "low_freq_factor": 2.0,
        "high_freq_factor": 6.0,
        "original_max_position_embeddings": 64,
        "rope_type": "llama3",
    },
}
QWEN2 = LLAMA | {
    "architectures": ["Qwen2ForCausalLM"],
    "model_type": "qwen2",
    "rms_norm_eps": 1e-6,
    "rope_theta": 1_000_000.0,
    "tie_word_embeddings": False,
}
QWEN3 = QWEN2 | {
    "architectures": ["Qwen3ForCausalLM"],
    "model_type": "qwen3",
    "tie_word_embeddings": True,
    # Not the hidden size over the head count, so a reader that derives it fails.
    "head_dim": 32,
    "attention_bias": False,
}
FIXTURES = {
    "llama": Fixture(seed=1, tokenizer="llama", config=LLAMA),
    "qwen2": Fixture(seed=2, tokenizer="qwen2", config=QWEN2),
    "qwen3": Fixture(seed=3, tokenizer="qwen2", config=QWEN3, shards=3),
    "llama3": Fixture(seed=4, tokenizer="llama", config=LLAMA3),
}


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def byte_symbols() -> list[str]:
    """The character that byte-level BPE uses for each byte, in byte order, so that token id N is byte N."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    substitutes = iter(range(256, 512))
    return [chr(byte if byte in printable else next(substitutes)) for byte in range(256)]


def write_tokenizer(family: str, folder: Path) -> dict[str, object]:
    """Write the tokenizer's files, and return the token ids that belong in config.json."""
    symbols = byte_symbols() + [left + right for left, right in MERGES]
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(symbols)}, MERGES))
    tokenizer.add_special_tokens([END_OF_TEXT, TURN_START, TURN_END])
    tokenizer.decoder = decoders.ByteLevel()
    config: dict[str, object] = {"eos_token": TURN_END, "pad_token": TURN_END, "model_max_length": 2048}
    if family == "llama":
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        )
        # Both the template and the post-processor add the BOS token: a caller that lets both act gets it twice.
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{END_OF_TEXT} $A", special_tokens=[(END_OF_TEXT, tokenizer.token_to_id(END_OF_TEXT))]
        )
        config |= {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": END_OF_TEXT,
            "chat_template": "{{ bos_token }}" + CHATML,
        }
    else:
        tokenizer.normalizer = normalizers.NFC()
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(QWEN2_SPLIT), behavior="isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )
        tokenizer.post_processor = processors.ByteLevel(add_prefix_space=False, trim_offsets=False, use_regex=False)
        config |= {"tokenizer_class": "Qwen2Tokenizer", "bos_token": None}
        (folder / "chat_template.jinja").write_text(CHATML, encoding="utf-8")
    tokenizer.save(str(folder / "tokenizer.json"))
    write_json(folder / "tokenizer_config.json", config)
    return {f"{role}_id": tokenizer.get_vocab().get(config[role]) for role in ["bos_token", "eos_token", "pad_token"]}


def write_weights(weights: dict[str, Any], folder: Path, shards: int) -> None:
    if shards == 1:
        save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
        return
    # Dealt out in turn, so that every layer spans all the files.
    files = [f"model-{number:05}-of-{shards:05}.safetensors" for number in range(1, shards + 1)]
    weight_map = {name: files[index % shards] for index, name in enumerate(weights)}
    for file in files:
        shard = {name: value for name, value in weights.items() if weight_map[name] == file}
        save_file(shard, folder / file, metadata={"format": "pt"})
    metadata = {"total_size": sum(value.nbytes for value in weights.values())}
    write_json(folder / "model.safetensors.index.json", {"metadata": metadata, "weight_map": weight_map})


def write_model(fixture: Fixture, folder: Path, generator: Any) -> None:
    token_ids = write_tokenizer(fixture.tokenizer, folder)
    write_json(folder / "config.json", fixture.config | token_ids | {"torch_dtype": "bfloat16"})

    # A tied `lm_head` is not listed among the parameters, so it is not stored.
    skeleton = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))
    weights = {}
    for name, parameter in sorted(skeleton.named_parameters()):
        noise = 0.15 * torch.randn(parameter.shape, generator=generator)
        weights[name] = (1 + noise if name.endswith("norm.weight") else noise).to(torch.bfloat16)
    write_weights(weights, folder, fixture.shards)


def write_reference(folder: Path, generator: Any) -> None:
    # Loading from the folder makes the references follow from the rounded weights, as stored.
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager").eval()
    ids = torch.randint(256, (PROMPT_TOKENS + ANSWER_TOKENS,), generator=generator)
    predicting_answer = slice(PROMPT_TOKENS - 1, -1)
    with torch.no_grad():
        base_logits = model(input_ids=ids[None]).logits[0, predicting_answer]

    lora = LoraConfig(task_type="CAUSAL_LM", r=4, lora_alpha=8, lora_dropout=0.0, target_modules=PROJECTIONS)
    model = get_peft_model(model, lora).eval()
    # PEFT drops the adapter's name from the keys when it saves.
    adapter = {name.replace(".default", ""): value for name, value in model.named_parameters() if value.requires_grad}
    with torch.no_grad():
        for name in sorted(adapter):
            adapter[name].copy_(0.1 * torch.randn(adapter[name].shape, generator=generator))

    logits = model(input_ids=ids[None]).logits[0, predicting_answer]
    loss = torch.nn.functional.cross_entropy(logits, ids[PROMPT_TOKENS:])
    loss.backward()

    tensors = {"ids": ids, "base_logits": base_logits, "logits": logits, "loss": loss.reshape(1), **adapter}
    tensors |= {f"grad.{name}": value.grad for name, value in adapter.items()}
    save_file({name: value.detach().contiguous() for name, value in tensors.items()}, folder / "reference.safetensors")


def write_fixtures() -> None:
    for name, fixture in FIXTURES.items():
        folder = HERE / name
        folder.mkdir(exist_ok=True)
        generator = torch.Generator().manual_seed(fixture.seed)
        write_model(fixture, folder, generator)
        write_reference(folder, generator)


def write_encoders() -> None:
    query = "When does bay 4 close?"
    passages = [
        "Bay 4 closes at 17:40.",
        "The workshop boiler burns wood pellets and is serviced every March.",
        "The café beside the loading bays opens at 06:15, serves hot breakfasts until 11:30 and closes at 19:00.",
    ]
    embedder = "sentence-transformers/all-MiniLM-L6-v2"
    reranker = "cross-encoder/ms-marco-MiniLM-L6-v2"
    with torch.no_grad():
        batch = AutoTokenizer.from_pretrained(embedder)(passages, padding=True, return_tensors="pt")
        states = AutoModel.from_pretrained(embedder).eval()(**batch).last_hidden_state
        mask = batch["attention_mask"][..., None]
        vectors = torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1), dim=-1)

        queries = [query] * len(passages)
        pairs = AutoTokenizer.from_pretrained(reranker)(queries, passages, padding=True, return_tensors="pt")
        logits = AutoModelForSequenceClassification.from_pretrained(reranker).eval()(**pairs).logits[:, 0]
    write_json(
        HERE / "encoders.json",
        {"query": query, "passages": passages, "embeddings": vectors[:, :16].tolist(), "logits": logits.tolist()},
    )


def write_judges() -> None:
    passage = "The café beside the loading bays opens at 06:15, serves hot breakfasts until 11:30 and closes at 19:00."
    questions = ["When does the café open?", "Where is the café?", "What does the café serve?"]
    statements = ["The café closes at 19:00.", "The café never serves breakfast.", "The café is popular."]
    reader = "distilbert/distilbert-base-cased-distilled-squad"
    entailment = "cross-encoder/nli-MiniLM2-L6-H768"
    spans, inferences = [], []
    with torch.no_grad():
        model = AutoModelForQuestionAnswering.from_pretrained(reader).eval()
        for question in questions:
            batch = AutoTokenizer.from_pretrained(reader)(question, passage, return_tensors="pt")
            inside = [index for index, segment in enumerate(batch.sequence_ids()) if segment == 1]
            output = model(input_ids=batch["input_ids"])
            chances = torch.outer(output.start_logits[0, inside].softmax(0), output.end_logits[0, inside].softmax(0))
            first, last = divmod(int(chances.triu().argmax()), len(inside))
            text = passage[batch.token_to_chars(inside[first]).start : batch.token_to_chars(inside[last]).end]
            spans.append([question, text, float(chances[first, last])])

        model = AutoModelForSequenceClassification.from_pretrained(entailment).eval()
        classes = [model.config.label2id[label] for label in ["entailment", "contradiction"]]
        for statement in statements:
            batch = AutoTokenizer.from_pretrained(entailment)(passage, statement, return_tensors="pt")
            inferences.append([statement, *model(**batch).logits[0].softmax(0)[classes].tolist()])
    write_json(HERE / "judges.json", {"passage": passage, "spans": spans, "inferences": inferences})


def write_prompt() -> None:
    content = "Context:\nBay 4 closes at 17:40.\nThe café charges £3.50 — 渡し船 ⛴.\n\nQuestion: When does bay 4 close?"
    messages = [{"role": "user", "content": content}]
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)["input_ids"]
    write_json(HERE / "prompt.json", {"messages": messages, "ids": ids})


def main() -> None:
    # One thread fixes the order of floating-point sums.
    torch.set_num_threads(1)
    write_fixtures()
    write_encoders()
    write_judges()
    write_prompt()
    libraries = ["peft", "safetensors", "tokenizers", "torch", "transformers"]
    write_json(HERE / "versions.json", {name: version(name) for name in libraries})


if __name__ == "__main__":
    main()
