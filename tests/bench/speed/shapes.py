"""Input that is made to fill the memory. Each shape is a function from a size in bytes to about that many."""

import gzip
import io
import json
import random
import zipfile
from itertools import cycle

from google.protobuf.json_format import MessageToDict

from tests.bench.speed import traces

_SPAN = '{"traceId":"%032x","spanId":"%016x","attributes":{"gen_ai.operation.name":"chat"%s}}'
_REQUEST = '{"resourceSpans":[{"scopeSpans":[{"spans":[', "]}]}]}"
_REPORT = '{"agent":"bot","task":"a","output":"b","messages":[', "]}"
_WORDS = [f"{start}{end}" for start in ("ferr", "cab", "harb", "sail", "far") for end in range(400)]


def filled(item, between="\n", around=("", "")):
    """`item` is a text to repeat, or gives one for each number."""

    def make(size):
        if isinstance(item, str):
            return (around[0] + (item + between) * (size // len(item + between)) + item + around[1]).encode()
        items = []
        while size >= 0:
            items.append(item(len(items) + 1))
            size -= len(items[-1].encode()) + len(between)
        return (around[0] + between.join(items[:-1]) + around[1]).encode()

    return make


def _prose(words=60):
    return " ".join(random.choices(_WORDS, k=words))


def _chat(number, more=""):
    turns = [{"role": role, "content": _prose() + more} for role in ("user", "assistant") * 4]
    return json.dumps({"id": number, "messages": turns}, ensure_ascii=False)


def _session(number):
    role = ("user", "assistant")[number % 2]
    line = {"type": role, "sessionId": f"s{number // 2000}", "uuid": str(number), "parentUuid": None}
    return json.dumps(line | {"message": {"role": role, "content": _prose(200)}})


def _traced(around, between):
    def make(size):
        [request] = map(MessageToDict, traces.requests(1))
        spans = cycle(request["resourceSpans"][0]["scopeSpans"][0]["spans"])

        def span(number):
            text = json.dumps(next(spans) | {"traceId": f"{(number + 9) // 10:032x}"})
            return text if around[0] else text.join(_REQUEST)

        return filled(span, between, around)(size)

    return make


def _many_messages(number):
    said = json.dumps(json.dumps(list(range(number * 9000, number * 9000 + 9000)), separators=(",", ":")))
    return _SPAN % (1, number, f',"gen_ai.input.messages":{said}')


def _workbook(cells, strings=""):
    def make(_):
        import openpyxl

        empty, made = io.BytesIO(), io.BytesIO()
        book = openpyxl.Workbook()
        book.active["A1"] = "task"
        book.save(empty)
        with zipfile.ZipFile(empty) as source, zipfile.ZipFile(made, "w", zipfile.ZIP_DEFLATED) as target:
            for name in source.namelist():
                text = source.read(name).decode().replace("</sheetData>", f"{cells()}</sheetData>")
                target.writestr(name, text.replace("</cellXfs>", f"{strings and strings()}</cellXfs>"))
        return made.getvalue()

    return make


RUN_FILES = {
    "chat transcripts, JSON Lines": filled(_chat),
    "chat transcripts with emoji": filled(lambda number: _chat(number, "🙂")),
    "chat transcripts, one array": filled(_chat, ",", "[]"),
    "chat transcripts, wrapped": filled(_chat, ",", ('{"simulations":[', "]}")),
    "Claude Code sessions": filled(_session),
    "Reflexion trial": filled(lambda n: json.dumps({"name": n, "memory": [_prose()], "is_success": False})),
    "OTLP, a request a line": _traced(("", ""), "\n"),
    "OTLP, one request": _traced(_REQUEST, ","),
    "tiny runs": filled(lambda number: f'{{"task":"{number}","output":"b"}}'),
    "tiny traces": filled(lambda number: _SPAN % (number, 1, "")),
    "tiny messages": filled('{"role":"user"}'),
    "tiny messages in a trace": filled(_many_messages),
    "empty lists": filled("[]", ",", "[]"),
    "empty objects, JSON Lines": filled("{}"),
    "one record of empty lists": filled("[]", ",", ('{"task":"a","output":"b","more":[', "]}")),
    "one record of tiny messages": filled('{"role":"user"}', ",", ('{"messages":[', "]}")),
    "one long text": filled("word", " ", ('{"task":"a","output":"', '"}')),
}
# By the address that each is posted to.
BODIES = {
    "/api/v1/runs/report": {
        "empty lists": filled("[]", ",", _REPORT),
        "empty lists, gzip": lambda size: gzip.compress(filled("[]", ",", _REPORT)(size), 1),
        "chat messages": filled(lambda _: json.dumps({"role": "user", "content": _prose(500)}), ",", _REPORT),
    },
    "/v1/traces": {
        "spans": _traced(_REQUEST, ","),
        "tiny messages": filled(_many_messages, ",", _REQUEST),
        "empty messages": filled(
            lambda number: _SPAN % (number, 1, f',"gen_ai.input.messages":"[{"{}," * 9000}{{}}]"'),
            ",",
            _REQUEST,
        ),
    },
}
_HEADER = "task,run,metric,value\n", ""
TABLES = {
    "one row of commas": filled(",", ""),
    "one long row under a header": filled("ab", ",", _HEADER),
    "empty rows": filled(",,,", "\n", _HEADER),
    "empty lines": filled("\n", "", _HEADER),
    "tiny rows": filled("ab", "\n", _HEADER),
    "tiny cells": filled("ab," * 150, "\n", ("task,run" + ",ab" * 149 + "\n", "")),
    ".xlsx, one long row": _workbook(lambda: f"<row>{'<c/>' * 4_000_000}</row>"),
    ".xlsx, empty rows": _workbook(lambda: "<row/>" * 2_500_000),
    ".xlsx, styles": _workbook(str, lambda: "<xf/>" * 3_000_000),
}
