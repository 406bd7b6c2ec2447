"""An office's day on the web page, at desktop and phone width."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import SAMPLE_DOCS, TESTS, Daemon, DaemonFactory
from pages import (
    DESKTOP,
    PHONE,
    Opener,
    ask,
    assert_fits,
    assert_plain_words,
    button,
    correct,
    drop,
    go_to,
    rows,
    sign_in,
    tab_to,
)
from playwright.sync_api import Locator, Page, expect

BAY_4 = "When does bay 4 close?"
STEPS = (
    "# Winch\n\n## Resetting the winch\n\n1. Press the red button.\n2. Wait for <b>ten</b> seconds.\n3. Turn the key.\n"
)
at_both_widths = pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def office() -> Iterator[Daemon]:
    with Daemon({"parsing.tesseract": ""}) as daemon:
        daemon.write("yard/winch.md", STEPS)
        daemon.write("yard/fees-2019.md", "# Mooring fees\n\nA night's mooring costs 12 pounds.")
        daemon.write("yard/fees-2024.md", "# Mooring fees\n\nA night's mooring costs 18 pounds.")
        daemon.write("yard/orders.csv", "Order,Client,Amount\nA1,Bakery,10\nA2,Garage,25\nA3,Bakery,32\n")
        pdfs = [TESTS / "formats/manual.pdf", TESTS / "formats/stamped.pdf"]
        daemon.cli("add", "yard", *pdfs, "--collection=yard")
        daemon.cli("add", SAMPLE_DOCS / "dock.md", SAMPLE_DOCS / "cafe.md", "--collection=staff")
        daemon.key = daemon.add_key("ada", "admin")
        yield daemon.start()


def press(page: Page, control: Locator, key: str = "Tab") -> None:
    tab_to(page, control, key)
    page.keyboard.press("Enter")


def confirm(page: Page, verb: str) -> None:
    press(page, button(page.get_by_role("alertdialog"), verb))


def choose(page: Page, *names: str) -> None:
    press(page, button(page, "Choose documents"))
    for name in names:
        page.get_by_label("Find a document or a folder").fill(name)
        tab_to(page, page.get_by_role("checkbox", name=name).first)
        page.keyboard.press("Space")
    assert_fits(page)
    page.keyboard.press("Escape")


@at_both_widths
def test_a_conversation_survives_a_reload_and_is_found_renamed_and_deleted(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    page = open_page(office, key=office.add_key(f"rex{viewport['width']}"), viewport=viewport)
    ask(page, BAY_4)
    correct(ask(page, "Who painted the Mona Lisa?"), "Leonardo")
    shown = page.locator("#turns").inner_text().replace("Sent. Your correction waits for an admin.", "")
    page.reload()
    expect(page.locator("#turns")).to_have_text(shown, use_inner_text=True)
    expect(ask(page, "How long is the vehicle ramp?")).to_contain_text("32 metres")
    press(page, button(page, "Withdraw correction"), "Shift+Tab")
    confirm(page, "Withdraw")
    expect(page.get_by_text("Correction withdrawn.")).to_be_visible()
    assert office.get("/api/corrections")["pending"] == []

    button(page, "New chat").click()
    suggested = page.get_by_role("group", name="Suggested questions")
    # The `tiny` model may fail to summarise the other collection's files, which have no headings.
    with page.expect_response("**/api/suggestions?collection=staff") as drawn:
        page.get_by_label("Collection to search").select_option("staff")
    expect(suggested.get_by_role("button")).to_have_text([one["question"] for one in drawn.value.json()["suggestions"]])
    page.get_by_role("textbox", name="Question").focus()
    press(page, suggested.get_by_role("button").first, "Shift+Tab")
    expect(button(page, "Good answer")).to_be_visible()
    expect(page.locator(".answer")).not_to_contain_text("do not say")

    page.get_by_role("link", name="Conversations").click()
    expect(rows(page, "Conversations")).to_have_count(2)
    page.get_by_label("Search conversations").fill("mona LISA")
    expect(rows(page, "Conversations")).to_have_count(1)
    press(page, button(page, f"Rename {BAY_4}"))
    page.get_by_role("textbox", name="Title").fill("Bays")
    assert_fits(page)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Bays").click()
    expect(page.get_by_role("article")).to_have_count(3)
    page.go_back()
    press(page, button(page, "Delete Bays"))
    confirm(page, "Delete")
    expect(page.get_by_text("No conversation has those words.")).to_be_visible()
    page.get_by_role("link", name="Back to chat").click()
    expect(page.get_by_role("heading", name="Ask about your documents")).to_be_visible()


@at_both_widths
def test_each_turn_shows_its_scope_and_a_dropped_file_is_asked_about(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    page = open_page(office, key=office.key, viewport=viewport)
    expect(ask(page, BAY_4)).to_contain_text("Asked of all documents")
    button(page, "New chat").click()
    choose(page, "winch.md", "fees-2019.md")
    expect(ask(page, "What does a night's mooring cost?")).to_contain_text(
        re.compile("winch.md and fees-2019.md.*12 pounds")
    )
    page.reload()
    button(page, "Stop asking about winch.md").click()
    button(page, "New chat").click()
    choose(page, "yard")
    expect(ask(page, "Is there a vegan option?")).to_contain_text(re.compile("Asked of yard.*do not say"))

    button(page, "New chat").click()
    name = f"memo-{viewport['width']}.txt"
    drop(page, {name: f"The fire drill is in hall {viewport['width']}."})
    page.get_by_role("alertdialog").get_by_label("Into collection").fill("memos")
    confirm(page, "Add")
    expect(button(page, f"Stop asking about {name}")).to_be_visible()
    expect(ask(page, "Where is the fire drill?").locator(".citation")).to_contain_text(name)
    assert office.documents()[name]["collection"] == "memos"
    assert_fits(page)


@at_both_widths
def test_a_citation_opens_its_page_its_rows_and_its_file(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    page = open_page(office, key=office.key, viewport=viewport)
    steps = ask(page, "How do I reset the winch?").locator(".answer")
    expect(steps.get_by_role("listitem")).to_have_text(
        ["Press the red button.", re.compile("^Wait for"), "Turn the key."]
    )
    expect(steps.locator("b")).to_have_count(0)

    button(page, "New chat").click()
    ask(page, "What is the total amount for the Bakery?").locator(".citation").first.click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text(["A1", "Bakery", "10", "A3", "Bakery", "32"])
    page.keyboard.press("Escape")

    button(page, "New chat").click()
    choose(page, "manual.pdf")
    press(page, ask(page, "On which day is the ramp greased?").locator(".citation").first, "Shift+Tab")
    dialog = page.get_by_role("dialog", name="manual.pdf")
    expect(dialog.get_by_role("img", name="Page 1 of manual.pdf")).to_be_visible()
    expect(dialog.locator(".page-mark").first).to_be_in_viewport()
    assert dialog.evaluate("dialog => dialog.scrollWidth") <= viewport["width"]
    with page.expect_download() as download:
        press(page, button(dialog, "Download the file"))
    assert download.value.suggested_filename == "manual.pdf"
    assert Path(download.value.path()).read_bytes() == (TESTS / "formats/manual.pdf").read_bytes()


@at_both_widths
def test_a_document_shows_what_was_read_what_was_left_out_and_its_versions(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    page = open_page(office, "documents", office.key, viewport=viewport)
    expect(rows(page, "Parts that were not read").first).to_contain_text("needs OCR")
    assert_plain_words(page)
    page.get_by_role("link", name="stamped.pdf").click()
    expect(rows(page, "Left out")).to_contain_text("needs OCR")
    assert_plain_words(page)
    page.go_back()
    page.get_by_role("link", name="fees-2019.md").click()
    expect(page.get_by_role("article")).to_contain_text("12 pounds")
    expect(rows(page, "Versions")).to_have_text([re.compile("fees-2024.md.*In force"), re.compile("2019.*this one")])
    assert_fits(page)
    press(page, button(page, "Ask about it"))
    expect(button(page, "Stop asking about fees-2019.md")).to_be_visible()


def test_a_folder_is_uploaded_and_leaving_meanwhile_is_warned_of(office: Daemon, open_page: Opener) -> None:
    for name in ("Rota/north/notes.txt", "Rota/south/notes.txt", "Rota/.DS_Store"):
        office.write(name, f"This is {name}.")
    page = open_page(office, "documents", office.key)
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(office.folder / "Rota")
    page.get_by_label("Filter documents").fill("rota")
    expect(rows(page, "Documents")).to_have_text([re.compile("Rota/north/"), re.compile("Rota/south/")])
    expect(rows(page, "Uploads")).to_have_count(2)

    page.route("**/api/documents?*", lambda _: None)
    drop(page, {"slow.txt": "This never arrives.", "later.txt": "Nor does this."})
    expect(rows(page, "Uploads").first).to_contain_text("Reading")
    warnings: list[str] = []
    page.on("dialog", lambda dialog: warnings.append(dialog.type))
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_role("alert").filter(has_text="Add them again")).to_contain_text("later.txt")
    assert warnings == ["beforeunload"]


@at_both_widths
def test_a_gap_is_filled_and_the_correction_edited_while_other_typing_stays(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    first, second = (f"Who won the {sport} cup in {viewport['width']}?" for sport in ("chess", "rowing"))
    for question in (first, first, second):
        assert office.ask(question, collection="staff")["refused"]
    page = open_page(office, "overview", office.key, viewport=viewport)
    gaps = {question: rows(page, "Unanswered questions").filter(has_text=question) for question in (first, second)}
    expect(gaps[first]).to_contain_text("Asked 2 times")
    for question, text in ((second, "Half typed"), (first, "Ingrid")):
        button(page, f"Give the answer: {question}").click()
        page.keyboard.type(text)
    assert_fits(page)
    press(page, button(gaps[first], "Save"))
    expect(rows(page, "Answered questions").filter(has_text=first)).to_be_visible()
    expect(gaps[second].get_by_label("The right answer")).to_have_value("Half typed")

    go_to(page, "review")
    saved = rows(page, "Saved corrections").filter(has_text=first)
    expect(saved).to_contain_text("For everybody who may read staff")
    press(page, button(page, f"Edit: {first}"))
    saved.get_by_label("The right answer").fill("Amara")
    press(page, button(saved, "Save"))
    expect(page.get_by_text("Correction saved.")).to_be_visible()
    assert office.ask(first, collection="staff")["answer"] == "Amara"
    assert_fits(page)
    button(page, f"Withdraw: {first}").click()
    confirm(page, "Withdraw")
    expect(saved).to_have_count(0)


@at_both_widths
def test_keys_are_made_scoped_and_revoked_from_the_first_one_on(
    new_daemon: DaemonFactory, open_page: Opener, viewport: dict[str, int]
) -> None:
    daemon = new_daemon(toy=True).start()
    daemon.upload("boiler.txt", "The boiler is serviced every March.", "staff")
    daemon.upload("safe.txt", "The code of the safe is 7391.", "board")
    assert daemon.request("POST", "/api/keys", {"name": "rex", "role": "reader"}).status == 409
    page = open_page(daemon, viewport=viewport)
    ask(page, "When is the boiler serviced?")
    go_to(page, "people")
    page.get_by_label("Your own name").fill("Ada")
    page.keyboard.press("Enter")
    daemon.key = page.get_by_label("The key of ada").input_value()
    press(page, button(page, "I have kept it"))
    expect(button(page, "Sign out")).to_be_visible()
    expect(rows(page, "Keys")).to_contain_text("The only admin")
    assert len(daemon.get("/api/conversations")["conversations"]) == 1

    form = page.locator("#key-form")
    form.get_by_label("Name").fill("Rex Orme")
    form.get_by_label("Ask about some collections").check()
    press(page, button(page, "Make a key"))
    expect(page.get_by_text("Tick at least one collection.")).to_be_visible()
    form.get_by_label("staff").check()
    form.get_by_label("Name").press("Enter")
    key = page.get_by_label("The key of rex.orme").input_value()
    assert list(daemon.documents(key=key)) == ["boiler.txt"]
    assert_fits(page)
    assert_plain_words(page)

    row = rows(page, "Keys").filter(has_text="rex.orme")
    button(page, "Change rex.orme").click()
    row.get_by_label("board").check()
    button(row, "Save").click()
    expect(row).to_contain_text("Reads board and staff")
    button(page, "Revoke rex.orme").click()
    confirm(page, "Revoke")
    expect(rows(page, "Keys")).to_have_count(1)
    button(page, "Sign out").click()
    sign_in(page, key)
    expect(page.get_by_text("That key is not accepted.")).to_be_visible()
