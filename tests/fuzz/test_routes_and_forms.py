"""The routes and the demo's forms, with one value at a time made awkward: no server error."""

import re
from collections import deque
from functools import partial
from html.parser import HTMLParser
from urllib.parse import parse_qsl, quote, urlencode, urljoin, urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import resolve

from tests.fuzz.mutations import replaced
from thrice.core.api_docs import document
from thrice.demo.content import SUPPORT
from thrice.demo.workspace import PROVIDER

# By a field's name, values that get a request past its first checks.
GOOD = {
    **dict.fromkeys(("url", "base_url"), "http://tool.invalid/v1"),
    **dict.fromkeys(("day", "earlier"), "2026-01-05"),
    "agent": SUPPORT,
    "provider": PROVIDER,
    "members": [SUPPORT, "content-writer"],
    "stages": [{"name": "draft", "agent": SUPPORT}],
    "messages": [{"role": "user", "content": "Hello."}],
    "check": {"kind": "max_chars", "value": 280},
    "parameters": {"type": "object", "properties": {"text": {"type": "string"}}},
    "secret_env": "THRICE_KEY_OPS",
    "cron": "0 9 * * *",
    "role": "viewer",
    "action": "approve",
    "csv": "run,metric,value\n1,likes,3\n",
    "content": "- Be brief.\n",
}
# Optional in the document, and needed by most requests that can have them.
USUAL = {"agent", "task", "url", "description", "note", "content", "tasks"}
PLAIN = {"string": "word", "integer": 1, "number": 1, "boolean": True, "object": {}}
SHEET = "task,expected,run,metric,value\nGreet.,Hello,1,likes,3\n"


def resolved(schema):
    while inner := schema.get("$ref") or schema.get("anyOf") or schema.get("allOf"):
        schema = document()["components"]["schemas"][inner.split("/")[-1]] if "$ref" in schema else inner[0]
    return schema


def good(name, schema):
    schema = resolved(schema)
    if name in GOOD or "enum" in schema:
        return schema["enum"][0] if "enum" in schema else GOOD[name]
    if "properties" in schema:
        wanted = USUAL.union(schema.get("required", []))
        return {name: good(name, inner) for name, inner in schema["properties"].items() if name in wanted}
    return (
        [good("", schema["items"])]
        if schema.get("type") == "array"
        else PLAIN.get(schema.get("type"), "word")
    )


def filled(api, fuzzer, path):
    """The address of one of the demo's own records, where a list names any."""
    while part := re.search(r"/{(\w+)}", path):
        listed = api.send("GET", path[: part.start()].removesuffix("/items"))
        items = listed.json().get("items", []) if listed.status_code == 200 else []
        names = [item[part[1]] for item in items if part[1] in item] or [1]
        path = path.replace(part[0], f"/{quote(str(fuzzer.random.choice(names)))}", 1)
    return path


def try_route(api, pages, fuzzer, method, path, operation):
    asked = [each for each in operation["parameters"] if each["in"] == "query"]
    query = {each["name"]: good(each["name"], each["schema"]) for each in asked if each["required"]}
    schema = resolved(
        operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    )
    fields = schema.get("properties", {})

    def shown(response):
        saved = {} if method == "GET" else response.json()
        kind = path.split("/")[1]
        return [pages.client.get(f"/{kind}/{saved[key]}") for key in ("id", "slug") if saved.get(key)]

    for _ in fuzzer.times(1 + (len(fields) + len(asked)) // 4):
        body, extra = None, {}
        if fields:
            name = fuzzer.random.choice(list(fields))
            body = good("", schema) | fuzzer.changed({name: good(name, fields[name])})
        else:
            extra = {fuzzer.random.choice([*(each["name"] for each in asked), "cursor"]): fuzzer.text()}
        address = f"{filled(api, fuzzer, path)}?{urlencode(query | extra)}"
        fuzzer.send((method, address, body), partial(api.send, method, address, body), shown)


class Requests(HTMLParser):
    """What a page's links, forms and buttons would send: a method, an address and the fields."""

    def __init__(self, address, html):
        super().__init__()
        self.address, self.found, self._fields, self._open = address, [], {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._fields = {}
            self._add(
                "post" if given.get("method") == "post" else "get", given.get("action", ""), self._fields
            )
        for attribute, method in [
            ("href", "get"),
            ("hx-get", "get"),
            ("hx-post", "post"),
            ("formaction", "post"),
        ]:
            if given.get(attribute, "").startswith(("/", "?")) and (tag == "a" or attribute != "href"):
                self._add(method, given[attribute], {} if attribute == "href" else self._fields)
        if name := tag in ("input", "textarea", "select", "button") and given.get("name"):
            usual = GOOD.get(name, "word") if "required" in given else ""
            off = given.get("type") == "checkbox" and "checked" not in given
            self._fields.setdefault(
                name, b"" if given.get("type") == "file" else "" if off else given.get("value") or usual
            )
            self._open = name if tag in ("textarea", "select") else None
        elif tag == "option" and self._open and ("selected" in given or not self._fields[self._open]):
            self._fields[self._open] = given.get("value") or ""

    def handle_data(self, data):
        if self._open and self.lasttag == "textarea" and data.strip():
            self._fields[self._open] = data

    def handle_endtag(self, tag):
        self._open = None if tag in ("textarea", "select") else self._open
        self._fields = {} if tag == "form" else self._fields

    def _add(self, method, target, fields):
        self.found.append((method, urljoin(self.address, target), fields))


def requests_of(pages):
    """One of each kind that the pages offer, from the overview on."""
    waiting, seen = deque([("get", "/", {})]), set()
    while waiting:
        method, address, fields = waiting.popleft()
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        kind = (method, resolve(parts.path).url_name, *sorted({*query, *fields}))
        if kind in seen or parts.path.startswith(("/sign-out", "/api/")):
            continue
        seen.add(kind)
        if method == "get" and not fields:
            waiting += Requests(address, pages.client.get(address, follow=True).getvalue().decode()).found
        fields.pop("csrfmiddlewaretoken", None)
        yield (method, parts.path, query | fields) if method == "get" else (method, address, fields)


def try_page(pages, fuzzer, method, address, fields):
    names = [*fields, "cursor" if method == "get" else "next"]
    for _ in fuzzer.times(1 + len(names) // 6):
        name = fuzzer.random.choice(names)
        sent = replaced(fields, [name], fuzzer.text())
        files = {
            name: SimpleUploadedFile("some.csv", fuzzer.spliced(SHEET).encode())
            for name, value in fields.items()
            if value == b""
        }
        request = partial(getattr(pages.client, method), address, sent | files, follow=True)
        fuzzer.send((method, address, name, sent[name]), request)


def test_no_awkward_value_in_a_route_or_a_form_causes_a_server_error(demo_workspace, api, pages, fuzzer):
    api.post("/tools", name="publish", description="Publish.", url=GOOD["url"], mutating=True)
    api.post("/mcp-servers", name="files", url=GOOD["url"])
    api.post("/channels", name="ops", kind="slack", secret_env=GOOD["secret_env"])
    for path, methods in fuzzer.some(list(document()["paths"].items())):
        for method, operation in methods.items():
            try_route(api, pages, fuzzer, method.upper(), path.removeprefix("/api/v1"), operation)
    requests = list(requests_of(pages))
    assert sum(method == "post" for method, *_ in requests) > 50
    for request in fuzzer.some(requests):
        try_page(pages, fuzzer, *request)
    fuzzer.conclude()
