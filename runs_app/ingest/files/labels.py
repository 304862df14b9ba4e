"""What the label of a table's row says about its run."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

from runs_app.runs.messages import as_key
from runs_app.runs.scores import UNIT, Scale


class Meaning(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    UNSCORED = "unscored"


_WORDS = {
    Meaning.SUCCEEDED: r"pass(?:ed)?|good|true|y(?:es)?|ok(?:ay)?|correct|right|success(?:ful)?|succeeded"
    r"|(?:thumbs? ?)?up|upvoted?|liked?|approved?|accept(?:ed|able)?|helpful|[👍✅✓✔]",
    Meaning.FAILED: r"fail(?:ed|ure)?|bad|false|no?|not ok|incorrect|wrong|(?:thumbs? ?)?down|downvoted?"
    r"|disliked?|reject(?:ed)?|unacceptable|(?:un|not )helpful|[👎❌✗✘]",
    Meaning.UNSCORED: r"[-–—?]*|n/?a|null|none|nan|unscored|unlabell?ed|pending",
}
# Variation selectors and skin tones, which may follow an emoji.
_MODIFIERS = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")
_NUMBER = re.compile(r"([+-]?\d{1,12}(?:[.,]\d{1,20})?)(?: ?(?:/|of|out of) ?([1-9]\d{0,5})| ?(%))?")
_NO_COMMENT = re.compile(r"[-–—.]*|n/?a|null|none|nan", re.IGNORECASE)
_USUAL_SCALES = (UNIT, Scale(1, 5), Scale(0, 5), Scale(1, 10), Scale(0, 10), Scale(0, 100))


def spelled(label: Any) -> str:
    return _MODIFIERS.sub("", as_key(label)).casefold().replace("_", " ").strip()


def is_comment(text: str) -> bool:
    return not _NO_COMMENT.fullmatch(text.strip())


def plain_meaning(label: Any) -> Meaning | None:
    """An emoji with a word, as in "✅ Pass", means what both do."""
    text = re.sub(r"(?<=[a-z])-", " ", spelled(label))[:100]
    parts = [part.strip() for part in re.split("([👍✅✓✔👎❌✗✘])", text) if part.strip()] or [""]
    return next((each for each, words in _WORDS.items() if all(re.fullmatch(words, p) for p in parts)), None)


def score(
    label: Any, said: Mapping[str, Meaning], scale: Scale | None
) -> tuple[float | None, Scale | None] | None:
    """The score, and its scale if the label shows that. None if the label's meaning is unknown."""
    text = spelled(label)
    # A thumb down is often -1, beside 1 for a thumb up.
    meaning = (
        said.get(text) or plain_meaning(label) or (Meaning.FAILED if text == "-1" and not scale else None)
    )
    if meaning:
        return (None, None) if meaning == Meaning.UNSCORED else (float(meaning == Meaning.SUCCEEDED), UNIT)
    if not (found := _NUMBER.fullmatch(text)):
        return None
    most = 100 if found[3] else int(found[2] or 0)
    return float(found[1].replace(",", ".")), (scale or Scale(0, most)) if most else None


def likely_scale(numbers: Iterable[float]) -> Scale | None:
    """The smallest usual scale that has room for them all, for a person to check."""
    listed = list(numbers)
    return next((each for each in _USUAL_SCALES if all(each.share(n) is not None for n in listed)), None)
