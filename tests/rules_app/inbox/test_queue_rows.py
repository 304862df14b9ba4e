"""The inbox keeps its drawn rows, and must never show one that is out of date or meant for another role."""

import html
import re
from urllib.parse import parse_qs

import pytest

from rules_app.models import Pattern
from tests.support.clients import Pages


def row(pages, path="/inbox?kind=pattern"):
    return re.search(r'<li class="item".*?</li>', pages.read(path), re.S)[0]


def test_a_row_follows_its_item_and_its_reader(api, pages, ready):
    ready()
    key = f"pattern-{Pattern.objects.get().pk}"
    viewer, _ = Pages("viewer"), Pages("reviewer", "rita")
    assert ("checkbox" in row(pages), "checkbox" in row(viewer)) == (True, False)
    Pattern.objects.update(text="Say <b>less</b>.")
    assert "Say &lt;b&gt;less&lt;/b&gt;.</a>" in row(pages)
    api.post("/inbox/assign", items=[key], assignee="rita")
    assert "→ rita" in row(pages)
    api.post(f"/inbox/items/{key}/comments", text="Agreed.")
    assert "</svg> 1</span>" in row(pages)


@pytest.mark.parametrize("more", ["", "x" * 2000])
def test_a_rows_link_keeps_the_filters(pages, ready, more):
    ready()
    Pattern.objects.update(text='Escape <"& first.')
    link = re.search(r'href="/inbox\?([^"]+)"', row(pages, f"/inbox?q=%3C%22%26&item=failed-0&more=a{more}"))
    assert parse_qs(html.unescape(link[1])) == {
        "q": ['<"&'],
        "more": [f"a{more}"],
        "item": [f"pattern-{Pattern.objects.get().pk}"],
    }
