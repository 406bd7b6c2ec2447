"""The web page, in Chromium, on the real daemon."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pytest
from harness import SAMPLE_DOCS, TESTS, Daemon, DaemonFactory
from pages import (
    PHONE,
    WIDTHS,
    Opener,
    ask,
    assert_fits,
    assert_plain_words,
    assert_uncovered,
    button,
    confirm,
    correct,
    drop,
    follow,
    go_to,
    press,
    rows,
    send,
    sign_in,
    tab_to,
)
from playwright.sync_api import Locator, expect

BAY_4 = "When does bay 4 close?"
BAY_4_QUOTE = "Bay 4 closes at 17:40."
LONG_QUESTION = "Explain how the vehicle ramp is raised and lowered."
MARKUP = "<img src=x onerror=alert(1)>"
VIEWS = ["chat", "conversations", "history", "documents", "overview", "review", "runs", "adapters", "people"]


@dataclass
class Office:
    """A daemon with keys and two collections, of which the reader may see only `staff`."""

    daemon: Daemon
    admin_key: str
    reader_key: str


@pytest.fixture(scope="module")
def office() -> Iterator[Office]:
    with Daemon({"answer.short_tokens": 24}) as daemon:
        keys = daemon.add_key("ada", "admin"), daemon.add_key("rex", "reader", ["staff"])
        daemon.key = keys[0]
        daemon.start()
        daemon.upload("boiler.txt", "The boiler is serviced every March.", "staff")
        daemon.upload("safe.txt", "The code of the safe is 7391.", "board")
        yield Office(daemon, *keys)


def test_an_unverified_answer_grows_in_pieces_and_can_be_stopped(new_daemon: DaemonFactory, open_page: Opener) -> None:
    daemon = new_daemon({"answer.min_confidence": 0})
    daemon.cli("add", SAMPLE_DOCS / "dock.md")
    page = open_page(daemon.start())
    # The page presses Stop itself at the first piece, since an answer may end before a click from here arrives.
    watcher = page.evaluate_handle(
        """() => {
            const watcher = {drafts: [], stops: false};
            new MutationObserver(() => {
                const draft = document.querySelector("[aria-busy] .answer")?.textContent;
                if (draft) watcher.drafts.push(draft);
                if (draft && watcher.stops) document.querySelector("#stop").click();
            }).observe(document.body, {childList: true, subtree: true});
            return watcher;
        }"""
    )
    answer = ask(page, LONG_QUESTION).locator(".answer").inner_text()
    drafts = watcher.json_value()["drafts"]
    assert len(set(drafts)) > 1 and answer.startswith(drafts[0].strip())

    button(page, "New chat").click()
    watcher.evaluate("watcher => watcher.stops = true")
    turn = send(page, LONG_QUESTION)
    expect(turn).to_contain_text("Stopped.")
    expect(button(page, "Stop")).to_be_hidden()
    watcher.evaluate("watcher => watcher.stops = false")
    button(turn, "Try again").click()
    expect(button(turn, "Good answer")).to_be_visible()


def test_a_question_carries_the_last_three_exchanges(daemon: Daemon, open_page: Opener) -> None:
    page = open_page(daemon)
    questions = [f"What is the capital of {land}?" for land in ("Peru", "Chad", "Laos", "Fiji")]
    for question in questions:
        ask(page, question)
    refusal = page.get_by_role("article").first
    expect(refusal.get_by_role("heading", name="Closest passages, which are not an answer")).to_be_visible()
    expect(refusal.locator(".citation").first).to_be_visible()
    with page.expect_request("/api/ask") as sent:
        ask(page, BAY_4)
    body: Any = sent.value.post_data_json
    assert [turn["role"] for turn in body["history"]] == ["user", "assistant"] * 3
    assert [turn["content"] for turn in body["history"][::2]] == questions[1:]


def test_a_question_is_asked_about_an_attached_image(office: Office, open_page: Opener) -> None:
    page = open_page(office.daemon, key=office.reader_key, viewport=PHONE)
    with page.expect_file_chooser() as choice:
        press(page, button(page, "Attach a file or an image"))
    choice.value.set_files([TESTS / "pictures/circle.png", TESTS / "pictures/triangle.png"])
    press(page, button(page, "Remove circle.png"), "Shift+Tab")
    turn = ask(page, "What color is the shape?")
    expect(turn).to_contain_text("read from an image")
    expect(turn).to_contain_text("green", ignore_case=True)
    expect(turn.get_by_role("img", name="triangle.png")).not_to_have_js_property("naturalWidth", 0)
    button(page, "New chat").click()
    expect(button(page, "Remove triangle.png")).to_have_count(0)
    follow(page, "History")
    past = page.get_by_role("article").first
    for viewport in WIDTHS:
        page.set_viewport_size(viewport)
        page.reload()
        expect(past).to_contain_text("read from an image")
        expect(past.get_by_role("img", name="An attached image")).not_to_have_js_property("naturalWidth", 0)
        assert_fits(page)


def test_a_cited_figure_or_table_is_shown(new_daemon: DaemonFactory, open_page: Opener) -> None:
    daemon = new_daemon({"parsing.tesseract": ""})
    daemon.write("bays.csv", f"Bay,Keeper\n4,Ingrid\n5,Tomasz | {MARKUP}\n")
    daemon.cli("add", "bays.csv", TESTS / "pictures/report.pdf")
    daemon.cli("reindex", "--pictures")
    key = daemon.add_key("ada", "admin")
    daemon.key = key
    page = open_page(daemon.start(), key=key)

    def open_citation(question: str, right: str, name: str) -> Locator:
        # A correction is cited like any answer, and does not depend on the model.
        daemon.cli("feedback", daemon.ask(question)["id"], "down", "--correction", right)
        ask(page, question).get_by_role("button", name=name).first.click()
        return page.get_by_role("dialog", name=name)

    figure = open_citation("What is carried by the night ferry?", "Lorries", "report.pdf").get_by_role("img")
    expect(figure).not_to_have_js_property("naturalWidth", 0)
    button(page, "Close").click()
    table = open_citation("Who is the keeper of bay 4?", "Ingrid", "bays.csv").get_by_role("table")
    expect(table.get_by_role("columnheader")).to_have_text(["Bay", "Keeper"])
    expect(table.get_by_role("cell")).to_have_text(["4", "Ingrid", "5", f"Tomasz | {MARKUP}"])
    expect(table.locator("mark")).to_have_text(["4", "Ingrid"])


def test_the_keyboard_alone_asks_opens_the_marked_quote_and_rates(daemon: Daemon, open_page: Opener) -> None:
    # Short, so that the conversation scrolls under the bars.
    page = open_page(daemon, viewport={"width": 900, "height": 360})
    expect(page.get_by_role("textbox", name="Question")).to_be_focused()
    page.keyboard.type(BAY_4 + "\n")
    citation = page.get_by_role("button", name=BAY_4_QUOTE)
    expect(citation).to_contain_text("dock.md")

    tab_to(page, citation, "Shift+Tab")
    page.keyboard.press("Enter")
    passage = page.get_by_role("dialog", name="dock.md")
    expect(passage.locator("mark")).to_have_text(BAY_4_QUOTE)
    expect(passage).to_contain_text("Bay 1 is kept for ambulances")
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()

    thumb = button(page, "Good answer")
    tab_to(page, thumb)
    for pressed, rating in (("true", "up"), ("false", None)):
        page.keyboard.press("Space")
        expect(thumb).to_have_attribute("aria-pressed", pressed)
        assert daemon.get("/api/history")["answers"][0]["rating"] == rating
    tab_to(page, button(page, "Correct it"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("The right answer")).to_be_focused()
    assert_uncovered(page.get_by_label("The right answer"))

    tab_to(page, page.get_by_role("link", name="Documents"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1, name="Documents")).to_be_focused()
    tab_to(page, page.get_by_label("Filter documents"))
    page.keyboard.type("cafe")
    expect(rows(page, "Documents")).to_have_count(1)
    tab_to(page, button(page, "Delete cafe.md"))
    page.keyboard.press("Enter")
    expect(button(page.get_by_role("alertdialog"), "Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(page, "Delete cafe.md")).to_be_focused()
    assert "cafe.md" in daemon.documents()


def test_dark_mode_follows_the_system(daemon: Daemon, open_page: Opener) -> None:
    page = open_page(daemon)

    def brightness(name: str) -> int:
        colour = page.evaluate("name => getComputedStyle(document.body)[name]", name)
        return sum(map(int, re.findall(r"\d+", colour))) // 3

    assert brightness("color") < 60 and brightness("backgroundColor") > 200
    page.emulate_media(color_scheme="dark")
    assert brightness("color") > 200 and brightness("backgroundColor") < 60


def test_a_reader_signs_in_sees_only_their_part_and_signs_out(office: Office, open_page: Opener) -> None:
    office.daemon.ask("What is the code of the safe?")
    page = open_page(office.daemon, "runs", key="wrong")
    expect(page.get_by_text("That key is not accepted.")).to_be_visible()
    sign_in(page, office.reader_key)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Chat", "Documents"])
    expect(page.get_by_role("heading", level=1)).to_have_text("Chat")

    ask(page, "In which month is the boiler serviced?")
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("History")
    expect(page.get_by_role("article").first).to_contain_text("In which month")
    assert "the safe" not in page.content()

    go_to(page, "documents")
    page.reload()
    expect(rows(page, "Documents")).to_have_text([re.compile("boiler.txt")])
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)

    button(page, "Sign out").click()
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0 and "boiler" not in page.content()


def test_a_removed_key_leads_back_to_signing_in(office: Office, open_page: Opener) -> None:
    page = open_page(office.daemon, "documents", office.daemon.add_key("guest"))
    expect(rows(page, "Documents").first).to_be_visible()
    office.daemon.cli("keys", "remove", "guest")
    page.get_by_role("link", name="Chat").click()
    expect(page.get_by_text("That key is not accepted.")).to_be_visible()


def test_a_readers_correction_waits_for_an_admin(office: Office, open_page: Opener) -> None:
    question = "When is the boiler serviced?"
    reader, admin = (open_page(office.daemon, key=key) for key in (office.reader_key, office.admin_key))
    for verdict, correction in (("Reject", "Never"), ("Approve", "Every April")):
        turn = ask(reader, question)
        expect(turn).not_to_contain_text("A person corrected")
        correct(turn, correction)
        expect(turn).to_contain_text("waits for an admin")
        button(reader, "New chat").click()

        go_to(admin, "chat")
        go_to(admin, "review")
        button(admin.get_by_role("article").filter(has_text=correction), verdict).click()
        if verdict == "Reject":
            button(admin.get_by_role("alertdialog"), verdict).click()
        expect(admin.get_by_text("No correction is waiting.")).to_be_visible()
    turn = ask(reader, question)
    expect(turn.locator(".answer")).to_have_text("Every April")
    expect(turn).to_contain_text("A person corrected")


def test_a_second_press_acts_on_nothing_else(new_daemon: DaemonFactory, open_page: Opener) -> None:
    daemon = new_daemon(toy=True).start()
    daemon.upload("lockers.txt", "Locker 3 is on deck 3.", "dock")
    first, _ = daemon.teach("aft"), daemon.teach("bow")
    daemon.key, reader = daemon.add_key("ada", "admin"), daemon.add_key("rex")
    for number in range(4):
        answer_id = daemon.ask(f"Where is locker {number}?", key=reader)["id"]
        daemon.post("/api/feedback", {"answer_id": answer_id, "rating": "down", "correction": "Deck 3"}, key=reader)
    page = open_page(daemon, "review", daemon.key)

    def press_twice(name: str, outcome: str) -> None:
        """The second press comes when the page has been drawn anew, and is given time to act."""
        button(page, name).first.click()
        page.get_by_text(outcome).wait_for()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        expect(page.locator("[aria-disabled]")).to_have_count(0)

    press_twice("Approve", "Correction approved.")
    assert len(daemon.get("/api/corrections")["pending"]) == 3
    go_to(page, "adapters")
    press_twice("Roll back", "now answers")
    assert daemon.get("/api/adapters")["active"] == first

    go_to(page, "history")
    turn = page.get_by_role("article").filter(has_text="locker 0")
    button(turn, "Bad answer").click()
    expect(turn).to_contain_text("Rating withdrawn.")
    assert daemon.ask("Where is locker 0?")["answer"] == "Deck 3"

    go_to(page, "documents")
    drop(page, {"lockers.txt": "Locker 3 is on deck 5."})
    button(page.get_by_role("alertdialog", name="Replace lockers.txt?"), "Replace").click()
    expect(rows(page, "Uploads")).to_contain_text("Updated")
    assert [one["collection"] for one in daemon.get("/api/documents")["documents"]] == ["dock"]


def test_files_are_dropped_chosen_scoped_kept_out_and_deleted(office: Office, open_page: Opener) -> None:
    page = open_page(office.daemon, "documents", office.admin_key)
    page.get_by_label("Into collection").fill("yard")
    drop(page, {"broken.pdf": "not a PDF", "crane & hook #2.txt": "The crane is painted orange."})
    confirm(page, "Start it")
    expect(rows(page, "Uploads")).to_have_text([re.compile("broken.pdf.+Not added"), re.compile("crane.*Added")])
    with page.expect_file_chooser() as chooser:
        button(page, "Choose files").click()
    chooser.value.set_files(TESTS / "formats/dock.docx")
    page.get_by_label("Filter documents").fill("yard")
    expect(rows(page, "Documents")).to_have_text([re.compile("crane & hook #2.txt"), re.compile("dock.docx")])

    expect(rows(page, "Collections").filter(has_text="yard")).to_contain_text("2 documents")
    expect(page.get_by_label("Learn from yard")).not_to_be_checked()
    page.get_by_label("Learn from yard").check()
    expect(page.get_by_text("Runs will learn from yard.")).to_be_visible()
    page.get_by_label("Learn from yard").uncheck()
    expect(page.get_by_text("yard is kept out of training.")).to_be_visible()
    collections = office.daemon.get("/api/collections")["collections"]
    assert [one["name"] for one in collections if one["training"]] == ["staff"]

    go_to(page, "chat")
    for collection, expected in (("board", "do not say"), ("yard", "orange")):
        page.get_by_label("Collection to search").select_option(collection)
        expect(ask(page, "What colour is the crane painted?")).to_contain_text(expected)
        button(page, "New chat").click()

    go_to(page, "documents")
    button(page, "Delete crane & hook #2.txt").click()
    button(page.get_by_role("alertdialog"), "Delete").click()
    expect(rows(page, "Documents")).to_have_count(1)
    assert "crane & hook #2.txt" not in office.daemon.documents()


def test_markup_stays_text(office: Office, open_page: Opener) -> None:
    page = open_page(office.daemon, "documents", office.admin_key)
    drop(page, {f"{MARKUP}.txt": f"The lighthouse keeper is called Morwenna. {MARKUP} She feeds the gulls."})
    expect(rows(page, "Documents").filter(has_text=MARKUP)).to_be_visible()

    go_to(page, "chat")
    question = f"What is the lighthouse keeper called? {MARKUP}"
    turn = ask(page, question)
    turn.get_by_role("button", name=f"{MARKUP}.txt").first.click()
    expect(page.get_by_role("dialog", name=f"{MARKUP}.txt").locator("#passage-text")).to_contain_text(MARKUP)
    button(page, "Close").click()
    correct(turn, MARKUP)
    button(page, "New chat").click()
    expect(ask(page, question).locator(".answer")).to_have_text(MARKUP)
    for view in ("conversations", "history", "overview", "review"):
        go_to(page, view)
        expect(page.locator(f"#{view}-view")).to_contain_text(MARKUP)
    expect(page.locator("main img:not(.thumbnail), dialog img")).to_have_count(0)


def test_every_view_fits_a_phone(office: Office, open_page: Opener) -> None:
    word = "Llanfair" * 12
    office.daemon.upload(f"{word}.txt", f"The station cat is called Biscuit. It lives at {word}.", "c" * 40)
    page = open_page(office.daemon, viewport=PHONE)
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    assert_fits(page)
    sign_in(page, office.admin_key)
    ask(page, "What is the station cat called?").get_by_role("button", name=word).first.click()
    assert page.get_by_role("dialog").evaluate("dialog => dialog.scrollWidth") <= PHONE["width"]
    button(page, "Close").click()
    for view in VIEWS:
        go_to(page, view)
        expect(page.locator(f"#{view}-view").locator(".turn, li, .empty").last).to_be_visible()
        assert_fits(page)
        assert_plain_words(page)
