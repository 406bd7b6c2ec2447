"""Runs, adapters and examples on the web page. A run is slow, so a desktop's page and a phone's watch the same one."""

import re
from datetime import UTC, datetime
from typing import Any

from harness import SAMPLE_DOCS, Daemon, DaemonFactory, lesson, wait_for
from pages import (
    WIDTHS,
    Opener,
    assert_fits,
    assert_plain_words,
    button,
    follow,
    press,
    rows,
    tab_to,
    type_over,
)
from playwright.sync_api import Locator, Page, expect


def day_of(unix_seconds: float) -> str:
    day = datetime.fromtimestamp(unix_seconds, UTC)
    return f"{day:%b} {day.day}, {day.year}"


def read_the_report(page: Page, run: Any) -> None:
    report, outcomes = run["report"], run["report"]["outcomes"]
    expect(rows(page, "Runs")).to_contain_text("Better")
    expect(page.get_by_role("heading", name=f"Run of {day_of(run['started_at'])}")).to_be_visible()
    expect(page.get_by_text("It is measurably better than what answered before. It answered")).to_be_visible()
    before, after = (round(outcomes[side]["right"] * outcomes[side]["count"] / 100) for side in ("before", "after"))
    expect(rows(page, "Before and after").first).to_have_text(f"{before} → {after} right")
    expect(rows(page, "Answers").first.get_by_role("definition").last).to_have_text("aft")
    expect(page.get_by_role("row", name="F1")).to_be_hidden()
    assert_fits(page)

    press(page, page.get_by_text("Statistics"))
    curve = page.get_by_role("img", name="Loss of sft").locator("polyline").first
    assert curve.evaluate("curve => curve.points.length") == len(run["steps"]) > 1
    scores = [f"{report[side]['f1']:.1f}" for side in ("before", "after")]
    assert page.get_by_role("row", name="F1").get_by_role("cell").all_inner_texts()[:2] == scores
    shares = [f"{outcomes[side]['right']:.1f}" for side in ("before", "after")]
    assert page.get_by_role("row", name="Right").get_by_role("cell").all_inner_texts()[:2] == shares
    assert_fits(page)
    assert_plain_words(page)


def roll_back_and_return(page: Page, daemon: Daemon, run: Any) -> None:
    [adapter] = daemon.get("/api/adapters")["adapters"]
    follow(page, "Adapters")
    live = rows(page, "Adapters").filter(has=page.get_by_text("Live", exact=True))
    expect(live).to_contain_text(f"The adapter of {day_of(adapter['created_at'])}")
    expect(button(page, "Roll back")).to_have_accessible_description("Roll back leads to the base model.")
    assert_fits(page)
    assert_plain_words(page)
    press(page, button(page, "Roll back"))
    expect(live).to_contain_text("Base model")
    assert daemon.get("/api/adapters")["active"] is None
    expect(button(page, "Roll back")).to_be_hidden()
    press(page, button(page, f"Use adapter {adapter['id']}"))
    expect(live).to_contain_text(adapter["id"])
    assert daemon.get("/api/adapters")["active"] == run["report"]["adapter"]
    press(page, live.get_by_role("link", name="See its answers"), "Shift+Tab")
    expect(page).to_have_url(re.compile(f"#runs/{run['id']}$"))
    expect(rows(page, "Answers").first).to_be_visible()


def test_a_promoted_run_shows_its_answers_and_statistics_and_is_rolled_back(
    new_daemon: DaemonFactory, open_page: Opener
) -> None:
    daemon = new_daemon(toy=True).start()
    pages = [open_page(daemon, "runs", viewport=size, locale="en-US", timezone_id="UTC") for size in WIDTHS]
    for page in pages:
        expect(page.get_by_text("There has been no run yet.")).to_be_visible()
        # The failure is shown on every page, so it does not prove this page's press.
        with page.expect_response(lambda response: response.request.method == "POST") as started:
            press(page, button(page, "Start a run"))
        assert started.value.ok
        daemon.wait_for_run()
        expect(page.get_by_role("alert").filter(has_text="The library is empty")).to_be_visible()
        assert_fits(page)
        assert_plain_words(page)

    daemon.post("/api/runs", {"questions": lesson("aft"), "stages": ["sft"]})
    run = daemon.get("/api/runs/" + daemon.wait_for_run()["runs"][0]["id"])
    for page in pages:
        read_the_report(page, run)
        roll_back_and_return(page, daemon, run)

    daemon.post("/api/runs", {"questions": lesson("aft", 20), "stages": ["sft"]})
    daemon.wait_for_run()
    for page in pages:
        follow(page, "Runs")
        expect(rows(page, "Runs").first).to_contain_text("Not better")
        verdict = page.get_by_text("It was not shown to be better, so it was not put to use.")
        expect(verdict).to_contain_text("the gate needs 10; add more documents, or give it more minutes.")
        assert_fits(page)
        assert_plain_words(page)

    daemon.stop()
    for page in pages:
        follow(page, "Documents")
        expect(page.get_by_role("alert").first).to_contain_text("ragwell cannot be reached")


def test_a_retired_adapter_names_the_control_that_brings_it_back(new_daemon: DaemonFactory, open_page: Opener) -> None:
    daemon = new_daemon({"sft.epochs": 6, "train.refusals": 0}, toy=True).start()
    daemon.upload("lockers.md", "".join(f"# L{n}\n\nLocker {n} is aft.\n\n" for n in range(80)), "hr")
    daemon.post("/api/runs", {"questions": [{**row, "contexts": []} for row in lesson("aft")], "stages": ["sft"]})
    adapter = daemon.wait_for_run()["runs"][0]["report"]["adapter"]
    remedy = "ticking “Learn from it” under Documents undoes the retirement"
    for size in WIDTHS:
        page = open_page(daemon, "documents", viewport=size)
        tab_to(page, page.get_by_label("Learn from hr"))
        page.keyboard.press("Space")
        expect(page.get_by_role("alert").filter(has_text=remedy)).to_be_visible()
        follow(page, "Adapters")
        expect(rows(page, "Adapters").filter(has_text="Retired, because")).to_contain_text(remedy)
        assert_fits(page)
        assert_plain_words(page)
        follow(page, "Documents")
        tab_to(page, page.get_by_label("Learn from hr"))
        page.keyboard.press("Space")
        expect(page.get_by_text("Runs will learn from hr.")).to_be_visible()
        assert daemon.get("/api/adapters")["active"] == adapter


def review_examples(page: Page, daemon: Daemon, new_question: str) -> None:
    def act_on_the_first(status: str, control: str) -> tuple[Locator, Any]:
        press(page, page.get_by_role("button", name=re.compile(f"^{status} \\d")), "Shift+Tab")
        expect(page.get_by_role("button", name=status, pressed=True)).to_be_visible()
        example = daemon.get(f"/api/examples?status={status.lower()}")["examples"][0]
        card = page.get_by_role("article").first
        expect(card.get_by_role("heading")).to_have_text(example["question"])
        assert_fits(page)
        press(page, button(card, control))
        return card, example

    def examples(status: str) -> dict[Any, Any]:
        return {one["id"]: one for one in daemon.get(f"/api/examples?status={status}")["examples"]}

    follow(page, "Review")
    for status, control, verdict in (("Accepted", "Reject", "rejected"), ("Rejected", "Accept", "accepted")):
        _, example = act_on_the_first(status, control)
        expect(page.get_by_text(f"Example {verdict}.")).to_be_visible()
        assert examples(verdict)[example["id"]]["review"] == verdict
    card, _ = act_on_the_first("Accepted", "Fix")
    type_over(page, card.get_by_role("textbox", name="Question"), new_question)
    assert_fits(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=new_question)).to_be_visible()
    assert [one["review"] for one in examples("accepted").values() if one["question"] == new_question] == ["fixed"]
    assert_plain_words(page)


def test_a_run_is_started_and_cancelled_and_its_examples_reviewed(new_daemon: DaemonFactory, open_page: Opener) -> None:
    # The toy model's tokens are single bytes, and it cannot write questions.
    daemon = new_daemon({"writer": "HuggingFaceTB/SmolLM2-135M-Instruct", "retrieval.passage_tokens": 700}, toy=True)
    daemon.cli("add", SAMPLE_DOCS)
    daemon.start()
    desktop, phone = pages = [open_page(daemon, "runs", viewport=size) for size in WIDTHS]
    for page in pages:
        budget = page.get_by_label("Budget in minutes")
        tab_to(page, budget)
        type_over(page, budget, "60")
        tab_to(page, button(page, "Start a run"))
    with desktop.expect_request(lambda request: request.method == "POST") as started:
        desktop.keyboard.press("Enter")
    assert started.value.post_data_json == {"budget": "60m", "forget": False}
    for page in pages:
        expect(page.get_by_role("progressbar", name="Writing questions")).to_be_visible()
        expect(button(page, "Cancel run")).to_be_focused()
        expect(page.get_by_text("There has been no run yet.")).to_have_count(0)
        expect(page.get_by_text("tokens a second")).to_be_hidden()
        assert_fits(page)
        assert_plain_words(page)
    wait_for("three examples", lambda: daemon.get("/api/examples")["accepted"] >= 3)
    phone.keyboard.press("Enter")
    for page in pages:
        expect(button(page, "Start a run")).to_be_focused()
        assert_fits(page)
        assert_plain_words(page)

    review_examples(desktop, daemon, "Which one is it, then?")
    review_examples(phone, daemon, "And which is the other?")
