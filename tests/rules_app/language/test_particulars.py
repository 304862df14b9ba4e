"""Finding a task's particulars, and taking them out of text. Every person and number here is made up."""

import json
import os
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rules_app.language.particulars import MARK, find, general, replaced
from tests.bench import learning
from tests.bench import particulars as bench

TASK = (
    "I'm Maria Gonzalez, 14 Elm Street, Springfield, IL 62704. Order 4471902235 of $1,250.00 was due on "
    "2026-03-04. Card 4111 1111 1111 1111, IBAN DE89 3704 0044 0532 0130 00. I need my insulin."
)


@pytest.mark.parametrize(
    ("before", "particular", "after", "kind"),
    [
        ("Write to ", "Sjoerd van der Meer", " today.", "name"),
        ("hi my name is ", "tendai okonkwo", " and i need help", "name"),
        ("Bonjour, je m'appelle ", "Éloïse d'Arcy", ".", "name"),
        ("Sehr geehrter Herr ", "von Obermaier", ", die Rechnung ist da.", "name"),
        ("Здравствуйте, меня зовут ", "Ксения Петрова", ".", "name"),
        ("سلام، اسم من ", "نرگس کریمی", " است.", "name"),
        ("", "田中太郎", "と申します。", "name"),
        ("저는 ", "김민수", "입니다.", "name"),
        ('{"first_name": "', "will", '"}', "name"),
        ("This is a ticket from ", "BRUNHILDE OBERMAIER", ".", "name"),
        ("Ship to ", "Flat 3, 22 Kingsway, London WC2B 6LE", ".", "address"),
        ("Ship to ", "825 Laurel Lane, Suite 595, Houston, TX 77243-1234", ".", "address"),
        ("Bitte an ", "Hauptstraße 5a, 10115 Berlin", ".", "address"),
        ("Au ", "12 rue de la Paix, 75002 Paris", ".", "address"),
        ("Vivo en ", "Calle de Alcalá 45, 3º B, 28014 Madrid", ".", "address"),
        ("Naar ", "Keizersgracht 123, 1015 CJ Amsterdam", ".", "address"),
        ("", "東京都渋谷区神南1-2-3", "に送ってください。", "address"),
        ("my postcode is ", "nw1 6xe", "", "address"),
        ("Pay ", "GB29 NWBK 6016 1331 9268 19", " today.", "iban"),
        ("Use ", "3782 822463 10005", ".", "card"),
        ("Call ", "5551234567", ".", "phone"),
        ("Order ", "555-123-4567", " is late.", "id"),
        ("Where is order no. ", "0207946095", "?", "id"),
        ("Where is ", "112-3456789-1234567", "?", "id"),
        ("It is ", "mia_li_3668", ".", "id"),
        ("The reservation is ", "AQLBTL", ".", "id"),
        ("It is ", "AB12 CDE", ".", "id"),
        ("My plate is ", "7ABC 123", " I think.", "id"),
        ("It is for my friend ", "Ivan", "'s trip.", "name"),
        ("It cost ", "1.250,00 €", ".", "number"),
        ("Born ", "3 Feb 1961", ".", "date"),
        ("See ", "linkedin.com/in/zthorsby", ".", "url"),
        ("メールは", "taro@example.com", "まで", "email"),
    ],
)
def test_a_particular_is_found_whole(before, particular, after, kind):
    assert [(each.text, each.kind) for each in find(before + particular + after)] == [(particular, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "Will you mark the bill as paid? Reservation Details: Basic Economy, 2 bags.",
        "Keep it under 280 characters, in UTF-8, and see https://example.com/help/returns.",
        "Due to a family emergency, I cannot fly. Use the Visa card.",
        "Die Kaffeemaschine ist kaputt, bitte gib dem Kunden Bescheid.",
    ],
)
def test_ordinary_text_holds_none(text):
    assert find(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dear MARIA, or Ms. gonzález,", "Dear [name], or Ms. [name],"),
        ("4471-902-235 goes to Elm Street.", "[order number] goes to [address]."),
        ("We pay 1250 dollars by March 4th.", "We pay [amount] by [date]."),
        (
            "To the card ending in 1111 or de89370400440532013000.",
            "To the card ending in [last digits] or [iban].",
        ),
        ("Tom will refund the $20 fee by May 1.", "Tom will refund the $20 fee by May 1."),
        ("Ask bob@example.com or help@example.com.", "Ask [email] or help@example.com."),
    ],
)
def test_what_a_text_shares_with_its_run_is_replaced_however_it_is_written(text, expected):
    assert replaced(text, [TASK]) == expected
    assert replaced(expected, [TASK]) == expected


@pytest.mark.parametrize(
    ("task", "answer", "mark"),
    [
        ("My SSN is 123-45-6789.", "Done: 123-45-6789.", "[id]"),
        ("It is AQ4BTL.", "Reservation AQ4BTL is cancelled.", "[id]"),
        ("It is plate AB12 CDE.", "Done: ab12cde.", "[number plate]"),
        ("I land in Las Vegas.", "Enjoy Las Vegas.", "[place]"),
        ("Make it Chicago O'Hare.", "You leave from Chicago O'Hare.", "[place]"),
    ],
)
def test_a_value_has_one_mark_in_the_task_and_in_the_answer(task, answer, mark):
    assert [MARK.findall(replaced(text, [task])) for text in (task, answer)] == [[mark[1:-1]]] * 2


def test_a_name_is_known_from_a_field_an_id_or_an_address():
    result = json.dumps(
        {"user": "mia_li_3668", "first_name": "Will", "last_name": "Núñez", "to": "q.thorsby@x.io"}
    )
    text = "Hi Will, we will tell Li, nunez and thorsby. Will you call?"
    assert replaced(text, [result]) == "Hi [name], we will tell [name], [name] and [name]. Will you call?"


def test_what_the_reader_has_anyway_stays():
    text = "Ann, write to jo@acme.example or call +44 20 7946 0958. - Team Acme"
    own = ["Ann asks Acme for help."]
    assert replaced(text, own) == "[name], write to [email] or call [phone]. - Team [name]"
    known = ["You answer for Acme: jo@acme.example, +44 20 7946 0958."]
    assert replaced(text, own, known) == text.replace("Ann", "[name]")


def test_a_long_run_is_searched_to_its_end():
    own = ["All is well. " * 10_000 + '{"last_name": "zorblat"}']
    assert replaced("Tell zorblat.", own) == "Tell [name]."


def test_the_learning_benchmarks_examples_keep_their_form():
    for feature, _, post, *_ in learning.LESSONS:
        task = f"Write a post announcing {feature}."
        assert [replaced(text, [task, post], [learning.INSTRUCTIONS]) for text in (task, post)] == [
            task,
            post,
        ]


@st.composite
def phones(draw):
    shape = draw(
        st.sampled_from(
            [
                *("+1 (5##) ###-####", "5##-###-####", "5##.###.####", "5##–###–####", "5##-###-####x##"),
                *("+44 20 #### ####", "07#########", "06.##.##.##.##", "030/#######", "０３－####－####"),
            ]
        )
    )
    return "".join(draw(st.sampled_from("0123456789")) if each == "#" else each for each in shape)


EMAILS = st.from_regex(r"[a-zé][a-z0-9._+%'-]{0,20}@[a-z][a-z-]{0,8}(\.[a-z]{2,4}){1,2}", fullmatch=True)
BEFORE = st.sampled_from(["", "Call ", "Tel.", "(", "<", "mailto:", "On 2026-02-10 ", "あ" * 80])
AFTER = st.sampled_from(["", ".", ", or", ")", ">", " today", "まで"])


@given(BEFORE, st.lists(phones() | EMAILS, min_size=1, max_size=2), st.sampled_from([" ", ",", " / "]), AFTER)
def test_no_address_or_phone_number_survives_wherever_it_came_from(before, contacts, between, after):
    left = replaced(before + between.join(contacts) + after, [])
    assert not any(each.isdigit() or each == "@" for each in left.replace("2026-02-10", ""))


@pytest.mark.parametrize(
    "text",
    [
        "On 2026-02-10 at 10:30, or 10/02/2026, for 2024-2026.",
        "It costs $1234567, 12345.67 or 1.250.000 euros, for 1,250,000 people.",
        "Order #12345678, ORD-1234567, version 1.22.333 and @acme.",
    ],
)
def test_dates_amounts_and_references_from_elsewhere_stay(text):
    assert replaced(text, [TASK]) == text


PIECES = st.sampled_from(
    [*TASK.split(), "[name]", "\0", "\n", "٣", "²", "½", "ǅ", "田中様", "9 am", "5月3日", "@"]
)
TEXTS = st.lists(PIECES | st.text(max_size=4), max_size=12).map(" ".join)


@given(TEXTS, TEXTS)
def test_any_text_can_be_read(text, own):
    found = find(text)
    assert all(text[each.start : each.end] == each.text for each in found)
    assert all(first.end <= second.start for first, second in pairwise(found))
    assert isinstance(replaced(text, [own, text]) + general(text, [own]), str)


@pytest.mark.parametrize(
    ("lesson", "expected"),
    [
        (
            "Confirm the address before you promise a refund.",
            "Confirm the address before you promise a refund.",
        ),
        (
            "Check the INSULIN stock before promising Maria a date.",
            "Check the [detail] stock before promising [name] a date.",
        ),
        (
            "I should have asked Tom before I refunded the $20 fee.",
            "I should have asked [name] before I refunded the [amount] fee.",
        ),
        ("Maria Gonzalez needs insulin.", ""),
    ],
)
def test_a_general_lesson_keeps_no_particular_and_no_rare_word_of_its_run(lesson, expected):
    assert general(lesson, [TASK]) == expected


def test_a_general_lesson_keeps_the_words_that_its_reader_has():
    lesson = "Check the insulin stock with check_pharmacy first."
    own = [TASK, "check_pharmacy failed"]
    assert general(lesson, own, ["Where is my insulin?", "check_pharmacy"]) == lesson
    assert "insulin" not in general(lesson, own, ["Where is my insulation?"])


@pytest.mark.parametrize(
    ("task", "lesson", "private"),
    [
        ("我叫王小明，我需要胰岛素。", "下次应该先确认王小明的胰岛素库存再回复", "王明胰岛素"),
        ("인슐린이 필요합니다.", "다음에는 인슐린을 보내기 전에 재고를 확인하세요.", "슐린"),
    ],
)
def test_a_general_lesson_is_found_in_scripts_that_join_their_words(task, lesson, private):
    left = general(lesson, [task])
    assert left
    assert not set(private) & set(left)


@given(
    st.from_regex(r"zq[a-z]{3,10}[0-9]{0,2}", fullmatch=True), st.sampled_from([str, str.upper, str.title])
)
def test_no_odd_word_of_a_run_reaches_another_task(word, case):
    lesson = general(f"Always check the {case(word)} stock before you confirm an order.", [f"I want {word}."])
    assert "before you confirm" in lesson
    assert "zq" not in lesson.lower()


@pytest.mark.skipif("THRICE_SAMPLES" not in os.environ, reason="THRICE_SAMPLES names no folder.")
def test_real_replies_lose_their_customers_details_and_little_else():
    runs = json.loads(Path(os.environ["THRICE_SAMPLES"], "runs/tau-bench-airline.json").read_text())
    said, survived, words, lost = bench.measure(runs)
    assert said.total() > 150
    assert survived.total() <= 0.01 * said.total()
    assert lost.total() <= 0.02 * words


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Never put hashtags in a LinkedIn post, or on Slack.", None),
        ("I fly to New York and then to Los Angeles.", "I fly to [place] and then to [place]."),
        ("Ask Mr Jenkins on WhatsApp.", "Ask Mr [name] on WhatsApp."),
    ],
)
def test_a_well_known_product_is_no_particular_and_a_place_goes_whole(text, kept):
    assert replaced(text, [text]) == (kept or text)
