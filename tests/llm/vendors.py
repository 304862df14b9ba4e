"""What each API's answers look like, and short ways to ask."""

from tests.support.servers import Response, completion
from thrice.llm import calls
from thrice.llm.chat import Message, ModelRequest, ModelSettings, ToolSpec

LOOKUP = ToolSpec("lookup", "Finds an order.", {"type": "object", "properties": {"id": {"type": "integer"}}})


def message(*blocks, stop_reason="end_turn", **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    usage = {"input_tokens": 10, "output_tokens": 5}
    return {"role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage} | fields


def response(*items, status="completed", **fields):
    output = [said(item) if isinstance(item, str) else item for item in items]
    return {"status": status, "output": output, "usage": {"input_tokens": 10, "output_tokens": 5}} | fields


def said(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": content,
    } | fields


def function_call(id="call_a", name="lookup", arguments="{}", **fields):
    return {
        "type": "function_call",
        "id": f"fc_{id}",
        "call_id": id,
        "name": name,
        "arguments": arguments,
    } | fields


VENDORS = {"openai": completion, "responses": response, "anthropic": message}


def tool_use(id="toolu_1", **arguments):
    return {"type": "tool_use", "id": id, "name": "lookup", "input": arguments}


def tool_call(id="call_a", arguments="{}", **extras):
    return {"id": id, "type": "function", "function": {"name": "lookup", "arguments": arguments}, **extras}


def error(status, text="It went wrong.", headers=None, **details):
    return Response({"error": {"message": text, **details}}, status, headers or {})


def ask(provider, *messages, waits=None, tries=calls.TRIES, tools=(), purpose="act", **settings):
    """Calls the model. Waits are noted and not sat out."""
    request = ModelRequest(
        list(messages) or [Message("user", "Hi")], purpose, ModelSettings(**settings), tools
    )
    return calls.complete(provider, request, tries=tries, wait=([] if waits is None else waits).append)


def as_turn(reply):
    return Message("assistant", reply.text, reply.calls, raw=reply.raw)
