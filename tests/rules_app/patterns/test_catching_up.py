"""Grouping does work for what is new, not for all that is stored, and comes to the same counts."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from rules_app.language.encoders import NgramEncoder, ProviderEncoder
from rules_app.models import Evidence, Pattern
from rules_app.patterns import counts as pattern_counts
from rules_app.patterns import intake
from rules_app.patterns.curator import Curator
from rules_app.patterns.grouping.embeddings import EncoderChoice
from rules_app.patterns.grouping.grouper import Grouper
from runs_app.ingest import services as ingest
from runs_app.models import UNGROUPED_RUNS, Reflection, Run
from runs_app.runs.records import AttemptRecord, RunRecord, StepRecord
from thrice.core.roles import COMMAND_LINE

LESSON = "Never use hashtags in a post."
CALL = StepRecord("assistant", "", data={"calls": [{"id": "1", "name": "post", "arguments": "{}"}]})
ERROR = StepRecord("tool", "Error: the text is too long", "post", {"call_id": "1"}, is_error=True)


def store(keys, *lessons, score=0.0):
    attempt = AttemptRecord([CALL, ERROR], "Done.", score, list(lessons))
    records = [RunRecord("Post it.", [attempt], task_key=str(key)) for key in keys]
    return ingest.store(COMMAND_LINE, "writer", Run.Source.IMPORTED, records)


def counts():
    return list(Pattern.objects.order_by("pk").values_list("status", "data_points", "points_against"))


@pytest.fixture
def catch_up(db):
    return Curator("none").catch_up


def test_the_model_is_not_loaded_for_runs_that_show_no_mistake(catch_up, monkeypatch):
    loads = []
    monkeypatch.setattr(EncoderChoice, "_load", lambda choice: loads.append(choice) or NgramEncoder())
    sound = AttemptRecord([CALL, StepRecord("tool", "Posted.", "post", {"call_id": "1"})], "Done.")
    ingest.store(COMMAND_LINE, "writer", Run.Source.IMPORTED, [RunRecord("Post it.", [sound])] * 600)
    catch_up()
    assert (intake.ungrouped(), len(loads)) == (0, 0)
    store(range(60), LESSON)
    catch_up()
    assert (intake.ungrouped(), len(loads), counts()) == (0, 1, [("ready", 60, 0)])


def test_a_large_pattern_counts_new_evidence_as_a_full_tally_would(api, catch_up):
    store(range(40), LESSON)
    catch_up()
    store([3, 40, 40], LESSON, LESSON)
    store([3, 41], "Always use hashtags in a post.")
    api.post(f"/runs/{store([42], LESSON)[0].pk}/verdict", good=True)
    catch_up()
    assert (counts(), Pattern.objects.get().recent_failures) == ([("ready", 41, 2)], 43)
    pattern_counts.retally(Pattern.objects.all())
    catch_up()
    assert (counts(), Pattern.objects.get().recent_failures) == ([("ready", 41, 2)], 43)


@pytest.mark.parametrize("decision", ["reject", "retire"])
def test_a_large_pattern_comes_back_after_three_more_points(api, catch_up, decision):
    store(range(40), LESSON)
    catch_up()
    address = f"/patterns/{Pattern.objects.get().pk}"
    if decision == "reject":
        api.post(f"{address}/reject")
    else:
        api.post(f"{address}/approve")
        api.post(f"/rules/{Pattern.objects.get().rule_id}/retire")
    statuses = []
    for key in (40, 41, 41, 42):
        store([key], LESSON)
        catch_up()
        statuses.append(counts()[0][0])
    assert [status == "ready" for status in statuses] == [False, False, False, True]


def test_a_large_pattern_changes_sides_when_it_is_outvoted(catch_up):
    store(range(34), LESSON)
    store(range(100, 135), "Always use hashtags in a post.")
    catch_up()
    assert (counts(), Pattern.objects.get().text) == ([("ready", 35, 34)], "Always use hashtags in a post.")


def test_one_more_reflection_reads_no_more_however_many_there_are(catch_up, monkeypatch):
    monkeypatch.setattr("rules_app.patterns.grouping.neighbourhood.LATEST", 10)
    loaded, load = [], Evidence.from_db
    monkeypatch.setattr(Evidence, "from_db", lambda *row: loaded.append(load(*row)) or loaded[-1])

    def read_for_one_more(keys):
        store(keys, LESSON)
        catch_up()
        store([keys[-1]], LESSON)
        loaded.clear()
        catch_up()
        return len(loaded)

    assert read_for_one_more(range(40)) == read_for_one_more(range(40, 200)) < 25


def test_a_lesson_that_comes_again_is_not_encoded_again(db):
    asked = []
    encoder = ProviderEncoder(
        "other", lambda texts: asked.extend(texts) or NgramEncoder().encode(texts).tolist()
    )
    store(range(60), LESSON)
    Grouper().group_all(encoder, lambda: True)
    assert (asked.count(LESSON), counts()) == (1, [("ready", 60, 0)])


def test_examining_runs_takes_the_same_queries_for_few_as_for_many(catch_up):
    def queries(count):
        records = [RunRecord("Post it.", [AttemptRecord([CALL], "Done.")], task_key="a")] * count
        ingest.store(COMMAND_LINE, "writer", Run.Source.IMPORTED, records)
        with CaptureQueriesContext(connection) as captured:
            catch_up()
        assert intake.ungrouped() == 0
        return len(captured)

    queries(1)
    assert queries(2) == queries(20)


def test_a_run_that_a_verdict_fails_is_examined_then(api, catch_up):
    [run] = store("a", score=1.0)
    assert intake.ungrouped() == 0
    for good in (False, None, False):
        api.post(f"/runs/{run.pk}/verdict", good=good)
    assert intake.ungrouped() == 1
    catch_up()
    assert list(Evidence.objects.values_list("kind", "run")) == [("finding", run.pk)]


def test_an_upgrade_leaves_in_the_backlogs_only_what_is_waiting_and_they_end_empty(catch_up):
    def entries():
        return [
            Reflection.objects.filter(grouped_at=None).count(),
            Run.objects.filter(UNGROUPED_RUNS).count(),
        ]

    store("ab", LESSON)
    store("cd")
    catch_up()
    assert entries() == [0, 0]
    store("e", LESSON)
    store("f")
    for model in (Reflection, Run):
        model.objects.update(grouped_at=None)
    upgrade = import_module("rules_app.migrations.0007_grouping_backlogs")
    upgrade.mark_what_is_grouped(apps, connection.schema_editor())
    assert (entries(), intake.ungrouped()) == ([1, 1], 2)
    assert (intake.ungrouped("writer"), intake.ungrouped("other")) == (2, 0)
    catch_up()
    assert (entries(), [points for _, points, _ in counts()]) == ([0, 0], [3, 3])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL reads a small table whole.")
def test_the_backlogs_are_found_without_reading_what_has_been_grouped(db):
    with CaptureQueriesContext(connection) as captured:
        intake.ungrouped("writer")
    runs = Run.everything.filter(UNGROUPED_RUNS).order_by("pk")
    assert "run_ungrouped" in runs.explain()
    with connection.cursor() as cursor:
        plans = str([cursor.execute(f"EXPLAIN QUERY PLAN {each['sql']}").fetchall() for each in captured])
    assert ("reflection_ungrouped" in plans, "run_ungrouped" in plans) == (True, True)
