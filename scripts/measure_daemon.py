#!/usr/bin/env python3
"""Measure `ragwell serve`, and print the result as a line of JSON.

Each measurement works on a copy of DATA_DIR, which should have documents, a live adapter, no keys, and its settings in
ragwell.toml. QUESTIONS is a JSON Lines file of questions about those documents.
"""

import argparse
import itertools
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from daemon_kills import measure_kills
from daemon_load import (
    Load,
    Questions,
    Timed,
    ask,
    live_run,
    percentiles,
    start_run,
    summary,
    timed_ask,
    wait_for_first_step,
    warm_daemon,
)
from daemon_memory import measure_memory
from option_types import positive
from running_daemon import (
    Json,
    RequestFailed,
    print_json,
    wait_for,
)


def measure_ask(options: argparse.Namespace, questions: Questions) -> Json:
    """Time whole answers, one at a time: retrieval, generation, citations and the support check."""
    chosen = questions.first(options.count)
    with warm_daemon(options, questions) as daemon:
        timings = [timed_ask(daemon, question) for question in chosen]
        return summary(timings) | {"adapter": timings[0].answer["adapter"]} | daemon.memory()


def measure_training(options: argparse.Namespace, questions: Questions) -> Json:
    """Time the same questions during a run and without one. Each half has its own daemon and copy, so no cache."""
    chosen = questions.first(options.count)
    during: list[Timed] = []
    tasks: Counter[str] = Counter()
    with warm_daemon(options, questions) as daemon:
        start_run(daemon, options.rows, options.budget)
        steps = [0 if options.from_start else wait_for_first_step(daemon, options.patience)]
        began = time.monotonic()
        for question in chosen:
            time.sleep(options.pause)
            timed = timed_ask(daemon, question)
            if not (live := live_run(daemon)):
                break
            during.append(timed)
            tasks[live["task"]] += 1
            steps.append(live["step"] or steps[-1])
        seconds, memory = time.monotonic() - began, daemon.memory()
    if not during:
        sys.exit("error: the run ended before a question was answered; give it more rows or a larger --budget")

    idle = []
    with warm_daemon(options, questions) as daemon:
        for question in chosen[: len(during)]:
            time.sleep(options.pause)
            idle.append(timed_ask(daemon, question))
    slowed, usual = (percentiles([timed.seconds for timed in half]) for half in (during, idle))
    return {
        "run": "train" if options.rows else "improve",
        "pause_seconds": options.pause,
        "idle": summary(idle),
        "training": summary(during) | memory,
        "ratio": {rank: round(slowed[rank] / usual[rank], 2) for rank in usual},
        # A new stage counts from one again.
        "steps_advanced": sum(max(later - earlier, 0) for earlier, later in itertools.pairwise(steps)),
        "training_seconds": round(seconds),
        "questions_by_task": tasks,
    }


def measure_swaps(options: argparse.Namespace, questions: Questions) -> Json:
    """Swap adapters under load. Each swap waits for an answer from the new adapter."""
    with warm_daemon(options, questions) as daemon:
        listed = daemon.call("GET", "/api/adapters")
        if not listed["active"]:
            sys.exit("error: the data folder has no live adapter")
        others = [one["id"] for one in listed["adapters"] if not one["retired"] and one["id"] != listed["active"]]
        circuit = ["base", *others, listed["active"]]
        in_turn = itertools.cycle(circuit)
        answered_by: list[str] = []
        load = Load([lambda: answered_by.append(ask(daemon, questions.take())["adapter"] or "base")] * options.clients)

        def swap() -> float:
            adapter, start = next(in_turn), time.perf_counter()
            daemon.call("POST", "/api/adapters/use", {"id": adapter})
            seconds, seen = time.perf_counter() - start, len(answered_by)
            wait_for(lambda: adapter in answered_by[seen:], options.patience, f"an answer from {adapter}")
            return seconds

        # What a full batch and each adapter need once is no leak.
        with load.running():
            for _ in 2 * circuit:
                swap()
        before = daemon.memory()
        with load.running():
            swaps = [(swap(), daemon.memory()["resident_mb"]) for _ in range(options.count)]
        return {
            "swaps": len(swaps),
            "swaps_to_warm_up": 2 * len(circuit),
            "clients": options.clients,
            "requests": len(load.outcomes),
            "failed": load.failures().total(),
            "failures": load.failures(),
            "answers_by_adapter": Counter(answered_by),
            "swap_seconds": percentiles([seconds for seconds, _ in swaps]),
            "before": before,
            "after": daemon.memory(),
            "resident_mb_after_each": [resident for _, resident in swaps],
        }


def measure_overload(options: argparse.Namespace, questions: Questions) -> Json:
    """Ask more questions at once than `serve.queue` admits."""
    with warm_daemon(options, questions) as daemon:
        together = threading.Barrier(options.clients)
        health_seconds = []

        def attempt(question: str) -> tuple[RequestFailed | None, float]:
            together.wait()
            start = time.perf_counter()
            try:
                ask(daemon, question)
            except RequestFailed as failure:
                return failure, time.perf_counter() - start
            return None, time.perf_counter() - start

        def check_health() -> None:
            start = time.perf_counter()
            daemon.call("GET", "/health")
            health_seconds.append(time.perf_counter() - start)

        monitor = Load([check_health], pause=0.2)
        with monitor.running(), ThreadPoolExecutor(options.clients) as pool:
            results = list(pool.map(attempt, [questions.take() for _ in range(options.clients)]))
        turned_away = [(failure, seconds) for failure, seconds in results if failure and failure.kind == "429"]
        return {
            "clients": options.clients,
            "statuses": Counter(failure.kind if failure else "200" for failure, _ in results),
            "retry_after": Counter(failure.retry_after or "missing" for failure, _ in turned_away),
            "turned_away_seconds": percentiles([seconds for _, seconds in turned_away]),
            "answer_seconds": percentiles([seconds for failure, seconds in results if not failure]),
            "health_seconds": percentiles(health_seconds),
            "health_failures": monitor.failures().total(),
            "next_answer_seconds": round(timed_ask(daemon, questions.take()).seconds, 3),
        }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_argument("data_dir", type=Path, metavar="DATA_DIR")
    parser.add_argument("questions", type=Path, metavar="QUESTIONS")
    commands = parser.add_subparsers(required=True, metavar="MEASUREMENT")

    def command(measure: Callable[[argparse.Namespace, Questions], Json], **counts: int) -> argparse.ArgumentParser:
        text = measure.__doc__ or ""
        one = commands.add_parser(
            measure.__name__.removeprefix("measure_"),
            help=text.splitlines()[0],
            description=text,
            formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        )
        one.set_defaults(measure=measure)
        one.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for the daemon")
        meanings = {
            "count": "how many",
            "clients": "clients at once",
            "every": "requests between two readings",
            "patience": "seconds to wait for a step or an answer",
        }
        for name, default in counts.items():
            one.add_argument(f"--{name}", type=positive, default=default, metavar="N", help=meanings[name])
        return one

    command(measure_ask, count=100)
    training = command(measure_training, count=60, patience=1800)
    training.add_argument("--pause", type=float, default=2.0, metavar="SECONDS", help="before each question")
    training.add_argument("--from-start", action="store_true", help="ask from the run's start, not its first step")
    command(measure_swaps, count=20, clients=4, patience=120)
    kills = command(measure_kills, count=50, clients=2, patience=300)
    command(measure_memory, count=5000, clients=2, every=500)
    command(measure_overload, clients=96)
    training.add_argument("--rows", type=Path, metavar="FILE", help="`train` on this question file, or else `improve`")
    kills.add_argument("--rows", type=Path, metavar="FILE", required=True, help="the question file to `train` on")
    for with_run, budget in [(training, "30m"), (kills, "10h")]:
        with_run.add_argument("--budget", default=budget, help="of the run")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    random.seed(0)
    try:
        print_json(options.measure(options, Questions(options.questions)))
    except (RequestFailed, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
