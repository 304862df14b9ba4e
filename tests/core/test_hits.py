"""The quick way to the newest hits of a search gives what the plain way does."""

import random

import pytest
from django.db import connection

from runs_app.models import Run
from runs_app.runs import selectors as run_selectors
from thrice.core.derived import tables
from thrice.core.derived.hits import newest

pytestmark = pytest.mark.django_db
SHARES = {"always": 1, "often": 0.5, "seldom": 0.05, "never": 0}
ODD_TAGS = ['say-"hi"', "back\\slash", "退款", "50%", "a_b", "o'clock"]


def test_the_newest_hits_are_the_same_whether_a_word_or_tag_is_common_or_rare():
    dice = random.Random(3)

    def some():
        return [word for word, share in SHARES.items() if dice.random() < share]

    runs = Run.objects.bulk_create(
        Run(agent=dice.choice("aaab"), task=" ".join(some()), tags=some()) for _ in range(300)
    )
    for _ in range(150):
        word, tag, agent = dice.choice(["", *SHARES]), dice.choice(["", *SHARES]), dice.choice(["", "b", "c"])
        below, count = dice.choice(runs).pk, dice.choice([1, 5, 20])
        expected = [
            run.pk
            for run in reversed(runs)
            if run.pk < below and word in run.task and tag in ["", *run.tags] and agent in ("", run.agent)
        ]
        found = run_selectors.runs(agent, tag=tag, q=word).filter(pk__lt=below)
        assert [run.pk for run in newest(found, count)] == expected[:count], (word, tag, agent, count)


def test_the_tag_index_follows_changes_and_a_rebuild():
    def having():
        return [tag for tag in [*ODD_TAGS, "axb", "new"] if run_selectors.runs(tag=tag).exists()]

    Run.objects.create(agent="a", tags=ODD_TAGS)
    assert having() == ODD_TAGS
    connection.check_constraints()
    tables.drop()
    tables.ensure()
    assert having() == ODD_TAGS
    Run.objects.update(tags=["new", "退款"])
    assert having() == ["退款", "new"]
    Run.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM derived_run_tags")
        assert cursor.fetchone() == (0,)
