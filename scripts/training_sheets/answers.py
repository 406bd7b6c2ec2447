"""Compute answers from rows. A tie or an empty selection raises Unfit."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from training_sheets.model import Column, Row, Sheet, Unfit, number


def need(condition: object) -> None:
    if not condition:
        raise Unfit


def rounded(value: Decimal) -> str:
    return str(value.quantize(Decimal("0.01"), ROUND_HALF_UP))


def total(rows: list[Row], column: Column | None) -> Decimal:
    """The sum of a column, or without one the number of rows."""
    need(rows)
    if column is None:
        return Decimal(len(rows))
    return sum((number(row, column) for row in rows), Decimal(0))


def mean(rows: list[Row], column: Column | None) -> Decimal:
    return total(rows, column) / len(rows)


def ranked(rows: list[Row], column: Column, high: bool, count: int = 1) -> list[Row]:
    """The first rows by a column, when no tie touches them."""
    need(len(rows) > count)
    order = sorted(rows, key=lambda row: number(row, column), reverse=high)
    need(len({number(row, column) for row in order[: count + 1]}) == count + 1)
    return order[:count]


def winner(scores: dict[str, Decimal], high: bool) -> str:
    order = sorted(scores, key=lambda name: scores[name], reverse=high)
    need(len(order) > 1 and scores[order[0]] != scores[order[1]])
    return order[0]


def best_group(rows: list[Row], group: Column, measure: Column | None, high: bool, average: bool = False) -> str:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row[group.key] is not None:
            groups.setdefault(str(row[group.key]), []).append(row)
    score = mean if average else total
    return winner({name: score(members, measure) for name, members in groups.items()}, high)


def only(sheet: Sheet, rows: list[Row], column: Column) -> str:
    need(len(rows) == 1)
    return sheet.plain(rows[0][column.key])


def listed(sheet: Sheet, rows: Iterable[Row], column: Column) -> str:
    values = list(dict.fromkeys(sheet.plain(row[column.key]) for row in rows))
    need(1 <= len(values) <= 8)
    return ", ".join(values)


def distinct(rows: list[Row], column: Column) -> str:
    need(rows)
    return str(len({row[column.key] for row in rows} - {None}))
