"""Train a starter adapter with ragwell. The same command goes on after a stop.

    train_starter.py RAGWELL DATA WORK PROFILE

DATA has the public sets: `nq/train.jsonl`, and `work/SET/{docs/,train.jsonl}`. WORK keeps the libraries, the chats and
the run. The result is WORK/PROFILE.safetensors. WORK/SET.unseen.jsonl has rows that were not trained on, to fit the
confidence with. `starters/README.md` describes the method.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path
from typing import Any

from starter.articles import add_articles
from starter.library import Library
from starter.offices import add_offices
from starter.packing import pack

MODELS = {"standard": "HuggingFaceTB/SmolLM2-1.7B-Instruct", "edge": "HuggingFaceTB/SmolLM2-360M-Instruct"}
# The rows that are taken of each set. `hops` is left out, to show what the starter does for a set that it has not met.
ROWS = {"contracts": 600, "yesno": 600, "facts": 520, "agencies": 405, "sheets": 900, "reports": 260}
NQ_ROWS = 110
UNDECIDED_ROWS = 90
# With SQuAD's half, a model learns to refuse whenever it is unsure.
NEAR_MISSES = 0.4
# One fact in this many is asked for in whole sentences, so that the model keeps that style.
FULL_EVERY = 14
# At rank 8, the larger model's adapter takes 18 MB in f16.
SETTINGS = ["train.rank=8", "train.alpha=16", "sft.epochs=1", "sft.warmup_steps=15", "sft.learning_rate=4e-4"]
# Nothing that resembles the gate's anchors is trained on.
ANCHORS = Path(__file__).parents[1] / "pipelines/improving/src/anchors.jsonl"

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def write_rows(path: Path, rows: list[Row]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def undecided(row: Row, docs: Path) -> Row | None:
    """A yes-or-no question with its article's title, and only sentences that have none of the words it asks about."""

    def stems(text: str) -> set[str]:
        return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}

    title, _, text = (docs / row["source"]).read_text(encoding="utf-8").removeprefix("# ").partition("\n")
    asked = stems(row["question"]) - stems(title)
    sentences = re.split(r"(?<=\.)\s+(?=[A-Z])", text.strip())
    # An opening sentence decides much, in whatever words.
    beside = [sentence for sentence in sentences[1:] if not stems(sentence) & asked]
    if len(asked) < 2 or not 2 <= len(beside) < len(sentences) - 1:
        return None
    return row | {"answers": [], "contexts": [{"title": title, "text": " ".join(beside)}]}


def public_rows(data: Path, name: str) -> list[Row]:
    # People name no style.
    rows = [row | {"style": "auto"} for row in read_rows(data / "work" / name / "train.jsonl")]
    if name == "yesno":
        spare = (undecided(row, data / "work" / name / "docs") for row in rows[ROWS[name] :])
        return rows[: ROWS[name]] + [row for row in spare if row][:UNDECIDED_ROWS]
    if name != "facts":
        return rows[: ROWS[name]]
    near_misses = [row for row in rows if not row["answers"]][: round(NEAR_MISSES * ROWS[name])]
    facts = [row for row in rows if row["answers"]][: ROWS[name] - len(near_misses)]
    for row in facts[::FULL_EVERY]:
        row["style"] = "full"
    return facts + near_misses + read_rows(data / "nq" / "train.jsonl")[:NQ_ROWS]


class Workshop:
    def __init__(self, program: str, work: Path) -> None:
        self.program = program
        self.work = work

    def run(self, folder: str, *arguments: str | Path) -> Any:
        command = [self.program, "--json", "--data-dir", self.work / folder, *arguments]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def chats(self, name: str, docs: Path, rows: list[Row]) -> list[Row]:
        """The rows as the default profile would put them to its model. The two profiles' prompts are the same."""
        chats = self.work / f"{name}.chats.jsonl"
        if not chats.exists():
            questions = self.work / f"{name}.jsonl"
            write_rows(questions, rows)
            self.run(name, "add", docs)
            self.run(name, "data", "chats", questions, chats)
        made = read_rows(chats)
        unseen = {chat["id"] for chat in made if chat["side"] != "training"}
        write_rows(self.work / f"{name}.unseen.jsonl", [row for row in rows if row["id"] in unseen])
        return made

    def train(self, profile: str, chats: Path, budget: str) -> Path:
        exported = self.work / f"{profile}.f32.safetensors"
        if not exported.exists():
            options = ["--model", MODELS[profile], *(f"--set={setting}" for setting in SETTINGS)]
            # `report` trains without the gate, which could only judge the chats as unverified replies.
            test = [f"--test={ANCHORS}", "--limit=1", f"--out={self.work / profile}.report"]
            report = self.run(profile, *options, "report", "--data", chats, *test, "--stages=sft", "--budget", budget)
            self.run(profile, *options, "adapters", "export", report["rows"][-1]["adapter"], exported)
        return exported

    def pack(self, profile: str, exported: Path) -> Path:
        starter = self.work / f"{profile}.safetensors"
        metadata = {"ragwell_from_starter": "true", "ragwell_base_name": MODELS[profile]}
        pack(exported, starter, metadata)
        # The id is a hash of the rounded weights, which ragwell computes.
        imported = self.run(profile, "--model", MODELS[profile], "adapters", "import", starter)["imported"]
        pack(exported, starter, metadata | {"ragwell_id": imported})
        return starter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ragwell")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("profile", choices=MODELS)
    parser.add_argument("--budget", default="3h")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    work = arguments.work.resolve()
    workshop = Workshop(arguments.ragwell, work)

    invented = Library(seed=0)
    add_articles(invented)
    add_offices(invented)
    invented.write(work / "invention")
    chats = workshop.chats("invented", work / "invention" / "docs", invented.rows)
    for name in ROWS:
        chats += workshop.chats(name, data / "work" / name / "docs", public_rows(data, name))
    write_rows(work / "chats.jsonl", chats)
    exported = workshop.train(arguments.profile, work / "chats.jsonl", arguments.budget)
    print(workshop.pack(arguments.profile, exported))


if __name__ == "__main__":
    main()
