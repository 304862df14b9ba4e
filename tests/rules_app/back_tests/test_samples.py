import json

from django.core.management import call_command


def test_the_airline_conditions_flag_exactly_their_counts(api, samples):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    flagged = {"failed": set(), "succeeded": set()}
    for line in (samples / "airline-conditions.jsonl").read_text().splitlines():
        rule = json.loads(line)
        tested = api.post("/checks/back-test", check=rule["check"], agent="airline")
        counts = {status: count for status, count in tested["flagged_by_status"].items() if count}
        wanted = {"failed": rule["flags_failed"], "succeeded": rule["flags_succeeded"]}
        assert counts == {status: count for status, count in wanted.items() if count}, rule["text"]
        assert (tested["status"], tested["runs"], tested["undecided"]) == ("done", 200, [])
        assert (tested["outcomes"]["failed"]["runs"], tested["outcomes"]["succeeded"]["runs"]) == (116, 84)
        for each in tested["flagged"]:
            assert each["tool"] in rule["check"]["tools"]
            flagged[each["status"]].add(each["run_id"])
    assert (len(flagged["failed"]), len(flagged["succeeded"])) == (44, 11)
