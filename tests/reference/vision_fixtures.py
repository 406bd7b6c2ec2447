"""The question and the random weights that the vision-language references share."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from safetensors.torch import save_file

PICTURE = Path(__file__).resolve().parent.parent / "pictures" / "chart.png"
MESSAGES = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "What is shown?"}]}]


def question(processor: Any, **image_options: object) -> Any:
    prompt = processor.apply_chat_template(MESSAGES, add_generation_prompt=True)
    # The template has already written any BOS token.
    options = {"add_special_tokens": False, "return_tensors": "pt", **image_options}
    return processor(text=prompt, images=[Image.open(PICTURE)], **options)


def random_weights(model: Any, generator: Any) -> dict[str, Any]:
    """Each layer keeps the size of its input. With Transformers' smaller weights, attention would be nearly even."""
    weights = {}
    for name, parameter in sorted(model.named_parameters()):
        noise = torch.randn(parameter.shape, generator=generator)
        if parameter.dim() == 1:
            weights[name] = 0.15 * noise + (1 if name.endswith("weight") else 0)
        else:
            weights[name] = noise / parameter[0].numel() ** 0.5
    return weights


def write_tensors(tensors: dict[str, Any], folder: Path) -> None:
    stored = {name: value if value.is_floating_point() else value.to(torch.uint32) for name, value in tensors.items()}
    save_file({name: value.contiguous() for name, value in stored.items()}, folder / "reference.safetensors")
