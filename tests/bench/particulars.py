"""How many of a task's particulars survive replacing, and how much other text is lost, on tau-bench's runs.

THRICE_SAMPLES=FOLDER python -m tests.bench.particulars

The right answers are the fields of tau-bench's own records, as its tools returned them.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path

from rules_app.language import particulars

FIELDS = {
    "first_name": "names",
    "last_name": "names",
    "user_id": "user ids",
    "reservation_id": "reservation ids",
    "reservations": "reservation ids",
    "address1": "addresses",
    "zip": "addresses",
    "email": "emails",
    "id": "payment ids",
    "payment_id": "payment ids",
    "last_four": "last digits of cards",
    "dob": "birth dates",
}


def values_in(record, field=""):
    if isinstance(record, dict):
        for name, value in record.items():
            yield from values_in(value, name)
    elif isinstance(record, list):
        for value in record:
            yield from values_in(value, field)
    elif isinstance(record, str):
        yield field, record


def recorded(results):
    """Each field and its value, from the results that are JSON."""
    return {pair for result in results if result[:1] in ("{", "[") for pair in values_in(json.loads(result))}


def occurrences(value, text):
    # A reply often gives a payment id by its digits alone.
    value = re.sub(r"^(?:credit_card|gift_card|certificate)_", "", value)
    return len(re.findall(rf"(?<![A-Za-z\d]){re.escape(value)}(?![A-Za-z\d])", text, re.IGNORECASE))


def measure(runs):
    """The particulars that were said and that survived, by kind, and the words of all that was replaced."""
    said, survived, words, lost = Counter(), Counter(), 0, Counter()
    for run in runs:
        texts = {
            role: [each["content"] for each in run["traj"] if each["role"] == role and each["content"]]
            for role in ("system", "user", "tool", "assistant")
        }
        fields = recorded(texts["tool"])
        replies = "\n\n".join(texts["assistant"])
        after = particulars.replaced(replies, texts["user"] + texts["tool"], texts["system"])
        for kind, value in {(FIELDS[field], value) for field, value in fields if field in FIELDS}:
            said[kind] += occurrences(value, replies)
            survived[kind] += occurrences(value, after)
        before, left = (
            Counter(re.findall(r"\b[A-Za-z]+\b", text)) for text in (replies, particulars.MARK.sub("", after))
        )
        private = {
            word for field, value in fields if field in FIELDS for word in re.findall("[A-Za-z]+", value)
        }
        words += before.total()
        lost.update({word: count for word, count in (before - left).items() if word not in private})
    return said, survived, words, lost


def main():
    runs = json.loads(Path(os.environ["THRICE_SAMPLES"], "runs/tau-bench-airline.json").read_text())
    said, survived, words, lost = measure(runs)
    for kind, count in said.items():
        print(f"{kind}: {survived[kind]} of {count} survive")
    print(f"Of {words:,} words, {lost.total():,} others are replaced:", dict(lost.most_common(150)))


if __name__ == "__main__":
    main()
