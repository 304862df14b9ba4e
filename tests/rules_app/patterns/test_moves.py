"""Embedding models, shared lessons, and reviewers' own grouping."""

import subprocess
import sys

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from rules_app.models import Evidence, RuleReading
from rules_app.patterns.curator import Curator
from rules_app.review_model.assistant import Assistant
from tests.rules_app.conftest import LESSON
from tests.support.servers import Response, Server

PARAPHRASE, OTHER = "Leave out the # tags.", "Check the refund policy first."


@pytest.fixture
def embeddings(api):
    """An endpoint for which all that mentions tags means the same, and nothing else does."""
    axes = {}

    def embed(request):
        topics = ["tags" if "tags" in text else text for text in request.body["input"]]
        places = [axes.setdefault(topic, len(axes)) for topic in topics]
        return {"data": [{"embedding": [float(axis == place) for axis in range(99)]} for place in places]}

    with Server(embed) as server:
        server.provider = api.post(
            "/providers", name="vectors", kind="openai", base_url=server.url, model="english-1"
        )
        yield server


@pytest.fixture
def points(api):
    return lambda: sorted(pattern["task_keys"] for pattern in api.items("/patterns"))


@pytest.fixture
def evidence_of(api):
    return lambda pattern: [piece["id"] for piece in api.get(f"/patterns/{pattern}")["evidence"]]


def test_a_providers_endpoint_regroups_what_wording_kept_apart(api, pages, embeddings, ready, points):
    api.post("/rules", text=OTHER)
    ready(LESSON, "ab")
    ready(PARAPHRASE, "c")
    assert (points(), "set to none" in pages.read("/patterns")) == ([["a", "b"], ["c"]], True)
    curator = Curator("provider:vectors")
    for name in ("english-1", "english-2"):
        api.patch(f"/providers/{embeddings.provider['id']}", model=name)
        curator.catch_up()
        stored = {row.encoder for rows in (Evidence, RuleReading) for row in rows.objects.all()}
        assert (points(), stored) == ([["a", "b", "c"]], {f"provider:{name}:v1"})
    assert "comparing wording" not in pages.read("/patterns")


@pytest.mark.parametrize("asked", ["provider:vectors", "provider:nobody"])
def test_a_model_that_cannot_be_had_falls_back_and_says_so(pages, embeddings, report, points, asked):
    working, embeddings.default = embeddings.default, Response("No.", 401)
    curator = Curator(asked)
    for key, lesson in zip("abc", (LESSON, LESSON, PARAPHRASE), strict=True):
        report(task_key=key, reflections=[lesson])
        curator.catch_up()
    assert (points(), len(embeddings.requests) <= 1) == ([["a", "b"], ["c"]], True)
    assert "comparing wording" in pages.read("/patterns")
    embeddings.default = working
    Curator("provider:vectors").catch_up()
    assert points() == [["a", "b", "c"]]


def test_a_script_that_the_model_cannot_read_is_matched_by_wording(api, pages, embeddings, report, points):
    for key, lesson in zip(
        "abc", ("不要使用表情符号。", "不要使用表情符号！", "不要承诺退款。"), strict=True
    ):
        report(task_key=key, reflections=[lesson])
    Curator("provider:vectors").catch_up()
    assert (points(), embeddings.requests) == ([["a", "b"], ["c"]], [])
    assert "Matched by wording" in pages.read(f"/patterns/{api.items('/patterns')[0]['id']}")


def test_the_web_process_loads_no_embedding_library(stack):
    script = """
import sys
from thrice.wsgi import application
from django.template import engines
from django.urls import reverse
from thrice.core.queue import wake
from django.core.management import call_command
call_command("migrate", verbosity=0)
reverse("inbox"), engines["django"].engine.template_libraries, wake("rules.group")
print(sorted({"numpy", "fastembed", "onnxruntime"} & set(sys.modules)))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=stack.environment, capture_output=True, text=True
    )
    assert done.stdout.strip() == "[]", done.stderr


def test_an_idle_tick_only_makes_a_few_reads(review_model, ready, clash):
    curator, assistant = Curator(), Assistant()
    for lesson in (LESSON, OTHER):
        ready(lesson)
        clash(f"Use {len(lesson)} puns.", "Never use puns.")
        assistant.work()
        curator.catch_up()
        with CaptureQueriesContext(connection) as queries:
            curator.catch_up()
            assistant.work()
        assert {query["sql"].lstrip("(").split()[0] for query in queries} == {"SELECT"}
        assert len(queries) <= 19


def test_a_lesson_that_agents_share_is_pointed_out_and_counted_apart(api, pages, ready):
    writer, support = (ready(keys="ab", agent=agent).split("-")[1] for agent in ("writer", "support"))
    ready("Use hashtags in a post.", agent="social")
    found = api.get(f"/patterns/{writer}")
    assert (found["shared_with"], found["status"]) == ([int(support)], "gathering")
    assert "The same lesson shows for" in pages.read(f"/patterns/{support}")


def test_a_split_outlasts_new_evidence_and_a_change_of_model(
    entry_point, reviewer, embeddings, ready, group, evidence_of, points
):
    ready()
    pattern = group()[0]["id"]
    assert "role cannot" in entry_point("operator").move(pattern, evidence_of(pattern)[:1])
    assert "in this pattern" in reviewer.move(pattern, [999999])
    assert reviewer.move(pattern, evidence_of(pattern)[:1]) == ""
    ready(OTHER, "x")
    Curator("provider:vectors").catch_up()
    assert points() == [["a"], ["b", "c"], ["x"]]


def test_a_merge_draws_later_evidence_of_both_wordings(reviewer, ready, group, points):
    ready(LESSON, "a")
    ready(PARAPHRASE, "b")
    ready(LESSON, "x", agent="support")
    first, second, foreign = (pattern["id"] for pattern in group())
    assert "kept by agent" in reviewer.merge(first, foreign)
    assert reviewer.merge(second, first) == ""
    ready(PARAPHRASE, "c")
    ready(LESSON, "d")
    assert points() == [["a", "b", "c", "d"], ["x"]]


def test_a_merged_patterns_comments_follow_its_evidence(api, reviewer, ready):
    source, target = ready(LESSON, "a"), ready(PARAPHRASE, "b")
    reviewer.comment(source, "Legal asked for this.")
    reviewer.merge(*(int(key.split("-")[1]) for key in (source, target)))
    assert [row["text"] for row in api.items(f"/inbox/items/{target}/comments")] == ["Legal asked for this."]


def test_moved_evidence_and_a_changed_side_stay(reviewer, ready, group, evidence_of, points):
    ready(LESSON, "ab")
    ready("Use hashtags in a post.", "c")
    ready(OTHER, "xy")
    first, second = (pattern["id"] for pattern in group())
    reviewer.turn(first, evidence_of(first)[2:])
    reviewer.move(second, evidence_of(second)[:1], first)
    ready("Use hashtags in a post.", "d")
    assert points() == [["a", "b", "c", "x"], ["y"]]
