import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs_app.failures.advice import is_empty_advice, lesson_of


@pytest.mark.parametrize(
    ("text", "lesson"),
    [
        (
            "My plan was to export the report. The job timed out. I should have filtered by month first. "
            "Next time I will open tab 3 and pick March. I will be more careful.",
            "I should have filtered by month first.",
        ),
        (
            "I should have been more careful. Next time I will quote the path.",
            "Next time I will quote the path.",
        ),
        ("I failed. I will pin the version, e.g. 1.2.3.", "I will pin the version, e.g. 1.2.3."),
        ("<think>I should have slept.</think>Quote the path.", "Quote the path."),
        (
            "The export ran for a long while and stopped halfway through the second table.\n" * 3
            + "What I will do next time:\n- Always export one table at a time\n- Be careful",
            "Always export one table at a time",
        ),
        ("这个任务没有成功，程序运行很久以后停止了。" * 9 + "下次先备份数据库。", "下次先备份数据库。"),
    ],
)
def test_the_lesson_is_found_among_boilerplate(text, lesson):
    assert lesson_of(text) == lesson


@pytest.mark.parametrize("note", ["", "No slang.", "Which currency? Say so.", "敬語を使ってください。"])
def test_a_short_note_is_its_own_lesson(note):
    assert lesson_of(f" {note}\n") == note


@pytest.mark.parametrize(
    "text",
    [
        "",
        "...",
        "be more careful",
        "Try harder next time!",
        "I’ll double-check my work.",
        "I need to pay closer attention to the details in the future.",
        "I will read the instructions more carefully.",
        "I will try a different approach.",
        "Nächstes Mal sorgfältiger sein.",
        "下次我会更加小心。",
        "次回はもっと気をつけます。",
        "دفعه بعد بیشتر دقت کن",
    ],
)
def test_good_intentions_are_empty(text):
    assert is_empty_advice(text)


@pytest.mark.parametrize(
    "text",
    [
        "see above",
        "Same as before.",
        "Ditto",
        "Same issue as the last one",
        "As noted above.",
        "Same here, see my previous comment.",
        "Never mind, my mistake.",
        "siehe oben",
        "同上",
    ],
)
def test_a_pointer_to_another_note_or_a_retraction_is_empty(text):
    assert is_empty_advice(text)


@pytest.mark.parametrize(
    "text",
    [
        "Same as before: quote the path.",
        "Put the notes above the table.",
        "Ignore comments.",
        "Say thank you.",
        "Double-check the invoice total.",
        "Be more careful with time zones.",
        "Try 3 times.",
        "Do not apologise.",
        "Never say sorry.",
        "Don't repeat the answer.",
        "No 🎉",
        "Preise in Euro angeben.",
        "下次先备份。",
        "敬語を使う",
        "قیمت را ذکر کنید",
    ],
)
def test_anything_concrete_is_not_empty(text):
    assert not is_empty_advice(text)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=600))
def test_a_lesson_is_one_short_line(text):
    lesson = lesson_of(text)
    assert "\n" not in lesson
    assert len(lesson) <= 500
