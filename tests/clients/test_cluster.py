"""A daemon that hands its work to a worker, through a NATS server of the test's own."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pytest
from harness import PATIENCE_SECONDS, DaemonFactory, lesson, wait_for
from pages import WIDTHS, Opener, assert_fits, assert_plain_words, follow, rows
from playwright.sync_api import expect


@contextlib.contextmanager
def running(
    command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Its output is the test's, which pytest shows after a failure."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, cwd=folder, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def nats_url(tmp_path: Path) -> Iterator[str]:
    # Debian puts it where only root's PATH looks.
    program = shutil.which("nats-server") or shutil.which("/usr/sbin/nats-server")
    assert program, "this test needs nats-server on PATH"
    command = [program, "--addr=127.0.0.1", "--port=-1", "--jetstream", "--store_dir=.", "--ports_file_dir=."]
    with running(command, tmp_path) as server:

        def url() -> str | None:
            assert server.poll() is None, "nats-server ended"
            ports = "".join(path.read_text() for path in tmp_path.glob("*.ports"))
            return json.loads(ports)["nats"][0] if ports else None

        yield wait_for("nats-server to listen", url)


def test_a_worker_answers_and_is_on_the_page_until_it_leaves(
    nats_url: str, new_daemon: DaemonFactory, open_page: Opener, tmp_path: Path
) -> None:
    daemon = new_daemon({"cluster.url": nats_url, "cluster.roles": "generator"}, toy=True)
    environment = os.environ | {"RAGWELL_CACHE_DIR": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    with running(daemon.command("worker", "--roles=generator", "--threads=1"), tmp_path, environment) as worker:

        def jobs_done() -> int | None:
            """None until the worker is ready."""
            assert worker.poll() is None, "the worker ended"
            return next((one["jobs"] for one in daemon.get("/api/status")["workers"] if one["state"] == "ready"), None)

        daemon.start(ready=False)
        wait_for("the worker to be ready", lambda: jobs_done() is not None)
        daemon.wait_until_ready()
        daemon.upload("lockers.txt", "Locker 3 is on deck 3.")
        before = jobs_done() or 0
        assert daemon.ask("Where is locker 3?")["usage"]["generated_tokens"] > 0
        wait_for("the job to be counted", lambda: (jobs_done() or 0) > before)

        status = daemon.get("/api/status")
        assert (status["cluster"], status["cluster_error"], status["set_aside"]) == (nats_url, None, [])
        [listed] = status["workers"]
        assert (listed["roles"], listed["device"]) == (["generator"], "cpu")
        pages = [open_page(daemon, viewport=viewport) for viewport in WIDTHS]
        for page in pages:
            follow(page, "Runs")
            expect(rows(page, "Workers")).to_contain_text(listed["name"])
            expect(rows(page, "Workers")).to_contain_text(re.compile(r"Answers · CPU · [1-9]\d* jobs? done.*Ready"))
            assert_fits(page)
            assert_plain_words(page)

        worker.terminate()
        assert worker.wait(PATIENCE_SECONDS) == 0
        for page in pages:
            expect(page.get_by_text("No worker has joined.")).to_be_visible()
            assert_plain_words(page)
        assert daemon.get("/api/status")["workers"] == []


def test_a_killed_daemon_resumes_its_run_on_the_workers_and_every_generator_gets_the_adapter(
    nats_url: str, new_daemon: DaemonFactory, tmp_path: Path
) -> None:
    settings = {"cluster.url": nats_url, "cluster.roles": "generator,trainer", "train.checkpoint_seconds": 0}
    daemon = new_daemon(settings | {"threads": 1}, toy=True)
    rows = daemon.write("lesson.jsonl", "\n".join(map(json.dumps, lesson("aft"))))
    environment, steps = os.environ | {"TMPDIR": str(tmp_path)}, daemon.data / "runs/run-1.jsonl"
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(running(daemon.command("worker"), tmp_path, environment)) for _ in range(2)]
        daemon.start()
        daemon.upload("lockers.txt", "Locker 3 is on deck 3.")
        with running(daemon.command("train", "--data", rows), tmp_path):
            wait_for("some steps", lambda: steps.exists() and steps.read_text().count("\n") > 5)
            daemon.kill()
        assert daemon.cli("status")["run"]["stage"] == "sft"
        daemon.start()
        adapter = wait_for("the promotion", lambda: daemon.cli("adapters")["active"])
        numbers = [json.loads(line)["step"] for line in steps.read_text().splitlines()]
        assert numbers == list(range(1, len(numbers) + 1))

        for _ in range(2):
            # The second worker answers, and then one that joined after the promotion.
            workers[0].terminate()
            assert workers.pop(0).wait(PATIENCE_SECONDS) == 0
            answer = daemon.ask("Where is locker 3?", style="short")
            assert (answer["answer"], answer["adapter"]) == ("aft", adapter)
            workers.append(stack.enter_context(running(daemon.command("worker"), tmp_path, environment)))
