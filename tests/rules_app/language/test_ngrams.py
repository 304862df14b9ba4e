import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules_app.language.ngrams import rank, similarity


@pytest.mark.parametrize(
    ("query", "related", "unrelated"),
    [
        ("Never use footnotes.", "Remove the footnote.", "Never use slang."),
        ("絵文字を使わないでください。", "返信に絵文字は不要です。", "敬語を使わないでください。"),
        ("不要泄露密码。", "密码不能告诉别人。", "不要使用缩写。"),
        ("شماره سفارش را بپرسید", "همیشه شماره سفارش را بنویسید", "آدرس را بپرسید"),
    ],
)
def test_a_related_text_ranks_first(query, related, unrelated):
    assert [index for index, _ in rank(query, [unrelated, related])] == [1, 0]


@pytest.mark.parametrize(("a", "b"), [("ＰＤＦ！", "pdf"), ("Café", "cafe"), ("كيف ۱۲", "کیف 12")])
def test_width_case_and_letter_form_do_not_matter(a, b):
    assert similarity(a, b) == 1


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.text())
def test_similarity_is_symmetric_and_bounded(a, b):
    assert 0 <= similarity(a, b) == similarity(b, a) <= 1
    assert similarity(a, a) == 1 or not a.isalnum() or not a.isascii()


def test_what_pages_import_needs_only_the_standard_library():
    code = "from rules_app.language import conflicts, drafts, echoes, ngrams"
    subprocess.run([sys.executable, "-S", "-c", code], check=True, cwd=Path(__file__).parents[3])
