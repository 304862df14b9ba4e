"""Good input with one part made awkward, and a record of the requests that broke the server."""

import os
import random
import traceback
from collections import Counter

import pytest
from django.db import transaction

ROUNDS = int(os.environ.get("THRICE_TEST_FUZZ_ROUNDS", "1"))
SEED = int(os.environ.get("THRICE_TEST_FUZZ_SEED", "1"))
TEXTS = [
    *("", " ", "\n", "a\x00b", "a\r\nb: c", "x" * 5000, "é" * 201, "İß²", "رد۵\u200c", "敬語。", "😀"),
    *("0", "-1", "1", "²", "٣", "1.5", "1e999", "nan", "1e-320"),
    *("2147483648", "9" * 19, "9" * 30, "9" * 5000),
    *("0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59", "2026-02-30"),
    *('"', "'", "\\", "%", "%s{0}{", "*", "(", "a AND", "a:*&!", ",", "a-b-1", "../..", "a/b", ".", "1:2"),
    *("null", "[]", "{}", "[[]]", '{"type": []}', '{"$ref": "#"}', "[" * 2000, '"\\ud800"'),
    *("(?i", "a{9999999999}", "\u202e"),
    *("http://[", "http://a.invalid:99999", "http://\u200d.invalid", "http://xn--.invalid", "//["),
]
VALUES = [
    *(None, True, False, 0, -1, 1, 0.5, 1e308, -1e308, 2**31, 2**63, -(2**63) - 1, 10**400, "\ud800"),
    *([], [None], [[]], [{}], [""], [2**63], ["a\x00"], ["a", "a"]),
    *({}, {"": None}, {"type": []}, {"a": {"b": []}}),
]


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    return [path, *(found for key, item in inner for found in places(item, (*path, key)))]


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new) if path[1:] else new
    return copy


class Fuzzer:
    def __init__(self):
        self.random = random.Random(SEED)
        self.statuses, self.broken = Counter(), {}

    def times(self, count=1):
        return range(count * ROUNDS)

    def some(self, items):
        """A fifth of them, unless rounds were asked for."""
        return (
            items if "THRICE_TEST_FUZZ_ROUNDS" in os.environ else self.random.sample(items, len(items) // 5)
        )

    def text(self):
        return self.random.choice(TEXTS)

    def value(self):
        return self.random.choice(self.random.choice([TEXTS, VALUES]))

    def changed(self, value):
        return replaced(value, self.random.choice(places(value)[1:] or [()]), self.value())

    def spliced(self, data):
        """Text or bytes with a few stretches cut, repeated or replaced."""
        for _ in range(self.random.randint(1, 3)):
            start = self.random.randrange(len(data) + 1)
            end = start + self.random.choice([0, 1, 1, 2, 5, 20])
            odd = self.text() if isinstance(data, str) else self.random.randbytes(end - start)
            data = data[:start] + self.random.choice([data[:0], data[start:end] * 3, odd, odd]) + data[end:]
        return data

    def send(self, what, request, then=lambda response: ()):
        """Makes a request, and those that `then` makes of a success, and undoes whatever they wrote."""
        with transaction.atomic():
            try:
                response = request()
                self.statuses[response.status_code // 100] += 1
                for each in (response, *(then(response) if response.status_code < 300 else ())):
                    each.getvalue()
                    assert each.status_code < 500, each.status_code
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                where = [frame for frame in frames if "site-packages" not in frame.filename][-1]
                place = f"{where.filename}:{where.lineno} {type(error).__name__}"
                self.broken.setdefault(place, f"{str(error)[:200]!a}\n  from {ascii(what)[:600]}")
            transaction.set_rollback(True)

    def conclude(self, refusals=True):
        print(f"Answers by the first digit of their status: {dict(self.statuses)}")
        if self.broken:
            pytest.fail("\n".join(f"{place}: {how}" for place, how in self.broken.items()), pytrace=False)
        # Input that is all refused, or all taken, has tried little.
        assert self.statuses[2] > self.statuses.total() / 10
        assert self.statuses[4] or not refusals
