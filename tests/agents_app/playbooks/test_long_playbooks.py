"""Playbooks that do not fit the prompt, and who may read one."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents_app.models import Execution
from agents_app.playbooks import excerpts
from agents_app.playbooks import selectors as playbook_selectors
from agents_app.playbooks.excerpts import Source
from rules_app.language import sections
from runs_app.models import Run
from tests.support.clients import Api
from tests.support.servers import calling
from thrice.core.text import estimate_tokens

PARROTS = "A parrot travels in the hold, in a ventilated crate."
CELLOS = "A cello needs a seat of its own."
TASK = "Can my parrot come on the flight?"
WORDS = ["check", "booking", "flight", "passenger", "ticket", "record", "desk", "gate", "fare", "route"]
markdown = st.lists(
    st.sampled_from(
        ["# A\n", "## B\n", "```\n", "text. ", "\n", "\r\n", "\r", "===\n", "語" * 300, "word " * 200]
    ),
    max_size=30,
).map("".join)


def manual(parrots=PARROTS):
    """3,000 lines in 150 chapters that differ little, but for two."""
    rng, lines = random.Random(1), ["# Manual", "Always be courteous."]
    for chapter in range(150):
        lines += [f"## Procedure {chapter}", *(f"- {' '.join(rng.choices(WORDS, k=9))}." for _ in range(19))]
        lines += {120: ["## Animals", parrots], 140: ["## Instruments", CELLOS]}.get(chapter, [])
    return "\n".join(lines)


def tools_in(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


@pytest.fixture
def long(api, agent):
    api.put("/playbooks/manual", body=manual())
    api.patch("/agents/writer", playbooks=["manual"], playbook_budget=1500)


@settings(max_examples=60)
@given(markdown)
def test_sections_lose_nothing_and_stay_small(body):
    found = sections.split(body)
    assert "".join(section.text for section in found) == body
    assert all(estimate_tokens(section.text) <= 400 for section in found)


@settings(max_examples=60)
@given(st.lists(markdown, max_size=3), st.integers(0, 2000))
def test_playbooks_never_outgrow_their_budget(bodies, budget):
    fitted = excerpts.fit([Source(f"p{n}", 1, body) for n, body in enumerate(bodies)], "word", budget)
    assert estimate_tokens("\n\n".join(each.text for each in fitted if each.text)) <= budget
    assert all(each.cut or each.source.body.strip() in each.text for each in fitted)


def test_only_real_headings_start_a_section():
    body = "# Top\n## One\n```\n# a comment\n```\nTwo\n---\ntext\n> # quoted\n"
    assert [section.title for section in sections.split(body)] == ["Top › One", "Top › Two"]


@pytest.mark.parametrize(
    ("text", "task"), [(PARROTS, TASK), ("返金は三十日以内に行う。", "返金をお願いします")]
)
def test_the_right_part_is_found_in_a_text_with_no_headings(text, task):
    body = manual(text).replace("#", "")
    assert text in excerpts.fit([Source("manual", 1, body)], task, 1000)[0].text


def test_a_long_one_comes_by_section_after_the_stable_part(api, pages, long, model, run_task):
    api.put("/playbooks/voice", body="Be brief.")
    api.patch("/agents/writer", playbooks=["manual", "voice"])
    api.post("/rules", text="Never guess.")
    run = run_task(TASK)
    prompt = model.requests[0].system
    parts = ["You write posts.", "Be brief.", "Never guess.", "Always be courteous.", PARROTS]
    assert (sorted(parts, key=prompt.index), CELLOS in prompt) == (parts, False)
    cut, whole = run["receipt"]["playbooks"]
    assert whole == {"slug": "voice", "version": 1}
    assert "Manual › Animals" in [section["title"] for section in cut["sections"]]
    assert prompt.count("[Section ") == len(cut["sections"]) < cut["of"]
    assert "Manual › Animals" in pages.read(f"/runs/{run['id']}").partition('id="receipt"')[2]


def test_the_tool_reads_the_rest_of_the_version_that_the_run_was_given(api, long, model, run_task):
    api.put("/playbooks/other", body="Not for this agent.")
    model.will(
        calling("read_playbook", playbook="manual", query="cello"),
        calling("read_playbook", playbook="manual", section=1),
        calling("read_playbook", playbook="manual", section=9999),
        calling("read_playbook", playbook="other"),
    )
    run = run_task(TASK)
    told = [request.last for request in model.requests[1:]]
    assert tools_in(model.requests[0]) == ["read_playbook"]
    assert (CELLOS in told[0], "Always be courteous." in told[1]) == (True, True)
    assert ("Choose a section" in told[2], "your playbooks: manual." in told[3]) == (True, True)
    api.put("/playbooks/manual", body="Rewritten.")
    assert CELLOS in playbook_selectors.body_for(Run.objects.get(pk=run["id"]), "manual")


def test_an_agent_whose_playbooks_fit_is_offered_no_tool(api, agent, model, run_task):
    api.put("/playbooks/voice", body="Be brief.", owner="writer")
    run_task()
    assert ("Be brief." in model.requests[0].system, "tools" in model.requests[0].body) == (True, False)


def test_an_outside_agent_gets_sections_and_can_fetch_the_rest(api):
    api.put("/playbooks/manual", body=manual(), owner="remote")
    remote = Api("agent", agent="remote")
    context = remote.get(f"/agents/remote/context?task={TASK}")
    assert (PARROTS in context["prompt"], estimate_tokens(context["prompt"]) <= 8000) == (True, True)
    assert "Manual › Animals" in [section["title"] for section in context["playbooks"][0]["sections"]]
    assert CELLOS in remote.get("/playbooks/manual/sections?q=cello")["sections"][0]["text"]
    assert Api("agent", agent="other").refused("GET", "/playbooks/manual/sections")[0] == 404


def test_each_arm_of_a_trial_reads_its_own_text(api, long, model, finish):
    model.default = lambda request: (
        "Done." if "[Section" in request.last else calling("read_playbook", playbook="manual", query="parrot")
    )
    edited = manual("A parrot stays at home.")
    finish(api.post("/trials", agent="writer", playbook="manual", body=edited, tasks=[TASK]))
    read = {(PARROTS in r.system, PARROTS in r.last) for r in model.requests if "[Section" in r.last}
    assert read == {(True, True), (False, False)}


def test_a_private_playbook_is_for_one_agent(api, pages, agent):
    api.put("/playbooks/voice", body="Be brief.")
    api.post("/agents", slug="other", provider="loopback", playbooks=["voice"])
    assert "take it away from other" in api.refused("PUT", "/playbooks/voice", body="B", owner="writer")[1]
    pages.submit("/playbooks/voice/edit", body="Be brief.", version=1, owner="other")
    assert api.refused("PATCH", "/agents/writer", playbooks=["voice"])[1].endswith("private to other.")
    assert [api.get(f"/agents/{slug}")["playbooks"] for slug in ("writer", "other")] == [[], ["voice"]]
    assert "Private to other" in pages.read("/playbooks/voice")
    api.put("/playbooks/voice", body="Be brief.", owner="")
    assert api.get("/agents/other")["playbooks"] == ["voice"]


def test_a_run_reads_the_playbooks_that_it_was_started_with(api, agent, carry_on):
    api.put("/playbooks/stage", body="Gather.", tags=["never"])
    api.put("/playbooks/secret", body="Hush.", owner="other")
    run = api.post("/runs", agent="writer", task="Go.")
    Execution.objects.update(playbooks=["stage", "secret"])
    assert carry_on(run)["receipt"]["playbooks"] == [{"slug": "stage", "version": 1}]
