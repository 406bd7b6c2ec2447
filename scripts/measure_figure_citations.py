"""Asks about the captioned figures in docling's test files, and counts the answers that cite the right one first.

    measure_figure_citations.py RAGWELL FOLDER

Each figure is asked about by its number and by its subject. The questions are model-labelled.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The file, the page, the caption's number, and a question without that number.
FIGURES = [
    (
        "redp5110_sampled.pdf",
        7,
        "1-2",
        "What does the diagram of the existing row and column controls show?",
    ),
    (
        "redp5110_sampled.pdf",
        10,
        "3-1",
        "Which clauses are in the diagram of the CREATE PERMISSION statement?",
    ),
    (
        "redp5110_sampled.pdf",
        11,
        "3-5",
        "Which users are in the figure on special registers and adopted authority?",
    ),
    (
        "redp5110_sampled.pdf",
        14,
        "3-10",
        "Which column masks does System i Navigator show?",
    ),
    (
        "redp5110_sampled.pdf",
        14,
        "3-11",
        "Which menu is open in the screenshot of selecting the EMPLOYEES table?",
    ),
    (
        "redp5110_sampled.pdf",
        15,
        "4-68",
        "What does Visual Explain look like with RCAC enabled?",
    ),
    (
        "redp5110_sampled.pdf",
        15,
        "4-69",
        "Which index is advised in the screenshot with no RCAC?",
    ),
    (
        "amt_handbook_sample.pdf",
        1,
        "7-26",
        "Which kinds of self-locking nuts are in the picture?",
    ),
    (
        "amt_handbook_sample.pdf",
        1,
        "7-27",
        "Which parts are labelled in the drawing of the stainless steel nut?",
    ),
    ("picture_classification.pdf", 1, "1", "What is the title of the bar chart?"),
    ("picture_classification.pdf", 2, "2", "Which countries does the map show?"),
    ("word_sample.docx", None, "1", "What is the cartoon duck holding?"),
]


def main() -> None:
    program, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    with tempfile.TemporaryDirectory() as data:

        def run(*arguments: str) -> Any:
            command = [
                program,
                "--config=tiny",
                "--json",
                "--data-dir",
                data,
                *arguments,
            ]
            return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

        run("add", str(folder))
        right = {"by_number": 0, "by_subject": 0}
        for name, page, number, by_subject in FIGURES:
            is_shared = sum(number == other for _, _, other, _ in FIGURES) > 1
            within = [f"--source={folder / name}"] if is_shared else []
            for kind, question in [
                ("by_number", [f"What does Figure {number} show?", *within]),
                ("by_subject", [by_subject]),
            ]:
                answer = run("ask", *question)
                cited = (answer["citations"] or [{}])[0]
                is_right = (
                    bool(cited.get("figure"))
                    and (Path(cited["source"]).name, cited["page"]) == (name, page)
                    and cited["quote"].split()[1:2] in ([number], [f"{number}."], [f"{number}:"])
                )
                right[kind] += is_right
                print(
                    is_right,
                    question[0],
                    repr(answer["answer"]),
                    cited.get("quote"),
                    file=sys.stderr,
                )
    print(json.dumps({"figures": len(FIGURES), **right}))


if __name__ == "__main__":
    main()
