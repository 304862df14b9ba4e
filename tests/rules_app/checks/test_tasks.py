from rules_app.checks.tasks import check_reported_runs
from thrice.core import locks


def test_one_worker_at_a_time_checks_reported_runs(api, report):
    api.post("/rules", text="Be brief.", check={"kind": "max_chars", "value": 3})
    path = f"/runs/{report()['id']}"
    with locks.holding("checking"):
        check_reported_runs()
    assert api.get(path)["checks"] == []
    check_reported_runs()
    assert [result["outcome"] for result in api.get(path)["checks"]] == ["broken"]
