"""The kinds of mistake that agents of any trade make, by the words that people use for them.

An account of a mistake is mostly about its task. These few words are often all that it says of its lesson.
"""

import re

_FAULTS = {
    "consent": r"confirm\w*|consent\w*|approval|permission|go-ahead|explicit yes|(?:not|never) agreed?",
    "identity": r"(?:un)?authenticat\w*|identity",
    "hand-off": r"escalat\w*|(?:human|live) (?:agent|operator)s?|to (?:a |the )?humans?|handed (?:off|over)",
    "counting": r"(?:mis)?count(?:s|ed|ing)?|how many|number of",
    "arithmetic": r"(?:mis)?calculat\w*|(?:mis)?comput(?:ed?|es|ing|ation)|arithmetic|add(?:ed|ing) up",
    "invention": r"hallucinat\w*|fabricat\w*|invent(?:ed|s|ing|ion)?|ma[dk]e[ -]up",
    "part for whole": r"incomplete|partial\w*|(?:full|complete|whole|entire) list|comprehensive|exhaustive",
    "looping": r"loop(?:s|ed|ing)?|repeatedly|over and over|same (?:call|action|query|command)",
}
_FAULT_WORDS = {name: re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for name, words in _FAULTS.items()}


def faults_in(note: str) -> frozenset[str]:
    return frozenset(name for name, words in _FAULT_WORDS.items() if words.search(note))
