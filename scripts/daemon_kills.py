"""What kill -9 costs a daemon under load."""

import argparse
import itertools
import os
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from daemon_load import (
    Load,
    Questions,
    ask,
    live_run,
    percentiles,
    start_run,
    upload,
    wait_for_first_step,
    warm_daemon,
)
from running_daemon import (
    Client,
    Daemon,
    Json,
    child_role,
    wait_for,
)

HISTORY_LIMIT = 1000
# RestartSec in packaging/ragwell.service.
RESTART_SECONDS = 1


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
