"""What this app tells `agents_app`, and what it asks of it. `agents_app.receivers` connects to these.

A signal is sent in the transaction that makes the change, so a receiver's failure undoes the change.
"""

from django.dispatch import Signal

from thrice.core.signals import RequiredSignal

# A rule has a new `version`.
rule_changed = Signal()
# Someone saved a new `correction`.
correction_created = Signal()

# The names of the arguments of `tool`, or none if it is not set up here.
tool_arguments_needed = RequiredSignal()
# For each tool that `agent` is set up with, or each tool if that is empty, the JSON Schema of its arguments.
tool_schemas_needed = RequiredSignal()
# For each tool that is set up here, by name, whether it changes anything.
mutating_tools_needed = RequiredSignal()
# By their index, which of a reported `run`'s `calls` a reviewer approved, and for each, what by rule id.
approvals_needed = RequiredSignal()
# For each agent that is set up here, by slug, the provider that it runs on.
agent_providers_needed = RequiredSignal()
# Whether `agent`, or every agent, is paused.
agent_pause_needed = RequiredSignal()
# The name and the text of each long-term entry and note that a receipt's `memory` names.
memory_texts_needed = RequiredSignal()
# For each draft that is a synced file's edit of another rule, by id, the id of that rule.
drafted_edits_needed = RequiredSignal()
# `actor` imports a file as a new playbook, with `slug` and `body`. The answer is the playbook.
playbook_imported = RequiredSignal()
# `actor` undoes a change that `agents_app` recorded as `reversal`, with its `arguments`.
reversal_requested = RequiredSignal()
