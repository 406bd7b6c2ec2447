"""Templates and English word forms.

In a template, "a|b" and "[a|b]" offer choices, which may nest or be empty, and "{name}" is a slot.
"""

import random
import re

INNERMOST = re.compile(r"\[([^\[\]]*)\]")
IRREGULAR = {
    "person": "people",
    "salesperson": "salespeople",
    "staff": "staff",
    "shelf": "shelves",
    "knife": "knives",
    "mouse": "mice",
}


def expand(rng: random.Random, template: str) -> str:
    """Settle every choice in a template, and leave its slots."""
    text = f"[{template}]"
    while INNERMOST.search(text):
        text = INNERMOST.sub(lambda match: rng.choice(match[1].split("|")), text)
    return " ".join(text.split())


def plural(phrase: str) -> str:
    head, space, last = phrase.rpartition(" ")
    if last.lower() in IRREGULAR:
        return head + space + IRREGULAR[last.lower()]
    if re.search(r"[^aeiou]y$", last):
        return phrase[:-1] + "ies"
    if re.search(r"(ss|us|x|ch|sh)$", last):
        return phrase + "es"
    if last.endswith("s"):
        return phrase
    return phrase + "s"


def ordinal(number: int) -> str:
    if 11 <= number <= 13:
        return f"{number}th"
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def typed(rng: random.Random, text: str) -> str:
    """Give a question the capitals and the ending that a person in a hurry might."""
    text = " ".join(text.split())
    text = re.sub(r" ([?,.])", r"\1", text)
    text = re.sub(r"\b([Aa]) (?=[aeio])", r"\1n ", text)
    text = re.sub(r"\b([Ww]hat) (?:is|was) (the (?:[\w-]+ )?(?:hours|days|guests|visits|units))\b", r"\1 are \2", text)
    text = text.replace("..", ".")
    roll = rng.random()
    if roll < 0.10:
        return text.lower().rstrip("?.")
    if roll < 0.16:
        return text.rstrip("?.")
    if roll < 0.20 and text.startswith(("What is ", "Who is ")):
        return text.replace(" is ", "'s ", 1)
    if roll > 0.97 and text[0].isupper():
        return expand(rng, "Quick question:|Quick one -|Hi,|Remind me,") + " " + text[0].lower() + text[1:]
    return text
