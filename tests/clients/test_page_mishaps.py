"""Slips, and work in two views at once, on the web page."""

from collections.abc import Iterator

import pytest
from harness import Daemon
from pages import (
    Opener,
    ask,
    assert_fits,
    assert_uncovered,
    at_both_widths,
    button,
    confirm,
    correct,
    drop,
    go_to,
    rows,
)
from playwright.sync_api import expect

BOILER = "When is the boiler serviced?"


@pytest.fixture(scope="module")
def office() -> Iterator[Daemon]:
    with Daemon() as daemon:
        daemon.key = daemon.add_key("ada", "admin")
        daemon.start()
        daemon.upload("boiler.txt", "The boiler is serviced every March.", "staff")
        yield daemon


def test_a_mistyped_collection_is_not_started_unasked(office: Daemon, open_page: Opener) -> None:
    page = open_page(office, "documents", office.key)
    page.get_by_label("Into collection").fill("staf")
    drop(page, {"lift.txt": "The lift takes six people."})
    expect(page.get_by_role("alertdialog", name="Start the collection “staf”?")).to_contain_text("staff")
    button(page.get_by_role("alertdialog"), "Cancel").click()
    page.get_by_label("Into collection").fill("Staff")
    drop(page, {"lift.txt": "The lift takes six people."})
    expect(rows(page, "Uploads")).to_contain_text("Added")
    assert office.documents()["lift.txt"]["collection"] == "staff"


@at_both_widths
def test_a_gap_names_its_scope_and_closes_when_a_new_document_answers_it(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    locker = viewport["width"]
    question = f"What is the code of locker {locker}?"
    assert office.ask(question, collection="staff")["refused"]
    page = open_page(office, "overview", office.key, viewport=viewport)
    gap = rows(page, "Unanswered questions").filter(has_text=question)
    expect(gap).to_contain_text("Asked of the collection staff")
    assert_fits(page)
    office.upload(f"locker-{locker}.txt", f"The code of locker {locker} is 7391.", "staff")
    button(page, f"Ask again: {question}").click()
    expect(button(page, "Good answer")).to_be_visible()
    expect(page.get_by_role("article").locator(".answer")).to_contain_text("7391")
    go_to(page, "overview")
    expect(rows(page, "Answered questions").filter(has_text=question)).to_be_visible()
    expect(gap).to_have_count(0)


@at_both_widths
def test_a_failed_download_is_explained_inside_its_dialog(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    page = open_page(office, key=office.key, viewport=viewport)
    ask(page, BOILER).locator(".citation").first.click()
    page.route("**/api/documents/file?*", lambda route: route.abort())
    dialog = page.get_by_role("dialog")
    button(dialog, "Download the file").click()
    expect(dialog.get_by_role("alert")).to_contain_text("cannot be reached")
    assert_uncovered(button(dialog, "Dismiss"))


def test_the_chat_drops_a_correction_that_was_withdrawn_elsewhere(office: Daemon, open_page: Opener) -> None:
    question = "Who mends the clock?"
    page = open_page(office, key=office.key)
    correct(ask(page, question), "Ingrid")
    go_to(page, "review")
    button(page, f"Withdraw: {question}").click()
    confirm(page, "Withdraw")
    expect(page.get_by_text("Correction withdrawn.")).to_be_visible()
    go_to(page, "chat")
    expect(button(page.get_by_role("article"), "Correct it")).to_be_visible()
    expect(page.locator(".correction")).to_have_count(0)


def test_typing_survives_a_new_collection_and_another_conversation(office: Daemon, open_page: Opener) -> None:
    page = open_page(office, "people", office.key)
    form = page.locator("#key-form")
    form.get_by_label("Name").fill("Rex")
    form.get_by_label("Ask about some collections").check()
    form.get_by_label("staff").check()
    office.upload("safe.txt", "The safe is in the cellar.", "board")

    go_to(page, "chat")
    turn = ask(page, BOILER)
    button(turn, "Correct it").click()
    turn.get_by_label("The right answer").fill("Half typed")
    conversation = page.url
    button(page, "New chat").click()

    go_to(page, "people")
    expect(form.get_by_label("board")).not_to_be_checked()
    expect(form.get_by_label("staff")).to_be_checked()
    expect(form.get_by_label("Name")).to_have_value("Rex")
    page.goto(conversation)
    expect(page.get_by_role("article").get_by_label("The right answer")).to_have_value("Half typed")
