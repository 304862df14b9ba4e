"""Outcomes by API, form and file."""

from contextlib import suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st

from runs_app.models import Run
from runs_app.outcomes import files
from runs_app.outcomes import services as outcomes
from tests.support.clients import Api, Pages
from tests.support.threads import together
from thrice.core.errors import Invalid
from thrice.core.roles import COMMAND_LINE


@pytest.fixture
def path(report):
    return f"/runs/{report(task_key='T-1')['id']}/outcomes"


@pytest.fixture
def values(api):
    return lambda query="": [outcome["value"] for outcome in api.items(f"/outcomes?{query}")][::-1]


@pytest.mark.parametrize(
    "tags",
    [{"Channel": "Big Forum", "hour": 9.0, "none": None}, ["hour=9", "channel: big forum"]],
    ids=["mapping", "list"],
)
def test_tags_have_one_spelling(api, path, values, tags):
    outcome = api.post(path, metric=" Likes", value=3, tags=tags)
    assert (outcome["metric"], outcome["tags"]) == ("likes", ["channel:big-forum", "hour:9"])
    assert (values("tag=hour:9"), values("q=forum"), values("tag=hour:1")) == ([3], [3], [])
    assert api.items("/audit")[0]["action"] == "outcome.recorded"


def test_a_later_reading_replaces_an_earlier_one_until_it_is_withdrawn(api, path, values):
    api.post(path, metric="likes", value=3)
    later = api.post(path, metric="likes", value=8)
    assert api.post(path, metric="likes", value=8)["id"] == later["id"]
    assert not api.post(path, metric="likes", value=1, measured_at="2020-01-01T10:00")["stands"]
    api.post(path, metric="likes", value=5, tags=["forum"])
    assert values() == [8, 5]
    api.post(f"/outcomes/{later['id']}/withdraw")
    assert (values(), len(api.items(path))) == ([3, 5], 4)


def test_of_readings_that_arrive_at_once_one_stands(transactional_db, path, values):
    run = Run.objects.get()
    together(outcomes.record, [(COMMAND_LINE, run, "likes", value) for value in range(8)])
    assert len(values()) == 1


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"metric": " "}, "metric"),
        ({"value": "many"}, "value"),
        ({"value": float("nan")}, "value"),
        ({"value": 1e300}, "value"),
        ({"tags": {"a": {"b": 1}}}, "tags"),
        ({"tags": ["x" * 61]}, "tags"),
        ({"measured_at": "2999-01-01T00:00Z"}, "measured_at"),
        ({"measured_at": "0001-01-01T00:00+09:00"}, "measured_at"),
    ],
)
def test_bad_input_names_its_field(api, path, change, field):
    status, detail = api.refused("POST", path, **({"metric": "likes", "value": 1} | change))
    assert status == 422
    assert detail.startswith(field)


def test_a_limited_token_records_only_for_its_agent(path):
    other = Api("agent", agent="other")
    assert other.refused("POST", path, metric="likes", value=1)[0] == 403
    imported = other.post("/outcomes/import", csv="key,agent,metric,value\nT-1,writer,likes,1\nT-1,,likes,1")
    assert (imported["added"], len(imported["problems"])) == (0, 2)


def test_the_form_on_the_run_page(path, values):
    reviewer = Pages("reviewer")
    refused = reviewer.submit(path, metric="rating", value="good", tags="kept")
    assert refused.status_code == 422
    assert 'value="kept"' in refused.text
    assert "&lt;i&gt;rating" in reviewer.submit(path, metric="<i>rating", value="4.5", tags="a:b").text
    assert values("tag=a:b") == [4.5]
    shown = Pages("viewer").read(path.removesuffix("/outcomes"))
    assert "4.5" in shown
    assert "Add an outcome" not in shown


def test_a_file_reports_bad_rows_by_line_and_adds_nothing_twice(api, report, values):
    run = report(task_key="T-1")["id"]
    report(task_key="shared"), report(task_key="shared", agent="other")
    text = (
        f"Export of March\nrun,task_key,metric,value,Channel\n{run},,likes,3,blog\n,T-1,likes,7,blog\n\n"
        f"{run},,likes,lots,\n999999,,likes,1,\n,shared,likes,1,\n,,likes,1,\n{run},,likes,1,000,x\n{run},,likes"
    )
    first, again = (api.post("/outcomes/import", csv=text) for _ in range(2))
    assert [(each["added"], each["known"]) for each in (first, again)] == [(2, 0), (0, 2)]
    causes = ["not a number", "no run", "Several agents", "neither", "more cells", "no value"]
    assert [
        (problem["line"], cause in problem["message"])
        for problem, cause in zip(first["problems"], causes, strict=True)
    ] == [(line, True) for line in range(6, 12)]
    assert values("tag=channel:blog") == [7]


@pytest.mark.parametrize(("encoding", "mark"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", "|")])
def test_a_spreadsheet_with_a_column_for_each_metric(api, pages, path, encoding, mark):
    rows = [
        ["Task key", "Likes", "Rate", "Hour", "Lieu", "Text"],
        ["T-1", "1.234", "2,5 %", "9", "Café", "x" * 99],
    ]
    data = "\r\n".join(mark.join(row) for row in [*rows, ["T-9", "1"]]).encode(encoding)
    assert (
        "say which columns" in pages.submit("/outcomes/import", file=SimpleUploadedFile("a.csv", data)).text
    )
    shown = pages.submit(
        "/outcomes/import", file=SimpleUploadedFile("a.csv", data), metrics="likes, rate"
    ).text
    assert "Line 3" in shown
    assert ("This file is not UTF-8" in shown) == (encoding == "cp1252")
    assert "too long for tags: Text" in shown
    assert [(each["metric"], each["value"], each["tags"]) for each in api.items(path)] == [
        ("rate", 2.5, ["hour:9", "lieu:café"]),
        ("likes", 1234, ["hour:9", "lieu:café"]),
    ]


@pytest.mark.parametrize(
    ("mark", "cell", "value"),
    [
        (",", "1,234", 1234),
        (",", "1.234", 1.234),
        (";", "0,123", 0.123),
        (";", "1 234,5", 1234.5),
        (";", "1.234", None),
    ],
)
def test_a_number_is_never_guessed(mark, cell, value):
    sheet = files.read(f'run{mark}metric{mark}value\n1{mark}m{mark}"{cell}"'.encode())
    assert ([row.value for row in sheet.rows], len(sheet.problems)) == (([value], 0) if value else ([], 1))


@pytest.mark.parametrize(
    ("cells", "moments"),
    [
        (["3/15/2026 14:30", "15.03.2026"], ["2026-03-15T14:30:00", "2026-03-15T00:00:00"]),
        (["3/4/2026 2:05 PM", "3/15/2026"], ["2026-03-04T14:05:00", "2026-03-15T00:00:00"]),
        (["3/4/2026", "15/3/2026"], ["2026-04-03T00:00:00", "2026-03-15T00:00:00"]),
        (["2026-03-04T10:00Z"], ["2026-03-04T10:00:00+00:00"]),
        (["4 March 2026 10:00 +02:00"], ["2026-03-04T10:00:00+02:00"]),
    ],
)
def test_times_are_read_as_spreadsheets_write_them(cells, moments):
    sheet = files.read("\n1;m;1;".join(["run;metric;value;measured_at", *cells]).encode())
    assert [row.measured_at.isoformat() for row in sheet.rows] == moments


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("3/4/2026", "The day or the month could come first"),
        *((cell, "Write the time as") for cell in ("March 2026", "5", "3/15/2026 9:00 EST", "3/15/26 25:00")),
    ],
)
def test_a_time_is_never_guessed(cell, said):
    sheet = files.read(f"run;metric;value;measured_at\n1;m;1;{cell}".encode())
    assert (sheet.rows, sheet.problems[0].message[: len(said)]) == ([], said)


@given(st.lists(st.lists(st.text("10.,e-+ '%a:٣²", max_size=6), max_size=6), max_size=5))
def test_every_row_is_read_or_reported(rows):
    body = "\n".join(";".join(row) for row in rows)
    with suppress(Invalid):
        sheet = files.read(f"run;metric;value;tags;measured_at\n{body}".encode())
        assert len(sheet.rows) + len(sheet.problems) == sum(any(cell.strip() for cell in row) for row in rows)
