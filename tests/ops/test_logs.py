import json
import logging

from django.db import OperationalError

from tests.support.stack import eventually
from thrice.core import logs


def test_a_workers_json_lines_name_the_run(stack, model):
    stack.web()
    stack.start("worker", THRICE_LOG_FORMAT="json", THRICE_LOG_LEVEL="info")
    stack.add_agent(f"{model.url}/v1")
    run = stack.reached(stack.post("/runs", agent="writer", task="Write."))
    eventually(lambda: "Let the run go" in stack.log.read_text())
    lines = [json.loads(line) for line in stack.log.read_text().splitlines()]
    assert [line["message"] for line in lines if line.get("run_id") == run["id"]] == [
        "Took the run up",
        "Let the run go",
    ]
    assert model.url not in stack.log.read_text()


def test_a_traceback_stays_on_its_json_line_and_the_run_is_named_only_while_it_is_in_hand():
    error = ValueError("one\ntwo")
    record = logging.LogRecord("x", logging.ERROR, "", 0, "Run %s broke", (7,), (ValueError, error, None))
    with logs.about_run(7):
        [line] = logs.Json().format(record).splitlines()
        assert " ERROR x run=7: Run 7 broke\nValueError" in logs.Text().format(record)
    assert json.loads(line)["exception"] == "ValueError: one\ntwo"
    assert "run_id" not in json.loads(logs.Json().format(record))


def test_an_outage_is_one_line_and_any_other_error_keeps_its_traceback():
    def lines(error):
        record = logging.LogRecord(
            "x", logging.ERROR, "", 0, "%s failed", ("It",), (type(error), error, None)
        )
        assert logs.Brief().filter(record)
        return logs.Text().format(record).partition(" x: ")[2].splitlines()

    assert lines(OperationalError("disk is full\nHINT: Make room.")) == ["It failed: disk is full"]
    assert lines(KeyError(1)) == ["It failed", "KeyError: 1"]
