"""Adds a run's corrections and its receipt to its line in an export."""

from typing import Any

from rules_app.models import Correction, Delivery, Receipt


def add_to(lines: dict[int, dict[str, Any]]) -> None:
    for correction in Correction.objects.filter(run__in=lines).order_by("pk"):
        edit = correction.corrected_output if correction.edited else None
        lines[correction.run_id].setdefault("corrections", []).append(
            vars(correction) | {"corrected_output": edit}
        )
    for receipt in Receipt.objects.filter(run__in=lines):
        lines[receipt.run_id]["receipt"] = vars(receipt) | {"rules": []}
    delivered = Delivery.objects.filter(receipt__run__in=lines).order_by("pk")
    for run, rule, number, text in delivered.values_list(
        "receipt__run", "rule", "version__number", "version__text"
    ):
        if receipt_fields := lines[run].get("receipt"):
            receipt_fields["rules"].append({"id": rule, "version": number, "text": text})
