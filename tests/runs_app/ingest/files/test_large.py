"""Files that are too large to parse at once. The limits are lowered, so that small files are."""

import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.ingest import services
from runs_app.ingest.files import claude_code, detection, scanner, spools, traces
from runs_app.ingest.files.scanner import LongList, Scanner
from tests.bench.speed import shapes
from tests.runs_app.shapes import lines, read
from tests.runs_app.spans import parcel
from tests.runs_app.spans import request as export
from thrice.core import sheets, workbooks
from thrice.core.errors import TooLarge
from thrice.core.text import finite_decoder

RUNS = [{"task": f"Task {number}", "output": "Done 🙂", "score": number % 5 + 1} for number in range(60)]
VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('a"\\],é', max_size=40),
    lambda inner: (
        st.lists(inner, max_size=9) | st.dictionaries(st.text("ab]", max_size=2), inner, max_size=3)
    ),
    max_leaves=60,
)


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(scanner, "MAX_VALUES", 100)
    monkeypatch.setattr(spools, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(traces, "_SPANS_AT_HAND", 3)


def whole(value):
    if isinstance(value, dict):
        return {name: whole(member) for name, member in value.items()}
    return list(map(whole, value)) if isinstance(value, list | LongList) else value


@given(VALUES, st.sampled_from([None, 1]), st.integers(20, 60), st.data())
def test_the_scanner_agrees_with_the_json_module(value, indent, most, data):
    text = json.dumps([value, value], indent=indent)
    at = data.draw(st.integers(1, len(text) - 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanner, "MAX_VALUES", most)
        for source in (text, text[:at], text[:at] + text[at + 1 :]):
            try:
                expected = finite_decoder(strict=False).raw_decode(source)
            except ValueError:
                with pytest.raises((ValueError, TooLarge)):
                    Scanner(source).value(0)
                continue
            with suppress(TooLarge):
                found, end = Scanner(source).value(0)
                assert (whole(found), end) == expected


@pytest.mark.parametrize(
    "content",
    [
        RUNS,
        {"info": {"seed": 1}, "simulations": RUNS, "after": [1]},
        export([each for index in range(4) for trace in range(1, 9) for each in [parcel(trace)[index]]]),
        {"trace": {"batches": [export(parcel(trace))["resourceSpans"][0] for trace in range(1, 9)]}},
    ],
    ids=["array", "wrapped", "one request", "tempo"],
)
def test_a_file_gives_the_same_runs_when_it_is_read_in_parts(content, request):
    expected = read(content)
    request.getfixturevalue("small")
    assert (read(content), len(expected[0]) > 7) == (expected, True)


def test_a_crowded_record_is_named_and_its_neighbours_are_kept(small):
    crowded = RUNS[0] | {"more": [[]] * 200}
    for content in ([RUNS[1], crowded, RUNS[2]], lines([RUNS[1], crowded, RUNS[2]])):
        runs, [problem] = read(content)
        assert (len(runs), "2: A record may hold 1,500,000 JSON values" in problem) == (2, True)


def test_a_file_of_nothing_but_bad_records_is_given_up_on(monkeypatch):
    monkeypatch.setattr(detection, "MOST_BAD_IN_A_ROW", 5)
    runs, problems = read([RUNS[0], *[{}] * 5, RUNS[1], *[{}] * 50, RUNS[2]])
    assert (len(runs), len(problems), "5 records in a row" in problems[-1]) == (2, 11, True)


def test_an_endless_session_is_refused_once_and_the_next_is_kept(monkeypatch):
    monkeypatch.setattr(claude_code, "MAX_STEPS", 3)
    said = {"type": "user", "parentUuid": None, "message": {"role": "user", "content": "Hm."}}
    runs, [problem] = read(lines([said | {"sessionId": name} for name in "aaaaaab"]))
    assert ([run.session for run in runs], "10,000 steps" in problem) == (["b"], True)


def test_tiny_records_take_a_small_multiple_of_their_file(monkeypatch):
    monkeypatch.setattr(spools, "_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(detection, "_HEAD_RECORDS", 10)
    data = shapes.RUN_FILES["tiny runs"](60_000)
    read(RUNS)
    tracemalloc.start()
    try:
        [batch] = detection.read([detection.File("f", len(data), lambda: data)], services.check, pytest.fail)
        assert sum(1 for _ in batch.items) > 1500
        assert tracemalloc.get_traced_memory()[1] < 15 * len(data)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a," * 20_001, "20,000 separators"),
        ('"\n",' * 20_001, "line 1 has more"),
        ("a\n" * 100_001, "100,000 rows"),
    ],
    ids=["a long row", "a row of many lines", "many rows"],
)
def test_a_table_is_refused_before_it_fills_the_memory(text, said):
    with pytest.raises(TooLarge, match=said):
        sheets.records(text, ",")


@pytest.mark.parametrize("shape", [".xlsx, one long row", ".xlsx, styles"])
def test_a_workbook_is_refused_before_it_fills_the_memory(shape):
    with pytest.raises(TooLarge, match="200,000 XML elements"):
        workbooks.read(shapes.TABLES[shape](0))
