"""Schemas as the files under schemas/ describe them, and sheets made from them."""

import tomllib
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path

HERE = Path(__file__).parent
NUMBERS = ("money", "pay", "count", "measure")
GROUPS = ("category", "person")
LABELS = ("name", "staff")
PEOPLE = ("person", "staff")

Cell = str | Decimal | date | bool | None
Row = dict[str, Cell]


class Unfit(Exception):
    """The question would be tied, empty or ambiguous on this sheet."""


@dataclass(frozen=True)
class Column:
    """A column and the ways to speak of it. Its texts are templates."""

    key: str
    # One of id, flag, date, email, or of NUMBERS, GROUPS or LABELS. "pay" is money in whole units.
    type: str
    heads: str
    # Synonyms, which are used beside the header.
    words: str = ""
    # The choices, "@pool" for shared ones, or the prefixes of an identifier.
    values: str = ""
    # The bounds of a number, or the days that dates cover.
    span: tuple[int, int] = (0, 300)
    # "times a b", "near a" or "after a" derives the cell from earlier columns.
    derive: str = ""
    # Questions for the cell of row {r}.
    ask: str = ""
    # Phrases that follow a noun and restrict it to the value {v}.
    where: str = ""
    # Superlatives; for a flag, the adjectives for yes and for no.
    high: str = ""
    low: str = ""
    # Whether a value can stand before the noun, as in "open tickets".
    adjective: bool = False
    # Whether the values are common nouns, which people write in lower case.
    common: bool = False
    additive: bool = True
    optional: bool = False
    blanks: bool = False


@dataclass(frozen=True)
class Schema:
    files: str
    noun: str
    # Columns that no sheet of this schema has.
    lacks: str
    columns: list[Column]
    # Lines of "operation arguments conditions: template"; see idioms.py.
    idioms: list[str]
    be: str = "are"
    # Columns whose values together identify a row.
    unique: list[str] = field(default_factory=list)
    # The type of the month columns of a sheet in wide form.
    wide: str = ""


@dataclass
class Sheet:
    name: str
    schema: Schema
    columns: list[Column]
    heads: dict[str, str]
    rows: list[Row]
    date_format: str
    currency: str
    months: list[str]

    def of(self, *types: str) -> list[Column]:
        return [column for column in self.columns if column.type in types]

    def column(self, key: str) -> Column:
        for column in self.columns:
            if column.key == key:
                return column
        raise Unfit

    def label(self) -> Column:
        """The column that names a row in an answer."""
        found = self.of(*LABELS) + self.of("id")
        if not found:
            raise Unfit
        return found[0]

    def distinct(self, column: Column) -> list[str]:
        return list(dict.fromkeys(str(row[column.key]) for row in self.rows if row[column.key] is not None))

    def plain(self, cell: Cell) -> str:
        """Spell a cell as an answer."""
        if cell is None:
            raise Unfit
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        if isinstance(cell, date):
            return cell.strftime(self.date_format.replace("%e", str(cell.day)))
        return str(cell)


def number(row: Row, column: Column) -> Decimal:
    """A numeric cell, or a date as a count of days."""
    cell = row[column.key]
    if isinstance(cell, date):
        return Decimal(cell.toordinal())
    if isinstance(cell, Decimal):
        return cell
    raise Unfit


def day(row: Row, column: Column) -> date:
    return date.fromordinal(int(number(row, column)))


def load_pools() -> dict[str, list[str]]:
    tables = tomllib.loads((HERE / "pools.toml").read_text(encoding="utf-8"))
    return {name: [value.strip() for value in text.split("|")] for name, text in tables.items()}


def load_schemas() -> list[Schema]:
    schemas = []
    for path in sorted((HERE / "schemas").glob("*.toml")):
        for table in tomllib.loads(path.read_text(encoding="utf-8")).values():
            columns = [Column(key=key, **fields) for key, fields in table.pop("columns").items()]
            idioms = table.pop("idioms", "").strip().splitlines()
            schemas.append(Schema(columns=columns, idioms=idioms, **table))
    return schemas


POOLS = load_pools()


def choices(column: Column) -> list[str]:
    if column.values.startswith("@"):
        return POOLS[column.values[1:]]
    return column.values.split("|")
