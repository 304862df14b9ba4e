from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rules_app.language.grouping import Group, GroupIndex, Placement, dissenters, read

from rules_app.language.encoders import NgramEncoder, ProviderEncoder
from tests.rules_app.language.scoring import seat_all

FOR = ["No watermarks.", "Stop adding watermarks.", "Too many watermarks."]
AGAINST = "Always add a watermark."


def readings(*texts):
    return read(texts, NgramEncoder())


def test_evidence_supports_opposes_or_starts_a_group():
    index = GroupIndex({7: Group.of(readings(*FOR))})
    placed = map(index.place, readings("Remove the watermark.", AGAINST, "Never use slang."))
    assert [(p.key, p.opposes) for p in placed] == [(7, False), (7, True), (None, False)]


def test_the_odd_one_out_opposes_whenever_it_arrives():
    for order in permutations([*FOR, AGAINST]):
        assert seat_all(readings(*order)) == [(0, text == AGAINST) for text in order]


def test_the_older_side_keeps_a_tied_group():
    assert dissenters([AGAINST, FOR[0]]) == dissenters([FOR[0], AGAINST]) == [False, True]
    assert dissenters(FOR) == [False] * 3
    assert dissenters([]) == []


def test_an_outvoted_group_can_be_turned():
    group = Group.of(readings(AGAINST), readings(*FOR))
    assert group.outvoted
    assert group.turned().supporting.lessons == tuple(FOR)


def test_a_different_number_opposes():
    fifty, eighty = readings("Refund limit is 50 euros", "Refund limit is 80 euros")
    assert GroupIndex({1: Group.of([fifty])}).place(eighty).opposes


@pytest.mark.parametrize(
    "texts",
    [
        ("絵文字を使わないでください。", "返信に絵文字は不要です！", "敬語を使ってください。"),
        ("不要承诺退款。", "请勿向客户承诺退款！", "不要使用缩写。"),
        ("از ایموجی استفاده نکنید.", "در پیام‌ها ایموجی نگذارید", "از اصطلاحات استفاده نکنید."),
    ],
)
def test_other_scripts_fall_back_to_ngrams_and_still_group(texts):
    found = read(texts, ProviderEncoder("english-only", lambda _: pytest.fail("asked the model")))
    assert all(reading.by_ngrams for reading in found)
    assert seat_all(found) == [(0, False), (0, False), (2, False)]


def test_a_group_may_hold_readings_of_two_encoders():
    encoder = ProviderEncoder("english-only", lambda texts: NgramEncoder().encode(texts)[:, :99].tolist())
    both = read(["No watermarks.", "不要加水印。"], encoder)
    index = GroupIndex({1: Group.of(both)})
    assert [index.place(reading).key for reading in both] == [1, 1]


def test_only_untouched_groups_are_offered_for_merging():
    groups = [Group.of(readings(text)) for text in (FOR[0], AGAINST, "No slang.")]
    index = GroupIndex(dict(enumerate(groups)))
    target = index.merge_target(0, untouched={0, 1, 2})
    assert (target.key, target.opposes) == (1, True)
    assert index.merge_target(0, untouched={0, 2}) == Placement(None)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.text(max_size=30) | st.just("\0\ud800"), max_size=12), st.integers(0, 12))
def test_a_group_survives_storage_and_stays_small(texts, cut):
    found = readings(*texts)
    group = Group.of(found[:cut], found[cut:])
    assert Group.from_bytes(memoryview(group.to_bytes())) == group
    assert len(group.supporting.lessons) <= 8


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(0, 39)))
def test_removing_groups_leaves_the_others_findable(removed):
    found = readings(*(chr(0x4E00 + 2 * key) + chr(0x6000 + key) for key in range(40)))
    index = GroupIndex({key: Group.of([reading]) for key, reading in enumerate(found)})
    for key in removed:
        index.remove(key)
    expected = [None if key in removed else key for key in range(40)]
    assert [index.place(reading).key for reading in found] == expected
