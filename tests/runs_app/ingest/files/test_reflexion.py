import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runs_app.shapes import lines, read, trials


def history(run):
    return [(attempt.passed, len(attempt.reflections)) for attempt in run.attempts]


@given(st.lists(st.integers(0, 13), min_size=1, max_size=4), st.integers(1, 12), st.randoms())
def test_a_task_has_an_attempt_a_trial_until_solved_in_whatever_order_files_come(solved_at, count, random):
    log = list(trials(solved_at, count).items())
    random.shuffle(log)
    runs, problems = read(dict(log))
    expected = [([(False, 1)] * solved + [(True, 0)])[:count] for solved in solved_at]
    assert ([history(run) for run in runs], problems) == (expected, [])


def test_memory_that_keeps_only_the_last_few_loses_and_repeats_nothing():
    log = trials([5], 6)
    for [result] in log.values():
        result["memory"] = result["memory"][-2:]
    [run], _ = read(log)
    assert [attempt.reflections for attempt in run.attempts[:5]] == [
        [f"Open drawer {n} first."] for n in range(5)
    ]


@pytest.mark.parametrize("name", ["env_results_trial_3.json", "final.json", "results_2024.json"])
def test_the_last_trial_alone_gives_the_same_runs_when_its_memory_is_whole(name):
    log = trials([0, 2, 3, 9], 4)
    assert read({name: log["env_results_trial_3.json"]}) == read(log)


def test_trials_may_be_counted_from_one():
    log = trials([0, 1, 9], 3)
    assert read({f"trial_{n}.json": results for n, results in enumerate(log.values(), 1)}) == read(log)


def test_a_late_trial_without_memory_is_not_taken_for_a_first_attempt():
    runs, [problem] = read(
        {"env_results_trial_3.json": [{"name": "env_0", "memory": [], "is_success": True}]}
    )
    assert (runs, "Trial 0 of this log is missing" in problem) == ([], True)


def test_a_missing_or_doubled_trial_is_refused():
    log = trials([9], 3)
    doubled = log | {"env_results_trial_01.json": log["env_results_trial_1.json"]}
    del log["env_results_trial_1.json"]
    for files, said in ((log, "Trial 1 of this log is missing"), (doubled, "Trial 1 is given twice")):
        runs, [problem] = read(files)
        assert (runs, said in problem) == ([], True)


def test_a_task_cut_from_one_trial_is_not_solved_an_attempt_early():
    log = trials([2, 2], 4)
    log["env_results_trial_1.json"] = json.dumps(log["env_results_trial_1.json"])[:-30]
    runs, [cut, gap] = read(log)
    assert [history(run) for run in runs] == [[(False, 1), (False, 1), (True, 0)], [(False, 1)]]
    assert cut.startswith("env_results_trial_1.json, record 2")
    assert "Trial 1 has no result for env_1" in gap


def test_bad_and_repeated_results_are_placed():
    [good] = trials([0], 1)["env_results_trial_0.json"]
    runs, problems = read([good, good, good | {"name": "env_1", "is_success": "maybe"}])
    assert len(runs) == 1
    assert [problem.split(":")[0] for problem in problems] == ["f.json, record 2", "f.json, record 3"]


def test_a_programming_log_gives_an_attempt_for_each_reflection_and_one_for_the_solution():
    problem = {"task_id": "Sums/1", "prompt": "def add(a, b):", "solution": "return a + b", "is_solved": True}
    tried = {"reflections": ["Add, do not subtract."], "implementations": ["return a - b", "return a + b"]}
    [second, first], [refused] = read(lines([problem | tried, problem, problem | {"is_solved": None}]))
    assert (history(first), history(second)) == ([(True, 0)], [(False, 1), (True, 0)])
    assert [attempt.output for attempt in second.attempts] == tried["implementations"]
    assert (second.task_key, refused.startswith("f.json, line 3")) == ("Sums/1", True)
