"""Reads a trace's id in the spellings that applications have at hand."""

import base64
import re

from thrice.core.errors import Invalid

# Plain, as a UUID, as Python's SDK prints it (0x…) or as the OpenAI Agents SDK writes it (trace_…).
# Zipkin and Jaeger may have only 16 digits, and `hex` leaves out zeros at the start.
_HEX = re.compile(r"(?:0x|trace_)?([0-9a-f]{16,32})")
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
# As Protobuf's JSON writes 16 bytes.
_BASE64 = re.compile(r"[A-Za-z0-9+/]{22}==")


def read(given: str) -> str:
    """32 lower-case hex digits."""
    text = given.strip()
    if _BASE64.fullmatch(text):
        text = base64.b64decode(text).hex()
    found = _TRACEPARENT.fullmatch(text.lower()) or _HEX.fullmatch(text.lower().replace("-", ""))
    if not found:
        raise Invalid(
            "Give the trace's 32 hex digits, with or without dashes or a leading trace_.", "trace_id"
        )
    if not int(found[1], 16):
        raise Invalid("An id of all zeros means that no trace was being recorded.", "trace_id")
    return found[1].zfill(32)
