"""Writes any number of runs in each of the main formats that Thrice imports. One run in four went wrong."""

import json

from google.protobuf.json_format import MessageToDict

from tests.bench.speed import traces


def transcripts(writer, count):
    """A failed run has a reflection, and there is a lesson for every 20 runs."""
    records = []
    for number in range(count):
        messages = [{"role": "user", "content": f"Ticket {number}: {writer.text(20)}"}]
        for call in map(str, range(3)):
            function = {"name": "look_up", "arguments": json.dumps({"page": call})}
            messages += [
                {"role": "assistant", "tool_calls": [{"id": call, "function": function}]},
                {"role": "tool", "tool_call_id": call, "content": writer.text(40)},
            ]
        messages.append({"role": "assistant", "content": writer.text(40)})
        failed = number % 4 == 0
        reflections = [_reflection(writer, count)] if failed else []
        records.append(
            {"id": number, "success": not failed, "messages": messages, "reflections": reflections}
        )
    return {"runs.jsonl": _lines(records)}


def reflexion(writer, count):
    """A failed task is solved in the second trial."""
    memories = [[] if number % 4 else [_reflection(writer, count)] for number in range(count)]
    return {
        f"env_results_trial_{trial}.json": json.dumps(
            [
                {"name": f"env_{number}", "memory": memory, "is_success": bool(trial or not memory)}
                for number, memory in enumerate(memories)
            ]
        )
        for trial in range(2)
    }


def claude_code(writer, count):
    """A file for each session. Those that went wrong have one of five tool errors."""
    files = {}
    for number in range(count):
        failed = number % 4 == 0
        answer = f"Error: {writer.words[number % 5]} is not a folder" if failed else writer.text(40)
        turns = [
            ("user", writer.text(20)),
            ("assistant", [{"type": "tool_use", "id": "1", "name": "Read", "input": {"path": "notes.md"}}]),
            ("user", [{"type": "tool_result", "tool_use_id": "1", "content": answer, "is_error": failed}]),
            ("assistant", writer.text(40)),
        ]
        files[f"session-{number}.jsonl"] = _lines(
            {
                "type": role,
                "sessionId": f"session-{number}",
                "uuid": f"{number}-{line}",
                "message": {"role": role, "content": content},
            }
            for line, (role, content) in enumerate(turns)
        )
    return files


def otlp(writer, count):
    return {"traces.jsonl": _lines(map(MessageToDict, traces.requests(count)))}


FORMATS = {
    "chat transcripts": transcripts,
    "Reflexion trials": reflexion,
    "Claude Code sessions": claude_code,
    "OTLP JSON": otlp,
}


def _reflection(writer, count):
    return f"I missed {writer.text(12)}. Next time: {writer.lesson(writer.dice.randrange(count // 20))}"


def _lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)
