"""Measure `ragwell check` on RAGTruth's answers, and on pairs that differ in one number, name or negation.

Usage: measure_support.py RAGTRUTH_QA.JSONL first|second. The weights were chosen on the first half.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Each pattern finds what may be changed. A number or a name counts only if the passages have it.
PATTERNS = {
    "number": r"(?<![Pp]assage )(?<![Ss]tep )(?<=[ $])\d+(?![.)]\s)\b",
    "name": r"(?<=[a-z,] )(?!Passage)[A-Z][a-z]{2,}\b",
    "negation": r"\b(?:is|are|was|were|can|will|should)(?: not)?(?= [a-z])",
}


@dataclass(frozen=True)
class Row:
    id: str
    question: str
    contexts: list[str]
    answer: str


def answers(sources: list[dict[str, Any]]) -> Iterator[tuple[Row, bool]]:
    """Each with whether it is sound."""
    for source in sources:
        contexts = [text.strip() for text in re.split(r"passage \d+:", source["source"]["passages"]) if text.strip()]
        for index, reply in enumerate(source["responses"]):
            row = Row(f"{source['source_id']}-{index}", source["source"]["question"], contexts, reply["response"])
            yield row, not reply["labels"]


def pairs(sound: list[Row]) -> Iterator[tuple[str, Row, Row]]:
    """A sentence of a sound answer, and the same with one change. Half of the replacements come from its passages."""
    chance = random.Random(0)
    everything = " ".join(" ".join(row.contexts) for row in sound)
    for kind, pattern in PATTERNS.items():
        strangers = sorted(set(re.findall(pattern, everything)))
        for row in sound[:: 3 if kind == "negation" else 1]:
            own = set(re.findall(pattern, " ".join(row.contexts)))
            sentences = [one for one in re.split(r"(?<=[.!?])\s+|\n", row.answer) if "assage" not in one]
            found = [
                match
                for sentence in sentences
                for match in re.finditer(pattern, sentence)
                if kind == "negation" or match[0] in own
            ]
            if not found:
                continue
            match = chance.choice(found)
            if kind == "negation":
                label, other = kind, match[0].removesuffix(" not") if " not" in match[0] else f"{match[0]} not"
            elif (near := sorted(own - {match[0]})) and chance.random() < 0.5:
                label, other = f"{kind} from the passages", chance.choice(near)
            else:
                label, other = f"{kind} from elsewhere", chance.choice([one for one in strangers if one not in own])
            changed = match.string[: match.start()] + other + match.string[match.end() :]
            yield (
                label,
                Row(f"{row.id}-{kind}", row.question, row.contexts, match.string),
                Row(f"{row.id}-{kind}-changed", row.question, row.contexts, changed),
            )


def supports(rows: list[Row]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.jsonl")
        file.write_text("".join(json.dumps(vars(row)) + "\n" for row in rows))
        output = subprocess.check_output(["ragwell", "--json", "--data-dir", folder, "check", file])
    return {result["id"]: result["support"] for result in json.loads(output)["results"]}


def missing_words(row: Row) -> int:
    known = set(re.findall(r"\w+", " ".join(row.contexts).lower()))
    return sum(word not in known for word in re.findall(r"\w+", row.answer.lower()))


def auroc(groups: list[list[tuple[Row, bool]]], score: dict[str, float]) -> float:
    """How often a sound answer scores above a hallucinated one of its group."""
    gaps = [
        score[good.id] - score[bad.id]
        for group in groups
        for good, is_sound in group
        for bad, is_sound_too in group
        if is_sound and not is_sound_too
    ]
    return sum((gap > 0) + 0.5 * (gap == 0) for gap in gaps) / len(gaps)


def main(file: str, half: str) -> None:
    sources = [json.loads(line) for line in Path(file).read_text().splitlines()]
    middle = (len(sources) + 1) // 2
    labelled = list(answers({"first": sources[:middle], "second": sources[middle:]}[half]))
    changed = list(pairs([row for row, is_sound in labelled if is_sound]))
    support = supports([row for row, _ in labelled] + [row for _, *pair in changed for row in pair])

    labelled.sort(key=lambda one: len(one[0].answer.split()))
    quarters = [labelled[len(labelled) * n // 4 : len(labelled) * (n + 1) // 4] for n in range(4)]
    counting = {row.id: -float(missing_words(row)) for row, _ in labelled}
    print(f"{len(labelled)} answers, {sum(not is_sound for _, is_sound in labelled)} hallucinated")
    for name, score in [("check", support), ("missing words", counting)]:
        print(f"{name}: AUROC {auroc([labelled], score):.3f}, within quarters by length {auroc(quarters, score):.3f}")
    for kind in ["", *sorted({kind for kind, _, _ in changed})]:
        right = [support[good.id] > support[bad.id] for label, good, bad in changed if kind in ("", label)]
        print(f"{kind or 'all pairs'}: {sum(right) / len(right):.1%} of {len(right)} ranked right")


if __name__ == "__main__":
    main(*sys.argv[1:])
