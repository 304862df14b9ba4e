"""Brings one file and what it stands for into step, going by which has changed since they last agreed."""

import re

from django.db import transaction

from agents_app.models import SyncedFile
from agents_app.sync.disk import Disk, digest, text_of
from agents_app.sync.mirrors import Event, Mirror
from rules_app.rule_files.formats import marked
from thrice.core import erasures
from thrice.core.errors import Invalid, Refusal
from thrice.core.redaction import masked, original, secrets_in
from thrice.core.text import encoding_warnings

Side = SyncedFile.Side
WRITTEN = "Written."
_UNMERGED = re.compile(r"(?m)^<{7} (?:.*\n)+?={7}\n(?:.*\n)*?>{7} ")


def reconcile(disk: Disk, mirror: Mirror, state: SyncedFile, keep: str = "") -> list[Event]:
    """`keep` settles a conflict. What goes wrong with this file stops no other."""
    pair = _Pair(disk, mirror, state)
    try:
        pair.reconcile(keep)
    except erasures.Overtaken:
        pair.events += reconcile(disk, mirror, state, keep)
    except Refusal as refusal:
        pair.events.append(Event("problem", mirror.path, _explained(refusal)))
    return pair.events


def _explained(refusal: Refusal) -> str:
    return f"Rename it. {refusal.message}" if refusal.field == "slug" else refusal.message


def _set_aside(copy: str) -> str:
    return (
        "Its edits were not read, because it may still hold words that have been erased. "
        f"Take what you need from {copy}, and then delete that."
    )


class _Pair:
    def __init__(self, disk: Disk, mirror: Mirror, state: SyncedFile) -> None:
        self.disk, self.mirror, self.state = disk, mirror, state
        self.events: list[Event] = []
        self.data: bytes | None = None
        self.watch = erasures.Watch()

    def reconcile(self, keep: str) -> None:
        mirror, state = self.mirror, self.state
        self.erasure = erasures.latest()
        self.after_erasure = state.erasure != self.erasure
        if mirror.archived and state.basis == mirror.basis and not (self.after_erasure or state.conflict):
            return
        mirror.load()
        self.events += [Event("remark", mirror.path, said) for said in mirror.left_out]
        self.data = self.disk.read(mirror.path)
        theirs, ours = self._theirs(), mirror.text
        if theirs is not None and ours is not None and digest(theirs) == digest(ours):
            self._agree(theirs)
        elif theirs is not None and self._was_erased():
            self._delete(theirs)
        elif theirs is None or not theirs.strip():
            self._write("Missing or empty, and written again." if state.digest else WRITTEN)
        elif digest(theirs) == state.digest or (not state.digest and mirror.once_said(theirs)):
            self._write(WRITTEN)
        else:
            seen = original(state.file_text), state.thrice_text
            decided = state.keep if seen == (theirs, ours or "") else ""
            self._edited(theirs, keep or decided)

    def _theirs(self) -> str | None:
        text = None if self.data is None else text_of(self.data)
        if text is None or not self.mirror.marks:
            return text
        span = marked.locate(text, self.mirror.marks)
        return text[span[0] : span[1]] if span else None

    def _changed_here(self) -> bool:
        return self.mirror.text is not None and digest(self.mirror.text) != self.state.digest

    def _was_erased(self) -> bool:
        """Thrice had a document or playbook of this name, and an erasure has taken it or its name."""
        named = self.mirror.read_back and not self.mirror.merges
        return named and self.after_erasure and bool(self.state.digest) and self.mirror.text is None

    def _delete(self, theirs: str) -> None:
        """The event leaves out the path, which may hold what was erased."""
        said = "A file was deleted, since its name was erased."
        if digest(theirs) != self.state.digest:
            said += f" {_set_aside(self.disk.keep_copy('erased.md', self.data or b''))}"
        self.disk.delete(self.mirror.path)
        with transaction.atomic():
            self.state.delete()
        self.events.append(Event("remark", "", said))

    def _may_hold_erased_words(self) -> bool:
        """In an edited file, nothing tells the words that a person typed from those that were erased."""
        state = self.state
        outdated = state.conflict or (state.digest and digest(self.mirror.text or "") != state.digest)
        return self.after_erasure and bool(outdated) and not self.mirror.appended

    def _edited(self, theirs: str, keep: str) -> None:
        mirror = self.mirror
        if self._may_hold_erased_words():
            copy = self.disk.keep_copy(mirror.path, self.data or b"")
            self._write(WRITTEN)
            self.events.append(Event("remark", mirror.path, _set_aside(copy)))
        elif keep == Side.THRICE:
            self._write(f"Written. What it said is in {self.disk.keep_copy(mirror.path, self.data or b'')}.")
        elif self._changed_here() and not mirror.merges and not (keep and mirror.read_back):
            unrelated = "It differs from what Thrice has, and the two have never been synced."
            self._conflict(theirs, "It has changed on both sides." if self.state.digest else unrelated)
        elif not mirror.read_back:
            # A file that Thrice never wrote, and has nothing for, is somebody else's.
            if self.state.pk:
                self._record(basis=mirror.basis)
                self.events.append(Event("remark", mirror.path, "It was edited, and is not read back."))
        elif _UNMERGED.search(theirs) and not _UNMERGED.search(mirror.text or ""):
            raise Invalid("It has the marks of an unfinished merge, and was not read.")
        else:
            self._take(theirs, insist=keep == Side.FILE)

    def _take(self, theirs: str, *, insist: bool) -> None:
        mirror = self.mirror
        basis = None if self.after_erasure and mirror.appended else self.state.basis
        # Together, so that a crash cannot have the same edit taken twice.
        with transaction.atomic():
            self.watch.check()
            taken = mirror.take(theirs, basis, insist=insist)
            if taken.partly and not taken.conflict:
                taken.remarks.append(f"It is kept as {self.disk.keep_copy(mirror.path, self.data or b'')}.")
            mirror.load()
            if not taken.conflict:
                self._agree(theirs)
        self.events += [Event("read", mirror.path, message) for message in taken.done]
        remarks = [*taken.remarks, *encoding_warnings(self.data or b"")]
        if secrets_in(masked(theirs)):
            remarks.append("It holds what looks like a secret, which Thrice writes as [masked].")
        self.events += [Event("remark", mirror.path, message) for message in remarks]
        if taken.conflict:
            self._conflict(theirs, taken.conflict.strip())
        elif digest(mirror.text or "") != digest(theirs):
            self._write(WRITTEN)

    def _write(self, message: str) -> None:
        text, marks = self.mirror.text, self.mirror.marks
        if text is None and not (self.data and (self.mirror.merges or not self.mirror.read_back)):
            return
        text = text or ""
        if text and not text.endswith("\n"):
            # So that a line appended to the file is a line of its own.
            text += "\n"
        data = marked.put(self.data or b"", text, marks) if marks else text.encode()
        self.watch.check()
        self.disk.write(self.mirror.path, data, replacing=self.data)
        self._agree(text)
        self.events.append(Event("written", self.mirror.path, message))

    def _agree(self, theirs: str) -> None:
        settled = dict.fromkeys(("conflict", "file_text", "thrice_text", "keep"), "")
        in_step = digest(theirs) == digest(self.mirror.text or "")
        self._record(
            digest=digest(theirs), basis=self.mirror.basis if in_step else self.state.basis, **settled
        )

    def _conflict(self, theirs: str, why: str) -> None:
        ours = self.mirror.text or ""
        with transaction.atomic():
            self.watch.check()
            self._record(
                conflict=why, file_text=theirs, thrice_text=ours, read_back=self.mirror.read_back, keep=""
            )
        self.events.append(Event("conflict", self.mirror.path, why))

    def _record(self, **values: object) -> None:
        values |= {"path": self.mirror.path, "erasure": self.erasure}
        changed = [
            name for name, value in values.items() if original(getattr(self.state, name)) != original(value)
        ]
        for name in changed:
            setattr(self.state, name, values[name])
        if changed:
            with transaction.atomic():
                self.state.save(update_fields=changed if self.state.pk else None)
