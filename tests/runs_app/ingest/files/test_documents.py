import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs_app.ingest.files.documents import Entry, entries
from tests.runs_app.shapes import lines, read, records

RECORDS = records(3)
PRETTY = json.dumps(RECORDS, indent=2, ensure_ascii=False)
LINES = lines(RECORDS)
LAYOUTS = {
    "pretty": PRETTY,
    "no indent": json.dumps(RECORDS, indent=0),
    "lines": LINES,
    "CRLF": LINES.replace("\n", "\r\n"),
    "CR": LINES.replace("\n", "\r"),
    "blank lines": LINES.replace("\n", "\n\n"),
    "commas": LINES.replace("\n", ",\n"),
    "one line": LINES.replace("\n", ""),
    "pretty records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "joined files": "".join("\ufeff" + lines([record]) for record in RECORDS),
    "fenced": f"```json\n{PRETTY}\n```\n",
    "commented": f"// Exported on Monday\n# by hand\n{PRETTY}",
    "wrapped": json.dumps({"results": RECORDS}, indent=1),
    "sorted keys": json.dumps(RECORDS, sort_keys=True),
}
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
OBJECTS = st.lists(st.dictionaries(TEXT, VALUES, max_size=3), min_size=1, max_size=4)


def values(text):
    return [entry.value for entry in entries("f", text) if isinstance(entry, Entry)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_runs(layout):
    runs, problems = read(LAYOUTS[layout])
    assert (runs, problems) == (read(RECORDS)[0], [])
    assert len(runs) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_every_encoding_gives_the_same_runs(encoding):
    assert [run.task for run in read(LINES.encode(encoding))[0]] == ["Café n°0?", "Café n°1?", "Café n°2?"]


def test_a_file_that_is_not_text_is_named():
    runs, [problem] = read(b"PK\x03\x04rest")
    assert (runs, "not a text file" in str(problem)) == ([], True)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (LINES, "line 2: Not valid JSON at line 2"),
        (" " + LINES.replace("\n", "\n "), "line 2"),
        (LAYOUTS["CR"], "line 2"),
        (PRETTY, "record 2: Not valid JSON at line 17"),
        (f"[\n{LAYOUTS['commas']}]", "record 2"),
    ],
    ids=["lines", "indented lines", "CR", "pretty list", "list of lines"],
)
def test_a_broken_record_is_placed_and_its_neighbours_are_kept(text, place):
    runs, [problem] = read(text.replace('"task_id": 1', '"task_id": oops'))
    assert [run.task_key for run in runs] == ["0", "2"]
    assert problem.startswith(f"f.json, {place}")


def test_a_broken_record_in_a_list_on_one_line_says_that_the_rest_is_lost():
    runs, [problem] = read(json.dumps(RECORDS).replace('"task_id": 1', '"task_id": oops'))
    assert (len(runs), "The rest of the file cannot be read" in problem) == (1, True)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "no records"),
        ("[]", "no records"),
        ("####\nBEGIN TRIAL 1\nTrial summary: Correct: 32\nAction 1: Search[Paris]\n", "not JSON"),
        ("city,price\n1,2\n", "not JSON"),
        (gzip.compress(LINES.encode(), mtime=0), "unpack"),
        ('{"a":' * 101 + "1" + "}" * 101, "100 levels"),
        ("[" * 100_000, "100 levels"),
    ],
    ids=["empty", "empty list", "text log", "CSV", "gzip", "deep", "bottomless"],
)
def test_a_file_without_runs_gets_one_clear_problem(content, said):
    runs, [problem] = read(content)
    assert (runs, said in problem) == ([], True)


@given(OBJECTS, st.sampled_from([None, 0, 2, "\t"]))
def test_what_was_written_is_read_back(objects, indent):
    assert values(json.dumps(objects, indent=indent, ensure_ascii=False)) == objects
    assert values(lines(objects)) == objects


@given(OBJECTS, st.sampled_from([None, 2]), st.data())
def test_a_list_cut_anywhere_gives_its_first_records_and_says_so(objects, indent, data):
    text = json.dumps(objects, indent=indent)
    cut = text[: data.draw(st.integers(1, len(text) - 1))]
    found = values(cut)
    assert found == objects[: len(found)]
    assert len(list(entries("f", cut))) == len(found) + 1


@given(st.binary(max_size=60) | st.text('[]{},:"\n\r\t 1a\\', max_size=30))
def test_no_content_is_passed_over_in_silence(content):
    runs, problems = read(content)
    assert runs or problems
