"""Say how many of each file's own words a library holds: `measure_reading.py DATA_DIR`.

A PDF is compared with pdftotext page by page, and a presentation with its XML slide by slide. Other Office files, books
and web pages are compared whole, with the text of their markup. A word counts once for each page.
"""

import html
import re
import sqlite3
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

PARTS = {
    ".docx": r"word/(document|header\d*|footer\d*|footnotes)\.xml",
    ".xlsx": r"xl/sharedStrings\.xml",
    ".epub": r".*\.x?html?",
}


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def text_of(markup: str) -> str:
    markup = re.sub(r"(?s)<(head|script|style|nav|w:instrText|a:tableStyleId)\b.*?</\1>", " ", markup)
    markup = re.sub(r"</(?:\w+:)?(?:p|si|td|th|li|div|h\d)>|<(?:\w+:)?br\b[^>]*>", " ", markup)
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def own_pages(path: Path) -> dict[int | None, str]:
    if path.suffix == ".pdf":
        return dict(enumerate(subprocess.check_output(["pdftotext", path, "-"], text=True).split("\f")[:-1], 1))
    if path.suffix == ".html":
        return {None: text_of(path.read_text())}
    with zipfile.ZipFile(path) as archive:
        if path.suffix == ".pptx":
            slides = filter(None, (re.fullmatch(r"ppt/slides/slide(\d+)\.xml", name) for name in archive.namelist()))
            return {int(slide[1]): text_of(archive.read(slide[0]).decode()) for slide in slides}
        names = [name for name in archive.namelist() if re.fullmatch(PARTS[path.suffix], name)]
        return {None: " ".join(text_of(archive.read(name).decode()) for name in names)}


def main() -> None:
    database = sqlite3.connect(Path(sys.argv[1]) / "ragwell.db")
    for document, source in database.execute("SELECT id, source FROM documents ORDER BY source").fetchall():
        counts = []
        for page, text in own_pages(Path(source)).items():
            query = "SELECT title || ' ' || text FROM chunks WHERE document = ? AND (?2 IS NULL OR page = ?2)"
            stored = words(" ".join(row[0] for row in database.execute(query, (document, page))))
            if own := words(text):
                counts.append((len(own & stored), len(own)))
        if counts:
            share = sum(found for found, _ in counts) / sum(total for _, total in counts)
            worst = min(found / total for found, total in counts)
            print(f"{Path(source).name}: {share:.1%}, and {worst:.1%} on its worst page")
        else:
            print(f"{Path(source).name}: no text of its own")


if __name__ == "__main__":
    main()
