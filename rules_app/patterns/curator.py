"""Keeps patterns, conflicts and repeats up to date. One worker does it at a time."""

import threading
import time
from datetime import timedelta

from django.db import transaction

from rules_app.language.encoders import EncoderUnavailable
from rules_app.models import Evidence, Pattern, RuleReading
from rules_app.patterns import counts, intake, recent_failures
from rules_app.patterns.grouping import grouper
from rules_app.patterns.grouping.embeddings import EncoderChoice
from rules_app.rules import comparisons
from thrice.core import clock, locks, processes, set_aside, workspace
from thrice.core.models import Loop

_READ_WITH = "vectors_read_with"
# Raise it when the method changes. Whatever nobody has touched is then grouped and compared again.
_METHOD = "method 2"
_DRAFTED_WITH = "drafts_worded_with"
# Raise it when drafts are worded in another way. Every undecided pattern is then drafted again.
_WORDING = "wording 2"
_RECOUNT_ALL_EVERY = timedelta(minutes=1)


class Curator:
    def __init__(self, model: str = "") -> None:
        """`model` stands in for `THRICE_EMBEDDING_MODEL`."""
        self._encoder = EncoderChoice(model)
        self._grouper = grouper.Grouper()
        self._in_this_process = threading.Lock()
        self._recount_all_at = 0.0

    def catch_up(self) -> None:
        """Works until nothing is left. The model is fetched and loaded only once there is work for it."""
        if not self._in_this_process.acquire(blocking=False):
            return
        try:
            self._recount()
            self._examine_runs()
            while not processes.stopping.is_set() and self._has_work() and self._work():
                pass
            recent_failures.refresh()
        finally:
            self._in_this_process.release()

    def _recount(self) -> None:
        """Follows the latest reviews. Now and then it follows all, in case one was slow to be committed."""
        if time.monotonic() < self._recount_all_at:
            counts.retally_reviewed(clock.now() - _RECOUNT_ALL_EVERY)
        else:
            counts.retally_reviewed()
            counts.retally_in_background(Pattern.objects.filter(pk__in=set_aside.due(Loop.COUNTS, Pattern)))
            self._redraft()
            self._recount_all_at = time.monotonic() + _RECOUNT_ALL_EVERY.total_seconds()

    def _redraft(self) -> None:
        if workspace.get(_DRAFTED_WITH) != _WORDING:
            counts.retally_in_background(Pattern.objects.filter(status__in=Pattern.UNDECIDED, measured=False))
            workspace.put(_DRAFTED_WITH, _WORDING)

    def _examine_runs(self) -> None:
        """Most runs show no mistake, so looking at them is no reason to load the model."""
        if not intake.new_runs().exists():
            return
        with locks.kept_alive("curating") as held:
            while held and not processes.stopping.is_set() and not self._has_work():
                with transaction.atomic():
                    if not (held() and intake.take(grouper.BATCH)):
                        return

    def _has_work(self) -> bool:
        return intake.any_evidence_ungrouped() or comparisons.waiting() or self._outdated()

    def _outdated(self) -> bool:
        return not self._is_read_as_wanted() and (
            Evidence.objects.filter(outcome=None).exists() or RuleReading.objects.exists()
        )

    def _is_read_as_wanted(self) -> bool:
        """While n-grams only stand in, what a model grouped by the current method is left as it is."""
        stamp = workspace.get(_READ_WITH) or ""
        return stamp.endswith(_METHOD) if self._encoder.resting else stamp == self._stamp()

    def _work(self) -> bool:
        """Groups and compares what is waiting. Returns whether to start again, because the encoder failed."""
        encoder = self._encoder()
        with locks.kept_alive("curating") as held:
            if held is None:
                return False

            def renew() -> bool:
                return held() and not processes.stopping.is_set()

            standing_in = self._encoder.resting
            self._note_encoder()
            try:
                self._grouper.group_all(encoder, renew, standing_in=standing_in)
                comparisons.compare_all(encoder, renew)
            except EncoderUnavailable as error:
                self._encoder.failed(error)
                return True
        return False

    @transaction.atomic
    def _note_encoder(self) -> None:
        if not self._is_read_as_wanted():
            grouper.group_again()
            comparisons.compare_again()
        workspace.put(_READ_WITH, self._stamp())

    def _stamp(self) -> str:
        return f"{'a stand-in' if self._encoder.resting else self._encoder.wanted}, {_METHOD}"
