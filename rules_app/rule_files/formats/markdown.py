"""Finds the rules in Markdown as people write it."""

import re
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from rules_app.rule_files.formats import entries, labels, stamps, statements, tables, wording
from rules_app.rule_files.formats.found import GENERAL, FileRule, Reading
from rules_app.rule_files.formats.labels import Role
from rules_app.rule_files.formats.outline import Block, Section, outline, with_lists_flush, without_tags

_RETIRED = re.compile(r"(?:retired|deprecated|obsolete|superseded|rejected|pruned)(?: (?:rules|lessons))?")
_NAMES_THE_FILE = re.compile(
    r"rules|lessons|learnings|instructions|guide|napkin|memory|\.md|agents|claude", re.I
)
_NAMES_A_LOG = re.compile(r"learn|lessons|napkin", re.I)
_ON_KEEPING = re.compile(
    r"\b(?:purpose|rules|lessons|learnings|corrections|entries|this file|reglas|regeln)\b", re.I
)
# Headings of sections that say how the file is kept, and so hold no rules.
_UPKEEP = re.compile(
    r"table of contents|toc|how to use(?: this (?:file|document|log))?"
    r"|about this (?:file|document)|(?:update|maintenance|curation) (?:protocol|rules)|pending promotions"
    r"|(?:entry|lesson|rule) (?:template|schema|format)|template for new \w+"
    r"|(?:rules for writing|when to (?:write|add)|how to add)(?: a)?(?: new)? (?:lessons?|entry|entries)"
)
# These are as often a category of rules, so what is under them decides.
_RECORD = re.compile(r"change ?log|licen[sc]e")
_FORM = re.compile(r"template|format|usage")
_OF_ENTRIES = re.compile(
    r"\[YYYY|\b(?:(?:each|every|new|per) (?:entry|lesson)|this file)\b|Rule\W{0,2}:", re.I
)
_ALERT = re.compile(
    r"\[!(?:IMPORTANT|WARNING|CAUTION)\]\s*|(?=\W*(?:important|critical|rule|never|always)\b)", re.I
)
_CHECKBOX = re.compile(r"^\[[ xX]\]\s+")
_COMMENT = re.compile(r" ?<!--(?:(?!<!--).)*?-->$", re.S)
_LONGEST_PREFIX, _LONGEST_FOLD = 100, 3000
# A shorter text is a few rules, however it is laid out.
_SHORTEST_PROSE = 1200


def read(text: str, reading: Reading, globs: list[str], *, is_whole: bool = True) -> None:
    """Adds to `reading`. `is_whole` is false if `<rule>` blocks were taken out of the text before."""
    root = outline(with_lists_flush(without_tags(text)))
    tops = [section for section in root.walk() if section.level == 1]
    listless = all(block.kind != "item" for section in root.walk() for block in section.blocks)
    terse = is_whole and listless and len(text.strip()) < _SHORTEST_PROSE
    reader = _Reader(reading, tops[0] if len(tops) == 1 else None, terse)
    reader.section(root, FileRule("", globs=globs))
    reading.title = _plain(tops[0].title) if tops else ""
    reading.mostly_prose = reader.prose > max(_SHORTEST_PROSE, reader.listed)


def _plain(title: str) -> str:
    return re.sub(r"\*\*|^\d+(?:\.\d+)*\.? |[:：]\W{0,8}$", "", title).strip()


@dataclass
class _Reader:
    reading: Reading
    # The heading of the whole file.
    top: Section | None
    # The file is a few sentences and no list. Each sentence is then a rule, whatever its language or mood.
    terse: bool
    # How many characters are in paragraphs and examples, and how many in lists and entries.
    prose: int = 0
    listed: int = 0

    def section(self, section: Section, base: FileRule, above: str = "") -> None:
        entry, below = entries.of_section(section)
        name = _plain(entry.title)
        words = " ".join(re.findall(r"\w+", name.lower().partition(" (")[0]))
        if _is_upkeep(words, section) or _RETIRED.fullmatch(words):
            reason = statements.WITHDRAWN if _RETIRED.fullmatch(words) else "About the file itself"
            self.reading.skip(section.line, section.title, f"{reason}, with all under this heading")
            return
        names_the_file = not section.level or (section is self.top and bool(_NAMES_THE_FILE.search(name)))
        if names_the_file:
            entry, below = entries.entry("", section.line, section.blocks), section.sections
        inner = replace(base, written_date=entry.written_date or base.written_date)
        if entry.stands_alone and (entry.having(*labels.STATING) or not (names_the_file or below)):
            self.listed += sum(len(block.source) for each in section.walk() for block in each.blocks)
            entries.read(entry, base, self.reading)
        elif entry.title and not below and section is not self.top and _is_titled_rule(section, name, above):
            self.prose += sum(len(block.source) for block in section.blocks)
            rule = replace(inner, line=section.line)
            body = statements.lines_of(section.blocks, rule, self.reading)
            self.reading.rules.append(replace(rule, text=statements.titled(name, "\n".join(body))))
        else:
            if entry.title and not entry.written_date:
                inner.category = name or GENERAL
            blocks = list(statements.separate(section.blocks))
            if names_the_file and _NAMES_A_LOG.search(name) and not self.terse:
                blocks = self.past_preamble(blocks)
            self.blocks(blocks, inner, name if entry.title else "")
            below = section.sections
        for each in below:
            self.section(each, inner, "" if section is self.top else name)

    def past_preamble(self, blocks: list[Block]) -> list[Block]:
        """A log of lessons starts by saying how it is kept."""
        while blocks and blocks[0].kind == "paragraph" and _ON_KEEPING.search(blocks[0].text):
            self.reading.skip(blocks[0].line, blocks[0].text, "About the file itself")
            blocks = blocks[1:]
        return blocks

    def blocks(self, blocks: list[Block], base: FileRule, heading: str) -> None:
        runs = [
            list(run) for _, run in groupby(blocks, lambda each: "list" if each.kind == "item" else id(each))
        ]
        lead, before = "", 0
        for run, following in pairwise([*runs, []]):
            block = run[0]
            if block.kind == "item":
                self.items(run, base, lead, heading)
            elif block.kind == "table" and tables.read_markdown(block.rows, base, self.reading):
                self.listed += len(block.source)
            elif following and following[0].kind == "item" and _introduces(block):
                lead = self.lead_in(block, base)
                continue
            elif block.kind == "code" and self.finishes_a_rule(block, before):
                self.reading.rules[-1].text += f" `{block.text}`"
            else:
                self.prose += len(block.source)
                if not statements.set_aside(block, self.reading):
                    self.paragraph(block, base)
            lead, before = "", block.line

    def finishes_a_rule(self, code: Block, before: int) -> bool:
        last = self.reading.rules[-1] if self.reading.rules else None
        return bool(last and last.line == before and statements.is_command_for(last.text, code))

    def lead_in(self, block: Block, base: FileRule) -> str:
        """The sentence that introduces a list. Any before it are read for themselves."""
        *earlier, lead = re.split(r"(?<=[a-z)`][.!?]) (?=[A-Z])", wording.unwrapped(block.text))
        if earlier:
            self.paragraph(replace(block, text=" ".join(earlier)), base)
        self.prose += len(block.source)
        self.reading.skip(block.line, lead, "Introduces a list")
        return wording.unemphasised(lead)

    def items(self, items: list[Block], base: FileRule, lead: str, heading: str) -> None:
        self.listed += sum(len(item.source) for item in items)
        if labels.role_of(lead) is Role.EXAMPLE or wording.is_about_the_file(lead):
            reason = "About the file itself" if wording.is_about_the_file(lead) else statements.EXAMPLE
            for item in items:
                self.reading.skip(item.line, item.whole, reason)
            return
        if stamp := stamps.take(lead)[0]:
            base, lead = replace(base, written_date=stamp), stamps.take(lead)[1]
        prefix = lead if lead and _depend_on(lead, items) else ""
        if len(prefix) > _LONGEST_PREFIX and sum(len(item.source) for item in items) < _LONGEST_FOLD:
            self.item(Block("item", items[0].line, prefix, children=items), base)
            return
        if lead and not prefix and wording.is_name(lead) and not wording.instructs(lead):
            base = replace(base, category=_plain(lead) or base.category)
        warns = wording.warns(heading)
        for item in items:
            warning = warns and wording.needs_its_warning(item.text, heading)
            self.item(item, base, prefix or (heading if warning else ""))

    def item(self, item: Block, base: FileRule, prefix: str = "") -> None:
        first, *rest = statements.opened(item)
        text = _COMMENT.sub("", _CHECKBOX.sub("", wording.unwrapped(first.text)))
        stamp, text = stamps.take(text)
        text = wording.without_number(text)
        if not stamp:
            stamp, text = stamps.take(text)
        text = wording.unemphasised(text)
        rule = replace(base, line=item.line, written_date=stamp or base.written_date)
        field = labels.labelled(text)
        as_entry = entries.entry("", item.line, [replace(first, text=text), *rest])
        if reason := _no_rule(text, field if not stamp else None, rest):
            self.reading.skip(item.line, item.source, reason)
        elif len(prefix) > _LONGEST_FOLD and not stamp:
            self.reading.skip(item.line, item.source, "What introduces it is too long to be part of a rule")
        elif rest and as_entry.having(Role.RULE) and len(as_entry.fields) > 1:
            entries.read(as_entry, rule, self.reading)
        elif _groups(text, rest):
            for child in rest:
                self.item(child, replace(rule, category=_plain(text) or base.category))
        elif len(item.source) > _LONGEST_FOLD and len(rest) > 1 and all(each.kind == "item" for each in rest):
            for child in rest:
                self.item(child, rule, text)
        else:
            if field and field.role is Role.RULE and field.value:
                text = field.value
            if rest and statements.is_command_for(text, rest[0]):
                text += f" `{rest.pop(0).text}`"
            text = "\n".join([text, *statements.lines_of(rest, rule, self.reading)]).strip()
            self.reading.rules.append(replace(rule, text=statements.titled("" if stamp else prefix, text)))

    def paragraph(self, block: Block, base: FileRule) -> None:
        text = block.text
        if block.kind == "quote":
            if not (alert := _ALERT.match(text)):
                self.reading.skip(block.line, text, "A quotation")
                return
            text = text[alert.end() :]
        lines = text.split("\n")
        if len(lines) > 1 and lines[0] != wording.unemphasised(lines[0]):
            base = replace(base, written_date=stamps.take(lines[0])[0] or base.written_date)
        for number, sentence in enumerate(lines if _one_to_a_line(lines) else [wording.unwrapped(text)]):
            field = labels.labelled(sentence)
            reason = _no_rule(sentence, field, []) or (
                wording.is_about_the_file(sentence) and "About the file itself"
            )
            if field and field.role is Role.RULE and field.value:
                sentence = field.value
            elif not (
                reason or wording.instructs(sentence) or (self.terse and not wording.describes(sentence))
            ):
                reason = "Prose with no instruction in it"
            if reason:
                self.reading.skip(block.line + number, sentence, reason)
            else:
                stamp, sentence = stamps.take(wording.unemphasised(sentence))
                rule = replace(base, text=sentence, line=block.line + number)
                self.reading.rules.append(replace(rule, written_date=stamp or base.written_date))


def _is_upkeep(heading: str, section: Section) -> bool:
    """Whether a section is about the file, as opposed to the work."""
    texts = (block.whole for each in section.walk() for block in each.blocks)
    if _RECORD.fullmatch(heading):
        # "Add dark mode" in a log of changes has a date or a version above or before it.
        logged = bool(section.sections)
        return not any(
            wording.instructs(text) and (wording.takes_a_side(text) or not (logged or stamps.take(text)[0]))
            for text in texts
        )
    if _FORM.fullmatch(heading):
        return any(_OF_ENTRIES.search(text) and not stamps.take(text)[0] for text in texts)
    return bool(_UPKEEP.fullmatch(heading))


def _is_titled_rule(section: Section, title: str, above: str) -> bool:
    """Whether a heading and the prose under it are one rule, as opposed to a category and its rules."""
    if any(each.kind in ("item", "table") for each in statements.separate(section.blocks)):
        return False
    paragraphs = [each.text for each in section.blocks if each.kind == "paragraph"]
    if sum(map(len, paragraphs)) > _SHORTEST_PROSE or any(map(wording.is_placeholder, paragraphs)):
        return False
    if wording.instructs(title) and (wording.takes_a_side(title) or not title.istitle()) and " " in title:
        return bool(paragraphs) or len(title.split()) > 2
    if paragraphs and (
        re.match(r"[\[#(]?\d", section.title) or re.search(r"(?i)\b(?:rules|lessons|learnings)$", above)
    ):
        return True
    single = len(paragraphs) == 1 and not _one_to_a_line(paragraphs[0].split("\n"))
    return single and wording.instructs(paragraphs[0]) and bool(above or not wording.is_name(title))


def _introduces(block: Block) -> bool:
    text = wording.unemphasised(block.text)
    field = labels.labelled(text)
    names = wording.is_name(text) and not (field and field.value and field.role is not Role.UNKNOWN)
    return block.kind == "paragraph" and (text.endswith((":", "：")) or names)


def _depend_on(lead: str, items: list[Block]) -> bool:
    """Whether the items would lose their meaning without the sentence that introduces them."""
    if wording.is_condition(lead) or wording.warns(lead):
        return True
    if re.search(r"(?i)\b(?:rules|guidelines|conventions|instructions)\W*$", lead):
        return False
    fragments = sum(
        item.text[:1].islower()
        or (item.text.isascii() and wording.is_name(item.text) and not wording.instructs(item.text))
        for item in items
    )
    return lead.endswith(":") and fragments * 2 > len(items)


def _groups(text: str, nested: list[Block]) -> bool:
    """Whether an item is only a date or a category for those nested in it."""
    if not nested or any(each.kind != "item" or labels.labelled(each.text) for each in nested):
        return False
    stamped = all(stamps.take(each.text)[0] for each in nested)
    names = wording.is_name(text) and not (text.endswith((":", "：")) or wording.instructs(text))
    return (
        stamped
        or not text
        or (names and not wording.is_condition(text) and not _depend_on(f"{text}:", nested))
    )


def _no_rule(text: str, field: labels.Labelled | None, nested: list[Block]) -> str:
    """Why the text is no rule, or "" if it may be one."""
    says_more = any(each.kind in ("item", "paragraph") for each in nested)
    if re.fullmatch(r"~~.*~~.*", text) or any(
        statements.withdraws(labels.labelled(each.text)) for each in nested
    ):
        return statements.WITHDRAWN
    if field and field.role is Role.EXAMPLE:
        return statements.EXAMPLE
    if says_more and any(labels.role_of(each.text.partition(":")[0]) in labels.STATING for each in nested):
        return ""
    if field and statements.is_metadata(field):
        return "Metadata"
    if says_more:
        return ""
    if wording.is_pointer(text):
        return "Points to another file, which is not followed. Import that one too"
    if wording.is_placeholder(text):
        return "A placeholder"
    bare = wording.unemphasised(text)
    is_label = bare.endswith((":", "：")) and wording.is_name(bare)
    return "Only a label" if is_label and not (wording.instructs(bare) and bare.count(" ") > 2) else ""


def _one_to_a_line(lines: list[str]) -> bool:
    """Whether each line is a sentence of its own, as opposed to part of a wrapped one."""
    return len(lines) > 1 and all(
        not after[:1].islower()
        and (before.endswith((".", "!", "。")) or (after[:1].isupper() and wording.instructs(after[:20])))
        for before, after in pairwise(lines)
    )
