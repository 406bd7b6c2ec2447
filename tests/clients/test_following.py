"""Followed files that are renamed, moved, saved anew, copied, or away for a while."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from harness import Daemon

PAY = "The captain earns 91,000 pounds a year. The purser earns 54,000 pounds. Deckhands are paid by the hour."
QUESTION = "What does the captain earn?"
numbers = count()


@dataclass
class Office:
    """A folder of its own in `handbook`, with the subfolder `hr` in `hr`."""

    daemon: Daemon
    docs: Path

    def look(self) -> dict[str, str]:
        """The collection of each document after a look at the folders."""
        assert self.daemon.post("/api/documents/sync")["failed"] == []
        listed = {Path(one["source"]): one["collection"] for one in self.daemon.get("/api/documents")["documents"]}
        return {str(path.relative_to(self.docs)): name for path, name in listed.items()}

    def write(self, name: str, text: str) -> None:
        """As editors and git do, by a new file that takes the old one's place."""
        (self.docs / name).parent.mkdir(parents=True, exist_ok=True)
        (self.docs / ".saving").write_text(text)
        self.move(".saving", name)

    def move(self, old: str, new: str) -> None:
        (self.docs / old).rename(self.docs / new)

    def remake(self, old: str, new: str, text: str = PAY) -> None:
        self.write(new, text)
        (self.docs / old).unlink()

    def correct(self) -> str:
        answer_id = str(self.daemon.ask(QUESTION)["id"])
        self.daemon.post("/api/feedback", {"answer_id": answer_id, "rating": "down", "correction": "91,000 pounds"})
        return answer_id


@pytest.fixture(scope="module")
def quiet() -> Iterator[Daemon]:
    """It looks at its folders only when it is told to."""
    with Daemon({"serve.sync_seconds": 1_000_000}, toy=True) as made:
        yield made.start()


@pytest.fixture
def office(quiet: Daemon) -> Iterator[Office]:
    made = Office(quiet, quiet.folder / f"docs-{next(numbers)}")
    made.write("dock.txt", "Bay 4 closes at 17:40, and the ramp is greased on Mondays.")
    made.write("hr/pay.txt", PAY)
    quiet.cli("add", made.docs, "--collection=handbook")
    quiet.cli("add", made.docs / "hr", "--collection=hr")
    yield made
    quiet.cli("remove", made.docs)


def remake_folder(office: Office) -> None:
    office.remake("hr/pay.txt", "people/pay.txt")
    (office.docs / "hr").rmdir()


def move_after_an_absence(office: Office) -> None:
    office.move("hr/pay.txt", ".aside")
    assert "hr/pay.txt" not in office.look()
    office.move(".aside", "wages.txt")


MOVES: list[tuple[str, Callable[[Office], object]]] = [
    ("people/pay.txt", lambda office: office.move("hr", "people")),
    ("people/pay.txt", remake_folder),
    ("pay.txt", lambda office: office.move("hr/pay.txt", "pay.txt")),
    ("wages.txt", lambda office: office.remake("hr/pay.txt", "wages.txt")),
    ("wages.txt", lambda office: office.remake("hr/pay.txt", "wages.txt", f"{PAY}\n\n# Cooks\n\nCooks get tips.")),
    ("wages.txt", move_after_an_absence),
    ("dock.txt", lambda office: office.move("hr/pay.txt", "dock.txt")),
]


@pytest.mark.parametrize(("name", "move"), MOVES)
def test_a_moved_document_keeps_its_collection_and_its_correction(
    office: Office, name: str, move: Callable[[Office], object]
) -> None:
    office.correct()
    move(office)
    assert office.look() == {"dock.txt": "handbook"} | {name: "hr"}
    (correction,) = office.daemon.get("/api/corrections")["corrections"]
    assert (correction["source"], correction["set_aside"]) == (str(office.docs / name), False)


@pytest.mark.parametrize(("name", "move"), MOVES)
def test_a_removed_document_stays_out_when_it_moves_and_returns_to_its_collection(
    office: Office, name: str, move: Callable[[Office], object]
) -> None:
    office.daemon.cli("remove", office.docs / "hr/pay.txt")
    office.write("hr/pay.txt", PAY)
    office.look()
    move(office)
    for _ in range(2):
        assert name not in office.look()
    office.daemon.cli("add", office.docs)
    assert office.look()[name] == "hr"


@pytest.mark.parametrize("move", [MOVES[0][1], remake_folder])
def test_a_renamed_folder_gives_new_files_its_collection(office: Office, move: Callable[[Office], object]) -> None:
    move(office)
    office.write("people/bonus.txt", "The purser gets a bonus.")
    assert office.look()["people/bonus.txt"] == "hr"
    office.write("hr/leave.txt", "Leave is 25 days.")
    office.write("people/sick.txt", "Sick pay lasts a month.")
    assert office.look().items() >= {"hr/leave.txt": "hr", "people/sick.txt": "hr"}.items()


def test_a_removed_folder_stays_out_under_its_new_name(office: Office) -> None:
    office.daemon.cli("remove", office.docs / "hr")
    office.move("hr", "people")
    office.write("people/bonus.txt", "The purser gets a bonus.")
    assert office.look() == {"dock.txt": "handbook"}
    office.daemon.cli("add", office.docs)
    assert office.look() == {"dock.txt": "handbook", "people/bonus.txt": "hr", "people/pay.txt": "hr"}


def test_a_copy_is_a_new_document_and_gets_no_correction(office: Office) -> None:
    office.correct()
    shutil.copy(office.docs / "hr/pay.txt", office.docs / "copy.txt")
    assert office.look()["copy.txt"] == "handbook"
    (office.docs / "hr/pay.txt").unlink()
    office.look()
    assert office.daemon.ask(QUESTION)["corrected"] is False


def test_a_new_file_does_not_take_the_collection_of_one_that_was_deleted(office: Office) -> None:
    """Many disks give it the same inode, and its text is much like the other's."""
    (office.docs / "dock.txt").unlink()
    (office.docs / "hr/quay.txt").write_text("Bay 4 closes at 17:40, and the ramp is greased on Tuesdays.")
    assert office.look() == {"hr/pay.txt": "hr", "hr/quay.txt": "hr"}


def test_a_save_by_way_of_another_file_keeps_the_collection(office: Office) -> None:
    office.write("draft.txt", "Pay is under review.")
    office.look()
    office.move("draft.txt", "hr/pay.txt")
    office.daemon.cli("add", office.docs)
    assert office.look() == {"dock.txt": "handbook", "hr/pay.txt": "hr"}


def test_what_people_made_waits_for_a_file_that_is_away_and_is_erased_in_the_end(office: Office) -> None:
    daemon, answer_id = office.daemon, office.correct()
    daemon.cli("pins", "add", QUESTION, "91,000")

    def state() -> tuple[bool, bool, list[bool]]:
        office.look()
        in_history = answer_id in [one["id"] for one in daemon.get("/api/history")["answers"]]
        return daemon.ask(QUESTION)["corrected"], in_history, [pin["set_aside"] for pin in daemon.cli("pins")["pins"]]

    (office.docs / "hr/pay.txt").unlink()
    assert state() == (False, False, [True])
    assert "91,000" not in str(daemon.post("/api/search", {"query": QUESTION}))
    assert f"no longer searched: {office.docs}/hr/pay.txt" in daemon.log.read_text()
    assert [Path(one["path"]).name for one in daemon.cli("docs")["set_aside"]] == ["pay.txt"]
    office.write("hr/pay.txt", PAY)
    assert state() == (True, True, [False])

    (office.docs / "hr/pay.txt").unlink()
    office.look()
    for days, pins in [(89, [True]), (2, [])]:
        with closing(sqlite3.connect(daemon.data / "ragwell.db")) as database, database:
            database.execute("UPDATE departed SET gone_at = gone_at - ?", (days * 86400,))
        assert state() == (False, False, pins)
    assert daemon.cli("corrections")["corrections"] == []


def test_a_file_that_was_added_by_name_is_still_followed_after_an_absence(office: Office) -> None:
    office.daemon.cli("add", office.docs / "dock.txt", "--collection=board")
    office.move("dock.txt", "dock.old.txt")
    assert office.look()["dock.old.txt"] == "board"
    office.write("dock.txt", "Bay 4 now closes at 18:10.")
    assert office.look()["dock.txt"] == "board"


def test_a_folder_that_git_renames_with_edits_keeps_its_collection(office: Office) -> None:
    office.remake("hr/pay.txt", "people/pay.txt", f"{PAY} Ask Ana.")
    office.write("people/bonus.txt", "The purser gets a bonus.")
    (office.docs / "hr").rmdir()
    assert office.look() == {"dock.txt": "handbook", "people/bonus.txt": "hr", "people/pay.txt": "hr"}


def test_a_form_that_is_also_elsewhere_takes_nothing_out_of_its_folder_s_collection(office: Office) -> None:
    form = "Name of the employee, and the salary that is offered."
    for name in ["form.txt", "cafe/form.txt", "cafe/menu.txt"]:
        office.write(name, form if "form" in name else "Tea is free.")
    office.daemon.cli("add", office.docs / "cafe", "--collection=public")
    office.look()
    shutil.rmtree(office.docs / "cafe")
    office.look()
    office.write("hr/2027/offer.txt", form)
    office.write("hr/2027/menu.txt", "The purser gets a bonus.")
    assert office.look().items() >= {"hr/2027/offer.txt": "hr", "hr/2027/menu.txt": "hr"}.items()


def test_a_file_that_is_moved_onto_a_closed_one_opens_nothing(office: Office) -> None:
    office.write("board/plans.txt", "We sell the ferry in May.")
    office.daemon.cli("add", office.docs / "board", "--collection=board")
    for closed, expected in [("hr", "hr"), ("board", "undecided")]:
        office.daemon.cli("collections", "keep-out", closed)
        office.write("board/draft.txt", f"Notes that end up in {expected}." if closed == "hr" else "Something else.")
        office.look()
        office.move("board/draft.txt", "hr/pay.txt")
        assert office.look()["hr/pay.txt"] == expected
