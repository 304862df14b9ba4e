import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from thrice.core import schemas

HUGE = int("7" * 400)
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
SLOW = "(a|a)+$"


@pytest.mark.parametrize(
    ("value", "step", "fits"),
    [(HUGE, 0.5, True), (HUGE, 0.3, False), (1.5, HUGE, False), (19.99, 0.01, True), (1e308, 1e-300, True)],
    ids=lambda value: str(value)[:8],
)
def test_multiples_are_exact(value, step, fits):
    said = schemas.violations(value, {"multipleOf": step}, "it")
    assert not said if fits else "is not a multiple" in said


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"$ref": "#/$defs/absent"}, "points at nothing"),
        ({"$ref": "#absent"}, "points at nothing"),
        ({"$dynamicRef": "#absent"}, "points at nothing"),
        ({"$ref": "#/allOf/x", "allOf": [{}]}, "points at nothing"),
        ({"$ref": "#/required", "required": ["a"]}, "no schema"),
        ({"$ref": "#/title", "title": "Order"}, "no schema"),
        ({"$ref": "#/properties", "properties": {"minProperties": {}}}, "no schema"),
        ({"$ref": "#/x", "x": {"minProperties": "two"}}, "no schema"),
        ({"$ref": "#"}, "leads back to itself"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}}, "leads back to itself"),
        (DRAFT_7 | {"dependencies": {"a": {"$ref": "#"}}}, "leads back to itself"),
        (DRAFT_7 | {"dependencies": {"b": ["c"], "a": {"$ref": "#/no"}}}, "points at nothing"),
        ({"$dynamicRef": "other.json"}, "only point inside"),
        ({"properties": {"a": {"pattern": "("}}}, "not a valid regular expression"),
        ({"properties": {"a": {"pattern": "a{99999999999999}"}}}, "too large"),
        ({"patternProperties": {"(": {}}}, "not a valid regular expression"),
        ({"$schema": "http://["}, "not a valid JSON Schema"),
    ],
)
def test_a_schema_that_cannot_work_is_refused_and_a_stored_one_says_why(schema, said):
    assert said in schemas.problem_with(schema)
    assert said in schemas.violations({"a": "b"}, schema, "it")


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"next": {"$ref": "#"}}},
        {"$ref": "#node", "$defs": {"a": {"$anchor": "node", "items": {"$ref": "#node"}}}},
        {"properties": {"$ref": {"type": "string"}, "pattern": {}}, "examples": [{"$ref": "x.json"}]},
        {"properties": {"a": {"pattern": r"^\p{L}+$"}}, "$defs": {"unused": {"$ref": "#/no"}}},
        DRAFT_7 | {"$ref": "#/definitions/a~1b", "definitions": {"a/b": True}},
        DRAFT_7 | {"dependencies": {"x": {}, "y": ["z"]}, "items": [{}, True]},
        {"$schema": "http://json-schema.org/draft-04/schema#", "additionalProperties": True, "items": {}},
    ],
)
def test_a_schema_that_works_is_accepted(schema):
    assert (schemas.problem_with(schema), schemas.violations({"a": "é"}, schema, "it")) == ("", "")


def test_no_reference_is_fetched(model):
    assert "only point inside" in schemas.violations(1, {"$ref": f"{model.url}/schema.json"}, "it")
    assert not model.requests


def test_the_patterns_of_property_names_are_bounded_too():
    schema = {"additionalProperties": False, "patternProperties": {SLOW: {}}}
    assert "took more than" in schemas.violations({"a" * 60 + "!": 1}, schema, "it")


VALUES = st.recursive(
    st.sampled_from([0, 1, 1.0, True, False, None, "a"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "ab", "c", "d"]), inner)
    ),
    max_leaves=6,
)


@given(VALUES)
@example([{"a": 1}, {"a": True}])
@example([{"a": 1}, {"a": 1.0}])
def test_the_replaced_keywords_agree_with_the_library(value):
    schema = {"uniqueItems": True, "properties": {"c": {}}, "additionalProperties": False}
    schema["patternProperties"] = {"^a": {"type": "number"}}
    assert Draft202012Validator(schema).is_valid(value) == (not schemas.violations(value, schema, "it"))
