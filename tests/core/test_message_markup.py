import html
import re
from html.parser import HTMLParser

import pytest
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st

from tests.core.test_markup import PIECES
from thrice.core.message_markup import render_message


def shape(text):
    return re.sub(r'\n(?=<|$)| dir="auto"| rel="[^"]*"', "", render_message(text))


@pytest.mark.parametrize(
    "typed",
    [
        "Use <b> and </answer>, <T> or <!-- this -->",
        "__init__ and _private_ and snake_case_name",
        r"C:\_temp\*.txt, \d+\.\d and \(x\)",
        "&lt; &amp; &copy; &#35;",
        "src/*.py and lib/*.py, or **/*.ts and src/**/*.js",
        "COUNT(*) over SUM(*), 2*3*4 and a**2 + b**2",
        "handlers[0](event) and [x](javascript:go())",
        "def go():\n    return 1\nand the next line",
    ],
)
def test_what_may_be_code_is_kept_as_typed(typed):
    shown = html.unescape(strip_tags(shape(f"**So** {typed}").replace("<br>", "\n")))
    assert shown == f"So {typed}"


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("**Total (USD)**: *due*", "<p><strong>Total (USD)</strong>: <em>due</em></p>"),
        ("这是**重点**内容", "<p>这是<strong>重点</strong>内容</p>"),
        ("# a\n#### b", "<h4>a</h4><h6>b</h6>"),
        ("2. a\n7. b", '<ol><li value="2"><p>a</p></li><li value="7"><p>b</p></li></ol>'),
        ("- old\n+ new", '<ul><li><p>old</p></li></ul><ul class="plus"><li><p>new</p></li></ul>'),
        ("```py\n<a>", '<pre><span class="language">py</span><code>&lt;a&gt;</code></pre>'),
        ("`a`\n\n[id]: https://a.example", "<p><code>a</code></p><p>[id]: https://a.example</p>"),
        (
            "![chart](https://a.example/c.png)",
            '<p><a href="https://a.example/c.png" title="https://a.example/c.png">[image: chart]</a></p>',
        ),
    ],
)
def test_markdown_is_rendered(text, markup):
    assert shape(text) == markup


def test_a_table_is_rendered():
    assert '<td>HAT1</td><td class="right">$5</td>' in shape("| Flight | Price |\n|---|--:|\n| HAT1 | $5 |")


@pytest.mark.parametrize(
    "text",
    [
        "Nothing to render,\nin two lines.",
        "|a|b|\n|-|-|\n|1|2|surplus|",
        "- " * 2000 + "bottom",
        "**a** " + "![" * 3000,
        "|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 2000,
    ],
    ids=["plain", "surplus cell", "deep", "brackets", "hollow table"],
)
def test_text_that_would_lose_a_word_or_take_long_is_left_as_it_is(text):
    assert render_message(text) is None


@given(st.lists(st.sampled_from([*PIECES, "![a](http://a.example)", '```x"><i>']), max_size=15).map("".join))
def test_no_text_becomes_active_markup(text):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, dict(attributes)))
    parser.feed(render_message(text) or "")
    for name, attributes in tags:
        assert name not in ("script", "img", "i")
        assert attributes.keys() <= {"href", "title", "rel", "dir", "value", "class"}
        assert attributes.get("href", "http").startswith("http")
