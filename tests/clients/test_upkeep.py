"""What the daemon keeps, and what it erases, when nobody asks it to."""

import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

from harness import DaemonFactory, lesson, wait_for


def test_what_was_named_stays_and_what_was_removed_stays_out(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon(toy=True)
    daemon.write("project/.gitignore", "build/\n*.log.txt\n")
    for name in ["project/plan.txt", "project/build/manuals/pump.txt", "project/crane.log.txt", "share/pay.txt"]:
        daemon.write(name, f"This is {name}.")
    daemon.settings["serve.folders"] = daemon.folder / "share"
    daemon.cli("add", "project", "project/build/manuals", "project/crane.log.txt")
    daemon.cli("add", "share", "--collection=wages")
    daemon.start().cli("remove", "share")

    def after_two_looks() -> set[str]:
        for _ in range(2):
            daemon.post("/api/documents/sync")
        return set(daemon.documents())

    assert after_two_looks() == {"plan.txt", "pump.txt", "crane.log.txt"}
    (daemon.folder / "project/crane.log.txt").unlink()
    shutil.move(daemon.folder / "project/plan.txt", daemon.folder / "project/plans.txt")
    daemon.cli("add", "share")
    assert after_two_looks() == {"plans.txt", "pump.txt", "pay.txt"}
    assert daemon.post("/api/documents/sync")["failed"] == []


def test_an_empty_upload_leaves_its_namesake_and_a_start_sweeps_and_expires(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon({"serve.history_days": 7}, toy=True).start()
    daemon.upload("lockers.txt", "Locker 3 is on deck 3.")
    assert daemon.request("POST", "/api/documents?" + urlencode({"name": "lockers.txt"}), b" ").status == 400
    assert (daemon.data / "uploads/default/lockers.txt").read_text() == "Locker 3 is on deck 3."
    old, rated, recent = (daemon.ask(f"Where is locker 3{word}?")["id"] for word in [" hidden", " kept", ""])
    daemon.post("/api/feedback", {"answer_id": rated, "rating": "up"})
    daemon.stop()
    half_received = daemon.write("data/uploads/.tmpAbC123", "Locker")
    with closing(sqlite3.connect(daemon.data / "ragwell.db")) as database, database:
        for days, answer in [(8, old), (8, rated), (6, recent)]:
            database.execute("UPDATE answers SET asked_at = asked_at - ? WHERE id = ?", (days * 86400, answer))

    daemon.start()
    wait_for("the expiry", lambda: [one["id"] for one in daemon.get("/api/history")["answers"]] == [recent, rated])
    assert list(daemon.documents()) == ["lockers.txt"] and not half_received.exists()


def test_collections_keep_their_own_corrections_and_the_last_key_opens_nothing(new_daemon: DaemonFactory) -> None:
    daemon, closing_times = new_daemon(toy=True).start(), {"cafe": "19:00", "dock": "17:40"}
    for name, time in closing_times.items():
        daemon.upload(f"{name}.txt", f"We close the {name} at {time}.", name)
    daemon.key = daemon.add_key("admin", "admin")
    keys = {name: daemon.add_key(name, collections=[name]) for name in closing_times}
    for name, time in closing_times.items():
        rating = {"answer_id": daemon.ask("When do we close?", key=keys[name])["id"], "rating": "down"}
        daemon.post("/api/feedback", rating | {"correction": time}, key=keys[name])
        daemon.post(f"/api/corrections/{daemon.get('/api/corrections')['pending'][0]['id']}/approve")
    assert {name: daemon.ask("When do we close?", key=key)["answer"] for name, key in keys.items()} == closing_times

    for name in ["admin", *keys]:
        daemon.cli("keys", "remove", name)
    assert daemon.request("GET", "/api/me", key="").status == 401


def test_a_run_recovers_though_a_document_came_and_a_cancelled_one_stays_paused(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon({"sft.epochs": 1000, "train.checkpoint_seconds": 0}, toy=True).start()

    def wait_for_a_step() -> None:
        wait_for("a step", lambda: (daemon.get("/api/runs")["live"] or {}).get("loss"))

    daemon.post("/api/runs", {"questions": lesson("aft")})
    wait_for_a_step()
    daemon.upload("lockers.txt", "Locker 3 is on deck 3.")
    daemon.kill()
    daemon.start()
    wait_for_a_step()
    assert daemon.post("/api/runs/cancel")["cancelled"]
    daemon.kill()
    runs = daemon.start().get("/api/runs")
    assert runs["live"] is None and [(run["id"], run["status"]) for run in runs["runs"]] == [("run-1", "paused")]
