"""Finds API keys, tokens and passwords in text, by their form or by the name in front of them."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

Span = tuple[int, int]
# The start of a word, also after an escape: JSON's `\n`, a URL's `%20` or a terminal's colour.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[23][\dA-F])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_QUOTE = r"""\\{0,7}["']"""
# What issuers put in front of their keys, and the shortest rest that such a key has.
_ISSUED = {
    "sk-": 20,
    "sk_live_": 16,
    "sk_test_": 16,
    "rk_live_": 16,
    "whsec_": 24,
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), 30),
    **dict.fromkeys(("xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "glpat-"), 20),
    **dict.fromkeys(("AIza", "ya29.", "hf_", "gsk_", "xai-", "pplx-", "r8_", "npm_", "lsv2_", "tvly-"), 30),
    "pypi-": 50,
    "thrice_": 43,
}
_KEY_NAME = (
    r"api[_ -]?key|(?:secret|access|private|account|subscription)[_-]?key|secret"
    r"|(?:access|auth|api|refresh|session|bot|bearer|private|security)[_ -]?token"
    r"|(?:git(?:hub|lab)|slack|discord|telegram|vault|npm|hf|admin|app|deploy|service|webhook)[_-]?token"
    r"|(?<![a-z_-])token|(?<=--)token|(?-i:(?<!PAGE)_TOKEN|(?<!PUBLIC)_KEY)"
)
_PASSWORD_NAME = r"password|passwd|passphrase"
_KEY = r"[\w+/~-][\w.+/~-]{14,}[\w+/~-]={0,2}"
_PLACEHOLDER = re.compile(
    r"[$<{\[%*]|your[_ -]|(?:pass(?:word)?|string|none|null|true|false|required)$|x{4}", re.IGNORECASE
)
_NAME = r"[a-z_]++\d{0,2}+(?:_[a-z_]++\d{0,2}+)*+"
_WORDS = re.compile(r"(?:[a-z]{1,15}+\d{0,4}+[_-])++[a-z]{0,15}+\d{0,4}+")
_HEADERS = ("authorization", "cookie")
_OF_MANY_LINES = ("private key",)
_SHORTEST = 8
# In a longer text, only the lines that hold a cue are searched.
_SEARCHED_WHOLE = 300
# A playbook is read by every run, and hashing it is far quicker than searching it. The cache keeps no text.
_CACHED_FROM, _MOST_CACHED = 1000, 5000
_cache: dict[tuple[int, int], list[Span]] = {}
_NAMES_A_KEY = re.compile(rf"(?:{_KEY_NAME})$", re.IGNORECASE)
_NAMES_A_PASSWORD = re.compile(rf"(?:{_PASSWORD_NAME})$", re.IGNORECASE)
_CODE = re.compile(rf"(?:{_NAME}\.)++{_NAME}|[A-Z]+\d?(?:_[A-Z]+\d{{0,2}})+|[./~]\S*\.[a-z]{{2,4}}")
_IDENTIFIER = r"(?=[A-Za-z_])(?:[A-Z]?[a-z]++|[A-Z]{2,}+(?![a-z])|[A-Z]?\d++|_)++"
# An attribute, a variable or a class, as in `ed25519.Signer`, `base64_value` and `PKCS7PrivateKey`.
_NAME_IN_CODE = re.compile(
    rf"(?:{_IDENTIFIER}\.)++{_IDENTIFIER}|(?:[a-z]++\d{{0,3}}+_)++[a-z]++|[A-Z]\w{{,30}}(?:Private|Public)Key[A-Za-z]*+"
)
# What a call or a subscript follows is a name in code.
_NOT_CALLED = r"(?![(\[])"


def _is_issued(rest: str) -> bool:
    """`sk-learn-pipeline-tutorial-2` and `hf_hub_download_with_retries` are words."""
    return not _WORDS.fullmatch(rest) or bool(re.search(r"\d{4}[_-]|[a-z]\d+[a-z]", rest))


def _is_real(value: str) -> bool:
    return not _PLACEHOLDER.match(value)


def _is_key(value: str) -> bool:
    return bool(re.search(r"\d", value)) and not (_PLACEHOLDER.match(value) or _CODE.fullmatch(value))


def _is_named_key(value: str) -> bool:
    """After `token =`, code is as likely as a key. A key mixes its digits and letters more often."""
    return _is_key(value) and not (len(re.findall(r"\d+", value)) <= 3 and _NAME_IN_CODE.fullmatch(value))


def _is_password(value: str) -> bool:
    return len(value) >= 6 and not (_PLACEHOLDER.match(value) or re.search(r"\s", value))


def _is_bare_password(value: str) -> bool:
    """Without quotes, `password=password` and `password: form.password2` are code."""
    return _is_password(value) and _is_key(value) and not re.search(r"[(\[]", value)


# Each form of secret has lower-case cues, a pattern, and a test of what the pattern's group captured.
# The pattern is tried only on a text that holds one of the cues, which spares most texts every search.
_FORMS: list[tuple[tuple[str, ...], str, Callable[[str], bool]]] = [
    (
        _OF_MANY_LINES,
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[nr])*+"
        r"""((?:(?!-----)[^"'`]){40,}+(?=-----END)|(?:[A-Za-z0-9+/=]{20,}+(?:\s|\\+[nr])*+)++)""",
        bool,
    ),
    *(
        (
            (prefix.lower(),),
            rf"(?={re.escape(prefix)}[\w-]{{{least}}}){_START}([\w-]++(?:(?<=ya29)\.[\w.-]++)?)",
            _is_issued,
        )
        for prefix, least in _ISSUED.items()
    ),
    (("akia", "asia"), rf"{_START}((?:AKIA|ASIA)[A-Z0-9]{{16}})\b", bool),
    (("sg.",), rf"{_START}(SG\.[\w-]{{20,24}}\.[\w-]{{40,}}+)", bool),
    (("eyj",), rf"{_START}(eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]{{8,}}+)", bool),
    (("hooks.slack.com",), r"hooks\.slack\.com/services/([\w/]{20,}+)", bool),
    (("://",), r"""://[^\s:/@"'\\]{0,100}+:([^\s/"'\\]{1,200})@""", _is_real),
    (
        ("curl ",),
        rf"""curl (?:(?!curl )[^\n]){{0,300}}?(?<= )(?:-u|--user) (?:{_QUOTE})?[^\s:"'\\]{{1,100}}+:"""
        r"""([^\s"'\\]{1,200}+)""",
        _is_real,
    ),
    (
        ("cookie",),
        rf"(?i:cookie)(?:{_QUOTE})?: (?:{_QUOTE})?"
        r"""([\w.-]{1,100}+=[^\s"'\\]++(?:(?<=;) [^\s"'\\]++)*+)""",
        lambda value: _is_real(value.partition("=")[2]),
    ),
    (
        ("authorization",),
        rf"(?i:authorization(?:{_QUOTE})?\]? ?[:=] {{0,3}}(?:{_QUOTE})?(?:bearer|basic|token) {{1,3}})"
        r"([\w.+/~-]{8,}+=*)",
        lambda value: not (_PLACEHOLDER.match(value) or (_CODE.fullmatch(value) and value.isupper())),
    ),
    (("bearer",), rf"(?i:bearer) ({_KEY})", _is_key),
    (
        ("key", "secret", "token"),
        rf"(?i:{_KEY_NAME})(?:{_QUOTE})?\]?(?: {{0,3}}[:=] {{0,3}}| is )(?:{_QUOTE})?"
        rf"((?>{_KEY})){_NOT_CALLED}",
        _is_named_key,
    ),
    (("--",), rf"--[a-z-]{{0,30}}?(?:{_KEY_NAME}) (?:{_QUOTE})?(?!-)({_KEY})", _is_key),
    (
        ("passw", "passphrase"),
        rf"""(?i:{_PASSWORD_NAME})(?:{_QUOTE})?\]? ?[:=] ?{_QUOTE}"""
        rf"""(?![,;)])([^\s"'\\]{{6,200}}+)(?={_QUOTE})""",
        _is_password,
    ),
    (
        ("passw", "passphrase"),
        rf"""(?i:{_PASSWORD_NAME})(?: ?[:=] ?| is |(?<=--password) (?!-))([^\s"'\\,;&)}}`]{{6,200}}+)""",
        _is_bare_password,
    ),
]
_SEARCHES = [(cues, re.compile(pattern, re.ASCII), test) for cues, pattern, test in _FORMS]


def _by_sign(cues: set[str]) -> dict[str, list[str]]:
    """Groups cues by a punctuation mark in them, since one quick search for it can rule out the group."""
    listed = defaultdict(list)
    for cue in sorted(cues):
        listed[next((sign for sign in "_-:." if sign in cue), "")].append(cue)
    return listed


_CUES = _by_sign({cue for cues, _, _ in _FORMS for cue in cues}).items()
# Every other form has a key of at least 16 letters, digits and these signs, and prose has no such word.
_CUES_OF_SHORT_SECRETS = {
    "pass": ["passw", "passphrase"],
    ":": ["://", "curl ", *_HEADERS],
    "=": ["authorization"],
    "-----": ["private key"],
}.items()
_IN_A_KEY = f"{string.ascii_letters}{string.digits}_.+/~-".encode()
_AS_X, _LONG_WORD = bytes.maketrans(_IN_A_KEY, b"x" * len(_IN_A_KEY)), b"x" * 16


def find(text: str) -> list[Span]:
    """Where the secrets are, in no order. Two may overlap."""
    if len(text) < _CACHED_FROM:
        return _search(text) if len(text) >= _SHORTEST else []
    key = len(text), hash(text)
    if (spans := _cache.get(key)) is None:
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        spans = _cache[key] = _search(text)
    return list(spans)


def _search(text: str) -> list[Span]:
    lower = text.lower()
    has_long_word = _LONG_WORD in text.encode("ascii", "replace").translate(_AS_X)
    present: set[str] = set()
    for sign, some in _CUES if has_long_word else _CUES_OF_SHORT_SECRETS:
        if sign in lower:
            present.update(filter(lower.__contains__, some))
    if not present:
        return []
    # A few letters grow when they are lowered, and then a place in `lower` is not that place in `text`.
    by_line = _SEARCHED_WHOLE < len(text) == len(lower)
    return [
        found.span(1)
        for cues, search, is_secret in _SEARCHES
        if not present.isdisjoint(cues)
        for part in (_lines(lower, cues) if by_line and cues != _OF_MANY_LINES else [(0, len(text))])
        for found in search.finditer(text, *part)
        if is_secret(found[1])
    ]


def find_in_field(name: str, value: str) -> list[Span]:
    """Where the secrets are in a value of a JSON object, whose name may give them away."""
    kind = _kind_of_field(name[-40:])
    if kind == "password" and _is_password(value):
        return [(0, len(value))]
    if kind == "key" and re.fullmatch(_KEY, value, re.ASCII) and _is_named_key(value):
        return [(0, len(value))]
    if kind in _HEADERS:
        shift = len(f"{kind}: ")
        return [(start - shift, end - shift) for start, end in find(f"{kind}: {value}")]
    return find(value)


@lru_cache(maxsize=1000)
def _kind_of_field(name: str) -> str:
    if _NAMES_A_PASSWORD.search(name):
        return "password"
    if _NAMES_A_KEY.search(name):
        return "key"
    return next((header for header in _HEADERS if name.lower().endswith(header)), "")


def _lines(lower: str, cues: tuple[str, ...]) -> set[Span]:
    return {line for cue in cues for line in _lines_with(lower, cue)}


def _lines_with(lower: str, cue: str) -> Iterator[Span]:
    end = 0
    while (at := lower.find(cue, end)) >= 0:
        end = lower.find("\n", at) + 1 or len(lower)
        yield lower.rfind("\n", 0, at) + 1, end
