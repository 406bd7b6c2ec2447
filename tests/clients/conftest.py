import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import openai
import pytest
from harness import PATIENCE_SECONDS, SAMPLE_DOCS, Daemon, DaemonFactory
from pages import Opener, sign_in
from playwright.sync_api import Browser, Page, expect, sync_playwright

# Without these, Chromium calls its makers' servers.
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def daemon() -> Iterator[Daemon]:
    """The `tiny` profile with the sample handbook and no keys. Every file shares it, so leave it as it was found."""
    with Daemon() as shared:
        shared.cli("add", SAMPLE_DOCS)
        yield shared.start()


@pytest.fixture(scope="module")
def client(daemon: Daemon) -> Iterator[Any]:
    with openai.OpenAI(base_url=f"{daemon.url}/v1", api_key="unused", max_retries=0, timeout=PATIENCE_SECONDS) as made:
        yield made


@pytest.fixture
def new_daemon() -> Iterator[DaemonFactory]:
    """Makes daemons for one test, not yet started: `new_daemon({"serve.queue": 2}, toy=True).start()`."""
    with ExitStack() as stack:

        def make(settings: Mapping[str, object] | None = None, *, toy: bool = False) -> Daemon:
            return stack.enter_context(Daemon(settings, toy=toy))

        yield make


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def open_page(browser: Browser) -> Iterator[Opener]:
    """Opens pages, and fails the test if one throws, breaks the security policy or calls another origin."""
    faults: list[str] = []

    def open_one(daemon: Daemon, view: str = "chat", key: str = "", **options: Any) -> Page:
        page = browser.new_page(base_url=daemon.url, **options)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        origin = (f"{daemon.url}/", f"blob:{daemon.url}/")
        page.on("request", lambda request: None if request.url.startswith(origin) else faults.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: faults.append(line.text) if "Content Security Policy" in line.text else None)
        page.goto(f"/#{view}")
        if key:
            sign_in(page, key)
        return page

    yield open_one
    for context in browser.contexts:
        context.close()
    assert not faults
