import random
from difflib import SequenceMatcher

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.language import identifiers, particulars
from rules_app.language.rewording import describe_edit
from thrice.core import diffs

LINES = [f"Item {number} ships on time.\n" for number in range(20_000)]
REPEATED = [f"line{number % 150}\n" for number in range(20_000)]


def edited(items, *places):
    return "".join(f"soon{item[-1]}" if at in places else item for at, item in enumerate(items))


def changed(old, new):
    return [(kind, text.strip()) for kind, text in diffs.compare(old, new) if kind != "same"]


@pytest.mark.parametrize(
    "items", [REPEATED, ["same\n"] * 20_000, [line.replace("\n", " ") for line in REPEATED]], ids="abc"
)
def test_small_edits_of_a_long_repetitive_text_stay_small(items):
    found = changed("".join(items), edited(items, 7, 9000, 19_000))
    assert [text for kind, text in found if kind == "added"] == ["soon"] * 3
    assert sum(len(text) for _, text in found) < 40


def test_a_long_text_is_compared_by_the_word_within_its_changed_lines():
    new = "".join(
        line.replace("on time", "late") if at % 5000 == 1 else line for at, line in enumerate(LINES)
    )
    assert changed("".join(LINES), new) == [("removed", "on time"), ("added", "late")] * 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LINES, random.Random(1).sample(LINES, len(LINES))),
        (REPEATED, random.Random(1).sample(REPEATED, len(REPEATED))),
        (LINES, [line if at % 2 else "Gone.\n" for at, line in enumerate(LINES)]),
        (["a "] * 299, ["a b "] * 149),
    ],
    ids=["shuffled", "repeated and shuffled", "every other line", "short but cubic"],
)
def test_difflib_and_the_search_for_particulars_get_a_bounded_part(old, new, monkeypatch):
    steps, read, search, find = [], [], SequenceMatcher.find_longest_match, particulars.find

    def counted(self, alo, ahi, *others):
        steps.append(sum(len(self.b2j.get(item, ())) + 1 for item in self.a[alo:ahi]))
        assert sum(steps) <= diffs._STEPS
        return search(self, alo, ahi, *others)

    monkeypatch.setattr(SequenceMatcher, "find_longest_match", counted)
    monkeypatch.setattr(particulars, "find", lambda text: read.append(len(text)) or find(text))
    assert describe_edit("".join(old), "".join(new)).startswith("Write “")
    assert max(read) < 20_000


@given(*[st.lists(st.sampled_from("ab c"), max_size=30)] * 2, st.sampled_from([0, 300, 10**6]), st.booleans())
def test_an_alignment_holds_both_sequences_whatever_its_allowance(old, new, steps, pairing):
    aligner = diffs.Aligner()
    aligner._steps, aligner._paired = steps, 100 * pairing
    found = aligner.align(old, new)
    assert ([x for each in found for x in each.old], [x for each in found for x in each.new]) == (old, new)
    assert all(each.old == each.new for each in found if each.same)


@pytest.mark.parametrize("line", ["{0},INV-7{0:05},{1}.{2} EUR,{2}/3/2026\n", "2026-03-{2} paid ${0}.{1}\n"])
def test_an_edit_to_a_ledger_reads_a_bounded_part_of_its_run_and_quotes_none_of_it(line, monkeypatch):
    old = "".join(line.format(at, at % 89 + 10, at % 17 + 10) for at in range(20_000))
    own = [old, "The customer is Zofia Brzezinska.", identifiers.sums_and_dates([old])]
    read, find = [], particulars.find
    monkeypatch.setattr(particulars, "find", lambda text: read.append(len(text)) or find(text))
    new = f"Always thank brzezinska for 719999 first.\n{old}"
    assert describe_edit(old, new, own) == "Include “Always thank [name] for [number] first.”."
    assert (sum(read) < 100_000, len(read) < 100) == (True, True)
