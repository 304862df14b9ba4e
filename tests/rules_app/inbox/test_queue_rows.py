"""The rows of the inbox's queue."""

import html
import re
from urllib.parse import parse_qs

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


def test_a_rows_link_keeps_the_filters(pages, ready):
    ready()
    Pattern.objects.update(text='Escape <"& first.')
    link = re.search(r'href="/inbox\?([^"]+)"', row(pages, "/inbox?q=%3C%22%26&item=failed-0&more=a"))
    assert parse_qs(html.unescape(link[1])) == {
        "q": ['<"&'],
        "more": ["a"],
        "item": [f"pattern-{Pattern.objects.get().pk}"],
    }
