"""Writes a small random Qwen2.5-VL as llama.cpp's two GGUF files, with Transformers' values for it.

Needs gguf, pillow, torchvision and the libraries in versions.json.
"""

from typing import Any

import gguf
import torch
from make_reference import END_OF_TEXT, HERE, MERGES, TURN_END, TURN_START, byte_symbols
from transformers import (
    Qwen2_5_VLConfig,
    Qwen2_5_VLForConditionalGeneration,
    Qwen2_5_VLProcessor,
    Qwen2Tokenizer,
    Qwen2VLImageProcessorPil,
    Qwen2VLVideoProcessor,
)
from vision_fixtures import question, random_weights, write_tensors

FOLDER = HERE / "qwen-vl"
SEED = 6
# These limits keep the picture's proportions. Where they change, llama.cpp adds black bars and Transformers stretches.
PIXELS = {"shortest_edge": 8 * 28 * 28, "longest_edge": 224 * 224}
FULL_ATTENTION_EVERY = 2

VISION_START, VISION_END, IMAGE, VIDEO = "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"
SYMBOLS = byte_symbols() + [left + right for left, right in MERGES]
CONTROLS = [END_OF_TEXT, TURN_START, TURN_END, VISION_START, VISION_END, IMAGE, VIDEO]
IDS = {token: index for index, token in enumerate(SYMBOLS + CONTROLS)}
# Like Qwen2.5-VL's, it adds a system message where there is none.
TEMPLATE = (
    "{% if messages[0].role != 'system' %}"
    "{{ '<|im_start|>system\\nYou are a helpful assistant.<|im_end|>\\n' }}"
    "{% endif %}"
    "{% for message in messages %}"
    "{% set parts = [{'type': 'text', 'text': message.content}] if message.content is string else message.content %}"
    "{{ '<|im_start|>' + message.role + '\\n' }}"
    "{% for part in parts %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}"
    "{% endfor %}"
    "{{ '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
TEXT = {
    "vocab_size": 288,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    "rms_norm_eps": 1e-6,
    # Rows and columns get the slower rotations, which at the real theta would hardly turn over a small picture.
    "rope_parameters": {"rope_type": "default", "rope_theta": 10.0, "mrope_section": [2, 3, 3]},
    "bos_token_id": IDS[END_OF_TEXT],
    "eos_token_id": IDS[TURN_END],
}
VISION = {
    "depth": 4,
    "hidden_size": 32,
    # llama.cpp would take square `up` and `down` matrices for an old file's, and swap them.
    "intermediate_size": 64,
    "num_heads": 2,
    "out_hidden_size": TEXT["hidden_size"],
    "patch_size": 14,
    "spatial_merge_size": 2,
    "window_size": 112,
    "fullatt_block_indexes": list(range(FULL_ATTENTION_EVERY - 1, 4, FULL_ATTENTION_EVERY)),
}


def build_model() -> Any:
    config = Qwen2_5_VLConfig(
        text_config=TEXT,
        vision_config=VISION,
        image_token_id=IDS[IMAGE],
        video_token_id=IDS[VIDEO],
        vision_start_token_id=IDS[VISION_START],
        vision_end_token_id=IDS[VISION_END],
        attn_implementation="eager",
    )
    model = Qwen2_5_VLForConditionalGeneration(config).eval()
    weights = random_weights(model, torch.Generator().manual_seed(SEED))
    # Rounded as they will be stored.
    model.load_state_dict({name: value.half() for name, value in weights.items()})
    return model


def build_processor() -> Any:
    tokenizer = Qwen2Tokenizer(vocab={token: IDS[token] for token in SYMBOLS + CONTROLS}, merges=MERGES)
    tokenizer.add_tokens(CONTROLS, special_tokens=True)
    images = Qwen2VLImageProcessorPil(size=PIXELS)
    return Qwen2_5_VLProcessor(images, tokenizer, Qwen2VLVideoProcessor(), chat_template=TEMPLATE)


def finish(writer: Any, tensors: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for name, value in tensors.items():
        writer.add_tensor(name, (value.half() if value.dim() > 1 else value).contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokenizer(writer: Any, size: int) -> None:
    padding = [f"[PAD{index}]" for index in range(len(IDS), size)]
    groups = {gguf.TokenType.NORMAL: SYMBOLS, gguf.TokenType.CONTROL: CONTROLS, gguf.TokenType.UNUSED: padding}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list([token for tokens in groups.values() for token in tokens])
    writer.add_token_types([kind for kind, tokens in groups.items() for _ in tokens])
    writer.add_token_merges([" ".join(pair) for pair in MERGES])
    writer.add_bos_token_id(IDS[END_OF_TEXT])
    writer.add_eos_token_id(IDS[TURN_END])
    writer.add_pad_token_id(IDS[END_OF_TEXT])
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)


def write_language_model(model: Any) -> None:
    config = model.config.text_config
    writer = gguf.GGUFWriter(FOLDER / "model.gguf", "qwen2vl")
    writer.add_type(gguf.GGUFType.MODEL)
    writer.add_name("qwen-vl")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_rope_dimension_sections([*config.rope_parameters["mrope_section"], 0])
    add_tokenizer(writer, config.vocab_size)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2VL, config.num_hidden_layers)
    weights = model.model.language_model.state_dict(prefix="model.") | model.lm_head.state_dict(prefix="lm_head.")
    finish(writer, {names.get_name(name, try_suffixes=[".weight", ".bias"]): value for name, value in weights.items()})


def projector_tensors(encoder: Any) -> dict[str, Any]:
    weights = encoder.state_dict(prefix="visual.")
    # ggml has no convolution over time, so each of the two frames gets a kernel of its own.
    first, second = weights.pop("visual.patch_embed.proj.weight").unbind(2)
    tensors = {"v.patch_embd.weight": first, "v.patch_embd.weight.1": second}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, len(encoder.blocks))
    for name, value in weights.items():
        parts = zip("qkv", value.chunk(3), strict=True) if ".qkv." in name else [("", value)]
        for letter, part in parts:
            tensors[names.get_name(name.replace("qkv", letter), try_suffixes=[".weight", ".bias"])] = part
    return tensors


def write_projector(model: Any, images: Any) -> None:
    config = model.config.vision_config
    writer = gguf.GGUFWriter(FOLDER / "projector.gguf", "clip")
    writer.add_type(gguf.GGUFType.MMPROJ)
    writer.add_name("qwen-vl")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.QWEN25VL)
    writer.add_vision_projection_dim(config.out_hidden_size)
    # Required, though the model takes any size. The merge size and the window are llama.cpp's defaults.
    writer.add_vision_image_size(560)
    writer.add_vision_patch_size(config.patch_size)
    writer.add_vision_embedding_length(config.hidden_size)
    writer.add_vision_feed_forward_length(config.intermediate_size)
    writer.add_vision_block_count(config.depth)
    writer.add_vision_head_count(config.num_heads)
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_image_mean(list(images.image_mean))
    writer.add_vision_image_std(list(images.image_std))
    writer.add_vision_use_silu(True)
    writer.add_vision_n_wa_pattern(FULL_ATTENTION_EVERY)
    finish(writer, projector_tensors(model.model.visual))


def write_reference(model: Any, processor: Any) -> None:
    inputs = question(processor)
    patches = inputs["image_grid_thw"]
    tensors = {
        "ids": inputs["input_ids"][0],
        "grid": patches[0, 1:] // model.config.vision_config.spatial_merge_size,
        "features": model.get_image_features(inputs["pixel_values"], patches, return_dict=True).pooler_output[0],
        "logits": model(**inputs).logits[0, -1],
    }
    write_tensors(tensors, FOLDER)


@torch.no_grad()
def main() -> None:
    # One thread fixes the order of floating-point sums.
    torch.set_num_threads(1)
    FOLDER.mkdir(exist_ok=True)
    model, processor = build_model(), build_processor()
    write_language_model(model)
    write_projector(model, processor.image_processor)
    write_reference(model, processor)


if __name__ == "__main__":
    main()
