"""The shapes of the particulars that are not names: contact details, accounts, ids, dates and amounts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import regex

from rules_app.language.words import fold


@dataclass(frozen=True)
class Shape:
    kind: str
    # What stands in for it, without the brackets.
    mark: str
    # `\K` ends a cue that is no part of the particular.
    pattern: regex.Pattern[str]
    test: Callable[[str], object] = bool

    @property
    def sure(self) -> bool:
        return self.kind not in ("number", "date") and self.mark not in ("place", "handle")


def shape(kind: str, mark: str, pattern: str, test: Callable[[str], object] = bool) -> Shape:
    return Shape(kind, mark, regex.compile(pattern), test)


def field(names: str) -> str:
    """The pattern of a label in JSON, a form or a Markdown list, up to its value."""
    return rf"""(?<![\p{{L}}\d])(?i:{names})["'*]{{0,2}} ?[:=：]\** {{0,3}}["']?"""


def digits_of(text: str) -> str:
    return "".join(str(int(each)) for each in text if each.isdecimal())


def _passes_luhn(text: str) -> bool:
    digits = [int(each) for each in reversed(digits_of(text))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


def _is_iban(text: str) -> bool:
    """One with wrong check digits is still somebody's account, mistyped."""
    return len(digits_of(text)) >= 10 and not regex.fullmatch(r"[a-f\d]{16,}", text)


def _is_phone(text: str) -> bool:
    """Too many digits for one number may be two numbers side by side, so they count as well."""
    return len(digits_of(text)) >= 7 and not _NO_PHONE.fullmatch(text)


def _is_id(text: str) -> bool:
    return not _STANDARD.match(text)


# Chinese and Japanese put no space round an address, so their characters end it.
_LETTER = r"[^\W\u3040-\u30ff\u3400-\u9fff]"
_LABEL = rf"(?:{_LETTER}|-){{1,63}}"
_OPEN = r"(?<![A-Za-z\d_])"
_CLOSE = r"(?![A-Za-z\d_])"
_YEAR = r"(?:19|20)\d\d"
_PHONE = (
    r"(?:[(（](?=[+\d ]{1,6}[)）]))?[+＋]?\d[\d ()（）./\u00a0\u202f\u2010-\u2015－-]{5,80}\d(?:x\d{1,5})?"
)
_NO_PHONE = regex.compile(
    rf"[1-9]\d*|\d+\.\d+|\d{{1,3}}(?:\.\d{{3}})+|[1-9]\d?(?:[ \u00a0\u202f]\d{{3}}){{2}}|\d{{16,}}"
    rf"|{_YEAR} ?[-–/] ?{_YEAR}|\d+0 ?[-–] ?\d+00|\d{{1,4}}\. .*|(?:\d ){{6,}}\d|\d{{3}}-\d{{7}}-\d{{7}}"
    r"|\d{1,3}(?:\.\d{1,3}){3}|.* [-–] .*(?<!\d{4})"
)
_STANDARD = regex.compile(
    r"(?i)(?:sha|iso|rfc|aes|rsa|utf|pep|base|http|es|wcag|ieee|ed|arm|float|u?int|wgs|gpt|python|covid|win)"
    r"-?\d{1,5}$|\d{1,4}(?:st|nd|rd|th|[a-z]{1,2}|min|days?|hours?)$|\d+x\d+$"
)
_CODE = r"#? ?\K(?=[A-Za-z_/-]{0,20}\d)[A-Za-z\d]++(?:[-_/][A-Za-z\d]++|(?<=\d{3}) \d{3,}+\b){0,6}"
_NUMBERED = r"(?i:[ _-]?(?:numbers?|nummer|no|nr|n[°º]|id|code|ref(?:erence)?|番号|号)\.?)?"
_IS = r"""(?i:["'*]{0,2} ?(?:[:=：]|is\b|ist\b|est\b|es\b|は|是)?[ *"']{0,4})"""
# What an id is called, by the words that announce it.
_ID_CUES = {
    "order number": r"orders?|bestell(?:ung)?|auftrags?|commande|pedido|ordine|bestelling|заказ\w?|注文|订单"
    r"|سفارش",
    "booking number": r"booking|reservation|confirmation|buchungs?|réservation|reserva|prenotazione|予約",
    "invoice number": r"invoice|rechnungs?|facture|factura|fattura",
    "ticket number": r"ticket|case",
    "tracking number": r"tracking|shipment|parcel|sendungs",
    "flight number": r"flight|flug",
    "id": r"account|customer|kunden|member(?:ship)?|policy|claim|patient|passport|licen[cs]e|serial|user"
    r"|employee|transaction|payment|reference|ref|ssn|social security|id|pin|cpf|dni|nif|bsn",
}
_MONTHS = (
    "january jan januar janvier enero janeiro gennaio januari января",
    "february feb februar février febrero fevereiro febbraio februari февраля",
    "march mar märz mars marzo março maart марта",
    "april apr avril abril aprile апреля",
    "may mai mayo maio maggio mei мая",
    "june jun juni juin junio junho giugno июня",
    "july jul juli juillet julio julho luglio июля",
    "august aug août agosto augustus августа",
    "september sep sept septembre septiembre setembro settembre сентября",
    "october oct oktober octobre octubre outubro ottobre октября",
    "november nov novembre noviembre novembro ноября",
    "december dec dezember décembre diciembre dezembro dicembre декабря",
)
_MONTH_NUMBERS = {fold(name): number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = rf"(?i:{'|'.join(' '.join(_MONTHS).split())})\b"
_DAY = r"[0-3]?\d(?:st|nd|rd|th|er)?"
_FIGURE = r"\d++(?:[.,'’]\d++|[ \u00a0\u202f]\d{3}\b){0,5}"
_CURRENCY = r"(?:\p{Sc}|(?<![A-Za-z])(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|BRL))"

_CONTACTS = (
    shape(
        "email",
        "email",
        rf"{_LETTER}(?:{_LETTER}|[.+'%=&-]){{0,63}}+[@＠]{_LABEL}(?:\.{_LABEL}){{1,8}}",
        lambda found: not found[-1].isdigit(),
    ),
    shape(
        "url",
        "link",
        r"""(?:https?://|\bwww\.|\b(?=[a-z]{1,30}\.(?:com|me)/))[^\s<>"'\\)\]\0]{1,2000}(?<![.,;:!?*])""",
        regex.compile(
            r"\w/.*(?:\d{3}|[?@~]|\b(?=[a-zA-Z]*\d)\w{6})|/(?:in|u|users?|profiles?|people|members?)/."
            r"|\b(?:facebook|instagram|twitter|x|tiktok|github|calendly|t|wa)\.(?:com|me)/[^/]+/?$"
        ).search,
    ),
    shape(
        "iban",
        "iban",
        rf"{_OPEN}[A-Za-z]{{2}}\d\d(?:[A-Za-z\d]{{11,30}}|[ -][A-Za-z\d]{{4}}"
        rf"(?:[ -](?=[A-Za-z]{{0,3}}\d)[A-Za-z\d]{{4}}){{2,6}}(?:[ -]\d[A-Z\d]{{0,2}})?){_CLOSE}",
        _is_iban,
    ),
    shape(
        "id",
        "number plate",
        rf"(?<![A-Za-z])(?i:plates?|registration|reg|kennzeichen|immatriculation|matrícula){_NUMBERED}{_IS}\K"
        rf"(?=[A-Z -]{{0,8}}\d)[A-Z\d]{{1,8}}(?:[ -](?!I\b)[A-Z\d]{{1,4}}){{0,2}}{_CLOSE}"
        rf"|{_OPEN}(?:[A-Z]{{2}}\d\d [A-Z]{{3}}|[A-Z]{{2}}-\d{{3}}-[A-Z]{{2}}"
        rf"|[A-Z]{{1,3}}-[A-Z]{{1,2}} \d{{2,4}}){_CLOSE}",
        lambda found: len(found) >= 5,
    ),
    shape("card", "card", r"(?<![\d+]|\d[ -])\d{4}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5})(?!\d)"),
    shape(
        "date",
        "date",
        rf"(?<![A-Za-z\d_#]|\d[-/.])(?:{_YEAR}[-/.][01]?\d[-/.][0-3]?\d(?:T[\d:.]++Z?)?"
        rf"|[0-3]?\d([-/.])[0-3]?\d\1{_YEAR}|[0-3]?\d/[0-3]?\d/\d\d|[0-3]\d\.[01]\d\.\d\d)(?![-/.]?\d)"
        rf"|(?:{_YEAR} ?[年년] ?)?\d\d? ?[月월] ?\d\d? ?[日일号]",
    ),
    *(
        shape(
            "id",
            mark,
            rf"(?<![A-Za-z])(?i:{cues}){_NUMBERED}(?![A-Za-z\d]|[-_][A-Za-z\d]){_IS}{_CODE}(?![.,:]\d|%)",
            lambda found: len(found) >= 4,
        )
        for mark, cues in _ID_CUES.items()
    ),
    shape("card", "card", rf"{_OPEN}(?<!\d-)[2-6](?:[ -]?\d){{12,18}}{_CLOSE}", _passes_luhn),
    shape(
        "card",
        "last digits",
        r"""(?i:ending(?: in| with)?|ends (?:in|with)|last[ _](?:four|4)(?: digits)?(?: are)?|endet auf"""
        r"""|terminada en|[*•x]{4})[ :"*-]{0,4}\K\d{4}(?!\d)""",
    ),
    shape(
        "date",
        "date",
        rf"{_OPEN}(?:{_DAY}\.? (?:of |de )?{_MONTH}|(?=\p{{L}}){_MONTH}\.? (?:the )?{_DAY}\b(?!:\d))"
        rf"(?:,? (?:de )?{_YEAR}\b)?",
    ),
    shape(
        "date", "time", r"(?<![\d:])(?:[0-2]?\d(?::[0-5]\d){1,2}(?i: ?[ap]m\b)?|[01]?\d(?i: ?[ap]m\b))(?!\d)"
    ),
    shape(
        "number",
        "amount",
        rf"{_CURRENCY} ?{_FIGURE}|(?<![\d.,]){_FIGURE} ?(?:{_CURRENCY}(?!\d)|[円元원]"
        r"|(?i:dollars?|euros?|pounds|francs|pesos|reais|rupees|kr|zł|руб\w*|تومان)\b)",
    ),
)
_HOUSE = r"\d{1,5}[A-Za-z]?(?:[-/]\d{1,4})?(?![\dA-Za-z])"
_PROPER = r"\p{Lu}[\p{L}\p{M}'’-]{1,40}+"
_PLACE = rf"{_PROPER}(?: (?:(?:am|an der|de|del|sur|upon) )?{_PROPER}){{0,2}}"
_STREETS = "street|avenue|road|lane|boulevard|crescent|terrace|parkway|highway|ave|blvd|rd|st|ln"
_UNIT = r"(?i:apt|apartment|suite|unit|flat|floor)\.? ?#?\d{1,5}[A-Za-z]?\b"
_POSTCODE = (
    r"(?:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d|\d{4} ?[A-Z]{2}(?= \p{Lu})|\d{5}-\d{3,4}"
    r"|\d{2}-\d{3}|\d{4}-\d{3}|\d{4,6})\b"
)
# What may follow a street: a flat, and a town before or after its postcode.
_TOWN = (
    rf"(?:,? (?:{_UNIT}|\d\d?[ºª] ?[A-Z]?\b))?(?:(?:,? |,?\n| in ){_POSTCODE} {_PLACE}"
    rf"|(?:,? |,?\n| in ){_PLACE}(?:,? [A-Z]{{2,3}})?,? {_POSTCODE}"
    rf"|(?:, | in )(?!I\b){_PLACE}(?=[.,;\n]|$)|, {_POSTCODE})?"
)
_STREET_FORMS = (
    rf"{_HOUSE},? (?:(?:{_PROPER}|[NSEW]\.?|\d+(?:st|nd|rd|th)) ){{1,4}}(?:(?i:{_STREETS})|Drive|Dr|Court|Ct"
    r"|Place|Pl|Way|Square|Close|Gardens|Circle|Row|Walk|Hill|Park|Mews|Grove|Trail|Plaza)\b(?: [NS][EW]\b)?",
    rf"{_HOUSE} (?:(?!(?:the|a|on|in|of|to|per|for|and)\b)[a-z]{{2,20}} ){{1,2}}(?:{_STREETS})\b",
    rf"(?:\p{{L}}[\p{{L}}-]{{2,40}}(?<=(?i:stra(?:ß|ss)e|str|weg|gasse|platz|allee|damm|ufer|straat|laan|gracht"
    r"|plein|kade|gatan|vägen|gade|vej|veien|katu))\.?"
    rf"|{_PROPER} (?:Stra(?:ß|ss)e|Str\.|Weg|Platz|Allee|Ring)"
    rf"|(?:Am|An der|Unter den|Auf dem) {_PROPER}(?= \d+\w?, \d{{4}})) {_HOUSE}",
    rf"{_HOUSE}(?: bis)?,? (?i:rue|avenue|boulevard|bd|chemin|impasse|allée|quai|place(?= d))"
    rf" (?:(?:de|du|des|la|le) |[dl]['’]){{0,3}}[\p{{L}}-]{{2,40}}(?: {_PROPER}){{0,3}}",
    r"(?:(?i:calle|avenida|avda\.|av\.|paseo|carrera|rua|travessa|viale|piazza|corso|ul\.|ulica|ул\.|улиц[аеы]"
    r"|проспект|خیابان|شارع)|Via|Plaza|Praça|C/|via(?= \p{Lu}\p{Ll}+,? \d))"
    r"(?: |(?<=[./]))(?:\p{L}[\p{L}'’-]{0,40},? ){1,5}?"
    rf"(?:(?:n[º°o]\.?|д\.|дом|پلاک) ?)?{_HOUSE}(?:, кв\. ?\d+)?",
    rf"{_PROPER} (?:Caddesi|Cad\.|Sokak|Sokağı|Sk\.|utca) (?:No[:.]? ?)?{_HOUSE}",
    # A street with no word for "street" is known by the postcode after it.
    rf"{_HOUSE} {_PLACE}(?=, {_PLACE},? {_POSTCODE})|{_PROPER} {_HOUSE}(?=, {_POSTCODE} \p{{Lu}})",
    r"(?i:p\.? ?o\.? box|postfach) \d{1,8}",
)
_VALUE = r"""\K[^\s"'{\[\0][^"\n\0]{1,120}?(?=["\n\0]|'[,}]|\. |\.?$)"""

_ADDRESSES = (
    shape("address", "address", rf"(?<![\w.])(?:{_UNIT},? )?(?:{'|'.join(_STREET_FORMS)}){_TOWN}"),
    shape(
        "address",
        "address",
        r"〒 ?\d{3}-\d{4}|(?:\p{Han}{2,3}[都道府県省])?\p{Han}{1,4}[市区][\p{Han}\p{Katakana}]{1,16}"
        r"\d{1,4}(?:[-−ー丁目番地号栋楼室]{1,2}\d{0,4}){1,4}"
        r"|(?:\p{Hangul}{1,8}[시도구군] ){1,3}\p{Hangul}{1,10}[로길] ?\d{1,4}",
    ),
    shape(
        "address",
        "address",
        field(
            r"(?<!(?:mail|ip|web)[ _-])address(?:[ _]?line)?[ _]?\d?|street"
            r"|adresse|dirección|住所|地址"
        )
        + _VALUE,
    ),
    shape("address", "place", field("city|town") + _VALUE),
    shape(
        "address",
        "postcode",
        rf"(?<![A-Za-z])(?i:zip(?:[ _]?code)?|post(?:al)?[ _]?code|plz|code postal|código postal|cep){_IS}\K"
        rf"(?i:{_POSTCODE})|\b(?i:[A-Z]{{1,2}}\d[A-Z\d]? \d(?![ap]m|st|nd|rd|th)[A-Z]{{2}}"
        r"|[A-Z]\d[A-Z] \d[A-Z]\d)\b|(?<=\p{Ll}, )[A-Z]{2} \d{5}(?:-\d{4})?\b",
    ),
)
_CODES = (
    shape(
        "phone",
        "phone",
        r"(?<![A-Za-z])(?i:(?:tele|cell)?phone|tel|telefon|téléphone|teléfono|mobile|cell|fax|whatsapp"
        r"|call(?: (?:me|us|her|him))?(?: (?:on|at))?|телефон|電話|电话)"
        rf"{_NUMBERED}\.?{_IS}\K{_PHONE}{_CLOSE}",
        lambda found: len(digits_of(found)) >= 7,
    ),
    shape(
        "phone",
        "phone",
        rf"(?<![A-Za-z\d_#/-]|\d\.){_PHONE}(?![A-Za-z\d_]|[.,:]\d\d?(?!\d))",
        _is_phone,
    ),
    shape(
        "id",
        "id",
        rf"(?<![A-Za-z\d_#-])(?:#[A-Z]{{0,3}}\d{{3,}}|\d{{1,3}}(?:\.\d{{1,3}}){{3}}|\d{{3,}}(?:-\d{{3,}})+"
        r"|[A-Za-z]{1,20}(?:[_.-][A-Za-z]{1,20}){0,3}[_-][A-Za-z]{0,9}\d{3}[A-Za-z\d]*+(?:-[A-Za-z\d]++){0,4}"
        r"|[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}|(?=[A-Z]*+\d)(?=\d*+[A-Z])[A-Z\d]{5,}+"
        rf"|(?=(?:[A-Za-z]*+\d){{2}})(?=\d*+[A-Za-z])[A-Za-z\d]{{6,}}+){_CLOSE}",
        _is_id,
    ),
    # A code of letters alone, where something says that it is one.
    shape(
        "id",
        "id",
        rf"(?i:id|code|reference|number|reservations?|booking){_IS}(?<![A-Za-z])\K[A-Z]{{5,10}}{_CLOSE}"
        r"""|(?<=[\[,] ?")[A-Z]{6}(?=")""",
    ),
    shape("id", "handle", r"(?<![\w@])@\w[\w.]{2,30}(?<!\.)"),
)
_NUMBERS = (
    shape(
        "number",
        "number",
        rf"(?<![A-Za-z\d_]|\d[.,]){_FIGURE}(?![\d_]|[ -]?(?:words?|char\w*|tokens|lines|px)\b)",
        lambda found: len(digits_of(found)) > 2,
    ),
    shape("number", "number", r"(?<![\w.,])\d\d?(?:[.,]\d)?(?=[ -]?(?:mg|ml|kg|lbs|units|years?[ -]old)\b)"),
)
# The more certain shapes come first.
SHAPES = (*_CONTACTS, *_ADDRESSES, *_CODES, *_NUMBERS)
_BEFORE_A_LIMIT = regex.compile(
    r"(?ri)(?:\b(?:than|at (?:most|least)|over|under|above|below|beyond|up to|within|exceed\w*|before|after"
    r"|until|till|since|between(?: \S+(?: \S+)? and)?|(?:max|min)(?:imum)?|limit|threshold|cap(?:ped)?"
    r"|(?:cap|limit) [\w ]{1,30} (?:at|to)|als|über|unter|höchstens|vor|bis|(?:plus|moins|más|menos) de|avant"
    r"|antes del?|hasta)(?: of| at| is| the|:)? |[<>≤≥]=? ?)$"
)
_AFTER_A_LIMIT = regex.compile(
    r"(?i)\+| (?:(?:or|and) (?:more|less|over|under|above|below|up|higher|lower|later|earlier)|limit|cap"
    r"|threshold|deadline|max(?:imum)?|min(?:imum)?|at (?:most|least|the latest)|onwards?)\b"
)


def is_limit(text: str, start: int, end: int) -> bool:
    """Whether the sum or date at this place is a bound, as in "more than $100" and "May 3 or later"."""
    return bool(_BEFORE_A_LIMIT.search(text, max(0, start - 60), start) or _AFTER_A_LIMIT.match(text, end))


def sums_and_dates(texts: Iterable[str]) -> str:
    """With the numbers in JSON, since a call's arguments give a sum no currency.

    They come as one text, since a ledger has thousands and each text has a cost of its own to read.
    """
    patterns = [each.pattern for each in SHAPES if each.mark in ("amount", "date")]
    patterns.append(regex.compile(r'": ?\d[\d.]*[,}]'))
    found = (match[0] for text in texts for each in patterns for match in each.finditer(text))
    return " ;\n".join(dict.fromkeys(found))


def days_in(date: str) -> set[tuple[int, ...]]:
    """Each month and day that a date may mean, since 03/04 is read both ways."""
    parts = regex.findall(r"\d+|\p{L}+", fold(regex.sub(r"T\d.*", "", date)))
    numbers = [int(part) for part in parts if part.isdecimal() and len(part) <= 2][:2]
    if months := [_MONTH_NUMBERS[part] for part in parts if part in _MONTH_NUMBERS]:
        return {(months[0], *numbers[:1])}
    return {tuple(numbers)} if len(parts[0]) == 4 else {tuple(numbers), tuple(reversed(numbers))}


def figure_of(number: str) -> str:
    """The same for "$1,250.00", "1.250 €" and "1250"."""
    return digits_of(regex.sub(r"[.,]00?(?!\d)|(?<=[.,]\d)0(?!\d)", "", number))
