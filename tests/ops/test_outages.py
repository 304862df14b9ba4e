"""What callers and runs meet while the database fails. tests/crash/test_faults.py makes it fail for real."""

import errno
from datetime import timedelta

import psycopg
import pytest
from django.db import InterfaceError, OperationalError, connection

from agents_app.executor import leases, sweeper
from agents_app.executor.loop import execute
from agents_app.models import Execution
from thrice.core import clock


def failing(error, statements=""):
    def wrapper(run, sql, *rest):
        if sql.startswith(statements):
            raise error
        return run(sql, *rest)

    return connection.execute_wrapper(wrapper)


@pytest.mark.parametrize(
    "error", [OperationalError("private"), InterfaceError("private"), OSError(errno.ENOSPC, "private")]
)
def test_every_entry_point_says_to_come_back(api, pages, error):
    api.client.raise_request_exception = pages.client.raise_request_exception = False
    with failing(error):
        answers = [
            pages.client.get("/runs"),
            api.send("GET", "/runs"),
            pages.client.post("/rules/new", {"text": "Be brief."}),
        ]
    assert {(answer.status_code, answer["Retry-After"]) for answer in answers} == {(503, "2")}
    assert not any("private" in answer.text for answer in answers)
    assert "Send the request again" in answers[1].json()["detail"]
    assert "sends your form again" in answers[2].text


@pytest.mark.parametrize(
    ("cause", "ending"),
    [(psycopg.errors.DiskFull(), "succeeded"), (psycopg.errors.ProgramLimitExceeded(), "errored")],
)
def test_a_run_outlasts_a_full_disk_but_not_a_fault_that_may_be_its_own(api, agent, carry_on, cause, ending):
    error = OperationalError()
    error.__cause__ = cause
    run = api.post("/runs", agent="writer", task="Write.")
    for _ in range(leases.GIVE_UP_AT):
        with failing(error, 'INSERT INTO "runs_app_step"'), pytest.raises(OperationalError):
            execute(run["id"])
        Execution.objects.update(lease_until=clock.now() - timedelta(minutes=1))
        sweeper.sweep()
    assert carry_on(run)["status"] == ending


def test_metrics_can_be_read_while_nothing_can_be_written(api):
    with failing(OperationalError(), ("INSERT", "UPDATE")):
        assert "thrice_runs" in api.client.get("/metrics").text
