"""Masks what must not be stored or passed on.

`mask_secrets` hides API keys, tokens and passwords in whatever is about to be stored. `mask` also hides email
addresses and phone numbers, for text that other tasks will see.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")
MASK = "[masked]"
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
_SHORTEST = 8
_NAMES_A_KEY = re.compile(rf"(?:{_KEY_NAME})$", re.IGNORECASE)
_NAMES_A_PASSWORD = re.compile(rf"(?:{_PASSWORD_NAME})$", re.IGNORECASE)
_CODE = re.compile(rf"(?:{_NAME}\.)++{_NAME}|[A-Z]+\d?(?:_[A-Z]+\d{{0,2}})+|[./~]\S*\.[a-z]{{2,4}}")


def _is_issued(rest: str) -> bool:
    """`sk-learn-pipeline-tutorial-2` and `hf_hub_download_with_retries` are words."""
    return not _WORDS.fullmatch(rest) or bool(re.search(r"\d{4}[_-]|[a-z]\d+[a-z]", rest))


def _is_real(value: str) -> bool:
    return not _PLACEHOLDER.match(value)


def _is_key(value: str) -> bool:
    return bool(re.search(r"\d", value)) and not (_PLACEHOLDER.match(value) or _CODE.fullmatch(value))


def _is_password(value: str) -> bool:
    return len(value) >= 6 and not (_PLACEHOLDER.match(value) or re.search(r"\s", value))


def _is_bare_password(value: str) -> bool:
    """Without quotes, `password=password` and `password: form.password2` are code."""
    return _is_password(value) and _is_key(value) and not re.search(r"[(\[]", value)


# Each form of secret has lower-case cues, a pattern, and a test of what the pattern's group captured.
# The pattern is tried only on a text that holds one of the cues, which spares most texts every search.
_FORMS: list[tuple[tuple[str, ...], str, Callable[[str], bool]]] = [
    (
        ("private key",),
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
        rf"(?i:{_KEY_NAME})(?:{_QUOTE})?\]?(?: {{0,3}}[:=] {{0,3}}| is )(?:{_QUOTE})?({_KEY})",
        _is_key,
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


def mask_secrets(value: T) -> T:
    """A copy of a text or of JSON data with each secret replaced. JSON held as text stays valid."""
    if isinstance(value, str):
        return cast(T, mask_in_text(value))
    if isinstance(value, (list, tuple)):
        return cast(T, type(value)(map(mask_secrets, value)))
    if isinstance(value, dict):
        return cast(T, {mask_secrets(name): _in_field(str(name), item) for name, item in value.items()})
    return value


def _in_field(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return mask_secrets(value)
    ending = name[-40:]
    if _NAMES_A_PASSWORD.search(ending) and _is_password(value):
        return MASK
    if _NAMES_A_KEY.search(ending) and re.fullmatch(_KEY, value, re.ASCII) and _is_key(value):
        return MASK
    if ending.lower().endswith(("authorization", "cookie")):
        return mask_in_text(f"{ending[-13:]}: {value}").removeprefix(f"{ending[-13:]}: ")
    return mask_in_text(value)


def mask_in_text(text: str) -> str:
    if len(text) < _SHORTEST:
        return text
    lower = text.lower()
    if present := {cue for sign, cues in _CUES if sign in lower for cue in cues if cue in lower}:
        for cues, search, is_secret in _SEARCHES:
            if not present.isdisjoint(cues):
                text = _replace(text, search, is_secret)
    return text


def _replace(text: str, search: re.Pattern[str], is_secret: Callable[[str], bool]) -> str:
    kept, at = [], 0
    for found in search.finditer(text):
        if is_secret(found[1]):
            kept.append(text[at : found.start(1)])
            at = found.end(1)
    return MASK.join([*kept, text[at:]])


# Chinese and Japanese put no space round an address, so their characters end it.
_LETTER = r"[^\W\u3040-\u30ff\u3400-\u9fff]"
_YEAR = r"(?:19|20)\d\d"
_AMOUNT_OR_ID = re.compile(r"\d+\.\d{1,2}|\d{1,3}(?:\.\d{3})+|\d{16,}")
_LABEL = rf"(?:{_LETTER}|-){{1,63}}"
_EMAIL = re.compile(rf"{_LETTER}(?:{_LETTER}|[.+'%=&-]){{0,63}}[@＠]{_LABEL}(?:\.{_LABEL}){{1,8}}")
_DATE = rf"(?:{_YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_YEAR} ?[-–] ?{_YEAR})(?![-/.]?\d)"
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d_#/$€£-])(?<!\d[.,:])(?P<date>{_DATE})"
    r"|(?<![A-Za-z\d_#/$€£-])(?<!\d\.)[+＋(（]{0,2}\d[\d ()（）./\u00a0\u202f\u2010-\u2015－-]{5,80}\d"
    r"(?:x\d{1,5})?(?![A-Za-z\d_]|[.,:]\d\d?(?!\d))"
)


def mask(text: str) -> str:
    return _NUMBER.sub(_phone, _EMAIL.sub("[email]", mask_secrets(text)))


def _phone(found: re.Match[str]) -> str:
    """Too many digits for one number may be two numbers side by side, so they are masked as well."""
    digits = sum(character.isdigit() for character in found[0])
    return found[0] if found["date"] or digits < 7 or _AMOUNT_OR_ID.fullmatch(found[0]) else "[phone]"
