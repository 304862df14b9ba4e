import html
import json
import re

import pytest
from django.utils.html import strip_tags
from hypothesis import given
from hypothesis import strategies as st

from thrice.core import json_tree

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=8), inner, max_size=4),
    max_leaves=15,
).map(lambda value: {"value": value})


def tree(text, picked=()):
    return json_tree.render(json_tree.parse(text), picked)


def words(markup):
    return html.unescape(strip_tags(markup))


def test_numbers_keys_and_letters_are_shown_as_written():
    text = '{"z": 12345678901234567890123, "a": 1.10, "e": 1E400, "n": "1", "名": "caf\\u00e9", "no": null}'
    assert words(tree(text)) == 'z: 12345678901234567890123a: 1.10e: 1E400n: "1"名: "café"no: null'


def test_code_in_a_string_keeps_its_lines():
    assert '<span class="string block">if a &lt; b:\n    go()</span>' in tree('{"s": "if a < b:\\n    go()"}')


def test_what_a_browser_would_hide_or_reorder_is_spelled_out():
    assert words(tree('["a\\u202eb\\ud800\\u0000"]')) == '0: "a\\u202eb\\ud800\\u0000"'


@pytest.mark.parametrize(
    "text",
    ["42", '"a"', "[cut]", '{"a": 1} and more', '{"a": 1, "a": 2}', "[" * 5000 + "]" * 5000, '{"a": 1'],
)
def test_what_a_tree_would_misstate_stays_text(text):
    assert json_tree.parse(text) is None


def test_a_huge_value_is_bounded_and_says_what_is_left_out():
    huge = {"rows": [{"id": n, "tags": [[n]] * 30} for n in range(5000)], "log": "x" * 500_000, "last": 7}
    markup = tree(json.dumps(huge))
    assert len(markup) < 500_000
    assert re.search(r"and 4,9\d\d more, in the source", markup)
    assert "and 480,000 more characters" in markup
    assert words(markup).endswith("last: 7")


def test_a_difference_is_marked_and_unfolded_however_deep_it_is():
    one = {"id": 1, "legs": [{"n": n, "stops": [n] * 40} for n in range(20)]}
    other = json.loads(json.dumps(one))
    other["legs"][17]["n"] = "17"
    picked = list(json_tree.differences(*(json_tree.parse(json.dumps(each)) for each in (one, other))))
    assert picked == [("legs", 17, "n")]
    markup = tree(json.dumps(other), picked)
    assert [words(each) for each in re.findall("<mark>(.*?)</mark>", markup)] == ['"17"']
    assert re.findall('<details open><summary><span class="key">(.*?):', markup) == ["legs", "17"]


def test_the_same_number_written_two_ways_is_no_difference():
    one, other = json_tree.parse('{"a": 250, "b": 1}'), json_tree.parse('{"b": true, "a": 250.0}')
    assert list(json_tree.differences(one, other)) == [("b",)]


def test_a_glance_shows_the_end_of_a_long_path_and_switches_last():
    value = {"all": False, "path": "/Users/dev/workspace/cli/.worktrees/fix/cmd/cli/validation/validators.go"}
    assert json_tree.glance(value, 200) == 'path: "…/fix/cmd/cli/validation/validators.go", all: false'


@given(VALUES)
def test_indenting_changes_no_value(value):
    assert json.loads(json_tree.indented(json.dumps(value))) == value


@given(VALUES, st.sampled_from(["<script>", '"><img src=x>', "</span>"]))
def test_no_value_becomes_markup(value, markup):
    tags = set(re.findall(r"<(\w+)", tree(json.dumps({markup: [value, markup, {markup: f"\n{markup}"}]}))))
    assert tags <= {"div", "span", "bdi", "details", "summary"}
