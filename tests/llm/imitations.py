"""Answers for a loopback `Server` that refuse what the real servers refuse.

Each model calls the first tool on offer until it has `rounds` results since the last question, then answers.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field

from tests.llm.vendors import error, function_call, message, response
from tests.support.servers import completion
from thrice.core.text import shared_start

COMBINATORS = {"anyOf", "oneOf", "allOf"}


def _digest(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _chat(body, rounds, **fields):
    roles = [turn["role"] for turn in body["messages"]]
    if not body.get("tools") or roles[::-1][: roles[::-1].index("user")].count("tool") >= rounds:
        return completion("Done.", **fields)
    function = {"name": body["tools"][0]["function"]["name"], "arguments": f'{{"text": "{len(roles)}"}}'}
    call = {"id": f"call_{len(roles)}", "type": "function", "function": function}
    return completion("", "tool_calls", tool_calls=[call], **fields)


@dataclass
class OpenAI:
    on_chat: bool = True
    reasons: bool = True
    organisation: str = "first"
    rounds: int = 1

    def __call__(self, request):
        body = request.body
        if request.path.endswith("/responses"):
            return self._refusal(body) or self._response(body)
        if not self.on_chat:
            return error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
        if "max_tokens" in body:
            return error(
                400, "'max_tokens' is not supported. Use 'max_completion_tokens'.", param="max_tokens"
            )
        if body.get("tools") and body.get("reasoning_effort") != "none":
            said = "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
            return error(400, said + "To use function tools, use /v1/responses.", param="reasoning_effort")
        return _chat(body, self.rounds)

    def _refusal(self, body):
        for name in body.keys() & {"messages", "max_tokens", "reasoning_effort", "response_format", "seed"}:
            return error(400, f"Unknown parameter: '{name}'.", param=name)
        if body.get("include") and not self.reasons:
            return error(400, "Encrypted content is not supported with this model.", param="include")
        for tool in body.get("tools", []):
            schema = tool["parameters"]
            if schema.get("type") != "object" or schema.keys() & {*COMBINATORS, "enum", "not"}:
                return error(400, "Invalid schema for function.", param="tools[0].parameters")
        items = body["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            if item.get("type") == "reasoning" and item.get("encrypted_content") != self.organisation:
                return error(400, f"The encrypted content for item {item['id']} could not be verified.")
            if (item.get("type") == "reasoning") != (
                self.reasons and following.get("id", "")[:2] in ("fc", "ms")
            ):
                return error(400, "An item was provided without the one that it requires.", param="input")
        asked, answered = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        return asked != answered and error(400, "No tool output found for function call.", param="input")

    def _response(self, body):
        items, number = body["input"], len(body["input"])
        thought = {
            "type": "reasoning",
            "id": f"rs_{number}",
            "summary": [],
            "encrypted_content": self.organisation,
        }
        thoughts = [thought] if self.reasons else []
        if not body.get("tools") or sum("output" in item for item in items) >= self.rounds:
            return response(*thoughts, "Done.")
        return response(
            *thoughts, function_call(f"c{number}", body["tools"][0]["name"], f'{{"text": "{number}"}}')
        )


@dataclass
class Claude:
    thinks: int = 6000
    longest: int = 128_000
    rounds: int = 1

    def __call__(self, request):
        body = json.loads(request.raw, object_hook=lambda each: each | {"cache_control": None})
        if body["max_tokens"] > self.longest:
            return error(400, f"max_tokens: {body['max_tokens']} > {self.longest}, which is the maximum.")
        if any(tool["input_schema"].keys() & COMBINATORS for tool in body.get("tools", [])):
            return error(
                400, "tools.0.custom.input_schema: does not support oneOf, allOf, or anyOf at the top level"
            )
        turns = body["messages"]
        for at, turn in enumerate(turns):
            if turn["content"][0].get("signature") not in (None, self._signature(body, at)):
                said = (
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
                )
                return error(400, f"messages.{at}.content.0: {said}")
        thought = {"type": "thinking", "thinking": "", "signature": self._signature(body, len(turns))}
        if body["max_tokens"] <= self.thinks:
            usage = {"input_tokens": 10, "output_tokens": body["max_tokens"]}
            return message(thought, stop_reason="max_tokens", usage=usage)
        if not body.get("tools") or len(turns) // 2 >= self.rounds:
            return message(thought, '{"score": 9}' if "score" in str(turns) else "Done.")
        call = {"type": "tool_use", "id": f"toolu_{len(turns)}", "name": body["tools"][0]["name"]}
        return message(thought, call | {"input": {"text": str(len(turns))}}, stop_reason="tool_use")

    @staticmethod
    def _signature(body, at):
        return _digest(body.get("system"), body.get("tools"), body["messages"][:at])


def deepseek(request):
    turns = [turn for turn in request.body["messages"] if turn["role"] == "assistant"]
    if request.body.get("tools") and any("reasoning_content" not in turn for turn in turns):
        return error(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    return _chat(request.body, 1, reasoning_content=f"Thought {len(turns) + 1}.")


@dataclass
class Ollama:
    """Drops the oldest messages that do not fit, and then cuts what is left to a share of its window."""

    window: int = 4096
    kept: float = 0.5
    token: str = r"\w{1,6}|[^\w\s]"
    counts_cache: bool = True
    fingerprint: str = "fp_ollama"
    rounds: int = 1
    cache: list = field(default_factory=list)

    def __call__(self, request):
        turns = request.body["messages"]
        system, others = (
            [turn for turn in turns if (turn["role"] == "system") == wanted] for wanted in (True, False)
        )
        while len(tokens := self._tokens(system + others)) > self.window and len(others) > 1:
            others.pop(0)
        if len(tokens) > self.window:
            tokens = tokens[-int(self.window * self.kept) - 2 :]
        cached, self.cache = shared_start(self.cache, tokens), tokens
        usage = {"prompt_tokens": len(tokens) - (0 if self.counts_cache else cached), "completion_tokens": 5}
        return _chat(request.body, self.rounds) | {"usage": usage, "system_fingerprint": self.fingerprint}

    def tokens_of(self, text):
        return re.findall(self.token, text)

    def _tokens(self, turns):
        texts = [turn["content"] + json.dumps(turn.get("tool_calls", 0)) for turn in turns]
        return [token for text in texts for token in ["<start>", *self.tokens_of(text), "<end>"]]
