"""Keys, roles, collections, and the limits that guard the daemon."""

import json
import socket
import ssl
import stat
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import openai
import pytest
from description import DescribedDaemon, operations
from harness import Daemon, DaemonFactory, Reply

BAY_4 = "When does bay 4 close?"
PAY = "What does the captain earn?"
SECRETS = ["91,000", "salaries.md", "payroll"]
PUBLIC = {"GET /", "GET /assets/{name}", "GET /health", "GET /ready", "GET /openapi.json"}
FOR_READERS = {
    *("GET /v1/models", "GET /v1/models/{id}", "POST /v1/chat/completions", "POST /v1/embeddings", "POST /v1/rerank"),
    *("POST /mcp", "GET /api/me", "POST /api/ask", "POST /api/search", "GET /api/history", "DELETE /api/history"),
    *("POST /api/feedback", "GET /api/documents", "GET /api/figures/{id}", "GET /api/suggestions"),
    *("POST /v1/responses", "POST /api/chat", "GET /api/tags", "GET /api/version", "GET /api/history/image"),
    *("GET /api/documents/text", "GET /api/documents/file", "POST /api/documents/page", "GET /api/conversations"),
    *(f"{method} /api/conversations/{{id}}" for method in ("GET", "PUT", "DELETE")),
}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@dataclass
class Readers:
    """Keys: the clerk sees every collection, and the deckhand only `dock`."""

    clerk: str
    deckhand: str


@pytest.fixture(scope="module")
def office() -> Iterator[Daemon]:
    """Its requests carry an admin's key unless they name another."""
    settings = {"serve.hosts": "docs.example", "serve.body_mb": 1, "serve.upload_mb": 2, "serve.queue": 2}
    with DescribedDaemon(settings, toy=True) as made:
        made.key = made.add_key("manager", "admin")
        made.start()
        made.write("dock/dock.md", "Bay 4 closes at 17:40. The ramp is greased on Mondays.")
        made.write("payroll/salaries.md", "The captain earns 91,000 pounds a year.")
        made.write("payroll/broken.pdf", "not a PDF")
        made.cli("add", "dock", "--collection=dock")
        made.cli("add", "payroll", "--collection=payroll", status=1)
        yield made


@pytest.fixture(scope="module")
def readers(office: Daemon) -> Readers:
    return Readers(office.add_key("clerk"), office.add_key("deckhand", collections=["dock"]))


def secrets_in(value: object) -> list[str]:
    return [secret for secret in SECRETS if secret in json.dumps(value)]


def correct(office: Daemon, key: str, question: str, correction: str) -> Any:
    answer_id = office.ask(question, key=key)["id"]
    return office.post("/api/feedback", {"answer_id": answer_id, "rating": "down", "correction": correction}, key=key)


def assert_told_to_retry(reply: Reply) -> None:
    assert (reply.status, reply.json["error"]["type"]) == (429, "rate_limit_error")
    assert 1 <= int(reply.headers["Retry-After"]) <= 60


def test_each_route_takes_the_role_that_it_should_and_is_described_so(office: Daemon, readers: Readers) -> None:
    for operation in operations():
        name = f"{operation.method} {operation.template}"
        replies = [operation.try_on(office, key) for key in ("", "wrong", readers.clerk)]
        refusals = [reply.status if reply.status in (401, 403) else None for reply in replies]
        security = operation.details.get("security")
        if name in PUBLIC:
            assert (refusals, security) == ([None, None, None], []), name
        elif name in FOR_READERS:
            assert (refusals, security) == ([401, 401, None], None), name
        else:
            assert (refusals, security) == ([401, 401, 403], [{"key": ["admin"]}]), name
        for reply in replies:
            assert reply.headers["Content-Security-Policy"] == POLICY and "Set-Cookie" not in reply.headers, name


@pytest.mark.parametrize("path", ["/%61pi/status", "/api/status/", "//api/status", "/assets/../api/status"])
def test_another_spelling_of_a_path_gives_no_more_access(office: Daemon, readers: Readers, path: str) -> None:
    assert office.request("GET", path, key="").status in (401, 404)
    assert office.request("GET", path, key=readers.clerk).status in (403, 404)


def test_a_key_says_whose_it_is(office: Daemon, readers: Readers) -> None:
    def me(key: str) -> tuple[str, str, set[str], bool]:
        caller = office.get("/api/me", key=key)
        return caller["name"], caller["role"], set(caller["collections"]), caller["keys"]

    assert me(office.key) == ("manager", "admin", {"dock", "payroll"}, True)
    assert me(readers.clerk) == ("clerk", "reader", {"dock", "payroll"}, True)
    assert me(readers.deckhand) == ("deckhand", "reader", {"dock"}, True)
    chosen = office.request("POST", "/api/ask", {"question": BAY_4, "adapter": "base"}, key=readers.clerk)
    assert (chosen.status, chosen.json["error"]["type"]) == (403, "permission_error")


def test_a_key_is_stored_hashed_and_stops_working_once_removed(office: Daemon) -> None:
    key = office.add_key("visitor")
    with openai.OpenAI(base_url=f"{office.url}/v1", api_key=key, max_retries=0) as client:
        assert client.models.retrieve("ragwell").id == "ragwell"
        listed = json.dumps(office.cli("keys", "list"))
        assert "visitor" in listed and key not in listed and len(key) >= 32
        files = [path for path in office.folder.rglob("*") if path.is_file()]
        assert [path for path in files if key[-24:].encode() in path.read_bytes()] == []

        office.cli("keys", "remove", "visitor")
        with pytest.raises(openai.AuthenticationError) as raised:
            client.models.list()
    assert (raised.value.type, raised.value.code) == ("authentication_error", "invalid_api_key")


def test_a_scoped_key_finds_and_lists_only_its_collection(office: Daemon, readers: Readers) -> None:
    def seen(key: str) -> list[Any]:
        chat = {"model": "ragwell", "messages": [{"role": "user", "content": PAY}]}
        search = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        return [
            office.post("/api/search", {"query": PAY}, key=key),
            office.post("/mcp", search | {"params": {"name": "search", "arguments": {"query": PAY}}}, key=key),
            office.get("/api/documents", key=key),
            office.ask(PAY, key=key)["passages_read"] > 0,
            office.post("/v1/chat/completions", chat, key=key)["refused"] is False,
        ]

    *listings, was_read, was_answered = seen(readers.clerk)
    assert all("salaries.md" in secrets_in(listing) for listing in listings) and was_read and was_answered
    *listings, was_read, was_answered = seen(readers.deckhand)
    assert secrets_in(listings) == [] and not was_read and not was_answered
    assert all("dock.md" in json.dumps(listing) for listing in listings)
    assert office.get("/api/documents", key=readers.clerk)["failed"] == []
    assert [Path(one["path"]).name for one in office.get("/api/documents")["failed"]] == ["broken.pdf"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/search", {"query": PAY}),
        ("/api/ask", {"question": PAY}),
        ("/api/ask", {"question": "Summarize this document."}),
        ("/v1/chat/completions", {"model": "ragwell", "messages": [{"role": "user", "content": PAY}]}),
    ],
)
def test_what_is_hidden_looks_like_what_is_missing(
    office: Daemon, readers: Readers, path: str, body: dict[str, object]
) -> None:
    def error(field: str, name: str) -> tuple[int, str]:
        reply = office.request("POST", path, body | {field: name}, key=readers.deckhand)
        assert reply.status in (400, 403, 404), reply.text
        return reply.status, reply.json["error"]["message"].replace(name, "NAME")

    for field, hidden, missing in [
        ("collection", "payroll", "nonesuch"),
        ("source", str(office.folder / "payroll/salaries.md"), str(office.folder / "nonesuch/salary.md")),
    ]:
        assert error(field, hidden) == error(field, missing)
        assert secrets_in(error(field, missing)) == []


def test_a_source_above_both_collections_shows_only_the_key_s_own(office: Daemon, readers: Readers) -> None:
    hits = office.post("/api/search", {"query": PAY, "source": str(office.folder)}, key=readers.deckhand)["hits"]
    assert [Path(hit["source"]).name for hit in hits] == ["dock.md"]
    summary = office.ask("Summarize the documents.", source=str(office.folder), key=readers.deckhand)
    assert summary["passages_read"] == 1 and secrets_in(summary) == []


def test_a_reader_sees_rates_and_clears_only_their_own_history(office: Daemon, readers: Readers) -> None:
    def history(key: str) -> dict[str, str]:
        return {one["id"]: one["asker"] for one in office.get("/api/history", key=key)["answers"]}

    clerk_s, deckhand_s = office.ask(PAY, key=readers.clerk)["id"], office.ask(BAY_4, key=readers.deckhand)["id"]
    assert history(readers.deckhand)[deckhand_s] == "deckhand" and clerk_s not in history(readers.deckhand)
    assert history(office.key).items() >= {clerk_s: "clerk", deckhand_s: "deckhand"}.items()
    rating = {"answer_id": clerk_s, "rating": "up"}
    refused = office.request("POST", "/api/feedback", rating, key=readers.deckhand)
    assert refused.status == 404 and "no answer" in refused.json["error"]["message"]

    office.call("DELETE", "/api/history", key=readers.deckhand)
    assert clerk_s in history(office.key) and deckhand_s not in history(office.key)


def test_history_hides_what_has_left_the_key_s_collection(office: Daemon, readers: Readers) -> None:
    office.cli("add", office.write("bonus.md", "The purser gets a bonus of 700 pounds."), "--collection=dock")
    question = "What bonus does the purser get?"
    correct(office, office.key, question, "700 pounds")
    assert "700 pounds" in office.ask(question, key=readers.deckhand)["citations"][0]["quote"]
    office.cli("add", "bonus.md", "--collection=payroll")
    assert "700 pounds" not in json.dumps(office.get("/api/history", key=readers.deckhand))
    office.cli("remove", "bonus.md")


def test_a_correction_is_given_only_to_those_who_may_see_its_source(office: Daemon, readers: Readers) -> None:
    question = "How much does the captain earn in a year?"
    assert correct(office, office.key, question, "91,000 pounds")["pending"] is False
    allowed = office.ask(question, key=readers.clerk)
    assert (allowed["answer"], allowed["citations"][0]["quote"][:11]) == ("91,000 pounds", "The captain")
    hidden = office.ask(question, key=readers.deckhand)
    assert (hidden["corrected"], hidden["refused"], secrets_in(hidden)) == (False, True, [])
    assert [Path(one["source"]).name for one in hidden["closest"]] == ["dock.md"]


@pytest.mark.parametrize(
    ("verdict", "question"), [("approve", "When is the ramp greased?"), ("reject", "How often is the ramp greased?")]
)
def test_a_reader_s_correction_waits_for_an_admin(
    office: Daemon, readers: Readers, verdict: str, question: str
) -> None:
    assert correct(office, readers.deckhand, question, "On Mondays.") == {"recorded": True, "pending": True}
    assert office.ask(question, key=readers.deckhand)["corrected"] is False
    (pending,) = office.get("/api/corrections")["pending"]
    assert (pending["question"], pending["correction"], pending["asker"]) == (question, "On Mondays.", "deckhand")

    assert office.post(f"/api/corrections/{pending['id']}/{verdict}") == {"recorded": True}
    assert (office.ask(question, key=readers.clerk)["answer"] == "On Mondays.") == (verdict == "approve")
    assert office.get("/api/corrections")["pending"] == []
    assert office.request("POST", f"/api/corrections/{pending['id']}/approve").status == 404


def test_a_reader_s_thumb_does_not_displace_an_admin_s_correction(office: Daemon, readers: Readers) -> None:
    question = "At what time does bay 4 close?"
    earlier = office.ask(question, key=readers.deckhand)["id"]
    correct(office, office.key, question, "At 17:40.")
    office.post("/api/feedback", {"answer_id": earlier, "rating": "up"}, key=readers.deckhand)
    later = office.ask(question, key=readers.deckhand)
    assert later["answer"] == "At 17:40."
    rating = {"answer_id": later["id"], "rating": "down"}
    assert office.request("POST", "/api/feedback", rating, key=readers.deckhand).status == 403
    assert office.ask(question, key=readers.clerk)["answer"] == "At 17:40."


def test_a_foreign_host_or_origin_is_refused(office: Daemon) -> None:
    port = urlsplit(office.url).port
    for name in ["127.0.0.1", "[::1]", "localhost", "LocalHost", socket.gethostname(), "docs.example"]:
        headers = {"Host": f"{name}:{port}", "Origin": f"http://{name}:{port}"}
        reply = office.request("GET", "/api/me", headers=headers)
        assert reply.status == 200 and "Access-Control-Allow-Origin" not in reply.headers, name
    for name in ["other.example", "localhost.other.example", "127.0.0.1.other.example", "otherdocs.example"]:
        for headers in [{"Host": f"{name}:{port}"}, {"Origin": f"http://{name}:{port}"}]:
            assert [office.request("GET", path, headers=headers).status for path in ("/", "/api/me")] == [403, 403]
    # A sandboxed frame, and a page that someone else serves from a bare address.
    for origin in ["null", "http://192.0.2.1"]:
        assert office.request("POST", "/api/runs/cancel", headers={"Origin": origin}).status == 403, origin


def test_bodies_and_uploads_have_their_own_limits(office: Daemon) -> None:
    def status_for_length(path: str, length: int) -> int:
        """The body is announced but not sent, so that the refusal must come before it is read."""
        headers = {"Content-Type": "application/json", "Content-Length": str(length)}
        return office.request("POST", path, b"", headers=headers).status

    assert [status_for_length(path, 1_100_000) for path in ("/api/ask", "/v1/embeddings", "/mcp")] == [413] * 3
    assert status_for_length("/api/documents?name=large.txt", 2_200_000) == 413
    assert office.upload("padded.txt", "Padded." + " " * 1_500_000, "dock")["added"] == 1
    office.call("DELETE", "/api/documents?" + urlencode({"source": office.documents()["padded.txt"]["source"]}))
    assert list(office.data.rglob("large.txt")) == []


def test_overload_is_told_to_retry_and_the_rest_are_answered(office: Daemon) -> None:
    def ask(number: int) -> Reply:
        return office.request("POST", "/api/ask", {"question": f"{BAY_4} " * (number + 1)})

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(ask, range(16)))
    refused = [reply for reply in replies if reply.status != 200]
    assert 1 <= len(refused) <= 14
    for reply in refused:
        assert_told_to_retry(reply)
    assert ask(0).status == 200


@pytest.mark.parametrize(
    "query",
    [
        {"name": "../escape.txt"},
        {"name": "../../escape.txt"},
        {"name": "folder/escape.txt"},
        {"name": "escape\0.txt"},
        {"name": ".."},
        {"name": ""},
        {"name": "e" * 300 + ".txt"},
        {"name": "escape.txt", "collection": "../.."},
        {"name": "escape.txt", "collection": ".."},
    ],
)
def test_an_upload_s_name_cannot_be_a_path(office: Daemon, query: dict[str, str]) -> None:
    assert office.request("POST", "/api/documents?" + urlencode(query), b"Some words.").status == 400
    assert list(office.folder.rglob("escape*")) == []


def test_no_route_reads_or_deletes_a_file_outside_the_library(office: Daemon) -> None:
    outside = office.write("outside.txt", "The safe's code is 4417.")
    assert office.request("POST", "/api/documents?" + urlencode({"name": outside}), b"Replaced.").status == 400
    for path in ["/assets/../outside.txt", "/assets/..%2Foutside.txt", f"/assets/{outside}"]:
        assert office.request("GET", path).status == 404, path
    asked = office.request("POST", "/api/search", {"query": "What is the safe's code?", "source": str(outside)})
    assert asked.status in (400, 404) and "4417." not in asked.text

    office.upload("kept.txt", "Some words.", "dock")
    upload = Path(office.documents()["kept.txt"]["source"])
    climbed = upload.parent.joinpath(*[".."] * len(upload.parent.relative_to(office.folder).parts), outside.name)
    for source in [outside, climbed]:
        assert office.request("DELETE", "/api/documents?" + urlencode({"source": source})).status in (400, 404)
    assert outside.read_text() == "The safe's code is 4417."
    office.call("DELETE", "/api/documents?" + urlencode({"source": upload}))


def test_the_data_folder_is_private(office: Daemon) -> None:
    office.upload("private.txt", "Some words.", "dock")
    paths = [office.data, *office.data.rglob("*")]
    assert {"ragwell.db", "daemon.sock", "private.txt"} <= {path.name for path in paths}
    assert {path: stat.filemode(path.stat().st_mode) for path in paths if path.stat().st_mode & 0o077} == {}
    office.call("DELETE", "/api/documents?" + urlencode({"source": office.documents()["private.txt"]["source"]}))


def test_beyond_loopback_is_refused_without_a_key(new_daemon: DaemonFactory) -> None:
    refused = new_daemon(toy=True).run("serve", "--listen=0.0.0.0:0")
    assert refused.returncode in (1, 2) and "keys add" in refused.stderr and refused.stdout == ""


def test_tls_is_served_and_each_key_has_its_own_rate(new_daemon: DaemonFactory) -> None:
    office = new_daemon({"serve.requests_per_minute": 10}, toy=True)
    certificate, private_key = office.folder / "certificate.pem", office.folder / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=ragwell -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", private_key], check=True, capture_output=True)
    office.settings |= {"serve.tls_certificate": certificate, "serve.tls_key": private_key}
    office.tls = ssl.create_default_context(cafile=certificate)
    eager, patient = office.add_key("eager"), office.add_key("patient")
    office.start()
    assert office.url.startswith("https://127.0.0.1:")

    replies = [office.request("GET", "/api/me", key=eager) for _ in range(25)]
    assert [reply.status for reply in replies[:10]] == [200] * 10
    assert_told_to_retry(next(reply for reply in replies if reply.status != 200))
    assert office.get("/api/me", key=patient)["name"] == "patient"

    office.tls = ssl.create_default_context()
    with pytest.raises(ssl.SSLCertVerificationError):
        office.get("/health")
