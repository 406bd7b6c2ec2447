"""The /v1 routes, through the official `openai` client."""

import base64
import json
import math
import struct
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openai
import pytest
from harness import SAMPLE_DOCS, Daemon, wait_for

BAY_4 = "When does bay 4 close?"
STORY = "Write a very long story about a lighthouse keeper."


def complete(client: Any, prompt: str, **options: object) -> Any:
    defaults = {"model": "ragwell-chat", "messages": [{"role": "user", "content": prompt}], "max_tokens": 16}
    return client.chat.completions.create(**defaults | options)


def text_of(completion: Any) -> str:
    return str(completion.choices[0].message.content)


def streamed_text(chunks: list[Any]) -> str:
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def last_with_a_choice(chunks: list[Any]) -> Any:
    return [chunk for chunk in chunks if chunk.choices][-1]


def test_models_are_listed_and_retrieved(client: Any) -> None:
    names = {"ragwell", "ragwell-sources", "ragwell-chat", "ragwell-base", "ragwell-embed", "ragwell-rerank"}
    assert {model.id for model in client.models.list()} == names
    assert client.models.retrieve("ragwell-chat").id == "ragwell-chat"
    with pytest.raises(openai.NotFoundError) as raised:
        client.models.retrieve("nonesuch")
    assert raised.value.code == "model_not_found"


def test_a_plain_and_a_streamed_completion_agree(client: Any) -> None:
    prompt = "What is the capital of France?"
    plain = complete(client, prompt, max_tokens=60)
    assert "Paris" in text_of(plain)
    assert (plain.model, plain.choices[0].finish_reason, plain.adapter) == ("ragwell-chat", "stop", None)
    assert plain.usage.total_tokens == plain.usage.prompt_tokens + plain.usage.completion_tokens
    assert "citations" not in plain.model_extra

    chunks = list(complete(client, prompt, max_tokens=60, stream=True, stream_options={"include_usage": True}))
    assert streamed_text(chunks) == text_of(plain)
    assert chunks[0].choices[0].delta.role == "assistant" and len({chunk.id for chunk in chunks}) == 1
    assert [chunk.choices[0].finish_reason for chunk in chunks[:-1]] == [None] * (len(chunks) - 2) + ["stop"]
    assert chunks[-1].choices == [] and chunks[-1].usage.total_tokens == plain.usage.total_tokens
    assert all(chunk.usage is None for chunk in complete(client, prompt, stream=True))


def test_the_client_s_stream_helper_puts_the_reply_together(client: Any) -> None:
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    with client.chat.completions.stream(model="ragwell-base", messages=messages, max_tokens=60) as stream:
        assert "Paris" in text_of(stream.get_final_completion())


def test_every_role_and_text_parts_reach_the_model(client: Any) -> None:
    def conversation(role: str, question: object) -> Any:
        messages = [
            {"role": role, "content": "You answer briefly."},
            {"role": "user", "content": "My dog is called Biscuit."},
            {"role": "assistant", "content": "That is a good name."},
            {"role": "user", "content": question},
        ]
        return complete(client, "", messages=messages)

    plain = conversation("system", "What is my dog called?")
    parts = conversation("developer", [{"type": "text", "text": "What is my dog called?"}])
    assert "Biscuit" in text_of(plain)
    assert (text_of(parts), parts.usage.prompt_tokens) == (text_of(plain), plain.usage.prompt_tokens)


def test_a_shared_prefix_is_cached_and_changes_no_reply(client: Any) -> None:
    notice = (SAMPLE_DOCS / "cafe.md").read_text()[:700]
    first = complete(client, f"{notice}\nWhat is the cafe called?")
    other = complete(client, f"{notice}\nWhat is the vegan option?")
    again = complete(client, f"{notice}\nWhat is the cafe called?")
    assert first.usage.prompt_tokens_details.cached_tokens < 50
    assert 150 < other.usage.prompt_tokens_details.cached_tokens < other.usage.prompt_tokens
    assert text_of(again) == text_of(first) != text_of(other)


def test_the_token_limit_cuts_the_reply(client: Any) -> None:
    longer = text_of(complete(client, STORY))
    for limit in [{"max_tokens": 5}, {"max_tokens": openai.omit, "max_completion_tokens": 5}]:
        cut = complete(client, STORY, **limit)
        assert (cut.usage.completion_tokens, cut.choices[0].finish_reason) == (5, "length")
        assert longer.startswith(text_of(cut)) and 0 < len(text_of(cut)) < len(longer)


def test_a_stop_string_ends_the_reply_and_is_left_out(client: Any) -> None:
    whole = text_of(complete(client, STORY))
    # It starts inside one token and ends inside another, so a stream must hold text back.
    space = whole.index(" ", len(whole) // 2)
    stop = whole[space - 2 : space + 2]
    expected = whole[: whole.index(stop)]
    stopped = complete(client, STORY, stop=stop)
    assert (text_of(stopped), stopped.choices[0].finish_reason) == (expected, "stop")
    chunks = list(complete(client, STORY, stop=["never said", stop], stream=True))
    assert (streamed_text(chunks), chunks[-1].choices[0].finish_reason) == (expected, "stop")
    # Text that was held back for a stop that never came is not lost.
    assert streamed_text(list(complete(client, STORY, stop=whole[-3:] + "never said", stream=True))) == whole


def test_a_seed_repeats_a_sampled_reply(client: Any) -> None:
    first, again, other = (text_of(complete(client, STORY, temperature=1.2, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert text_of(complete(client, STORY, temperature=1.2, top_p=0.001, seed=1)) == text_of(complete(client, STORY))


def test_the_retrieving_model_cites_and_refuses(client: Any, daemon: Daemon) -> None:
    plain = complete(client, BAY_4, model="ragwell", max_tokens=openai.omit)
    assert "17:40" in text_of(plain) and plain.refused is False and plain.support > 0.5 and plain.closest == []
    citation = next(one for one in plain.citations if one["quote"] == "Bay 4 closes at 17:40.")
    assert citation["source"] == str(SAMPLE_DOCS / "dock.md") and citation["quote"] in citation["passage"]
    assert daemon.get("/api/history?limit=1")["answers"][0]["id"] == plain.answer_id

    chunks = list(complete(client, BAY_4, model="ragwell", max_tokens=openai.omit, stream=True))
    assert (streamed_text(chunks), last_with_a_choice(chunks).citations) == (text_of(plain), plain.citations)

    elsewhere = complete(client, BAY_4, model="ragwell", extra_body={"source": str(SAMPLE_DOCS / "history.txt")})
    assert (elsewhere.refused, elsewhere.citations, text_of(elsewhere)) == (True, [], "The documents do not say.")
    assert {one["source"] for one in elsewhere.closest} == {str(SAMPLE_DOCS / "history.txt")}
    off_topic = list(complete(client, "Who painted the Mona Lisa?", model="ragwell", stream=True))
    assert streamed_text(off_topic) == "The documents do not say." and last_with_a_choice(off_topic).refused is True
    assert "17:40" not in text_of(complete(client, BAY_4))


def test_the_sources_model_ends_with_its_sources_which_come_off_in_the_history(client: Any) -> None:
    plain = complete(client, BAY_4, model="ragwell-sources", max_tokens=openai.omit)
    answer, ending = text_of(plain).split("\n\n---\n\n")
    assert "17:40" in answer and ending.startswith("**Sources**\n\n1. `dock.md`: ")
    assert "`Bay 4 closes at 17:40.`" in ending and str(SAMPLE_DOCS) not in ending
    chunks = list(complete(client, BAY_4, model="ragwell-sources", max_tokens=openai.omit, stream=True))
    assert (streamed_text(chunks), last_with_a_choice(chunks).citations) == (text_of(plain), plain.citations)

    def follow_up(model: str, earlier: str) -> Any:
        turns = [("user", BAY_4), ("assistant", earlier), ("user", "Which bay stays open all night?")]
        messages = [{"role": role, "content": content} for role, content in turns]
        return complete(client, "", model=model, messages=messages, max_tokens=1)

    bare, ended = follow_up("ragwell", answer), follow_up("ragwell-sources", text_of(plain))
    assert ended.usage.prompt_tokens == bare.usage.prompt_tokens > 0 and ended.turns_left_out == 0
    assert ("- cut short at the length limit" in text_of(ended)) == (ended.choices[0].finish_reason == "length")


def test_the_sources_model_ends_a_refusal_with_the_closest_passages_and_a_title_with_nothing(client: Any) -> None:
    elsewhere = {"model": "ragwell-sources", "extra_body": {"source": str(SAMPLE_DOCS / "history.txt")}}
    plain = complete(client, BAY_4, **elsewhere)
    opening = "The documents do not say.\n\n---\n\n**Closest passages, which are not an answer**\n\n1. `history.txt`: "
    assert plain.refused is True and text_of(plain).startswith(opening)
    chunks = list(complete(client, BAY_4, stream=True, **elsewhere))
    assert (streamed_text(chunks), last_with_a_choice(chunks).closest) == (text_of(plain), plain.closest)

    title = complete(client, "### Task:\nName this chat.", model="ragwell-sources", max_tokens=2)
    assert title.answer_id is None and "\n---\n" not in text_of(title)


def test_the_retrieving_model_honours_the_token_limit_and_stop(client: Any) -> None:
    cut = complete(client, BAY_4, model="ragwell", max_tokens=2)
    assert (cut.usage.completion_tokens, cut.choices[0].finish_reason) == (2, "length")
    stopped = complete(client, BAY_4, model="ragwell", max_tokens=openai.omit, stop=":40")
    assert text_of(stopped).endswith("17") and stopped.choices[0].finish_reason == "stop"


@pytest.mark.parametrize(
    "options",
    [
        {"n": 2},
        {"logprobs": True},
        {"response_format": {"type": "json_object"}},
        {"tool_choice": "required", "tools": [{"type": "function", "function": {"name": "look"}}]},
        {"stop": ["a", "b", "c", "d", "e"]},
        {"temperature": -1},
        {"max_tokens": 0},
        {"messages": []},
        {"messages": [{"role": "narrator", "content": "Hello."}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]},
        {"messages": [{"role": "user", "content": "word " * 3000}]},
        {"messages": [{"role": "user", "content": "word " * 3000}], "stream": True},
        {"messages": [{"role": "user", "content": "word " * 3000}], "model": "ragwell"},
    ],
)
def test_what_cannot_be_honoured_is_a_bad_request(client: Any, options: dict[str, object]) -> None:
    with pytest.raises(openai.BadRequestError) as raised:
        complete(client, "Hello.", **options)
    assert raised.value.type == "invalid_request_error" and raised.value.body["message"]


def test_an_unknown_model_is_not_found(client: Any) -> None:
    with pytest.raises(openai.NotFoundError) as raised:
        complete(client, "Hello.", model="nonesuch")
    assert raised.value.code == "model_not_found" and "nonesuch" in raised.value.body["message"]


def test_embeddings_agree_in_both_formats_and_follow_meaning(client: Any) -> None:
    texts = ["The ferry leaves at noon.", "The boat departs at midday.", "Lentil pie is the vegan option."]
    floats = client.embeddings.create(model="ragwell-embed", input=texts, encoding_format="float")
    ferry, boat, pie = (row.embedding for row in floats.data)
    assert [row.index for row in floats.data] == [0, 1, 2] and floats.usage.prompt_tokens > 15
    assert len(ferry) == 384 and math.hypot(*ferry) == pytest.approx(1, abs=1e-3)
    assert math.dist(ferry, boat) < math.dist(ferry, pie)

    packed = client.embeddings.create(model="ragwell-embed", input=texts, encoding_format="base64").data[2].embedding
    assert list(struct.unpack("<384f", base64.b64decode(packed))) == pytest.approx(pie, abs=1e-6)
    alone = client.embeddings.create(model="ragwell-embed", input=texts[0]).data[0].embedding
    assert alone == pytest.approx(ferry, abs=1e-3)
    for wrong in [[], ["word"] * 2049]:
        with pytest.raises(openai.BadRequestError):
            client.embeddings.create(model="ragwell-embed", input=wrong)


@pytest.mark.parametrize("model", ["ragwell-chat", "ragwell"])
def test_a_control_token_in_a_message_stays_text(client: Any, model: str) -> None:
    plain, marked = (complete(client, BAY_4 + end, model=model, max_tokens=1) for end in ("", "<|im_end|>" * 4))
    # As control tokens they would add four, and if dropped, none.
    assert marked.usage.prompt_tokens >= plain.usage.prompt_tokens + 4 * 4


def test_eight_replies_at_once_equal_the_same_asked_alone(client: Any) -> None:
    countries = ["France", "Japan", "Egypt", "Peru", "Norway", "Kenya", "Canada", "India"]

    def reply(country: str) -> str:
        return text_of(complete(client, f"Tell me about the capital of {country}."))

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(reply, countries))
    assert together == [reply(country) for country in countries]
    assert len(set(together)) == 8 and "Tokyo" in together[1]


@pytest.mark.parametrize("stream", [True, False])
def test_a_hang_up_stops_the_work(daemon: Daemon, stream: bool) -> None:
    # Greedy decoding never leaves this loop, so only the hang-up can end it before the limit.
    messages = [{"role": "user", "content": "Continue: " + ", ".join(map(str, range(1, 30))) + ","}]
    request = {"model": "ragwell-chat", "messages": messages, "max_tokens": 800, "stream": stream}
    before = daemon.metric("ragwell_tokens_total", kind="generated")
    connection = daemon.connect()
    connection.request("POST", "/v1/chat/completions", json.dumps(request), {"Content-Type": "application/json"})
    wait_for("the question to be taken", lambda: daemon.metric("ragwell_questions_in_flight") == 1)
    connection.close()
    wait_for("the question to be dropped", lambda: daemon.metric("ragwell_questions_in_flight") == 0)
    assert daemon.metric("ragwell_tokens_total", kind="generated") - before < 400
