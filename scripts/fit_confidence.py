"""Fit the weights that turn a reply's signals into its confidence.

    fit_confidence.py PREDICTIONS... > pipelines/answering/src/verify/weights.json

Each file is what `ragwell eval --predictions` wrote on training rows. A file that is written `PATH:FIT,FIT` counts only
for those fits, which keeps a set's long references from teaching that a right phrase is wrong. The
cross-validated fit of each form goes to standard error. A form that no file has is left out.

Replies that the starter adapter wrote get fits of their own. With `--beside FILE`, the fits of that file that these
rows do not replace are kept.
"""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

# A yes or a no has two fits: whether the passages decide the question at all, and if so whether they say yes.
FITS = ["phrase", "sentence", "excerpt", "decided", "yes", "chart"]
# The penalty on the squared weights, for signals that are scaled to unit variance.
RIDGE = 4.0
FOLDS = 5
# These signals can only count against a reply, and the others only for it. A fit that says otherwise has learned
# which set a row is from, so the signal is left out.
DOUBTS = {
    "ambiguous_row",
    "answer_length",
    "computing",
    "entailment_against",
    "entailment_first_against",
    "entailment_whole_against",
    "lacks_number",
    "leaves_conversation",
    "names_lacking",
    "negation_differs",
    "reader_rejects",
    "starter_abstains",
    "unknown_words",
    "unprinted_number",
}
# These say what sort of question it is, and may count either way.
SORTS = {"choice", "counting", "in_context", "table", "two_hops", "verdict"}
# These tell yes from no, and nothing else.
LEANINGS = {"model_yes", "negation_differs"}


@dataclass
class Row:
    signals: dict[str, float]
    is_right: bool


@dataclass
class Fit:
    bias: float
    weights: dict[str, float]

    def chance(self, row: Row) -> float:
        return sigmoid(self.bias + sum(weight * row.signals.get(name, 0.0) for name, weight in self.weights.items()))


def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


def rows_of(candidates: list[dict[str, Any]]) -> Iterator[tuple[str, Row]]:
    """Each fit's rows from one question. A flaw leaves nothing to weigh, unless it only rules out one of yes and no."""
    verdicts = {one["form"]: one for one in candidates if one["form"] in ("yes", "no")}
    for one in candidates:
        if one["flaw"] is None and one["signals"] and one["form"] not in verdicts:
            yield one["form"], Row(one["signals"], one["outcome"] == "right")
    if any(one["flaw"] is None for one in verdicts.values()):
        signals = verdicts["yes"]["signals"]
        is_decided = any(one["outcome"] == "right" for one in verdicts.values())
        yield "decided", Row({name: value for name, value in signals.items() if name not in LEANINGS}, is_decided)
        if is_decided:
            leanings = {name: value for name, value in signals.items() if name in LEANINGS or "entailment" in name}
            yield "yes", Row(leanings, verdicts["yes"]["outcome"] == "right")


def read_rows(arguments: list[str]) -> dict[tuple[str, bool], list[Row]]:
    """The rows of each fit, by its name and by whether it is the starter's."""
    rows: dict[tuple[str, bool], list[Row]] = {key: [] for key in product(FITS, [False, True])}
    for argument in arguments:
        path, _, only = argument.partition(":")
        for line in Path(path).read_text(encoding="utf-8").split("\n")[:-1]:
            candidates = json.loads(line)["candidates"]
            is_starter = any("starter_abstains" in one["signals"] for one in candidates)
            for name, row in rows_of(candidates):
                if not only or name in only.split(","):
                    rows[name, is_starter].append(row)
    return {key: own for key, own in rows.items() if own}


def solve(matrix: list[list[float]], target: list[float]) -> list[float]:
    """Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, target, strict=True)]
    for index in range(len(rows)):
        pivot = [value / rows[index][index] for value in rows[index]]
        rows = [[value - row[index] * other for value, other in zip(row, pivot, strict=True)] for row in rows]
        rows[index] = pivot
    return [row[-1] for row in rows]


def fit(rows: list[Row], names: list[str]) -> Fit:
    """Logistic regression with a ridge penalty, by Newton's method."""
    columns = [[row.signals.get(name, 0.0) for row in rows] for name in names]
    means = [sum(column) / len(rows) for column in columns]
    centred = [[value - mean for value in column] for column, mean in zip(columns, means, strict=True)]
    # A signal that hardly varies would otherwise get a huge weight from a few rows.
    scales = [max(0.25, math.sqrt(sum(value * value for value in column) / len(rows))) for column in centred]
    inputs = [[1.0] * len(rows)] + [
        [value / scale for value in column] for column, scale in zip(centred, scales, strict=True)
    ]
    weights = [0.0] * len(inputs)
    for _ in range(8):
        chances = [sigmoid(dot(weights, list(row))) for row in zip(*inputs, strict=True)]
        errors = [chance - row.is_right for chance, row in zip(chances, rows, strict=True)]
        weighted = [
            [value * chance * (1 - chance) for value, chance in zip(column, chances, strict=True)] for column in inputs
        ]
        gradient = [dot(column, errors) for column in inputs]
        hessian = [[dot(left, right) for right in inputs] for left in weighted]
        for index in range(1, len(inputs)):
            gradient[index] += RIDGE * weights[index]
            hessian[index][index] += RIDGE
        weights = [weight - step for weight, step in zip(weights, solve(hessian, gradient), strict=True)]
    unscaled = [weight / scale for weight, scale in zip(weights[1:], scales, strict=True)]
    return Fit(weights[0] - dot(unscaled, means), dict(zip(names, unscaled, strict=True)))


def direction(form: str, name: str) -> int:
    """1 if the signal must count for the reply, -1 if against it, and 0 if it may do either."""
    if form == "decided" and name.startswith("entailment"):
        return 1
    return 0 if name in SORTS else -1 if name in DOUBTS else 1


def monotone_fit(form: str, rows: list[Row], names: list[str]) -> Fit:
    """Leaves out one signal after another, until each counts in its own direction."""
    result = fit(rows, names)
    worst = min(names, key=lambda name: direction(form, name) * result.weights[name])
    if direction(form, worst) * result.weights[worst] >= 0:
        return result
    return monotone_fit(form, rows, [name for name in names if name != worst])


def dot(left: list[float], right: list[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


def held_out_chances(form: str, rows: list[Row], names: list[str]) -> list[float]:
    fits = [
        monotone_fit(form, [row for index, row in enumerate(rows) if index % FOLDS != fold], names)
        for fold in range(FOLDS)
    ]
    return [fits[index % FOLDS].chance(row) for index, row in enumerate(rows)]


def auroc(chances: list[float], rows: list[Row]) -> float:
    right = [chance for chance, row in zip(chances, rows, strict=True) if row.is_right]
    wrong = [chance for chance, row in zip(chances, rows, strict=True) if not row.is_right]
    return sum((a > b) + (a == b) / 2 for a, b in product(right, wrong)) / (len(right) * len(wrong))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("predictions", nargs="+")
    parser.add_argument("--beside", type=Path)
    arguments = parser.parse_args()
    all_rows = read_rows(arguments.predictions)
    earlier = json.loads(arguments.beside.read_text(encoding="utf-8")) if arguments.beside else []
    fits = [one for one in earlier if (one["name"], one.get("starter", False)) not in all_rows]
    for (form, is_starter), rows in all_rows.items():
        every_name = sorted({name for row in rows for name in row.signals})
        area = auroc(held_out_chances(form, rows, every_name), rows)
        print(
            f"{form}: {len(rows)} replies, {sum(row.is_right for row in rows)} right, AUROC {area:.2f}", file=sys.stderr
        )
        for reader, entailment in product([True, False], repeat=2):
            absent = tuple(
                judge for judge, is_there in [("reader", reader), ("entailment", entailment)] if not is_there
            )
            result = monotone_fit(form, rows, [name for name in every_name if not name.startswith(absent)])
            weights = {name: round(weight, 3) for name, weight in result.weights.items()}
            # How often the training sets say yes tells nothing about a person's questions.
            right = sum(row.is_right for row in rows)
            bias = round(result.bias - (math.log(right / (len(rows) - right)) if form == "yes" else 0), 3)
            judges = {"reader": reader, "entailment": entailment} | ({"starter": True} if is_starter else {})
            fits.append({"name": form} | judges | {"bias": bias, "weights": weights})
    print("[\n" + ",\n".join(json.dumps(one) for one in fits) + "\n]")


if __name__ == "__main__":
    main()
