"""The MCP server, through the official SDK's client."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
import pytest
from harness import PATIENCE_SECONDS, SAMPLE_DOCS, Daemon, DaemonFactory
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

BAY_4 = "When does bay 4 close?"


@asynccontextmanager
async def over_http(daemon: Daemon, key: str = "") -> AsyncIterator[Any]:
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=PATIENCE_SECONDS) as http,
        Client(streamable_http_client(f"{daemon.url}/mcp", http_client=http)) as client,
    ):
        yield client


def over_stdio(daemon: Daemon) -> Any:
    program, *arguments = daemon.command("mcp")
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    return Client(server, read_timeout_seconds=PATIENCE_SECONDS)


def file_names(rows: list[Any]) -> set[str]:
    return {Path(row["source"]).name for row in rows}


@pytest.mark.parametrize("connect", [over_http, over_stdio])
def test_the_tools_are_listed_and_search_and_answer(daemon: Daemon, connect: Any) -> None:
    async def session() -> None:
        async with connect(daemon) as client:
            assert client.server_info.name == "ragwell"
            required = {tool.name: tool.input_schema["required"] for tool in (await client.list_tools()).tools}
            assert required == {
                "search": ["query"],
                "ask": ["question"],
                "list_documents": [],
                "read_document": ["source"],
            }

            assert (await client.call_tool("list_documents")).structured_content["total"] == 10
            (dock,) = (await client.call_tool("list_documents", {"filter": "DOCK.md"})).structured_content["documents"]
            text = (await client.call_tool("read_document", {"source": dock["source"]})).structured_content
            assert text["total"] == dock["chunks"] and any("17:40" in one["text"] for one in text["passages"])

            found = await client.call_tool("search", {"query": BAY_4, "limit": 2})
            hits = found.structured_content["hits"]
            assert len(hits) == 2 and hits[0]["source"] == str(SAMPLE_DOCS / "dock.md")
            assert not found.is_error and "Bay 4 closes at 17:40." in found.content[0].text

            asked = await client.call_tool("ask", {"question": BAY_4, "style": "short"})
            answer = asked.structured_content
            assert "17:40" in answer["answer"] and "17:40" in asked.content[0].text
            assert "Bay 4 closes at 17:40." in [citation["quote"] for citation in answer["citations"]]

    asyncio.run(session())


@pytest.mark.parametrize("connect", [over_http, over_stdio])
def test_a_wrong_call_is_an_error_and_the_session_goes_on(daemon: Daemon, connect: Any) -> None:
    async def session() -> None:
        async with connect(daemon) as client:
            with pytest.raises(MCPError, match="no such tool"):
                await client.call_tool("nonesuch", {})
            incomplete = await client.call_tool("search", {})
            assert incomplete.is_error and "query" in incomplete.content[0].text
            too_long = await client.call_tool("ask", {"question": "word " * 3000})
            assert too_long.is_error and "shorten" in too_long.content[0].text
            found = await client.call_tool("search", {"query": "vegan option", "limit": 1})
            assert file_names(found.structured_content["hits"]) == {"cafe.md"}

    asyncio.run(session())


def test_http_is_stateless_and_has_no_stream(daemon: Daemon) -> None:
    accept = {"Accept": "application/json, text/event-stream"}
    pong = daemon.request("POST", "/mcp", {"jsonrpc": "2.0", "id": "a", "method": "ping"}, headers=accept)
    assert pong.json == {"jsonrpc": "2.0", "id": "a", "result": {}} and "Mcp-Session-Id" not in pong.headers
    notified = daemon.request("POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=accept)
    assert (notified.status, notified.body) == (202, b"")
    assert daemon.request("GET", "/mcp", headers=accept).status == 405


def test_only_revisions_that_are_spoken_are_offered(daemon: Daemon) -> None:
    def initialize(revision: str) -> dict[str, object]:
        return {"jsonrpc": "2.0", "id": revision, "method": "initialize", "params": {"protocolVersion": revision}}

    # The first has lists of messages, and the second another transport over HTTP.
    batch = [
        initialize("2025-03-26"),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        initialize("2024-11-05"),
    ]
    assert [reply["result"]["protocolVersion"] for reply in daemon.post("/mcp", batch)] == ["2025-03-26", "2025-11-25"]
    over_a_pipe = json.loads(daemon.run("mcp", stdin=json.dumps(initialize("2024-11-05")) + "\n").stdout)
    assert over_a_pipe["result"]["protocolVersion"] == "2024-11-05"


def test_stdio_needs_no_daemon_and_a_scoped_key_sees_only_its_collection(new_daemon: DaemonFactory) -> None:
    office = new_daemon(toy=True)
    office.cli("add", office.write("dock.md", "Bay 4 closes at 17:40."), "--collection=dock")
    office.cli("add", office.write("pay.md", "The captain earns 91,000 pounds."), "--collection=payroll")
    question = "What does the captain earn?"

    async def unscoped() -> None:
        async with over_stdio(office) as client:
            found = await client.call_tool("search", {"query": question, "collection": "payroll"})
            assert file_names(found.structured_content["hits"]) == {"pay.md"}

    async def scoped(key: str) -> None:
        async with over_http(office, key) as client:
            found = await client.call_tool("search", {"query": question})
            assert file_names(found.structured_content["hits"]) == {"dock.md"}
            asked = await client.call_tool("ask", {"question": question})
            assert asked.structured_content["refused"] is True
            assert file_names(asked.structured_content["closest"]) == {"dock.md"}
            assert "Bay 4 closes at 17:40." in asked.content[0].text and "91,000" not in asked.content[0].text
            assert file_names((await client.call_tool("list_documents")).structured_content["documents"]) == {"dock.md"}
            assert (await client.call_tool("read_document", {"source": str(office.folder / "pay.md")})).is_error
            for tool, argument in [("search", "query"), ("ask", "question")]:
                named = await client.call_tool(tool, {argument: question, "collection": "payroll"})
                assert named.is_error and "91,000" not in json.dumps(named.model_dump(mode="json"))

    asyncio.run(unscoped())
    key = office.add_key("deckhand", collections=["dock"])
    office.start()
    asyncio.run(scoped(key))
