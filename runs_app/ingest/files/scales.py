"""Settles the scale of a file's scores. In a file that also has a 4, a 1 is no full mark."""

import math

from runs_app.ingest.files.traces import TraceRecord
from runs_app.ingest.otlp.labels import IN_DOUBT
from runs_app.runs.records import SCALE, RunRecord
from runs_app.runs.scores import UNIT, Scale


class Scores:
    """Every record of the file is first `note`d, and only then `settle`d.

    `rated` is for a table's labels, which people gave.
    """

    def __init__(self, scale: Scale | None, *, rated: bool = False) -> None:
        self._scale, self._off, self._least, self._most = scale, 0, math.inf, -math.inf
        self._may_be_stars = rated and not scale

    @property
    def _are_stars(self) -> bool:
        """Marks that stop at 3 could as well be out of 3."""
        return self._may_be_stars and self._most >= 4

    def note(self, record: RunRecord) -> None:
        if (score := record.bare_score) is not None:
            self._may_be_stars &= score in (1, 2, 3, 4, 5)
            self._off += (self._scale or UNIT).share(score) is None
            self._least, self._most = min(self._least, score), max(self._most, score)

    def settle(self, record: RunRecord) -> RunRecord:
        """Gives the scale to a score that has none."""
        scale = Scale(1, 5) if self._are_stars else self._scale
        if (scale or self._off) and record.bare_score is not None:
            last = record.attempts[-1]
            last.scale, last.in_doubt = scale, True
            if scale:
                record.extra[SCALE] = str(scale)
            # A trace is put together again from its spans.
            for span in record.members if isinstance(record, TraceRecord) else []:
                if "score" in span.labels:
                    span.labels |= {SCALE: str(scale)} if scale else {IN_DOUBT: True}
        return record

    @property
    def warning(self) -> str:
        """Empty unless scores cannot be used, or their scale was guessed."""
        if not self._off:
            return ""
        if self._are_stars:
            return (
                "Its ratings were read on a scale of 1 to 5, where 3 and more is a pass. If that is wrong, "
                "import it again with the scale. The command takes it as --score-scale."
            )
        found = f"Its scores run from {self._least:g} to {self._most:g}"
        if self._scale:
            return f"{found}, so those outside {self._scale} were not used: {self._off:,}."
        return (
            f"{found}, and their scale is unknown, so none was used. "
            "Import it again with the scale, such as 1-5. The command takes it as --score-scale."
        )
