"""The OpenAPI description, and a daemon whose every reply is checked against it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from harness import Daemon, Reply
from jsonschema import Draft202012Validator


@cache
def description() -> Any:
    """The program makes its description when it runs, so a daemon is started to give it."""
    with Daemon(toy=True) as daemon:
        return daemon.start(ready=False).get("/openapi.json")


@dataclass
class Operation:
    method: str
    template: str
    details: Any

    def try_on(self, daemon: Daemon, key: str | None = None) -> Reply:
        """Calls it with an id that names nothing and, where it takes a body, a malformed one."""
        body = b"{" if "requestBody" in self.details else None
        path = re.sub(r"\{\w+\}", "999", self.template)
        return daemon.request(self.method, path, body, key=key, headers={"Content-Type": "application/json"})


def operations() -> list[Operation]:
    return [
        Operation(method.upper(), template, details)
        for template, methods in description()["paths"].items()
        for method, details in methods.items()
    ]


def operation_for(method: str, path: str) -> Operation | None:
    # A literal path wins over a template.
    for operation in sorted(operations(), key=lambda one: "{" in one.template):
        pattern = re.sub(r"\{\w+\}", "[^/]+", operation.template)
        if operation.method == method and re.fullmatch(pattern, path.partition("?")[0]):
            return operation
    return None


def closed(schema: Any) -> Any:
    """The schema, refusing fields that it does not name, so that none goes undescribed."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if isinstance(schema, dict):
        closing = {"additionalProperties": False} if "properties" in schema else {}
        return closing | {name: closed(value) for name, value in schema.items()}
    return schema


@cache
def closed_components() -> Any:
    return closed(description()["components"])


def validate(value: object, schema: Any) -> None:
    Draft202012Validator(closed(schema) | {"components": closed_components()}).validate(value)


def check_reply(method: str, path: str, body: object, reply: Reply) -> None:
    media_type = reply.headers.get_content_type()
    operation = operation_for(method, path)
    if reply.status >= 400:
        assert media_type == "application/json", f"{method} {path}: {reply.status} {reply.text}"
        # A method that the path lacks fails as the path's others do.
        described = operation or operation_for("GET", path) or operation_for("POST", path)
        own = described and described.details["responses"]["default"].get("content")
        validate(reply.json, own[media_type]["schema"] if own else {"$ref": "#/components/schemas/Error"})
        return
    assert operation, f"{method} {path} is served but not described"
    if isinstance(body, dict):
        validate(body, operation.details["requestBody"]["content"]["application/json"]["schema"])
    content = operation.details["responses"][str(reply.status)]["content"]
    assert media_type in content or "*/*" in content, f"{method} {path} gave {media_type}"
    if media_type == "application/json":
        validate(reply.json, content[media_type]["schema"])


class DescribedDaemon(Daemon):
    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        key: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        reply = super().request(method, path, body, key=key, headers=headers)
        check_reply(method, path, body, reply)
        return reply

    def events(self, method: str, path: str, body: object = None, *, key: str | None = None) -> Iterator[Any]:
        operation = operation_for(method, path)
        assert operation, f"{method} {path} is not described"
        for event in super().events(method, path, body, key=key):
            validate(event, operation.details["responses"]["200"]["content"]["text/event-stream"]["schema"])
            yield event
