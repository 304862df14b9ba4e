"""Tells an end user's comment that holds a lesson from one that only thanks or vents."""

import re

from rules_app.language.drafts import instruction_in
from runs_app.failures.advice import is_empty_advice

# Words that give a mark and name no fault.
_MARKS = """
    absolutely annoying assistant awful bot chatbot complete completely crap damn disappointed disappointing
    doesn't dumb ever frustrated frustrating garbage happy hate help helped helpful horrible idiot lol meh no
    nonsense nope pointless poor ridiculous rubbish satisfied seriously service still stupid suck sucks
    terrible thank thanks thx total totally trash ugh unhappy unhelpful useful useless utter waste what
    working worse worst wow wtf you're
    danke falsch nutzlos schlecht faux inutile merci nul gracias inútil mal malo errado obrigado ruim
"""
_MARK = re.compile(
    rf"\b(?:{'|'.join(sorted(_MARKS.split(), key=len, reverse=True))})\b(?!['’])", re.IGNORECASE
)


def holds_a_lesson(comment: str, *, good: bool) -> bool:
    """Praise teaches nothing, so with a thumb up it must also ask for something."""
    said = instruction_in(comment) if good else comment
    return not (is_empty_advice(said) or is_empty_advice(_MARK.sub(" ", said)))
