"""Questions, clients and runs to put a daemon under load."""

import argparse
import itertools
import math
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from running_daemon import (
    Client,
    Daemon,
    Json,
    RequestFailed,
    on_a_copy,
    read_rows,
    serving,
    wait_for,
)

WARM_UP_QUESTIONS = 3


@dataclass(frozen=True)
class Timed:
    seconds: float
    first_text_seconds: float
    answer: Json


class Questions:
    """The file's distinct questions. A few are set apart to warm up with, so that no timed one is in a cache."""

    def __init__(self, file: Path) -> None:
        distinct: list[str] = list(dict.fromkeys(row["question"] for row in read_rows(file)))
        self.fresh, self.for_warming = distinct[:-WARM_UP_QUESTIONS], distinct[-WARM_UP_QUESTIONS:]
        if not self.fresh:
            sys.exit(f"error: {file} needs more than {WARM_UP_QUESTIONS} questions")
        self.endless = itertools.cycle(self.fresh)

    def first(self, count: int) -> list[str]:
        if count > len(self.fresh):
            sys.exit(f"error: there are only {len(self.fresh)} distinct questions to time; lower --count")
        return self.fresh[:count]

    def take(self) -> str:
        return next(self.endless)


class Load:
    """Threads that each repeat one action, and count how it ends."""

    def __init__(self, actions: Sequence[Callable[[], object]], pause: float = 0.0) -> None:
        self.actions, self.pause = actions, pause
        self.outcomes: list[str] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        with ThreadPoolExecutor(len(self.actions)) as pool:
            clients = [pool.submit(self.repeat, action, stop) for action in self.actions]
            try:
                yield
            finally:
                stop.set()
        for client in clients:
            client.result()

    def repeat(self, action: Callable[[], object], stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                action()
                self.outcomes.append("ok")
            except RequestFailed as failure:
                self.outcomes.append(failure.kind)
                stop.wait(0.2)
            stop.wait(self.pause)

    def failures(self) -> Counter[str]:
        return Counter(outcome for outcome in self.outcomes if outcome != "ok")


def percentiles(seconds: Sequence[float]) -> dict[str, float]:
    """By nearest rank."""
    ordered = sorted(seconds)
    return {f"p{rank}": round(ordered[math.ceil(rank * len(ordered) / 100) - 1], 3) for rank in (50, 95) if ordered}


def ask(client: Client, question: str) -> Json:
    return client.call("POST", "/api/ask", {"question": question})


def timed_ask(client: Client, question: str) -> Timed:
    start = time.perf_counter()
    arrivals = [(time.perf_counter() - start, event) for event in client.events("/api/ask", {"question": question})]
    if not arrivals or "answer" not in arrivals[-1][1]:
        raise RequestFailed("stream", "it ended without an answer")
    return Timed(arrivals[-1][0], arrivals[0][0], arrivals[-1][1]["answer"])


def summary(timings: Sequence[Timed]) -> Json:
    usages = [timed.answer["usage"] for timed in timings]
    return {
        "questions": len(timings),
        "answer_seconds": percentiles([timed.seconds for timed in timings]),
        "first_text_seconds": percentiles([timed.first_text_seconds for timed in timings]),
        "refused": sum(timed.answer["refused"] for timed in timings),
        "mean_usage": {kind: round(statistics.mean(usage[kind] for usage in usages), 1) for kind in usages[0]},
    }


def upload(client: Client, name: str) -> None:
    text = f"The file {name} lists the spare parts that are kept in the workshop."
    client.call("POST", f"/api/documents?{urlencode({'name': name})}", text.encode())


@contextmanager
def warm_daemon(options: argparse.Namespace, questions: Questions, *settings: str) -> Iterator[Daemon]:
    with on_a_copy(options.program, options.data_dir, [*settings, *options.set]) as program, serving(program) as daemon:
        for question in questions.for_warming:
            ask(daemon, question)
        yield daemon


def start_run(client: Client, rows: Path | None, budget: str) -> None:
    material = {"questions": read_rows(rows), "stages": ["sft"]} if rows else {}
    client.call("POST", "/api/runs", {"budget": budget} | material)


def live_run(client: Client) -> Json | None:
    live: Json | None = client.call("GET", "/api/runs")["live"]
    return live


def wait_for_first_step(client: Client, seconds: float) -> int:
    def step() -> int | None:
        runs = client.call("GET", "/api/runs")
        if not runs["live"]:
            sys.exit(f"error: the run ended before a step was seen: {runs['failure'] or runs['runs'][:1]}")
        found: int | None = runs["live"]["step"]
        return found

    return wait_for(step, seconds, "the run's first step")
