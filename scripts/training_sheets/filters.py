"""Conditions on rows, each with its wording."""

import operator
from collections.abc import Callable
from decimal import Decimal

from training_sheets.answers import need
from training_sheets.asker import Asker, Filter
from training_sheets.model import GROUPS, Column, Row, number
from training_sheets.periods import period

COMPARISONS: list[tuple[str, Callable[[Decimal, Decimal], bool]]] = [
    ("over {n}|more than {n}|above {n}", operator.gt),
    ("over {n}|more than {n}|[greater than|in excess of|>] {n}", operator.gt),
    ("under {n}|less than {n}|below {n}", operator.lt),
    ("at least {n}|{n} or more|at least {n}|no less than {n}", operator.ge),
    ("at most {n}|{n} or less|no more than {n}|up to {n}", operator.le),
]


def about(asker: Asker, column: Column, text: str) -> str:
    """The phrase that restricts a noun to a value."""
    named = "with {col} {v}|where the {col} is {v}"
    template = column.where if column.where and asker.chance(0.92) else named
    return asker.say(template, v=text, col=asker.word(column))


def equal(asker: Asker, column: Column, row: Row | None = None) -> Filter:
    wanted = (row or asker.anchor)[column.key]

    def test(each: Row) -> bool:
        return each[column.key] == wanted

    if column.type == "flag":
        word = asker.say(column.high if wanted else column.low)
        said = asker.say("{be} {word}", word=word)
        return Filter(test, f"that {said}", "" if " " in word else word, said)
    text = asker.value(column, row)
    return Filter(test, about(asker, column, text), text if column.adjective else "")


def negated(asker: Asker, column: Column) -> Filter:
    if column.type == "flag":
        said = asker.say("{be}[ not|n't] {word}", word=asker.say(column.high))
        return Filter(lambda row: not row[column.key], f"that {said}", said=said, kind="negation")
    need(not column.blanks)
    text = asker.value(column)
    phrase = about(asker, column, text)
    forms = ["[excluding|other than|except|apart from] [those|the ones] {phrase}"]
    if column.adjective:
        forms.append("[excluding|other than|apart from] {v} [ones|]")
    if not phrase.startswith(("with ", "where ", "who ", "that ")):
        forms += ["not {phrase}|that {be}[ not|n't] {phrase}"] * 3
    after = asker.say(*forms, phrase=phrase, v=text)
    return Filter(lambda row: row[column.key] != asker.anchor[column.key], after, kind="negation")


def other_row(asker: Asker, column: Column) -> Row:
    return asker.pick([row for row in asker.sheet.rows if row[column.key] not in (None, asker.anchor[column.key])])


def either(asker: Asker, column: Column, joiner: str) -> Filter:
    other = other_row(asker, column)
    wanted = (asker.anchor[column.key], other[column.key])
    text = f"{asker.value(column)} {joiner} {asker.value(column, other)}"
    after = about(asker, column, text)
    return Filter(lambda row: row[column.key] in wanted, after, text if column.adjective else "", kind="either")


def spell_number(asker: Asker, column: Column, value: Decimal) -> str:
    text = format(int(value), asker.pick(["", ","]))
    if value >= 10000 and value % 1000 == 0 and asker.chance(0.3):
        text = f"{int(value) // 1000}k"
    if column.type in ("money", "pay") and asker.chance(0.55):
        return asker.sheet.currency + text
    return text


def threshold(asker: Asker, column: Column) -> Filter:
    """A filter worded without the column, as in "over 500"."""
    values = [number(row, column) for row in asker.sheet.rows]

    def bound() -> Decimal:
        value = int(asker.pick(values))
        need(value > 0)
        return Decimal(round(value, min(0, asker.pick([1, 1, 2]) - len(str(value)))))

    low = bound()
    if asker.chance(0.15):
        high = bound()
        need(low < high and low not in values and high not in values)
        text = f"between {spell_number(asker, column, low)} and {spell_number(asker, column, high)}"
        return Filter(lambda row: low < number(row, column) < high, text, kind="numeric")
    template, compare = asker.pick(COMPARISONS)
    text = asker.say(template, n=spell_number(asker, column, low))
    return Filter(lambda row: compare(number(row, column), low), text, kind="numeric")


def numeric(asker: Asker, column: Column) -> Filter:
    word = asker.word(column)
    if column.span[0] == 0 and not column.derive and asker.chance(0.2):
        after = asker.say("with [zero {col}|0 {col}]|where the {col} is [zero|0]", col=word)
        return Filter(lambda row: number(row, column) == 0, after, kind="numeric")
    found = threshold(asker, column)
    named = "with {col} {v}|where [the|] {col} is {v}" if word.endswith("s") else "with a {col} [of|] {v}"
    found.after = asker.say(column.where, column.where, named, v=found.after, col=word)
    return found


def dated(asker: Asker, column: Column) -> Filter:
    found = period(asker, column)
    found.after = asker.say(column.where or "{v}", v=found.after)
    return found


def draw(asker: Asker, sort: str, taken: list[Column]) -> Filter:
    """One filter of a sort, on a column that is not taken yet; the column is added to the taken ones."""
    types = {"date": ("date",), "either": GROUPS, "both": GROUPS}.get(sort, (*GROUPS, "flag"))
    column = asker.measure() if sort == "numeric" else asker.pick(asker.sheet.of(*types))
    need(column not in taken)
    taken.append(column)
    if sort in ("either", "both"):
        return either(asker, column, "or" if sort == "either" else "and")
    return {"equal": equal, "date": dated, "numeric": numeric, "negation": negated}[sort](asker, column)


def some(asker: Asker, recipes: str, *taken: Column) -> list[Filter]:
    """Filters by one of the recipes, a template that expands to sorts of filter."""
    used = list(taken)
    sorts = asker.say(recipes).split()
    # Only these sorts make a question unanswerable by naming something absent.
    need(not asker.miss or set(sorts) <= {"equal", "date"})
    return [draw(asker, sort, used) for sort in sorts]
