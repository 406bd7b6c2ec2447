"""Write invented business sheets and questions about them, to train the ranker of table queries.

Usage: python3 scripts/make_training_sheets.py FOLDER

This writes FOLDER/docs/*.csv and FOLDER/train.jsonl, and needs Python 3.11. The questions are
model-written templates, filled in from a seed; the answers are computed from the rows.

Averages and percentages have two decimals, and differences no sign. Lists are in row order, but
"the top three" are in rank order. A question that its sheet cannot answer has no answers.
"""

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

from training_sheets import row_questions, total_questions
from training_sheets.asker import Asker, Draft
from training_sheets.idioms import idiom
from training_sheets.model import Schema, Sheet, Unfit, load_schemas
from training_sheets.sheets import make_sheet, write_sheet
from training_sheets.wide_questions import wide
from training_sheets.wording import expand, typed

Maker = Callable[[Asker], Draft]

SHEETS_PER_SCHEMA = 3
QUESTIONS_PER_SHEET = 63
REFUSAL_SHARE = 0.12
ATTEMPTS = 40
ANSWERABLE: dict[Maker, int] = {
    idiom: 32,
    row_questions.lookup: 11,
    row_questions.lookup_by_keys: 2,
    row_questions.extreme_row: 5,
    row_questions.rank: 3,
    row_questions.listing: 4,
    row_questions.yes_no: 4,
    row_questions.two_rows: 3,
    row_questions.blanks: 2,
    total_questions.count: 12,
    total_questions.distinct: 2,
    total_questions.total: 7,
    total_questions.average: 4,
    total_questions.extreme_value: 3,
    total_questions.group_extreme: 4,
    total_questions.two_groups: 4,
    total_questions.share: 3,
}
UNANSWERABLE: dict[Maker, int] = {
    idiom: 30,
    row_questions.lookup: 22,
    row_questions.missing_column: 30,
    row_questions.yes_no: 3,
    row_questions.listing: 2,
    total_questions.count: 3,
    total_questions.total: 7,
    total_questions.average: 3,
}


def file_name(rng: random.Random, schema: Schema, taken: set[str]) -> str:
    while True:
        words = expand(rng, f"[{schema.files}] [||||final|v2|export|master|copy]")
        styles = [words.replace(" ", "_"), words.replace(" ", "-"), words.title(), words.capitalize()]
        if words not in taken:
            taken.add(words)
            return rng.choice(styles) + ".csv"


def attempt(rng: random.Random, sheet: Sheet, maker: Maker, miss: bool) -> tuple[Draft, list[str]] | None:
    for _ in range(ATTEMPTS):
        asker = Asker(rng, sheet, miss)
        try:
            draft = maker(asker)
            if asker.missed == miss:
                return draft, [] if miss else [str(draft.solve())]
        except Unfit:
            continue
    return None


def questions(rng: random.Random, sheet: Sheet) -> list[dict[str, object]]:
    found: dict[str, dict[str, object]] = {}
    refusals = int(QUESTIONS_PER_SHEET * REFUSAL_SHARE + rng.random())
    while len(found) < QUESTIONS_PER_SHEET:
        miss = len(found) < refusals
        weights = UNANSWERABLE if miss else ANSWERABLE
        maker = rng.choices(list(weights), list(weights.values()))[0]
        if sheet.months and maker is not row_questions.missing_column:
            maker = wide
        if result := attempt(rng, sheet, maker, miss):
            draft, answers = result
            found[draft.question.lower()] = {
                "question": typed(rng, draft.question),
                "answers": answers,
                "source": sheet.name,
                "kind": "refusal" if miss else draft.kind,
                "scoped": True,
            }
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    docs = arguments.folder / "docs"
    docs.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    rows = []
    for schema in load_schemas() * SHEETS_PER_SCHEMA:
        sheet = make_sheet(rng, schema, file_name(rng, schema, taken))
        write_sheet(rng, sheet, docs)
        rows += questions(rng, sheet)
    rng.shuffle(rows)
    with (arguments.folder / "train.jsonl").open("w", encoding="utf-8") as file:
        for index, row in enumerate(rows):
            print(json.dumps({"id": f"train-{index:04}", **row}, ensure_ascii=False), file=file)
    print(f"{len(taken)} sheets, {len(rows)} questions")


if __name__ == "__main__":
    main()
