"""Invented policies: rules that allow, forbid or are silent, figures beside their older values, and whole steps."""

import tomllib
from pathlib import Path
from typing import Any

from .library import Library

TEMPLATES: dict[str, Any] = tomllib.loads(Path(__file__).with_name("offices.toml").read_text(encoding="utf-8"))
OFFICES = 24
RULES_OF_AN_OFFICE = 3


def add_offices(library: Library) -> None:
    for _ in range(OFFICES):
        name = library.word()
        rules = [rule(library, name, one) for one in library.random.sample(TEMPLATES["rules"], RULES_OF_AN_OFFICE)]
        paragraphs = [*rules, figure(library, name), procedure(library, name)]
        library.documents[f"{name} handbook"] = "\n\n".join(paragraphs)


def rule(library: Library, name: str, template: dict[str, Any]) -> str:
    answer = library.random.choice(["yes", "no", None])
    deciding = [] if answer is None else [library.pick(template[answer])]
    library.ask("rule", library.pick(template["asks"], x=name), answer, deciding)
    return " ".join(library.random.sample([*deciding, template["near"]], len(deciding) + 1))


def figure(library: Library, name: str) -> str:
    template = library.random.choice(TEMPLATES["figures"])
    old, new = (template["unit"].format(value) for value in sorted(library.random.sample(range(*template["value"]), 2)))
    text = library.pick(template["says"], v=new, w=old)
    library.ask("version", library.pick(template["asks"], x=name), new, [text])
    library.ask("near-miss", library.pick(template["near"], x=name), None, [])
    return text


def procedure(library: Library, name: str) -> str:
    template = library.random.choice(TEMPLATES["procedures"])
    value = library.random.randint(5, 60)
    steps = "\n".join(f"{number}. {step.format(v=value)}" for number, step in enumerate(template["steps"], 1))
    library.ask("steps", library.pick(template["asks"], x=name), steps, [steps], style="full")
    return f"## {template['title']}\n\n{steps}"
