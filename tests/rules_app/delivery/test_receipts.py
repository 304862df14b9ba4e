from datetime import timedelta

from django.urls import reverse

from rules_app.delivery import selectors as delivery_selectors
from rules_app.models import Rule
from runs_app.models import Run
from thrice.core import clock


def test_the_rules_for_a_prompt_follow_every_change_and_the_day(api):
    def read():
        return delivery_selectors.active_for("writer")[-1]

    api.post("/rules", text="Sign as Acme.")
    check = {"kind": "forbid_words", "value": ["café"]}
    api.post("/rules", text="No cafés.", tags=["a", "b"], check=check, enforce=True)
    assert (read().check.value, read().enforce, read().pinned) == (["café"], True, False)
    Rule.objects.update(pinned=True, expires_on=clock.today())
    assert (read().pinned, read().expired) == (True, False)
    with clock.at(clock.now() + timedelta(days=2)):
        assert read().expired


def test_a_rules_page_lists_the_latest_listed_runs_that_read_it(api, pages, run_task):
    rule = api.post("/rules", text="Never use hashtags.")
    *runs, quiet = [run_task()["id"] for _ in range(10)]
    Run.objects.filter(pk=quiet).update(source=Run.Source.QUIET)
    shown = pages.client.get(f"/rules/{rule['id']}").context["runs"]
    assert [run.get_absolute_url() for run in shown] == [reverse("run", args=[pk]) for pk in runs[:0:-1]]
