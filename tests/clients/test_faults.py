"""Faults of the server and damage to its folder: each is named, logged, and never blamed on the request."""

import shutil
import socket
from urllib.parse import urlencode, urlsplit

import pytest
from harness import TESTS, TOY_MODEL, DaemonFactory, wait_for

QUESTION = {"question": "Where is locker 3?"}


def test_a_damaged_adapter_or_a_missing_model_is_the_server_s_fault(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon(toy=True)
    model = shutil.copytree(TOY_MODEL, daemon.folder / "model")
    daemon.settings["model"] = model
    daemon.start().upload("lockers.txt", "Locker 3 is on deck 3.")
    adapter = daemon.data / f"adapters/{daemon.teach('aft')}.safetensors"
    whole = adapter.read_bytes()
    adapter.write_bytes(whole[:-4] + b"\1\2\3\4")
    assert daemon.request("GET", "/ready").status == 503
    daemon.stop()
    reply = daemon.start(ready=False).request("POST", "/api/ask", QUESTION)
    assert (reply.status, reply.json["error"]["type"]) == (500, "server_error")
    assert reply.json["error"]["message"] in daemon.log.read_text()

    adapter.write_bytes(whole)
    daemon.wait_until_ready()
    shutil.rmtree(model)
    reply = daemon.request("GET", "/ready")
    assert reply.status == 503 and "are gone" in reply.text
    daemon.stop()
    assert daemon.start(ready=False).request("POST", "/api/ask", QUESTION).status == 500


@pytest.mark.parametrize("contents", [b"", b"not a database, and long enough for a header" * 30, None])
def test_a_damaged_or_missing_database_is_no_new_library(new_daemon: DaemonFactory, contents: bytes | None) -> None:
    daemon = new_daemon(toy=True)
    daemon.add_key("manager", "admin")
    database = daemon.data / "ragwell.db"
    database.unlink()
    if contents is not None:
        database.write_bytes(contents)
    for command in (["serve", "--listen=127.0.0.1:0"], ["keys"]):
        assert "ragwell restore" in daemon.cli(*command, status=1)["error"]
    assert (database.read_bytes() if database.exists() else None) == contents


def test_an_upload_replaces_its_namesake_or_says_why_not(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon(toy=True).start()

    def upload(text: str, **query: str) -> int:
        return daemon.request("POST", "/api/documents?" + urlencode({"name": "pay.txt"} | query), text.encode()).status

    def library() -> list[tuple[str, str]]:
        hits = daemon.post("/api/search", {"query": "What is the pay?"})["hits"]
        collections = {one["source"]: one["collection"] for one in daemon.get("/api/documents")["documents"]}
        return sorted((collections[hit["source"]], hit["text"]) for hit in hits)

    assert (upload("Pay is 1.", collection="hr"), upload("Pay is 2.", name="Pay.TXT")) == (200, 200)
    assert library() == [("hr", "Pay is 2.")]
    daemon.cli("add", daemon.documents()["pay.txt"]["source"], "--collection=board")
    assert (upload("Pay is 3.", collection="board"), upload("Pay is 4.", collection="hr")) == (200, 200)
    daemon.cli("add", daemon.write("docs/pay.txt", "Pay is 5."), "--collection=dock")
    assert (upload("Pay is 6."), upload("Pay is 7.", collection="dock")) == (409, 409)
    assert library() == [("board", "Pay is 3."), ("dock", "Pay is 5."), ("hr", "Pay is 4.")]


def test_an_upload_that_a_kill_cut_off_is_added_or_listed_at_the_next_start(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon(toy=True)
    daemon.cli("docs")
    daemon.write("data/uploads/hr/pay.txt", "The captain earns 91,000 pounds.")
    broken = daemon.write("data/uploads/hr/broken.pdf", "not a PDF")
    unknown = daemon.write("data/uploads/hr/archive.7z", "no reader knows this")
    daemon.start()
    assert wait_for("the upload", lambda: daemon.documents().get("pay.txt"))["collection"] == "hr"
    failed = wait_for("the broken upload", lambda: daemon.get("/api/documents")["failed"])
    assert [one["path"] for one in failed] == [str(broken)]
    daemon.cli("remove", broken)
    assert not broken.exists() and not unknown.exists()


def test_a_scan_that_this_machine_cannot_read_is_the_server_s_fault(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon({"parsing.tesseract": "/nowhere", "image_encoder": ""}, toy=True).start()
    reply = daemon.request("POST", "/api/documents?name=scan.pdf", (TESTS / "formats/scanned.pdf").read_bytes())
    assert reply.status == 500 and "/nowhere" in daemon.log.read_text()


def test_a_half_sent_request_is_ended(new_daemon: DaemonFactory) -> None:
    url = urlsplit(new_daemon(toy=True).start().url)
    head = "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 90\r\n\r\n{{"
    health = "GET /health HTTP/1.1\r\nHost: localhost\r\n"
    halves = [health, head.format("/api/ask"), head.format("/api/documents?name=a.txt"), health]
    connections = [socket.create_connection((url.hostname, url.port), timeout=60) for _ in halves]
    connections[-1].sendall(f"{health}\r\n".encode())
    assert b" 200 " in connections[-1].recv(4096)
    for connection, half in zip(connections, halves, strict=True):
        connection.sendall(half.encode())
    for connection in connections:
        with connection, connection.makefile("rb") as reply:
            assert b" 408 " in reply.read()
