"""Say how often `ragwell search` finds an answer: `measure_recall.py QUESTIONS.jsonl [RAGWELL'S OPTIONS]`.

A hit is a passage from the question's `source` file that holds one of its `answers`.
"""

import json
import subprocess
import sys
from pathlib import Path

DEPTHS = (1, 2, 5)


def main() -> None:
    rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    found = dict.fromkeys(DEPTHS, 0)
    for row in rows:
        command = ["ragwell", *sys.argv[2:], "--json", "search", "-k", str(max(DEPTHS)), "--", row["question"]]
        right = [
            Path(hit["source"]).name == row["source"] and any(answer in hit["text"] for answer in row["answers"])
            for hit in json.loads(subprocess.check_output(command))["hits"]
        ]
        for depth in DEPTHS:
            found[depth] += any(right[:depth])
    print(*(f"recall@{depth} {count / len(rows):.3f}" for depth, count in found.items()), sep=", ")


if __name__ == "__main__":
    main()
