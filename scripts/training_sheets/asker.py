"""The state of one question being drawn, and its words for columns, values and rows."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from training_sheets.answers import need
from training_sheets.model import LABELS, NUMBERS, PEOPLE, Column, Row, Sheet, choices
from training_sheets.sheets import people
from training_sheets.wording import expand, plural

Item = TypeVar("Item")


@dataclass
class Draft:
    kind: str
    question: str
    # Not called when the question names something that the sheet lacks.
    solve: Callable[[], object]


@dataclass
class Filter:
    test: Callable[[Row], bool]
    # Wordings: after the noun, before it, and as what is said of it. Any may be empty.
    after: str
    before: str = ""
    said: str = ""
    # The kind that this filter gives to a question, if any.
    kind: str = ""


class Asker:
    """Filters take their values from one anchor row, so that together they select something."""

    def __init__(self, rng: random.Random, sheet: Sheet, miss: bool) -> None:
        self.rng = rng
        self.sheet = sheet
        self.anchor = rng.choice(sheet.rows)
        self.noun = expand(rng, sheet.schema.noun)
        # Whether to name one thing that the sheet lacks, and whether that has happened.
        self.miss = miss
        self.missed = False

    def pick(self, items: list[Item]) -> Item:
        need(items)
        return self.rng.choice(items)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def say(self, *templates: str, **slots: str) -> str:
        text = expand(self.rng, self.pick([template for template in templates if template]))
        return text.format(noun=self.noun, nouns=plural(self.noun), be=self.sheet.schema.be, **slots)

    def should_miss(self) -> bool:
        if self.miss and not self.missed and self.chance(0.7):
            self.missed = True
            return True
        return False

    def select(self, filters: list[Filter]) -> list[Row]:
        return [row for row in self.sheet.rows if all(each.test(row) for each in filters)]

    def measure(self, additive: bool = False) -> Column:
        return self.pick([column for column in self.sheet.of(*NUMBERS) if column.additive or not additive])

    def word(self, column: Column) -> str:
        head = self.sheet.heads.get(column.key) or self.say(column.heads)
        head = head.lower().replace("_", " ").rstrip("?")
        # A header such as "Assigned To" is no noun.
        if column.words and (self.chance(0.6) or re.search(r"(ed|ed by| to| on| hand|^in stock)$", head)):
            return self.say(column.words)
        return head

    def absent(self, column: Column) -> str:
        """A value that no cell of the sheet resembles."""
        if column.type == "id":
            last = self.sheet.distinct(column)[-1]
            return re.sub(r"\d+$", lambda match: f"{int(match[0]) + self.rng.randint(1, 300):03}", last)
        present = {word for row in self.sheet.rows for cell in row.values() for word in str(cell).lower().split()}
        values = people(self.rng, 20) if column.type in PEOPLE else choices(column)
        return self.pick([value for value in values if not present & set(value.lower().split())])

    def spell(self, column: Column, value: str) -> str:
        if column.type == "id":
            parts = re.findall(r"[A-Za-z]+|\d+", value)
            return self.pick([value] * 7 + [value.lower(), " ".join(parts), "".join(parts).lower(), "-".join(parts)])
        if column.type in PEOPLE and self.chance(0.3):
            first = value.split()[0]
            names = {name for each in self.sheet.of(*PEOPLE) for name in self.sheet.distinct(each)}
            if not any(name != value and name.split()[0] == first for name in names):
                return first
        if self.chance(0.85 if column.common else 0.1):
            return value.lower()
        return value

    def value(self, column: Column, row: Row | None = None) -> str:
        """The spoken value of a text cell."""
        cell = (row or self.anchor)[column.key]
        need(cell is not None)
        return self.spell(column, self.absent(column) if self.should_miss() else str(cell))

    def mention(self, row: Row, avoid: Column | None = None) -> str:
        """Name a row by its name or its identifier."""
        names = self.sheet.of(*LABELS) * 3 + self.sheet.of("id")
        column = self.pick([column for column in names if column != avoid])
        text = self.value(column, row)
        if column.type != "id":
            return f"the {text}" if column.common and self.chance(0.5) else text
        if self.chance(0.08):
            return self.say("{noun} [|#|number |no. ]{digits}", digits=re.sub(r"\D", "", text))
        return f"{self.noun} {text}" if self.chance(0.45) else text

    def things(self, filters: list[Filter], one: bool = False) -> str:
        """A noun phrase for the rows that the filters select."""
        before = ""
        after = []
        for each in filters:
            if each.before and not before and (each.after in ("", each.before) or self.chance(0.7)):
                before = each.before
            else:
                need(each.after)
                after.append(each.after)
        after.sort(key=lambda phrase: phrase.startswith(("with ", "that ", "where ")))
        text = " ".join([before, self.noun if one else plural(self.noun), *after]).strip()
        need(not one or not re.search(r"\b(are|were|have|cost|earn)\b", text))
        return text

    def predicate(self, chosen: Filter) -> str:
        """What is said of several rows, as in "are in Finance"."""
        if chosen.said:
            return chosen.said
        first, _, rest = (chosen.after or chosen.before).partition(" ")
        need(first not in ("where", "excluding", "other", "except", "apart"))
        verbs = {"with": "have", "that": "", "who": ""}
        verbs |= {f"{verb}ing": verb for verb in ("cost", "earn", "weigh", "last", "pay", "start")}
        return f"{verbs.get(first, self.sheet.schema.be + ' ' + first)} {rest}".strip()


def kind_of(default: str, filters: list[Filter]) -> str:
    return next((each.kind for each in filters if each.kind), default)
