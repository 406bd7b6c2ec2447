"""A `ragwell serve` on a copy of a data folder, and a client for it, for the scripts that measure it."""

import http.client
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

Json = dict[str, Any]
Found = TypeVar("Found")

# Neither a run of the daemon's own nor the rate limit may disturb a measurement.
UNDISTURBED = ["serve.improve_hours=", "serve.requests_per_minute=1000000"]
REQUEST_SECONDS = 600


class RequestFailed(Exception):
    """`kind` is the HTTP status, "stream" for an error within a stream, or "connection"."""

    def __init__(self, kind: str, message: str, retry_after: str | None = None) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        self.retry_after = retry_after


def read_rows(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]


def print_json(report: Json) -> None:
    print(json.dumps(report, separators=(",", ":")))


def wait_for(find: Callable[[], Found | None], seconds: float, what: str) -> Found:
    """A request that fails counts as nothing found."""
    deadline, cause = time.monotonic() + seconds, ""
    while time.monotonic() < deadline:
        try:
            if found := find():
                return found
        except RequestFailed as failure:
            cause = f" (last failure: {failure})"
        time.sleep(0.1)
    raise TimeoutError(f"waited {seconds:g} s for {what}{cause}")


class Client:
    def __init__(self, address: str) -> None:
        self.address = address

    @contextmanager
    def request(self, method: str, path: str, body: Json | bytes | None = None) -> Iterator[http.client.HTTPResponse]:
        content_type = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        try:
            with closing(http.client.HTTPConnection(self.address, timeout=REQUEST_SECONDS)) as connection:
                connection.request(method, path, content, {"Content-Type": content_type})
                with connection.getresponse() as response:
                    if response.status >= 400:
                        message = response.read().decode(errors="replace")
                        raise RequestFailed(str(response.status), message, response.getheader("Retry-After"))
                    yield response
        except (OSError, http.client.HTTPException) as error:
            raise RequestFailed("connection", repr(error)) from error

    def call(self, method: str, path: str, body: Json | bytes | None = None) -> Json:
        with self.request(method, path, body) as response:
            reply: Json = json.load(response)
        return reply

    def events(self, path: str, body: Json) -> Iterator[Json]:
        with self.request("POST", path, body | {"stream": True}) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    event = json.loads(line.removeprefix(b"data: "))
                    if "error" in event:
                        raise RequestFailed("stream", str(event["error"]))
                    yield event


class Program:
    """The command line, on one data folder."""

    def __init__(self, path: Path, data_dir: Path, settings: Sequence[str]) -> None:
        self.command = [str(path.resolve()), "--json", f"--data-dir={data_dir}", *(f"--set={one}" for one in settings)]

    def run(self, *arguments: str | Path) -> Json:
        result = subprocess.run([*self.command, *arguments], stdout=subprocess.PIPE, text=True)
        if result.returncode:
            raise SystemExit(f"error: ragwell {' '.join(map(str, arguments))}: {result.stdout.strip()}")
        reply: Json = json.loads(result.stdout)
        return reply


class Daemon(Client):
    def __init__(self, program: Program) -> None:
        super().__init__("127.0.0.1:0")
        self.program = program
        self.start()

    def start(self) -> None:
        """Returns once it listens. After the first time, that is on the same port."""
        command = [*self.program.command, "serve", f"--listen={self.address}"]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        line = self.process.stdout.readline()
        if '"listening"' not in line:
            self.stop()
            raise SystemExit(f"error: the daemon did not start: {line.strip()}")
        self.address = json.loads(line)["listening"].removeprefix("http://")

    def stop(self) -> None:
        self.process.terminate()
        try:
            self.process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def children(self) -> dict[int, str]:
        """Each child's role, by its process id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            pid = int(folder.name)
            if process_status(pid).get("PPid") == str(self.process.pid) and (role := child_role(pid)):
                found[pid] = role
        return found

    def memory(self) -> Json:
        """Resident memory counts a mapped file once for each process that has it; anonymous memory is all their own."""
        roles = {self.process.pid: "daemon"} | self.children()
        statuses = {pid: process_status(pid) for pid in roles}

        def megabytes(field: str, role: str | None = None) -> int:
            chosen = [status for pid, status in statuses.items() if role in (None, roles[pid])]
            return round(sum(int(status.get(field, "0").split()[0]) for status in chosen) / 1024)

        by_role = {role: megabytes("VmRSS", role) for role in roles.values()}
        return {"resident_mb": megabytes("VmRSS"), "anonymous_mb": megabytes("RssAnon"), "by_process_mb": by_role}


def process_file(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def process_status(pid: int) -> dict[str, str]:
    fields = (line.partition(":") for line in process_file(pid, "status").splitlines())
    return {name: value.strip() for name, _, value in fields}


def child_role(pid: int) -> str | None:
    """None for a process that has ended, or is no child of a ragwell."""
    match process_file(pid, "cmdline").split("\0"):
        case [_, "__child", role, *_]:
            return role
    return None


@contextmanager
def on_a_copy(path: Path, data_dir: Path, settings: Sequence[str]) -> Iterator[Program]:
    if not (data_dir / "ragwell.db").exists():
        raise SystemExit(f"error: {data_dir} is no data folder; make it with `ragwell --data-dir {data_dir} add`")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(data_dir, Path(folder, "data"), ignore=shutil.ignore_patterns("*.sock"))
        yield Program(path, copy, [*UNDISTURBED, *settings])


@contextmanager
def serving(program: Program) -> Iterator[Daemon]:
    daemon = Daemon(program)
    try:
        wait_for(lambda: daemon.call("GET", "/ready"), REQUEST_SECONDS, "the models to load")
        yield daemon
    finally:
        daemon.stop()
