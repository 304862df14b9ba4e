"""Reads tool errors: whose fault one is, and what it has in common with others."""

import re
from collections.abc import Iterable

from thrice.core.text import shorten

_OUTSIDE = re.compile(
    r"timed ?out|timeout ?(?:error|exception)|rate.?limit(?:ed|.?(?:error|exceeded|reached))"
    r"|\b(?:http|status|code|error)\W{0,3}(?:429|50[0-4]|529)\b|^\W*(?:429|50[0-4])\b"
    r"|too many requests|(?:service|server|temporarily|currently) (?:is )?(?:unavailable|down)|bad gateway"
    r"|internal server error|overloaded|try again later|connection ?(?:error|refused|reset|closed|aborted)"
    r"|(?:could not|failed to|unable to) connect|network (?:error|is unreachable)|\beconn\w+|\bis down\b",
    re.IGNORECASE,
)
# These name a fault, but also a parameter or a thing, as in "timeout must be under 60".
_FAULT_OR_NAME = re.compile(r"time ?out|rate.?limit", re.IGNORECASE)
_JUDGES_THE_CALL = re.compile(
    r"\b(?:invalid|unknown (?!error)|unexpected (?!error)|unrecogni[sz]ed|unsupported|required|missing"
    r"|no such|(?:must|should|cannot|can't|may not|has to) (?:be|not|have|exceed)|validation|already exists"
    r"|not (?:allowed|supported|found|exist|(?:a )?valid)|too (?:large|high|low|small|short)|out of range"
    r"|(?:exceeds|above|below) the (?:max|min))",
    re.IGNORECASE,
)
_SET_UP = re.compile(
    r"not (?:connected|configured|installed|logged in)|authenticat|authori[sz](?:ed|ation)|credentials"
    r"|api.?key|token (?:has |is )?expired|(?:expired|invalid) token|\bquota\b|no space left|\benotfound\b",
    re.IGNORECASE,
)
# What frameworks put before a tool's own words.
_WRAPPING = re.compile(
    r"""\[errno \d+\]|[\s"']+|[\[(]|<\w*error>"""
    r"|an error occurred while running the tool\.(?: please try again\.)?"
    r"|error (?:executing|calling|running|invoking|in) tool\b[^:\n]{0,100}:|(?:mcp error|http) -?\d+:"
    r"|tool (?:call |execution )?failed(?: with error)?:|[\w.]*(?:error|exception|retry)(?: ?[:=(-]|\n)",
    re.IGNORECASE,
)
# Whatever follows a message: a closing tag, or a framework's request to have another go.
_TRAILER = re.compile(
    r"</\w*error>|please fix (?:your mistakes|the error)|fix the errors and try again|please try again",
    re.IGNORECASE,
)
# The text under such a key in JSON, or in a Python dictionary as it prints.
_FIELDS = [
    re.compile(rf"""["'](?:{names})["']\s*:\s*(["'])((?:\\.|(?!\1)[^\\])+)""")
    for names in ("message|error_message|msg", "detail|error|text")
]
_CRASH = re.compile(
    r"\b(?:Attribute|Key|Index|Name|Type|Assertion|Import|ModuleNotFound|Syntax|Reference|Recursion)Error\b"
    r"|NullPointer|NoneType|object has no attribute|[Cc]annot read propert|is not a function|\bpanic:"
)
# What differs between calls: quoted values, addresses, paths, file names and anything with a digit.
_PARTICULAR = re.compile(
    r"""(?<!\w)'[^']*'|`[^`]*`|"[^"]*"|“[^”]*”|‘[^’]*’|\{.*\}|\[.*\]|(?<![!-~])[!-~]*[@/\\][!-~]*[\w/]"""
    r"|[$€£#]?[\w-]*\d(?:[\w.:-]*\w|,\d{3}\b)*%?|[\w-]*(?:\.[A-Za-z][\w-]*)+",
    re.ASCII,
)
# As in "Unknown colour: teal".
_LAST_VALUE = re.compile(r"(?<=: )[\w:-]+(?=\.?$|\. )")
_FULL_NAME = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+")
_ACRONYMS = {"API", "CSV", "HTML", "HTTP", "ID", "ISO", "JSON", "PDF", "SQL", "URL", "UTC", "XML", "YAML"}
_WORD = re.compile(r"[^\W\d]+(?:['’][a-z]+)?")
_PLACEHOLDERS = re.compile(r"\(…\)|…(?:[\s,:/-]*…)+")
# A message made only of these words could come from any mistake at all.
_EMPTY_WORDS = re.compile(
    r"a|an|the|this|that|it|is|was|are|were|be|been|has|have|had|do|does|did|not|no|non|of|to|in|on|at|for|with"
    r"|from|by|and|or|but|while|during|when|your?|can|cannot|can't|could|couldn't|unable|please|try|again|see"
    r"|sorry|oops|errors?|errored|exceptions?|fail(?:ed|ure|s)?|fatal|unknown|unexpected(?:ly)?|unhandled|bad"
    r"|internal|invalid|wrong|something|went|occurred|happened|problem|issue|tools?|calls?|calling|commands?"
    r"|function|operation|action|requests?|response|results?|execut\w+|run|running|process\w*|complete|exit\w*"
    r"|code|status|returned|zero|http|api|client|server|found|input|output|arguments?|parameters?|value|data"
    r"|validation|details?|logs?|message|more|information|above|below|none|null|true|false|undefined|object"
    r"|resource|fetch|id|line|cut|truncated|redacted|stderr|stdout"
)
# Chinese and Japanese put no spaces between words, so their messages are measured in characters.
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")


def is_outside_fault(error: str) -> bool:
    """The tool was down or busy, which says nothing about the agent."""
    said = error[:500]
    return bool(_OUTSIDE.search(said) or (_FAULT_OR_NAME.search(said) and not _JUDGES_THE_CALL.search(said)))


def is_set_up_fault(message: str) -> bool:
    """The tool lacks a connection or a key, which the agent cannot mend by calling it differently."""
    return bool(_SET_UP.search(message))


def is_crash(error: str) -> bool:
    """A bug in some program, and not a tool's judgement of the call."""
    return bool(_CRASH.search(_without_frames(error)[:200]))


def message(error: str) -> str:
    """The tool's own words in one line, without the traceback, JSON or labels around them."""
    text = _unwrapped(_without_frames(error))
    if text.startswith("{"):
        found = next(filter(None, (field.search(text) for field in _FIELDS)), None)
        text = _unwrapped(re.sub(r"""\\(["'])""", r"\1", found[2]).replace("\\n", "\n")) if found else ""
    line = _TRAILER.split(text)[0].partition("\n")[0].strip()
    # The end of an exception as Python prints it, as in ValueError('no such order').
    return re.sub(r"""["'],?\)$""", "", line)[:500] if line.count(")") > line.count("(") else line[:500]


def gist(message: str, values: Iterable[str] = ()) -> str:
    """The first sentence that says what was wrong, without its particulars; "" if none does.

    The same mistake on another task then reads the same. `values` are those that the call was given.
    """
    text = _LAST_VALUE.sub("…", _PARTICULAR.sub("…", message))
    for value in sorted({value for value in values if len(value) > 2 and value in text}, key=len)[::-1]:
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text)
    for sentence in re.split(r"(?<=[.!?])\s+|。", text):
        plain = _PLACEHOLDERS.sub("…", _without_names(sentence)).strip("\"'.!:, ")
        if _says_something(plain):
            return shorten(plain, 160)
    return ""


def words(gist: str) -> list[str]:
    """What two gists share if they are the same error, whether or not each names a value."""
    return _WORD.findall(gist.casefold())


def _without_frames(error: str) -> str:
    """A traceback's message is its last line."""
    text = error.strip()
    if "Traceback (most recent" not in text[:30]:
        return text[:2000]
    return text.rpartition("\n")[2][:2000] if "\n" in text else ""


def _unwrapped(text: str) -> str:
    while found := _WRAPPING.match(text):
        text = text[found.end() :]
    return text


def _without_names(sentence: str) -> str:
    """A capital inside a sentence marks a name or a code, unless every word has one."""
    listed = _WORD.findall(sentence)
    if all(word[0].isupper() for word in listed):
        return sentence

    def plain(word: re.Match[str]) -> str:
        opens = word.start() == 0 or sentence[: word.start()].endswith(": ")
        is_code = word[0].isupper() and len(word[0]) > 1
        is_name = word[0][0].isupper() and (not opens or is_code or _FULL_NAME.match(sentence, word.start()))
        return "…" if is_name and word[0] not in _ACRONYMS else word[0]

    return _WORD.sub(plain, sentence)


def _says_something(gist: str) -> bool:
    said = words(gist)
    if len(_UNSPACED.findall(gist)) > 5:
        return True
    return len(said) > max(1, gist.count("…")) and not all(map(_EMPTY_WORDS.fullmatch, said))
