"""Write twenty invented office files, each saved by LibreOffice itself: `make_libreoffice_files.py FOLDER`."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

RANDOM = random.Random(1)
PEOPLE = "supplier tenant auditor carrier foreman treasurer landlord surveyor co\u2011owner sub\u2011agent".split()
VERBS = "inspects repairs insures delivers replaces approves stores labels cleans returns weighs seals".split()
KINDS = "spare rented damaged northern heavy imported unused shared fragile outdoor non\u2011standard".split()
THINGS = "pumps ladders boilers pallets cables valves meters lockers trailers filters scanners awnings".split()
OASIS = "office style text table draw:drawing presentation fo:xsl-fo-compatible svg:svg-compatible".split()
SIGNED = "<dc:creator>Mara Quill</dc:creator><dc:date>2024-03-05T10:00:00</dc:date>"
# Each level is its format, prefix, suffix and how many levels its label shows.
NUMBERINGS = {
    "Legal": [("1", "", ".", 1), ("1", "", "", 2), ("a", "(", ")", 1), ("i", "(", ")", 1)],
    "Articles": [("I", "Article ", "", 1), ("A", "", ".", 1), ("1", "", ")", 1), ("a", "", ")", 1)],
    "Steps": [("1", "", ".", 1), ("a", "", ")", 1)],
}
CHAPTERS = [("1", "", "", 1), ("1", "", "", 2)]
STYLES = """<style:style style:name="Raised" style:family="text">
<style:text-properties style:text-position="super 58%"/></style:style>
<style:style style:name="Footed" style:family="drawing-page">
<style:drawing-page-properties presentation:display-footer="true"/></style:style>
<style:style style:name="Column" style:family="table-column">
<style:table-column-properties style:column-width="5cm"/></style:style>
<style:page-layout style:name="Page">
<style:page-layout-properties fo:page-width="21cm" fo:page-height="29.7cm" fo:margin="2cm"/></style:page-layout>"""


def tag(name: str, inside: str = "", attributes: str = "") -> str:
    return f"<{name} {attributes}>{inside}</{name}>"


def topic() -> str:
    return f"{RANDOM.choice(KINDS)} {RANDOM.choice(THINGS)}".capitalize()


def sentence() -> str:
    return f"The {RANDOM.choice(PEOPLE)} {RANDOM.choice(VERBS)} {RANDOM.randint(2, 900)} {topic().lower()}."


def paragraph(ending: str = "") -> str:
    return tag("text:p", sentence() + ending)


def levels(kind: str, numbering: list[tuple[str, str, str, int]]) -> str:
    form = 'text:level="{}" style:num-format="{}" style:num-prefix="{}" style:num-suffix="{}" text:display-levels="{}"'
    indent = tag("style:list-level-properties", "", 'text:min-label-width="1cm"')
    return "".join(tag(kind, indent, form.format(depth, *level)) for depth, level in enumerate(numbering, 1))


def items(style: str, depth: int = 1, attributes: str = "", start: int = 0) -> str:
    below = items(style, depth - 1) if depth > 1 else ""
    first = tag("text:list-item", paragraph() + below, f'text:start-value="{start}"' if start else "")
    return tag("text:list", first + tag("text:list-item", paragraph()), f'text:style-name="{style}" {attributes}')


def heading(level: int) -> str:
    return tag("text:h", topic(), f'text:style-name="Heading_20_{level}" text:outline-level="{level}"')


def place(top: int, height: int = 3) -> str:
    return f'svg:x="2cm" svg:y="{top}cm" svg:width="15cm" svg:height="{height}cm"'


def frame(inside: str, attributes: str) -> str:
    return tag("draw:frame", tag("draw:text-box", inside), attributes)


def shape(attributes: str) -> str:
    return tag("draw:custom-shape", paragraph() + '<draw:enhanced-geometry draw:type="rectangle"/>', attributes)


def cell(text: str, attributes: str = "", comment: str = "") -> str:
    return tag("table:table-cell", comment + tag("text:p", text), f'office:value-type="string" {attributes}')


def table(count: int, shapes: str = "", comment: str = "", hidden: int = -1) -> str:
    covered = tag("table:covered-table-cell")
    rows = [cell("Item") + cell("Count") + cell("Remark")]
    for number in range(count):
        value = RANDOM.randint(2, 900)
        amount = tag("table:table-cell", tag("text:p", str(value)), f'office:value-type="float" office:value="{value}"')
        item = covered if number == 1 else cell(topic(), 'table:number-rows-spanned="2"' if number == 0 else "")
        rows.append(item + amount + cell(sentence(), comment=comment if number == 2 else ""))
    rows.append(cell(topic(), 'table:number-columns-spanned="2"') + covered + cell(sentence()))
    inside = shapes + tag("table:table-column", "", 'table:style-name="Column"') * 3
    for number, row in enumerate(rows):
        inside += tag("table:table-row", row, 'table:visibility="collapse"' if number == hidden else "")
    return tag("table:table", inside, f'table:name="{RANDOM.choice(THINGS)} {RANDOM.randint(10, 99)}"')


def note(kind: str) -> str:
    return tag("text:note", tag("text:note-body", paragraph()), f'text:note-class="{kind}"')


def text(number: int) -> str:
    clauses = "Articles" if number % 2 else "Legal"
    raised = tag("text:span", "2", 'text:style-name="Raised"')
    formula = tag("math", "<mfrac><mi>cost</mi><mi>days</mi></mfrac>", 'xmlns="http://www.w3.org/1998/Math/MathML"')
    inserted = f'<text:change-start text:change-id="new"/> {sentence()}<text:change-end text:change-id="new"/>'
    signed = tag("office:change-info", SIGNED)
    changes = tag("text:changed-region", tag("text:deletion", signed + tag("text:p", " Struck out.")), 'text:id="old"')
    changes += tag("text:changed-region", tag("text:insertion", signed), 'text:id="new"')
    features = [
        items("Steps") + paragraph() + items("Steps", start=1) + paragraph() + items("Later", 2),
        paragraph(note("footnote")) + paragraph(note("endnote")) + paragraph(note("footnote")),
        paragraph(frame(paragraph(), f'text:anchor-type="paragraph" {place(1)}')),
        paragraph(f'<text:change text:change-id="old"/> {sentence()}{inserted}'),
        table(3) + paragraph(),
        items("Bullets", 2) + paragraph(tag("office:annotation", SIGNED + paragraph())),
        paragraph(shape(f'text:anchor-type="paragraph" {place(1)}')),
        paragraph(f" They need {number + 12} m{raised} of floor."),
        paragraph(tag("draw:frame", tag("draw:object", formula), f'text:anchor-type="as-char" {place(0, 1)}')),
    ]
    chosen = RANDOM.sample(features, 5)
    body = tag("text:tracked-changes", changes) if features[3] in chosen else ""
    if number % 3 == 0:
        body += frame(paragraph(), f'text:anchor-type="page" text:anchor-page-number="1" {place(20)}')
    body += heading(1) + paragraph() + items(clauses, 4, 'xml:id="clauses"') + paragraph()
    body += items(clauses, 2, 'text:continue-list="clauses"')
    for level, feature in zip((2, 2, 1, 2, 1), chosen, strict=True):
        body += heading(level) + paragraph() + feature
    return body


def presentation(number: int) -> str:
    contents = [frame(items(style, 2), place(4, 9)) for style in ("Steps", "Later", "Bullets")]
    contents.append(tag("draw:frame", table(3 + number % 3), place(4, 9)))
    contents.append(tag("draw:g", shape(place(4)) + tag("draw:g", shape(place(8)) + shape(place(12)))))
    body = tag("presentation:footer-decl", topic(), 'presentation:name="footer"')
    page = 'draw:master-page-name="Standard" draw:style-name="Footed" presentation:use-footer-name="footer"'
    for content in RANDOM.sample(contents, len(contents)):
        title = frame(tag("text:p", topic()), f'presentation:class="title" presentation:style-name="Title" {place(0)}')
        spoken = frame(paragraph(), f'presentation:class="notes" presentation:style-name="Notes" {place(14)}')
        comment = tag("officeooo:annotation", SIGNED + paragraph()) if content in contents[::2] else ""
        body += tag("draw:page", title + content + tag("presentation:notes", spoken) + comment, page)
    return body


def spreadsheet(number: int) -> str:
    box = tag("table:shapes", frame(paragraph(), place(12)))
    return table(number, box, hidden=5) + table(6, comment=tag("office:annotation", SIGNED + paragraph()))


def document(kind: str, body: str) -> str:
    root = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:officeooo="http://openoffice.org/2009/office"'
    for names in (space.split(":") for space in OASIS):
        root += f' xmlns:{names[0]}="urn:oasis:names:tc:opendocument:xmlns:{names[-1]}:1.0"'
    root += f' office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.{kind}"'
    styles = tag("text:outline-style", levels("text:outline-level-style", CHAPTERS), 'style:name="Outline"')
    for level in (1, 2):
        named = f'style:name="Heading_20_{level}" style:display-name="Heading {level}"'
        styles += tag("style:style", "", f'{named} style:family="paragraph" style:default-outline-level="{level}"')
    lists = {name: levels("text:list-level-style-number", numbering) for name, numbering in NUMBERINGS.items()}
    lists["Later"] = lists["Steps"].replace('text:level="1"', 'text:level="1" text:start-value="5"')
    bullet = '<text:list-level-style-bullet text:level="{}" text:bullet-char="•"/>'
    lists["Bullets"] = bullet.format(1) + bullet.format(2)
    automatic = "".join(tag("text:list-style", inside, f'style:name="{name}"') for name, inside in lists.items())
    margins = tag("style:header", tag("text:p", topic())) + tag("style:footer", paragraph())
    if kind == "presentation":
        footer = tag("text:p", tag("presentation:footer"))
        margins = frame(footer, f'presentation:class="footer" presentation:style-name="Footer" {place(27, 1)}')
    master = tag("style:master-page", margins, 'style:name="Standard" style:page-layout-name="Page"')
    inside = tag("office:styles", styles) + tag("office:automatic-styles", STYLES + automatic)
    inside += tag("office:master-styles", master) + tag("office:body", tag(f"office:{kind}", body))
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tag("office:document", inside, root)


def main() -> None:
    plan = [
        (text, "fodt", ["docx"] * 8 + ["odt"] * 5 + ["doc"]),
        (presentation, "fodp", ["pptx"] * 3),
        (spreadsheet, "fods", ["xlsx", "xlsx", "ods"]),
    ]
    sources: dict[str, list[Path]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for write, flat, endings in plan:
            for ending in endings:
                number = sum(map(len, sources.values())) + 1
                path = Path(scratch, f"{write.__name__}-{number:02}.{flat}")
                path.write_text(document(write.__name__, write(number)), encoding="utf-8")
                sources.setdefault(ending, []).append(path)
        office = ["soffice", f"-env:UserInstallation={Path(scratch, 'profile').as_uri()}", "--headless"]
        for ending, paths in sources.items():
            subprocess.check_output([*office, "--convert-to", ending, "--outdir", sys.argv[1], *paths])
            # LibreOffice exits with 0 even when it could not convert a file.
            if not all(Path(sys.argv[1], f"{path.stem}.{ending}").exists() for path in paths):
                sys.exit(f"LibreOffice did not write every .{ending} file")


if __name__ == "__main__":
    main()
