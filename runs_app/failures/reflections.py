"""The prompt that asks a model for the cause of a failure and one lesson, and the reading of its reply."""

import re
from collections.abc import Sequence

from runs_app.runs.blocks import as_text
from runs_app.runs.records import Finding
from thrice.core.redaction import mask_secrets
from thrice.llm.replies import find_json, without_thinking

_QUESTION = """\
This attempt failed. Reflect on why.

{work}

What the evaluation found:
{findings}

Reply with one JSON object and nothing else. It has two keys:
"cause": one sentence that names what went wrong
"lesson": one concrete, imperative sentence that would prevent it, on this task and on others like it

Advice such as "be more careful" is useless: say exactly what to do differently."""


def question(work: str, findings: Sequence[Finding]) -> str:
    lines = [
        f"- {line}"
        for finding in findings
        if not finding.passed
        for line in (finding.message, *finding.advice)
    ]
    return _QUESTION.format(work=work, findings="\n".join(lines))


def read(reply: str) -> tuple[str, str]:
    """The reflection's text, and its lesson if the model set one apart. Other runs will read both."""
    said = find_json(reply, "lesson")
    if said is None:
        return mask_secrets(without_thinking(reply)), ""
    cause, lesson = (mask_secrets(as_text(said.get(key)).strip()) for key in ("cause", "lesson"))
    return f"{cause}\n{lesson}".strip(), lesson


def step_in(reply: str) -> int | None:
    """The number under "step", which models also write as "Step 7" or "[7]"."""
    numbers = re.findall(r"-?\d+(?:\.\d+)?", as_text((find_json(reply, "lesson") or {}).get("step"))[:100])
    return int(float(numbers[0])) if numbers else None
