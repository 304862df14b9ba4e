"""Each of Thrice's own parsers, as users reach it, on good input that has been damaged: no server error."""

import base64
import json
from functools import partial
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs_app.ingest import uploads
from runs_app.models import Run, Upload
from tests.core.test_roles import TOOLS
from tests.runs_app import shapes, spans
from tests.runs_app.ingest.files.test_formats import FILES

RULE_FILES = {
    "learned-rules.md": "## Tone\n- [2026-02-10] Be brief.\n  - Even *then*.\n1. Sign off (3 May 2026).\n",
    "posts.mdc": '---\nglobs: ["*.md", src/**]\nalwaysApply: false\n---\n- Name the price.\n',
    "lessons.md": "### 2026-01-02: Refunds\n**Mistake:** Too much.\n**Rule:** Pay 50 at most.\n",
    "table.md": "| Rule | Date |\n|-|-|\n| Ask before you pay. | 1/2/26 |\n",
    "rules.csv": 'text,date,check\nBe brief.,2026-02-10,"{""kind"": ""max_chars"", ""value"": 9}"\n',
    "rules.json": json.dumps(
        [
            {
                "text": "Be brief.",
                "date": "2026-02-10",
                "tags": ["a"],
                "check": {"kind": "max_words", "value": 9},
            }
        ]
    ),
}
CHECKS = [
    {"kind": "max_items", "value": 3},
    {"kind": "forbid_words", "value": ["sorry", "cheap"], "replacement": "fine"},
    {"kind": "forbid_regex", "value": r"#\w+", "replacement": "tag"},
    {"kind": "ends_with", "value": "- Acme", "tool": "post", "argument": "text"},
    {
        "kind": "json_schema",
        "value": {"properties": {"a": {"pattern": "b", "multipleOf": 2}}, "required": ["a"]},
    },
    {
        "kind": "json_schema",
        "value": {"patternProperties": {"a": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"enum": [1]}}},
    },
    {"kind": "tool_before", "value": ["look", "post"]},
    {"kind": "tool_max", "value": ["post", 1]},
]
CRONS = ["0 9 * * MON-FRI", "*/5 1-3,7 L * *", "30 1 * 2 5#2", "0 0 LW JAN-MAR 5L", "@daily"]


def newest_run(pages):
    return lambda _: [pages.client.get(f"/runs/{run.pk}") for run in Run.objects.order_by("-pk")[:1]]


def test_traces(api, pages, fuzzer):
    listed = spans.parcel(task_key="t-1", tags=["a"], score=0.5, receipt="r")
    for _ in fuzzer.times(12):
        messages = [fuzzer.changed([*spans.ASKED, spans.CALL, spans.RESULT]), fuzzer.changed(spans.CALL)]
        for body in (
            fuzzer.changed(spans.request(listed)),
            spans.request([spans.span(1, 0, spans.model(*messages))]),
        ):
            fuzzer.send(body, partial(spans.post, api, body), newest_run(pages))
        # An unknown field makes some long enough to be counted before they are parsed.
        padding = fuzzer.random.choice([b"", b"\x7a\x80\x80\x40" + bytes(2**20)])
        body = fuzzer.spliced(spans.protobuf(listed))
        fuzzer.send(body, partial(spans.post, api, padding + body, spans.PROTOBUF), newest_run(pages))
    fuzzer.conclude()


def test_imported_runs(pages, fuzzer, caplog):
    def imported(response):
        upload = Upload.objects.get()
        uploads.process(upload.pk)
        assert not [record.exc_text for record in caplog.records if record.name == uploads.__name__]
        return [pages.client.get(f"/runs/import/{upload.pk}"), *newest_run(pages)(response)]

    kinds = [
        *FILES.values(),
        shapes.records(2),
        [spans.request(spans.parcel())],
        *shapes.trials([1], 2).values(),
    ]
    for _ in fuzzer.times(10):
        records = fuzzer.random.choice(kinds)
        for text in (json.dumps(fuzzer.changed(records)), fuzzer.spliced(shapes.lines(records))):
            caplog.clear()
            form = {"agent": "bot", "files": SimpleUploadedFile("runs.json", text.encode())}
            fuzzer.send(text, partial(pages.submit, "/runs/import", **form), imported)
    fuzzer.conclude(refusals=False)


def test_rule_files(api, fuzzer):
    def exported(_):
        return [api.send("GET", f"/rules/export?format={to}") for to in ("learned-rules.md", "json", "csv")]

    for _ in fuzzer.times(5):
        for name, text in RULE_FILES.items():
            damaged = base64.b64encode(fuzzer.spliced(text.encode(fuzzer.random.choice(["utf-8", "utf-16"]))))
            contents = [{"content": fuzzer.spliced(text)}, {"content_base64": damaged.decode()}]
            if name.endswith(".json"):
                contents.append({"content": json.dumps(fuzzer.changed(json.loads(text)))})
            for content in contents:
                fuzzer.send(
                    content, partial(api.send, "POST", "/rules/import", {"name": name, **content}), exported
                )
    fuzzer.conclude()


def test_checks(api, pages, fuzzer):
    def applied(response):
        answer = fuzzer.random.choice([fuzzer.text(), json.dumps({"a": fuzzer.value()}), "Sorry, #cheap."])
        call = {"name": "post", "arguments": {"text": fuzzer.value()}}
        drafts = [
            api.send("POST", "/agents/bot/check", draft) for draft in ({"answer": answer}, {"call": call})
        ]
        return [*drafts, pages.client.get(f"/rules/{response.json()['id']}")]

    for _ in fuzzer.times(2):
        for check in CHECKS:
            for tried in (fuzzer.changed(check), check):
                rule = {"text": "Obey.", "check": tried, "fix": "replacement" in check}
                fuzzer.send(tried, partial(api.send, "POST", "/rules", rule), applied)
    fuzzer.conclude()


def test_schedules(api, fuzzer):
    for _ in fuzzer.times(100):
        fields = fuzzer.random.choice(CRONS).split()
        fields[fuzzer.random.randrange(len(fields))] = "".join(
            fuzzer.random.choices(
                [*"0123579**//--,#LW²", "31", "SUN", "FEB"], k=fuzzer.random.choice([1, 1, 3, 4])
            )
        )
        zone = fuzzer.random.choice(["Europe/Berlin", "Australia/Lord_Howe", "UTC", fuzzer.text()])
        query = urlencode({"cron": " ".join(fields), "time_zone": zone})
        fuzzer.send(query, partial(api.send, "GET", f"/schedule-times?{query}"))
    fuzzer.conclude()


@pytest.mark.parametrize("path", ["/runs", "/reflections", "/rules", "/patterns"])
def test_searches_and_cursors(api, report, fuzzer, path):
    report("Where is my parcel? 荷物", reflections=["Name the town."])
    for _ in fuzzer.times(30):
        query = {
            "q": fuzzer.spliced('parcel "town" 荷物'),
            "cursor": fuzzer.random.choice(["", fuzzer.text()]),
        }
        fuzzer.send(query, partial(api.send, "GET", f"{path}?{urlencode(query)}"))
    fuzzer.conclude()


def test_mcp(api, fuzzer, caplog):
    def unharmed(_):
        assert not [record.exc_text for record in caplog.records if record.name == "thrice.mcp.server"]
        return []

    for _ in fuzzer.times(8):
        for name, (_, arguments) in TOOLS.items():
            message = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": name, "arguments": arguments},
            }
            body = json.dumps(fuzzer.changed(message))
            caplog.clear()
            request = partial(
                api.client.post, "/mcp", body, "application/json", headers={"Accept": "application/json"}
            )
            fuzzer.send(body, request, unharmed)
    fuzzer.conclude()
