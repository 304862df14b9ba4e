import base64
import hashlib
import json
from datetime import timedelta
from importlib import import_module
from io import BytesIO
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client
from PIL import Image as Pillow

from runs_app.models import Image, Run, Step
from tests.runs_app import spans
from tests.support.clients import Api, Pages
from tests.support.images import data_url, encoded, has_base64, marker, picture, showing
from tests.support.storage import holding
from thrice.core import clock
from thrice.core.redaction import mask_secrets, original
from thrice.ops import tasks as ops_tasks

PNG, CHART = picture(), picture(1)
ASKED = "What is this?"


def held(api, run):
    listed = api.items(f"/runs/{run['id']}/images")
    return [api.send("GET", f"/runs/{run['id']}/images/{each['name']}").content for each in listed]


@pytest.fixture
def shown(report):
    return lambda *images, task=ASKED, **fields: report(task, messages=[showing(task, *images)], **fields)


def test_a_reports_images_are_stored_listed_and_out_of_every_text(api, report):
    call = {"id": "c", "function": {"name": "plot", "arguments": json.dumps({"like": encoded(PNG)})}}
    answer = {"role": "assistant", "content": showing("Here.", CHART)["content"]}
    run = report(
        ASKED,
        output="Here.",
        messages=[
            showing(ASKED, PNG),
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": json.dumps({"png": encoded(CHART)})},
            answer,
        ],
    )
    steps = api.items(f"/runs/{run['id']}/steps")
    assert [[each["name"] for each in step["images"]] for step in steps] == [
        [marker(image)[7:-1]] for image in (PNG, PNG, CHART, CHART)
    ]
    assert json.loads(steps[2]["text"]) == {"png": marker(CHART)}
    assert (run["task"], run["output"]) == (f"{ASKED}\n{marker(PNG)}", f"Here.\n{marker(CHART)}")
    assert api.items(f"/runs/{run['id']}/images")[0] == {
        "name": marker(PNG)[7:-1],
        "sha256": hashlib.sha256(PNG).hexdigest(),
        "media_type": "image/png",
        "width": 64,
        "height": 48,
        "size": len(PNG),
    }
    assert held(api, run) == [PNG, CHART]
    assert holding(encoded(PNG)[100:140].lower()) == set()


@pytest.mark.parametrize(
    "beside",
    [
        {"content": "Look.", "images": [encoded(PNG)]},
        {"content": "Look.", "images": [{"type": "image_url", "image_url": {"url": data_url(PNG)}}]},
        {
            "content": "Look.",
            "experimental_attachments": [{"contentType": "image/png", "url": data_url(PNG)}],
        },
        {
            "parts": [
                {"functionResponse": {"response": "Look.", "parts": [{"inlineData": {"data": encoded(PNG)}}]}}
            ]
        },
    ],
    ids=["ollama", "openrouter", "vercel", "gemini"],
)
def test_an_image_beside_the_content_is_kept_too(api, report, beside):
    run = report(messages=[{"role": "user", **beside}])
    assert (api.items(f"/runs/{run['id']}/steps")[0]["text"], held(api, run)) == (
        f"Look.\n{marker(PNG)}",
        [PNG],
    )


def test_the_same_words_about_another_picture_are_another_task(shown):
    assert shown(PNG)["task_key"] == shown(PNG)["task_key"] != shown(CHART)["task_key"]


def test_an_image_in_each_turns_history_is_stored_once_and_belongs_to_the_first_task_only(api, report, shown):
    first = shown(PNG)
    history = [showing(ASKED, PNG), {"role": "assistant", "content": "Noise."}]
    second = report("Sure?", messages=[*history, {"role": "user", "content": "Sure?"}])
    assert (second["task"], held(api, first), held(api, second)) == ("Sure?", [PNG], [PNG])
    assert Image.objects.count() == 1


def test_checks_read_neither_base64_nor_the_marker_of_an_attached_image(api, report):
    for check in ({"kind": "max_chars", "value": 10}, {"kind": "ends_with", "value": "Here."}):
        api.post("/rules", text=f"Mind {check['kind']}.", check=check, enforce=True)
    answer = {"role": "assistant", "content": showing("Here.", CHART)["content"]}
    assert report(output="Here.", score=1, messages=[answer])["status"] == "succeeded"
    assert api.post("/agents/writer/check", answer=f"Here.\n{data_url(CHART)}")["ok"]


def test_a_draft_with_an_image_is_not_handed_back_without_it(api):
    api.post("/rules", text="Sign it.", check={"kind": "ends_with", "value": "- Acme"}, fix=True)
    plain, shown = (api.post("/agents/writer/check", answer=each) for each in ("Hi", f"Hi {data_url(PNG)}"))
    assert (plain["ok"], bool(plain["repair"]), shown["ok"], shown["repair"]) == (False, True, False, None)


def test_bytes_that_spell_a_key_in_base64_survive_masking_in_reports_and_traces(api, shown):
    image = PNG + bytes(-len(PNG) % 3) + base64.b64decode("AAA+AKIAQ7Z3M5XW2RT6YB4N+AAA")
    assert mask_secrets(encoded(image)) != encoded(image)
    assert held(api, shown(image)) == [image]
    part = {"type": "blob", "modality": "image", "content": encoded(image)}
    spans.send(api, [spans.span(1, 0, spans.model([spans.says("user", part)], spans.says("assistant", "A")))])
    assert held(api, api.items("/runs?agent=shop")[0]) == [image]


def test_the_page_shows_thumbnails_links_remote_images_and_names_what_was_not_kept(pages, shown):
    large = picture(size=(900, 300))
    run = shown(large, "https://a.test/x.png", "javascript://%0Aalert(1)", data_url(PNG[:200]))
    html, address = pages.read(f"/runs/{run['id']}"), f"/runs/{run['id']}/images/{marker(large)[7:-1]}"
    assert f'<img src="{address}?small" width="900" height="300"' in html
    assert f'alt="Image {marker(large)[7:-1]} in the task"' in html
    assert '<a href="https://a.test/x.png"' in html
    assert 'src="https:' not in html
    assert 'href="javascript' not in html
    assert "An image was not kept: it is broken or cut short." in html
    assert not has_base64(html)
    assert Pillow.open(BytesIO(pages.client.get(f"{address}?small").content)).width <= 720
    whole = pages.client.get(address)
    assert (whole.content, whole["Content-Type"]) == (large, "image/png")
    assert (whole["X-Content-Type-Options"], whole["Cache-Control"]) == ("nosniff", "private, no-cache")
    assert "sandbox" in whole["Content-Security-Policy"]
    assert pages.client.get(address, headers={"If-None-Match": whole["ETag"]}).status_code == 304


def test_only_a_reader_of_a_run_that_holds_it_gets_an_image(api, report, shown):
    run, name = shown(PNG), marker(PNG)[7:-1]
    assert Pages("viewer").client.get(f"/runs/{run['id']}/images/{name}").content == PNG
    assert Client().get(f"/runs/{run['id']}/images/{name}").status_code == 302
    assert Api("agent").refused("GET", f"/runs/{run['id']}/images/{name}")[0] == 403
    copied = report(f"Look at {marker(PNG)}")
    assert api.refused("GET", f"/runs/{copied['id']}/images/{name}") == (404, "This run holds no such image.")


def test_a_trace_keeps_its_images_as_its_spans_come_one_by_one(api):
    blob = {"type": "blob", "modality": "image", "mime_type": "image/png", "content": encoded(PNG)}
    asked = spans.says("user", ASKED, blob, {"type": "uri", "modality": "image", "uri": "gs://b/x.png"})
    result = json.dumps({"content": [{"type": "image", "data": encoded(CHART), "mimeType": "image/png"}]})
    for each in (
        spans.span(2, 1, spans.model([asked], spans.CALL)),
        spans.span(3, 1, spans.tool(result=result)),
        spans.span(4, 1, spans.model([asked, spans.CALL, spans.RESULT], spans.says("assistant", "Noise."))),
        spans.span(1, 0, spans.agent() | {"input.value": ASKED}, at=(1, 9)),
    ):
        spans.send(api, [each])
    [run] = api.items("/runs")
    task = f"{ASKED}\n{marker(PNG)}\n[image at gs://b/x.png]"
    assert [step["text"] for step in api.items(f"/runs/{run['id']}/steps")] == [
        task,
        "",
        marker(CHART),
        "Noise.",
    ]
    assert (run["task"], held(api, run)) == (task, [PNG, CHART])
    assert holding(encoded(PNG)[100:140].lower()) == set()


def test_openinference_images_are_read_from_messages_and_from_beside_them(api):
    content = "llm.input_messages.0.message.contents"
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.input_messages.0.message.role": "user",
        f"{content}.0.message_content.type": "text",
        f"{content}.0.message_content.text": "Draw it again.",
        f"{content}.1.message_content.type": "image",
        f"{content}.1.message_content.image.image.url": data_url(PNG),
        "output.images.0.image.url": data_url(CHART),
    }
    spans.send(api, [spans.span(1, 0, attributes)])
    [run] = api.items("/runs")
    assert (run["task"], run["output"]) == (f"Draw it again.\n{marker(PNG)}", marker(CHART))
    assert held(api, run) == [PNG, CHART]


@pytest.mark.parametrize("at_once", [102, 60])
def test_a_trace_past_the_limit_keeps_its_first_images_and_says_so_of_the_rest(api, at_once):
    images = [picture(seed, (2, 2)) for seed in range(102)]
    shots = [
        spans.span(at, 1, spans.tool("shot", data_url(each), f"c{at}")) for at, each in enumerate(images, 2)
    ]
    for start in range(0, len(shots), at_once):
        spans.send(api, shots[start : start + at_once])
    [run] = api.items("/runs")
    results = [
        step["text"] for step in api.items(f"/runs/{run['id']}/steps?limit=500") if step["kind"] == "tool"
    ]
    assert results[99:] == [marker(images[99]), *["[image not kept: a run keeps 100 images at most]"] * 2]
    assert Image.objects.count() == 100


def test_an_export_carries_its_images_to_an_import_even_after_the_first_is_erased(api, shown, command, write):
    run = shown(PNG, "https://a.test/x.png")
    exported = b"".join(api.send("GET", "/runs/export").streaming_content).decode()
    api.post(f"/runs/{run['id']}/erase")
    command(write("runs.jsonl", exported))
    [again] = api.items("/runs?agent=bot")
    assert (again["task"], held(api, again)) == (run["task"], [PNG])
    assert api.items(f"/runs/{again['id']}/steps")[0]["images"][1] == {"url": "https://a.test/x.png"}


def test_a_file_gives_the_images_in_its_tool_results_and_its_other_fields(api, command, write):
    source = {"type": "base64", "media_type": "image/png", "data": encoded(PNG)}
    result = {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "image", "source": source}]}
    messages = [
        {"role": "user", "content": "Take a screenshot."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "shot", "input": {}}]},
        {"role": "user", "content": [result]},
    ]
    command(write("log.json", [{"messages": messages, "preview": data_url(CHART)}]))
    [run] = api.items("/runs")
    assert (held(api, run), Run.objects.get().extra["preview"]) == ([PNG, CHART], marker(CHART))


def test_erasure_takes_a_runs_own_images_and_points_to_the_runs_that_share_one(api, shown):
    erased, other = shown(PNG, CHART), shown(CHART, task="And this?")
    assert api.get(f"/runs/{erased['id']}/erase")["records"]["images"] == 2
    left = api.post(f"/runs/{erased['id']}/erase")["left"]
    assert (held(api, erased), held(api, other), Image.objects.count()) == ([], [CHART], 1)
    assert [place["id"] for place in left["places"]] == [f"run-{other['id']}"]
    api.post("/forget", terms=left["terms"], places=[f"run-{other['id']}"])
    assert not Image.objects.exists()


def test_a_run_that_forget_edits_loses_its_images_and_its_page_says_so(api, pages, shown):
    hers, other = shown(PNG, task="I am Odile Quillfeather."), shown(CHART)
    api.post("/forget", terms=["Odile Quillfeather"], places=[f"run-{hers['id']}"])
    assert ([bytes(image.data) for image in Image.objects.all()], held(api, other)) == ([CHART], [CHART])
    assert "is not stored with this run" in pages.read(f"/runs/{hers['id']}")


def test_retention_takes_images_with_the_steps(api, shown):
    api.put("/retention", days=30)
    shown(PNG, CHART)
    with clock.at(clock.now() + timedelta(days=31)):
        recent = shown(CHART)
        ops_tasks.retain()
    assert ([bytes(image.data) for image in Image.objects.all()], held(api, recent)) == ([CHART], [CHART])


def test_an_upgrade_takes_the_whole_images_out_of_stored_runs_and_loses_nothing(api, report):
    run, secret = report(ASKED), "My key is AKIAQ7Z3M5XW2RT6YB4N."
    whole, cut = (json.dumps(showing("", image)["content"][1]) for image in (PNG, PNG[:300]))
    Step.objects.filter(position=1).update(text=f"{secret}\n{whole}\n{cut}")
    Run.objects.update(task=f"{ASKED}\n{whole}")
    [name] = [
        name for _, name in MigrationLoader(None).disk_migrations if name.endswith("images_of_old_runs")
    ]
    import_module(f"runs_app.migrations.{name}").take_out_images(apps, SimpleNamespace(connection=connection))
    step = Step.objects.get(position=1)
    assert original(step.text) == f"{secret}\n{marker(PNG)}\n{cut}"
    assert step.data["images"] == [{"name": marker(PNG)[7:-1]}]
    assert (Run.objects.get().task, held(api, run)) == (f"{ASKED}\n{marker(PNG)}", [PNG])
