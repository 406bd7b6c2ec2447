"""An invented library with its questions, and the invented names in it."""

import json
import random
from pathlib import Path
from typing import Any

SYLLABLES = "bar bel cor dal den fen gar hal kes lan lor mar mel nor pel ran ros sel tam tor val ven wen yar".split()
ENDINGS = "ton by wick ford ley mere stad ova ini sen ard ell".split()


class Library:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.documents: dict[str, str] = {}
        self.rows: list[dict[str, Any]] = []
        self.words: set[str] = set()

    def word(self) -> str:
        """A name that has not been given out before."""
        word = "".join([*self.random.sample(SYLLABLES, 2), self.random.choice(ENDINGS)]).capitalize()
        if word in self.words:
            return self.word()
        self.words.add(word)
        return word

    def pick(self, templates: list[str], **values: str) -> str:
        text = self.random.choice(templates).format(**values)
        return text[0].upper() + text[1:]

    def ask(self, kind: str, question: str, answer: str | None, evidence: list[str], **fields: Any) -> None:
        answers = [] if answer is None else [answer]
        row = {"id": f"{kind}-{len(self.rows)}", "kind": kind, "question": question, "answers": answers}
        self.rows.append(row | {"evidence": evidence} | fields)

    def write(self, folder: Path) -> None:
        (folder / "docs").mkdir(parents=True, exist_ok=True)
        for title, text in self.documents.items():
            (folder / "docs" / f"{title.replace(' ', '_')}.md").write_text(f"# {title}\n\n{text}\n", encoding="utf-8")
        rows = self.random.sample(self.rows, len(self.rows))
        (folder / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
