"""Invented articles that name one another, and questions that need two of them: second hops and comparisons."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .library import Library

KINDS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("kinds.toml").read_text(encoding="utf-8"))
ARTICLES_OF_A_KIND = 45
GIVEN_NAMES = "Alex Robin Sam Kim Noor Dana Jo Remy Toni Ari Eli Sasha".split()
TITLES = ["The Road to {}", "Letters from {}", "{} Nights", "A Summer in {}", "Return of {}"]
# The other facts are missing, and asking for one is a near-miss.
STATED = 0.85
# The share of second hops that come with their two articles.
GIVEN = 0.8


@dataclass
class Article:
    kind: str
    name: str
    pronoun: str
    type: str
    values: dict[str, str] = field(default_factory=dict)
    sentences: dict[str, str] = field(default_factory=dict)

    @property
    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = KINDS[self.kind]["facts"]
        return facts


class Articles:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.random = library.random
        articles = [self.named(kind) for kind in KINDS for _ in range(ARTICLES_OF_A_KIND)]
        self.by_name = {article.name: article for article in articles}
        for article in articles:
            self.write(article)

    def named(self, kind: str) -> Article:
        name = self.library.word()
        if kind == "person":
            name = f"{self.random.choice(GIVEN_NAMES)} {name}"
        elif "suffixes" in KINDS[kind]:
            name = f"{name} {self.random.choice(KINDS[kind]['suffixes'])}"
        elif "is_title" in KINDS[kind]:
            name = self.random.choice(TITLES).format(name)
        return Article(
            kind, name, self.random.choice(KINDS[kind]["pronouns"]), self.random.choice(KINDS[kind]["types"])
        )

    def of_kind(self, kind: str) -> list[Article]:
        return [article for article in self.by_name.values() if article.kind == kind]

    def value(self, fact: dict[str, Any]) -> str:
        choices = fact["value"]
        if isinstance(choices, str):
            return self.random.choice(self.of_kind(choices)).name
        return str(self.random.randint(*choices) if isinstance(choices[0], int) else self.random.choice(choices))

    def write(self, article: Article) -> None:
        for key, fact in self.random.sample(list(article.facts.items()), len(article.facts)):
            if self.random.random() < STATED:
                subject = self.random.choice([article.name, article.pronoun])
                article.values[key] = self.value(fact)
                article.sentences[key] = self.library.pick(fact["says"], x=subject, v=article.values[key])
        opening = self.library.pick(KINDS[article.kind]["opening"], x=article.name, t=article.type)
        self.library.documents[article.name] = " ".join([opening, *article.sentences.values()])

    def stated(self, needs: str) -> Iterator[tuple[Article, str, dict[str, Any]]]:
        """Draws facts that an article states and that have a template under `needs`, without end."""
        while True:
            article = self.random.choice(list(self.by_name.values()))
            key = self.random.choice(list(article.facts))
            if key in article.values and needs in article.facts[key]:
                yield article, key, article.facts[key]

    def second_hop(self) -> None:
        outer, link, fact = next(self.stated("called"))
        inner = self.by_name[outer.values[link]]
        key = self.random.choice(list(inner.facts))
        description = self.random.choice(fact["called"]).format(x=outer.name)
        evidence = [outer.sentences[link], inner.sentences.get(key, "")]
        # The search misses many second hops between invented names, and the model would learn to refuse them all.
        given = [outer, inner] if self.random.random() < GIVEN else []
        contexts = [{"title": one.name, "text": self.library.documents[one.name]} for one in given]
        self.random.shuffle(contexts)
        if key in inner.values and "having" in inner.facts[key] and self.random.random() < 0.35:
            having = inner.facts[key]["having"].format(v=inner.values[key])
            question = f"Which {inner.type} {having} is {description}?"
            self.library.ask("hop", question, inner.name, evidence[:1], contexts=contexts)
        else:
            question = self.library.pick(inner.facts[key]["asks"], x=description)
            self.library.ask("hop", question, inner.values.get(key), evidence, contexts=contexts)

    def comparison(self, wording: str) -> None:
        first, key, fact = next(self.stated(wording))
        others = [other for other in self.of_kind(first.kind) if key in other.values and other is not first]
        should_agree = wording in ("same", "both") and self.random.random() < 0.5
        fitting = [other for other in others if (other.values[key] == first.values[key]) == should_agree]
        if not fitting:
            return
        pair = self.random.sample([first, self.random.choice(fitting)], 2)
        if wording in ("least", "most"):
            answer = (min if wording == "least" else max)(pair, key=lambda one: int(one.values[key])).name
        else:
            answer = first.name if wording == "which" else "yes" if should_agree else "no"
        question = self.library.pick(fact[wording], a=pair[0].name, b=pair[1].name, v=first.values[key])
        self.library.ask("comparison", question, answer, [one.sentences[key] for one in pair])

    def yes_or_no(self) -> None:
        article = self.random.choice(list(self.by_name.values()))
        key, fact = self.random.choice(list(article.facts.items()))
        true = article.values.get(key)
        value = true if true and self.random.random() < 0.5 else self.value(fact)
        answer = None if true is None else "yes" if value == true else "no"
        question = self.library.pick(fact["whether"], x=article.name, v=value)
        self.library.ask("verdict", question, answer, [article.sentences.get(key, "")])

    def follow_up(self) -> None:
        article, earlier, fact = next(self.stated("asks"))
        key = self.random.choice([key for key in article.facts if key != earlier])
        history = [
            {"role": "user", "content": self.library.pick(fact["asks"], x=article.name)},
            {"role": "assistant", "content": article.values[earlier]},
        ]
        question = self.library.pick(article.facts[key]["asks"][:1], x=article.pronoun)
        evidence = [article.sentences.get(key, "")]
        self.library.ask("follow-up", question, article.values.get(key), evidence, history=history)


def add_articles(library: Library) -> None:
    articles = Articles(library)
    for _ in range(130):
        articles.second_hop()
    for wording in ["least", "most", "which", "same", "both"] * 24:
        articles.comparison(wording)
    for _ in range(30):
        articles.yes_or_no()
        articles.follow_up()
