"""Writes a small random SmolVLM with Transformers' values for it, and the values of the real one.

    make_smolvlm.py [MODEL]

Needs pillow, torchvision and the libraries in versions.json.
"""

import json
import sys
from typing import Any

import torch
from make_reference import END_OF_TEXT, HERE, LLAMA, MERGES, PROJECTIONS, TURN_END, TURN_START, byte_symbols, write_json
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoProcessor, Idefics3ForConditionalGeneration
from vision_fixtures import question, random_weights, write_tensors

FOLDER = HERE / "smolvlm"
SEED = 5
TILE, PATCH, SCALE_FACTOR = 32, 4, 2
# The picture whole, in 2 by 2 tiles, and in 2 rows of 3, which tells rows from columns.
EDGES = [32, 64, 96]
# Pixels and features take most of the room.
LARGEST_EDGE_WITH_PIXELS = 64

AROUND_IMAGE, IMAGE, UTTERANCE_END = "<fake_token_around_image>", "<image>", "<end_of_utterance>"
TILE_NAMES = [f"<row_{row}_col_{column}>" for row in range(1, 5) for column in range(1, 5)]
# As in SmolVLM's, no space parts the role from an image that opens the message.
TEMPLATE = (
    "{{ bos_token }}"
    "{% for message in messages %}"
    "{% set parts = [{'type': 'text', 'text': message.content}] if message.content is string else message.content %}"
    "{{ message.role | capitalize }}:{{ '' if parts[0].type == 'image' else ' ' }}"
    "{% for part in parts %}{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}"
    "{{ '<end_of_utterance>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
TEXT = LLAMA | {
    "vocab_size": 288,
    "head_dim": 16,
    "max_position_embeddings": 1024,
    "rope_theta": 100_000.0,
    "tie_word_embeddings": False,
}
VISION = {
    "model_type": "idefics3",
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_channels": 3,
    "image_size": TILE,
    "patch_size": PATCH,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
    "max_image_size": {"longest_edge": TILE},
    "size": {"longest_edge": 4 * TILE},
}
ADAPTER = {
    "peft_type": "LORA",
    "r": 2,
    "lora_alpha": 4,
    "target_modules": PROJECTIONS,
    # The image encoder has projections of the same names.
    "exclude_modules": r".*\.(vision_model|connector)\..*",
}


def write_tokenizer() -> dict[str, int]:
    symbols = byte_symbols() + [left + right for left, right in MERGES]
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(symbols)}, MERGES))
    special = [END_OF_TEXT, TURN_START, TURN_END, "<global-img>", *TILE_NAMES, AROUND_IMAGE, IMAGE, UTTERANCE_END]
    tokenizer.add_special_tokens(special)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.save(str(FOLDER / "tokenizer.json"))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": TURN_START,
        "eos_token": UTTERANCE_END,
        "pad_token": TURN_END,
        "model_max_length": TEXT["max_position_embeddings"],
        "chat_template": TEMPLATE,
    }
    write_json(FOLDER / "tokenizer_config.json", config)
    return dict(tokenizer.get_vocab())


def write_processor() -> None:
    images = {
        "image_processor_type": "Idefics3ImageProcessor",
        "image_mean": [0.5] * 3,
        "image_std": [0.5] * 3,
        "resample": 1,  # Lanczos
        "max_image_size": VISION["max_image_size"],
        "size": VISION["size"],
    }
    write_json(FOLDER / "preprocessor_config.json", images)
    tokens = (TILE // PATCH // SCALE_FACTOR) ** 2
    write_json(FOLDER / "processor_config.json", {"processor_class": "Idefics3Processor", "image_seq_len": tokens})
    write_json(FOLDER / "chat_template.json", {"chat_template": TEMPLATE})


def write_model(vocabulary: dict[str, int], generator: Any) -> None:
    # As in the real checkpoint, `text_config` names an EOS token that does not end replies.
    roles = {"bos_token_id": TURN_START, "eos_token_id": TURN_END, "pad_token_id": TURN_END}
    token_ids = {role: vocabulary[token] for role, token in roles.items()}
    config = {
        "architectures": ["Idefics3ForConditionalGeneration"],
        "model_type": "idefics3",
        "image_token_id": vocabulary[IMAGE],
        "scale_factor": SCALE_FACTOR,
        "text_config": TEXT | token_ids,
        "vision_config": VISION,
        "tie_word_embeddings": False,
        "torch_dtype": "float32",
        "vocab_size": TEXT["vocab_size"],
    }
    write_json(FOLDER / "config.json", config)
    write_json(FOLDER / "generation_config.json", token_ids | {"eos_token_id": vocabulary[UTTERANCE_END]})
    skeleton = Idefics3ForConditionalGeneration(AutoConfig.from_pretrained(FOLDER))
    save_file(random_weights(skeleton, generator), FOLDER / "model.safetensors", metadata={"format": "pt"})


def load(name: str) -> tuple[Any, Any]:
    model = Idefics3ForConditionalGeneration.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
    # Pillow resizes as in the model's training. The default, torchvision, rounds a little differently.
    return model.eval(), AutoProcessor.from_pretrained(name, backend="pil")


def write_adapter(generator: Any) -> None:
    folder = FOLDER / "adapter"
    folder.mkdir(exist_ok=True)
    # Not by `save_pretrained`, which would record where the base model lies.
    write_json(folder / "adapter_config.json", ADAPTER)
    blank = get_peft_model_state_dict(get_peft_model(load(str(FOLDER))[0], LoraConfig(**ADAPTER)))
    weights = {name: 0.1 * torch.randn(blank[name].shape, generator=generator) for name in sorted(blank)}
    save_file(weights, folder / "adapter_model.safetensors", metadata={"format": "pt"})


def features(model: Any, inputs: Any) -> Any:
    return model.get_image_features(inputs["pixel_values"], return_dict=True).pooler_output[0]


def write_reference() -> None:
    model, processor = load(str(FOLDER))
    adapted = PeftModel.from_pretrained(load(str(FOLDER))[0], FOLDER / "adapter").eval()
    tensors = {}
    for edge in EDGES:
        inputs = question(processor, size={"longest_edge": edge})
        tensors[f"ids.{edge}"] = inputs["input_ids"][0]
        tensors[f"logits.{edge}"] = model(**inputs).logits[0, -1]
        tensors[f"logits.adapted.{edge}"] = adapted(**inputs).logits[0, -1]
        if edge <= LARGEST_EDGE_WITH_PIXELS:
            tensors[f"pixels.{edge}"] = inputs["pixel_values"][0]
            tensors[f"features.{edge}"] = features(model, inputs)
    write_tensors(tensors, FOLDER)


def write_real_reference(name: str) -> None:
    model, processor = load(name)
    inputs = question(processor, size={"longest_edge": 512})
    ids = inputs["input_ids"][0]
    output = model.generate(
        **inputs, do_sample=False, max_new_tokens=12, output_logits=True, return_dict_in_generate=True
    )
    logits, tokens = output.logits[0][0].topk(10)
    values = {
        "ids": ids.tolist(),
        "features": features(model, inputs)[:, :16].double().round(decimals=3).tolist(),
        "top": [[token, round(logit, 4)] for token, logit in zip(tokens.tolist(), logits.tolist(), strict=True)],
        "reply": processor.decode(output.sequences[0, len(ids) :], skip_special_tokens=True),
    }
    (HERE / "smolvlm.json").write_text(json.dumps(values, separators=(",", ":")) + "\n")


@torch.no_grad()
def main(name: str = "HuggingFaceTB/SmolVLM-256M-Instruct") -> None:
    # One thread fixes the order of floating-point sums.
    torch.set_num_threads(1)
    FOLDER.mkdir(exist_ok=True)
    generator = torch.Generator().manual_seed(SEED)
    write_processor()
    write_model(write_tokenizer(), generator)
    write_adapter(generator)
    write_reference()
    write_real_reference(name)


if __name__ == "__main__":
    main(*sys.argv[1:])
