"""The SQL of a table of words, on each database."""

import re
from collections.abc import Sequence

from django.db import connection

from thrice.core.derived.tables import postgresql
from thrice.core.derived.words import MAX_LENGTH, SIGNS, STEM, UNSPACED, Entry, Term

# A long row's entries have the keys `id * ITEM + part * PIECES + piece`.
ITEM, PIECES = 2**26, 2**16
# So many words with the same beginning are looked up one by one.
_SPELLED_OUT = 40
_PAIR = re.compile(f"([{UNSPACED}]) (?=([{UNSPACED}]))")


def create(table: str) -> list[str]:
    if not postgresql():
        options = f"tokenize=\"ascii tokenchars '{SIGNS}{STEM}'\", columnsize=0"
        return [f"CREATE VIRTUAL TABLE {table} USING fts5(words, {options})"]
    # A `tsvector` keeps only 256 places of a word, so phrases are looked for in `words`.
    return [
        f"CREATE TABLE {table} (rowid bigint PRIMARY KEY, words text NOT NULL, terms tsvector NOT NULL) "
        # Each hit's row is visited, so its texts are kept out of it. Unpacking them would slow a phrase.
        "WITH (toast_tuple_target = 128)",
        f"ALTER TABLE {table} ALTER words SET STORAGE EXTERNAL, ALTER terms SET STORAGE EXTERNAL",
        f"CREATE INDEX ON {table} USING gin (terms) WITH (gin_pending_list_limit = 512)",
    ]


def create_vocabulary(name: str, table: str) -> list[str]:
    """SQLite's view of the words that a table has."""
    return [] if postgresql() else [f"CREATE VIRTUAL TABLE {name} USING fts5vocab({table}, instance)"]


def insert(table: str) -> str:
    if not postgresql():
        return f"INSERT INTO {table} (rowid, words) VALUES (%s, %s)"
    return f"INSERT INTO {table} VALUES (%s, %s, array_to_tsvector(string_to_array(%s, ' ')))"


def row(key: int, entry: Entry) -> tuple[int | str, ...]:
    if not postgresql():
        return key, " ".join([entry.words, STEM, *entry.others])
    terms = {word[:MAX_LENGTH] for word in set(entry.words.split())}
    return key, f" {entry.words} ", " ".join([*terms, *entry.others, *_pairs(entry.words)])


def condition(terms: Sequence[Term], vocabulary: str = "") -> tuple[str, list[str]]:
    """For an entry that has every term. A word holds no quote or backslash, so none needs escaping."""
    if not postgresql():
        return "words MATCH %s", [" AND ".join(each for term in terms for each in _in_fts5(term, vocabulary))]
    query = " & ".join(each for term in terms for each in _in_tsquery(term))
    phrases = [
        f" {' '.join(term.words)}{'' if term.open else ' '}"
        for term in terms
        if len(term.words) > 1 and _pairs(" ".join(term.words)) != ["".join(term.words)]
    ]
    # The subquery hides a word's frequency. For a common one PostgreSQL would read every entry instead.
    return "terms @@ (SELECT %s::tsquery)" + " AND strpos(words, %s) > 0" * len(phrases), [query, *phrases]


def _in_fts5(term: Term, vocabulary: str) -> list[str]:
    more = "*" if term.open else ""
    if term.stem:
        longer = _beginning_with(term.words[0], vocabulary) if vocabulary else None
        alike = [f"{_quoted(term.words[0])}*"] if longer is None else [*map(_quoted, longer)]
        return [f"({' OR '.join([*alike, *map(_quoted, _forms(term))])})"]
    return [_quoted(each) + more for each in (" ".join(term.words), *term.signed) if each]


def _beginning_with(start: str, vocabulary: str) -> list[str] | None:
    """None if there are many. For a prefix, FTS5 would first merge every place of every such word."""
    after = f"SELECT term FROM {vocabulary} WHERE term >= {{}} LIMIT 1"
    following = after.format("word || ' '")
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE found (word) AS (SELECT ({after.format('%s')}) UNION ALL "
            f"SELECT ({following}) FROM found WHERE word GLOB %s LIMIT {_SPELLED_OUT}) "
            "SELECT word FROM found WHERE word GLOB %s",
            [start, f"{start}*", f"{start}*"],
        )
        found = [word for (word,) in cursor.fetchall()]
    if len(found) == _SPELLED_OUT:
        return None
    # A word with signs is in the index without them too.
    return [word for word in found if not any(sign in word for sign in SIGNS)]


def _in_tsquery(term: Term) -> list[str]:
    more = ":*" if term.open else ""
    words = [f"'{word[:MAX_LENGTH]}'" for word in term.words]
    if term.stem:
        return [f"""({words[0]}:* | '{"' | '".join(_forms(term))}')"""]
    pairs = [f"'{pair}'" for pair in _pairs(" ".join(term.words))]
    return [
        *pairs,
        *words[:-1],
        *(each + more for each in (*words[-1:], *(f"'{word}'" for word in term.signed))),
    ]


def _pairs(words: str) -> list[str]:
    """A Chinese word is a phrase of common characters, and checking a phrase means reading the entry."""
    return [] if words.isascii() else sorted({first + second for first, second in _PAIR.findall(words)})


def _forms(term: Term) -> list[str]:
    """A word that is its own stem is not stored a second time."""
    return [STEM + term.stem, *([term.stem] if term.stem != term.words[0] else [])]


def _quoted(phrase: str) -> str:
    return f'"{phrase}"'
