"""The short cuts that make long word lists and many expressions quick change no verdict."""

import sys
from unittest.mock import patch

import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from rules_app.checks import evaluation, markup, phrases
from rules_app.checks.kinds import Check
from rules_app.checks.work import Work
from rules_app.delivery.selection import RuleSnapshot
from thrice.core import regexes

PIECES = [*"isSIİıſKkßẞσςΣéɤꟋǅﬁａ’'-*_~!猫 \n\u00a0\u200b\u0301", "ss", "**", "fi", "e", "Risk", "FREE"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


def test_letters_that_match_in_any_case_have_one_caseless_form():
    cased = "".join(regex.findall(r"[\p{Cased}\p{CWCM}]", "".join(map(chr, range(sys.maxunicode + 1)))))
    for letter in cased:
        forms = {phrases._caseless(same) for same in regex.findall(f"(?i){letter}", cased)}
        assert len(forms - {None}) <= 1, letter


@settings(max_examples=300)
@given(TEXTS.filter(str.strip), TEXTS, TEXTS, st.sampled_from([str, str.upper, str.lower, str.casefold]))
def test_a_phrase_is_found_wherever_a_full_search_finds_it(phrase, before, after, case):
    text = f"{before}{case(phrase)}{after} {case(phrase)}"
    found = list(phrases.Searchable(text).phrase(phrase))
    with patch.object(phrases._Folded, "caseless", None):
        assert found == list(phrases.Searchable(text).phrase(phrase))


def test_a_text_is_folded_once_and_searched_only_for_words_that_it_may_hold():
    lists = [[f"word{number}x{at}y" for at in range(200)] for number in range(3)]
    rules = [RuleSnapshot(at, 1, "", check=Check("forbid_words", words)) for at, words in enumerate(lists)]
    with (
        patch.object(markup, "emphasis", wraps=markup.emphasis) as folds,
        patch.object(regexes, "spans", wraps=regexes.spans) as searches,
    ):
        results = evaluation.evaluate(rules, Work("It says **Word1X7y**."))
    assert [result.problem for result in results] == ["", "It contains “word1x7y”.", ""]
    assert (folds.call_count, searches.call_count) == (1, 1)


def test_expressions_stay_compiled_past_the_modules_own_cache_unless_they_are_large():
    small, large = regexes.compiled(r"\bkept\d"), regexes.compiled("a{5000}")
    regex.purge()
    assert regexes.compiled(r"\bkept\d") is small
    assert regexes.compiled("a{5000}") is not large
