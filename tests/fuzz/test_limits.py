"""Every text, list and object that a route takes has a limit. A new field that has none fails here."""

from django.db import transaction

from tests.fuzz.test_routes_and_forms import GOOD, filled, good, resolved
from thrice.core import limits
from thrice.core.api_docs import document

# Past every limit but those of the fields in `LONGER`.
LONG = 600_000
LONGER = dict.fromkeys(("task", "tasks", "corrected_output", "body", "content"), limits.TASK + 5)
# What is not stored as it was sent, and so is bounded by the limit on a body alone.
EXEMPT = {"/agents/{slug}/check", "/checks/back-test", "/batches/preview", "/people password"}
EXEMPT |= {"/feedback session", "/forget places", "/trials body", "/trials/estimate body"}
# A step may be as long as a body.
EXEMPT |= {"/runs messages", "/runs/report task", "/runs/report output", "/runs/report messages"}


def oversized(name, schema):
    """Values that are past any limit: too long, or so in one of their parts."""
    schema = resolved(schema)
    text = "w" * LONGER.get(name, LONG)
    usual = good(name, schema)
    usual = usual[0] if isinstance(usual, list) else usual
    if "properties" in schema:
        for inner, shape in schema["properties"].items():
            yield from ((f"{inner} {how}", usual | {inner: value}) for how, value in oversized(inner, shape))
    elif schema.get("type") == "array":
        yield from ((f"item {how}", [value]) for how, value in oversized(name, schema["items"]))
    elif schema.get("type") == "object":
        yield "long", usual | {"description": text}
    elif schema.get("type") == "string" and not schema.keys() & {"enum", "format"}:
        yield "long", text


def status_of(api, method, address, body):
    with transaction.atomic():
        status = api.send(method, address, body).status_code
        transaction.set_rollback(True)
    return status


def test_no_field_takes_a_value_of_any_size(api, fuzzer):
    routes = [
        (method.upper(), path.removeprefix("/api/v1"), body["content"]["application/json"]["schema"])
        for path, methods in document()["paths"].items()
        for method, operation in methods.items()
        if (body := operation.get("requestBody"))
    ]
    api.post("/providers", name=GOOD["provider"], kind="openai", base_url=GOOD["url"], model="small")
    for slug in GOOD["members"]:
        api.post("/agents", slug=slug, provider=GOOD["provider"])
    run = api.post("/runs/report", agent=GOOD["agent"], task="Greet.", output="Hello.")
    api.post(f"/runs/{run['id']}/corrections", note="Use the name.")
    taken, refused = [], 0
    # A record is made before the routes under it are tried.
    for method, path, schema in sorted(routes, key=lambda route: route[1].count("/")):
        address = filled(api, fuzzer, path.replace("/runs/{id}", f"/runs/{run['id']}"))
        for how, body in oversized("", schema):
            if EXEMPT.isdisjoint({path, f"{path} {how.split()[0]}"}):
                status = status_of(api, method, address, body)
                refused += status == 413
                taken += [] if 400 <= status < 500 else [f"{method} {path}: {how}"]
        if method == "POST" and path.count("/") == 1 and path != "/forget":
            api.send(method, address, good("", schema))
    assert not taken, "\n".join(taken)
    assert refused > 50
