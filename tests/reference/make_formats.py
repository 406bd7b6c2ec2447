"""Writes the files in tests/formats with libraries other than those that read them.

Needs python-docx, python-pptx, openpyxl, odfpy, reportlab, pillow and msoffcrypto-tool.
"""

import datetime
import zipfile
from email.message import EmailMessage
from pathlib import Path
from typing import Any

import docx
import openpyxl
import pptx
from msoffcrypto.format.ooxml import OOXMLFile
from odf import opendocument, text
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

FOLDER = Path(__file__).resolve().parent.parent / "formats"
RAMP = "The ramp is greased on Mondays, before the first lorry comes in."
ROWS = [["Bay", "Closes", "Keeper"], ["4", "17:40", "Ingrid"], ["5", "19:15", "Tomasz"], ["6", "21:30", "Amara"]]


def picture(lines: list[str]) -> Any:
    image = Image.new("1", (1600, 500), 1)
    font = ImageFont.load_default(60)
    ImageDraw.Draw(image).multiline_text((60, 60), "\n".join(lines), font=font, fill=0, spacing=30)
    return image


def write_pdfs() -> None:
    scan = ImageReader(picture(["Filter type R7", "Change it every six weeks."]).convert("L"))
    manual = Canvas(str(FOLDER / "manual.pdf"), invariant=True)
    manual.setFont("Helvetica-Bold", 22)
    manual.drawString(72, 760, "Dock")
    manual.setFont("Helvetica", 11)
    manual.drawString(72, 720, RAMP)
    table = Table(ROWS, colWidths=100, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])
    table.wrapOn(manual, 400, 400)
    table.drawOn(manual, 72, 600)
    manual.showPage()
    manual.drawString(72, 790, "Harbour manual")
    manual.drawImage(scan, 72, 500, 384, 120)
    manual.showPage()
    manual.drawString(72, 720, "The boiler is serviced every March.")
    manual.showPage()
    manual.showPage()
    manual.save()

    scanned = Canvas(str(FOLDER / "scanned.pdf"), pagesize=(384, 120), invariant=True)
    for line in ["The winch lifts nine tonnes.", "The crane is painted yellow."]:
        scanned.drawImage(ImageReader(picture([line]).convert("L")), 0, 0, 384, 120)
        scanned.showPage()
    scanned.save()

    stamped = Canvas(str(FOLDER / "stamped.pdf"), pagesize=(384, 120), invariant=True)
    stamped.drawImage(ImageReader(picture([RAMP[:31], RAMP[32:]]).convert("L")), 0, 0, 384, 120)
    stamped.drawString(300, 10, "Copy 12")
    stamped.drawString(15, 90, RAMP, mode=3)
    stamped.save()

    locked = Canvas(str(FOLDER / "locked.pdf"), encrypt="password", invariant=True)
    locked.drawString(72, 720, RAMP)
    locked.save()
    picture(["The gate code changes in June."]).save(FOLDER / "notice.png")


def write_text_layer() -> None:
    """Scans under hidden text, which is written across the page, so that only its places tell the columns apart."""
    prose = [
        ("The ramp is greased on Mondays,", "The crane is tested every spring,"),
        ("before the first lorry comes in and", "when the harbour master hangs a"),
        ("while the tide is still low enough", "weight of nine tonnes from its hook"),
        ("for the fitters to reach the hinges", "and leaves it there for a full hour"),
        ("from the lowest step of the quay.", "to see whether the brake will hold."),
    ]
    faults = [
        ("The ramp will not come down", "Open the valve under the cabin"),
        ("The winch stops under its load", "Let the motor cool for an hour"),
        ("The gate does not take the code", "Ask the office for the new one"),
        ("The boiler loses its pressure", "Fill it up to the second mark"),
        ("The crane swings in the wind", "Lower the jib and lock it fast"),
    ]
    across = "This line runs across the whole page, from the left margin to the right one."
    layered = Canvas(str(FOLDER / "layered.pdf"), pagesize=(420, 200), invariant=True)
    for rows in [prose, faults, [(left, bay) for (left, _), bay in zip(prose, "45678", strict=True)]]:
        layered.drawImage(ImageReader(Image.new("L", (1750, 833), 255)), 0, 0, 420, 200)
        layered.setFont("Helvetica", 10)
        layered.drawString(30, 170, across, mode=3)
        for number, (left, right) in enumerate(rows):
            layered.drawString(30, 152 - 12 * number, left, mode=3)
            layered.drawString(210, 152 - 12 * number, right, mode=3)
        layered.drawString(30, 86, across, mode=3)
        layered.showPage()
    layered.save()


def write_office_files() -> None:
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Harbour manual"
    word.add_heading("Dock")
    word.add_paragraph(RAMP)
    for row, values in zip(word.add_table(len(ROWS), 3).rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    word.save(str(FOLDER / "dock.docx"))

    deck: Any = pptx.Presentation()
    for title, body in [("Welcome", "Tea is at four."), ("Dock", RAMP)]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
    slide.notes_slide.notes_text_frame.text = "Mention the new brush."
    deck.save(str(FOLDER / "dock.pptx"))

    book: Any = openpyxl.Workbook()
    book.active.title = "Bays"
    for cells in [[], [None, "Opening hours"], [], *([None, *cells] for cells in ROWS)]:
        book.active.append(cells)
    book.active.row_dimensions[6].hidden = True
    costs = book.create_sheet("Costs")
    costs.append(["Item", "Price", "Tax", "Due", "At", "Code", "Weight"])
    costs.append(["Rope", 1234.5, 0.15, datetime.date(2026, 3, 1), datetime.time(17, 40), 123, 0.1 + 0.2])
    for name, code in [("B2", '"$"#,##0.00'), ("C2", "0%"), ("D2", "dd/mm/yy"), ("F2", "00000")]:
        costs[name].number_format = code
    book.save(FOLDER / "bays.xlsx")
    with (FOLDER / "bays.xlsx").open("rb") as plain, (FOLDER / "locked.xlsx").open("wb") as locked:
        OOXMLFile(plain).encrypt("password", locked)


def write_others() -> None:
    open_text = opendocument.OpenDocumentText()
    open_text.text.addElement(text.H(outlinelevel=1, text="Dock"))
    open_text.text.addElement(text.P(text=RAMP))
    open_text.save(str(FOLDER / "dock.odt"))

    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container" version="1.0">'
        '<rootfiles><rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles>'
        "</container>",
        "book.opf": '<package xmlns="http://www.idpf.org/2007/opf" version="3.0"><metadata/><manifest>'
        '<item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="one"/></spine></package>',
        "one.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>Dock</h1><p>{RAMP}</p></body></html>',
    }
    with zipfile.ZipFile(FOLDER / "dock.epub", "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)

    mail = EmailMessage()
    mail["Subject"], mail["From"], mail["To"] = "Dock", "office@example.org", "crew@example.org"
    mail.set_content(f"{RAMP} Grüße", charset="iso-8859-1", cte="quoted-printable")
    mail.add_attachment((FOLDER / "bays.xlsx").read_bytes(), "application", "octet-stream", filename="bays.xlsx")
    mail.add_attachment(b"drawing", "application", "octet-stream", filename="plan.dwg")
    (FOLDER / "dock.eml").write_bytes(mail.as_bytes())


if __name__ == "__main__":
    write_pdfs()
    write_text_layer()
    write_office_files()
    write_others()
