import pytest

from rules_app.checks.clauses import Step
from rules_app.shapes.inference import infer
from rules_app.shapes.selectors import shapes
from tests.support import shop
from tests.support.clients import Api


def described(api):
    return {tool["name"]: tool for tool in api.items("/agents/shop/tool-shapes")}


def by_path(fields):
    return {each["path"]: each for each in fields}


def test_fields_and_links_come_from_the_recorded_calls(api):
    shop.fill(api)
    tools = described(Api("viewer"))
    result = by_path(tools["get_order"]["result"])
    assert (result["status"]["common"], result["id"]["common"]) == (["delivered", "pending"], [])
    assert result["items[].price"]["types"] == ["integer"]
    wallet = by_path(tools["get_user"]["result"])
    assert (wallet["wallet{}.source"]["optional"], wallet["wallet{}.balance"]["optional"]) == (False, True)
    assert [
        (each["tool"], each["argument"], each["source"], each["calls"]) for each in tools["refund"]["links"]
    ] == [
        ("get_order", "order_id", "args.id", 5),
        ("get_order", "order_id", "result.id", 5),
        ("refund", "order_id", "args.order_id", 0),
        ("get_user", "to", "result.wallet{}", 6),
    ]
    assert tools["get_order"]["parameters"] == {
        "type": "object",
        "properties": {"id": {"type": "string"}},
        "required": ["id"],
    }
    assert Api("agent").send("GET", "/agents/shop/tool-shapes").status_code == 403


def test_no_secret_and_no_value_of_one_task_is_offered(api):
    for task in "aab":
        result = {"password": "hunter2hunter2", "plan": "free", "city": "Oslo" if task == "a" else "Rome"}
        api.post(
            "/runs/report", agent="shop", task=task, output="", messages=shop.conversation(("me", {}, result))
        )
    common = {each["path"]: each["common"] for each in described(api)["me"]["result"]}
    assert common == {"password": [], "plan": ["free"], "city": []}


def test_a_tool_that_was_never_called_is_known_from_its_definition(api):
    schema = {"type": "object", "properties": {"to": {"type": "string", "enum": ["x", "y"]}}}
    offered = [{"type": "function", "function": {"name": "post", "parameters": schema}}]
    api.post(
        "/runs/report",
        agent="shop",
        task="a",
        output="",
        tools=offered,
        messages=shop.conversation(("me", {}, "")),
    )
    api.post(
        "/tools",
        name="pay",
        description="Pays.",
        parameters=schema | {"required": ["to"]},
        url="http://127.0.0.1:1/",
    )
    assert described(api)["post"]["arguments"] == [
        {"path": "to", "types": ["string"], "optional": True, "common": ["x", "y"]}
    ]
    assert ("pay" in shapes("shop"), shapes("")["pay"].arguments.fields["to"].optional) == (False, False)


def test_a_tool_that_only_old_runs_called_is_found(api, monkeypatch):
    monkeypatch.setattr("rules_app.shapes.selectors._LATEST_RUNS", 2)
    api.post(
        "/runs/report", agent="shop", task="a", output="", messages=shop.conversation(("rare", {"n": 1}, ""))
    )
    shop.fill(api)
    assert list(by_path(described(api)["rare"]["arguments"])) == ["n"]


@pytest.mark.parametrize(
    ("name", "value", "is_time"),
    [
        ("due", "2026-05-14", True),
        ("x", "2026-05-14 15:00:01.5+02:00", True),
        ("date", "Tue, 12 May 2026 10:00:00 +0000", True),
        ("ts", "1778770800.000100", True),
        ("createdAt", 1778770800000, True),
        ("item_id", 1778770800, False),
        ("title", "2026-05-14 is the day", False),
    ],
)
def test_a_time_is_known_however_it_is_written(name, value, is_time):
    assert infer([({name: value}, "task")]).fields[name].is_time is is_time


def test_an_object_whose_keys_seldom_recur_is_a_map():
    stock = [
        ({f"{colour} {thing}": {"left": 1}}, thing) for colour in ("red", "tan", "blue") for thing in "abcde"
    ]
    assert [path for path, _ in infer(stock).walk()] == [(), (Step.VALUES,), (Step.VALUES, "left")]
