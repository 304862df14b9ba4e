"""What this app tells the apps above it. Each app connects to these in its `receivers` module.

A signal is sent in the transaction that makes the change, so a receiver's failure undoes the change.
"""

from django.dispatch import Signal

from thrice.core.signals import RequiredSignal

# `runs` were reported from outside, or more of them has arrived, and their sender does not wait for them.
runs_reported = Signal()
# An import has added or changed these `runs`, and may go on to others.
imported_runs_stored = Signal()
# An import has added or changed runs of `agent`, and is over. This one is sent outside any transaction.
runs_imported = Signal()
# Runs were rewritten. `moved` pairs each run with the new position of each of its old steps.
runs_rebuilt = Signal()
# `actor` imported `comments`, pairs of a run and a text. The answer is how many of them were new.
runs_commented = RequiredSignal()
# Runs are being exported. Receivers add their own fields to `lines`, a dict for each run's id.
runs_exporting = Signal()
# An `attempt` of `run` is being read. The answer is the marks of its corrected steps and its broken checks.
marks_needed = RequiredSignal()
# The verdict on `run` was withdrawn, and with it the mark that someone has reviewed the run.
verdict_withdrawn = Signal()
# The feedback with these `ids` no longer speaks of its run: it was taken back, moved or removed.
feedback_withdrawn = Signal()
# What `runs` show besides their steps. The answer pairs a run's id with each `Observation`.
signs_needed = RequiredSignal()
# The answer gives, by id, the text of each of these `ids` that exists. `kind` is "rule" or "pattern".
texts_needed = RequiredSignal()
# `outcome` was recorded or withdrawn.
outcome_changed = Signal()
# An import's `outcomes` were withdrawn. The answer is the ids of the active rules that were approved on them.
outcome_import_undone = RequiredSignal()
