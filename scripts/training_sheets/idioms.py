"""Questions in a schema's own words, such as "sum amount paid=no: How much does {customer} owe us?".

Before the colon stand an operation, its columns and any fixed conditions. Each slot adds a condition:
{key} a value of that column, {key+} in the plural, {key&} two values, {key>} a numeric bound,
{r} a row, {period} a stretch of the schema's first date column, and {day} one day of it.
"""

import re
from decimal import Decimal

from training_sheets import answers
from training_sheets.answers import need
from training_sheets.asker import Asker, Draft, Filter, kind_of
from training_sheets.filters import either, threshold
from training_sheets.model import Column, Row, Sheet, number
from training_sheets.periods import period
from training_sheets.wording import expand, plural

CONDITION = re.compile(r"(\w+)(!=|=|<|>)(.+)")
KINDS = {
    "get": "lookup",
    "count": "count",
    "distinct": "count",
    "sum": "sum",
    "mean": "average",
    "list": "list",
    "top": "extreme_row",
    "bottom": "extreme_row",
    "most": "group_extreme",
    "least": "group_extreme",
    "minus": "difference",
    "exceeds": "yes_no",
}


def fixed(sheet: Sheet, key: str, sign: str, operand: str) -> Filter:
    column = sheet.column(key)
    if sign in "<>":
        pair = [column, sheet.column(operand)]
        low, high = pair if sign == "<" else reversed(pair)
        # Equal cells would make "needs reordering" ambiguous.
        need(all(number(row, low) != number(row, high) for row in sheet.rows))
        return Filter(lambda row: number(row, low) < number(row, high), "", kind="numeric")

    def test(row: Row) -> bool:
        text = "blank" if row[key] is None else sheet.plain(row[key])
        return (text == operand.replace("_", " ")) == (sign == "=")

    kind = "negation" if sign == "!=" or operand == "no" else "numeric" if operand == "0" else ""
    return Filter(test, "", kind=kind)


def slot(asker: Asker, name: str) -> Filter:
    """The filter for a slot, with the slot's text as its wording."""
    if name == "r":
        return Filter(lambda row: row is asker.anchor, asker.mention(asker.anchor))
    if name in ("period", "day"):
        first = next(column for column in asker.sheet.schema.columns if column.type == "date")
        return period(asker, asker.sheet.column(first.key), exact=name == "day")
    column = asker.sheet.column(name.rstrip("+&>"))
    if name.endswith(">"):
        return threshold(asker, column)
    if name.endswith("&"):
        need(not asker.miss)
        return either(asker, column, "and")
    text = asker.value(column)
    return Filter(lambda row: row[column.key] == asker.anchor[column.key], plural(text) if "+" in name else text)


def solve(sheet: Sheet, operation: str, columns: list[Column], rows: list[Row]) -> object:
    need(rows)
    if operation == "count":
        return len(rows)
    first, *rest = columns
    if operation == "get":
        return answers.only(sheet, rows, first)
    if operation == "distinct":
        return answers.distinct(rows, first)
    if operation == "sum":
        return answers.total(rows, first)
    if operation == "mean":
        return answers.rounded(answers.mean(rows, first))
    if operation == "list":
        return answers.listed(sheet, rows, first)
    if operation in ("top", "bottom"):
        return answers.only(sheet, answers.ranked(rows, first, operation == "top"), rest[0] if rest else sheet.label())
    if operation in ("most", "least"):
        return answers.best_group(rows, first, rest[0] if rest else None, operation == "most")
    gap: Decimal = answers.total(rows, first) - answers.total(rows, rest[0])
    if operation == "exceeds":
        return sheet.plain(gap > 0)
    need(gap > 0)
    return gap


def idiom(asker: Asker) -> Draft:
    head, template = asker.pick(asker.sheet.schema.idioms).split(": ", 1)
    operation, *terms = head.split()
    columns = []
    filters = []
    for term in terms:
        if match := CONDITION.fullmatch(term):
            filters.append(fixed(asker.sheet, *match.groups()))
        else:
            columns.append(asker.sheet.column(term))

    def fill(match: re.Match[str]) -> str:
        filters.append(slot(asker, match[1]))
        return filters[-1].after

    text = re.sub(r"\{(.+?)\}", fill, expand(asker.rng, template))
    kind = kind_of(KINDS[operation], filters) if operation in ("count", "sum") else KINDS[operation]
    return Draft(kind, text, lambda: solve(asker.sheet, operation, columns, asker.select(filters)))
