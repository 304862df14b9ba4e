"""Tell when two rules are filed under different parts of a project, and so never meet.

A rule file says "Use 4 spaces" under "Python" and "Use 2 spaces" under "JavaScript". Most headings,
such as "Style" and "Git", name a topic and no place, and rules under them do meet.
"""

import re
from collections.abc import Collection
from functools import lru_cache

from rules_app.language.words import fold, vocabulary

# A kind of place on each line. Bars part the places, and spaces the names of one.
_PLACES = """
    python py django | javascript typescript js ts jsx tsx node react | go golang | rust | java | kotlin \
        | ruby rails | php | c c++ | c# | swift | shell bash | sql | css | html | yaml | markdown | makefiles
    frontend front-end client | backend back-end server | mobile | infrastructure
    ios | android | web
    production | staging
    linkedin | twitter | instagram | facebook | tiktok | email emails | slack | sms | blog
    packages | variables | functions | constants | classes | interfaces
"""
_PLACE_OF = {
    name: (kind, place)
    for kind, line in enumerate(_PLACES.strip().splitlines())
    for place, names in enumerate(line.split("|"))
    for name in names.split()
}
# Words that a heading can have beside its place. With any other, "Server errors" say, it names a topic.
_FRAME = vocabulary(
    """
    and for code coding style styles guide guidelines rules conventions standards naming specific best
    practices development formatting setup files posts app testing tests
    """
)
_WORD = re.compile(r"[^\W\d][\w+#-]*")
_EXTENSION = re.compile(r"\.(\w+|\{[\w, ]+\})$")


def filed_apart(category: str, other: str) -> bool:
    """Whether two categories name different places of one kind."""
    ours, theirs = _places(category), _places(other)
    return any(ours[kind].isdisjoint(theirs[kind]) for kind in ours.keys() & theirs.keys())


def for_different_files(globs: Collection[str], other: Collection[str]) -> bool:
    """Whether no file name can end in a way that both lists of globs allow."""
    ours, theirs = _extensions(globs), _extensions(other)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


@lru_cache(maxsize=4096)
def _places(category: str) -> dict[int, set[int]]:
    found: dict[int, set[int]] = {}
    for heading in re.split(r" [/>›] |:", fold(category)):
        named = set(_WORD.findall(heading)) - _FRAME
        for kind, place in map(_PLACE_OF.__getitem__, named) if named <= _PLACE_OF.keys() else ():
            found.setdefault(kind, set()).add(place)
    return found


def _extensions(globs: Collection[str]) -> set[str]:
    """Empty if any of them allows every extension."""
    endings = [_EXTENSION.search(glob.casefold()) for glob in globs]
    if not all(endings):
        return set()
    return {name for ending in endings if ending for name in re.findall(r"\w+", ending[1])}
