#!/usr/bin/env python3
"""Measure `ragwell serve`, and print the result as a line of JSON.

Each measurement works on a copy of DATA_DIR, which should have documents, a live adapter, no keys, and its settings in
ragwell.toml. QUESTIONS is a JSON Lines file of questions about those documents.
"""

import argparse
import itertools
import math
import os
import random
import signal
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
    child_role,
    on_a_copy,
    print_json,
    read_rows,
    serving,
    wait_for,
)

WARM_UP_QUESTIONS = 3
HISTORY_LIMIT = 1000
# RestartSec in packaging/ragwell.service.
RESTART_SECONDS = 1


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


class Writes:
    """Makes writes, and remembers those that were acknowledged."""

    def __init__(self, client: Client, questions: Questions) -> None:
        self.client, self.questions = client, questions
        self.numbers = itertools.count()
        self.uploads: list[str] = []
        self.ratings: dict[str, str] = {}
        self.audited: set[str] = set()
        self.lost_uploads: set[str] = set()
        self.lost_ratings: set[str] = set()

    def upload(self) -> None:
        name = f"note-{next(self.numbers)}.txt"
        upload(self.client, name)
        self.uploads.append(name)

    def ask_and_rate(self) -> None:
        answer, rating = ask(self.client, self.questions.take())["id"], random.choice(["up", "down"])
        self.client.call("POST", "/api/feedback", {"answer_id": answer, "rating": rating})
        self.ratings[answer] = rating

    def audit(self) -> None:
        """Only while nothing is being written."""
        documents = self.client.call("GET", "/api/documents")["documents"]
        stored = {Path(one["source"]).name for one in documents if one["chunks"] and Path(one["source"]).exists()}
        self.lost_uploads |= set(self.uploads) - stored
        history = self.client.call("GET", f"/api/history?limit={HISTORY_LIMIT}")["answers"]
        found = {answer["id"]: answer["rating"] for answer in history}
        # The oldest fall out of a full list, and were in view at earlier audits.
        due = self.ratings.keys() - (self.audited - found.keys() if len(history) == HISTORY_LIMIT else set())
        self.lost_ratings |= {answer for answer in due if found.get(answer) != self.ratings[answer]}
        self.audited = set(self.ratings)


def process_of(daemon: Daemon, role: str) -> int | None:
    roles = {daemon.process.pid: "daemon"} | daemon.children()
    return next((pid for pid in roles if roles[pid] == role), None)


def restart_as_systemd(daemon: Daemon, children: Sequence[int]) -> int:
    """Returns how many children outlived the daemon."""
    daemon.process.wait()
    time.sleep(RESTART_SECONDS)
    orphans = [pid for pid in children if child_role(pid)]
    for pid in orphans:
        os.kill(pid, signal.SIGKILL)
    daemon.start()
    return len(orphans)


def steps_until(client: Client, goal: int, seconds: float) -> list[int]:
    """The steps that the run was seen at, until it reached the goal or the time was up."""
    seen: list[int] = []

    def reached() -> bool:
        if (live := live_run(client)) and live["step"]:
            seen.append(live["step"])
        return bool(seen) and seen[-1] >= goal

    try:
        wait_for(reached, seconds, f"step {goal}")
    except TimeoutError as error:
        print(error, file=sys.stderr)
    return seen


def measure_kills(options: argparse.Namespace, questions: Questions) -> Json:
    """Kill the generator, the trainer and the daemon in turn, while clients ask, rate and upload, and a run trains.

    After each kill the load goes on until the model has answered, and then rests until the run is two steps further.
    """
    # The run must outlast the kills, and save more often than they come.
    with warm_daemon(options, questions, "sft.epochs=1000", "train.checkpoint_seconds=1") as daemon:
        earlier = {run["id"] for run in daemon.call("GET", "/api/runs")["runs"]}
        start_run(daemon, options.rows, options.budget)
        first_step = step = wait_for_first_step(daemon, options.patience)
        writes = Writes(daemon, questions)
        load = Load([writes.upload] + [writes.ask_and_rate] * options.clients, pause=0.3)
        recoveries: dict[str, list[float]] = {"generator": [], "trainer": [], "daemon": []}
        orphans = advanced = most_steps_lost = 0

        def model_answers() -> bool:
            # A refusal by the retriever would say nothing about the generator.
            return bool(ask(daemon, questions.take())["usage"]["prompt_tokens"])

        def kill(role: str) -> int:
            with load.running():
                time.sleep(random.uniform(1, 3))
                victim = wait_for(lambda: process_of(daemon, role), options.patience, f"a {role} to kill")
                children, killed = list(daemon.children()), time.monotonic()
                os.kill(victim, signal.SIGKILL)
                outlived = restart_as_systemd(daemon, children) if role == "daemon" else 0
                wait_for(model_answers, options.patience, f"an answer after the {role} was killed")
                recoveries[role].append(time.monotonic() - killed)
            return outlived

        for number, role in zip(range(1, options.count + 1), itertools.cycle(recoveries)):
            orphans += kill(role)
            writes.audit()
            # One step further may have been taken before the kill.
            seen = steps_until(daemon, step + 2, options.patience) or [step]
            advanced += seen[-1] >= step + 2
            most_steps_lost, step = max(most_steps_lost, step - min(seen)), seen[-1]
            print(f"kill {number}, {role}: answered in {recoveries[role][-1]:.1f} s; step {step}", file=sys.stderr)

        runs = [run for run in daemon.call("GET", "/api/runs")["runs"] if run["id"] not in earlier]
        return {
            "kills": {role: len(seconds) for role, seconds in recoveries.items()},
            "longest_seconds_to_answer": {role: round(max(each), 1) for role, each in recoveries.items() if each},
            "seconds_to_answer": percentiles(list(itertools.chain(*recoveries.values()))),
            "acknowledged": {"uploads": len(writes.uploads), "ratings": len(writes.ratings)},
            "lost": {"uploads": len(writes.lost_uploads), "ratings": len(writes.lost_ratings)},
            "load_outcomes": Counter(load.outcomes),
            "orphaned_children": orphans,
            "same_run": [run["status"] for run in runs] == ["running"],
            "runs": Counter(run["status"] for run in runs),
            "kills_after_which_it_advanced": advanced,
            "first_step": first_step,
            "last_step": step,
            "most_steps_lost": most_steps_lost,
        }


class Mix:
    """Short requests of every kind. Each has its number in it, so that a cache without a bound would show."""

    def __init__(self, client: Client, questions: Questions) -> None:
        self.client, self.questions = client, questions
        shares: list[tuple[Callable[[int], object], int]] = [
            (self.chat, 20),
            (self.streamed_chat, 15),
            (self.base_chat, 5),
            (self.abandoned_chat, 5),
            (self.embeddings, 15),
            (self.rerank, 10),
            (self.search, 4),
            (self.rated_answer, 5),
            (self.deleted_upload, 1),
            (self.listing, 15),
            (self.bad_request, 5),
        ]
        self.deck = [kind for kind, percent in shares for _ in range(percent)]
        random.shuffle(self.deck)

    def send(self, number: int) -> tuple[str, str]:
        """The request's kind, and how it ended."""
        kind = self.deck[number % len(self.deck)]
        try:
            kind(number)
        except RequestFailed as failure:
            return kind.__name__, failure.kind
        return kind.__name__, "ok"

    @staticmethod
    def prompt(number: int, model: str = "ragwell-chat") -> Json:
        return {"model": model, "max_tokens": 4, "messages": [{"role": "user", "content": f"Count from {number}."}]}

    def chat(self, number: int) -> None:
        self.client.call("POST", "/v1/chat/completions", self.prompt(number))

    def streamed_chat(self, number: int) -> None:
        list(self.client.events("/v1/chat/completions", self.prompt(number) | {"temperature": 0.8, "seed": number}))

    def base_chat(self, number: int) -> None:
        self.client.call("POST", "/v1/chat/completions", self.prompt(number, "ragwell-base"))

    def abandoned_chat(self, number: int) -> None:
        body = self.prompt(number, "ragwell-base") | {"max_tokens": 200, "stream": True}
        with self.client.request("POST", "/v1/chat/completions", body) as response:
            response.readline()

    def embeddings(self, number: int) -> None:
        self.client.call("POST", "/v1/embeddings", {"input": f"{number}. {self.questions.take()}"})

    def rerank(self, number: int) -> None:
        documents = [f"Bay {number} closes at noon.", "The boiler is serviced in March."]
        self.client.call("POST", "/v1/rerank", {"query": f"When does bay {number} close?", "documents": documents})

    def search(self, number: int) -> None:
        self.client.call("POST", "/api/search", {"query": f"{self.questions.take()} {number}"})

    def rated_answer(self, number: int) -> None:
        answer = ask(self.client, f"{number}. {self.questions.take()}")
        self.client.call("POST", "/api/feedback", {"answer_id": answer["id"], "rating": "up"})

    def deleted_upload(self, number: int) -> None:
        name = f"note-{number}.txt"
        upload(self.client, name)
        for document in self.client.call("GET", "/api/documents")["documents"]:
            if document["uploaded"] and Path(document["source"]).name == name:
                self.client.call("DELETE", f"/api/documents?{urlencode({'source': document['source']})}")

    def listing(self, number: int) -> None:
        paths = ["/", "/metrics", "/v1/models", "/api/history", "/api/documents", "/api/adapters", "/api/status"]
        with self.client.request("GET", paths[number % len(paths)]) as response:
            response.read()

    def bad_request(self, number: int) -> None:
        try:
            if number % 2:
                self.client.call("POST", "/v1/chat/completions", self.prompt(number, f"no-model-{number}"))
            else:
                self.client.call("GET", f"/no-page-{number}")
        except RequestFailed as failure:
            if failure.kind != "404":
                raise
        else:
            raise RequestFailed("accepted", "a bad request succeeded")


def measure_memory(options: argparse.Namespace, questions: Questions) -> Json:
    """Follow the memory of all processes over many short requests. A rated answer or a deleted upload counts as one."""
    with warm_daemon(options, questions) as daemon, ThreadPoolExecutor(options.clients) as pool:
        mix, began = Mix(daemon, questions), time.monotonic()
        results: list[tuple[str, str]] = []
        samples = {0: daemon.memory()}
        for start in range(0, options.count, options.every):
            results += pool.map(mix.send, range(start, min(start + options.every, options.count)))
            samples[len(results)] = daemon.memory()
            print(f"{len(results)} requests: {samples[len(results)]}", file=sys.stderr)
    return {
        "requests": len(results),
        "seconds": round(time.monotonic() - began),
        "mix": Counter(kind for kind, _ in results),
        "failures": Counter(f"{kind} {outcome}" for kind, outcome in results if outcome != "ok"),
        **{key: {at: sample[key] for at, sample in samples.items()} for key in ("resident_mb", "anonymous_mb")},
        "last_by_process_mb": samples[len(results)]["by_process_mb"],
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


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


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
