"""Time sentence-transformers on the passages that `ragwell bench search` times: `encoder_baseline.py DATA_DIR`.

Each rate is the best of several batch sizes, in bf16 where the CPU has it. The queries are the passages' openings.
"""

import json
import sqlite3
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

TIMED = 256
QUERIES = 100
WORDS_IN_A_QUERY = 12


def spread(rows: list[tuple[str, str]], count: int) -> list[tuple[str, str]]:
    count = min(count, len(rows))
    return [rows[index * len(rows) // count] for index in range(count)]


def best_rate(items: int, run: Callable[[int], object]) -> float:
    seconds = []
    for batch in (4, 8, 32):
        start = time.perf_counter()
        run(batch)
        seconds.append(time.perf_counter() - start)
    return items / min(seconds)


def main() -> None:
    database = sqlite3.connect(Path(sys.argv[1]) / "ragwell.db")
    rows = database.execute("SELECT title, text FROM chunks ORDER BY document, id").fetchall()
    passages = [f"{title}: {text}" if title else text for title, text in spread(rows, TIMED)]
    queries = [" ".join(text.split()[:WORDS_IN_A_QUERY]) for _, text in spread(rows, QUERIES)]
    pairs = [(queries[index % len(queries)], passage) for index, passage in enumerate(passages)]
    fastest = {"dtype": torch.bfloat16 if "bf16" in Path("/proc/cpuinfo").read_text() else torch.float32}
    embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", model_kwargs=fastest, device="cpu")
    reranker = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", model_kwargs=fastest, device="cpu")
    report = {
        "embedded_per_second": best_rate(len(passages), lambda batch: embedder.encode(passages, batch_size=batch)),
        "reranked_per_second": best_rate(len(pairs), lambda batch: reranker.predict(pairs, batch_size=batch)),
        "version": version("sentence-transformers"),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
