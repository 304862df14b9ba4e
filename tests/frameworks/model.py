"""A loopback model for real frameworks: OpenAI's Chat Completions, Responses and embeddings.

It calls `track` when it is asked where a parcel is, and otherwise answers from a script. Each call uses
1,000 tokens of input, 800 of them cached, and 100 of output: $0.0025 at GPT-4o's prices.
"""

import json
import uuid

from tests.support.servers import Response, Server

MODEL = "gpt-4o-2024-08-06"
ANSWERS = {
    "Where is parcel 7?": "Parcel 7 is in Lyon.",
    "When will it come?": "On Friday.",
    "Thank you.": "You are welcome.",
}
_ARGUMENTS = '{"parcel":7}'


def server():
    return Server(_answer)


def _answer(request):
    body = request.body
    if request.path.endswith("/embeddings"):
        data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.5]}]
        return _json({"model": body["model"], "data": data, "usage": {"prompt_tokens": 3, "total_tokens": 3}})
    said = body.get("messages") or body["input"]
    asked = json.dumps([each for each in said if each.get("role") == "user"][-1])
    text = next(answer for question, answer in ANSWERS.items() if question in asked)
    if "json_schema" in json.dumps([body.get("response_format"), body.get("text")]):
        text = '{"city":"Lyon"}'
    elif body.get("tools") and "Where" in asked and said[-1].get("role") == "user":
        text = None
    return (_completion if "messages" in body else _response)(text, body)


def _completion(text, body):
    call = {"id": _id("call"), "type": "function", "function": {"name": "track", "arguments": _ARGUMENTS}}
    message = {"role": "assistant", "content": text} | ({} if text else {"tool_calls": [call | {"index": 0}]})
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
    whole = {"id": _id("chatcmpl"), "created": 1, "model": MODEL, "usage": usage | {"total_tokens": 1100}}
    choice = {"index": 0, "finish_reason": "stop" if text else "tool_calls"}
    if not body.get("stream"):
        return _json(whole | {"object": "chat.completion", "choices": [choice | {"message": message}]})
    chunk = whole | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return Response(events, headers={"Content-Type": "text/event-stream"})


def _response(text, body):
    words = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "role": "assistant", "content": words}
    call = {"type": "function_call", "call_id": _id("call"), "name": "track", "arguments": _ARGUMENTS}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    usage["input_tokens_details"] = {"cached_tokens": 800, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return _json(
        {"id": _id("resp"), "object": "response", "created_at": 1, "status": "completed", "model": MODEL}
        | {"output": [(message if text else call) | {"id": _id("item"), "status": "completed"}]}
        | {"usage": usage, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        | {"instructions": body.get("instructions")}
    )


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:8]}"


def _json(body):
    return Response(body, headers={"Content-Type": "application/json"})
