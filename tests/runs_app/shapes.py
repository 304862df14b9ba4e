"""Small records in the shapes that importers read."""

import json

from runs_app.ingest import services as ingest
from runs_app.ingest.files import detection
from runs_app.ingest.files.documents import Problem


def chat(task="Where is my parcel?", answer="In Lyon."):
    return [{"role": "user", "content": task}, {"role": "assistant", "content": answer}]


def calling(*calls):
    """An assistant's message that makes calls, each given as an id and a name."""
    made = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}} for id, name in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


def result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def using(*calls):
    """A conversation with a call for each name, arguments and result."""
    messages = chat()[:1]
    for name, arguments, answer in calls:
        call = {"id": "1", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages += [{"role": "assistant", "tool_calls": [call]}, result("1", answer)]
    return messages


def records(count):
    return [{"task_id": n, "reward": n % 2, "traj": chat(f"Café n°{n}?")} for n in range(count)]


def lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def trials(solved_at, count):
    """A Reflexion log by file name, in which task n is first solved in trial `solved_at[n]`."""
    return {
        f"env_results_trial_{trial}.json": [
            {
                "name": f"env_{task}",
                "memory": [f"Open drawer {n} first." for n in range(min(solved, trial + 1))],
                "is_success": solved <= trial,
            }
            for task, solved in enumerate(solved_at)
        ]
        for trial in range(count)
    }


def read(content):
    """The runs and the problems in one file, or in a dictionary of `.json` files by name."""
    several = isinstance(content, dict) and content and all(name.endswith(".json") for name in content)
    given = []
    for name, value in (content if several else {"f.json": content}).items():
        data = (
            value
            if isinstance(value, bytes)
            else (value if isinstance(value, str) else json.dumps(value)).encode()
        )
        given.append(detection.File(name, len(data), lambda data=data: data))
    items = [item for batch in detection.read(given, ingest.check, lambda _: None) for item in batch.items]
    problems = [str(item) for item in items if isinstance(item, Problem)]
    return [item for item in items if not isinstance(item, Problem)], problems


def told(run):
    """Each step's kind or tool, whether it failed, its text and the names of its calls."""
    return [
        (
            f"{'failed ' * step.is_error}{step.name if step.kind == 'tool' else step.kind}",
            step.text,
            *(call["name"] for call in step.data.get("calls", [])),
        )
        for step in run.steps
    ]
