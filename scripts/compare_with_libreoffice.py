"""Say what share of LibreOffice's words a reader has in the same order: `compare_with_libreoffice.py READER FILE...`.

READER takes paths and prints a JSON line for each, with its `path` and either its `parts` or an `error`. Words that
only the reader has, such as notes and comments, do not count against it. Exits with 1 if the share is under 98%.
"""

import argparse
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

REQUIRED = 0.98
CONTEXT = 4
FILTERS = {
    "txt:Text (encoded):UTF8": {".docx", ".doc", ".odt", ".rtf"},
    # Tabs between cells, UTF-8, values as shown, every sheet.
    "csv:Text - txt - csv (StarCalc):9,34,76,1,,0,false,true,true,false,false,-1": {".xlsx", ".xls", ".ods"},
    # Slides have no text filter.
    "pdf": {".pptx", ".ppt", ".odp"},
}


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:(?<=\d)\.\d+)*", unicodedata.normalize("NFKC", text).lower())


def exported_text(path: Path) -> str:
    if path.suffix == ".pdf":
        return subprocess.check_output(["pdftotext", "-raw", path, "-"], encoding="utf-8")
    return path.read_text(encoding="utf-8")


def libreoffice_texts(paths: list[Path], scratch: Path) -> dict[Path, str]:
    office = ["soffice", f"-env:UserInstallation={(scratch / 'profile').as_uri()}", "--headless"]
    # Numbered copies keep files of the same name apart.
    copies = {path: scratch / f"{number}{path.suffix.lower()}" for number, path in enumerate(paths)}
    for path, copy in copies.items():
        shutil.copyfile(path, copy)
    log = ""
    for name, endings in FILTERS.items():
        if batch := [copy for copy in copies.values() if copy.suffix in endings]:
            log += subprocess.check_output([*office, "--convert-to", name, "--outdir", scratch, *batch], text=True)
    texts = {}
    for path, copy in copies.items():
        # Each sheet gets a file, and only the log gives their order.
        sheets = re.findall(rf"(?m)^Writing sheet .* -> .*/({copy.stem}-.*\.csv)$", log)
        exports = [scratch / name for name in (*sheets, f"{copy.stem}.txt", f"{copy.stem}.pdf")]
        if not (written := [export for export in exports if export.exists()]):
            sys.exit(f"LibreOffice could not convert {path}")
        texts[path] = "\n".join(map(exported_text, written))
    return texts


def reader_text(parts: list[dict[str, str]]) -> str:
    lines = []
    above: list[str] = []
    for part in parts:
        trail = part["title"].split(" > ")
        shared = len(os.path.commonprefix([above, trail]))
        lines += [*trail[shared:], part["text"]]
        above = trail
    return "\n".join(lines)


def missing(expected: list[str], found: list[str]) -> list[tuple[int, int, list[str]]]:
    """Where each stretch that `found` lacks starts and ends, and what stands in its place."""
    steps = difflib.SequenceMatcher(None, expected, found, autojunk=False).get_opcodes()
    return [(start, end, found[low:high]) for step, start, end, low, high in steps if step in ("delete", "replace")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--differences", action="store_true", help="show the stretches that the reader lacks")
    options = parser.parse_args()
    for path in options.files:
        if not path.is_file() or not any(path.suffix.lower() in endings for endings in FILTERS.values()):
            parser.error(f"{path} is not an office file")
    lines = subprocess.check_output([options.reader, *options.files]).splitlines()
    readings = {Path(reading["path"]): reading for reading in map(json.loads, lines)}
    with tempfile.TemporaryDirectory() as scratch:
        texts = libreoffice_texts(options.files, Path(scratch))
    matched = 0
    total = 0
    for path, text in texts.items():
        reading = readings.get(path, {"error": "the reader printed nothing for it"})
        expected = words(text)
        stretches = missing(expected, words(reader_text(reading.get("parts", []))))
        count = len(expected) - sum(end - start for start, end, _ in stretches)
        matched += count
        total += len(expected)
        if "error" in reading:
            print(f"{path}: 0 of {len(expected)} words: {reading['error']}")
            continue
        print(f"{path}: {count / len(expected) if expected else 1:.1%}, {count} of {len(expected)} words")
        for start, end, instead in stretches if options.differences else []:
            before = expected[max(start - CONTEXT, 0) : start]
            other = f"(the reader has: {' '.join(instead)})" if instead else ""
            print("   ", *before, f"[{' '.join(expected[start:end])}]", *expected[end : end + CONTEXT], other)
    if not total:
        sys.exit("LibreOffice found no words to compare")
    print(f"overall: {matched / total:.2%}, {matched} of {total} words")
    sys.exit(int(matched / total < REQUIRED))


if __name__ == "__main__":
    main()
