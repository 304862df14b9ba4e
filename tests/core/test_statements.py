from datetime import timedelta
from functools import partial

import pytest
from django.db.models import F

from runs_app.models import Run, Step
from thrice.core import statements


def new_run(**fields):
    return Run.objects.create(agent="writer", task="Write.", **fields)


def test_a_query_is_built_once_for_all_numbers_and_reads_afresh(db):
    built = []

    @statements.Prepared
    def between(agent, first, last):
        built.append(agent)
        return Run.objects.filter(agent=agent, pk__lte=last, pk__gte=first, attempt_count=0).order_by("pk")

    first, second = new_run(), new_run()
    assert between.all("writer", first.pk, second.pk) == [first, second]
    assert between.all("writer", second.pk, second.pk) == [second]
    Run.objects.filter(pk=second.pk).update(attempt_count=1)
    assert between.all("writer", first.pk, second.pk) == [first]
    assert between.all("editor", first.pk, second.pk) == []
    assert built == ["writer", "editor"]
    assert between.exists("writer", first.pk, first.pk)
    assert not between.exists("writer", second.pk, second.pk)


def test_rows_come_back_as_the_orm_gives_them(db):
    run = new_run(tags=["a", "b"], extra={"deep": [1, None]}, verdict=False)
    [found] = statements.Prepared(lambda pk: Run.objects.filter(pk=pk)).all(run.pk)
    fields = [field.attname for field in Run._meta.concrete_fields]
    assert [getattr(found, name) for name in fields] == list(Run.objects.values_list(*fields).get())
    assert found.verdict is False


def test_annotations_values_and_subqueries(db):
    run, other = new_run(verdict=True), new_run()
    Step.objects.create(run=run, position=1, attempt=1, text="Hello")
    judged = statements.Prepared(
        lambda pk: Step.objects.filter(run=pk).only("text").annotate(verdict=F("run__verdict"))
    )
    assert (judged.get(run.pk).text, judged.get(run.pk).verdict is True) == ("Hello", True)
    with pytest.raises(Step.DoesNotExist):
        judged.get(other.pk)
    times = statements.Prepared(lambda pk: Run.objects.filter(pk=pk).values_list("created_at", "verdict"))
    assert list(map(tuple, times.values(run.pk))) == [(run.created_at, True)]
    stepped = statements.Prepared(lambda position: Step.objects.filter(position=position).values("run"))
    assert [list(Run.objects.filter(pk__in=stepped.subquery(place))) for place in (1, 2)] == [[run], []]
    named = [statements.Prepared(partial(Run.objects.filter, agent=slug)) for slug in ("editor", "writer")]
    assert statements.which_exist(named) == [False, True]


def test_writes_reach_one_row_and_store_any_text(db):
    run, other = new_run(), new_run()
    later = run.created_at + timedelta(days=1)
    count = statements.prepared_update(
        lambda pk, more: (Run.objects.filter(pk=pk), {"tool_calls": F("tool_calls") + more})
    )
    assert (count(run.pk, 2), count(run.pk, 3), count(other.pk + 1, 1)) == (1, 1, 0)
    statements.set_fields(Run, run.pk, {"output": "a\x00b", "finished_at": later})
    assert list(Run.objects.order_by("pk").values_list("tool_calls", "output", "finished_at")) == [
        (5, "a\ufffdb", later),
        (0, "", None),
    ]
    step = statements.insert(Step(run=run, position=1, attempt=1, text="\ud800", data={"a": "\x00"}))
    assert Step.objects.values_list("pk", "text", "data").get() == (step.pk, "\ufffd", {"a": "\ufffd"})
