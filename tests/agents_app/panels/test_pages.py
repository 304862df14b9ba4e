import re

from tests.support.clients import Pages
from tests.support.panels import vote


def test_a_panel_is_built_asked_and_given_an_outcome_through_the_pages(api, pages, add_panel, work):
    add_panel(vote("yes"), vote("no", 0.1, "<script>Too old.</script>"), slug="other")
    limits = {"protocol": "weighted", "max_rounds": 3, "timeout_seconds": 60, "metric_target": 1}
    refused = pages.submit("/new/panel", slug="board", members=["a"], **limits)
    assert (refused.status_code, "from 2 to 25 members" in refused.text) == (422, True)
    assert "No decisions yet" in pages.submit("/new/panel", slug="board", members=["a", "b"], **limits).text

    refused = pages.submit("/panels/board/ask", question="Refund it?", options="yes")
    assert (refused.status_code, "Refund it?" in refused.text) == (422, True)
    asked = pages.submit("/panels/board/ask", question="Refund it?", options="yes\r\n\r\nno\r\n")
    path = asked.redirect_chain[-1][0]
    assert "every 2s" in asked.text
    work()

    shown = pages.read(path)
    turn = api.items("/runs?agent=b")[0]["id"]
    assert "every 2s" not in shown
    assert "Round 1: yes, 90%. no, 10%." in shown
    assert "&lt;script&gt;Too old." in shown.partition("Dissent")[2]
    assert f'href="/runs/{turn}"' in shown
    assert "30 tokens in 2 runs" in shown
    assert f"{path}#round-1" in pages.read(f"/runs/{turn}")

    pages.submit(f"{path}/outcome", worked="no")
    assert "It did not work." in pages.read(path)
    assert re.findall(r'"(good|bad)">([-+][\d.]+)<', pages.read(path)) == [("bad", "-2.5"), ("good", "+2.5")]
    assert "52% after decision" in pages.read("/panels/board/trust")
    assert "Refund it?" in pages.read("/panels/board?q=refund&status=decided")
    assert "Nothing matches" in pages.read("/panels/board?status=escalated")
    assert "/outcome" not in Pages("viewer").read(path).replace("/outcomes", "")


def test_a_person_types_their_own_answer_to_an_open_question(api, pages, add_panel, decide, work):
    add_panel(vote("Sydney"), vote("Perth"))
    asked = decide("Which city?", options=None)
    form = pages.read(f"/panels/decisions/{asked['id']}").partition('value="rule"')[2]
    assert "Another answer" in form
    # Ctrl-Enter presses the first button, and a `result` would outrank what was typed.
    assert "result" not in re.search("<button.*?>", form)[0]
    pages.submit(f"/inbox/items/panel-{asked['id']}/decide", action="rule", text="Canberra", note="")
    work()
    assert api.get(f"/decisions/{asked['id']}")["choice"] == "Canberra"


def test_a_quorums_chart_measures_the_proposal(pages, add_panel, decide):
    add_panel(vote("no"), vote("yes"), vote("yes"), vote("yes"), protocol="quorum")
    shown = pages.read(f"/panels/decisions/{decide()['id']}")
    assert "Round 1: no, 25%. yes," in shown
    assert "Round 2: yes, 75%." in shown


def test_an_agents_page_sets_its_evaluator(api, pages, agent, add_panel):
    add_panel(vote("pass"), vote("pass"))
    assert "Its attempts are judged by" in pages.read("/agents/writer")
    for slug, expected in [("board", ["writer"]), ("", [])]:
        pages.submit("/agents/writer/evaluator-panel", panel=slug)
        assert api.get("/panels/board")["evaluates"] == expected
