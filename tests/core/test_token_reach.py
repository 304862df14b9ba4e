"""Sends every route and MCP tool that an agent's token may use each name and id in a workspace.

The requests are made from the OpenAPI document and the tools' schemas, so a new route, tool or field is tried
unasked. Texts that the token must not read are marked, and so are the rows that it must not change.
"""

import json
import re
from collections import Counter
from itertools import product
from urllib.parse import urlencode

import pytest
from django.apps import apps
from django.test import Client

from rules_app.models import Correction, Rule
from runs_app.models import Run
from tests.runs_app import spans
from tests.support.clients import Api

pytestmark = pytest.mark.database
# In what is the other agent's; in what no agent was granted; and in runs, which no agent's token reads.
THEIRS, NOBODYS, OF_A_RUN = "zqtheirs", "zqnobodys", "zqrun"
OTHER = f"{THEIRS}-agent"
SHARED_KEY = "ticket-1"
EDIT = {"find": "warm", "replace": "kind"}


@pytest.fixture
def workspace(api, provider, group):
    """Returns the values worth sending, by the name of a parameter. The first of each is allowed."""
    for slug, access in {"own": ["bot"], "shared": ["bot", OTHER], f"{THEIRS}-text": [OTHER]}.items():
        said = THEIRS if access == [OTHER] else ""
        api.put(f"/documents/{slug}", body=f"Before the grant. {NOBODYS}")
        api.put(f"/documents/{slug}", body=f"Be warm. {said}", agents=access, locked=False)
        api.put(f"/playbooks/{slug}", body=f"Be warm. {said}", outside_agents=access)
    for kind in ("documents", "playbooks"):
        api.put(f"/{kind}/{NOBODYS}-text", body=f"Be warm. {NOBODYS}")
    api.post("/agents", slug=OTHER, provider="loopback", instructions=THEIRS)
    api.post(f"/agents/{OTHER}/memory/entries", text=f"Remember {THEIRS}.")
    api.post(f"/agents/{OTHER}/notes", text=f"Note {THEIRS}.")
    api.post("/rules", text="Be warm.", agent="bot")
    api.post("/rules", text=f"Be warm to {THEIRS}.", agent=OTHER)
    api.post("/rules", text=f"Be warm to {NOBODYS}.", agent="bot", status="draft")
    reviewer, analytics, receipts = Api("reviewer"), Api("operator"), []
    analytics.token.name = OF_A_RUN
    analytics.token.save()
    for agent, said in (("bot", OF_A_RUN), (OTHER, f"{OF_A_RUN} {THEIRS}")):
        # Both tokens have the name of the one that is tried.
        sender = Api("agent", agent=agent)
        receipts.append(sender.get(f"/agents/{agent}/context")["receipt"])
        same = {"task_key": SHARED_KEY, "session": SHARED_KEY, "receipt": receipts[-1], "score": 0}
        texts = {"task": said, "output": f"{said} password=a1b2c3d4e5f6g7h8i9", "reflections": [said]}
        run = sender.send("POST", "/runs/report", {"agent": agent, **same, **texts}, key="key-1").json()["id"]
        mine = said.replace(OF_A_RUN, "")
        sender.post(f"/runs/{run}/corrections", note=f"Be warm. {mine}", corrected_output=f"Warm. {mine}")
        reviewer.post(f"/runs/{run}/corrections", note=f"It was cold to {said}.", make_rule=False)
        analytics.post(f"/runs/{run}/outcomes", metric="clicks", value=1)
    theirs = Api("agent", agent=OTHER)
    theirs.post("/playbooks/shared/proposals", reason=THEIRS, **EDIT)
    spans.send(theirs, [spans.span(1, 0, spans.agent(task=f"{OF_A_RUN} {THEIRS}"))])
    group()
    ids = sorted(
        {pk for model in (Run, Rule, Correction) for pk in model.objects.values_list("pk", flat=True)}
    )
    keys = [SHARED_KEY, "another"]
    return {
        "slug": ["own", "shared", "bot", OTHER, f"{THEIRS}-text", f"{NOBODYS}-text"],
        "agent": ["bot", OTHER],
        "receipt": receipts,
        "revision": [
            each["revision"] for each in api.items(f"/runs/{Run.objects.earliest('pk').pk}/corrections")
        ][::-1],
        "status": ["active", "draft", "retired"],
        "format": ["json"],
        "metric": ["clicks"],
        "version": [2, 1],
        "csv": [
            f"task_key,metric,value\n{SHARED_KEY},clicks,2",
            "run,metric,value\n" + "".join(f"{pk},clicks,3\n" for pk in ids),
        ],
        **dict.fromkeys(("task_key", "session"), keys),
        **dict.fromkeys(("id", "run_id", "strengthens", "pattern"), ids),
        **{name: [value] for name, value in EDIT.items()},
    }


def requests(schema, values, in_path=()):
    """Each choice of what is addressed, with the needed fields alone and then with each other value."""
    properties = schema.get("properties", {})

    def choices(name):
        kinds = [each.get("type") for each in properties[name].get("anyOf", [properties[name]])]
        by_kind = {"string": "Be warm.", "integer": 1, "number": 1, "boolean": True, "null": None}
        return values.get(name) or [by_kind[kind] for kind in kinds if kind in by_kind]

    addressed = [name for name in properties if name in (*in_path, "slug", "run_id")]
    # One of these is needed beside what the schema requires.
    wanted = [*schema.get("required", []), *{"agent", "answer", "note", *EDIT} & properties.keys()]
    least = {name: choices(name)[0] for name in wanted}
    others = [{name: value} for name in properties if name not in addressed for value in choices(name)[::-1]]
    for address in product(*map(choices, addressed)):
        for other in [{}, *others]:
            yield least | dict(zip(addressed, address, strict=True)) | other


def route_answers(client, values):
    """The route, what was sent, whether it was accepted, and the answer."""
    document = Client().get("/api/v1/openapi.json").json()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if "agent" not in operation["x-roles"]:
                continue
            given = [each for each in operation["parameters"] if each["in"] != "header"]
            named = re.search(r'schemas/(\w+)"', json.dumps(operation.get("requestBody")))
            body = document["components"]["schemas"][named[1]] if named else {"properties": {}}
            schema = {
                "properties": {each["name"]: each["schema"] for each in given} | body["properties"],
                "required": [each["name"] for each in given if each["required"]] + body.get("required", []),
            }
            in_path = re.findall(r"{(\w+)}", path)
            for number, sent in enumerate(requests(schema, values, in_path)):
                fields = {name: sent[name] for name in sent if name in body["properties"]}
                query = {name: sent[name] for name in sent if name not in (*fields, *in_path)}
                address = f"{path.removeprefix('/api/v1').format(**sent)}?{urlencode(query)}"
                # The first key is the one that the other tokens have used.
                key = "key-1" if number == 0 and path.endswith("/report") else None
                answer = client.send(method.upper(), address, fields or None, key=key)
                assert answer.status_code < 500
                yield f"{method} {path}", sent, answer.status_code < 300, answer.text


def tool_answers(client, values):
    for tool in client.mcp("tools/list").json()["result"]["tools"]:
        for sent in requests(tool["inputSchema"], values):
            answer = client.tool(tool["name"], **sent)
            yield tool["name"], sent, isinstance(answer, dict), str(answer)


def rows():
    return {
        (model, row[model._meta.pk.attname]): row
        for model in apps.get_models()
        if not model._meta.db_table.startswith("derived_")
        for row in model._base_manager.values()
    }


def points_at(model, row):
    return {
        (each.related_model, row[each.attname]) for each in model._meta.concrete_fields if each.is_relation
    }


@pytest.mark.parametrize(
    ("agent", "unread", "unchanged"),
    [("bot", [THEIRS, NOBODYS, OF_A_RUN], THEIRS), ("", [NOBODYS, OF_A_RUN], f"{NOBODYS}-text")],
    ids=["for one agent", "for all agents"],
)
def test_an_agents_token_reads_and_changes_only_what_it_was_granted(workspace, agent, unread, unchanged):
    before, client = rows(), Api("agent", agent=agent)
    guarded = {
        key: row
        for key, row in before.items()
        # What was shared on purpose names the other agent too.
        if unchanged in str(row) and "bot" not in (row.get("agents") or row.get("outside_agents") or [])
    }
    accepted, leaks = Counter(), {}
    for name, sent, ok, answer in (*route_answers(client, workspace), *tool_answers(client, workspace)):
        accepted[name] += ok
        for value in sent.values():
            answer = answer.replace(value, "") if value in workspace["slug"] else answer
        if any(mark in answer for mark in unread):
            leaks.setdefault(name, f"{name} answers {sent} with {answer}")
    spans.send(client, [spans.span(2, 1, spans.tool(result="Mine."))])

    assert not leaks, "\n".join(leaks.values())
    # A route that refuses every request has not been tried. Give `workspace` the values that it needs.
    assert [name for name, count in accepted.items() if not count] == []
    assert {"get /api/v1/documents/{slug}", "read_playbook"} <= accepted.keys()
    after = rows()
    assert [row for key, row in guarded.items() if after.get(key) != row] == []
    added = [(model, row) for (model, pk), row in after.items() if (model, pk) not in before]
    assert [row for model, row in added if points_at(model, row) & guarded.keys()] == []
    assert not agent or OTHER not in {row.get("agent") for _, row in added}
