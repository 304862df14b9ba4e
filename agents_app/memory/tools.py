"""The built-in tools of an agent that has `memory_tools` on."""

from collections.abc import Callable
from typing import Any

from agents_app.memory import copies, documents, notes, search
from agents_app.models import Agent
from agents_app.playbooks import excerpts
from agents_app.tools.built_in import BuiltIn
from rules_app.corrections import services as corrections
from rules_app.delivery.selectors import READ_DOCUMENT, SEARCH_MEMORY
from rules_app.language import sections
from runs_app.failures.advice import is_empty_advice
from runs_app.models import Run
from thrice.core.errors import Conflict, Invalid

Handler = Callable[[Agent, Run, dict[str, Any]], str]
TOOLS: list[BuiltIn] = []
WRITE_DOCUMENT = "write_document"
_MOST_LESSONS = 3
_MOST_LISTED = 100


def _tool(
    name: str, description: str, required: list[str], /, *, writes: bool = False, **types: str
) -> Callable[[Handler], Handler]:
    schema = {"properties": {each: {"type": kind} for each, kind in types.items()}}
    schema_and_required = schema | {"required": required} if required else schema

    def add(handler: Handler) -> Handler:
        TOOLS.append(
            BuiltIn(
                name, description, schema_and_required, handler, lambda agent, _: agent.memory_tools, writes
            )
        )
        return handler

    return add


@_tool(
    "take_note",
    "Note a fact for your later runs of today and tomorrow. Set `lasting` if it will hold for much longer.",
    ["text"],
    writes=True,
    text="string",
    lasting="boolean",
)
def _take_note(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    notes.take(agent.actor, agent.slug, given["text"], run=run, lasting=given.get("lasting", False))
    return "Noted."


@_tool(
    READ_DOCUMENT,
    "Read a shared document, or with no name list them. Of a long one, ask for a section or give a query.",
    [],
    name="string",
    query="string",
    section="integer",
)
def _read_document(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    if not given.get("name"):
        return _catalogue(agent)
    document = documents.of_agent(agent.slug).filter(slug=notes.one_line(given["name"])).first()
    if document is None:
        raise Invalid(f"There is no document of that name. {_catalogue(agent)}")
    text = document.body
    if len(excerpts.look_up(text)) < len(sections.split(text)):
        text = excerpts.read(text, given.get("query", ""), int(given.get("section", 0)))
    saved = f"{document}, version {document.version}, saved {document.updated_at:%Y-%m-%d %H:%M} UTC"
    return f"{saved} by {document.updated_by}:\n\n{copies.withhold(text, agent.slug)}"


@_tool(
    WRITE_DOCUMENT,
    "Add text at the end of a shared document, or create one. To replace all of its text, read it first "
    "and give the version that you read as `replace_version`.",
    ["name", "text"],
    writes=True,
    name="string",
    text="string",
    replace_version="integer",
)
def _write_document(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    base = given.get("replace_version")
    document = documents.write(
        agent.actor,
        given["name"],
        given["text"],
        base_version=base,
        append=base is None,
        run=run,
    )
    return f"{document} is saved as version {document.version}."


@_tool(
    SEARCH_MEMORY,
    "Search the shared documents, your long-term memory, your notes and your earlier runs.",
    ["query"],
    query="string",
)
def _search(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    return search.search(run, given["query"])


@_tool(
    "propose_lesson",
    "Propose one general, imperative sentence as a rule. A person decides once three tasks have shown it.",
    ["lesson"],
    writes=True,
    lesson="string",
)
def _propose_lesson(agent: Agent, run: Run, given: dict[str, Any]) -> str:
    lesson, proposed = notes.one_line(given["lesson"]), run.corrections.filter(by_person=False)
    if is_empty_advice(lesson):
        raise Invalid("Name something to do differently.", "lesson")
    if not proposed.filter(note=lesson).exists():
        if proposed.count() >= _MOST_LESSONS:
            raise Conflict(f"A run may propose {_MOST_LESSONS} lessons at most.")
        corrections.correct(agent.actor, run, lesson, step=run.steps.count())
    return "It is kept as evidence for a pattern. It is not a rule unless a person approves it."


def _catalogue(agent: Agent) -> str:
    latest = documents.of_agent(agent.slug).order_by("-updated_at").values_list("slug", flat=True)
    names, more = sorted(latest[:_MOST_LISTED]), latest.count() - _MOST_LISTED
    rest = f" Search for the other {more}." if more > 0 else ""
    return f"The documents are: {', '.join(names)}.{rest}" if names else "There are no documents yet."
