"""Measures a cluster of real processes on loopback, each with one thread. RAGWELL_CONFIG names the profile.

speed      times `bench train` on one worker, on two, and in two processes that share nothing
messages   the traffic and memory of a step with prompts so short that it is all traffic
same       runs `train ARGUMENTS` on one machine and on two workers, and compares the adapters and the steps
faults     the same, while a worker is killed and another frozen, and the server and the coordinator are restarted
"""

import argparse
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from option_types import positive
from running_cluster import Cluster, cluster
from running_daemon import Json, Program, print_json, process_status, read_rows, wait_for

STEPS_BETWEEN_FAULTS = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for every process")
    parser.add_argument("--steps", type=positive, default=2, help="to time")
    parser.add_argument("--rounds", type=positive, default=3, help="of `speed`")
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_argument("measure", choices=["speed", "messages", "same", "faults"])
    parser.add_argument("train", nargs=argparse.REMAINDER, metavar="ARGUMENTS")
    return parser.parse_args()


def speed(running: Cluster, alone: Program, steps: int, rounds: int) -> Json:
    """The arms take turns, because a shared machine's speed drifts."""

    def seconds(program: Program, workload: str) -> float:
        return float(program.run("bench", "train", f"--workload={workload}", f"--steps={steps}")["seconds_per_step"])

    def one_round(workload: str) -> Json:
        one = seconds(running.program, workload)
        second = running.add_worker("trainer")
        two = seconds(running.program, workload)
        second.terminate()
        second.wait()
        # What the cores themselves allow: two processes that share nothing, at once.
        with ThreadPoolExecutor() as threads:
            apart = sum(one / each for each in threads.map(seconds, [alone] * 2, [workload] * 2))
        return {"one_worker": one, "two_workers": two, "ratio": one / two, "ratio_apart": apart}

    running.add_worker("trainer")
    return {workload: [one_round(workload) for _ in range(rounds)] for workload in ["sft", "sample"]}


def messages(running: Cluster, steps: int) -> Json:
    for _ in range(2):
        running.add_worker("trainer")
    step = running.program.run("bench", "train", f"--steps={steps}", "--prompt-tokens=1")
    server_mb = int(process_status(running.server.pid)["VmHWM"].split()[0]) // 1024
    sampling = running.program.run("bench", "train", "--workload=sample", "--steps=1")["cluster"]
    memory = {"coordinator_mb": step["peak_rss_mb"], "server_mb": server_mb}
    return {"step": step["cluster"], "seconds_per_step": step["seconds_per_step"], "sampling": sampling} | memory


def steps_of(data_dir: Path) -> list[tuple[str, int, float]]:
    log = data_dir / "runs/run-1.jsonl"
    return [(row["stage"], row["step"], row["loss"]) for row in read_rows(log)] if log.exists() else []


def disturb(running: Cluster, train: list[str]) -> Json:
    """Returns the seconds that the steps after each fault took."""
    killed, frozen = running.workers
    command = [*running.program.command, "train", *train]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as coordinator:

        def more_steps() -> float:
            began, wanted = time.monotonic(), len(steps_of(running.folder / "data")) + STEPS_BETWEEN_FAULTS
            wait_for(lambda: len(steps_of(running.folder / "data")) >= wanted, 900, "more steps")
            return round(time.monotonic() - began, 1)

        faults: dict[str, Callable[[], object]] = {
            "none": lambda: None,
            "killed_worker": killed.kill,
            "new_worker": lambda: running.add_worker("trainer,generator"),
            "frozen_worker": lambda: frozen.send_signal(signal.SIGSTOP),
            "thawed_worker": lambda: frozen.send_signal(signal.SIGCONT),
            "restarted_server": running.restart_server,
        }
        try:
            more_steps()
            seconds = {}
            for name, cause in faults.items():
                # So that it strikes in the middle of a job.
                time.sleep(0.5)
                cause()
                seconds[name] = more_steps()
            return seconds
        finally:
            coordinator.kill()


def compare(running: Cluster, alone: Program, train: list[str], with_faults: bool) -> Json:
    expected = alone.run("train", *train)
    for _ in range(2):
        running.add_worker("trainer,generator")
    report = {"seconds_after": disturb(running, train)} if with_faults else {}
    found, steps = running.program.run("train", *train), steps_of(running.folder / "data")
    return report | {
        "adapters": [expected["adapter"], found["adapter"]],
        "stages": [[stage["name"], stage["steps"], stage["kept"]] for stage in found["stages"]],
        "stage_seconds": [[round(stage["seconds"], 1) for stage in run["stages"]] for run in (expected, found)],
        "same_steps_and_losses": steps == steps_of(running.folder / "alone"),
        "same_scores": found["after"] == expected["after"],
        "set_aside": running.program.run("status")["set_aside"],
    }


def main() -> None:
    args = parse_arguments()
    settings = ["threads=1", "cluster.roles=trainer,generator", *args.set]
    with cluster(args.program, settings) as running:
        alone = Program(args.program, running.folder / "alone", settings)
        alone.run("fetch")
        match args.measure:
            case "speed":
                print_json(speed(running, alone, args.steps, args.rounds))
            case "messages":
                print_json(messages(running, args.steps))
            case measure:
                print_json(compare(running, alone, args.train, measure == "faults"))


if __name__ == "__main__":
    main()
