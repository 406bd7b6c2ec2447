"""A nats-server and workers on loopback, for the script that measures a cluster."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from running_daemon import Program, wait_for

Process = subprocess.Popen[bytes]


class Cluster:
    def __init__(self, path: Path, folder: Path, settings: Sequence[str]) -> None:
        self.folder, self.port = folder, "-1"
        self.workers: list[Process] = []
        self.start_server()
        self.program = Program(path, folder / "data", [*settings, f"cluster.url=nats://127.0.0.1:{self.port}"])

    def start_server(self) -> None:
        """After the first time, that is on the same port."""
        options = ["--addr=127.0.0.1", f"--port={self.port}", "--jetstream", "--store_dir=.", "--ports_file_dir=."]
        # Debian puts it where only root's PATH looks.
        environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"}
        self.server = subprocess.Popen(
            ["nats-server", *options], cwd=self.folder, env=environment, stderr=subprocess.DEVNULL
        )
        file = self.folder / f"nats-server_{self.server.pid}.ports"
        ports = wait_for(lambda: file.exists() and file.read_text() or None, 30, "nats-server")
        self.port = json.loads(ports)["nats"][0].rpartition(":")[2]

    def restart_server(self) -> None:
        self.server.kill()
        self.server.wait()
        self.start_server()

    def add_worker(self, roles: str) -> Process:
        """Returns once it is ready."""
        command = [*self.program.command, "worker", f"--roles={roles}"]
        worker = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(self.folder)}, stdout=subprocess.DEVNULL)
        self.workers.append(worker)

        def is_ready() -> bool:
            listed = self.program.run("status")["workers"]
            return any(one["name"].endswith(f"-{worker.pid}") and one["state"] == "ready" for one in listed)

        wait_for(is_ready, 600, "a worker to be ready")
        return worker


@contextmanager
def cluster(path: Path, settings: Sequence[str]) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder:
        running = Cluster(path, Path(folder), settings)
        try:
            yield running
        finally:
            for process in [*running.workers, running.server]:
                process.kill()
                process.wait()
