import json

from hypothesis import given
from hypothesis import strategies as st

from runs_app.failures.expected_calls import Call, only_reads
from runs_app.reading.parting import part


def made(*calls):
    return [
        Call(name, json.dumps(arguments), step, 0, not only_reads(name), step + 1 if failed else None)
        for step, (name, arguments, *failed) in enumerate(calls, 1)
    ]


def steps(row):
    return row and (row.bad and row.bad.step, row.good and row.good.step)


USER, ONE, TWO = ("get_user", {"id": 7}), ("get_booking", {"id": 1}), ("get_booking", {"id": 2})
CANCEL = ("cancel", {"id": 1})


def test_a_difference_in_what_changed_outranks_an_earlier_one_in_what_was_read():
    parted = part(made(ONE, USER, TWO, ("cancel", {"id": 2})), made(USER, TWO, CANCEL))
    assert (steps(parted.at), steps(parted.shared)) == ((4, 3), (3, 2))


def test_a_change_that_was_never_made_is_the_parting():
    parted = part(made(USER), made(USER, ONE, CANCEL))
    assert (steps(parted.at), steps(parted.shared)) == ((None, 3), (1, 1))


def test_the_order_of_changes_and_of_keys_is_no_difference():
    bags = ("add_bags", {"id": 1, "count": 2})
    assert part(made(CANCEL, bags), made(("add_bags", {"count": 2.0, "id": 1}), CANCEL)).at is None


def test_a_try_that_failed_changed_nothing():
    parted = part(made((*CANCEL, "failed"), CANCEL, ("refund", {"sum": 9})), made(CANCEL))
    assert steps(parted.at) == (3, None)


def test_prose_counts_only_if_no_other_change_differs():
    one = ("hand_over", {"summary": "The user wants to cancel a trip, and cannot."})
    other = ("hand_over", {"summary": "A customer asks for what the policy does not allow."})
    assert steps(part(made(one, CANCEL), made(other)).at) == (2, None)
    assert steps(part(made(USER, one), made(USER, other)).at) == (2, 2)


def test_with_the_same_changes_a_look_up_is_the_parting():
    assert steps(part(made(USER, ONE, CANCEL), made(USER, TWO, CANCEL)).at) == (2, 2)


CALLS = st.lists(st.sampled_from([USER, ONE, TWO, CANCEL, (*CANCEL, "failed"), ("cancel", {})]), max_size=8)


@given(CALLS, CALLS)
def test_every_call_is_lined_up_once_and_only_equal_runs_never_part(bad, good):
    parted = part(made(*bad), made(*good))
    assert [row.bad for row in parted.rows if row.bad] == made(*bad)
    assert [row.good for row in parted.rows if row.good] == made(*good)
    assert (parted.at is None) == (sorted(map(repr, bad)) == sorted(map(repr, good)))
