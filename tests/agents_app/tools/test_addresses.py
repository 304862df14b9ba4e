import email
import random
from email import policy
from email.message import EmailMessage

import pytest

from agents_app.tools import addresses


@pytest.mark.parametrize(
    ("written", "header"),
    [
        (" Ann@Acme.test ", "Ann@Acme.test"),
        ("<ann@acme.test>", "ann@acme.test"),
        ('"Lee, Ann" <ann@acme.test>', '"Lee, Ann" <ann@acme.test>'),
        ("用户@例子。测试", "用户@xn--fsqu00a.xn--0zwm56d"),
        ("jo\u0308rg@Faß.de", "jörg@xn--fa-hia.de"),
        ("अजय@डाटा.भारत", "अजय@xn--c2bd1gb.xn--h2brj9c"),
    ],
)
def test_an_address_is_read(written, header):
    assert addresses.parse(written).header == header


@pytest.mark.parametrize(
    "written",
    [
        *("", "ann", "ann@", "@acme.test", "ann@bü cher.test", "an\u00a0n@acme.test", "Ann <ann@acme.test"),
        *("a@acme.test, Bo <b@acme.test>", "A <a@acme.test>, B <b@acme.test>", "Ann\nLee <ann@acme.test>"),
    ],
)
def test_anything_else_is_no_address(written):
    assert addresses.parse(written) is None


def test_a_list_keeps_names_with_their_addresses():
    listed = 'a@x.test b@x.test,@y.test\nAnn Lee <c@x.test>, "Lee, Bo" <d@x.test> e@x.test'
    named = ["Ann Lee <c@x.test>", '"Lee, Bo" <d@x.test>']
    assert addresses.split(listed) == ["a@x.test", "b@x.test", "@y.test", *named, "e@x.test"]


@pytest.mark.parametrize("to", ["ann@strasse.test", "ann@sub.straße.test", '"a@straße.test" <a@other.test>'])
def test_a_similar_domain_is_not_on_the_list(to):
    assert not addresses.is_listed(addresses.parse(to), "@straße.test")


def test_a_name_too_long_for_a_line_leaves_one_address():
    message = EmailMessage()
    message["To"] = addresses.parse(f"{'Lee, Ann; ' * 12}<ann@acme.test>").header
    read = email.message_from_bytes(message.as_bytes(), policy=policy.default)
    assert [one.addr_spec for one in read["To"].addresses] == ["ann@acme.test"]


def test_whatever_is_accepted_arrives_as_that_one_address():
    chance, accepted = random.Random(1), 0
    pieces = [*"ab ö名,;:.()\"\\<>@'\t", "Ann Lee ", "Müller-Lüdenscheidt "]
    for _ in range(1500):
        name = "".join(chance.choices(pieces, k=chance.randrange(12)))
        if address := addresses.parse(f"{name} <ann@bücher.test>"):
            message = EmailMessage()
            message["To"] = address.header
            read = email.message_from_bytes(message.as_bytes(), policy=policy.default)
            assert [one.addr_spec for one in read["To"].addresses] == [address.bare], name
            accepted += 1
    assert accepted > 300
