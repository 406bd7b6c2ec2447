"""Text-to-image recall of ragwell and of Transformers, with the same model and image size.

    measure_image_search.py RAGWELL CAPTIONS.jsonl [MODEL]

Each line has a `caption` and the path of its `image`. Needs torch, transformers, sentencepiece and pillow.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image
from running_daemon import UNDISTURBED, Json, Program, print_json, read_rows, serving
from transformers import AutoModel, AutoProcessor

DEPTH = 5


def summary(found: list[list[Path]], right: list[Path], image_seconds: float, query_seconds: list[float]) -> Json:
    def recall(depth: int) -> float:
        return 100 * sum(image in ranked[:depth] for ranked, image in zip(found, right, strict=True)) / len(right)

    return {
        "recall_at_1": recall(1),
        f"recall_at_{DEPTH}": recall(DEPTH),
        "ms_for_an_image": round(1000 * image_seconds / len(set(right))),
        "ms_for_a_query": round(1000 * statistics.median(query_seconds)),
    }


def by_ragwell(path: Path, name: str, captions: list[str], right: list[Path]) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        program = Program(path, Path(folder), [*UNDISTURBED, f"image_encoder={name}"])
        began = time.monotonic()
        program.run("add", *sorted(set(right)))
        image_seconds, query_seconds, found = time.monotonic() - began, [], []
        with serving(program) as daemon:
            for caption in captions:
                began = time.monotonic()
                hits = daemon.call("POST", "/api/search", {"query": caption, "limit": DEPTH})["hits"]
                query_seconds.append(time.monotonic() - began)
                found.append([Path(hit["source"]) for hit in hits])
    return summary(found, right, image_seconds, query_seconds)


@torch.no_grad()
def by_transformers(name: str, captions: list[str], right: list[Path]) -> Json:
    model, processor = AutoModel.from_pretrained(name), AutoProcessor.from_pretrained(name)
    images, began = sorted(set(right)), time.monotonic()
    pixels = (processor(images=Image.open(image).convert("RGB"), return_tensors="pt") for image in images)
    vectors = torch.nn.functional.normalize(torch.cat([model.vision_model(**one).pooler_output for one in pixels]))
    image_seconds, query_seconds, found = time.monotonic() - began, [], []
    for caption in captions:
        began = time.monotonic()
        ids = processor(text=caption, padding="max_length", truncation=True, return_tensors="pt")["input_ids"]
        best = (vectors @ model.text_model(input_ids=ids).pooler_output[0]).argsort(descending=True)[:DEPTH]
        query_seconds.append(time.monotonic() - began)
        found.append([images[index] for index in best])
    return summary(found, right, image_seconds, query_seconds)


def main(program: str, file: str, name: str = "google/siglip-base-patch16-224") -> None:
    rows = read_rows(Path(file))
    captions, right = [row["caption"] for row in rows], [(Path(file).parent / row["image"]).resolve() for row in rows]
    ours = by_ragwell(Path(program), name, captions, right)
    print_json({"queries": len(rows), "ragwell": ours, "transformers": by_transformers(name, captions, right)})


if __name__ == "__main__":
    main(*sys.argv[1:])
