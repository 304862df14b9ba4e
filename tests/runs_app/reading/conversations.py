"""Conversations with calls, written briefly."""

import json
from itertools import count

_IDS = count()


def says(text, role="assistant"):
    return [{"role": role, "content": text}]


def calls(*made, text=None):
    """A message that makes calls, each a name, its arguments and perhaps a result; and then the results."""
    ids = [f"c{next(_IDS)}" for _ in made]
    asked = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for id, (name, arguments, *_) in zip(ids, made, strict=True)
    ]
    results = [
        {"role": "tool", "tool_call_id": id, "content": call[2] if call[2:] else "Done."}
        for id, call in zip(ids, made, strict=True)
    ]
    return [{"role": "assistant", "content": text, "tool_calls": asked}, *results]


ASKED = says("Write a post.", "user")
