"""Which tool errors and repeated calls become evidence, and which of them are one finding."""

import json
from pathlib import Path

import pytest
from django.core.management import call_command

from rules_app.models import Evidence
from rules_app.patterns import findings
from rules_app.review_model.assistant import Assistant
from runs_app.failures import mistakes
from runs_app.models import Run, Step
from tests.runs_app import spans

UNREAD = "<tool_use_error>File has not been read yet. Read it first before writing to it.</tool_use_error>"
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def calling(result, tool="refund", *, failed=False, **arguments):
    call = {"id": "1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result, "is_error": failed},
    ]


def failing(error, tool="refund", **arguments):
    return calling(error, tool, failed=True, **arguments)


def test_one_tool_error_on_three_tasks_is_a_pattern_with_no_model(api, pages, report, group):
    for number in range(3):
        report(f"Refund {number}", score=0, messages=failing(f"Error: order A{number}7 is not paid"))
    report(score=0, messages=failing("Error: the amount is too high"))
    unpaid, other = group()
    assert (unpaid["status"], other["data_points"]) == ("ready", 1)
    assert (
        unpaid["text"]
        == "Check what a tool requires before you call it, to avoid the error “order … is not paid”."
    )
    assert "#step-" in pages.read(f"/patterns/{unpaid['id']}")


def test_no_lesson_is_drawn_from_a_tool_that_is_down(pages, review_model, model, report, group):
    down = failing("Error: 503 Service Unavailable")
    report(score=0, messages=down)
    Assistant().work()
    assert (group(), model.requests) == ([], [])
    report(score=0, messages=down, reflections=["Never call the refund tool."])
    [pattern] = group()
    assert (pattern["data_points"], "outside fault" in pages.read(f"/patterns/{pattern['id']}")) == (0, True)


def test_the_same_error_from_two_tools_is_one_finding(report, group):
    for number, tool in enumerate(["book", "rebook", "book"]):
        report(f"Fly {number}", messages=failing(f"Error: not enough seats on flight HAT{number}", tool))
    [pattern] = group()
    assert (pattern["data_points"], "book" in pattern["text"]) == (3, False)


@pytest.mark.parametrize(
    "error",
    [
        "Error: order is not paid",
        "Error: Order #W17 is not paid.",
        "Error: order 'spring sale' is not paid. Pay it at https://shop.example/pay first.",
        '{"error": {"type": "invalid", "message": "order \\"A7\\" is not paid"}}',
        "Error: HTTP 409: {'detail': 'order A7 is not paid'}",
        "Error: ValueError('order A7 is not paid')\n Please fix your mistakes.",
        "An error occurred while running the tool. Please try again. Error: order A7 is not paid",
        "Error running tool (non-fatal): {'tool_name': 'refund', 'error': 'order A7 is not paid'}",
        "Error executing tool refund: order A7 is not paid",
        "order A7 is not paid\n\nFix the errors and try again.",
        'Traceback (most recent call last):\n  File "shop.py", line 3\nValueError: order A7 is not paid',
    ],
)
def test_an_error_is_the_same_however_a_framework_wraps_it(error):
    plain = mistakes.of_error("cancel", "order B9 is not paid")
    assert mistakes.of_error("refund", error).signature == plain.signature


@pytest.mark.parametrize(
    ("error", "gist"),
    [
        ("Error: no customer named Mia Li lives in Lyon", "no customer named … lives in …"),
        ("Error: no route from JFK to SFO on 2024-05-13", "no route from … to … on …"),
        ("Error: mia@example.com has no access to notes.txt", "… has no access to …"),
        ("Error: the colour teal is sold out", "the colour … is sold out"),
        ("Error: non-pending order cannot be cancelled", "non-pending order cannot be cancelled"),
        ("Error: Mia Li has no reservation", "… has no reservation"),
        ("Error: Unknown skill: deploy", "Unknown skill: …"),
        ("Error: [Errno 2] No such file or directory: 'a'", "No such file or directory: …"),
        ("Error: user not found", "user not found"),
        ("Error: Invalid request. The amount must be positive.", "The amount must be positive"),
        ("Error: 注文はまだ支払われていません。", "注文はまだ支払われていません"),
        (UNREAD, "File has not been read yet"),
        ("String to replace not found in file.\nString: timeout = 3", "String to replace not found in file"),
        ("File does not exist. Did you mean hooks.py?", "File does not exist"),
    ],
)
def test_a_draft_quotes_the_error_without_a_tasks_particulars(error, gist):
    assert mistakes.of_error("order", error, '{"items": [{"colour": "teal"}]}').lesson.endswith(f"“{gist}”.")


@pytest.mark.parametrize(
    "error",
    [
        # It says nothing.
        "",
        "Error",
        "Error: 404 Not Found",
        "Error: /srv/app/a.py:17",
        '{"error": true}',
        "Error: Something went wrong. Please try again.",
        "Error: Tool execution failed with error: Command not found",
        "An error occurred while running the tool. Please try again.",
        "Error running tool (non-fatal)",
        "Request failed with status code 403",
        "1 validation error for Refund\namount\n  Field required",
        "AttributeError: 'NoneType' object has no attribute 'total'",
        "Error handling in this module looks sound",
        # The tool is down or busy.
        "Error: timeout of 5000ms exceeded",
        "Gateway Timeout",
        "Invalid response from the warehouse: the request timed out",
        "Rate limit exceeded: you must be slower",
        "You have hit the secondary rate limit",
        "Unknown error: upstream timeout",
        # The tool is not set up.
        "Browser extension is not connected.",
        "Error: Invalid API key",
        # It is what a program printed.
        "Exit code 1",
        "Exit code 128\nfatal: pathspec 'a' did not match any files",
        "Exit code 1\nFile does not exist",
        '{"output": "lint found issues", "metadata": {"exit_code": 1}}',
        "Error: 2 failed, 10 passed in the suite",
        # A person refused.
        REFUSED,
        f"{REFUSED} To tell you how to proceed, the user said:\nuse the other branch",
        "The user doesn't want to take this action right now.",
        "The agent proposed a plan that was rejected by the user.",
        "[Request interrupted by user for tool use]",
        "exec command rejected by user",
        '{"error": "[Operation Cancelled] Reason: User did not allow tool call"}',
        "Tool execution was not approved.",
        "The tool call was denied.",
        "User rejected the tool call for `refund` with id c1",
        "The user has chosen to disallow the tool call.",
        "No, send it to the other address",
        # A setting, a hook or the framework stopped it.
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>",
        "<tool_use_error>Error: Streaming fallback - tool execution discarded</tool_use_error>",
        "Tool call refund with id c1 was cancelled - another message came in.",
        "[Tool result missing due to internal error]",
        "Claude requested permissions to use WebSearch, but you haven't granted it yet.",
        "Permission for this tool use was denied.",
        "PreToolUse:Edit hook error: [guard.sh]: generated files are read-only",
        # It waits for a person.
        "This command requires approval",
        '{"error": "This tool call requires confirmation, please approve or reject."}',
        "Error: GraphInterrupt((Interrupt(value='Send the refund?'),))",
        "pydantic_ai.exceptions.ApprovalRequired: refunds are large",
    ],
)
def test_what_is_no_mistake(error):
    assert mistakes.of_error("refund", error) is None


@pytest.mark.parametrize(
    "error",
    [
        "The timeout must be under 60 seconds",
        "Error executing tool deploy: rate_limit cannot be negative",
        "Invalid value for timeout_ms: expected a whole number",
        "A rate limit for this route already exists",
        "Session timeout exceeds the maximum for this plan",
    ],
)
def test_a_refusal_that_only_names_a_timeout_or_a_rate_limit_is_a_mistake(error):
    assert mistakes.of_error("configure", error)


@pytest.mark.parametrize(
    "tool", ["Bash", "run_shell_command", "exec_command", "Edit", "Read", "ExitPlanMode"]
)
def test_words_that_a_coding_tool_only_passes_on_are_no_mistake(tool):
    assert mistakes.of_error(tool, "error: unused variable in the handler") is None


@pytest.mark.parametrize(
    ("messages", "score", "drafts"),
    [
        (failing("order is not paid") * 2, None, ["Check what", "When a"]),
        (calling("Nothing matches.", "search") * 3, 0, ["Use the"]),
        (calling("Nothing matches.", "search") * 3, None, []),
        (calling("Nothing matches.", "search") * 2, 0, []),
        (calling('{"state": "pending"}', "get_job") * 5, 0, []),
        (calling("Nothing new.", "TaskOutput") * 5, 0, []),
        (failing("Exit code 1\nFAIL", "Bash") * 3, 0, []),
        (failing(REFUSED, "Edit") * 3, 0, []),
    ],
)
def test_a_repeated_call_is_a_finding_only_if_it_did_harm(report, messages, score, drafts):
    found = findings.findings_in([Run.objects.get(pk=report(messages=messages, score=score)["id"])])
    assert [" ".join(each.lesson.split()[:2]) for each in found] == drafts


def test_a_pause_for_a_person_is_no_failure_and_no_evidence(api, group):
    spans.post(api, Path(__file__).with_name("interrupt.otlp.json").read_bytes())
    assert (Run.objects.get().status, group()) == ("unscored", [])
    assert not Step.objects.filter(is_error=True)
    assert "Go on?" in Step.objects.get(kind="tool").text


@pytest.mark.parametrize(
    ("thrown", "status"),
    [
        ("langgraph.errors.GraphInterrupt", ""),
        ("pydantic_ai.exceptions.CallDeferred", ""),
        ("ValueError", "errored"),
    ],
)
def test_a_pause_that_reaches_the_outermost_span_is_no_error(thrown, status):
    event = {"name": "exception", "attributes": spans.pairs({"exception.type": thrown})}
    paused = spans.span(1, 0, spans.agent(), status={"code": 2, "message": "Go on?"}, events=[event])
    assert spans.assembled([paused])[1].status == status


def test_a_stored_finding_gets_the_signature_that_it_would_get_now(report, group):
    report(messages=[*failing("the colour teal is sold out", colour="teal"), *failing(UNREAD, "Edit") * 2])
    group()
    stored = list(Evidence.objects.order_by("pk"))
    signatures = [each.signature for each in stored]
    assert (len(set(signatures)), [findings.mistake_in(each).signature for each in stored]) == (3, signatures)
    Step.objects.all().delete()
    assert findings.mistake_in(stored[1]).signature == signatures[1]


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        (failing("Exit code 1\nno such branch", "Bash"), "Bash: Exit code 1 no such branch"),
        (failing(REFUSED), f"refund: {REFUSED}"),
        (calling("Done.", "Edit") * 2, "Edit was called 2 times running with the same arguments."),
    ],
)
def test_a_stored_finding_that_is_none_any_more_gets_no_signature(report, messages, text):
    finding = Evidence(run_id=report(messages=messages)["id"], step=len(messages), text=text)
    assert findings.mistake_in(finding) is None
    Step.objects.all().delete()
    assert findings.mistake_in(finding) is None


def test_tau_bench_has_one_finding_about_seats(samples, group):
    call_command("import", "runs", str(samples / "runs/tau-bench-airline.json"), agent="airline")
    [seats] = [pattern for pattern in group() if "not enough seats" in pattern["text"]]
    quotes = Evidence.objects.filter(pattern=seats["id"]).values_list("text", flat=True)
    assert (seats["status"], len({quote.partition(":")[0] for quote in quotes})) == ("ready", 2)
    assert not [piece for piece in Evidence.objects.all() if any(map(str.isdigit, piece.lesson))]


def test_real_coding_sessions_give_only_their_one_lesson(samples, group):
    call_command("import", "runs", str(samples / "runs/coding-sessions"), agent="coder")
    group()
    assert set(Evidence.objects.filter(kind="finding").values_list("lesson", flat=True)) == {
        "Find a path by listing or searching before you use it, to avoid the error “File does not exist”."
    }
