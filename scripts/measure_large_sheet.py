"""Time adding a sheet of 200,000 rows and asking for a sum over it, and check the sum to the cent.

Usage: measure_large_sheet.py [OPTION...]. The options go to `ragwell`, which must be on the path.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from decimal import Decimal
from pathlib import Path
from typing import Any

ROWS = 200_000
EMBEDDED_ROWS = 2_000
ADDRESS = "127.0.0.1:8485"


def post(route: str, body: dict[str, Any]) -> tuple[Any, float]:
    """The reply, and the seconds that it took."""
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"http://{ADDRESS}{route}", json.dumps(body).encode(), headers)
    start = time.monotonic()
    with urllib.request.urlopen(request) as response:
        return json.load(response), time.monotonic() - start


def wait_until_ready() -> None:
    for _ in range(600):
        try:
            urllib.request.urlopen(f"http://{ADDRESS}/ready").close()
            return
        except OSError:
            time.sleep(0.5)
    sys.exit("the daemon did not start")


def make_rows() -> list[list[str]]:
    draw = random.Random(22)
    return [
        [
            f"ORD-{number:06}",
            f"2026-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
            draw.choice(["Bakery", "Florist", "Garage", "Dentist", "School"]),
            draw.choice(["North", "South", "East", "West"]),
            str(Decimal(draw.randint(100, 9_999_999)).scaleb(-2)),
        ]
        for number in range(ROWS)
    ]


def ask(rows: list[list[str]]) -> None:
    in_march = (row for row in rows if row[2] == "Garage" and row[1].startswith("2026-03"))
    for question, expected in [
        ("What is the total amount of all orders?", f"{sum(Decimal(row[4]) for row in rows):,}"),
        ("What is the total amount for the Garage in March?", f"{sum(Decimal(row[4]) for row in in_march):,}"),
        ("What is the amount of order ord187654?", rows[187_654][4]),
    ]:
        body = {"model": "ragwell", "messages": [{"role": "user", "content": question}]}
        reply, seconds = post("/v1/chat/completions", body)
        is_exact = reply["choices"][0]["message"]["content"].startswith(f"{expected}.")
        print(f"{question} exact: {is_exact}, {seconds:.2f} s, {reply['usage']['prompt_tokens']} prompt tokens")


def main() -> None:
    rows = make_rows()
    lines = [",".join(row) for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "orders.csv")
        sheet.write_text("\n".join(["Order,Date,Client,Region,Amount", *lines]), encoding="utf-8")
        program = ["ragwell", "--data-dir", f"{folder}/data", *sys.argv[1:]]
        start = time.monotonic()
        subprocess.run([*program, "add", str(sheet)], check=True, capture_output=True)
        print(f"add: {time.monotonic() - start:.1f} s")
        found = subprocess.run([*program, "--json", "search", "ORD-187654"], check=True, capture_output=True, text=True)
        print(f"search finds a late row: {'| ORD-187654 |' in found.stdout}")
        with subprocess.Popen([*program, "serve", "--listen", ADDRESS], stdout=subprocess.DEVNULL) as daemon:
            try:
                wait_until_ready()
                _, seconds = post("/v1/embeddings", {"input": lines[:EMBEDDED_ROWS]})
                print(f"embedding each row would take: {seconds * ROWS / EMBEDDED_ROWS:.0f} s")
                ask(rows)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
