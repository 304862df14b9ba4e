from dataclasses import asdict
from typing import Any

import pydantic
from ninja import Field, Schema

from runs_app.ingest import imports
from runs_app.ingest.files import detection, previews
from runs_app.ingest.files.columns import Choices, Role
from runs_app.ingest.files.labels import Meaning
from runs_app.runs.scores import as_scale
from thrice.core.api import Body, Router
from thrice.core.errors import Invalid
from thrice.core.pages import Request
from thrice.core.queue import wake
from thrice.core.roles import Right
from thrice.core.text import checked_slug

router = Router()


class RunFileIn(Body):
    agent: str
    text: str | None = Field(None, description="The contents of a file of JSON or JSON Lines.")
    csv: str | None = None
    xlsx: pydantic.Base64Bytes | None = None
    name: str = Field("", max_length=500, description="The file's path. Cursor's names its session.")
    score_scale: list[pydantic.FiniteFloat] | None = Field(None, description="As in [1, 5].")
    columns: dict[str, Role] = Field({}, description="What a table's columns are, by their titles.")
    labels: dict[str, Meaning] = Field({}, description="What a table's labels mean.")
    no_header: bool = False
    dry_run: bool = Field(False, description="Stores nothing, and only shows how a table would be read.")


class RunColumnOut(Schema):
    name: str
    role: Role
    samples: list[str]


class LabelOut(Schema):
    label: str
    rows: int = Field(description="Among the table's first 1,000.")
    meaning: Meaning | None


class RunImportOut(Schema):
    added: int
    extended: int
    grown: int
    known: int
    rejected: int
    comments: int
    problems: list[str]
    warnings: list[str]
    columns: list[RunColumnOut]
    labels: list[LabelOut]


@router.route("POST", "/runs/import", Right.IMPORT, RunImportOut, keyed=False)
def import_runs(request: Request, body: RunFileIn) -> Any:
    """Imports one file of runs, in any format. Sending it again adds nothing."""
    checked_slug(body.agent)
    given = {kind: each for kind in ("text", "csv", "xlsx") if (each := getattr(body, kind)) is not None}
    if len(given) != 1:
        raise Invalid("Give one of `text`, `csv` and `xlsx`.")
    [(kind, contents)] = given.items()
    data = contents if kind == "xlsx" else contents.encode()
    name = body.name or "file"
    name = name if kind == "text" or name.endswith(f".{kind}") else f"{name}.{kind}"
    file = detection.File(name, len(data), lambda: data)
    choices, scale = Choices.of(body.model_dump()), as_scale(body.score_scale)
    table = detection.first_table(file, choices, scale)
    if body.dry_run:
        tally = imports.Tally(problems=[table.refusal] if table and table.refusal else [])
    else:
        tally = imports.import_runs(request.actor, body.agent, [file], scale=scale, choices=choices)
        if tally.handled == tally.rejected:
            raise Invalid(f"Nothing was imported. {' '.join(tally.problems[:3])}")
        wake("rules.group")
    preview = table and previews.of(table, choices, scale)
    return asdict(tally) | {name: getattr(preview, name, []) for name in ("columns", "labels")}
