"""Tells higher apps of a changed rule or a new correction, in the transaction that saves it."""

from rules_app.models import Correction, RuleVersion
from thrice.core.listeners import Listeners

on_rule_change = Listeners[RuleVersion]()
on_correction = Listeners[Correction]()


def rule_changed(version: RuleVersion) -> None:
    on_rule_change.tell(version)


def corrected(correction: Correction) -> None:
    on_correction.tell(correction)
