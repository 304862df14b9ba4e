"""Creates the demo by playing four weeks through the real services, with the clock set back."""

import os
import random
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import cycle
from typing import Any

from django.db import transaction
from django.urls import reverse

from agents_app.agents import selectors as agent_selectors
from agents_app.agents import services as agents
from agents_app.executor import services as executor
from agents_app.executor.loop import execute
from agents_app.models import Agent, Playbook
from agents_app.playbooks import services as playbooks
from agents_app.trials import plans, variants
from agents_app.trials import services as trials
from rules_app.checks.suggestions import suggest
from rules_app.corrections import services as corrections
from rules_app.inbox.inbox_items import draw_sample
from rules_app.models import Pattern, Rule
from rules_app.patterns import selectors as pattern_selectors
from rules_app.patterns import services as patterns
from rules_app.rules import examples
from rules_app.rules import services as rules
from rules_app.trials import services as trial_services
from runs_app.models import Run
from runs_app.outcomes import services as outcomes
from runs_app.runs import services as runs
from thrice.core import clock, workspace
from thrice.core.roles import Actor, Role
from thrice.demo import content, memory, panels, pipelines, support_chat
from thrice.llm import services as llm
from thrice.llm.models import Provider
from thrice.llm.presets import PRESETS

DAYS = 28
DEMO = Actor("demo", Role.ADMIN)
PROVIDER = "Scripted demo"
# The last days are left for the visitor to review.
_UNREVIEWED_DAYS = 2
_STYLES = {"how-to": 140, "announcement": 35, "opinion": 35}


@transaction.atomic
def create_demo(say: Callable[[str], None]) -> None:
    if workspace.get("demo_created"):
        return
    taken = [
        *Agent.objects.filter(slug__in=content.INSTRUCTIONS),
        *Playbook.objects.filter(slug__in=content.PLAYBOOKS),
        *Provider.objects.filter(name=PROVIDER),
        *Run.objects.filter(agent=support_chat.AGENT).values_list("agent", flat=True)[:1],
        *pipelines.in_the_way(),
    ]
    if taken:
        say(f"The demo was not created, because this workspace already has {taken[0]}.")
        return
    say("Creating the demo workspace.")
    now = clock.now()
    with clock.at(now - timedelta(days=160)):
        _set_up()
    _write_old_rules(now)
    # Ahead of the history, so that the list of runs does not open with the members' votes.
    panels.create(DEMO, PROVIDER)
    support_chat.play(DEMO)
    _play_history(now)
    _try_a_rule()
    pipelines.wait_at_a_gate(DEMO)
    _executed(executor.start_run(DEMO, content.SUPPORT, content.BEYOND_IT[0], expected=content.BEYOND_IT[1]))
    _add_outcomes(DEMO, content.CONTENT)
    draw_sample()
    memory.fill(DEMO)
    pipelines.schedule(DEMO)
    pipelines.write_a_checklist(DEMO)
    pipelines.limit_a_tool(DEMO)
    _offer_a_real_model(say)
    workspace.put("demo_created", True)


def _set_up() -> None:
    llm.save_provider(DEMO, Provider(), name=PROVIDER, kind=Provider.Kind.SCRIPTED, model="scripted")
    for slug, (_, tags, body) in content.PLAYBOOKS.items():
        playbooks.save_playbook(DEMO, slug, body, tags=tags)
    for slug, instructions in content.INSTRUCTIONS.items():
        own = [name for name, (agent, *_) in content.PLAYBOOKS.items() if agent == slug]
        agents.save_agent(
            DEMO,
            Agent(),
            slug=slug,
            provider=PROVIDER,
            instructions=instructions,
            playbooks=own,
            self_evaluation="fallback",
            shares_between_tasks=slug == content.CONTENT,
        )
    pipelines.set_up(DEMO, PROVIDER)


def _write_old_rules(now: datetime) -> None:
    for old in content.OLD_RULES:
        with clock.at(now - timedelta(days=old.days_ago)):
            expires_on = clock.today() + timedelta(days=old.lasts_days) if old.lasts_days else None
            rule = rules.create_rule(
                DEMO, old.text, agent=old.agent, category=old.category, tags=old.tags, expires_on=expires_on
            )
        if old.retired:
            with clock.at(now - timedelta(days=old.days_ago // 2)):
                rules.retire_rule(DEMO, rule)


def _play_history(now: datetime) -> None:
    # Imported late, since only the first start needs numpy in this process.
    from rules_app.patterns.curator import Curator
    from rules_app.patterns.grouping.embeddings import NO_MODEL

    curator, posts, tickets = Curator(NO_MODEL), cycle(content.POSTS), cycle(content.TICKETS)
    for days_ago in range(DAYS, -1, -1):
        start = now - timedelta(days=days_ago, hours=3)
        channel = "linkedin" if days_ago % 2 else "x"
        tasks = [
            (
                content.CONTENT,
                f"Write a post for {'LinkedIn' if days_ago % 2 else 'X'} about {next(posts)}.",
                channel,
                "",
            )
        ]
        tasks += [
            (content.SUPPORT, *next(tickets), f"ticket-{4900 - 2 * days_ago + extra}") for extra in range(2)
        ]
        done = []
        for order, (agent, task, tag, key) in enumerate(tasks):
            with clock.at(start + timedelta(minutes=35 * order)):
                done.append(_executed(executor.start_run(DEMO, agent, task, tags=[tag], task_key=key)))
        with clock.at(start + timedelta(hours=2)):
            if days_ago in pipelines.DAYS_AGO:
                done += pipelines.post(DEMO)
            _review(days_ago, done)
            if days_ago == content.REPAIRED[0]:
                _, text, check = content.REPAIRED
                rules.create_rule(
                    DEMO,
                    text,
                    agent=content.SUPPORT,
                    category="Tone",
                    check_spec=check,
                    enforce=True,
                    fix=True,
                )
            # N-grams need no download; the worker reads the evidence again with the embedding model.
            curator.catch_up()
            agent, word, category = content.APPROVED
            for pattern in pattern_selectors.find(agent, Pattern.Status.READY, word):
                patterns.approve(DEMO, pattern, category=category)


def _review(days_ago: int, done: list[Run]) -> None:
    """The reviewer judges the day's runs, and corrects some."""
    if days_ago >= _UNREVIEWED_DAYS:
        for run in done:
            runs.give_verdict(DEMO, run, not any(mark in run.output for mark in content.UNACCEPTABLE))
    for note in (note for note in content.NOTES if note.days_ago == days_ago):
        run = next(run for run in done if run.agent == note.agent)
        edited = run.output.replace(note.remove, "") if note.remove else None
        rule: dict[str, Any] | None = {"category": note.category} if note.category else None
        if rule and (check := suggest(note.text, run.output, edited or run.output, scope=[run.agent])):
            rule["check_spec"] = check.stored()
        corrections.correct(
            DEMO, run, note.text, corrected_output=edited, rule=rule, example=examples.Choice()
        )
        if note.rerun:
            runs.give_verdict(DEMO, _executed(executor.rerun(DEMO, run)), True)


def _try_a_rule() -> None:
    rule = Rule.objects.filter(agent=content.CONTENT, check_spec__kind="forbid_marks").earliest("pk")
    trial = trials.start(DEMO, plans.plan(agent_selectors.named(content.CONTENT), variants.of_rule(rule)))
    for pk in trials.runs_of(trial).order_by("pk").values_list("pk", flat=True):
        execute(pk)
    trial_services.conclude(trial)


def _executed(run: Run) -> Run:
    execute(run.pk)
    return Run.objects.get(pk=run.pk)


def _offer_a_real_model(say: Callable[[str], None]) -> None:
    for key, preset in PRESETS.items():
        if preset.api_key_env and os.environ.get(preset.api_key_env):
            where = f"{reverse('provider-new')}?preset={key}"
            say(f"{preset.api_key_env} is set. Choose a real model for the demo agents at {where}.")


def _add_outcomes(actor: Actor, agent: str) -> None:
    """Made-up likes for the posts, in which one style does better, for the analysis to find."""
    # Imported late, since only the first start needs numpy in this process.
    from rules_app.patterns.analysis import proposals as proposing

    dice, styles = random.Random(3), list(_STYLES)
    posts = Run.objects.filter(agent=agent, rerun_of=None, created_at__lt=clock.now() - timedelta(days=1))
    for number, run in enumerate(posts.order_by("pk")):
        style = styles[number % len(styles)]
        likes = round(_STYLES[style] * dice.lognormvariate(0, 0.55))
        with clock.at(run.created_at + timedelta(days=1)):
            outcomes.record(actor, run, "likes", likes, {"style": style, "channel": run.tags})
    proposing.catch_up()
