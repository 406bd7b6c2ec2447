"""Fill a schema with rows, and write it as a CSV file."""

import calendar
import csv
import random
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from training_sheets.model import LABELS, PEOPLE, POOLS, Cell, Column, Row, Schema, Sheet, choices, day, number
from training_sheets.wording import expand

DATE_FORMATS = ["%Y-%m-%d"] * 4 + ["%e %b %Y", "%e %b %Y", "%d/%m/%Y", "%e %B %Y", "%b %e, %Y"]
FLAG_SPELLINGS = [("No", "Yes")] * 4 + [("no", "yes"), ("N", "Y"), ("FALSE", "TRUE")]
CENT = Decimal("0.01")
STEPS = {"money": CENT, "pay": Decimal(50), "count": Decimal(1), "measure": Decimal("0.5")}


def people(rng: random.Random, count: int) -> list[str]:
    names: dict[str, None] = {}
    while len(names) < count:
        names[rng.choice(POOLS["first"]) + " " + rng.choice(POOLS["last"])] = None
    return list(names)


def pool(rng: random.Random, column: Column, count: int) -> list[str]:
    """The values of a text column. Some choices are left out, so that questions can miss."""
    if column.type in PEOPLE:
        return people(rng, count if column.type == "staff" else rng.randint(4, 9))
    values = choices(column)
    if column.type == "name":
        return rng.sample(values, count)
    if len(values) <= 4:
        return values
    return rng.sample(values, rng.randint(4, min(8, len(values) - 1)))


def figure(rng: random.Random, column: Column, row: Row) -> Decimal:
    step = STEPS[column.type]
    rule, *keys = column.derive.split() or [""]
    low, high = column.span
    if rule == "times":
        value = Decimal(str(row[keys[0]])) * Decimal(str(row[keys[1]]))
    elif rule == "near":
        value = Decimal(str(row[keys[0]])) * rng.randint(low, high) / 100
    elif low == 0 and rng.random() < 0.08:
        value = Decimal(0)
    else:
        value = Decimal(low + (high - low) * rng.random() ** 1.4)
    return round(value / step) * step


def cell(rng: random.Random, column: Column, row: Row, values: list[str], end: date) -> Cell:
    if column.blanks and rng.random() < 0.15:
        return None
    if column.type in STEPS:
        return figure(rng, column, row)
    if column.type == "date":
        offset = timedelta(days=rng.randint(*column.span))
        if column.derive:
            return date.fromisoformat(str(row[column.derive.split()[1]])) + offset
        return end - offset
    if column.type == "flag":
        return rng.random() < 0.62
    if column.type == "email":
        return str(row["name"]).lower().replace(" ", ".") + "@example.com"
    if column.type == "id":
        return ""
    if column.type in LABELS:
        return values.pop()
    return rng.choices(values, [1 / (rank + 2) for rank in range(len(values))])[0]


def make_rows(rng: random.Random, schema: Schema, columns: list[Column]) -> list[Row]:
    count = rng.choice([rng.randint(12, 30), rng.randint(25, 60), rng.randint(50, 120)])
    for column in columns:
        if column.type == "name":
            count = min(count, len(choices(column)) - rng.randint(3, 8))
    pools = {column.key: pool(rng, column, count) for column in columns}
    end = date(2024, 9, 1) + timedelta(days=rng.randint(0, 660))
    found: dict[str, Row] = {}
    for index in range(count * 3 if schema.unique else count):
        row: Row = {}
        for column in columns:
            row[column.key] = cell(rng, column, row, pools[column.key], end)
        found[str([row[key] for key in schema.unique] or index)] = row
    rows = list(found.values())[:count]
    dates = [column for column in columns if column.type == "date"]
    if dates and rng.random() < 0.6:
        rows.sort(key=lambda row: day(row, dates[0]))
    for column in columns:
        if column.type == "id":
            prefix = expand(rng, column.values)
            first = rng.choice([1, 101, 1001, rng.randint(2100, 8000)])
            for index, row in enumerate(rows):
                row[column.key] = f"{prefix}{first + index:03}"
    return rows


def make_sheet(rng: random.Random, schema: Schema, name: str) -> Sheet:
    columns = [column for column in schema.columns if not column.optional or rng.random() < 0.65]
    months = list(calendar.month_name)[1 : rng.choice([7, 10, 13])] if schema.wide else []
    width = rng.choice([3, 3, 9])
    span = (5, 400) if schema.wide == "count" else (900, 24000)
    monthly = [Column(month, schema.wide, month[:width], span=span) for month in months]
    rows = make_rows(rng, schema, columns + monthly)
    rest = columns[1:]
    if rng.random() < 0.7:
        rng.shuffle(rest)
    columns = [columns[0], *rest, *monthly]
    heads = {column.key: expand(rng, column.heads) for column in columns}
    if rng.random() < 0.15:
        heads = {key: head.lower().replace(" ", "_") for key, head in heads.items()}
    return Sheet(name, schema, columns, heads, rows, rng.choice(DATE_FORMATS), rng.choice("££$$€"), months)


def write_sheet(rng: random.Random, sheet: Sheet, folder: Path) -> None:
    sign = rng.choice(["", sheet.currency])
    separator = rng.choice(["", ","])
    flags = rng.choice(FLAG_SPELLINGS)

    def spell(row: Row, column: Column) -> str:
        value = row[column.key]
        if value is None:
            return ""
        if isinstance(value, bool):
            return flags[value]
        if column.type in ("money", "pay"):
            return sign + format(number(row, column), separator)
        return sheet.plain(value)

    with (folder / sheet.name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(sheet.heads[column.key] for column in sheet.columns)
        writer.writerows([spell(row, column) for column in sheet.columns] for row in sheet.rows)
