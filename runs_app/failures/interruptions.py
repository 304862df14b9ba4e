"""Recognises calls that were paused or stopped, which frameworks record as errors."""

import re

# Exceptions with which LangGraph, pydantic-ai and Strands wait for a person or hand control on.
_PAUSE = re.compile(
    r"\W*(?:[Ee]rror\W+)?(?:\w+\.)*"
    r"(?:(?:GraphInterrupt|NodeInterrupt|GraphBubbleUp|ParentCommand|ApprovalRequired|CallDeferred"
    r"|InterruptException)\b|Interrupt\(value=)"
)
_STOPPED = (
    r"(?:rejected|denied|declined|refused|cancell?ed|aborted|interrupted|stopped|skipped|dismissed|blocked"
    r"|discarded|not (?:approved|confirmed|executed|run))"
)
_PERSON = r"(?:user|human|person|reviewer|operator|approver)"
_REFUSAL = re.compile(
    "|".join(
        [
            # A person said no.
            rf"\b{_PERSON} (?:has )?(?:{_STOPPED}|chosen?|said|(?:does|did)(?:n.t| not) "
            r"(?:want|approve|allow|permit|confirm|(?:provide an )?answer|respond))\b",
            rf"\b{_STOPPED} (?:by|due to) (?:\w+ ){{0,2}}(?:{_PERSON}|policy|sandbox|guardrail|classifier)",
            # What they typed can stand in place of the result.
            r"^(?:no[,.!]|nope\b|stop\b|wait\b|don.t\b|do not\b|let.s\b|i(?:.d|.m)? )",
            # The call was called off, or waits for someone.
            rf"^\W*{_STOPPED}\b|\bsibling tool call|\b(?:abort|cancell?ed)error|\bkeyboardinterrupt",
            r"\b(?:tool|tool use|call|execution|operation|request|command|action|patch|plan|edit)"
            rf" (?:was |is |has been )?{_STOPPED}\b",
            rf"^(?:the )?tool\b.{{0,150}}\b(?:was|is|been) {_STOPPED}\b",
            rf"\b(?:requires?|needs?|awaiting|pending|waiting for|paused for) (?:the |an? |explicit )?"
            rf"(?:{_PERSON}\S* )?"
            rf"(?:approval|confirmation(?! (?:code|number))|review|{_PERSON}\b(?! ?id))",
            rf"\b(?:approval|confirmation|{_PERSON} input) (?:is )?(?:required|needed|pending|{_STOPPED})",
            r"\btool (?:call|result) (?:did not complete|missing)|\bis not running\b",
            # A setting or a hook stood in the way.
            r"\bpermissions?\b|\baccess (?:is |was )?denied|\bforbidden\b|\beacces\b",
            r"\b(?:pre|post)tooluse\b|\bhooks?\b|\bsandbox\b",
        ]
    ),
    re.IGNORECASE,
)


def is_pause(text: str) -> bool:
    """The run waits, usually for a person, and nothing has failed."""
    return bool(_PAUSE.match(text[:200]))


def is_refusal(message: str) -> bool:
    """A person, a setting or the framework kept the call from running, so the tool never judged it."""
    return bool(_REFUSAL.search(message[:500]))
