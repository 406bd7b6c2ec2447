"""Write metrics.json: what each metric's reference implementation gives on a few texts and rankings.

Run `python make_metrics.py` with the libraries that the file names. summac and lmms-eval need `pip install --no-deps`.
"""

import ast
import json
import random
import re
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

import bert_score
import bm25s
import nltk
import numpy
import pytrec_eval
from rouge_score.rouge_scorer import RougeScorer
from scipy.stats import bootstrap
from summac import model_summac
from torchmetrics.functional.text import squad

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"
LIBRARIES = "bert-score bm25s lmms-eval pytrec-eval-terrier rouge-score scipy summac torchmetrics transformers".split()
PAIRS = [
    ("The ramp is greased on Mondays, and the ramp is shut.", "On Mondays they grease the ramp."),
    ("Bay 4 closes at 17:40", "bay 4 closes at 17:40."),
    ("a café–the quay's", "The Café on the quay"),
    ("red red blue red", "red blue blue"),
    ("noon", "an hour before the ferry sails"),
    ("104", "100"),
    ("106", "100"),
    ("52%", "0.5"),
    ("-9.6", "-10"),
    ("0.0", "0"),
    ("YES", "yes"),
    ("1,000", "1000"),
]
SOURCE = "The ferry sails at six. It carries forty cars. Dogs stay on the open deck. No. The cafe is shut in winter."
SUMMARIES = [
    "The ferry leaves at six. It takes forty cars.",
    "The cafe is open all year. Dogs stay outside.",
    "Tickets cost nine pounds. Yes.",
]
QUERY = "greased ramp hinge"
TEXTS = ["ramp greased mondays", "ramp ramp hinge oiled every second week", "cafe shut", "hinge"]


def relaxed_correctness() -> Any:
    """Only this function of lmms-eval is loaded; its module imports a whole evaluation harness."""
    source = distribution("lmms-eval").locate_file("lmms_eval/tasks/chartqa/utils.py").read_text()
    wanted = [node for node in ast.parse(source).body if getattr(node, "name", "") == "relaxed_correctness"]
    scope: dict[str, Any] = {}
    exec(compile(ast.Module(wanted, []), "lmms_eval", "exec"), scope)
    return scope["relaxed_correctness"]


def squad_scores(reply: str, reference: str) -> dict[str, float]:
    scores = squad({"prediction_text": reply, "id": "1"}, {"answers": {"text": [reference]}, "id": "1"})
    return {name: float(score) / 100 for name, score in scores.items()}


def pairs() -> list[dict[str, Any]]:
    rouge, relaxed = RougeScorer(["rouge1", "rouge2", "rougeL"]), relaxed_correctness()
    replies, references = (list(column) for column in zip(*PAIRS, strict=True))
    precisions, _, f1s = bert_score.score(replies, references, model_type=EMBEDDER, num_layers=6, batch_size=1)
    return [
        {
            "reply": reply,
            "reference": reference,
            **squad_scores(reply, reference),
            "rouge": [score.fmeasure for score in rouge.score(reference, reply).values()],
            "relaxed_accuracy": int(relaxed(reply, reference)),
            "bertscore": [float(precision), float(f1)],
        }
        for (reply, reference), precision, f1 in zip(PAIRS, precisions, f1s, strict=True)
    ]


def summaries() -> list[tuple[str, float]]:
    model_summac.model_map["ragwell"] = {"model_card": ENTAILMENT, "entailment_idx": 1, "contradiction_idx": 0}
    # These texts need no trained sentence splitter.
    nltk.tokenize.sent_tokenize = lambda text: re.split(r"(?<=\.) ", text)
    summac = model_summac.SummaCZS("ragwell", granularity="sentence", imager_load_cache=False, device="cpu")
    summac.imager.load_nli()
    tokenizer = summac.imager.tokenizer
    # Transformers has dropped the method that summac calls.
    tokenizer.batch_encode_plus = lambda texts, truncation_strategy, **options: tokenizer(texts, **options)
    return [(summary, float(summac.score_one(SOURCE, summary)["score"])) for summary in SUMMARIES]


def ranking(generator: random.Random) -> dict[str, Any]:
    names = [f"d{number}" for number in range(16)]
    grades = {name: generator.randrange(3) for name in generator.sample(names, 12)}
    ranked = generator.sample(names, 10)
    evaluator = pytrec_eval.RelevanceEvaluator({"q": grades}, {"ndcg_cut.10", "recall.10"})
    scores = evaluator.evaluate({"q": {name: 10.0 - place for place, name in enumerate(ranked)}})["q"]
    return {"ranked": " ".join(ranked), "grades": grades, "ndcg": scores["ndcg_cut_10"], "recall": scores["recall_10"]}


def interval(generator: random.Random) -> dict[str, Any]:
    sets = [[generator.choice([0, 0, 0, 40, 100]) for _ in range(count)] for count in (60, 25)]

    def mean_of_means(first: Any, second: Any, axis: int) -> Any:
        return (numpy.mean(first, axis=axis) + numpy.mean(second, axis=axis)) / 2

    found = bootstrap(sets, mean_of_means, n_resamples=200_000, method="percentile", rng=0).confidence_interval
    return {"sets": sets, "low": found.low, "high": found.high}


def keywords() -> dict[str, Any]:
    index = bm25s.BM25(method="lucene", k1=1.2, b=0.75)
    index.index([text.split() for text in TEXTS], show_progress=False)
    return {"query": QUERY, "texts": TEXTS, "scores": index.get_scores(QUERY.split()).tolist()}


def main() -> None:
    generator = random.Random(0)
    values = {
        "versions": {name: version(name) for name in LIBRARIES},
        "pairs": pairs(),
        "source": SOURCE,
        "summaries": summaries(),
        "rankings": [ranking(generator) for _ in range(4)],
        "interval": interval(generator),
        "bm25": keywords(),
    }
    Path(__file__).with_name("metrics.json").write_text(json.dumps(values, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
