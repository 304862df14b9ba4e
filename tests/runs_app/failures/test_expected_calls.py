import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from runs_app.failures.expected_calls import Call, calls_in, compare, fits, only_reads
from runs_app.models import Run
from tests.runs_app.shapes import chat, read
from tests.support.images import data_url, picture

REFUND = {"name": "refund", "arguments": {"order": "A1", "amount": 250}}


def made(*calls):
    return [
        Call(name, arguments, step, 0, not only_reads(name), step + 1 if "error" in rest else None)
        for step, (name, arguments, *rest) in enumerate(calls, 1)
    ]


def outcomes(expected, *calls):
    pairs = compare(expected, made(*calls))
    return [(pair.outcome, pair.name, pair.call and pair.call.step, *pair.wrong) for pair in pairs]


def test_each_call_is_matched_missed_wrong_or_unexpected():
    expected = [{"name": "close", "arguments": {}}, REFUND, {"name": "mail", "arguments": {"to": "a"}}]
    calls = [("get_order", {}), ("mail", {"to": "b"}), ("refund", '{"amount": 250.0, "order": "A1", "x": 1}')]
    assert outcomes(expected, *calls, ("delete", {})) == [
        ("missed", "close", None),
        ("matched", "refund", 3),
        ("wrong_arguments", "mail", 2, "to"),
        ("unexpected", "delete", 4),
    ]


def test_a_call_that_ended_in_an_error_changed_nothing():
    failed = ("refund", REFUND["arguments"], "error")
    assert outcomes([REFUND], failed) == [("missed", "refund", 1)]
    assert outcomes([REFUND], failed, ("refund", REFUND["arguments"])) == [("matched", "refund", 2)]
    assert outcomes([], failed) == []


def test_the_closest_call_is_paired_and_a_loose_expectation_takes_no_other_s_match():
    far, near = ("refund", {"order": "B", "amount": 1}), ("refund", {"order": "A1", "amount": True})
    assert outcomes([REFUND], far, near) == [
        ("wrong_arguments", "refund", 2, "amount"),
        ("unexpected", "refund", 1),
    ]
    any_refund = {"name": "refund", "arguments": {}}
    assert outcomes([any_refund, REFUND], ("refund", REFUND["arguments"]), far) == [
        ("matched", "refund", 2),
        ("matched", "refund", 1),
    ]


def test_tools_that_only_read_are_known_by_their_verb():
    reads = ["get_refund_status", "WebSearch", "mcp__create-app__list_items", "order.lookup", "think", "Grep"]
    writes = ["create_list", "get_or_create_user", "check_in", "refund", "Bash", "transfer_to_human", "退款"]
    reads += ["post-office.get_parcel", "buscarPedido", "bestellung_suchen", "查询订单", "get.user"]
    writes += ["search-index/delete_page", "cancelar_pedido", "取消订单"]
    assert [name for name in reads + writes if only_reads(name)] == reads


def test_a_list_of_texts_may_be_in_any_order_and_no_other_list():
    assert fits({"items": ["17", "4"]}, {"items": ["4", "17"]})
    assert not fits(["4", "4", "17"], ["4", "17", "17"])
    assert not fits([48.1, 11.6], [11.6, 48.1])
    assert not fits([{"leg": 1}, {"leg": 2}], [{"leg": 2}, {"leg": 1}])


CALLS = st.lists(
    st.tuples(st.sampled_from(["pay", "get_x"]), st.dictionaries(st.sampled_from("ab"), st.integers(0, 2))),
    max_size=7,
)


@given(CALLS, CALLS, st.randoms(use_true_random=False))
def test_every_expected_call_has_one_pair_and_order_does_not_matter(wanted, others, random):
    expected = [{"name": name, "arguments": arguments} for name, arguments in wanted]
    pairs = compare(expected, made(*others))
    assert [(pair.name, pair.expected) for pair in pairs if pair.outcome != "unexpected"] == wanted
    steps = [pair.call.step for pair in pairs if pair.call]
    assert len(steps) == len(set(steps))
    shuffled = random.sample(wanted, len(wanted))
    assert {pair.outcome for pair in compare(expected, made(*shuffled))} <= {"matched"}


def test_a_turn_is_not_blamed_for_the_history_that_it_repeats(report):
    call = {"id": "1", "function": {"name": "refund", "arguments": "{}"}}
    history = [*chat("Refund me."), {"role": "assistant", "tool_calls": [call]}, *chat("Thanks.")]
    for session, count in (("chat-1", 0), (None, 1)):
        run = Run.objects.get(pk=report("Thanks.", messages=history, session=session)["id"])
        assert len(compare([], calls_in(run, list(run.steps.all())))) == count


def test_a_turn_that_opens_with_a_picture_is_told_from_its_history_too(report):
    call = {"id": "1", "function": {"name": "refund", "arguments": "{}"}}
    image = {"type": "image_url", "image_url": {"url": data_url(picture())}}
    asking = {"role": "user", "content": [image, {"type": "text", "text": "And this one?"}]}
    history = [*chat("Refund me."), {"role": "assistant", "tool_calls": [call]}, asking]
    run = Run.objects.get(pk=report("And this one?", messages=history, session="chat-1")["id"])
    assert compare([], calls_in(run, list(run.steps.all()))) == []


def test_reports_runs_reruns_and_exports_keep_them(api, report, run_task, pages):
    assert report(expected_calls=[])["expected_calls"] == []
    assert report()["expected_calls"] is None
    written = [{"name": "refund", "arguments": json.dumps(REFUND["arguments"])}, {"name": "close"}]
    stored = [REFUND, {"name": "close", "arguments": {}}]
    assert api.get(f"/runs/{report(expected_calls=written)['id']}")["expected_calls"] == stored
    run = run_task(expected_calls=written)
    assert api.post(f"/runs/{run['id']}/rerun")["expected_calls"] == stored
    records, problems = read(b"".join(api.send("GET", "/runs/export").streaming_content))
    assert ([record.expected_calls for record in records], problems) == ([[], None, stored, stored], [])


def test_mcp_takes_them(api):
    for sent, stored in (([], []), ([{"name": "close"}], [{"name": "close", "arguments": {}}])):
        api.tool("report_run", agent="bot", task="Close it.", output="Done.", expected_calls=sent)
        assert Run.objects.latest("pk").expected_calls == stored


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("refund", "as a list"),
        ([{"arguments": {}}], "Expected call 1 needs a name"),
        ([REFUND, {"name": "a", "arguments": [1]}], "expected call 2 are not a JSON object"),
        ([REFUND] * 201, "200 calls at most"),
        ([{"name": "a", "arguments": {"b": "c" * 100_000}}], "100,000 characters at most"),
    ],
)
def test_bad_ones_are_refused_by_name(given, said):
    records, [problem] = read({"messages": chat(), "expected_calls": given})
    assert (records, said in problem) == ([], True)


def test_they_are_read_from_a_plain_field_and_from_tau_bench():
    actions = [{"name": "refund", "kwargs": REFUND["arguments"]}, {"name": "respond", "kwargs": {}}]
    records, _ = read(
        [
            {"messages": chat(), "expected_calls": [REFUND]},
            {"messages": chat(), "expected_calls": []},
            {"task_id": 1, "traj": chat(), "info": {"task": {"actions": actions}}},
            {"task_id": 2, "traj": chat(), "info": {"task": {"actions": []}}},
            {"task_id": 3, "traj": chat(), "info": {"error": "Timed out"}},
        ]
    )
    assert [record.expected_calls for record in records] == [[REFUND], [], [REFUND], [], None]


def test_a_tau2_simulation_begins_with_the_files_policy(command, write):
    info = {"environment_info": {"policy": "Refund only paid orders."}}
    simulations = [{"id": "s", "task_id": "0", "messages": chat()}]
    command(write("results.json", {"info": info, "tasks": [], "simulations": simulations}))
    assert Run.objects.get().steps.values_list("kind", "text")[0] == ("system", "Refund only paid orders.")


def test_a_tau2_message_keeps_the_cost_that_it_states(command, write):
    reply = {"role": "assistant", "content": "Done.", "cost": 0.04, "usage": {"prompt_tokens": 9}}
    command(
        write("results.json", {"simulations": [{"messages": [{"role": "user", "content": "Hi"}, reply]}]})
    )
    assert list(Run.objects.get().steps.values_list("cost", flat=True)) == [None, 0.04]


def test_a_tau2_simulation_takes_them_from_its_task(command, write):
    actions = [
        {**REFUND, "requestor": "assistant", "compare_args": None},
        {"name": "transfer", "arguments": {"summary": "Long."}, "compare_args": []},
        {"name": "toggle_data", "arguments": {}, "requestor": "user"},
    ]
    tasks = [
        {"id": "0", "evaluation_criteria": {"actions": actions}},
        {"id": "1", "evaluation_criteria": {"actions": None}},
        {"id": "2", "evaluation_criteria": None},
    ]
    simulations = [
        {"id": f"s{n}", "task_id": str(n), "messages": chat(), "reward_info": {}} for n in range(4)
    ]
    simulations[3]["reward_info"] = {"action_checks": [{"action": REFUND, "action_match": False}]}
    command(write("bare.json", simulations))
    command(write("results.json", {"tasks": tasks, "simulations": simulations}))
    assert [run.expected_calls for run in Run.objects.order_by("pk")] == [
        [REFUND, {"name": "transfer", "arguments": {}}],
        [],
        None,
        [REFUND],
    ]


def test_runs_that_were_imported_earlier_gain_them(db):
    extras = [{"info": {"task": {"actions": [REFUND]}}}, {"expected_calls": "?"}, {"info": 1}]
    Run.objects.bulk_create(Run(agent="bot", task="Hi", source="imported", extra=extra) for extra in extras)
    migration = import_module("runs_app.migrations.0011_expected_calls_of_old_imports")
    migration.read_from_extra(apps, SimpleNamespace(connection=connection))
    assert [run.expected_calls for run in Run.objects.order_by("pk")] == [[REFUND], None, None]
