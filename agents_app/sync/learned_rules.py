"""`memory/learned-rules.md`. It shows the rules in force, and no edit to it changes them: each is a draft."""

from typing import Any

from agents_app.models import FileDraft
from agents_app.sync import rule_edits
from agents_app.sync.mirrors import SYNC, Mirror, Taken
from rules_app.models import Rule, RuleVersion
from rules_app.rule_files import exports, matches, previews
from rules_app.rule_files.formats import marked, reader, writer
from rules_app.rule_files.formats.found import GENERAL, FileRule
from rules_app.rules import services as rules
from thrice.core.changes import Content
from thrice.core.errors import Invalid, TooLarge
from thrice.core.text import shorten

PATH = "memory/learned-rules.md"
_WORDS = ("text", "heading", "category")
_MOST_DRAFTS = 500


def _words(rule: FileRule) -> Content:
    return {name: getattr(rule, name) for name in _WORDS} | {"category": shorten(rule.category, 100)}


class RulesFile(Mirror):
    path = PATH
    merges = True

    def __init__(self, folder: str) -> None:
        self.source = f"{folder}/{PATH}"

    def load(self) -> None:
        found = exports.in_force()
        self.text = writer.write([exports.for_file(rule) for rule in found], writer.LEARNED_RULES)
        self.left_out = exports.left_out()
        self.basis = [[rule.pk, rule.version] for rule in found]

    def take(self, edited: str, basis: Any, *, insist: bool) -> Taken:
        versions, found = _versions(basis or []), reader.read(edited, PATH)
        if basis is None and not (self.basis or insist) and (foreign := _never_here(edited)):
            return Taken(
                conflict=f"It was written by another workspace, and this one, which has no rule in force, "
                f"never had {foreign:,} of its rules. Check THRICE_HOME and DATABASE_URL. "
                "Keeping the file makes drafts of them."
            )
        written = writer.write([exports.for_file(each.rule, each) for each in versions], writer.LEARNED_RULES)
        before = reader.read(written).rules
        if len({rule.text for rule in found.rules} - {rule.text for rule in before}) > _MOST_DRAFTS:
            raise TooLarge(f"It has over {_MOST_DRAFTS} new rules. Add those with `thrice import rules`.")
        if not marked.names_its_headings(found.text):
            _keep_mere_categories(found.rules, before)
        _keep_typed_headings(found.rules, before)
        edits = rule_edits.compare(before, found.rules)
        remarks = [f"Line {each.line} was not read. {each.reason}." for each in found.skipped]
        taken = Taken(remarks=remarks + found.warnings, partly=bool(remarks))
        lines = [*edits.changed.items(), *((None, rule) for rule in edits.added)]
        for at, rule in lines:
            try:
                previews.check(rule)
                if at is None:
                    self._add(rule, taken, ever_synced=basis is not None)
                else:
                    self._edit(versions[at], before[at], rule, taken, insist=insist)
            except Invalid as error:
                taken.partly = True
                taken.remarks.append(f"Line {rule.line} was not read. {error}")
        for gone in (versions[at].rule for at in edits.missing):
            if gone.status == Rule.Status.ACTIVE:
                taken.remarks.append(f"Rule {gone.pk} was taken out, and stays active. Retire it in Thrice.")
        return taken

    def _edit(
        self, base: RuleVersion, before: FileRule, after: FileRule, taken: Taken, *, insist: bool
    ) -> None:
        """Takes only the fields that were edited, so that the draft keeps every other as the rule has it."""
        rule, was = base.rule, _words(before) | matches.settings_of(before)
        edits = {name: value for name, value in _words(after).items() if value != was[name]}
        edits |= matches.edits(was, after)
        if after.date not in (None, before.date) or (after.stated and after.learned != before.learned):
            taken.partly = True
            taken.remarks.append(f"Line {after.line}: A rule's date and origin are not read back.")
        if before.stated and not after.stated:
            taken.remarks.append(
                f"Line {after.line} has lost its comment, and rule {rule.pk} keeps its settings. "
                "To clear them, write <!-- thrice {} --> there."
            )
        edits = {name: value for name, value in edits.items() if value != rule.wording[name]}
        if not edits:
            return
        active = rule.status == Rule.Status.ACTIVE
        if insist or (active and all(rule.wording[name] == base.wording[name] for name in edits)):
            self._draft(after, rule.wording | edits, rule if active else None, taken)
        else:
            taken.conflict += f"Rule {rule.pk} has changed in Thrice and on line {after.line}. "

    def _add(self, rule: FileRule, taken: Taken, *, ever_synced: bool) -> None:
        # A file that was never synced may be an old export, so what a rule once said is no news.
        former = [] if ever_synced else RuleVersion.objects.filter(text=rule.text)
        if all(matches.edits(matches.settings_of(each), rule) for each in former):
            self._draft(rule, _words(rule) | matches.settings_of(rule), None, taken)

    def _draft(self, line: FileRule, content: Content, replaces: Rule | None, taken: Taken) -> None:
        alike = Rule.objects.filter(**{name: content[name] for name in ("text", "heading", "agent")})
        for same in alike.exclude(file_draft__applied=True):
            if same.wording == content if replaces else not matches.edits(matches.settings_of(same), line):
                state = "a draft" if same.status == Rule.Status.DRAFT else same.status
                taken.remarks.append(f"Line {line.line} is already rule {same.pk}, which is {state}.")
                return
        draft = rules.create_rule(SYNC, status=Rule.Status.DRAFT, date=line.date, **content)
        version = replaces.version if replaces else 0
        FileDraft.objects.create(draft=draft, replaces=replaces, base_version=version, source=self.source)
        what = f"An edit of rule {replaces.pk}" if replaces else "A new rule"
        taken.done.append(f"{what} waits in the inbox as draft {draft.pk}.")


def _keep_mere_categories(rules: list[FileRule], before: list[FileRule]) -> None:
    """Where the file does not say which categories are headings, the rules that it was written from do."""
    headed = {rule.category for rule in before if rule.heading == rule.category}
    bare = {rule.text for rule in before if not rule.heading}
    mere = {rule.category for rule in before if not rule.heading} - headed
    for rule in rules:
        if rule.heading == rule.category and (rule.category in mere or rule.text in bare):
            rule.heading = ""


def _keep_typed_headings(rules: list[FileRule], before: list[FileRule]) -> None:
    """Under a heading that Thrice did not write as a mere category, a rule keeps that heading."""
    categories = {GENERAL, *(rule.category for rule in before if rule.heading != rule.category)}
    known = {rule.text for rule in before if not rule.heading}
    for rule in rules:
        if not (rule.heading or rule.category in categories or rule.text in known):
            rule.heading = rule.category


def _never_here(text: str) -> int:
    """How many rules in the file's marked block this workspace has never had."""
    exported = {rule.text for rule in reader.read(marked.split(text)[0]).rules}
    return len(exported.difference(RuleVersion.objects.values_list("text", flat=True)))


def _versions(basis: list[list[int]]) -> list[RuleVersion]:
    found = {(each.rule_id, each.number): each for each in RuleVersion.objects.select_related("rule")}
    return [found[pk, number] for pk, number in basis]
