"""Time the web page's views in Chromium, on a library of 10,000 documents with 10,000 past answers.

Usage: measure_page.py RAGWELL [KEY=VALUE...]. It needs Playwright, which the tests' clients have.
"""

import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright
from running_daemon import Program, print_json, serving

DOCUMENTS = 10_000
ANSWERS = 10_000
REAL_ANSWERS = 10
TURNS = 4
LOADS = 5
# What shows that a view has been drawn.
VIEWS = {
    "chat": "#suggestions button",
    "conversations": "#conversation-list li",
    "history": "#past-turns article",
    "documents": "#document-list li",
    "overview": "#week li",
}


def write_documents(folder: Path) -> None:
    for number in range(DOCUMENTS):
        file = folder / f"deck-{number % 100}" / f"locker-{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# Lockers\n\nLocker {number} is on deck {number % 100}.")


def multiply_answers(database: Path) -> None:
    """Copies the real answers, each as another question, with their passages and quotes."""
    with closing(sqlite3.connect(database)) as connection, connection:
        tables = {"answers": "id", "answer_passages": "answer", "answer_quotes": "answer"}
        for table in tables:
            connection.execute(f"CREATE TEMP TABLE copy_of_{table} AS SELECT * FROM {table}")
        for copy in range(1, ANSWERS // REAL_ANSWERS):
            changes = "key = substr(id, 1, 12) || ?1, conversation = ?1 || '-' || (rowid / ?2)"
            connection.execute(f"UPDATE copy_of_answers SET {changes}", (f"-{copy}", TURNS))
            for table, column in tables.items():
                connection.execute(f"UPDATE copy_of_{table} SET {column} = substr({column}, 1, 12) || ?", (f"-{copy}",))
                connection.execute(f"INSERT INTO {table} SELECT * FROM copy_of_{table}")


def time_views(address: str) -> dict[str, float]:
    """The median seconds of a load with an empty cache."""
    seconds: dict[str, list[float]] = {view: [] for view in VIEWS}
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for view, drawn in [*VIEWS.items()] * LOADS:
            page = browser.new_page()
            start = time.monotonic()
            page.goto(f"http://{address}/#{view}")
            page.wait_for_selector(drawn)
            seconds[view].append(time.monotonic() - start)
            page.close()
    return {view: round(statistics.median(times), 2) for view, times in seconds.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = Program(Path(sys.argv[1]), folder / "data", sys.argv[2:])
        write_documents(folder / "docs")
        program.run("add", folder / "docs")
        with serving(program) as daemon:
            for number in range(REAL_ANSWERS):
                daemon.call("POST", "/api/ask", {"question": f"On which deck is locker {number}?"})
            multiply_answers(folder / "data/ragwell.db")
            print_json(time_views(daemon.address))


if __name__ == "__main__":
    main()
