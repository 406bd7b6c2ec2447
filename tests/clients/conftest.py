from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import pytest
from harness import SAMPLE_DOCS, Daemon, DaemonFactory


@pytest.fixture(scope="session")
def daemon() -> Iterator[Daemon]:
    """The `tiny` profile with the sample handbook and no keys. Every file shares it, so leave it as it was found."""
    with Daemon() as shared:
        shared.cli("add", SAMPLE_DOCS)
        yield shared.start()


@pytest.fixture
def new_daemon() -> Iterator[DaemonFactory]:
    """Makes daemons for one test, not yet started: `new_daemon({"serve.queue": 2}, toy=True).start()`."""
    with ExitStack() as stack:

        def make(settings: Mapping[str, object] | None = None, *, toy: bool = False) -> Daemon:
            return stack.enter_context(Daemon(settings, toy=toy))

        yield make
