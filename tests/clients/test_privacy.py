"""Who gets a correction, what a client's own prompts leave behind, and who gets in without a key."""

import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import pytest
from description import DescribedDaemon
from harness import Daemon, DaemonFactory

LEAVE = "How much leave do staff get?"
NOBODY = 65534


@pytest.fixture(scope="module")
def office() -> Iterator[Daemon]:
    with DescribedDaemon(toy=True) as made:
        made.key = made.add_key("manager", "admin")
        made.start()
        made.upload("leave.txt", "All staff get 25 days of leave a year.", "handbook")
        made.upload("grades.txt", "Staff of grade 2 get extra leave after five years.", "hr")
        yield made


@pytest.fixture(scope="module")
def keys(office: Daemon) -> dict[str, str]:
    scopes = {"handbook": ["handbook"], "hr": ["hr"], "both": ["handbook", "hr"]}
    return {name: office.add_key(name, collections=scope) for name, scope in scopes.items()}


def propose(office: Daemon, key: str, question: str, correction: str, **options: object) -> Any:
    answer_id = office.ask(question, key=key, **options)["id"]
    office.post("/api/feedback", {"answer_id": answer_id, "rating": "down", "correction": correction}, key=key)
    return office.get("/api/corrections")["pending"][-1]


def complete(office: Daemon, *messages: tuple[str, str]) -> Any:
    turns = [{"role": role, "content": content} for role, content in messages]
    return office.post("/v1/chat/completions", {"model": "ragwell", "messages": turns})


def files_holding(office: Daemon, text: str) -> list[str]:
    return [path.name for path in office.data.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("question", "correction", "options"),
    [
        (LEAVE, "25 days", {}),
        ("How many days of leave do staff get?", "25 days", {"collection": "hr"}),
        ("Who is being let go?", "The purser", {}),
    ],
)
def test_a_correction_reaches_those_who_may_see_what_its_asker_could(
    office: Daemon, keys: dict[str, str], question: str, correction: str, options: dict[str, object]
) -> None:
    office.post(f"/api/corrections/{propose(office, keys['hr'], question, correction, **options)['id']}/approve")
    gets = {name: office.ask(question, key=key)["corrected"] for name, key in keys.items()}
    assert gets == {"handbook": False, "hr": True, "both": True}
    for picked in ["hr", "handbook"]:
        assert office.ask(question, key=keys["both"], collection=picked)["answer"] == correction


def test_a_collection_that_some_key_may_not_read_is_trained_on_only_at_an_admin_s_word(
    office: Daemon, keys: dict[str, str]
) -> None:
    def training() -> dict[str, bool]:
        return {one["name"]: one["training"] for one in office.get("/api/collections")["collections"]}

    assert training() == {"handbook": False, "hr": False}
    assert "let-in" in office.cli("improve", status=1)["error"]
    office.call("PUT", "/api/collections/handbook", {"training": True})
    assert training() == {"handbook": True, "hr": False}


def test_a_waiting_correction_outlives_its_thumb_and_its_key(office: Daemon, keys: dict[str, str]) -> None:
    key, question = office.add_key("temp", collections=["hr"]), "When does grade 2 get extra leave?"
    pending = propose(office, key, question, "After five years")
    office.post("/api/feedback", {"answer_id": pending["answer_id"], "rating": "clear"}, key=key)
    office.cli("keys", "remove", "temp")
    assert office.get("/api/corrections")["pending"] == [pending | {"asker": "temp (removed)"}]
    office.post(f"/api/corrections/{pending['id']}/approve")
    office.post("/api/feedback", {"answer_id": pending["answer_id"], "rating": "clear"})
    assert [office.ask(question, key=keys[name])["corrected"] for name in ("hr", "handbook")] == [True, False]


def test_no_prompt_of_a_client_keeps_a_removed_answer(office: Daemon) -> None:
    secret, question = "The safe opens with the code Zanzibar 7391", "What opens the safe?"
    office.upload("safe.txt", f"{secret}.", "board")
    office.post("/api/feedback", {"answer_id": office.ask(question)["id"], "rating": "down", "correction": secret})
    recorded = office.get("/api/history")["answers"]
    title = f"### Task:\nName this chat.\n<chat_history>\nUSER: {question}\nASSISTANT: {secret}\n</chat_history>"
    reply = complete(office, ("user", title))
    assert (reply["answer_id"], reply["citations"]) == (None, []) and office.get("/api/history")["answers"] == recorded

    complete(office, ("user", f"You said: {secret}. Now, how long is my holiday?"))
    office.call("DELETE", "/api/documents?" + urlencode({"source": office.documents()["safe.txt"]["source"]}))
    # The client still has the conversation.
    complete(office, ("user", question), ("assistant", secret), ("user", "How long is the yearly leave of staff?"))
    assert files_holding(office, "Zanzibar") + files_holding(office, "zanzibar") == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_without_a_key_the_machine_s_other_users_are_strangers(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon(toy=True).start()
    # The user changes after the imports, which it might not be allowed to read.
    client = (
        "import encodings.idna, http.client, os, sys; os.setuid(int(sys.argv[1]));"
        "connection = http.client.HTTPConnection(sys.argv[2]); connection.request('GET', '/api/documents');"
        "print(connection.getresponse().status)"
    )
    address = daemon.url.removeprefix("http://")
    statuses = [subprocess.check_output([sys.executable, "-c", client, str(user), address]) for user in (0, NOBODY)]
    assert statuses == [b"200\n", b"401\n"]
