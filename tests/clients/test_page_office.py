"""An office's day on the web page, at desktop and phone width."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import SAMPLE_DOCS, TESTS, Daemon, DaemonFactory
from pages import (
    Opener,
    ask,
    assert_fits,
    assert_plain_words,
    at_both_widths,
    button,
    confirm,
    correct,
    drop,
    drop_folder,
    follow,
    go_to,
    press,
    rows,
    sign_in,
    tab_to,
    type_over,
)
from playwright.sync_api import Page, expect

BAY_4 = "When does bay 4 close?"
STEPS = (
    "# Winch\n\n## Resetting the winch\n\n1. Press the red button.\n2. Wait for <b>ten</b> seconds.\n3. Turn the key.\n"
)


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
    expect(page.get_by_role("button", name="Stop asking about")).to_have_count(0)
    address = page.url
    for come_back in (page.reload, lambda: (button(page, "New chat").click(), page.goto(address))):
        come_back()
        expect(button(page, "Good answer")).to_be_visible()
        expect(page.get_by_role("button", name="Stop asking about")).to_have_count(0)

    follow(page, "Conversations")
    expect(rows(page, "Conversations")).to_have_count(2)
    page.get_by_label("Search conversations").fill("mona LISA")
    expect(rows(page, "Conversations")).to_have_count(1)
    press(page, button(page, f"Rename {BAY_4}"))
    page.get_by_role("textbox", name="Title").fill("Bays")
    assert_fits(page)
    page.keyboard.press("Enter")
    press(page, page.get_by_role("link", name="Bays"), "Shift+Tab")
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
    press(page, button(page, "Stop asking about winch.md"), "Shift+Tab")
    expect(button(page, "Stop asking about winch.md")).to_have_count(0)
    button(page, "New chat").click()
    choose(page, "yard")
    page.reload()
    expect(ask(page, "Is there a vegan option?")).to_contain_text(re.compile("Asked of yard.*do not say"))

    button(page, "New chat").click()
    name = f"memo-{viewport['width']}.txt"
    drop(page, {name: f"The fire drill is in hall {viewport['width']}."})
    collection = f"memos-{viewport['width']}"
    page.get_by_role("alertdialog").get_by_label("Into collection").fill(collection)
    page.keyboard.press("Enter")
    confirm(page, "Start it")
    expect(button(page, f"Stop asking about {name}")).to_be_visible()
    expect(ask(page, "Where is the fire drill?").locator(".citation")).to_contain_text(name)
    assert office.documents()[name]["collection"] == collection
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
    press(page, page.get_by_role("link", name="fees-2019.md"))
    expect(page.get_by_role("article")).to_contain_text("12 pounds")
    expect(rows(page, "Versions")).to_have_text([re.compile("fees-2024.md.*In force"), re.compile("2019.*this one")])
    assert_fits(page)
    press(page, button(page, "Ask about it"))
    expect(button(page, "Stop asking about fees-2019.md")).to_be_visible()


@at_both_widths
def test_a_folder_is_uploaded_a_file_deleted_and_leaving_during_an_upload_is_warned_of(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    folder = f"Rota-{viewport['width']}"
    for name in ("north/notes.txt", "south/notes.txt", ".DS_Store"):
        office.write(f"{folder}/{name}", f"This is {name} of {folder}.")
    page = open_page(office, "documents", office.key, viewport=viewport)
    with page.expect_file_chooser() as chooser:
        press(page, button(page, "Choose a folder"))
    chooser.value.set_files(office.folder / folder)
    tab_to(page, page.get_by_label("Filter documents"))
    page.keyboard.type(folder.lower())
    north, south = (re.compile(f"{folder}/{side}/") for side in ("north", "south"))
    expect(rows(page, "Documents")).to_have_text([north, south])
    expect(rows(page, "Uploads")).to_have_count(2)
    assert_fits(page)
    press(page, button(page, "Delete notes.txt").first)
    confirm(page, "Delete")
    expect(rows(page, "Documents")).to_have_text([south])
    office.write(f"{folder}-2/east/deep/notes.txt", f"This is the east of {folder}.")
    drop_folder(page, office.folder / f"{folder}-2")
    expect(rows(page, "Documents").filter(has_text=f"{folder}-2/east/deep/")).to_be_visible()

    page.route("**/api/documents?*", lambda _: None)
    drop(page, {"slow.txt": "This never arrives.", "later.txt": "Nor does this."})
    expect(rows(page, "Uploads").first).to_contain_text("Reading")
    warnings: list[str] = []
    page.on("dialog", lambda dialog: warnings.append(dialog.type))
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    lost = page.get_by_role("alert").filter(has_text="Add them again")
    expect(lost).to_contain_text("later.txt")
    assert warnings == ["beforeunload"]
    assert_fits(page)
    assert_plain_words(page)
    press(page, button(lost, "Dismiss"))
    expect(lost).to_have_count(0)


@at_both_widths
def test_a_reader_gets_no_document_or_file_of_another_collection(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    key = office.add_key(f"sam{viewport['width']}", "reader", ["staff", "yard"])
    page = open_page(office, "documents", key, viewport=viewport)
    press(page, page.get_by_role("link", name="cafe.md"))
    with page.expect_download() as download:
        press(page, button(page, "Download the file"))
    assert Path(download.value.path()).read_bytes() == (SAMPLE_DOCS / "cafe.md").read_bytes()

    office.call("PUT", f"/api/keys/sam{viewport['width']}", {"role": "reader", "collections": ["yard"]})
    with page.expect_response("**/api/documents/file?*") as file:
        page.keyboard.press("Enter")
    assert file.value.status == 404
    page.reload()
    expect(button(page, "Dismiss")).to_be_visible()
    expect(page.get_by_role("article")).to_have_count(0)
    assert_fits(page)
    assert_plain_words(page)


@at_both_widths
def test_a_refusal_opens_its_closest_passages_and_history_shows_its_correction_until_cleared(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    name, question = f"uma{viewport['width']}", f"Who won the darts cup in {viewport['width']}?"
    page = open_page(office, key=office.add_key(name), viewport=viewport)
    page.get_by_label("Collection to search").select_option("staff")
    turn = ask(page, question)
    expect(turn).to_contain_text("Asked of the collection staff")
    expect(turn.get_by_role("heading", name="Closest passages, which are not an answer")).to_be_visible()
    assert_fits(page)
    closest = turn.locator(".citation").first
    press(page, closest, "Shift+Tab")
    expect(page.get_by_role("dialog")).to_contain_text(closest.locator("q").inner_text())
    page.keyboard.press("Escape")
    correct(turn, "Ingrid")
    ask(page, BAY_4)

    follow(page, "History")
    past = page.get_by_role("article").filter(has_text=question)
    expect(past).to_contain_text(re.compile("collection staff.*Closest passages.*waiting for an admin.*Ingrid"))
    press(page, button(past, "Edit correction"))
    type_over(page, past.get_by_label("The right answer"), "Amara")
    assert_fits(page)
    press(page, button(past, "Send correction"))
    expect(past.locator(".correction")).to_contain_text("Amara")
    press(page, button(page, "Clear my history"), "Shift+Tab")
    confirm(page, "Clear")
    expect(page.get_by_text("Deleted 1 answer.")).to_be_visible()
    expect(page.get_by_role("article")).to_have_text([re.compile("darts cup")])

    admin = open_page(office, "review", office.key, viewport=viewport)
    waiting = admin.get_by_role("article").filter(has_text=question)
    expect(waiting).to_contain_text(f"{name} saysAmara")
    assert_fits(admin)
    press(admin, button(waiting, "Approve"))
    expect(rows(admin, "Saved corrections").filter(has_text=question)).to_contain_text("Amara")


@at_both_widths
def test_a_table_in_an_answer_is_drawn_as_text_and_scrolls_by_itself(
    office: Daemon, open_page: Opener, viewport: dict[str, int]
) -> None:
    question, cells = f"Who won the sailing cups of {viewport['width']}?", ["<b>Ingrid</b>", "Llanfair" * 20]
    # A correction is drawn like any answer, and does not depend on the model.
    table = f"| Winner | Boat |\n|---|---|\n| {' | '.join(cells)} |"
    office.post("/api/feedback", {"answer_id": office.ask(question)["id"], "rating": "down", "correction": table})
    page = open_page(office, key=office.key, viewport=viewport)
    drawn = ask(page, question).locator(".answer").get_by_role("region", name="Table")
    expect(drawn.get_by_role("columnheader")).to_have_text(["Winner", "Boat"])
    expect(drawn.get_by_role("cell")).to_have_text(cells)
    assert_fits(page)
    tab_to(page, drawn, "Shift+Tab")
    page.keyboard.press("ArrowRight")
    expect(drawn).not_to_have_js_property("scrollLeft", 0)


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
    week = office.get("/api/overview")
    asked, refused, disliked = week["asked"], week["refused"], week["disliked"]
    expect(rows(page, "This week")).to_have_text(
        [f"{asked} asked", f"{asked - refused} answered", f"{refused} not answered", f"{disliked} rated bad"]
    )
    for question, text, key in ((second, "Half typed", "Tab"), (first, "Ingrid", "Shift+Tab")):
        press(page, button(page, f"Give the answer: {question}"), key)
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
    press(page, button(page, f"Withdraw: {first}"))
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
    expect(rows(page, "Keys").get_by_role("button")).to_have_count(0)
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
    press(page, button(page, "Change rex.orme"))
    tab_to(page, row.get_by_label("board"))
    page.keyboard.press("Space")
    press(page, button(row, "Save"))
    expect(row).to_contain_text("Reads board and staff")
    press(page, button(page, "Revoke rex.orme"), "Shift+Tab")
    confirm(page, "Revoke")
    expect(rows(page, "Keys")).to_have_count(1)
    button(page, "Sign out").click()
    sign_in(page, key)
    expect(page.get_by_text("That key is not accepted.")).to_be_visible()
