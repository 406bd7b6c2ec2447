"""Figures over HTTP: searching by image, and who may see a picture."""

import base64
from collections.abc import Iterator

import pytest
from description import DescribedDaemon
from harness import TESTS, Daemon

PICTURES = TESTS / "pictures"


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
    search = {"image": "data:image/png;base64," + base64.b64encode((PICTURES / "triangle.png").read_bytes()).decode()}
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
        reply = gallery.request("POST", "/api/search", {"image": image})
        assert reply.status == 400 and expected in reply.json["error"]["message"], reply.text
