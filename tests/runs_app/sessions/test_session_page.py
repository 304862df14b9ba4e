import re
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.checks.services import check_waiting
from rules_app.models import Evidence
from runs_app.models import Run, Step
from runs_app.sessions import history, selectors, views
from runs_app.sessions.history import Link, Message
from tests.runs_app.shapes import lines
from tests.support.clients import Pages, section
from tests.support.images import data_url, picture
from thrice.core import clock
from thrice.ops import retention

PROMPT = {"role": "system", "content": "Be brief."}


def exchange(number):
    call = {"id": f"c{number}", "function": {"name": "look", "arguments": "{}"}}
    return [
        {"role": "user", "content": f"Question {number}?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": f"Found {number}!"},
        {"role": "assistant", "content": f"Answer {number}."},
    ]


def before(number):
    return [message for earlier in range(1, number) for message in exchange(earlier)]


SENT = {
    "whole": lambda n: [PROMPT, *before(n), *exchange(n)],
    "trimmed": lambda n: [PROMPT, *before(n)[-3:], *exchange(n)],
    "without calls": lambda n: [*before(n)[-4::3], *exchange(n)],
    "only the new turn": lambda n: [PROMPT, *exchange(n)],
    "only the history": lambda n: before(n),
    "no messages": lambda n: [],
    "another prompt": lambda n: [{"role": "system", "content": f"It is day {n}."}, *before(n), *exchange(n)],
    "summarised": lambda n: [{"role": "user", "content": f"Summary {n}"}, *before(n)[-1:], *exchange(n)],
}


@pytest.fixture
def turn(report):
    def turn(number, style="whole", **fields):
        said = {"output": f"Answer {number}.", "messages": SENT[style](number), "session": "s"}
        return report(f"Question {number}?", **said | fields)["id"]

    return turn


def read_in(html, run):
    """The requests and answers in a turn's card, each once however many forms it is shown in."""
    return list(dict.fromkeys(re.findall(r"(?:Question|Answer) \d+", section(html, f"run-{run}"))))


@pytest.mark.parametrize("style", SENT)
def test_each_turn_shows_only_what_is_its_own(pages, turn, style):
    runs = [turn(number, style) for number in (1, 2, 3)]
    html = pages.read("/sessions/writer?id=s")
    assert [read_in(html, run) for run in runs] == [[f"Question {n}", f"Answer {n}"] for n in (1, 2, 3)]
    assert html.count("The system prompt changed") == 2 * (style == "another prompt")
    assert html.count("a new user message") == 2 * (style == "summarised")


def test_a_turn_that_never_came_is_read_in_the_next_ones_history(pages, turn):
    turn(1)
    third = turn(3)
    assert read_in(pages.read("/sessions/writer?id=s"), third) == [
        "Question 2",
        "Answer 2",
        "Question 3",
        "Answer 3",
    ]


def test_saying_the_same_again_is_not_history(api, report):
    for _ in range(2):
        report("Yes", output="Done.", session="s")
    assert [each["first_step"] for each in api.items("/sessions/turns?session=s")] == [1, 1]


def test_turns_are_in_order_however_they_arrive(api, turn):
    third, first, second = turn(3), turn(1), turn(2)
    assert [each["run_id"] for each in api.items("/sessions/turns?session=s")] == [first, second, third]
    times = {n: (clock.now() - timedelta(minutes=9 - n)).isoformat() for n in (1, 2)}
    late, early = (turn(n, "no messages", session="t", started_at=times[n]) for n in (2, 1))
    assert [each["run_id"] for each in api.items("/sessions/turns?session=t")] == [early, late]


@given(st.permutations(range(6)))
def test_a_chain_of_turns_is_put_right_from_any_order(arrived):
    links = [Link(n, f"answer {n}", f"answer {n - 1}" if n else "") for n in arrived]
    assert history.in_order(links) == list(range(6))


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["", *"abc"]))))
def test_no_turn_is_lost_or_doubled_by_ordering(said):
    assert sorted(history.in_order([Link(n, *each) for n, each in enumerate(said)])) == list(range(len(said)))


STEP = st.tuples(st.sampled_from(["system", "user", "assistant", "tool"]), st.sampled_from("abc"))


@given(st.lists(STEP), st.sets(STEP))
def test_the_last_request_is_never_folded_and_nothing_new_is_folded_unsaid(said, seen):
    steps = [Message(position, *each) for position, each in enumerate(said, 1)]
    found = history.history_in(steps, 1, seen)
    assert found.start <= max((step.position for step in steps if step.kind == "user"), default=1)
    folded = [step for step in steps[: found.start - 1] if step.kind != "tool"]
    assert all(step.key in seen or step in found.changed for step in folded)


def test_an_id_may_hold_any_character_and_belongs_to_one_agent(api, pages, turn):
    name = "../a b/%2F?#&é+💬"
    mine, theirs = turn(1, session=name), turn(7, "no messages", session=name, agent="other")
    html = pages.read(selectors.url_of("writer", name))
    assert (f'id="run-{mine}"' in html, f'id="run-{theirs}"' in html) == (True, False)
    assert "Session of other" in html
    found = api.items(f"/sessions?{urlencode({'session': name})}")
    assert [(each["agent"], each["turns"]) for each in found] == [("other", 1), ("writer", 1)]
    assert pages.client.get("/sessions/writer?id=").status_code == 404


def test_the_totals_leave_out_reruns(api, pages, agent, turn):
    turn(1, user="ann", cost=0.25, metadata={"release": "1.4"}, tags=["web"])
    second = turn(2, cost=0.5, score=0, metadata={"release": "1.5"})
    rerun = api.post(f"/runs/{second}/rerun")["id"]
    api.post("/feedback", session="s", good=False, comment="Too slow.")
    [found] = api.items("/sessions?agent=writer")
    expected = {"turns": 2, "failed": 1, "cost": 0.75, "user": "ann", "thumbs_down": 1, "task": "Question 1?"}
    assert {name: found[name] for name in expected} == expected
    assert [each["comments"] for each in api.items("/sessions/turns?session=s")] == [[], ["Too slow."]]
    html = pages.read("/sessions/writer?id=s")
    for shown in ("$0.75", "metadata=release%3D1.4", "metadata=release%3D1.5", "tag=web", "user=ann"):
        assert shown in html
    assert f"Rerun as run {rerun}" in section(html, f"run-{second}")
    listed = pages.read("/runs?metadata=release%3D1.4")
    assert ("Question 1?" in listed, "Question 2?" in listed) == (True, False)
    assert [len(api.items(f"/sessions?q={q}")) for q in ("s", "found", "absent")] == [1, 1, 0]


def test_a_turn_whose_steps_were_removed_still_shows_and_is_not_repeated(pages, turn):
    first, second = turn(1), turn(2)
    retention.remove_steps([first])
    html = pages.read("/sessions/writer?id=s")
    assert [read_in(html, run) for run in (first, second)] == [
        [f"Question {n}", f"Answer {n}"] for n in (1, 2)
    ]


def test_a_long_session_comes_in_parts_and_opens_at_any_turn(pages, turn, monkeypatch):
    monkeypatch.setattr(views, "TURNS_AT_ONCE", 3)
    runs = [turn(number) for number in range(1, 8)]

    def numbers(query, **headers):
        html = pages.client.get(f"/sessions/writer?id=s&{query}", headers=headers).text
        return re.findall(r'aria-label="Turn (\d+)"', html)

    assert numbers("") == ["1", "2", "3"]
    assert numbers("from=4", **{"HX-Request": "true"}) == ["4", "5", "6"]
    assert numbers(f"run={runs[-1]}") == ["5", "6", "7"]
    assert numbers("from=99") == ["7"]


def test_a_turns_own_page_says_which_it_is_and_folds_its_history(pages, turn):
    _, second, _ = (turn(number) for number in (1, 2, 3))
    html = pages.read(f"/runs/{second}")
    assert "Turn 2 of 3" in html
    assert "Question 1" not in section(html, "attempts")
    assert "4 earlier steps" in section(html, "attempts")
    for query in ("history=1", "step=2"):
        assert "Question 1" in section(pages.read(f"/runs/{second}?{query}"), "attempts")


def test_judging_or_correcting_a_turn_leads_back_to_it(api, turn):
    reviewer, run = Pages("reviewer"), turn(1)
    reviewer.client.defaults["HTTP_REFERER"] = "http://testserver/sessions/writer?id=s"
    for path, fields in (("verdict", {"verdict": "bad"}), ("correct", {"note": "It never said hello."})):
        answer = reviewer.submit(f"/runs/{run}/{path}", **fields)
        assert answer.redirect_chain == [(selectors.url_of("writer", "s", run), 302)]
    assert "It never said hello." in answer.text
    assert api.get(f"/runs/{run}")["verdict"] is False
    assert "/verdict" not in Pages("viewer").read("/sessions/writer?id=s")


USAGE = {"usage": {"prompt_tokens": 1000, "completion_tokens": 100}}


def priced(number):
    return [each | USAGE if each["role"] == "assistant" else each for each in before(number + 1)]


def test_a_turn_counts_only_its_own_calls_and_tokens(api, turn):
    ids = [turn(number, messages=priced(number), model="gpt-4o") for number in (1, 2, 3)]
    counted = Run.objects.filter(pk__in=ids).values_list("tool_calls", "input_tokens", "output_tokens")
    assert list(counted) == [(1, 2000, 200)] * 3
    assert api.items("/sessions")[0]["cost"] == pytest.approx(0.021)


def test_a_file_with_a_record_for_each_turn_gives_each_its_own_request(api):
    records = [{"session_id": "s", "messages": priced(number)} for number in (3, 1, 2)]
    api.post("/runs/import", agent="bot", text=lines(records))
    turns = api.items("/sessions/turns?session=s")
    assert [each["task"] for each in turns] == ["Question 1?", "Question 2?", "Question 3?"]
    assert set(Run.objects.values_list("tool_calls", "input_tokens")) == {(1, 2000)}


def test_a_whole_conversation_counts_whole_though_it_ends_as_it_began(api):
    api.post(
        "/runs/import", agent="bot", text=lines([{"session_id": "s", "messages": priced(2) + priced(1)}])
    )
    assert Run.objects.values_list("task", "tool_calls", "input_tokens").get() == ("Question 1?", 3, 6000)


def test_a_mistake_is_held_only_against_the_turn_that_made_it(api, report, group, pages):
    rule = api.post("/rules", text="Never look.", check={"kind": "tool_never", "value": "look"})
    said = [{"role": "user", "content": "yes"}, *exchange(1)[1:]]
    said[2] = said[2] | {"content": "Error: not enough seats on that flight"}
    first = report("yes", output="Answer 1.", messages=said, session="s")["id"]
    second = report("yes", output="Done.", messages=[*said, said[0]], session="s")["id"]
    assert ["Marked steps" in pages.read(f"/runs/{each}") for each in (first, second)] == [True, False]
    group()
    check_waiting()
    assert [run["id"] for run in api.items(f"/runs?broke={rule['id']}")] == [first]
    assert set(Evidence.objects.values_list("run", flat=True)) == {first}


@pytest.mark.parametrize(("style", "gone"), [("whole", [1, 2, 3]), ("trimmed", [1, 2]), ("no messages", [1])])
def test_erasing_a_turn_takes_the_later_turns_that_repeat_it(api, turn, style, gone):
    ids = [turn(number, style) for number in (1, 2, 3, 4)]
    assert api.post(f"/runs/{ids[1]}/erase")["runs"] == [ids[at] for at in gone]
    assert not Step.objects.filter(text="Answer 2.").exists()


def test_a_title_leaves_out_the_marker_of_an_image(report, pages):
    report(f"What is this?\n{data_url(picture())}", session="s")
    assert ">What is this?</a>" in pages.read("/sessions")
