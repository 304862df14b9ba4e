"""The examples of a workspace from before they needed confirming."""

import lzma
import sqlite3
from contextlib import closing

from tests.ops.test_backups import succeeds
from tests.ops.test_releases import RELEASES

TASK = "Marta Kowalczyk of 14 Elm Street asks where her parcel is."
ANSWER = "Sorry, Marta Kowalczyk. It is on its way to 14 Elm Street."


def test_stored_examples_wait_once_with_their_particulars_replaced(stack):
    old = stack.folder / "old"
    old.write_bytes(lzma.decompress(RELEASES[0].read_bytes()))
    with closing(sqlite3.connect(old)) as database, database:
        stored = database.execute(
            "SELECT e.id, r.id, r.agent FROM rules_app_example e JOIN rules_app_correction c "
            "ON c.id = e.correction_id JOIN runs_app_run r ON r.id = c.run_id WHERE NOT e.dropped"
        ).fetchall()
        pk, run, agent = stored[0]
        database.execute("UPDATE runs_app_run SET task = ? WHERE id = ?", [TASK, run])
        database.execute("UPDATE rules_app_example SET task = ?, output = ? WHERE id = ?", [TASK, ANSWER, pk])
    if stack.environment.get("DATABASE_URL"):
        succeeds(stack.run("restore", old))
    else:
        stack.environment["DATABASE_URL"] = f"sqlite:///{old}"
    stack.web()

    items = stack.get("/inbox?kind=example")["items"]
    assert sorted(item["agent"] for item in items) == sorted(agent for *_, agent in stored)
    assert "Sorry, [name]. It is on its way to [address]." in [item["title"] for item in items]
    assert stack.get(f"/examples/{pk}").items() >= {"output": ANSWER, "status": "dropped"}.items()
    assert stack.get(f"/agents/{agent}/context")["examples"] == []

    stack.post("/inbox/decide", items=[item["key"] for item in items], action="approve")
    prompt = stack.get(f"/agents/{agent}/context?task=Who asks where her parcel is?")["prompt"]
    assert ("Sorry, [name]." in prompt, "Marta" in prompt, "Elm" in prompt) == (True, False, False)
