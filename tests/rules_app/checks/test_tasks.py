from rules_app.checks import services
from rules_app.checks.tasks import check_reported_runs
from thrice.core import locks
from thrice.core.models import QueueMessage


def test_one_worker_at_a_time_checks_reported_runs(api, report):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})
    path = f"/runs/{report()['id']}"
    with locks.holding("checking"):
        check_reported_runs()
    assert api.get(path)["checks"] == []
    check_reported_runs()
    assert [result["outcome"] for result in api.get(path)["checks"]] == ["broken"]


def test_a_burst_of_reports_sends_one_message(api, report, django_capture_on_commit_callbacks):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})

    def messages_for(reports):
        before = QueueMessage.objects.count()
        with django_capture_on_commit_callbacks(execute=True):
            for _ in range(reports):
                report()
        return QueueMessage.objects.count() - before

    assert (messages_for(3), messages_for(1)) == (1, 0)
    check_reported_runs()
    assert messages_for(1) == 1
    check_reported_runs()
    # An enforced check is done before the report is answered, and so is every other.
    api.post("/rules", text="Be very brief.", check={"kind": "max_chars", "value": 2}, enforce=True)
    assert (messages_for(1), services.due().count()) == (0, 0)


def test_a_run_that_comes_as_the_worker_finishes_does_not_wait_for_a_tick(api, report, monkeypatch):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})
    check_waiting, late = services.check_waiting, []

    def then_another_comes():
        monkeypatch.undo()
        check_waiting()
        late.append(report())
        # Its own message finds the lock held.
        check_reported_runs()

    report()
    monkeypatch.setattr(services, "check_waiting", then_another_comes)
    check_reported_runs()
    assert api.get(f"/runs/{late[0]['id']}")["checks"]
