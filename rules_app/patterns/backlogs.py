"""The reflections and the runs that grouping has yet to reach."""

from rules_app.models import Evidence, Examination
from runs_app.models import Reflection, Run
from thrice.core.derived.backlogs import Backlog, Entry


class UngroupedReflection(Entry):
    class Meta:
        managed = False
        db_table = "derived_ungrouped"


class UnexaminedRun(Entry):
    class Meta:
        managed = False
        db_table = "derived_unexamined"


def _not_in(model: type[Evidence | Examination | Reflection], column: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM {model._meta.db_table} WHERE {column} = {{row}}.id)"


REFLECTIONS = Backlog(UngroupedReflection, Reflection, ["id"], _not_in(Evidence, "reflection_id"))
RUNS = Backlog(
    UnexaminedRun,
    Run,
    ["source", "status", "tool_calls"],
    "{row}.source IN ('reported', 'imported') AND {row}.status IN ('failed', 'unscored') "
    f"AND {{row}}.tool_calls > 0 AND {_not_in(Examination, 'run_id')} AND {_not_in(Reflection, 'run_id')}",
)
