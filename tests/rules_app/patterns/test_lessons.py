"""A point supports the lesson, not the topic."""

from itertools import permutations

import pytest
from django.core.management import call_command

from rules_app.models import Example, Pattern, Repeat
from rules_app.patterns import counts as pattern_counts
from rules_app.patterns.grouping import neighbourhood

REFUNDABLE = "Check that the ticket is refundable before cancelling the reservation."
CONFIRM = "Ask for explicit confirmation before cancelling a reservation."
FOR = ["No watermarks.", "Stop adding watermarks.", "Too many watermarks."]
AGAINST = "Always add a watermark."


def failing(error):
    call = {"id": "1", "function": {"name": "book", "arguments": "{}"}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": f"Error: {error}"},
    ]


def counts(patterns):
    return [(each["status"], each["data_points"], len(each["task_keys_against"])) for each in patterns]


def test_a_tool_error_is_no_point_for_a_note_even_in_its_own_words(api, report, correct, curate):
    report(task_key="a", score=0, messages=failing("the ticket is not refundable"))
    correct(REFUNDABLE, "bc")
    found = curate()
    assert sorted(each["task_keys"] for each in found) == [["a"], ["b", "c"]]
    assert {api.refused("POST", f"/patterns/{each['id']}/approve")[0] for each in found} == {409}


def test_a_finding_joins_notes_when_a_reviewer_says_so_and_its_like_follow(api, report, correct, group):
    correct(REFUNDABLE, "bc")
    group()
    report(task_key="a", score=0, messages=failing("the ticket is not refundable"))
    notes, finding = group()
    api.post(f"/patterns/{finding['id']}/merge", target=notes["id"])
    report(task_key="d", score=0, messages=failing("the ticket is not refundable"))
    assert counts(group()) == [("ready", 4, 0)]


def test_two_notes_after_tau_bench_are_not_ready(api, samples, curate):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    runs = {run["task_key"]: run["id"] for run in api.items("/runs?status=failed")}
    for run in list(runs.values())[:2]:
        api.post(f"/runs/{run}/corrections", note=REFUNDABLE)
    assert counts(each for each in curate() if each["text"] == REFUNDABLE) == [("gathering", 2, 0)]


@pytest.mark.parametrize("approved", [True, False])
def test_another_lesson_on_the_same_topic_reaches_the_inbox_by_itself(api, pages, correct, curate, approved):
    correct(REFUNDABLE, "abc")
    [first] = curate()
    if approved:
        api.post(f"/patterns/{first['id']}/approve")
    for key in "def":
        last = correct(CONFIRM, key)
        found = curate()
    assert [(each["draft"], each["data_points"]) for each in found] == [(REFUNDABLE, 3), (CONFIRM, 3)]
    assert f"pattern-{found[1]['id']}" in [item["key"] for item in api.items("/inbox")]
    assert not Repeat.objects.exists()
    assert "This happened again" not in pages.read(f"/runs/{last['run_id']}")


def test_the_same_lesson_in_other_words_has_happened_again(api, pages, correct, curate):
    api.post("/rules", text=REFUNDABLE, agent="writer")
    run = correct("It cancelled a ticket without checking whether it was refundable.", "a")["run_id"]
    curate()
    assert "This happened again" in pages.read(f"/runs/{run}")


@pytest.mark.parametrize("order", list(permutations([*FOR, AGAINST]))[::5])
def test_the_odd_one_out_opposes_whenever_it_arrives(correct, group, order):
    for note in order:
        correct(note, [note])
        found = group()
    assert [(sorted(each["task_keys"]), each["task_keys_against"]) for each in found] == [
        (sorted(FOR), [AGAINST])
    ]


def test_a_different_number_opposes(correct, group):
    correct("Refund limit is 50 euros", "ab")
    correct("Refund limit is 80 euros", "c")
    assert counts(group()) == [("gathering", 2, 1)]


@pytest.mark.parametrize(
    "notes",
    [
        ("絵文字を使わないでください。", "返信に絵文字は不要です！", "敬語を使ってください。"),
        ("不要承诺退款。", "请勿向客户承诺退款！", "不要使用缩写。"),
        ("از ایموجی استفاده نکنید.", "در پیام‌ها ایموجی نگذارید", "از اصطلاحات استفاده نکنید."),
    ],
)
def test_other_scripts_fall_back_to_ngrams_and_still_group(correct, curate, notes):
    for key, note in zip("abc", notes, strict=True):
        correct(note, key)
    found = curate()
    assert [each["task_keys"] for each in found] == [["a", "b"], ["c"]]
    assert all(piece["by_wording"] for each in found for piece in each["evidence"])


@pytest.mark.parametrize(
    ("use", "do_not"),
    [
        ("Używaj emoji w postach.", "Nie używaj emoji w postach."),
        ("Gönderilerde emoji kullan.", "Gönderilerde emoji kullanma."),
        ("Käytä emojeja viesteissä.", "Älä käytä emojeja viesteissä."),
        ("Použij emoji v příspěvcích.", "Nepoužívej emoji v příspěvcích."),
        ("Gunakan emoji di postingan.", "Jangan gunakan emoji di postingan."),
        ("Använd emoji i inlägg.", "Använd inte emoji i inlägg."),
        ("पोस्ट में इमोजी का प्रयोग करें।", "पोस्ट में इमोजी का प्रयोग न करें।"),
    ],
)
def test_a_negation_that_cannot_be_read_adds_no_point(api, correct, curate, use, do_not):
    correct(use, "ab")
    correct(do_not, "c")
    found = curate()
    assert found[0]["task_keys"] == ["a", "b"]
    assert api.refused("POST", f"/patterns/{found[0]['id']}/approve", text="Use emoji.")[0] == 409


@pytest.mark.parametrize(
    ("button", "after"), [("count_for", ("ready", 3, 0)), ("count_against", ("gathering", 2, 1))]
)
def test_unread_evidence_waits_in_the_inbox_until_a_reviewer_has_looked(
    api, pages, correct, group, in_full, button, after
):
    correct("Używaj emoji w postach.", "ab")
    correct("Zawsze używaj emoji w postach.", "c")
    group()
    [pattern] = in_full()
    address, unread = f"/patterns/{pattern['id']}", pattern["evidence"][-1]
    assert (unread["unsure"], counts([pattern])) == ("unread", [("gathering", 2, 0)])
    assert len(api.items("/inbox?kind=pattern")) == 1
    assert unread["not_counted_because"] in pages.read(address)
    pages.submit(f"{address}/regroup", next=address, **{button: unread["id"]})
    assert counts(group()) == [after]
    assert len(api.items("/inbox?kind=pattern")) == (button == "count_for")


def test_notes_that_only_tell_what_happened_offer_no_rule(api, pages, correct, group):
    for step, key in enumerate("abc", 15):
        correct(f"At step {step}, the assistant incorrectly counted the t-shirts", key)
    [pattern] = group()
    address = f"/patterns/{pattern['id']}"
    assert (pattern["status"], pattern["draft"]) == ("ready", "")
    assert "Write the rule" in pages.read(address)
    assert pages.client.get(address).context["form"]["text"].value() == ""
    assert api.refused("POST", f"{address}/approve")[0] == 422
    assert (
        api.refused("POST", "/inbox/decide", items=[f"pattern-{pattern['id']}"], action="approve")[0] == 409
    )
    assert api.items("/rules") == []
    assert (
        api.post(f"{address}/approve", text="Count only what is in stock.")["text"]
        == "Count only what is in stock."
    )


def test_a_draft_is_not_taken_from_advice_that_the_points_were_not_grouped_by(report, group):
    told = "I should have taken mug {} from shelf 2, then heated it. "
    told += "If I am stuck in a loop, I will try another action."
    for key in "345":
        report(task_key=key, reflections=[told.format(key)])
    [pattern] = group()
    assert ("mug" in pattern["text"], pattern["draft"]) == (True, "")


def test_an_error_found_on_three_tasks_offers_an_instruction(api, report, group):
    for key in "abc":
        report(task_key=key, score=0, messages=failing("the ticket is not refundable"))
    [pattern] = group()
    assert "the ticket is not refundable" in api.post(f"/patterns/{pattern['id']}/approve")["text"]


def test_edits_of_different_ids_are_no_lesson(api, report, curate):
    for key, (wrong, right) in enumerate([("S5IK51", "MZDDS4"), ("Q7XK20", "LL0P9A"), ("AB12CD", "ZZ98YX")]):
        run = report(task_key=str(key), output=f"Booked {wrong}")
        api.post(f"/runs/{run['id']}/corrections", corrected_output=f"Booked {right}")
    assert [(each["data_points"], each["draft"]) for each in curate()] == [(1, "")] * 3


@pytest.mark.parametrize(
    "notes",
    [
        [
            "Attach the invoice as a PDF.",
            "Show the invoice total in euros.",
            "Send the invoice within two days.",
        ],
        ["Round prices to two decimals.", "Show prices with VAT.", "Quote prices in euros."],
        ["Make migrations reversible.", "Name migrations descriptively.", "Test migrations on a copy first."],
    ],
)
def test_three_demands_on_one_subject_are_not_ready(correct, curate, notes):
    for key, note in zip("abc", notes, strict=True):
        correct(note, key)
    assert {each["status"] for each in curate()} == {"gathering"}


@pytest.mark.parametrize(
    "notes",
    [
        ["Keep replies short.", "Make your replies brief.", "Write concise replies."],
        ["Cite your sources.", "Link the sources you used.", "Always name the source of a claim."],
    ],
)
def test_one_demand_in_three_wordings_is_ready(correct, curate, notes):
    for key, note in zip("abc", notes, strict=True):
        correct(note, key)
    assert counts(curate()) == [("ready", 3, 0)]


@pytest.mark.parametrize("touched", [True, False])
def test_a_third_value_does_not_support_the_first(api, correct, group, touched):
    correct("Send the report on Monday.", "ab")
    correct("Send the report on Thursday.", "c")
    [pattern] = group()
    if touched:
        api.post(f"/inbox/items/pattern-{pattern['id']}/comments", text="Ask finance.")
    correct("Send the report on Friday.", "d")
    assert counts(group()) == [("gathering", 2, 2)]


def test_two_other_values_do_not_outvote_the_commonest_together(correct, group):
    for day, keys in [("Monday", "abc"), ("Thursday", "de"), ("Friday", "fg")]:
        correct(f"Send the report on {day}.", keys)
    assert [each["task_keys"] for each in group()] == [["a", "b", "c"]]


def test_the_lesson_is_what_most_tasks_say_not_most_notes(correct, group):
    correct(AGAINST, "aaa")
    correct(FOR[0], "bc")
    assert [each["task_keys"] for each in group()] == [["b", "c"]]


def test_withdrawn_notes_have_no_say_on_the_lesson(api, correct, group):
    mistaken = [correct(AGAINST, key) for key in "abc"]
    correct(FOR[0], "def")
    group()
    for each in mistaken:
        api.post(f"/corrections/{each['id']}/withdraw")
    assert [(each["status"], each["text"], each["task_keys"]) for each in group()] == [
        ("ready", FOR[0], ["d", "e", "f"])
    ]


def test_a_large_pattern_turns_to_its_majority_and_to_no_third_value(correct, group, monkeypatch):
    monkeypatch.setattr(neighbourhood, "LATEST", 1)
    for day, keys in [("Monday", "abcdefg"), ("Friday", "h"), ("Thursday", "ijklmnop")]:
        correct(f"Send the report on {day}.", keys)
        found = group()
    assert [each["task_keys"] for each in found] == [list("ijklmnop")]


def test_a_small_older_pattern_turns_to_its_majority(correct, group, monkeypatch):
    monkeypatch.setattr(neighbourhood, "LATEST", 1)
    for day, keys in [("Monday", "ab"), ("Thursday", "cde")]:
        correct(f"Send the report on {day}.", keys)
        found = group()
    assert [(each["task_keys"], each["task_keys_against"]) for each in found] == [(list("cde"), list("ab"))]


def test_unread_notes_do_not_vouch_for_each_other(api, correct, group, in_full):
    correct("Używaj emoji w postach.", "ab")
    correct("Zawsze używaj emoji w postach.", "c")
    correct("Nie używaj emoji w postach.", "d")
    group()
    [pattern] = in_full()
    read = [piece["id"] for piece in pattern["evidence"] if not piece["unsure"]]
    api.post(f"/patterns/{pattern['id']}/move", evidence=read)
    assert group()[0]["task_keys"] != ["c", "d"]


def test_an_unread_edit_becomes_no_example_of_the_rule(api, correct, group):
    correct("Używaj emoji w postach.", "abc")
    correct("Nie używaj emoji w postach.", "d", corrected_output="Bez emoji")
    [pattern] = group()
    api.post(f"/patterns/{pattern['id']}/approve", text="Use emoji.")
    assert not Example.objects.exists()


def test_an_arrival_that_is_older_than_its_tasks_point_adds_none(correct, group):
    correct("Sign as Acme.", "aabc")
    group()
    pattern = Pattern.objects.get()
    pattern_counts.count_in(pattern, [pattern.evidence.earliest("pk")])
    assert pattern.data_points == 3
