import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thrice.core import diffs
from thrice.core.derived.words import tokens
from thrice.core.errors import Invalid
from thrice.core.fields import parse_tags
from thrice.core.text import decode, encoding_warnings, fingerprint, parse_json, shorten, storable

ANY_TEXT = st.text(st.characters() | st.sampled_from("\x00\ud800\udfff"))
PROSE = st.text("ab \n.日本é")


@given(ANY_TEXT)
def test_storable_text_encodes_and_keeps_every_other_character(text):
    stored = storable(text)
    assert b"\x00" not in stored.encode()
    assert all(
        new == old or old == "\x00" or "\ud800" <= old <= "\udfff"
        for old, new in zip(text, stored, strict=True)
    )


@given(
    st.recursive(
        ANY_TEXT | st.floats(), lambda inner: st.lists(inner) | st.dictionaries(ANY_TEXT, inner), max_leaves=8
    )
)
def test_parsed_json_is_strict_json(value):
    parsed = parse_json(json.dumps(value))
    assert json.loads(json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()) == parsed


def test_plain_json_has_no_infinity_and_no_more_depth_than_any_other():
    assert parse_json('[1e999, NaN, -Infinity, 0.5, "a"]') == [None, None, None, 0.5, "a"]
    assert parse_json("[" * 100 + "]" * 100)
    with pytest.raises(Invalid, match="100 levels"):
        parse_json("[" * 101 + "]" * 101)


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_cut_into_words_as_any_other_text_is(text):
    assert [*tokens(text), "e"] == tokens(text + " é")


@pytest.mark.parametrize("source", ["", "{", b"\xff\xfe{", "1" * 5000, "[" * 100_000], ids=range(5))
def test_what_is_not_json_is_refused(source):
    with pytest.raises(Invalid):
        parse_json(source)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("before", ["", "plain\n" * 50_001], ids=["short", "long"])
def test_files_are_read_as_editors_save_them(encoding, before):
    assert decode(f'{before}{{"a": "café – 5 €"}}'.encode(encoding)) == before + '{"a": "café – 5 €"}'


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Nigdy nie obiecuj zwrotu pieniędzy. Zawsze sprawdź numer zamówienia."),
        ("cp1251", "Никогда не обещайте возврат денег."),
        ("cp1252", "Évitez les emojis. Répondez à la question – déjà payé, 5 €."),
        ("cp1252", "Don’t say “cheap”."),
        ("cp1253", "Ποτέ μην υπόσχεστε επιστροφή χρημάτων."),
        ("cp1254", "Asla para iadesi sözü vermeyin. Sipariş numarasını doğrulayın."),
        ("cp1255", "לעולם אל תבטיח החזר כספי."),
        ("cp1256", "لا تعد أبدا باسترداد الأموال."),
        ("shift_jis", "返金を約束しないでください。"),
        ("gbk", "不要承诺退款。始终核对订单号。"),
        ("big5", "不要承諾退款。務必核對訂單號碼。"),
        ("cp949", "환불을 약속하지 마세요."),
        ("utf-8", "é"),
    ],
    ids=lambda value: value if value.isascii() else "",
)
def test_a_code_page_is_found_from_one_line(encoding, text):
    assert decode(f"- {text}\r\n".encode(encoding)) == f"- {text}\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@given(st.text(st.sampled_from(' ,;"\r\n\tab~éЖл日本、😀'), max_size=40))
def test_unicode_is_never_taken_for_a_code_page(encoding, text):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text", ['{"a": "café – 5 €"}', "1,likes,3\n" * 50 + "Un café coûte 5 €."], ids=range(2)
)
def test_a_guess_between_code_pages_is_named_since_it_can_be_wrong(text):
    assert "is not UTF-8" in encoding_warnings(text.encode("cp1252"))[0]
    assert encoding_warnings("café".encode()) == encoding_warnings("café".encode("utf-16")) == []


@pytest.mark.parametrize("text", ["日本" * 5000, "Größe ändern", "Никогда"], ids=range(3))
def test_damaged_utf8_is_refused_and_not_garbled(text):
    with pytest.raises(Invalid, match="Line 2 has a byte that is not UTF-8"):
        decode(text.encode() + b"\n\x92 x")


@pytest.mark.parametrize(
    "data", [b"PK\x03\x04rest", gzip.compress(str([*range(999)]).encode())], ids=range(2)
)
def test_what_is_not_text_is_refused(data):
    with pytest.raises(Invalid, match="not a text file"):
        decode(data)


@given(st.lists(st.sampled_from(["a", "bb", " ", "\n", " " * 50])).map("".join), st.integers(2, 12))
def test_shortened_text_fits_and_shows_when_it_was_cut(text, length):
    line, short = " ".join(text.split()), shorten(text, length)
    assert len(short) <= length
    assert short == line or (short.endswith("…") and line.startswith(short[:-1]))


def test_a_fingerprint_ignores_key_order_but_not_boundaries():
    assert fingerprint({"a": 1, "b": 2}) == fingerprint({"b": 2, "a": 1})
    assert fingerprint("ab", "c") != fingerprint("a", "bc")


def test_tags_have_one_spelling():
    assert parse_tags(" Launch Day，LinkedIn, linkedin,,返金、x") == ["launch-day", "linkedin", "x", "返金"]


@given(st.lists(st.text(max_size=8), max_size=4))
def test_parsing_tags_again_or_in_another_order_changes_nothing(typed):
    tags = parse_tags(typed)
    assert tags == parse_tags(tags) == parse_tags(",".join(reversed(typed)))


@pytest.mark.parametrize("tags", [["x" * 61], [str(number) for number in range(21)]])
def test_too_many_or_too_long_tags_are_refused(tags):
    with pytest.raises(Invalid, match="at most 20 tags of 60"):
        parse_tags(tags)


def test_a_tag_filter_matches_whole_tags_only(api, report):
    runs = {tag: report(tags=[tag])["id"] for tag in ("a_c", "abc", "a_cd")}
    assert [run["id"] for run in api.items("/runs?tag=A_C")] == [runs["a_c"]]


@given(PROSE, PROSE, st.sampled_from([1, 400]))
def test_a_diff_holds_both_texts_whole(old, new, times):
    old, new = old + "a b c d\n" * times, new + "a b c d\n" * times
    changes = diffs.compare(old, new)
    assert "".join(change.text for change in changes if change.kind != "added") == old
    assert "".join(change.text for change in changes if change.kind != "removed") == new


def test_a_diff_marks_words_and_in_japanese_characters():
    assert diffs.compare("limit 50 euros", "limit 80 euros")[1:3] == [("removed", "50"), ("added", "80")]
    assert diffs.compare("返金する", "返品する")[1:3] == [("removed", "金"), ("added", "品")]


def test_folding_skips_only_unchanged_text():
    same = "".join(f"word{number} " for number in range(200))
    folded = diffs.fold(diffs.compare(f"{same}old", f"{same}new"))
    assert [change.kind for change in folded] == ["same", "skipped", "same", "removed", "added"]
