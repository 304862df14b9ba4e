"""Items of OpenAI's Responses API as chat messages. Codex and the Agents SDKs keep their histories in them.

There, a turn's reasoning, words and calls are separate items, and a tool that OpenAI runs has its call and
its result in one.
"""

import re
from typing import Any

from runs_app.runs.blocks import as_list, as_object, as_text, first
from runs_app.runs.records import StepRecord

Message = dict[str, Any]
_CALL = re.compile(r"\w{1,60}_call|program")
_RESULT = re.compile(r"\w{1,60}_(?:output|call_result)|tool_result")
# By the type of a call that is never followed by an item with its result, where it holds that result.
_HOSTED = {
    "web_search_call": "results",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
    "image_generation_call": "result",
    "mcp_call": "output",
    "hosted_tool_call": "output",
}
# The fields that hold the arguments of a built-in tool which has no `arguments`.
_OWN_ARGUMENTS = ("code", "queries", "revised_prompt", "actions")
_NOTICES = {
    "compaction": "The conversation was compacted.",
    "compaction_summary": "The conversation was compacted.",
    "compaction_trigger": "The conversation was to be compacted.",
    "item_reference": "An earlier item, which only OpenAI holds: {id}",
    "additional_tools": "More tools were offered.",
    "mcp_list_tools": "The tools of {server_label} were listed. {error}",
    "mcp_approval_request": "Approval was asked for {name}({arguments}).",
    "mcp_approval_response": "The answer to the request for approval was {approve}. {reason}",
}


def is_item(value: Any) -> bool:
    """Whether it is an item other than a message, which is read as any chat message is."""
    kind = value.get("type") if isinstance(value, dict) else None
    if not isinstance(kind, str) or (value.get("role") and value.get("content")):
        return False
    return kind == "reasoning" or kind in _NOTICES or bool(_CALL.fullmatch(kind) or _RESULT.fullmatch(kind))


def as_messages(item: Message) -> list[Message]:
    kind = item["type"]
    if kind == "reasoning":
        return [{"role": "assistant", "reasoning": _reasoning(item)}]
    if kind in _NOTICES:
        said = re.sub(r"\{(\w+)\}", lambda field: as_text(item.get(field[1])), _NOTICES[kind])
        return [{"role": "notice", "content": said.strip()}]
    call_id = first(item, "call_id", "callId", "id")
    if _RESULT.fullmatch(kind):
        return [_result(item, call_id, first(item, "output", "result", "tools", "content"))]
    call = {
        "id": call_id,
        "name": item.get("name") or as_object(item.get("function")).get("name") or kind.removesuffix("_call"),
        "arguments": _arguments(item),
    }
    calling: Message = {"role": "assistant", "tool_calls": [call]}
    return [calling, _result(item, call_id, _hosted_output(item))] if kind in _HOSTED else [calling]


def join(turn: StepRecord, step: StepRecord) -> bool:
    """Adds the step to the one before it, if the model wrote both in one turn."""
    if turn.kind != "assistant" or step.kind != "assistant" or (turn.text and step.text):
        return False
    if "reasoning" in step.data and (turn.text or "calls" in turn.data):
        return False
    turn.text = turn.text or step.text
    for name, value in step.data.items():
        if name not in turn.data:
            turn.data[name] = value
        else:
            turn.data[name] += f"\n{value}" if isinstance(value, str) else value
    return True


def _reasoning(item: Message) -> str:
    """The full text if there is one, else the summary. What is encrypted cannot be read."""
    parts = as_list(item.get("content")) or as_list(item.get("summary"))
    return "\n".join(filter(None, (as_text(as_object(part).get("text")) for part in parts)))


def _arguments(item: Message) -> Any:
    own = {name: item[name] for name in _OWN_ARGUMENTS if item.get(name)}
    if item["type"] == "image_generation_call":
        return own
    given = first(item, "arguments", "input", "action", "operation")
    if isinstance(given, dict) and "action" in item:
        return {name: value for name, value in given.items() if value is not None and name != "sources"}
    return own if given is None else given


def _hosted_output(item: Message) -> Any:
    output = item.get(_HOSTED[item["type"]]) or as_object(item.get("action")).get("sources")
    if output and item["type"] == "image_generation_call":
        url = f"data:image/{as_text(item.get('output_format')) or 'png'};base64,{as_text(output)}"
        return [{"type": "input_image", "image_url": url}]
    return output


def _result(item: Message, call_id: Any, output: Any) -> Message:
    held = as_object(output)
    failed = bool(item.get("error")) or item.get("status") == "failed" or held.get("success") is False
    if held.get("type") in ("text", "input_text", "computer_screenshot"):
        output = [held]
    elif held.keys() == {"content", "success"}:
        output = held["content"]
    elif item["type"] == "shell_call_output" and (runs := [as_object(each) for each in as_list(output)]):
        failed = any(as_object(each.get("outcome")).get("exit_code") != 0 for each in runs)
        output = "\n".join(
            as_text(each[name]) for each in runs for name in ("stdout", "stderr") if each.get(name)
        )
    return {
        "role": "tool",
        "tool_call_id": call_id,
        "content": item.get("error") or output,
        "is_error": failed,
    }
