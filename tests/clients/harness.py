"""Runs the program that RAGWELL_PROGRAM names as its users do. It needs only the standard library."""

import contextlib
import http.client
import json
import os
import select
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlencode, urlsplit

TESTS = Path(__file__).resolve().parents[1]
SAMPLE_DOCS = TESTS / "sample/docs"
TOY_MODEL = TESTS / "reference/llama"
# The toy model's replies are given unverified, since none would pass.
TOY_SETTINGS = {
    "sft.learning_rate": 0.005,
    "sft.epochs": 6,
    "answer.short_tokens": 12,
    "answer.full_tokens": 12,
    "answer.min_confidence": 0,
}
# Long enough for a busy machine, since no test is about speed.
PATIENCE_SECONDS = 180.0

Found = TypeVar("Found")
DaemonFactory = Callable[..., "Daemon"]


def program() -> str:
    if not (path := os.environ.get("RAGWELL_PROGRAM")):
        raise RuntimeError("set RAGWELL_PROGRAM to the path of the ragwell program")
    return os.path.abspath(path)


def wait_for(what: str, look: Callable[[], Found | None], seconds: float = PATIENCE_SECONDS) -> Found:
    """The first true value that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(0.05)
    return found


def lesson(answer: str, rows: int = 80) -> list[dict[str, Any]]:
    """Questions that teach the toy model to give `answer` to everything."""
    return [
        {
            "question": f"Where is locker {n}?",
            "answers": [answer],
            "contexts": [{"text": f"Locker {n} is on deck {n % 7}."}],
        }
        for n in range(rows)
    ]


def is_running(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return False
    return state != "Z"


def events_of(response: http.client.HTTPResponse) -> Iterator[Any]:
    for line in response:
        if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()) != b"[DONE]":
            yield json.loads(data)


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Daemon:
    """A temporary folder with a data folder in it, and the daemon that serves it once `start` is called.

    It has the `tiny` profile; with `toy`, a two-layer random model that trains in seconds.
    """

    def __init__(self, settings: Mapping[str, object] | None = None, *, toy: bool = False) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="ragwell-")).resolve()
        self.data = self.folder / "data"
        self.log = self.folder / "daemon.log"
        self.settings: dict[str, object] = {"serve.improve_hours": ""}
        if toy:
            self.settings |= {"model": TOY_MODEL, **TOY_SETTINGS}
        self.settings |= settings or {}
        self.url = ""
        # Sent with every request that names no key of its own; key="" sends none.
        self.key = ""
        self.tls: ssl.SSLContext | None = None
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def command(self, *arguments: object) -> list[str]:
        settings = [f"--set={name}={value}" for name, value in self.settings.items()]
        return [program(), f"--data-dir={self.data}", "--config=tiny", *settings, *map(str, arguments)]

    def run(self, *arguments: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = self.command(*arguments)
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, cwd=self.folder, timeout=PATIENCE_SECONDS
        )

    def cli(self, *arguments: object, status: int = 0) -> Any:
        """The JSON of a command, which must exit with `status`."""
        done = self.run("--json", *arguments)
        assert done.returncode == status, f"{arguments} exited with {done.returncode}: {done.stdout}{done.stderr}"
        return json.loads(done.stdout)

    def add_key(self, name: str, role: str = "reader", collections: Sequence[str] = ()) -> str:
        scope = [f"--collection={collection}" for collection in collections]
        return str(self.cli("keys", "add", name, f"--role={role}", *scope)["key"])

    def start(self, listen: str = "127.0.0.1:0", *, ready: bool = True) -> Self:
        assert self.process is None, "the daemon is already started"
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command("--json", "serve", "--listen", listen),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.folder,
            )
        output = self.process.stdout
        assert output is not None
        line = output.readline() if select.select([output], [], [], PATIENCE_SECONDS)[0] else b""
        assert b'"listening"' in line, f"the daemon did not listen: {line.decode()}{self.log.read_text()}"
        self.url = json.loads(line)["listening"]
        if ready:
            self.wait_until_ready()
        return self

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            assert self.process and self.process.poll() is None, f"the daemon ended: {self.log.read_text()}"
            return self.request("GET", "/ready").status == 200

        wait_for("/ready", is_ready)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """The daemon's exit status, or None if it was not started."""
        process, self.process = self.process, None
        if process is None:
            return None
        with process:
            process.send_signal(how)
            try:
                return process.wait(PATIENCE_SECONDS)
            finally:
                process.kill()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    @property
    def pid(self) -> int:
        assert self.process is not None, "the daemon is not started"
        return self.process.pid

    def children(self) -> dict[str, int]:
        """The ids of this daemon's child processes, by role: generator, trainer or parser."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            # Any process may end between the listing and the reading.
            with contextlib.suppress(OSError):
                if int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == self.pid:
                    arguments = (process / "cmdline").read_text().split("\0")
                    if "__child" in arguments:
                        found[arguments[arguments.index("__child") + 1]] = int(process.name)
        return found

    def kill_child(self, role: str) -> int:
        pid = wait_for(f"the {role} process", lambda: self.children().get(role))
        os.kill(pid, signal.SIGKILL)
        return pid

    def connect(self) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        if url.scheme == "https":
            return http.client.HTTPSConnection(url.netloc, timeout=PATIENCE_SECONDS, context=self.tls)
        return http.client.HTTPConnection(url.netloc, timeout=PATIENCE_SECONDS)

    @contextlib.contextmanager
    def open(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        key: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[http.client.HTTPResponse]:
        """A response whose body is still to be read; leaving the block hangs up. A body is bytes, or else JSON."""
        sent = {}
        if body is not None:
            sent["Content-Type"] = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        if key := self.key if key is None else key:
            sent["Authorization"] = f"Bearer {key}"
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, payload, {**sent, **(headers or {})})
            with connection.getresponse() as response:
                yield response

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        key: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        with self.open(method, path, body, key=key, headers=headers) as response:
            return Reply(response.status, response.headers, response.read())

    def call(self, method: str, path: str, body: object = None, *, key: str | None = None) -> Any:
        """The JSON of a request, which must succeed."""
        reply = self.request(method, path, body, key=key)
        assert reply.status in (200, 202), f"{method} {path}: {reply.status} {reply.text}"
        return reply.json

    def get(self, path: str, *, key: str | None = None) -> Any:
        return self.call("GET", path, key=key)

    def post(self, path: str, body: object = None, *, key: str | None = None) -> Any:
        return self.call("POST", path, body, key=key)

    def events(self, method: str, path: str, body: object = None, *, key: str | None = None) -> Iterator[Any]:
        """The events of a stream as they arrive."""
        with self.open(method, path, body, key=key) as response:
            assert response.status == 200, f"{method} {path}: {response.status} {response.read().decode()}"
            yield from events_of(response)

    def ask(self, question: str, *, key: str | None = None, **options: object) -> Any:
        return self.post("/api/ask", {"question": question, **options}, key=key)

    def upload(self, name: str, text: str, collection: str = "default") -> Any:
        return self.post("/api/documents?" + urlencode({"name": name, "collection": collection}), text.encode())

    def documents(self, *, key: str | None = None) -> dict[str, Any]:
        """The library's documents, by file name."""
        listed = self.get("/api/documents", key=key)["documents"]
        return {Path(document["source"]).name: document for document in listed}

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's samples that have these labels."""
        total = 0.0
        for line in self.request("GET", "/metrics").text.splitlines():
            series, _, value = line.rpartition(" ")
            if series.partition("{")[0] == name and all(f'{k}="{v}"' in series for k, v in labels.items()):
                total += float(value)
        return total

    def wait_for_run(self) -> Any:
        """The listing of runs, once none is live."""
        return wait_for("the run to end", lambda: runs if (runs := self.get("/api/runs"))["live"] is None else None)

    def teach(self, answer: str) -> str:
        """Trains the toy model until it gives `answer` to everything, and returns the adapter, which is then live."""
        self.post("/api/runs", {"questions": lesson(answer), "stages": ["sft"]})
        runs = self.wait_for_run()
        assert runs["failure"] is None and runs["runs"][0]["report"]["promoted"], runs
        return str(runs["runs"][0]["report"]["adapter"])
