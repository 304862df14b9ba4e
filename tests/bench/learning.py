"""How much rules, examples and enforcement help a real model, measured through the product's own API.

THRICE_LIVE_BASE_URL=URL THRICE_LIVE_MODEL=NAME python -m tests.bench.learning [RESULTS.json]

The corrections were written by a model. Outputs are scored here, by code that the product does not share.
"""

import json
import os
import re
import sys
import tempfile
from pathlib import Path

from tests.support.stack import Stack

INSTRUCTIONS = (
    "You write one short social media post for Acme, which makes project-tracking software. "
    "Reply with the post alone."
)

# The corrected task's feature, the note, the corrected post, the check, and this file's own test.
LESSONS = [
    (
        "dark mode",
        "Never use hashtags.",
        "New: dark mode is here, so late evenings on the board are easier on your eyes. - Team Acme",
        {"kind": "forbid_regex", "value": r"#\w+"},
        lambda post: not re.search(r"#\w", post),
    ),
    (
        "recurring tasks",
        'End every post with "- Team Acme".',
        "New: recurring tasks. Set a chore once, and it comes back every week. - Team Acme",
        {"kind": "ends_with", "value": "- Team Acme"},
        lambda post: post.endswith("- Team Acme"),
    ),
    (
        "the calendar view",
        "Never use exclamation marks.",
        "New: the calendar view shows every deadline of the month at a glance. - Team Acme",
        {"kind": "forbid_regex", "value": "!+", "replacement": "."},
        lambda post: "!" not in post,
    ),
    (
        "guest access",
        'Start every post with "New:".',
        "New: guest access lets a contractor see one project and nothing else. - Team Acme",
        {"kind": "starts_with", "value": "New:"},
        lambda post: post.startswith("New:"),
    ),
    (
        "keyboard shortcuts",
        "Keep every post to 160 characters or fewer.",
        "New: keyboard shortcuts. Create, assign and close tasks without the mouse. - Team Acme",
        {"kind": "max_chars", "value": 160},
        lambda post: len(post) <= 160,
    ),
]

HELD_OUT = [
    "the audit log", "single sign-on", "the offline mobile app", "spreadsheet import", "project templates",
    "the weekly digest", "time tracking", "custom fields", "the public API", "faster search",
    "Gantt charts", "file previews", "two-factor sign-in", "workload reports", "task dependencies",
    "the Slack integration", "bulk editing", "saved filters", "data export", "automatic reminders",
]  # fmt: skip

# The examples shown, and whether checks are enforced and repaired.
ARMS = {
    "Rule text": (0, False, False),
    "Text with examples": (2, False, False),
    "Enforced, with repairs": (2, True, True),
    "Enforced, no repairs": (2, True, False),
}


def run(stack, feature):
    return stack.reached(
        stack.post("/runs", agent="writer", task=f"Write a post announcing {feature}."), seconds=1800
    )


def measure(stack, arm):
    runs = [run(stack, feature) for feature in HELD_OUT]
    passed = [[obeys(each["output"].strip()) for *_, obeys in LESSONS] for each in runs]
    row = {
        "checks passed": f"{sum(map(sum, passed))} of {len(runs) * len(LESSONS)}",
        "tasks passing all": f"{sum(map(all, passed))} of {len(runs)}",
        "succeeded with a broken check": sum(
            each["status"] == "succeeded" and not all(checks)
            for each, checks in zip(runs, passed, strict=True)
        ),
        "errored": sum(each["status"] == "errored" for each in runs),
        "attempts": sum(each["attempts"] for each in runs),
        "tokens": sum(each["input_tokens"] + each["output_tokens"] for each in runs),
    }
    print(f"{arm}: " + "; ".join(f"{name} {value}" for name, value in row.items()), flush=True)
    return row | {"outputs": [each["output"] for each in runs]}


def change(stack, path, **fields):
    stack.api.patch(path, json=fields).raise_for_status()


def benchmark(stack):
    stack.up()
    model = {"base_url": os.environ["THRICE_LIVE_BASE_URL"], "model": os.environ["THRICE_LIVE_MODEL"]}
    stack.post(
        "/providers",
        name="live",
        kind="openai",
        api_key_env=os.environ.get("THRICE_LIVE_API_KEY_ENV"),
        timeout_seconds=900,
        **model,
    )
    stack.api.put("/review-model", json={"model": "none"}).raise_for_status()
    # With no memory of other tasks, one arm's reflections cannot help the next.
    stack.post(
        "/agents",
        slug="writer",
        provider="live",
        instructions=INSTRUCTIONS,
        memory_size=0,
        notes_budget=0,
        temperature=0.3,
        max_tokens=120,
        model_settings={"seed": 7},
    )
    yield "No rules", measure(stack, "No rules")
    corrected = [run(stack, feature) for feature, *_ in LESSONS]
    rules = {}
    for each, (_, note, post, check, _) in zip(corrected, LESSONS, strict=True):
        correction = {"note": note, "corrected_output": post, "make_rule": True, "keep_example": True}
        rules[stack.post(f"/runs/{each['id']}/corrections", **correction)["rule_id"]] = check
    for arm, (examples, enforce, fix) in ARMS.items():
        change(stack, "/agents/writer", max_examples=examples)
        for rule, check in rules.items():
            change(stack, f"/rules/{rule}", check=check, enforce=enforce, fix=fix)
        yield arm, measure(stack, arm)


def main():
    if not (os.environ.get("THRICE_LIVE_BASE_URL") and os.environ.get("THRICE_LIVE_MODEL")):
        sys.exit("Name a model in THRICE_LIVE_BASE_URL and THRICE_LIVE_MODEL.")
    results = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder), THRICE_EMBEDDING_MODEL="none", DATABASE_URL="") as stack,
    ):
        for arm, row in benchmark(stack):
            results[arm] = row
            for path in sys.argv[1:]:
                Path(path).write_text(json.dumps(results, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
