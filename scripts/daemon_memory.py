"""A daemon's memory over many requests."""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from daemon_load import (
    Questions,
    ask,
    upload,
    warm_daemon,
)
from running_daemon import (
    Client,
    Json,
    RequestFailed,
)


class Mix:
    """Short requests of every kind. Each has its number in it, so that a cache without a bound would show."""

    def __init__(self, client: Client, questions: Questions) -> None:
        self.client, self.questions = client, questions
        shares: list[tuple[Callable[[int], object], int]] = [
            (self.chat, 20),
            (self.streamed_chat, 15),
            (self.base_chat, 5),
            (self.abandoned_chat, 5),
            (self.embeddings, 15),
            (self.rerank, 10),
            (self.search, 4),
            (self.rated_answer, 5),
            (self.deleted_upload, 1),
            (self.listing, 15),
            (self.bad_request, 5),
        ]
        self.deck = [kind for kind, percent in shares for _ in range(percent)]
        random.shuffle(self.deck)

    def send(self, number: int) -> tuple[str, str]:
        """The request's kind, and how it ended."""
        kind = self.deck[number % len(self.deck)]
        try:
            kind(number)
        except RequestFailed as failure:
            return kind.__name__, failure.kind
        return kind.__name__, "ok"

    @staticmethod
    def prompt(number: int, model: str = "ragwell-chat") -> Json:
        return {"model": model, "max_tokens": 4, "messages": [{"role": "user", "content": f"Count from {number}."}]}

    def chat(self, number: int) -> None:
        self.client.call("POST", "/v1/chat/completions", self.prompt(number))

    def streamed_chat(self, number: int) -> None:
        list(self.client.events("/v1/chat/completions", self.prompt(number) | {"temperature": 0.8, "seed": number}))

    def base_chat(self, number: int) -> None:
        self.client.call("POST", "/v1/chat/completions", self.prompt(number, "ragwell-base"))

    def abandoned_chat(self, number: int) -> None:
        body = self.prompt(number, "ragwell-base") | {"max_tokens": 200, "stream": True}
        with self.client.request("POST", "/v1/chat/completions", body) as response:
            response.readline()

    def embeddings(self, number: int) -> None:
        self.client.call("POST", "/v1/embeddings", {"input": f"{number}. {self.questions.take()}"})

    def rerank(self, number: int) -> None:
        documents = [f"Bay {number} closes at noon.", "The boiler is serviced in March."]
        self.client.call("POST", "/v1/rerank", {"query": f"When does bay {number} close?", "documents": documents})

    def search(self, number: int) -> None:
        self.client.call("POST", "/api/search", {"query": f"{self.questions.take()} {number}"})

    def rated_answer(self, number: int) -> None:
        answer = ask(self.client, f"{number}. {self.questions.take()}")
        self.client.call("POST", "/api/feedback", {"answer_id": answer["id"], "rating": "up"})

    def deleted_upload(self, number: int) -> None:
        name = f"note-{number}.txt"
        upload(self.client, name)
        for document in self.client.call("GET", "/api/documents")["documents"]:
            if document["uploaded"] and Path(document["source"]).name == name:
                self.client.call("DELETE", f"/api/documents?{urlencode({'source': document['source']})}")

    def listing(self, number: int) -> None:
        paths = ["/", "/metrics", "/v1/models", "/api/history", "/api/documents", "/api/adapters", "/api/status"]
        with self.client.request("GET", paths[number % len(paths)]) as response:
            response.read()

    def bad_request(self, number: int) -> None:
        try:
            if number % 2:
                self.client.call("POST", "/v1/chat/completions", self.prompt(number, f"no-model-{number}"))
            else:
                self.client.call("GET", f"/no-page-{number}")
        except RequestFailed as failure:
            if failure.kind != "404":
                raise
        else:
            raise RequestFailed("accepted", "a bad request succeeded")


def measure_memory(options: argparse.Namespace, questions: Questions) -> Json:
    """Follow the memory of all processes over many short requests. A rated answer or a deleted upload counts as one."""
    with warm_daemon(options, questions) as daemon, ThreadPoolExecutor(options.clients) as pool:
        mix, began = Mix(daemon, questions), time.monotonic()
        results: list[tuple[str, str]] = []
        samples = {0: daemon.memory()}
        for start in range(0, options.count, options.every):
            results += pool.map(mix.send, range(start, min(start + options.every, options.count)))
            samples[len(results)] = daemon.memory()
            print(f"{len(results)} requests: {samples[len(results)]}", file=sys.stderr)
    return {
        "requests": len(results),
        "seconds": round(time.monotonic() - began),
        "mix": Counter(kind for kind, _ in results),
        "failures": Counter(f"{kind} {outcome}" for kind, outcome in results if outcome != "ok"),
        **{key: {at: sample[key] for at, sample in samples.items()} for key in ("resident_mb", "anonymous_mb")},
        "last_by_process_mb": samples[len(results)]["by_process_mb"],
    }
