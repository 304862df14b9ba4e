from agents_app.memory import long_term
from agents_app.models import Note


def test_an_edit_begun_before_an_erasure_cannot_bring_a_memory_entry_back(api, agent, run_task):
    run = run_task("Tell Ada Quill that she owes 40 euros.")
    entry = long_term.propose(Note.objects.get(run=run["id"]), "It came up twice.")
    address = f"/memory/entries/{entry.pk}"
    api.post(f"/runs/{run['id']}/erase")
    api.post(f"/runs/{run['id']}/erase")
    assert (
        api.refused("PATCH", address, text=entry.text, status="active", base_version=entry.version)[0] == 409
    )
    versions = api.items(f"{address}/versions")
    assert (len(versions), "Quill" in str(versions)) == (2, False)
