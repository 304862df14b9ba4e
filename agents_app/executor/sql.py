"""The two statements that every step of every run commits, written by hand.

Both run under SQLite's write lock, for which all of a worker's threads queue. The ORM takes several times as
long to build them as the database takes to run them, which `make bench ARGS=throughput` shows.
"""

from typing import Any

from django.db import connection

from runs_app.models import Run

# The database's clock, as `Now()` reads it, and that time plus a number of seconds.
# On SQLite a lease is never shortened, since `leases.prolonged` may have lengthened it.
_CLOCKS = {
    "sqlite": (
        "STRFTIME('%%Y-%%m-%%d %%H:%%M:%%f', 'NOW')",
        "MAX(lease_until, STRFTIME('%%Y-%%m-%%d %%H:%%M:%%f', 'NOW', %s || ' seconds'))",
    ),
    "postgresql": ("STATEMENT_TIMESTAMP()", "STATEMENT_TIMESTAMP() + make_interval(secs => %s)"),
}


def renew_lease(run_id: int, fence: int, seconds: float, strikes: int | None = None) -> bool:
    """Extends a lease that still holds, and says whether it did. `strikes` is set if it is given."""
    now, later = _CLOCKS[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE agents_app_execution SET lease_until = {later}, strikes = COALESCE(%s, strikes) "
            f"WHERE run_id = %s AND fence = %s AND lease_until > {now}",
            [seconds, strikes, run_id, fence],
        )
        return bool(cursor.rowcount)


def update_run(run_id: int, changed: dict[str, Any]) -> None:
    fields: list[Any] = [Run._meta.get_field(name) for name in changed]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    values = [field.get_db_prep_save(changed[field.name], connection) for field in fields]
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE runs_app_run SET {columns} WHERE id = %s", [*values, run_id])
