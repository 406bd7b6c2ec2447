"""ragwell's own routes. Each request and reply here is also checked against the OpenAPI description."""

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pytest
from description import DescribedDaemon, check_reply, description, operations
from harness import SAMPLE_DOCS, TESTS, Daemon, Reply, lesson, wait_for
from jsonschema import ValidationError
from openapi_spec_validator import validate
from page_types import PAGE_TYPES, generate_page_types
from prometheus_client.openmetrics.parser import text_string_to_metric_families

BAY_4 = "When does bay 4 close?"
LOCKER_3 = "Where is locker 3?"


@pytest.fixture(scope="module")
def toy() -> Iterator[Daemon]:
    with DescribedDaemon(toy=True) as described:
        described.write("docs/dock.md", "# Dock\n\nThe ramp is greased on Mondays. Bay 4 closes at 17:40.\n")
        described.write("docs/lockers.txt", "Locker 3 is on deck 3.")
        described.cli("add", "docs")
        yield described.start()


def test_the_description_is_valid_and_served(toy: Daemon) -> None:
    validate(description())
    assert toy.get("/openapi.json") == description()
    me = {"name": None, "role": "admin", "collections": ["default"], "keys": False}
    assert toy.get("/api/me") == me | {"version": description()["info"]["version"]}


def test_a_reply_that_strays_from_the_description_is_noticed(toy: Daemon) -> None:
    reply = toy.request("GET", "/api/me")
    nameless = {field: value for field, value in reply.json.items() if field != "name"}
    for body in [nameless, reply.json | {"age": 3}, reply.json | {"role": "guest"}]:
        with pytest.raises(ValidationError):
            check_reply("GET", "/api/me", None, Reply(200, reply.headers, json.dumps(body).encode()))


def test_the_page_s_types_are_those_of_the_description() -> None:
    assert PAGE_TYPES.read_text() == generate_page_types(), "run `make page-types`"


def test_every_described_route_is_served_and_no_other_method(toy: Daemon) -> None:
    assert toy.request("GET", "/api/nonesuch").status == 404
    for operation in operations():
        reply = operation.try_on(toy)
        where = f"{operation.method} {operation.template}: {reply.status} {reply.text[:200]}"
        if "requestBody" in operation.details:
            assert reply.status == 400, where
        elif "{" in operation.template:
            assert reply.status == 404, where
        else:
            assert reply.status in (200, 400, 409), where
        assert toy.request("PATCH", re.sub(r"\{\w+\}", "999", operation.template)).status == 405, where


def test_the_page_s_assets_are_served(toy: Daemon) -> None:
    assets = re.findall(r'(?:src|href)="/?(assets/[^"]+)"', toy.request("GET", "/").text)
    media_types = {toy.request("GET", f"/{asset}").headers.get_content_type() for asset in assets}
    assert {"text/css", "text/javascript"} <= media_types and "application/json" not in media_types


def test_the_openai_routes_are_as_described(toy: Daemon) -> None:
    assert toy.get("/v1/models/ragwell") in toy.get("/v1/models")["data"]
    for model in ["ragwell", "ragwell-sources", "ragwell-chat"]:
        request = {"model": model, "messages": [{"role": "user", "content": BAY_4}], "max_tokens": 4}
        usage = toy.post("/v1/chat/completions", request)["usage"]
        streamed = request | {"stream": True, "stream_options": {"include_usage": True}}
        chunks = list(toy.events("POST", "/v1/chat/completions", streamed))
        assert chunks[-1]["usage"]["total_tokens"] == usage["total_tokens"]
        assert toy.request("POST", "/v1/chat/completions", streamed).text.endswith("data: [DONE]\n\n")
    for encoding, length in [("float", 384), ("base64", 2048)]:
        embedded = toy.post("/v1/embeddings", {"input": BAY_4, "encoding_format": encoding})
        assert len(embedded["data"][0]["embedding"]) == length


def test_an_answer_is_the_same_whole_or_streamed_and_quotes_its_passage(daemon: Daemon) -> None:
    reply = daemon.request("POST", "/api/ask", {"question": BAY_4})
    check_reply("POST", "/api/ask", {"question": BAY_4}, reply)
    whole = reply.json
    assert "17:40" in whole["answer"] and whole["usage"]["prompt_tokens"] > whole["usage"]["generated_tokens"] > 0
    citation = next(one for one in whole["citations"] if one["quote"] == "Bay 4 closes at 17:40.")
    assert citation["quote"] in citation["passage"] and "Loading bays" in citation["title"]

    *pieces, last = daemon.events("POST", "/api/ask", {"question": BAY_4, "stream": True})
    assert "".join(piece["text"] for piece in pieces).strip() == whole["answer"]
    assert (last["answer"]["answer"], last["answer"]["citations"]) == (whole["answer"], whole["citations"])
    assert daemon.get("/api/history?limit=1")["answers"][0]["citations"] == whole["citations"]


def test_a_refusal_shows_the_closest_passages_in_the_reply_and_the_terminal(toy: Daemon) -> None:
    question = "Who painted the Mona Lisa?"
    reply = toy.ask(question)
    assert (reply["answer"], reply["citations"]) == ("The documents do not say.", [])
    best = reply["closest"][0]
    heading = "Closest passages, which are not an answer:"
    opening = f'The documents do not say.\n\n  {heading}\n\n  "{best["quote"]}"\n  {best["source"]}'
    assert toy.run("ask", question).stdout.startswith(opening)


def test_a_follow_up_is_searched_with_its_history(daemon: Daemon) -> None:
    history = [
        {"role": "user", "content": "What is the terminal cafe called?"},
        {"role": "assistant", "content": "The Salt Spoon."},
    ]
    citations = daemon.ask("When does it close?", history=history)["citations"]
    assert citations[0]["source"] == str(SAMPLE_DOCS / "cafe.md")


def test_search_takes_a_limit_and_a_source(toy: Daemon) -> None:
    def found(**options: object) -> list[str]:
        return [Path(hit["source"]).name for hit in toy.post("/api/search", {"query": BAY_4, **options})["hits"]]

    assert found() == ["dock.md", "lockers.txt"]
    assert found(limit=1) == ["dock.md"]
    assert found(source=str(toy.folder / "docs/lockers.txt")) == ["lockers.txt"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/ask", {}),
        ("/api/ask", {"question": " "}),
        ("/api/ask", {"question": "word " * 3000}),
        ("/api/ask", {"question": BAY_4, "style": "florid"}),
        ("/api/search", {"query": BAY_4, "limit": -1}),
        ("/api/feedback", {"answer_id": "x", "rating": "sideways"}),
        ("/api/runs", {"budget": "soon"}),
        ("/api/runs", {"questions": [{"answers": ["aft"]}]}),
        ("/api/runs", {"questions": lesson("aft"), "stages": ["polish"]}),
        ("/v1/rerank", {"query": BAY_4, "documents": ["word"] * 1001}),
    ],
)
def test_bad_input_is_a_400(toy: Daemon, path: str, body: object) -> None:
    reply = toy.request("POST", path, body)
    assert (reply.status, reply.json["error"]["type"]) == (400, "invalid_request_error")


def test_an_unknown_id_is_a_404(toy: Daemon) -> None:
    for path, body in [
        ("/api/feedback", {"answer_id": "nonesuch", "rating": "up"}),
        ("/api/adapters/use", {"id": "nonesuch"}),
        ("/api/examples/99999", {"verdict": "accept"}),
    ]:
        assert toy.request("POST", path, body).status == 404, path


def test_rerank_puts_the_best_first(toy: Daemon) -> None:
    documents = ["Lentil pie is vegan.", {"text": "Bay 4 closes at 17:40."}, "Bay 2 takes coaches."]
    results = toy.post("/v1/rerank", {"query": BAY_4, "documents": documents})["results"]
    assert [result["index"] for result in results] == [1, 2, 0]
    assert results[0]["relevance_score"] > 0.9 and results[2]["relevance_score"] < 0.01
    best = toy.post("/v1/rerank", {"query": BAY_4, "documents": documents, "top_n": 1, "return_documents": True})
    assert best["results"] == [results[0] | {"document": {"text": "Bay 4 closes at 17:40."}}]


def test_an_upload_is_searched_replaced_and_deleted(toy: Daemon) -> None:
    def best_text() -> str:
        return str(toy.post("/api/search", {"query": "What does the crane lift?"})["hits"][0]["text"])

    name = "crane notes é.txt"
    assert toy.upload(name, "The crane lifts nine tonnes.", "yard")["added"] == 1
    document = toy.documents()[name]
    assert (document["collection"], document["uploaded"], document["chunks"]) == ("yard", True, 1)
    assert toy.documents()["dock.md"]["uploaded"] is False and "nine tonnes" in best_text()
    assert toy.upload(name, "The crane lifts nine tonnes.", "yard")["unchanged"] == 1
    assert toy.upload(name, "The crane lifts four tonnes.", "yard")["updated"] == 1
    assert "four tonnes" in best_text()

    assert toy.call("DELETE", "/api/documents?" + urlencode({"source": document["source"]})) == {"removed": 1}
    assert not Path(document["source"]).exists() and "crane" not in best_text()


def test_an_uploaded_pdf_has_pages_and_an_unreadable_file_is_not_kept(toy: Daemon) -> None:
    assert toy.post("/api/documents?name=manual.pdf", (TESTS / "formats/manual.pdf").read_bytes())["added"] == 1
    source = toy.documents()["manual.pdf"]["source"]
    hit = toy.post("/api/search", {"query": BAY_4, "source": source})["hits"][0]
    assert hit["place"] == f"page {hit['page']}"

    locked = (TESTS / "formats/locked.pdf").read_bytes()
    for name, body in [("locked.pdf", locked), ("program.exe", b"MZ\0\0"), ("manual.pdf", b"not a PDF")]:
        assert toy.request("POST", f"/api/documents?name={name}", body).status == 400, name
    assert not [*toy.data.rglob("locked.pdf"), *toy.data.rglob("program.exe")]
    assert toy.get("/api/documents")["failed"] == []
    # A bad replacement does not cost the good file.
    assert Path(source).read_bytes().startswith(b"%PDF") and "manual.pdf" in toy.documents()
    toy.call("DELETE", "/api/documents?" + urlencode({"source": source}))


def test_a_collection_is_kept_out_of_training_and_let_in(toy: Daemon) -> None:
    for training in [False, True]:
        listed = toy.call("PUT", "/api/collections/default", {"training": training})
        assert {"name": "default", "documents": 2, "training": training} in listed["collections"]
        assert toy.get("/api/collections") == listed


def test_history_is_newest_first_and_clearing_keeps_what_was_rated(toy: Daemon) -> None:
    toy.call("DELETE", "/api/history")
    rated, unrated = toy.ask(BAY_4), toy.ask(LOCKER_3)
    assert toy.post("/api/feedback", {"answer_id": rated["id"], "rating": "up"}) == {"recorded": True, "pending": False}
    newest, older = toy.get("/api/history?limit=2")["answers"]
    assert (newest["id"], newest["question"], newest["answer"]) == (unrated["id"], LOCKER_3, unrated["answer"])
    assert (older["id"], older["rating"], newest["rating"], newest["asker"]) == (rated["id"], "up", None, None)
    assert newest["asked_at"] == pytest.approx(time.time(), abs=600)

    assert toy.call("DELETE", "/api/history") == {"deleted": 1}
    assert toy.get("/api/history")["answers"][0]["id"] == rated["id"]


def test_an_admin_s_correction_answers_at_once_until_it_is_withdrawn(toy: Daemon) -> None:
    answer_id = toy.ask(BAY_4)["id"]
    correction = {"answer_id": answer_id, "rating": "down", "correction": "At 17:40."}
    assert toy.post("/api/feedback", correction)["pending"] is False
    *_, last = toy.events("POST", "/api/ask", {"question": BAY_4, "stream": True})
    assert (last["answer"]["answer"], last["answer"]["corrected"]) == ("At 17:40.", True)
    listed = toy.get("/api/corrections")
    assert [(one["question"], one["answer"]) for one in listed["corrections"]] == [(BAY_4, "At 17:40.")]

    toy.post("/api/feedback", {"answer_id": answer_id, "rating": "withdraw"})
    assert toy.ask(BAY_4)["corrected"] is False


def test_a_run_shows_its_progress_and_its_adapter_is_used_and_rolled_back(toy: Daemon) -> None:
    order = {"questions": lesson("aft"), "stages": ["sft"], "budget": "30m"}
    assert toy.request("POST", "/api/runs", order).status == 202
    assert toy.request("POST", "/api/runs", order).status == 409
    *progress, last = toy.events("GET", "/api/runs/live")
    assert last == {"live": None} and progress and all(event["live"]["task"] for event in progress)

    listed = toy.get("/api/runs")
    run = toy.get(f"/api/runs/{listed['runs'][0]['id']}")
    report, adapter = run["report"], run["report"]["adapter"]
    assert (listed["failure"], run["status"], report["promoted"]) == (None, "finished", True)
    assert report["before"]["f1"] < 10 and report["after"]["f1"] > 90
    assert [step["step"] for step in run["steps"]] == list(range(1, report["stages"][0]["steps"] + 1))
    assert run["steps"][-1]["loss"] < run["steps"][0]["loss"] / 4
    assert any(one["expected"] == ["aft"] and one["after"] == "aft" != one["before"] for one in run["samples"])

    def said(**options: Any) -> tuple[bool, str | None]:
        answer = toy.ask(LOCKER_3, **options)
        return answer["answer"] == "aft", answer["adapter"]

    assert toy.get("/api/adapters")["active"] == adapter
    assert (said(), said(adapter="base")) == ((True, adapter), (False, None))
    for model, expected in [("ragwell-chat", adapter), ("ragwell-base", None)]:
        request = {"model": model, "messages": [{"role": "user", "content": LOCKER_3}], "max_tokens": 4}
        assert toy.post("/v1/chat/completions", request)["adapter"] == expected
    assert toy.post("/api/adapters/rollback")["active"] is None
    assert (said(), said(adapter=adapter)) == ((False, None), (True, adapter))
    assert toy.post("/api/adapters/use", {"id": adapter})["active"] == adapter and said() == (True, adapter)
    assert toy.post("/api/adapters/use", {"id": "base"})["active"] is None


def test_improve_reads_what_is_let_in_and_is_cancelled_and_reviewed() -> None:
    # The toy model's tokens are single bytes.
    settings = {"writer": "HuggingFaceTB/SmolLM2-135M-Instruct", "retrieval.passage_tokens": 700}
    with DescribedDaemon(settings, toy=True) as office:
        office.cli("add", SAMPLE_DOCS)
        office.cli("add", office.write("notice.txt", "The ramp is closed today."), "--collection=notices")
        office.start().call("PUT", "/api/collections/default", {"training": False})
        office.post("/api/runs", {"budget": "1h"})
        assert "too little text" in office.wait_for_run()["failure"]

        office.call("PUT", "/api/collections/default", {"training": True})
        office.post("/api/runs", {"budget": "1h"})
        wait_for("examples", lambda: office.get("/api/examples")["examples"] or not office.get("/api/runs")["live"])
        assert office.post("/api/runs/cancel") == {"cancelled": True}
        listed = office.wait_for_run()
        assert (listed["runs"][0]["status"], listed["failure"]) == ("paused", None)
        assert office.get("/api/status")["run"]["running"] is False
        assert office.post("/api/runs/cancel") == {"cancelled": False}

        counts = office.get("/api/examples")
        first, second, *_ = examples = counts["examples"]
        assert counts["accepted"] + counts["doubtful"] + counts["rejected"] == len(examples)
        assert all(one["quote"] in Path(one["source"]).read_text() for one in examples)
        assert office.get("/api/examples?offset=1&limit=1")["examples"] == [second]
        assert office.post(f"/api/examples/{first['id']}", {"verdict": "reject"}) == {"reviewed": 1}
        office.post(f"/api/examples/{second['id']}", {"verdict": "accept", "question": "Which one is it?"})
        rejected, accepted = (
            {one["id"]: one for one in office.get(f"/api/examples?status={status}")["examples"]}
            for status in ("rejected", "accepted")
        )
        assert rejected[first["id"]]["review"] == "rejected" and first["id"] not in accepted
        assert (accepted[second["id"]]["review"], accepted[second["id"]]["question"]) == ("fixed", "Which one is it?")


def test_metrics_parse_and_count_requests_and_tokens(toy: Daemon) -> None:
    def counts() -> list[float]:
        return [
            toy.metric("ragwell_http_requests_total", route="/api/ask", status="200"),
            toy.metric("ragwell_http_requests_total", route="/api/runs/{id}", status="404"),
            toy.metric("ragwell_tokens_total", kind="prompt"),
            toy.metric("ragwell_tokens_total", kind="generated"),
        ]

    before = counts()
    usage = toy.ask(BAY_4)["usage"]
    for path in ["/api/runs/nonesuch", "/nonesuch"]:
        toy.request("GET", path)
    growth = [now - then for now, then in zip(counts(), before, strict=True)]
    assert growth == [1, 1, usage["prompt_tokens"], usage["generated_tokens"]]

    text = toy.request("GET", "/metrics").text
    families = {family.name: family for family in text_string_to_metric_families(text)}
    assert families["ragwell_http_request_seconds"].type == "histogram" and "ragwell_training_step" in families
    assert families["ragwell_questions_in_flight"].samples[0].value == 0
    assert families["ragwell_resident_bytes"].samples[0].value > 10e6
    # A label for each path that anyone tries would grow without bound.
    assert "nonesuch" not in text
    actors = toy.get("/api/status")["actors"]
    restarts = {sample.labels["actor"]: sample.value for sample in families["ragwell_actor_restarts"].samples}
    assert restarts == {actor["name"]: 0 for actor in actors} and {actor["state"] for actor in actors} == {"running"}
