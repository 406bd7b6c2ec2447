"""Writes the files in tests/pictures, and SigLIP's values for them from Transformers.

Needs python-docx, python-pptx, reportlab, pillow, sentencepiece and the libraries in versions.json.
"""

import json
import sys
from pathlib import Path
from typing import Any

import docx
import pptx
import torch
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from transformers import AutoModel, AutoProcessor

HERE = Path(__file__).resolve().parent
FOLDER = HERE.parent / "pictures"
SHAPES = ["circle.png", "triangle.png"]
TEXTS = ["A red circle.", "a green triangle", "Kühne's ferry, " + "and its long wake " * 20]
EXIF_ORIENTATION = 0x0112
# Of the preprocessed image. A prime, so that the sample covers every column and channel.
EVERY = 251


def write_images() -> None:
    clear = Image.new("RGBA", (240, 160), (0, 0, 0, 0))
    ImageDraw.Draw(clear).ellipse((10, 10, 130, 130), fill=(220, 20, 20, 255))
    clear.save(FOLDER / "circle-clear.png")
    circle = Image.alpha_composite(Image.new("RGBA", clear.size, "white"), clear).convert("RGB")
    circle.save(FOLDER / "circle.png")
    circle.convert("CMYK").save(FOLDER / "circle-cmyk.jpg", quality=90)
    circle.convert("L").save(FOLDER / "circle-grey.jpg", quality=90)
    for extension in ["gif", "webp"]:
        circle.save(FOLDER / f"circle.{extension}")
    circle.convert("CMYK").save(FOLDER / "circle-cmyk.tif", compression="tiff_lzw")
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = 6
    circle.rotate(90, expand=True).save(FOLDER / "circle-turned.jpg", quality=90, exif=exif)

    triangle = Image.new("RGB", (400, 500), "white")
    ImageDraw.Draw(triangle).polygon([(200, 60), (370, 440), (30, 440)], fill=(20, 160, 40))
    triangle.save(FOLDER / "triangle.png")


def write_chart() -> None:
    """No part repeats or mirrors another, so that tiles or patches in the wrong order change a model's output."""
    chart = Image.new("RGB", (300, 200), "white")
    draw = ImageDraw.Draw(chart)
    draw.text((20, 8), "Lorries carried each year", fill="black", font_size=18)
    bars = [(40, "crimson"), (95, "orange"), (65, "seagreen"), (120, "royalblue")]
    for index, (lorries, colour) in enumerate(bars):
        left = 35 + 65 * index
        draw.rectangle((left, 175 - lorries, left + 44, 175), fill=colour)
        draw.text((left + 22, 171 - lorries), str(lorries), fill="black", anchor="ms", font_size=14)
        draw.text((left + 22, 193), str(2021 + index), fill="black", anchor="ms", font_size=14)
    draw.line([(20, 40), (20, 175), (290, 175)], fill="black", width=2)
    chart.save(FOLDER / "chart.png")


def write_pdf() -> None:
    report = Canvas(str(FOLDER / "report.pdf"), invariant=True)
    report.drawString(72, 760, "Figure 1 shows how the harbour's traffic grew over the last four years.")
    report.setFillColorRGB(0, 0, 1)
    report.line(100, 560, 340, 560)
    for index, height in enumerate([40, 70, 110, 150]):
        report.rect(110 + 60 * index, 560, 40, height, stroke=0, fill=1)
    report.setFillColorRGB(0, 0, 0)
    report.drawString(100, 535, "Figure 1: Lorries carried by the night ferry")
    report.drawString(100, 521, "in each year.")
    report.showPage()
    report.drawString(72, 760, "The buoys are painted every spring, and the mooring lines are changed in autumn.")
    report.drawImage(ImageReader(FOLDER / "triangle.png"), 100, 500, 128, 160)
    report.save()


def write_office_files() -> None:
    word = docx.Document()
    word.add_heading("Signals")
    word.add_picture(str(FOLDER / "circle.png"))
    word.add_paragraph("Figure 2. The signal to stop.", style="Caption")
    word.add_paragraph("Signals hang from the mast.")
    word.save(str(FOLDER / "signals.docx"))

    deck: Any = pptx.Presentation()
    for title, name in [("Stop", "circle.png"), ("Go", "triangle.png"), ("Stop again", "circle.png")]:
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
        slide.shapes.add_picture(str(FOLDER / name), 0, 0)
    deck.save(str(FOLDER / "signals.pptx"))


def write_reference(name: str) -> None:
    model, processor = AutoModel.from_pretrained(name), AutoProcessor.from_pretrained(name)
    images = [Image.open(FOLDER / shape) for shape in SHAPES]
    inputs = processor(text=TEXTS, images=images, padding="max_length", truncation=True, return_tensors="pt")
    with torch.no_grad():
        output = model(input_ids=inputs["input_ids"], pixel_values=inputs["pixel_values"])
    # A row for each patch, as the model's first convolution reads them.
    patches = torch.nn.functional.unfold(inputs["pixel_values"], 16, stride=16).transpose(1, 2).flatten(1)
    tensors = {
        "pixels": patches[:, ::EVERY],
        "image_vectors": output.image_embeds,
        "text_vectors": output.text_embeds,
        "logits": output.logits_per_text,
    }
    rounded = {key: tensor.double().round(decimals=4).tolist() for key, tensor in tensors.items()}
    values = {"images": SHAPES, "texts": TEXTS, "every": EVERY} | rounded
    (HERE / "siglip.json").write_text(json.dumps(values, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_images()
    write_chart()
    write_pdf()
    write_office_files()
    write_reference(sys.argv[1] if len(sys.argv) > 1 else "google/siglip-base-patch16-224")
