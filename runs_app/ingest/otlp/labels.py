"""A trace's labels: its session, user, tags and metadata, and the `thrice.*` attributes.

Each span and resource gives its own, and those of the outermost span decide.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from runs_app.ingest.otlp.dialogue import parsed, unquoted
from runs_app.ingest.otlp.wire import Attributes
from runs_app.runs import messages
from runs_app.runs.blocks import as_object, as_text, first
from runs_app.runs.records import RunRecord, task_key_for
from runs_app.runs.scores import as_scale
from thrice.core.errors import Invalid
from thrice.core.fields import MAX_TAG_LENGTH, MAX_TAGS, parse_tags
from thrice.core.redaction import mask_identifier, mask_secrets

Labels = dict[str, Any]
# The label of a span whose file has scores outside 0 to 1.
IN_DOUBT = "score_in_doubt"
_OWN = ("agent", "task", "task_key", "tags", "output", "score", "score_scale", "receipt", "session", "user")
_OWN_BY_KEY = {f"thrice.{name}": name for name in _OWN}
_SESSIONS = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_USERS = ("langfuse.user.id", "user.id", "enduser.id", "enduser.pseudo.id")
_TAGS = ("tag.tags", "langfuse.trace.tags", "langsmith.span.tags", "logfire.tags")
# Attributes that are kept as metadata, and their names there.
_KEPT = {
    **{name: name for name in ("service.version", "deployment.environment", "deployment.environment.name")},
    **{f"langfuse.{name}": name for name in ("release", "version", "environment")},
    "ai.telemetry.functionId": "functionId",
}
# Each holds an object, or begins the names of its entries.
_METADATA = (
    *("metadata", "langfuse.trace.metadata", "traceloop.association.properties"),
    *("ai.telemetry.metadata", "ai.settings.context", "thrice.metadata"),
)
# An inner span adds its model's settings to these, so only the outermost span's are the run's.
_SPANS_METADATA = ("langsmith.metadata", "langfuse.observation.metadata")
_ENTRY = re.compile(rf"({'|'.join(map(re.escape, _METADATA + _SPANS_METADATA))})(?:\.(.+))?")
# Entries of metadata that name the session, the user and the tags.
_SESSION_ENTRIES = (
    *("session_id", "sessionId", "langfuse_session_id", "conversation_id", "conversationId"),
    *("thread_id", "threadId", "group_id", "chat_id", "chatId"),
)
_USER_ENTRIES = ("user_id", "userId", "langfuse_user_id")
_TAG_ENTRIES = ("tags", "langfuse_tags")
# What LangChain, LangGraph, LangSmith and Logfire note for themselves.
_INTERNAL = ("ls_", "lc_", "langgraph_", "checkpoint_", "is_langchain_root", "LANGSMITH_", "LANGCHAIN_", "__")
_INTERNAL_TAG = re.compile("seq:step:|graph:step:|map:key:|langsmith:|LLM$")
_READ = (*_OWN_BY_KEY, *_SESSIONS, *_USERS, *_TAGS, *_KEPT, *_METADATA, *_SPANS_METADATA, "agent_trace_id")
_IS_READ = re.compile("|".join(map(re.escape, _READ))).match


def read(attributes: Attributes, place: str) -> Labels:
    """The masked labels of a "span" or a "resource"."""
    given = {name: attributes[name] for name in filter(_IS_READ, attributes)}
    if not given:
        return {}
    shared, own = _metadata(given)
    entries = (own or {}) | shared
    sessions = [*map(given.get, _SESSIONS), *map(entries.get, _SESSION_ENTRIES)]
    if "agent_trace_id" in given:
        # Logfire's span for a trace of the OpenAI Agents SDK.
        sessions.append(attributes.get("group_id"))
    if "pydantic_ai.all_messages" in attributes:
        # It makes up a conversation id for a run that was given none.
        sessions.append(sessions.pop(0))
    found = {name: given.get(key) for key, name in _OWN_BY_KEY.items()} | {
        f"{place}_session": _first_id(sessions),
        f"{place}_user": _first_id([*map(given.get, _USERS), *map(entries.get, _USER_ENTRIES)]),
        f"{place}_tags": _tags([*map(given.get, _TAGS), *map(entries.get, _TAG_ENTRIES)]) or None,
        f"{place}_metadata": shared or None,
        "outermost_metadata": own,
    }
    return mask_secrets(
        {
            name: mask_identifier(value)
            if name.endswith(("task_key", "session", "user")) and isinstance(value, str)
            else value
            for name, value in found.items()
            if value not in (None, "")
        }
    )


def merged(outermost_first: Sequence[Labels]) -> Labels:
    found: Labels = {}
    metadata: dict[str, Any] = {}
    for labels in filter(None, reversed(outermost_first)):
        found |= labels
        metadata |= labels.get("span_metadata", {})
    outer = found.get("resource_metadata", {}) | found.get("outermost_metadata", {})
    return found | {"metadata": outer | metadata}


def apply(labels: Labels, record: RunRecord) -> None:
    """One that cannot be used is noted on the run, which is still kept."""
    record.session = messages.as_id(first(labels, "session", "span_session", "resource_session"))
    record.user = messages.as_id(first(labels, "user", "span_user", "resource_user"))
    said_already = dict.fromkeys(_SESSION_ENTRIES, record.session) | dict.fromkeys(_USER_ENTRIES, record.user)
    record.metadata = {
        name: value
        for name, value in labels["metadata"].items()
        if name not in _TAG_ENTRIES and not (name in said_already and said_already[name] == as_text(value))
    }
    if "receipt" in labels:
        record.extra["receipt"] = messages.as_key(labels["receipt"])
    attempt = record.attempts[0]
    attempt.in_doubt = IN_DOUBT in labels
    for name in sorted(labels.keys() & {"task_key", "tags", "score", "score_scale"}):
        try:
            if name == "task_key":
                record.task_key = task_key_for(record.task, messages.as_key(labels[name]), record.session)
            elif name == "tags":
                record.tags = parse_tags(_listed(labels[name]))
            elif name == "score":
                attempt.score = messages.as_score(labels[name])
                attempt.scale = messages.scale_of(labels[name])
            elif not attempt.scale:
                # If the scale cannot be read, neither can the score.
                attempt.in_doubt = True
                attempt.scale = as_scale(labels[name])
        except Invalid as error:
            record.extra[f"thrice.{name} was not used"] = error.message
    _add_tags(record, [*labels.get("span_tags", ()), *labels.get("resource_tags", ())])


def _metadata(given: Attributes) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """The entries that hold for the whole trace, and those of this span alone if it has a place for them."""
    shared = {name: given[key] for key, name in _KEPT.items() if key in given}
    own: dict[str, Any] | None = None
    for key, value in given.items():
        if not (found := _ENTRY.fullmatch(key)):
            continue
        if found[2]:
            entries = {found[2]: unquoted(value) if key.startswith("langfuse") else value}
        else:
            entries = as_object(parsed(value))
        kept = {n: each for n, each in entries.items() if each is not None and not n.startswith(_INTERNAL)}
        if found[1] in _SPANS_METADATA:
            own = own or {}
            own |= kept
        else:
            shared |= kept
    return shared, own


def _first_id(given: Iterable[Any]) -> str:
    return next(filter(None, map(messages.as_id, given)), "")


def _listed(given: Any) -> list[str]:
    tags = parsed(given)
    return [as_text(tag) for tag in (tags if isinstance(tags, list) else [tags])]


def _tags(given: Iterable[Any]) -> list[str]:
    tags = (tag.strip() for each in given if each for text in _listed(each) for tag in text.split(","))
    return [tag for tag in dict.fromkeys(tags) if tag and not _INTERNAL_TAG.match(tag)]


def _add_tags(record: RunRecord, tags: list[str]) -> None:
    """A framework's tags were not chosen with Thrice's limits in mind, so as many are kept as fit."""
    for tag in tags[: 5 * MAX_TAGS]:
        with suppress(Invalid):
            record.tags = parse_tags([*record.tags, tag])
            tags.remove(tag)
    if tags:
        limit = f"Tags over the limit of {MAX_TAGS}, of {MAX_TAG_LENGTH} characters each"
        record.extra[limit] = ", ".join(tags)
