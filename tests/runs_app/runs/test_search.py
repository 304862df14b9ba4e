"""Search reads the whole conversation, and says where it matched."""

import json
import random
import re
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.core.management import call_command
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from runs_app.models import Run, Step
from runs_app.runs import listing, selectors, snippets
from thrice.core import clock, excerpts
from thrice.core.derived import full_text, tables, words
from thrice.ops import retention

pytestmark = pytest.mark.django_db
KEY = "sk-proj-Zq81Xv42Lm93Pk57Tw06Hd24"


def conversation(*said, tool="look_up", arguments="{}", result="{}", system="You help."):
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": arguments}}
    return [
        {"role": "system", "content": system},
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        *({"role": ("assistant", "user")[at % 2], "content": text} for at, text in enumerate(said)),
    ]


def found(query):
    return set(selectors.runs(q=query).values_list("pk", flat=True))


def with_steps(*texts, task="A task."):
    run = Run.objects.create(agent="a", task=task)
    add_steps(run, *texts)
    return run


def add_steps(run, *texts):
    Step.objects.bulk_create(
        Step(run=run, position=position, attempt=1, kind="user", text=text)
        for position, text in enumerate(texts, run.steps.count() + 1)
    )


def indexed():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT words FROM derived_run_words UNION ALL SELECT words FROM derived_run_words_long"
        )
        return " ".join(text for (text,) in cursor.fetchall())


def places(run, query):
    return [
        (each.place, [text for text, marked in each.excerpt if marked])
        for each in snippets.of([*found(query)], query)[run]
    ]


def test_every_part_of_a_conversation_is_found_but_its_system_prompt(api, report):
    messages = conversation(
        "The ferry is late.",
        "That is a nuisance.",
        tool="cancel_booking",
        arguments=json.dumps({"note": "window\nseat 退款"}),
        result='{"harbour": "Dover"}',
        system="Never mention the kraken.",
    )
    run = report("Hello.", messages=messages)["id"]
    other = report("Hello.", messages=conversation("I will cancel booking 7."))["id"]
    api.post(f"/runs/{run}/corrections", note="It forgot the voucher.", corrected_output="Here is a coupon.")
    api.post("/feedback", run=run, good=False, comment="Dreadful service")
    for query, place in {
        "nuisance": ("Step 6", ["nuisance"]),
        "cancel_booking": ("Step 3", ["cancel_booking"]),
        "seat": ("Step 3", ["seat"]),
        "退款": ("Step 3", ["退款"]),
        "dover": ("Step 4", ["Dover"]),
        "vouchers": ("Correction", ["voucher"]),
        "coupon": ("Correction", ["coupon"]),
        "dread": ("Feedback", ["Dreadful"]),
    }.items():
        assert [each["id"] for each in api.items(f"/runs?{urlencode({'q': query})}")] == [run], query
        assert places(run, query) == [place]
    assert (found("kraken"), found("cancel booking"), found("dover dreadful ferry")) == (
        set(),
        {run, other},
        {run},
    )
    assert places(run, "ferry dover") == [("Step 5", ["ferry"]), ("Step 4", ["Dover"])]


@pytest.mark.parametrize(
    ("text", "hits", "misses"),
    [
        ("Please cancel it.", ["cancellations", "cancelled", "canceling", "canc"], ["cancer"]),
        ("No cancellations.", ["cancel", "cancelled", "cancellat", '"no cancellations"'], ['"cancel"']),
        ("Our policy on fees", ["policies", "fee", "polic"], ["police"]),
        ("I feel like making it", ["make"], ["fees"]),
        (
            "A full refund, today",
            ['"full refund"', "“refund today”", '"full ref'],
            ['"refund full"', '"full ref"'],
        ),
        ("get_user_details(id)", ["user_details", "get_user", "details", "user-details"], ["get_details"]),
        ("Un café à Zürich", ["cafe", "ZURICH", "café"], ["cafés à Genève"]),
        ("git push --force for $250 in c++", ["--force", "$250", "250", "c++", "force?"], ["--push", "€250"]),
        ("the force, and 250", ["force"], ["--force", "$250"]),
        ("fine✔️ x -> y", ["✔️", "✔", "fine", "->"], ["=>"]),
    ],
)
def test_forms_phrases_and_signs(text, hits, misses):
    with_steps(text)
    assert {query: bool(found(query)) for query in hits + misses} == {q: q in hits for q in hits + misses}


def test_a_phrase_does_not_lead_from_one_step_into_the_next():
    run = with_steps("It was a full", "refund at last")
    assert (found("full refund"), found('"full refund"')) == ({run.pk}, set())


def test_a_long_conversation_is_searched_to_its_end():
    filler = " ".join(f"the w{number}" for number in range(60_000))
    many = with_steps("zebra", *["the middle"] * 300, "the okapi")
    long = with_steps(f"zebra {filler} the okapi")
    with_steps("zebra")
    assert found("zebra okapi") == found('"the okapi"') == {many.pk, long.pk}
    assert all(found(f'"w{number} the w{number + 1}"') == {long.pk} for number in range(8000, 8200, 7))
    assert places(many.pk, "okapi") == [("Step 302", ["okapi"])]
    assert places(long.pk, "okapi zebra") == [("Step 1", ["zebra"]), ("Step 1", ["okapi"])]


def test_texts_that_are_no_prose_are_indexed_too():
    dice = random.Random(1)
    names = " ".join("_".join(map(str, dice.sample(range(10**6), 25))) for _ in range(1500))
    run = with_steps("acgt" * 2000 + "ing", names, "退" * 50_000, '["\\ud800\\u0000"]', "okapi")
    assert found(f"acgtacgt {names.rpartition('_')[2]} 退退退 okapi") == {run.pk}


def test_the_inbox_searches_conversations_too(api, report):
    run = report("Hello.", messages=conversation("It is cancelled."), score=0)
    report("Hello.", messages=conversation("It is booked."), score=0)
    assert [item["key"] for item in api.items("/inbox?q=cancellations")] == [f"failed-{run['id']}"]


@pytest.mark.parametrize("every", [1, 6, 15, 40])
def test_pages_of_a_search_miss_no_run_however_common_its_word(every):
    runs = [with_steps("okapi" if number % every == 0 else "zebra").pk for number in range(120)]
    listed = []
    while page := listing.ids({"q": "okapi"}, listed[-1] if listed else 0, 5):
        listed += page
    assert listed == runs[::every][::-1]


def test_a_new_step_costs_only_its_own_part(monkeypatch):
    run = with_steps(*(f"old{number}" for number in range(200)))
    assert found("old7")
    read, cut = [], words.entries
    monkeypatch.setattr(words, "entries", lambda texts: read.extend(texts) or cut(texts))
    add_steps(run, "news")
    assert found("old7 news") == {run.pk}
    assert read == [*(f"old{number}" for number in range(191, 200)), "news"]


def test_after_any_changes_search_finds_what_reading_the_steps_would():
    dice, vocabulary = random.Random(5), [f"w{number}x" for number in range(60)]
    runs = [with_steps() for _ in range(3)]
    for turn in range(60):
        run = dice.choice(runs)
        some = run.steps.filter(position__gt=dice.randrange(150))
        dice.choice(
            [
                lambda: add_steps(run, *["-"] * dice.randrange(70), *dice.sample(vocabulary, 5)),  # noqa: B023
                lambda: add_steps(run, *dice.sample(vocabulary, 9)),  # noqa: B023
                lambda: some.filter(text=dice.choice(vocabulary)).update(text=dice.choice(vocabulary)),  # noqa: B023
                some.delete,
            ]
        )()
        if turn == 40:
            connection.check_constraints()
            tables.drop()
            tables.ensure()
        said = {each.pk: set(each.steps.values_list("text", flat=True)) for each in runs}
        for wanted in (dice.sample(vocabulary, count) for count in (1, 2, 2)):
            assert found(" ".join(wanted)) == {pk for pk, texts in said.items() if texts >= set(wanted)}


def test_a_secret_is_neither_found_nor_shown():
    run = with_steps(f"Use the key {KEY} now.", json.dumps({"text": f"line\n{KEY}"}))
    run.steps.filter(position=1).update(
        data={"calls": [{"name": "log_in", "arguments": f'{{"k": "{KEY}"}}'}]}
    )
    assert (found(KEY), found("Zq81"), found("log_in key")) == (set(), set(), {run.pk})
    assert "zq81" not in indexed()
    assert "Zq81" not in str(snippets.of([run.pk], "key line"))


def test_retention_and_erasure_take_the_words_out(api, report):
    with clock.at(clock.now() - timedelta(days=9)):
        old = report("Hello.", messages=conversation(*["zebra"] * 100))["id"]
    new = report("Hello.", messages=conversation("okapi"))["id"]
    api.post(f"/runs/{new}/corrections", note="It ignored the tapir.")
    api.post("/feedback", run=new, good=True, comment="A fine lemur")
    assert (found("zebra"), found("okapi tapir lemur")) == ({old}, {new})
    retention.remove_steps([old])
    api.post(f"/runs/{new}/erase")
    assert not re.search("zebra|okapi|tapir|lemur", indexed())
    full_text.catch_up_all()
    assert not re.search("zebra|okapi|tapir|lemur", indexed())
    assert found("hello") == {old}


def test_the_list_links_a_snippet_to_its_step_and_escapes_it(pages, report):
    run = report("Hello.", messages=conversation("Fine.", "<b>No</b> cancellations, please."))["id"]
    page = pages.read("/runs?q=cancel")
    assert f'href="/runs/{run}?step=6&amp;list=%2Fruns%3Fq%3Dcancel#step-6"' in page
    assert "&lt;b&gt;No&lt;/b&gt; <mark>cancellations</mark>, please." in page


@given(st.text("ab é_-.\n\"'退", max_size=400), st.text('ab é_-."退', max_size=6))
def test_an_excerpt_is_a_piece_of_its_text(text, query):
    shown = "".join(part for part, _ in excerpts.excerpt(text, words.terms(query)))
    assert shown.strip("…") in " ".join(text.split())


def test_tau_bench_is_found_by_its_calls_and_not_by_its_policy(samples):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    callers = set(selectors.runs(tool="cancel_reservation").values_list("pk", flat=True))
    assert (found("cancel_reservation"), len(callers)) == (callers, 46)
    assert callers < found("cancel") == found("cancellations") != found("")
