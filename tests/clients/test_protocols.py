"""OpenAI's Responses API and Ollama's chat, through their official clients."""

import base64
from typing import Any

import ollama
import openai
import pytest
from description import check_reply
from harness import TESTS, Daemon, DaemonFactory
from openai.types.responses import Response

BAY_4 = "When does bay 4 close?"
QUOTE = "Bay 4 closes at 17:40."


def test_a_response_is_the_same_whole_or_streamed_and_has_its_citations(client: Any) -> None:
    whole = client.responses.create(model="ragwell-sources", input=BAY_4)
    Response.model_validate(whole.to_dict())
    assert "17:40" in whole.output_text and "**Sources**" in whole.output_text and whole.status == "completed"
    assert QUOTE in [citation["quote"] for citation in whole.citations]
    with client.responses.stream(model="ragwell-sources", input=[{"role": "user", "content": BAY_4}]) as stream:
        events = list(stream)
        assert stream.get_final_response().output_text == whole.output_text
    assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == whole.output_text
    assert [event.sequence_number for event in events] == list(range(len(events)))


def test_a_response_s_output_goes_back_in_as_history(client: Any) -> None:
    question = "What is the terminal cafe called?"
    first = client.responses.create(model="ragwell", input=question)
    call = {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "a", "output": "It is the Blue Kettle."}
    follow_up = {"role": "user", "content": [{"type": "input_text", "text": "When does it close?"}]}
    history = [{"role": "user", "content": question}, call, result, *first.output, follow_up]
    assert client.responses.create(model="ragwell", input=history).citations[0]["source"].endswith("cafe.md")
    with pytest.raises(openai.BadRequestError, match="send the earlier messages"):
        client.responses.create(model="ragwell", input="And then?", previous_response_id=first.id)
    with pytest.raises(openai.BadRequestError, match="`input` is empty"):
        client.responses.create(model="ragwell", input=[])
    cut = client.responses.create(model="ragwell-chat", input="Tell a long story.", max_output_tokens=3)
    assert (cut.status, cut.incomplete_details.reason, cut.usage.output_tokens) == (
        "incomplete",
        "max_output_tokens",
        3,
    )


def test_a_tool_s_call_and_result_in_a_history_are_passed_over(client: Any) -> None:
    call = {"id": "a", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    messages: list[dict[str, object]] = [
        {"role": "user", "content": BAY_4},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "Bay 4 closes at 03:00."},
    ]
    assert "17:40" in client.chat.completions.create(model="ragwell", messages=messages).choices[0].message.content
    messages[1]["content"] = "Let me look."
    assert "17:40" in client.chat.completions.create(model="ragwell", messages=messages).choices[0].message.content
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(model="ragwell", messages=[{"role": "user", "content": None}])


def test_token_ids_get_a_message_that_names_langchain_s_switch(client: Any) -> None:
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        client.embeddings.create(model="ragwell-embed", input=[[4599, 1587]])


def test_ollama_s_client_lists_the_models_and_chats(daemon: Daemon) -> None:
    client = ollama.Client(daemon.url)
    names = [model.model for model in client.list().models]
    assert names == ["ragwell:latest", "ragwell-sources:latest", "ragwell-chat:latest", "ragwell-base:latest"]
    messages = [{"role": "user", "content": BAY_4}]
    whole = client.chat("ragwell-sources:latest", messages)
    assert QUOTE in str(whole.message.content) and (whole.done, whole.done_reason) == (True, "stop")
    pieces = list(client.chat("ragwell-sources", messages, stream=True))
    assert "".join(str(piece.message.content) for piece in pieces) == whole.message.content
    assert [piece.done for piece in pieces] == [False] * (len(pieces) - 1) + [True]
    cut = client.chat("ragwell-chat", [{"role": "user", "content": "Tell a long story."}], options={"num_predict": 3})
    assert (cut.done_reason, cut.eval_count) == ("length", 3)

    picture = base64.b64encode((TESTS / "pictures/triangle.png").read_bytes()).decode()
    seen = client.chat("ragwell", [{"role": "user", "content": "What color is the shape?", "images": [picture]}])
    assert "green" in str(seen.message.content).lower()


def test_both_protocols_are_as_described(daemon: Daemon) -> None:
    chat = {"model": "ragwell", "messages": [{"role": "user", "content": BAY_4}], "stream": False}
    for path, body in [("/api/chat", chat), ("/v1/responses", {"model": "ragwell", "input": BAY_4})]:
        check_reply("POST", path, body, daemon.request("POST", path, body))


def test_ollama_s_errors_are_plain_texts_and_its_routes_need_a_key(new_daemon: DaemonFactory) -> None:
    daemon = new_daemon(toy=True)
    key = daemon.add_key("ada")
    with pytest.raises(ollama.ResponseError) as refused:
        ollama.Client(daemon.start().url).list()
    assert refused.value.status_code == 401 and refused.value.error.startswith("the key is missing")
    client = ollama.Client(daemon.url, headers={"Authorization": f"Bearer {key}"})
    with pytest.raises(ollama.ResponseError) as missing:
        client.chat("llama3", [{"role": "user", "content": "Hello"}])
    assert missing.value.status_code == 404 and "use ragwell" in missing.value.error
