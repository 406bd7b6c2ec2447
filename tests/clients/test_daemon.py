"""The daemon as a process: commands through it, its folders, its children, and kills."""

import json
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

import pytest
from harness import Daemon, DaemonFactory, events_of, is_running, lesson, wait_for

LOCKER_3 = "Where is locker 3?"
CHAT = "/v1/chat/completions"


@pytest.fixture(scope="module")
def office() -> Iterator[Daemon]:
    with Daemon({"serve.sync_seconds": 1, "sft.epochs": 12, "train.checkpoint_seconds": 0}, toy=True) as made:
        made.write("docs/lockers.txt", "Locker 3 is on deck 3.")
        made.settings["serve.folders"] = made.write("share/tides.txt", "High tide is at noon.").parent
        made.cli("add", "docs")
        yield made.start()


def long_completion(office: Daemon) -> tuple[dict[str, object], str]:
    """A request whose reply runs to its limit, and that reply. The toy model often ends one early."""
    messages = [{"role": "user", "content": LOCKER_3}]
    for seed in range(100):
        request = {"model": "ragwell-chat", "messages": messages, "max_tokens": 900, "temperature": 0.3, "seed": seed}
        choice = office.post(CHAT, request)["choices"][0]
        if choice["finish_reason"] == "length":
            return request, choice["message"]["content"]
    raise AssertionError("no seed gave a long reply")


@contextmanager
def paused(pid: int) -> Iterator[None]:
    """Holds a child still, so that what happens meanwhile falls in the middle of its work."""
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        if is_running(pid):
            os.kill(pid, signal.SIGCONT)


def interrupted_stream(office: Daemon, request: dict[str, object], interrupt: Callable[[], object]) -> list[Any]:
    """The events of a stream in the middle of which `interrupt` was called."""
    generator = office.children()["generator"]

    def attempt() -> list[Any] | None:
        with office.open("POST", CHAT, request | {"stream": True}) as response:
            with paused(generator):
                # On a busy machine the reply may be over before the pause.
                if office.metric("ragwell_questions_in_flight") == 0:
                    return None
                interrupt()
            return list(events_of(response))

    return wait_for("a stream to interrupt", attempt)


def restarts(office: Daemon, role: str) -> int:
    return int(next(actor["restarts"] for actor in office.get("/api/status")["actors"] if actor["name"] == role))


def wait_for_an_answer(office: Daemon) -> Any:
    def answer() -> Any:
        reply = office.request("POST", "/api/ask", {"question": LOCKER_3})
        assert reply.status == 200 or (reply.status == 503 and reply.headers["Retry-After"]), reply.text
        return reply.json if reply.status == 200 else None

    return wait_for("an answer", answer)


def follow_to_step(office: Daemon, step: int) -> list[int]:
    """The steps that the live run shows on its way there."""
    seen = []

    def is_reached() -> bool:
        runs = office.get("/api/runs")
        assert runs["live"], f"the run ended before step {step}: {runs}"
        if runs["live"]["loss"] is not None:
            seen.append(runs["live"]["step"])
        return max(seen, default=0) >= step

    wait_for(f"step {step}", is_reached)
    return seen


def test_commands_go_through_the_daemon(office: Daemon) -> None:
    office.kill_child("generator")
    wait_for_an_answer(office)
    # A process of its own would have restarted nothing, and would have nothing cached.
    assert office.cli("status")["actors"] == office.get("/api/status")["actors"] and restarts(office, "generator") > 0
    answer = office.cli("ask", LOCKER_3)
    assert answer["usage"]["cached_tokens"] > 0 and office.get("/api/history")["answers"][0]["id"] == answer["id"]

    office.write("ropes.txt", "The ropes hang in the net loft.")
    assert office.cli("add", "ropes.txt")["added"] == 1
    assert office.documents()["ropes.txt"]["source"] == str(office.folder / "ropes.txt")
    assert "net loft" in office.run("search", "ropes", "--source=ropes.txt").stdout
    assert json.loads(office.run("--json", "chat", stdin=f"{LOCKER_3}\n").stdout)["answer"] == answer["answer"]
    assert "there is no answer `nonesuch`" in office.cli("feedback", "nonesuch", "up", status=1)["error"]


def test_a_second_daemon_on_the_folder_is_refused(office: Daemon) -> None:
    second = office.run("serve", "--listen=127.0.0.1:0")
    assert second.returncode == 1 and "already" in second.stderr
    assert office.cli("status")["actors"] == office.get("/api/status")["actors"]
    assert (office.data / "daemon.sock").is_socket()


def test_folders_are_followed(office: Daemon) -> None:
    def best_text() -> str:
        return str(office.post("/api/search", {"query": "What does the crane lift?"})["hits"][0]["text"])

    wait_for("the configured folder", lambda: "tides.txt" in office.documents())
    crane = office.write("docs/crane.txt", "The crane lifts nine tonnes.")
    wait_for("the new file", lambda: "crane.txt" in office.documents())
    assert best_text() == "The crane lifts nine tonnes."
    crane.write_text("The crane lifts twelve tonnes.")
    wait_for("the edit", lambda: best_text() == "The crane lifts twelve tonnes.")
    crane.unlink()
    wait_for("the deletion", lambda: "crane.txt" not in office.documents())


def test_a_removed_file_stays_out_until_it_is_added_by_name(office: Daemon) -> None:
    first, second = (office.write(f"docs/{name}.txt", f"This is the {name} memo.") for name in ("first", "second"))
    office.post("/api/documents/sync")
    assert office.call("DELETE", "/api/documents?" + urlencode({"source": first})) == {"removed": 1}
    assert office.cli("remove", second) == {"removed": 1}
    first.write_text("This is the first memo, edited.")
    assert office.post("/api/documents/sync")["added"] == 0
    assert first.exists() and not {"first.txt", "second.txt"} & office.documents().keys()
    assert office.cli("add", first)["added"] == 1
    office.post("/api/documents/sync")
    assert {"first.txt", "second.txt"} & office.documents().keys() == {"first.txt"}


def test_a_killed_generator_fails_its_stream_and_is_replaced(office: Daemon) -> None:
    before, generator = restarts(office, "generator"), office.children()["generator"]
    expected = wait_for_an_answer(office)["answer"]
    last = interrupted_stream(office, long_completion(office)[0], lambda: office.kill_child("generator"))[-1]
    assert last["error"]["message"]
    assert wait_for_an_answer(office)["answer"] == expected
    assert office.children()["generator"] != generator and restarts(office, "generator") == before + 1
    assert office.metric("ragwell_questions_in_flight") == 0


def test_a_run_outlives_kills_of_each_child_and_of_the_daemon(office: Daemon) -> None:
    office.post("/api/runs", {"questions": lesson("aft"), "stages": ["sft"]})
    follow_to_step(office, 20)
    with paused(office.children()["trainer"]):
        assert office.ask(LOCKER_3)["adapter"] is None
        assert office.metric("ragwell_training_step") >= 20
        office.kill_child("trainer")
    assert min(follow_to_step(office, 40)) >= 20
    office.kill_child("generator")
    assert min(follow_to_step(office, 60)) >= 40
    office.kill()
    office.start(ready=False)
    wait_for("the run to resume", lambda: office.get("/api/runs")["live"])
    assert min(follow_to_step(office, 61)) >= 60

    listed = office.wait_for_run()
    run = office.get(f"/api/runs/{listed['runs'][0]['id']}")
    assert (run["id"], run["status"], run["report"]["promoted"]) == ("run-1", "finished", True)
    assert [step["step"] for step in run["steps"]] == list(range(1, run["report"]["stages"][0]["steps"] + 1))
    assert office.ask(LOCKER_3)["answer"] == "aft"
    office.post("/api/adapters/use", {"id": "base"})


def test_a_stream_finishes_on_the_adapter_that_it_began_with(office: Daemon) -> None:
    promoted = [adapter["id"] for adapter in office.get("/api/adapters")["adapters"] if adapter["promoted"]]
    adapter = promoted[0] if promoted else office.teach("aft")
    office.post("/api/adapters/use", {"id": "base"})
    request, expected = long_completion(office)

    chunks = interrupted_stream(office, request, lambda: office.post("/api/adapters/use", {"id": adapter}))
    assert "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks) == expected
    later = office.post(CHAT, request)
    assert (chunks[-1]["adapter"], later["adapter"]) == (None, adapter)
    assert later["choices"][0]["message"]["content"] != expected
    office.post("/api/adapters/use", {"id": "base"})


def test_a_kill_loses_no_acknowledged_write_and_leaves_no_child(office: Daemon) -> None:
    office.upload("boiler.txt", "The boiler is serviced every March.", "workshop")
    answer_id = office.ask("When is the boiler serviced?")["id"]
    office.post("/api/feedback", {"answer_id": answer_id, "rating": "down", "correction": "Every March."})
    office.call("PUT", "/api/collections/workshop", {"training": False})
    children = office.children().values()
    office.kill()
    wait_for("the children to end", lambda: not any(map(is_running, children)), seconds=30)

    # The socket that the kill left behind must not stop a command.
    assert "boiler.txt" in json.dumps(office.cli("docs"))
    office.start()
    assert office.ask("When is the boiler serviced?")["answer"] == "Every March."
    assert answer_id in [answer["id"] for answer in office.get("/api/history")["answers"]]
    assert {"name": "workshop", "documents": 1, "training": False} in office.get("/api/collections")["collections"]


def test_it_starts_improving_by_itself_within_its_hours(new_daemon: DaemonFactory) -> None:
    hours = "-".join(f"{datetime.now() + timedelta(hours=offset):%H:%M}" for offset in (-2, 3))
    daemon = new_daemon({"serve.improve_hours": hours, "serve.idle_minutes": 0}, toy=True)
    daemon.cli("add", daemon.write("lockers.txt", "Locker 3 is on deck 3."))
    daemon.start()
    assert "too little text" in wait_for("a run that nobody ordered", lambda: daemon.get("/api/runs")["failure"])


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(new_daemon: DaemonFactory, how: signal.Signals) -> None:
    daemon = new_daemon(toy=True).start()
    children = daemon.children()
    assert "generator" in children and daemon.stop(how) == 0
    assert not any(map(is_running, children.values())) and not (daemon.data / "daemon.sock").exists()
