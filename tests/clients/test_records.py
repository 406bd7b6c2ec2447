"""Conversations, documents' originals and keys over HTTP, each checked against the description."""

import base64
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
from description import DescribedDaemon
from harness import TESTS, Daemon

CAPTAIN = "What does the captain earn?"
BAY_4 = "When does bay 4 close?"


@pytest.fixture
def office() -> Iterator[Daemon]:
    with DescribedDaemon({"serve.sync_seconds": 3600}, toy=True) as daemon:
        daemon.write("dock/dock.md", "# Loading bays\n\nBay 4 closes at 17:40.")
        daemon.write("dock/café.md", "# Lunch\n\nThe café serves soup on Fridays.")
        daemon.write("dock/crane.md", "# Crane\n\nThe crane is painted orange.")
        daemon.cli("add", "dock", TESTS / "formats/manual.pdf", "--collection=dock")
        daemon.cli("add", daemon.write("pay.md", "# Pay\n\nThe captain earns 91,000 pounds."), "--collection=payroll")
        daemon.key = daemon.add_key("ada", "admin")
        yield daemon.start()


def titles(daemon: Daemon, search: str = "", key: str | None = None) -> list[str]:
    listed = daemon.get("/api/conversations?" + urlencode({"search": search}), key=key)
    return [one["title"] for one in listed["conversations"]]


def about(route: str, source: object) -> str:
    return f"/api/documents/{route}?" + urlencode({"source": source})


def names(citations: list[Any]) -> set[str]:
    return {Path(citation["source"]).name for citation in citations}


def test_a_conversation_is_its_asker_s_alone_and_its_rated_answers_outlive_it(office: Daemon) -> None:
    reader = office.add_key("rex")
    first = office.ask(BAY_4, conversation="a", key=reader)
    office.ask("Is there SOUP at the CAFÉ?", conversation="a", key=reader)
    office.ask(CAPTAIN, conversation="a")
    assert (titles(office, key=reader), titles(office)) == ([BAY_4], [CAPTAIN])
    assert (titles(office, "café soup", reader), titles(office, "captain", reader)) == ([BAY_4], [])

    office.call("PUT", "/api/conversations/a", {"title": " The\ndock "}, key=reader)
    office.ask("What colour is the crane?", conversation="a", key=reader)
    assert (titles(office, "dock crane", reader), titles(office)) == (["The dock"], [CAPTAIN])
    office.post("/api/feedback", {"answer_id": first["id"], "rating": "up"}, key=reader)
    office.call("DELETE", "/api/conversations/a", key=reader)
    assert office.request("GET", "/api/conversations/a", key=reader).status == 404
    assert [one["question"] for one in office.get("/api/history", key=reader)["answers"]] == [BAY_4]
    assert titles(office) == [CAPTAIN]


def test_a_conversation_shows_corrections_and_keeps_nothing_of_a_removed_or_hidden_document(office: Daemon) -> None:
    reader = office.add_key("rex")
    wrong = office.ask(CAPTAIN)["id"]
    office.post("/api/feedback", {"answer_id": wrong, "rating": "down", "correction": "91,000 pounds"})
    assert office.ask(CAPTAIN, conversation="a", key=reader)["id"] == wrong
    office.ask("Who painted the Mona Lisa?", conversation="a", key=reader)
    corrected, refused = office.get("/api/conversations/a", key=reader)["turns"]
    assert (corrected["answer"], corrected["details"]["correction_id"]) == ("91,000 pounds", wrong)
    assert refused["details"]["refused"] and refused["closest"] and not refused["citations"]

    office.call("PUT", "/api/keys/rex", {"role": "reader", "collections": ["dock"]})
    assert "91,000" not in office.request("GET", "/api/conversations/a", key=reader).text
    assert titles(office, "91,000", reader) == []
    office.cli("remove", "pay.md")
    assert not any(b"91,000" in file.read_bytes() for file in office.data.glob("ragwell.db*"))


def test_a_question_is_asked_of_chosen_documents_within_the_key_s_collections(office: Daemon) -> None:
    cafe, crane, pay = (str(office.folder / name) for name in ("dock/café.md", "dock/crane.md", "pay.md"))
    answer = office.ask(BAY_4, sources=[cafe, crane])
    assert names(answer["citations"] + answer["closest"]) <= {"café.md", "crane.md"} and answer["refused"]
    assert office.get("/api/history")["answers"][0]["details"]["sources"] == [cafe, crane]
    assert not office.ask(CAPTAIN, sources=[crane, pay])["refused"]
    office.post("/api/feedback", {"answer_id": answer["id"], "rating": "down", "correction": "Never"})
    scopes = [[crane, cafe], [crane, pay], []]
    assert [office.ask(BAY_4, sources=sources)["corrected"] for sources in scopes] == [True, False, False]
    reader = office.add_key("rex", collections=["dock"])
    refused = office.request("POST", "/api/ask", {"question": CAPTAIN, "sources": [crane, pay]}, key=reader)
    assert refused.status == 400 and "is not in the library" in refused.text
    suggested = [office.get("/api/suggestions", key=reader)["suggestions"] for _ in range(5)]
    assert all(suggestions and "pay.md" not in names(suggestions) for suggestions in suggested)


def test_an_original_is_served_only_as_it_was_read_and_only_within_the_key_s_collections(office: Daemon) -> None:
    reader = office.add_key("rex", collections=["dock"])
    cafe, pay, manual = office.folder / "dock/café.md", office.folder / "pay.md", TESTS / "formats/manual.pdf"
    served = office.request("GET", about("file", cafe), key=reader)
    assert served.body == cafe.read_bytes() and served.headers.get_filename() == "café.md"
    assert served.headers.get_content_disposition() == "attachment"
    for hidden in (pay, office.data / "ragwell.db", office.folder / "dock", office.folder / "dock/../pay.md"):
        assert [office.request("GET", about(route, hidden), key=reader).status for route in ("file", "text")] == [
            404,
            404,
        ]
    cafe.unlink()
    os.symlink(pay, cafe)
    assert office.request("GET", about("file", cafe), key=reader).status == 404

    (office.folder / "dock/crane.md").write_bytes(b"\0\0 not text")
    office.cli("add", "dock/crane.md", status=1)
    assert office.request("GET", about("file", office.folder / "dock/crane.md"), key=reader).status == 404

    body = {"source": str(manual), "page": 1, "quote": "The ramp is greased on Mondays"}
    page = office.post("/api/documents/page", body, key=reader)
    assert base64.b64decode(page["image"].partition(",")[2]).startswith(b"\xff\xd8") and len(page["marks"]) == 1
    assert office.request("POST", "/api/documents/page", body | {"page": 99}).status == 400
    payroll = office.add_key("pat", collections=["payroll"])
    assert office.request("POST", "/api/documents/page", body, key=payroll).status == 404


def test_files_of_one_name_in_different_folders_are_different_documents(office: Daemon) -> None:
    def upload(text: str, **place: str) -> Any:
        return office.post("/api/documents?" + urlencode({"name": "notes.txt", **place}), text.encode())

    places = [{"folder": "Yard/2026"}, {"folder": "2"}, {}]
    sources = [upload(f"Gate {number} is shut.", **place)["source"] for number, place in enumerate(places)]
    assert len(set(sources)) == 3 and sources[0].endswith("/Yard/2026/notes.txt")
    for source, place in zip(sources, places, strict=True):
        again = upload(f"{source} is open.", **place)
        assert (again["source"], again["updated"]) == (source, 1)
    for folder in ("../outside", "/etc", "a//b", ".hidden"):
        assert (
            office.request("POST", "/api/documents?" + urlencode({"name": "a.txt", "folder": folder}), b"A.").status
            == 400
        )


def test_the_last_admin_stays_and_a_mistyped_collection_is_refused(office: Daemon) -> None:
    def status(method: str, path: str, body: object = None) -> int:
        return office.request(method, f"/api/keys{path}", body).status

    assert [status("DELETE", "/ada"), status("DELETE", "/ADA"), status("PUT", "/ada", {"role": "reader"})] == [409] * 3
    mistyped = office.request("POST", "/api/keys", {"name": "rex", "role": "reader", "collections": ["dokc"]})
    assert mistyped.status == 400 and "the library has dock, payroll" in mistyped.text
    assert status("POST", "", {"name": "ada", "role": "admin"}) == 400
    made = office.post("/api/keys", {"name": "Rex", "role": "reader", "collections": ["Dock"]})
    assert office.get("/api/me", key=made["secret"])["collections"] == ["dock"]
    office.call("PUT", "/api/keys/rex", {"role": "admin"})
    office.call("DELETE", "/api/keys/ada")
    assert [key["name"] for key in office.get("/api/keys", key=made["secret"])["keys"]] == ["rex"]
