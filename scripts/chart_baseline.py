"""Relaxed accuracy and speed of SmolVLM in Transformers on questions about charts.

Each line of FILE has a `question`, its `answers`, and the paths of its `images` relative to the file. The time covers
reading the images, but not loading the model. Needs torch, torchvision, transformers and pillow.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import torch
from option_types import positive
from PIL import Image
from running_daemon import print_json, read_rows
from transformers import AutoModelForImageTextToText, AutoProcessor

INSTRUCTION = "Answer the question using a single word or phrase."
REPLY_TOKENS = 64
TOLERANCE = 0.05


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--model", default="HuggingFaceTB/SmolVLM-256M-Instruct", help="a hub name or a folder")
    parser.add_argument("--size", type=positive, default=512, help="an image's longest edge, before it is tiled")
    parser.add_argument("--limit", type=positive, help="ask only this many questions, from the top")
    parser.add_argument("--threads", type=positive, default=torch.get_num_threads())
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    return parser.parse_args()


def number(text: str) -> float | None:
    # Python reads "1_000" and digits outside ASCII as numbers, and Rust does not.
    if "_" in text or not text.isascii():
        return None
    try:
        return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def is_right(reply: str, reference: str) -> bool:
    """The same as `relaxed_accuracy` in pipelines/datasets/src/metrics.rs."""
    reply, reference = reply.removesuffix("."), reference.removesuffix(".")
    found, wanted = number(reply), number(reference)
    if found is None or not wanted:
        return reply.lower() == reference.lower()
    return abs(found - wanted) / abs(wanted) <= TOLERANCE


def on_white(path: Path) -> Any:
    image = Image.open(path).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def ask(model: Any, processor: Any, question: str, images: list[Any], size: int) -> str:
    content = [*({"type": "image"} for _ in images), {"type": "text", "text": f"{question}\n{INSTRUCTION}"}]
    prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    inputs = processor(text=prompt, images=images, size={"longest_edge": size}, return_tensors="pt")
    ids = model.generate(**inputs, do_sample=False, max_new_tokens=REPLY_TOKENS)[0, inputs["input_ids"].shape[1] :]
    return str(processor.decode(ids, skip_special_tokens=True)).strip()


def main() -> None:
    args = parse_arguments()
    rows = read_rows(args.file)[: args.limit]
    if not rows:
        raise SystemExit(f"error: {args.file} has no questions")
    torch.set_num_threads(args.threads)
    model = AutoModelForImageTextToText.from_pretrained(args.model, dtype=getattr(torch, args.dtype))
    processor = AutoProcessor.from_pretrained(args.model)
    right, began = 0, time.monotonic()
    for row in rows:
        images = [on_white(args.file.parent / image) for image in row["images"]]
        reply = ask(model, processor, row["question"], images, args.size)
        right += any(is_right(reply, answer) for answer in row["answers"])
    seconds = round((time.monotonic() - began) / len(rows), 3)
    print_json({"count": len(rows), "relaxed_accuracy": 100 * right / len(rows), "seconds_per_question": seconds})


if __name__ == "__main__":
    main()
