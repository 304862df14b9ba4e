import random

from rules_app.causes.ranking import Tally, rank, trend, trend_days

TOTAL = Tally(runs=200, failed=100, succeeded=100, tasks=200)


def row(kind, subject, failed, succeeded, unscored=0, tasks=None):
    runs = failed + succeeded + unscored
    return Tally(
        kind=kind, subject=subject, runs=runs, failed=failed, succeeded=succeeded, tasks=tasks or runs
    )


def test_what_successes_show_as_often_is_no_cause():
    rows = [
        row("unexpected_call", "hand_over", 30, 40),
        row("tool_error", "pay", 21, 19),
        row("missing_call", "get_order", 5, 1),
        row("missing_call", "refund", 2, 0),
        row("missing_call", "get_policy", 30, 2),
        row("rule", "1", 50, 50),
    ]
    ranked = rank(rows, TOTAL, {}, 100)
    assert [subject for _, subject in ranked.causes] == ["get_policy", "refund", "1"]
    assert ranked.explaining == {rows[3].key, rows[4].key}


def test_a_look_up_that_its_name_does_not_give_away_is_known_by_the_runs_that_succeed():
    rows = [row("unexpected_call", "kundendaten", 14, 8), row("unexpected_call", "stornieren", 4, 0)]
    assert rank(rows, TOTAL, {}, 100).explaining == {rows[1].key}


def test_with_no_judged_run_or_no_success_faults_still_rank_and_no_tool_is_blamed():
    rows = [row("tool_error", "pay", 0, 0, 9), row("called", "pay", 0, 0, 50)]
    assert rank(rows, Tally(runs=50), {}, 0).causes == [rows[0].key]
    rows = [row("tool_error", "pay", 9, 0), row("called", "pay", 50, 0)]
    ranked = rank(rows, Tally(runs=60, failed=60), {}, 60)
    assert (ranked.causes, ranked.leads) == ([rows[0].key], [])


def test_one_trouble_told_twice_is_one_cause():
    failures = {
        ("wrong_arguments", "pay"): range(20),
        ("tool_error", "pay"): range(8, 24),
        ("missing_call", "mail"): range(10),
        ("unexpected_call", "close"): range(15, 30),
    }
    ranked = rank([row(*key, len(runs), 0) for key, runs in failures.items()], TOTAL, failures, 100)
    first, error, mail, other = failures
    assert (ranked.causes, ranked.also, len(ranked.explaining)) == ([first, other], {first: [error, mail]}, 4)


def test_a_tool_goes_with_failure_only_beyond_chance_and_on_several_tasks():
    rows = [row("called", "a", 50, 15), row("called", "b", 50, 15, tasks=5), row("called", "c", 6, 1)]
    assert rank(rows, TOTAL, {}, 100).leads == [("called", "a")]


def test_tools_that_are_used_at_random_are_seldom_blamed():
    dice = random.Random(1)

    def used(share):
        return sum(dice.random() < share for _ in range(100))

    agents = [[row("called", str(n), used(n / 22), used(n / 22)) for n in range(2, 22)] for _ in range(300)]
    assert sum(bool(rank(rows, TOTAL, {}, 100).leads) for rows in agents) <= 15


def test_a_trend_goes_by_the_share_of_runs():
    runs = {day: 100 if day < 108 else 300 for day in [1, *range(100, 116)]}
    days = trend_days(runs)
    assert (days, trend_days({5}), trend_days(())) == (range(100, 116), range(0), range(0))
    assert trend({day: count // 10 for day, count in runs.items()}, runs, days).direction == "steady"
    falling = trend(dict.fromkeys(runs, 30), runs, days)
    assert (falling.direction, falling.shares) == ("falling", [0.3] * 4 + [0.1] * 4)
    assert trend({115: 40}, runs, days).direction == "rising"
    assert trend({115: 2}, runs, days).direction == "steady"
