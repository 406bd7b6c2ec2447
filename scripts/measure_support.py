"""Measure `ragwell check` on RAGTruth's answers, or on summaries with and without one false number, name or negation.

Usage: measure_support.py FILE first|second [STEP]. FILE is RAGTruth's, or a question file of articles with their
summaries. STEP takes only one answer in so many. The weights were chosen on the first halves.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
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


def summaries(articles: list[dict[str, Any]]) -> Iterator[tuple[Row, bool]]:
    """Each article's summary, and the same with one number, name or negation changed."""
    chance = random.Random(0)
    for article in articles:
        contexts = [context["text"] for context in article["contexts"]]
        summary = article["answers"][0].replace(" .", ".")
        changes: dict[str, list[tuple[re.Match[str], str]]] = {}
        for kind, pattern in PATTERNS.items():
            own = set(re.findall(pattern, " ".join(contexts)))
            others = sorted(word for word in own if word not in summary)
            for match in re.finditer(pattern, summary):
                if kind == "negation":
                    opposite = match[0].removesuffix(" not") if " not" in match[0] else f"{match[0]} not"
                    changes.setdefault(kind, []).append((match, opposite))
                elif match[0] in own and others:
                    changes.setdefault(kind, []).append((match, chance.choice(others)))
        if changes:
            match, other = chance.choice(changes[chance.choice(sorted(changes))])
            row = Row(article["id"], article["question"], contexts, summary)
            changed = summary[: match.start()] + other + summary[match.end() :]
            yield row, True
            yield replace(row, id=f"{row.id}-changed", answer=changed), False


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


def main(file: str, half: str, step: str = "1") -> None:
    sources = [json.loads(line) for line in Path(file).read_text().splitlines()]
    middle = (len(sources) + 1) // 2
    chosen = {"first": sources[:middle], "second": sources[middle:]}[half]
    labelled = (
        list(answers(chosen))[:: int(step)] if "responses" in sources[0] else list(summaries(chosen[:: int(step)]))
    )
    support = supports([row for row, _ in labelled])

    labelled.sort(key=lambda one: len(one[0].answer.split()))
    quarters = [labelled[len(labelled) * n // 4 : len(labelled) * (n + 1) // 4] for n in range(4)]
    counting = {row.id: -float(missing_words(row)) for row, _ in labelled}
    print(f"{len(labelled)} answers, {sum(not is_sound for _, is_sound in labelled)} hallucinated")
    for name, score in [("check", support), ("missing words", counting)]:
        print(f"{name}: AUROC {auroc([labelled], score):.3f}, within quarters by length {auroc(quarters, score):.3f}")
    for label, is_sound in [("sound", True), ("hallucinated", False)]:
        passed = [support[row.id] >= 0.5 for row, own in labelled if own == is_sound]
        print(f"{sum(passed)} of {len(passed)} {label} answers reach 0.5")


if __name__ == "__main__":
    main(*sys.argv[1:])
