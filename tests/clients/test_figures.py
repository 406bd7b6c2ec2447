"""Figures over HTTP: searching by image, asking about one, and who may see a picture."""

import base64
from collections.abc import Iterator

import openai
import pytest
from description import DescribedDaemon
from harness import TESTS, Daemon, DaemonFactory

PICTURES = TESTS / "pictures"


def data_url(name: str) -> str:
    return "data:image/png;base64," + base64.b64encode((PICTURES / name).read_bytes()).decode()


@pytest.fixture(scope="module")
def gallery() -> Iterator[Daemon]:
    with DescribedDaemon({"parsing.tesseract": ""}, toy=True) as made:
        made.key = made.add_key("manager", "admin")
        made.start()
        made.cli("add", PICTURES / "circle.png", "--collection=dock")
        made.cli("add", PICTURES / "triangle.png", "--collection=board")
        yield made


def test_an_image_finds_its_like_and_only_those_who_may_see_it_get_the_picture(gallery: Daemon) -> None:
    deckhand = gallery.add_key("deckhand", collections=["dock"])
    search = {"image": data_url("triangle.png")}
    triangle, circle = gallery.post("/api/search", search)["hits"]
    assert triangle["source"].endswith("triangle.png") and triangle["score"] > 9 > circle["score"]
    assert gallery.post("/api/search", search, key=deckhand)["hits"] == [circle]

    shown = gallery.request("GET", f"/api/figures/{triangle['figure']}")
    assert shown.status == 200 and shown.body.startswith(b"\xff\xd8")
    statuses = [
        gallery.request("GET", f"/api/figures/{hit['figure']}", key=deckhand).status for hit in (triangle, circle)
    ]
    assert statuses == [404, 200]


def test_an_image_must_be_a_sound_data_url(gallery: Daemon) -> None:
    for image, expected in [
        (f"{gallery.url}/assets/icon.svg", "data:image/png;base64"),
        (str(PICTURES / "circle.png"), "data:image/png;base64"),
        ("data:image/png;base64,!", "encode it again"),
        ("data:image/png;base64,AAAA", "not an image"),
    ]:
        message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": image}}]}
        for route, body in [
            ("/api/search", {"image": image}),
            ("/api/ask", {"question": "What?", "images": [image]}),
            ("/v1/chat/completions", {"model": "ragwell-chat", "messages": [message]}),
        ]:
            reply = gallery.request("POST", route, body)
            assert reply.status == 400 and expected in reply.json["error"]["message"], reply.text
    row = {"question": "What?", "answers": ["Red"], "images": [str(PICTURES / "circle.png")]}
    assert "only as data URLs" in gallery.request("POST", "/api/runs", {"questions": [row]}).text
    assert (
        "limit is 8"
        in gallery.request("POST", "/api/ask", {"question": "?", "images": [data_url("circle.png")] * 9}).text
    )


def test_openai_s_client_asks_about_an_image(gallery: Daemon) -> None:
    client = openai.OpenAI(base_url=f"{gallery.url}/v1", api_key=gallery.key)
    for model, name, colour in [("ragwell", "circle.png", "red"), ("ragwell-chat", "triangle.png", "green")]:
        reply = client.chat.completions.create(
            model=model,
            max_tokens=12,
            messages=[
                {
                    "role": "user",
                    "content": [
                        {"type": "text", "text": "What color is the shape? <image>"},
                        {"type": "image_url", "image_url": {"url": data_url(name)}},
                    ],
                }
            ],
        )
        text = reply.choices[0].message.content or ""
        assert colour in text.lower() and text == text.lstrip(), text


def test_an_office_file_s_pictures_download_no_model_until_a_person_asks(new_daemon: DaemonFactory) -> None:
    office = new_daemon({"image_encoder": "example/absent"}, toy=True)
    added = office.run("add", PICTURES / "signals.docx")
    assert added.returncode == 0 and "`ragwell reindex --pictures` downloads example/absent" in added.stderr
    del office.settings["image_encoder"]
    assert office.cli("reindex", "--pictures")["pictures"] > 0
