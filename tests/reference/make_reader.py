"""Write reader.json: what Transformers' question-answering pipeline answers.

Run `python make_reader.py` with the versions in reader.json; Transformers 5 no longer has this pipeline. It downloads
two readers.
"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from transformers import pipeline

HERE = Path(__file__).resolve().parent
SQUAD_2_READER = "deepset/roberta-base-squad2"
SQUAD_1_READER = "distilbert/distilbert-base-cased-distilled-squad"
PASSAGE = "Zoë Müller runs the café 渡し船 beside the loading bays. It opens at 06:15 and is supplied by Émile Ørsted."
FILLER = "The ramp is greased and swept. "
# Each question with its passage, and how many times the filler comes before that.
QUESTIONS = [
    ("Who runs the café?", PASSAGE, 0),
    ("Where is the café?", PASSAGE, 0),
    ("When does the café open?", PASSAGE, 0),
    ("Who supplies the café?", PASSAGE, 0),
    ("What is the café called?", PASSAGE, 0),
    ("How much does the boiler weigh?", PASSAGE, 0),
    ("Who supplies the café?", PASSAGE, 60),
]


def answer(reader: Any, question: str, passage: str, fillers: int) -> dict[str, object]:
    context = FILLER * fillers + passage
    # The limits are ragwell's, so that both read the same windows.
    found = reader(
        question=question,
        context=context,
        handle_impossible_answer=True,
        align_to_words=False,
        max_answer_len=30,
        max_seq_len=512,
        doc_stride=63,
    )
    return {
        "question": question,
        "passage": passage,
        "fillers": fillers,
        "answer": found["answer"],
        "start": len(context[: found["start"]].encode()),
        "end": len(context[: found["end"]].encode()),
        "score": found["score"],
    }


def main() -> None:
    torch.set_num_threads(1)
    reader = pipeline("question-answering", model=SQUAD_2_READER, device="cpu")
    reference = {
        "versions": {name: version(name) for name in ["tokenizers", "torch", "transformers"]},
        "filler": FILLER,
        "answers": [answer(reader, *question) for question in QUESTIONS],
    }
    (HERE / "reader.json").write_text(json.dumps(reference, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
