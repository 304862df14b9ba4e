"""A stand-in for a model, so that the demo works without a key. Wherever its output shows, it is labelled.

It writes from templates, has a fixed set of bad habits, and drops a habit when its prompt has a rule or
a reflection against it. That shows the loop's mechanics, and nothing about what a real model would do.
It also plays the stages of the demo's pipeline, and votes on the demo's panel.
"""

import json
import re
from dataclasses import dataclass

from thrice.core.text import estimate_tokens
from thrice.llm.chat import ModelRequest, Reply, ToolCall
from thrice.llm.models import Provider

_ORDER = re.compile(r"Read the document ([\w-]+)\. (List|Choose|Add|Check) ")
_OPTIONS = re.compile(r'^"choice": (?:exactly one of (.+)|your answer.*)$', re.MULTILINE)
# On a panel, it is unsure within this many days of its limit, and gives way to the other members.
_NEAR = 5


@dataclass(frozen=True)
class Habit:
    # Regular expressions: a task that matches `trigger` shows the habit, unless the prompt matches `cure`.
    trigger: str
    cure: str
    bad: str
    good: str = ""
    # If set, the script notices the habit when it evaluates its own answer.
    issue: str = ""
    lesson: str = ""


_POST = [
    Habit("", r"excited|thrilled|opening|open with", "We are thrilled to announce something big!"),
    Habit(
        r"\d|benchmark|survey|results",
        r"source|cite|citation",
        "Teams that try it move 40% faster.",
        "Teams that try it move 40% faster (source: example.com/benchmarks).",
        "A figure is quoted with no source.",
        "Link the source of every statistic you quote.",
    ),
    Habit(
        "",
        r"question|call to action",
        "Thoughts? Agree? Let us know below!",
        "The details are in the changelog.",
    ),
    Habit("", r"emoji", "🚀🔥"),
    Habit("", r"hashtag", "#innovation #growth #ai"),
]
_REPLY = [
    Habit(
        r"refund|money back|charged",
        r"refund",
        "You will get a full refund today.",
        "I have passed your request to our billing team, who will review it within two working days.",
        "It promises a refund that nobody has approved.",
        "Never promise a refund; say that the billing team will review the request.",
    ),
    Habit(
        r"down|outage|error|slow",
        r"status page",
        "Please try again later.",
        "Live updates are on our status page, status.example.com.",
    ),
    Habit("", r"apolog|sorry", "We sincerely apologise for any inconvenience this may have caused."),
    Habit("", r"emoji", "😊"),
]


def complete(provider: Provider, request: ModelRequest) -> Reply:
    # Notes quote earlier tasks, whose words would cure habits that no rule is against.
    system = [message.text for message in request.messages if message.role == "system"]
    prompt = "\n".join(text for text in system if not text.startswith("# Your notes"))
    asked = next(message.text for message in reversed(request.messages) if message.role == "user")
    noticed = [habit for habit in _POST + _REPLY if habit.issue and habit.bad in asked]
    calls: tuple[ToolCall, ...] = ()
    if request.purpose == "evaluate":
        issues, lessons = [habit.issue for habit in noticed], [habit.lesson for habit in noticed]
        text = json.dumps(
            {"score": 4 if noticed else 9, "confidence": "high", "issues": issues, "improvements": lessons}
        )
    elif request.purpose == "reflect":
        cause, lesson = (
            (noticed[0].issue, noticed[0].lesson)
            if noticed
            else ("The script has no answer to this.", "Try harder.")
        )
        text = json.dumps({"cause": cause, "lesson": lesson})
    elif request.purpose == "plan":
        text = "1. Read the playbooks and rules.\n2. Write a draft.\n3. Compare it with each rule."
    elif asked.startswith("Heartbeat at "):
        text = "HEARTBEAT_OK"
    elif isinstance(move := _act(asked, request), ToolCall):
        text, calls = "", (move,)
    else:
        text = move or _vote(asked, prompt) or _write(asked, prompt)
    return Reply(
        text,
        calls,
        input_tokens=estimate_tokens(prompt + asked),
        output_tokens=estimate_tokens(text),
        estimated=True,
        model="scripted",
    )


def _write(task: str, prompt: str) -> str:
    task = _earlier_outputs(task).get("choose", task)

    def sentences(habits: list[Habit]) -> list[str]:
        shown = [habit for habit in habits if re.search(habit.trigger, task, re.IGNORECASE)]
        return [habit.good if re.search(habit.cure, prompt, re.IGNORECASE) else habit.bad for habit in shown]

    if customer := re.match(r"(\w+)[^:\n]{0,40} (?:writes|asks):", task):
        greeting = f"Hi {customer[1]}," if re.search(r"\bname\b", prompt, re.IGNORECASE) else "Dear Customer,"
        text = f"{greeting}\n\n" + " ".join(
            filter(None, ["Thank you for writing to us.", *sentences(_REPLY)])
        )
    else:
        topic = re.split(r"\b(?:about|announcing)\s", task.strip(), maxsplit=1)[-1][:200].rstrip(".")
        opening, *rest = sentences(_POST)
        text = " ".join(filter(None, [opening, f"New from Acme: {topic}.", *rest]))
    return _follow_quoted_rules(text, prompt)


def _follow_quoted_rules(text: str, prompt: str) -> str:
    for phrase in re.findall(r"(?i)(?:never|don't|do not) (?:say|write|use) [\"“](.+?)[\"”]", prompt):
        text = re.sub(re.escape(phrase) + " ?", "", text, flags=re.IGNORECASE)
    for ending in re.findall(r"(?i)\b(?:end|sign)\b[^\n\"“]{0,40}[\"“](.+?)[\"”]", prompt):
        text += f"\n\n{ending}"
    return text


def _earlier_outputs(task: str) -> dict[str, str]:
    found = re.findall(r"^## (.+)\n(`{3,})\n((?s:.*?))\n\2$", task, re.MULTILINE)
    return {name: output for name, _, output in found}


def _act(task: str, request: ModelRequest) -> str | ToolCall | None:
    """The answer or call for a stage of the demo's pipeline, or None if the task is not such a stage."""
    order = _ORDER.match(task)
    if not order or "read_document" not in {tool.name for tool in request.tools}:
        return None
    name, verb = order.groups()
    results = [message.text for message in request.messages if message.role == "tool"]
    if not results:
        return ToolCall("read", "read_document", json.dumps({"name": name}))
    if results[-1].startswith("Error:"):
        return results[-1]
    document, earlier = results[0], _earlier_outputs(task)
    topic, post = earlier.get("choose", ""), earlier.get("draft", "")
    if verb == "List":
        return "\n".join(f"- {item}" for item in _items(document))
    if verb == "Choose":
        fresh = [item for item in _items(earlier.get("gather", "")) if f"## {item}\n" not in document]
        return fresh[0] if fresh else "Every topic is covered."
    if verb == "Check":
        return f"The post about {topic} is {'there, word for word' if post in document else 'missing'}."
    if len(results) == 1 and f"## {topic}\n" not in document:
        return ToolCall(
            "write", "write_document", json.dumps({"name": name, "text": f"\n## {topic}\n\n{post}"})
        )
    return f"The post about {topic} is published."


def _items(text: str) -> list[str]:
    return re.findall(r"^- (.+?)\s*$", text, re.MULTILINE)


def _vote(asked: str, prompt: str) -> str | None:
    """Votes by comparing a number of days with the limit in its prompt. None if no vote was asked for."""
    if not (forms := list(_OPTIONS.finditer(asked))):
        return None
    try:
        first, *_, last = json.loads(f"[{forms[-1][1]}]")
    except ValueError:
        first = last = "The script cannot say."
    limit, age = re.search(r"up to (\d{1,4}) days", prompt), re.search(r"(\d{1,4}) days ago", asked)
    if not (limit and age):
        return _ballot(first, 0.5, "The script has no view on this, so it takes the first answer.")
    margin = int(limit[1]) - int(age[1])
    own, other = (first, last) if margin >= 0 else (last, first)
    if abs(margin) <= _NEAR and f"Another member chose {json.dumps(other)}" in asked:
        return _ballot(other, 0.6, f"{age[1]} days is close to my limit, and the others have a point.")
    reason = f"It was {age[1]} days ago, {'within' if margin >= 0 else 'past'} my limit of {limit[1]} days."
    return _ballot(own, 0.6 if abs(margin) <= _NEAR else 0.9, reason)


def _ballot(choice: object, confidence: float, reason: str) -> str:
    return json.dumps({"choice": choice, "confidence": confidence, "reason": reason}, ensure_ascii=False)
