"""Ask labelled questions, and rate each answer as a person who knew the label would.

A right answer gets a thumbs-up, and any other a correction. With --wrong, the person is always mistaken. The feedback
stays in the data folder, for `ragwell improve` to learn from.
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

from running_daemon import UNDISTURBED, Daemon, Program, print_json, read_rows

REFUSAL = "The documents do not say."


def words(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:\.\d+)?", text.lower().replace(",", "")))


def states(reply: str, label: str) -> bool:
    """A yes or a no has to come first, and anything else within the first line."""
    label = words(label)
    said = words(reply.partition("\n")[0])
    return said.split()[:1] == [label] if label in ("yes", "no") else f" {label} " in f" {said} "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ragwell", type=Path)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("questions", type=Path, help="a question file, whose scoped rows name files of DOCS")
    parser.add_argument("docs", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--wrong", action="store_true")
    arguments = parser.parse_args()
    rows = read_rows(arguments.questions)[: arguments.count]
    every_label = [REFUSAL] + [label for row in rows for label in row["answers"]]
    chance = random.Random(0)
    given: Counter[str] = Counter()
    daemon = Daemon(Program(arguments.ragwell, arguments.data_dir, UNDISTURBED))
    try:
        for row in rows:
            labels = row["answers"] or [REFUSAL]
            if arguments.wrong:
                labels = [chance.choice([label for label in every_label if label not in labels])]
            scope = {"source": str((arguments.docs / row["source"]).resolve())} if row.get("scoped") else {}
            asked = {"question": row["question"], "history": row.get("history", [])} | scope
            reply = daemon.call("POST", "/api/ask", asked)
            is_liked = any(states(reply["answer"], label) for label in labels)
            rating = {"rating": "up"} if is_liked else {"rating": "down", "correction": labels[0]}
            daemon.call("POST", "/api/feedback", {"answer_id": reply["id"]} | rating)
            given[rating["rating"]] += 1
    finally:
        daemon.stop()
    print_json(dict(given))


if __name__ == "__main__":
    main()
