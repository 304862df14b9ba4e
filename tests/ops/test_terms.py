import json
import unicodedata
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thrice.core.text import shorten
from thrice.ops.erasure import terms
from thrice.ops.erasure.terms import Term


def marked(term, text):
    """The text with `#` for each whole match, and `?` for each possible one."""
    wanted = terms.with_parts([term])
    for match in reversed(terms.find(wanted, text)):
        mark = "#" if match.whole and not match.weak else "?"
        text = text[: match.start] + mark + text[match.end :]
    return text


@pytest.mark.parametrize(
    ("term", "text", "expected"),
    [
        ("Maria Lopez", "Dear MARIA  LOPEZ, hi", "Dear #, hi"),
        ("Maria Lopez", "customer:maria-lopez,vip", "customer:#,vip"),
        ("Maria Lopez", "maria.lopez@example.com and maria_lopez_3668", "#@example.com and #_3668"),
        ("Maria Lopez", r'"Hi,\nMaria\nLopez"', r'"Hi,\n#"'),
        ("Maria Lopez", "?q=to%20Maria%20Lopez&p=2", "?q=to%20#&p=2"),
        ("Maria Lopez", "MariaLopez", "#"),
        ("Maria Lopez", "Dear Maria, Mr Lopez called", "Dear ?, Mr ? called"),
        ("Maria Lopez", "maria.lopez82@example.com", "#@example.com"),
        ("Mark Price", "Always mark price changes, Mark Price", "Always ? changes, #"),
        ("cust-1001", "cust-1001 and cust-1001-b", "# and ?-b"),
        ("Will Rose", "The rose will grow.", "The rose will grow."),
        ("Mia Li", "Fly to MIA", "Fly to MIA"),
        ("Jose Diaz", "JOSÉ DÍAZ", "#"),
        ("Ольга Иванова", "для ОЛЬГА ИВАНОВА.", "для #."),
        ("Иванов", "Письмо Ивановой", "Письмо ?"),
        ("Hauptstraße 5", "HAUPTSTRASSE 5, Hauptstraße 51", "#, ?"),
        ("hauptstrasse 5", "Hauptstraße 5", "#"),
        ("İpek Yıldız", "IPEK YILDIZ", "#"),
        ("ΟΔΥΣΣΕΑΣ", "ο Οδυσσέας", "ο #"),
        ("علی رضایی", "آقای علي رضايي گفت", "آقای # گفت"),
        ("田中", "昨日田中さんが来た", "昨日#さんが来た"),
        ("김민수", "김민수님께", "#님께"),
        ("राम शर्मा", "श्री राम शर्मा ने", "श्री # ने"),
        ("O'Brien", "Ms O’Brien's bag", "Ms #'s bag"),
        ("4111111111111111", "card 4111 1111-1111 1111.", "card #."),
        ("DE89 3704 0044 0532 0130 00", "de89370400440532013000", "#"),
        ("+1 (415) 555-0132", "call +1 415.555.0132", "call #"),
        ("u-1042", "u-1042 and u-10421", "# and ?"),
        ("Martin", "Martinez met Martin", "? met #"),
        ("Ann", "Planning for Ann, Anna and announcements", "Planning for #, ? and announcements"),
        ("Ada", "ada" + "0f" * 16, "ada" + "0f" * 16),
        ("tom", r"DOMAIN\tom", r"DOMAIN\#"),
        ("1042", "Run 1042 of 10420", "Run ? of 10420"),
        ("Write a post about tea.", "Write a post about coffee.", "Write a post about coffee."),
    ],
)
def test_a_term_is_found_however_it_is_spelled(term, text, expected):
    assert marked(term, text) == expected


names = st.lists(st.text("abzéñßøÅİжЯΣ田𠮷", min_size=2, max_size=6), min_size=1, max_size=3).map(" ".join)
spellings = st.sampled_from(
    [
        *(str.upper, str.lower, str.title, quote, quote_plus),
        lambda name: unicodedata.normalize("NFD", name),
        lambda name: json.dumps(name)[1:-1],
        lambda name: json.dumps(json.dumps(name)[1:-1])[1:-1],
        lambda name: name.replace(" ", "\n "),
    ]
)


@given(names, spellings)
def test_any_name_goes_whole_in_any_spelling(name, spelled):
    text = f"<{spelled(name)}>"
    assert Term(name).key in terms.squeezed(text)
    assert terms.replace(text, terms.find([Term(name)], text), lambda _: "#") == "<#>"


@given(st.text())
def test_folding_keeps_every_position(text):
    assert len(terms.folded(text)) == len(text)


@given(st.text("ab. \n", max_size=200), st.integers(40, 100))
def test_a_quote_is_found_whole_or_cut_short(rest, length):
    text = f"Call the customer Quill about it now{rest}"
    for quoted in (text, shorten(text, length)):
        assert marked(text, f"<{quoted}>").strip("<>. \n…") == "#"
