"""Has a real model draft conditions for seven airline rules, and compares each with a reference condition.

THRICE_SAMPLES=FOLDER THRICE_LIVE_BASE_URL=URL THRICE_LIVE_MODEL=NAME \
    python -m tests.bench.drafted_conditions DIR

DIR is a workspace of its own, which holds every try, so a run that is stopped goes on where it was. Each rule
gets corrections on steps that its reference flags. The model is never shown the reference.
"""

import json
import os
import sys
import time
from pathlib import Path

import django

AGENT = "airline"
CORRECTED = 2


def flags(check):
    """The runs that the check flags, each with its first flagged place."""
    from rules_app.back_tests import history

    runs = history.concerned(check, history.runs_in(history.Scope(AGENT)))
    return {each.run: each.flagged for each in history.read(check, runs) if each.flagged}


def set_up(samples, actor):
    from django.core.management import call_command

    from rules_app.review_model import services as review_model
    from thrice.llm import services as llm
    from thrice.llm.models import Provider

    call_command("import", "runs", str(samples / "runs" / "tau-bench-airline.json"), agent=AGENT)
    llm.save_provider(
        actor,
        Provider.objects.filter(name="live").first() or Provider(),
        name="live",
        kind="openai",
        base_url=os.environ["THRICE_LIVE_BASE_URL"],
        model=os.environ["THRICE_LIVE_MODEL"],
        api_key_env="THRICE_KEY_LIVE" * ("THRICE_KEY_LIVE" in os.environ),
        timeout_seconds=600,
    )
    review_model.choose_for_agent(actor, AGENT, "provider:live")


def corrected_rule(text, flagged, actor):
    """The corrections are on the earliest failed runs of different tasks, and say only what the rule says."""
    from django.db import transaction

    from rules_app.corrections import services as corrections
    from rules_app.models import Rule
    from rules_app.rules import services as rules

    with transaction.atomic():
        if not (rule := Rule.objects.filter(text=text).first()):
            rule = rules.create_rule(actor, text, agent=AGENT)
            failed = sorted((run for run in flagged if run.status == "failed"), key=lambda run: -run.pk)
            for run in sorted({run.task_key: run for run in failed}.values(), key=lambda run: run.pk)[
                :CORRECTED
            ]:
                place = {"step": flagged[run].step, "call": flagged[run].call.index + 1}
                corrections.correct(actor, run, text, strengthens=rule.pk, **place)
    return rule


def counted(runs):
    return "{} failed, {} succeeded".format(
        *(sum(run.status == each for run in runs) for each in ("failed", "succeeded"))
    )


def main(samples, folder):
    from rules_app.checks import kinds
    from rules_app.condition_drafts import jobs, services
    from rules_app.models import ConditionDraft
    from rules_app.review_model import assistant
    from thrice.core import workspace
    from thrice.core.models import Lock
    from thrice.core.roles import Actor, Role
    from thrice.llm.models import Spending

    def logged(models):
        """Only these jobs, so that no other question takes the place of their shared prefix."""
        for job in jobs.jobs(models):

            def save(reply, problem, job=job):
                job.save(reply, problem)
                draft = ConditionDraft.objects.get(pk=job.row[1])
                with (folder / "tries.jsonl").open("a") as log:
                    print(
                        json.dumps({"rule": draft.text, "reply": reply, "problem": draft.problem}), file=log
                    )

            yield type(job)(**vars(job) | {"save": save})

    actor, offered, same = Actor("bench", Role.ADMIN), 0, 0
    set_up(samples, actor)
    # No worker uses this workspace, so a lock that is held is that of a run which was stopped.
    Lock.objects.filter(name__startswith="assisting:").delete()
    lines = [json.loads(line) for line in (samples / "airline-conditions.jsonl").read_text().splitlines()]
    for line in lines:
        reference, began = flags(kinds.parse(line["check"])), time.monotonic()
        rule = corrected_rule(line["text"], reference, actor)
        draft = ConditionDraft.objects.filter(rule=rule).first() or services.ask_for_rule(actor, rule)
        assistant.Assistant(logged).work()
        draft.refresh_from_db()
        if draft.status == "waiting":
            sys.exit(f"The model did not answer. Run this again to go on. {workspace.get(assistant.PROBLEM)}")
        print(f"\n{rule.text}\n  tries: {draft.tries}, in {time.monotonic() - began:.0f} s")
        print("  offered" if draft.offer else f"  not offered: {draft.problem}")
        if draft.check_spec:
            print(
                f"  tools: {', '.join(draft.check_spec.get('tools', []))}\n  CEL: {draft.check_spec['value']}"
            )
        print(f"  the reference flags {counted(reference)}", flush=True)
        if draft.offer:
            found = flags(draft.offer)
            offered, same = offered + 1, same + (found.keys() == reference.keys())
            print(
                f"  the draft flags {counted(found)}; both flag {len(found.keys() & reference.keys())}",
                flush=True,
            )
    tokens = sum(Spending.objects.values_list("input_tokens", flat=True))
    print(f"\n{offered} of {len(lines)} were offered, and {same} flag just the reference's runs.")
    print(f"{tokens:,} tokens were sent, counting the shared prefix each time.")


if __name__ == "__main__":
    home = Path(sys.argv[1]).resolve()
    os.environ |= {"THRICE_HOME": str(home), "DJANGO_SETTINGS_MODULE": "thrice.settings", "DATABASE_URL": ""}
    django.setup()
    main(Path(os.environ["THRICE_SAMPLES"]), home)
