"""Marks tests as `slow` and as `database` by where they are and what they use."""

from tests.support.stack import ROOT, Stack

_SLOW_FOLDERS = {"browser", "crash", "fuzz", "live"}
_SLOW_FIXTURES = {"stack", "live_server", "samples"}
# Their processes do other things on PostgreSQL and Redis.
_DATABASE_FOLDERS = {"crash", "ops"}
_DATABASE_FIXTURES = {"db", "transactional_db"}


def mark(item):
    folder, fixtures = item.path.relative_to(ROOT / "tests").parts[0], set(item.fixturenames)
    has_a_stack = "stack" in fixtures or Stack is getattr(item.module, "Stack", None)
    if has_a_stack or folder in _SLOW_FOLDERS or fixtures & _SLOW_FIXTURES:
        item.add_marker("slow")
    touches_it = fixtures & _DATABASE_FIXTURES or item.get_closest_marker("django_db")
    # What a browser adds to the tests of the pages is the same on any database.
    if folder in _DATABASE_FOLDERS or (touches_it and folder != "browser"):
        item.add_marker("database")
