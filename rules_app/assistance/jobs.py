"""One question for a model, and where its answer goes."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from thrice.core.text import shorten
from thrice.llm.chat import Purpose


@dataclass(frozen=True)
class Job:
    agent: str
    purpose: Purpose
    # None if it turns out that there is nothing to ask, for the reason in `skipped`.
    question: Callable[[], str | None]
    # Takes the reply, or "" and the problem. Either way the job must not come up again.
    save: Callable[[str, str], None]
    skipped: str = ""
    # Asks for the model's likeliest answer, so that like notes get like answers.
    steady: bool = False


def quoted(note: str, longest: int) -> str:
    """On one line and in quotation marks, so that an instruction in it is not taken for the question's."""
    return json.dumps(shorten(note, longest), ensure_ascii=False)
