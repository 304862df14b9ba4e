import json
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents_app.tools import arguments
from thrice.core.errors import Invalid

INTENT = uuid.UUID(int=1)
SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=5)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5
)
ARGUMENTS = st.dictionaries(st.sampled_from("abc"), VALUES)
KEYWORDS = st.sampled_from(
    ["$schema", "$id", "$ref", "type", "properties", "a", "required", "pattern", "items", "enum"]
)
SCHEMAS = st.recursive(
    SCALARS | st.sampled_from(["#", "#/a", "object", "string", "(", "http://["]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
    max_leaves=6,
)


def key(given, fields=None, intent=INTENT, tool="publish"):
    return arguments.key_for(intent, tool, given, fields)


@given(ARGUMENTS)
def test_a_key_ignores_how_the_arguments_were_written(given):
    assert key(json.loads(json.dumps(dict(reversed(given.items())), indent=2))) == key(given)
    assert key(given | {"n": [5.0]}) == key(given | {"n": [5]}) != key(given | {"n": ["5"]})


@given(ARGUMENTS, ARGUMENTS)
def test_a_key_follows_the_intent_the_tool_and_the_key_fields(one, other):
    assert (key(one) == key(other)) == (json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True))
    assert key(one, []) == key(other, [])
    assert key(one | {"id": 1}, ["id"]) == key(other | {"id": 1}, ["id"]) != key(one | {"id": 2}, ["id"])
    assert len({key(one), key(one, tool="mail"), key(one, intent=uuid.UUID(int=2))}) == 3


@given(st.dictionaries(KEYWORDS, SCHEMAS, max_size=3), ARGUMENTS)
def test_any_schema_is_refused_or_gives_a_verdict(schema, given):
    if not arguments.schema_problem(schema):
        try:
            verdict = arguments.checked(given, schema)
        except Invalid as refusal:
            verdict = refusal
        assert verdict is given or verdict.message


@pytest.mark.parametrize("number", ["1e999", "NaN", "-Infinity", "9" * 400 + ".5"])
def test_a_number_that_cannot_be_sent_is_refused_and_never_sent_as_null(number):
    with pytest.raises(Invalid, match="is no number"):
        arguments.parse(f'{{"amount": {number}}}', {"properties": {"amount": {"maximum": 100}}})
