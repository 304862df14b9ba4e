"""Who reads and writes a document."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from agents_app.memory import documents
from agents_app.models import Document, DocumentVersion
from agents_app.sync.mirrors import SYNC
from tests.support.clients import Api
from tests.support.servers import calling
from thrice.core.accounts import services as accounts
from thrice.core.roles import COMMAND_LINE

pytestmark = pytest.mark.database


@pytest.fixture
def bot(db):
    return Api("agent", agent="bot")


@pytest.fixture
def use(api, agent, model, run_task):
    """What a memory tool answers an agent that runs here."""
    api.patch("/agents/writer", memory_tools=True)
    api.post("/agents", slug="editor", provider="loopback", memory_tools=True)

    def use(slug, tool, /, **arguments):
        model.will(calling(tool, **arguments), "Done.")
        run_task(agent=slug)
        return model.requests[-1].last

    return use


def slugs(client, query=""):
    return [each["slug"] for each in client.items(f"/documents?q={query}")]


def test_a_persons_document_starts_locked_and_granted_to_nobody(api, pages):
    assert '<option value="True" selected>' in pages.read("/new/document")
    pages.submit("/new/document", slug="typed", body="Text.", version=0)
    api.put("/documents/put", body="Text.")
    Api("reviewer").post("/documents/appended/append", body="Text.")
    assert [(each["locked"], each["agents"]) for each in api.items("/documents")] == [(True, [])] * 3


def test_a_token_gets_what_its_agent_created_or_was_granted(api, pages, bot):
    bot.put("/documents/own", body="Tea.")
    Api("agent", agent="other").put("/documents/theirs", body="Tea.")
    api.put("/documents/payroll", body="Tea.")
    api.put("/documents/similar", body="Tea.", agents=["bot2", "b_t", "robot"])
    api.put("/documents/handbook", body="Tea.", agents=["*", "other"])
    pages.submit("/new/document", slug="prices", body="Tea.", version=0, agents=["bot", "other"])
    assert slugs(bot) == slugs(bot, "tea") == ["handbook", "own", "prices"]
    assert [each["agents"] for each in bot.items("/documents")] == [["*"], ["bot"], ["bot"]]
    assert slugs(Api("agent", agent="bo_")) == ["handbook"]
    assert slugs(Api("agent")) == ["handbook", "own", "prices", "similar", "theirs"]
    pages.submit("/documents/own/edit", body="Tea.", version=1)
    assert slugs(bot) == ["handbook", "prices"]
    assert [each["details"]["agents"] for each in api.items("/audit?q=document.granted")][:2] == [
        "No agent",
        "bot, other",
    ]


@pytest.mark.parametrize("locked", [True, False])
def test_a_document_that_is_not_granted_answers_as_a_missing_one(api, bot, locked):
    requests = [
        ("GET", "", {}),
        ("PUT", "", {"body": "Mine.", "base_version": 1}),
        ("PUT", "", {"body": "Mine.", "base_version": 7}),
        ("PUT", "", {"body": "Mine.", "locked": True}),
        ("PUT", "", {"body": "Mine.", "agents": ["other"]}),
        ("POST", "/append", {"body": " "}),
        ("POST", "/restore", {"version": 1}),
    ]

    def answers():
        return [bot.refused(method, f"/documents/payroll{path}", **body) for method, path, body in requests]

    missing = answers()
    kept = api.put("/documents/payroll", body="Ada earns 9.", agents=["other"], locked=locked)
    assert answers() == missing
    assert bot.refused("PUT", "/documents/payroll", body="Mine.", base_version=0)[0] == 403
    assert bot.refused("POST", "/documents/payroll/append", body="Mine.")[0] == 403
    assert api.get("/documents/payroll") == kept


def test_only_a_person_grants_and_only_to_slugs(api, bot):
    bot.put("/documents/own", body="Tea.")
    assert bot.put("/documents/own", body="Coffee.", agents=["bot"])["version"] == 2
    for agents in (["*"], ["bot", "other"], []):
        assert bot.refused("PUT", "/documents/own", body="Tea.", agents=agents)[0] == 403
    for agents in (["Not a slug"], ["a,b"], [""], [f"bot-{number}" for number in range(501)]):
        assert api.refused("PUT", "/documents/own", body="Tea.", agents=agents)[0] == 422
    assert api.put("/documents/own", body="Tea.", agents=["x" * 100])["agents"] == ["x" * 100]


def test_restoring_shows_an_agent_nothing_from_before_the_grant(api, bot):
    api.put("/documents/prices", body="Ada pays half.")
    api.put("/documents/prices", body="Tea is 3.", agents=["bot"], locked=False)
    bot.put("/documents/prices", body="Tea is 4.")
    for client in (bot, Api("agent")):
        assert client.refused("POST", "/documents/prices/restore", version=1)[0] == 403
        assert client.post("/documents/prices/restore", version=2)["body"] == "Tea is 3."


def test_a_token_for_all_agents_keeps_what_it_creates_to_itself(bot):
    everyones = Api("agent")
    everyones.put("/documents/log", body="One.")
    everyones.post("/documents/log/append", body="Two.")
    assert everyones.post("/documents/log/restore", version=1)["body"] == "One."
    another, _ = accounts.create_token(COMMAND_LINE, "another", "agent")
    assert (slugs(everyones), slugs(bot), list(documents.find(another.actor))) == (["log"], [], [])


def test_the_memory_tools_follow_the_grants(api, use):
    use("writer", "write_document", name="customers", text="Ada Quill wants a refund.")

    def seen():
        return [
            "Quill" in use("editor", "read_document", name="customers"),
            "customers" in use("editor", "read_document"),
            "Quill" in use("editor", "search_memory", query="wants"),
            "saved" in use("editor", "write_document", name="customers", text="More."),
        ]

    assert "Quill" in use("writer", "read_document", name="customers")
    assert seen() == [False] * 4
    api.put("/documents/customers", body="Ada Quill wants a refund.", agents=["editor", "writer"])
    assert seen() == [True] * 4


def test_the_upgrade_keeps_each_document_with_one_agent_and_locks_those_of_people(api, use):
    def write(slug, *writers):
        for number, writer in enumerate(writers):
            if isinstance(writer, str):
                use(writer, "write_document", name=slug, text=f"Line {number}.")
            else:
                documents.write(writer, slug, f"Line {number}.", append=True, unreviewed=writer == SYNC)
            # As it was when every agent could write any document that nobody had locked.
            Document.objects.update(agents=["*"], locked=False, own_token="")
            DocumentVersion.objects.update(locked=False)

    person = api.token.actor
    limited, unlimited = (
        accounts.create_token(COMMAND_LINE, name, "agent", agent)[0].actor
        for name, agent in (("one", "bot"), ("all", ""))
    )
    write("unread", person)
    write("handbook", person)
    write("synced", SYNC)
    write("calendar", person, "writer")
    write("mixed", person, "writer", limited)
    write("diary", "writer", person)
    write("joint", "writer", "editor")
    write("joint-log", unlimited, "writer")
    write("remote", limited)
    write("log", unlimited)
    write("opened", person, "editor")
    for slug in ("handbook", "calendar"):
        use("editor", "read_document", name=slug)
    api.put("/documents/opened", body="Open.", locked=True)
    api.put("/documents/opened", body="Open.", locked=False)
    Document.objects.update(agents=[])
    DocumentVersion.objects.update(agents=None)

    migration = import_module("agents_app.migrations.0004_grants")
    migration.grant_and_lock(apps, SimpleNamespace(connection=connection))

    upgraded = api.items("/documents")
    assert {each["slug"]: (each["agents"], each["locked"]) for each in upgraded} == {
        "unread": ([], True),
        "handbook": (["editor"], True),
        "synced": ([], True),
        "calendar": (["writer"], True),
        "mixed": ([], True),
        "diary": (["writer"], False),
        "joint": ([], False),
        "joint-log": ([], False),
        "remote": (["bot"], False),
        "log": ([], False),
        "opened": (["editor"], False),
    }
    assert [each.slug for each in documents.find(unlimited, "log")] == ["log"]
    assert [api.put(f"/documents/{each['slug']}", body=each["body"]) for each in upgraded] == upgraded
