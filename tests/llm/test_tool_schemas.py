from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator as Validator

from tests.llm.vendors import LOOKUP
from thrice.llm.chat import ToolSpec
from thrice.llm.tool_schemas import fitted

NAMES = st.sampled_from("abc")
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PLAIN = st.fixed_dictionaries(
    {"properties": st.fixed_dictionaries(dict.fromkeys("abc", st.sampled_from([TEXT, NUMBER, {}, True])))},
    optional={"required": st.lists(NAMES, unique=True)},
)
SCHEMAS = st.recursive(
    PLAIN | st.just({"$ref": "#/$defs/shared"}),
    lambda inner: st.dictionaries(
        st.sampled_from(["anyOf", "oneOf", "allOf"]),
        st.lists(inner, min_size=1, max_size=2),
        min_size=1,
        max_size=2,
    ),
    max_leaves=4,
)


def fit(schema):
    return fitted(ToolSpec("tool", "Does it.", schema))


@given(SCHEMAS, PLAIN, st.dictionaries(NAMES, st.sampled_from(["x", 1])))
def test_the_root_is_a_plain_object_that_allows_all_that_the_tool_does(schema, shared, arguments):
    schema = schema | {"$defs": {"shared": shared}}
    sent = fit(schema).parameters
    Validator.check_schema(sent)
    assert (sent["type"], set(sent["properties"])) == ("object", set("abc"))
    assert not sent.keys() & {"anyOf", "oneOf", "allOf", "$ref"}
    assert Validator(sent).is_valid(arguments) or not Validator(schema).is_valid(arguments)


def test_the_model_is_still_told_of_the_choice():
    branches = [
        {"properties": {"id": NUMBER, name: TEXT}, "required": ["id", name]} for name in ("mail", "phone")
    ]
    tool = fit({"oneOf": branches, "not": {"required": ["fax"]}})
    properties = {"id": NUMBER, "mail": TEXT, "phone": TEXT}
    assert tool.parameters == {"type": "object", "properties": properties, "required": ["id"]}
    assert all(word in tool.description for word in ("Does it.", "oneOf", '["id", "phone"]', "fax"))


def test_references_into_a_branch_still_lead_somewhere():
    branches = [{"properties": {"a": NUMBER}}, {"properties": {"b": {"$ref": "#/anyOf/0/properties/a"}}}]
    sent = Validator(fit({"anyOf": branches}).parameters)
    assert (sent.is_valid({"b": 1}), sent.is_valid({"b": "x"})) == (True, False)


def test_a_plain_schema_is_unchanged_and_a_broken_one_raises_nothing():
    assert fitted(LOOKUP) == LOOKUP
    loop = {"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}}
    for schema in ({}, loop, {"$ref": "#/nowhere"}, {"anyOf": 7}, {"allOf": [{"properties": []}]}):
        assert fit(schema).parameters["properties"] == {}
