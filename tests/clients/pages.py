"""Finding and using the parts of the web page."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest
from playwright.sync_api import Locator, Page, ViewportSize, expect

PHONE: ViewportSize = {"width": 360, "height": 640}
DESKTOP: ViewportSize = {"width": 1280, "height": 800}
WIDTHS = [DESKTOP, PHONE]
at_both_widths = pytest.mark.parametrize("viewport", WIDTHS, ids=["desktop", "phone"])

Opener = Callable[..., Page]


def button(scope: Page | Locator, name: str) -> Locator:
    return scope.get_by_role("button", name=name, exact=True)


def rows(page: Page, label: str) -> Locator:
    return page.get_by_role("list", name=label, exact=True).get_by_role("listitem")


def sign_in(page: Page, key: str) -> None:
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def go_to(page: Page, view: str) -> None:
    page.goto(f"/#{view}")
    expect(page.get_by_role("heading", level=1)).to_have_text(view.capitalize())


def send(page: Page, question: str) -> Locator:
    page.get_by_role("textbox", name="Question").fill(question)
    button(page, "Ask").click()
    return page.get_by_role("article").last


def ask(page: Page, question: str) -> Locator:
    turn = send(page, question)
    expect(button(turn, "Good answer")).to_be_visible()
    return turn


def correct(turn: Locator, text: str) -> None:
    button(turn, "Correct it").click()
    turn.get_by_label("The right answer").fill(text)
    button(turn, "Send correction").click()
    expect(turn.get_by_role("status")).not_to_be_empty()


def drop(page: Page, files: dict[str, str]) -> None:
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        files,
    )
    for event in ("dragover", "drop"):
        page.get_by_role("heading", level=1).dispatch_event(event, {"dataTransfer": transfer})


def drop_folder(page: Page, folder: Path) -> None:
    """A script cannot make a folder's entry, so the browser itself drags it."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for event in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": event, "x": 180, "y": 320, "data": data})


def assert_uncovered(control: Locator) -> None:
    assert control.evaluate(
        """control => {
            const {x, y, width, height} = control.getBoundingClientRect();
            return control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    ), f"{control} is out of sight"


def tab_to(page: Page, control: Locator, key: str = "Tab") -> None:
    # Unlike a click, a key does not wait for the control to be drawn, or for the last press to settle.
    expect(control).to_be_visible()
    expect(control).to_be_enabled()
    for _ in range(40):
        page.keyboard.press(key)
        if control.evaluate("control => control === document.activeElement"):
            expect(control).to_have_css("outline-style", "solid")
            assert_uncovered(control)
            return
    pytest.fail(f"{key} never reaches {control}")


def press(page: Page, control: Locator, key: str = "Tab") -> None:
    tab_to(page, control, key)
    page.keyboard.press("Enter")


def confirm(page: Page, verb: str) -> None:
    press(page, button(page.get_by_role("alertdialog"), verb))


def type_over(page: Page, field: Locator, text: str) -> None:
    expect(field).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def follow(page: Page, view: str) -> None:
    """Opens a view by keyboard, through a link above the focus."""
    press(page, page.get_by_role("link", name=view, exact=True), "Shift+Tab")
    expect(page.get_by_role("heading", level=1)).to_have_text(view)


def assert_fits(page: Page) -> None:
    assert page.evaluate("document.documentElement.scrollWidth") <= page.evaluate("innerWidth"), page.url


def assert_plain_words(page: Page) -> None:
    assert not re.findall(
        r"--[a-z]|`|ragwell (?:add|keys|improve|docs|worker)|/api/|\w\.\w+_\w+", page.inner_text("body")
    )
