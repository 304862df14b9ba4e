import re

from playwright.sync_api import expect


def test_a_runs_session_leads_to_its_turns(stack, tab):
    stack.web()
    for task, session in (("Elsewhere", "other"), ("First turn", "chat #1"), ("Second turn", "chat #1")):
        run = stack.post("/runs/report", agent="writer", task=task, output="Hi.", session=session)
    tab.goto(stack.run("link", "--port", stack.port).stdout.strip())
    tab.goto(f"{stack.url}/runs/{run['id']}")
    tab.get_by_role("definition").get_by_title("The whole session").click()
    expect(tab.locator("main")).to_contain_text("First turn")
    expect(tab.locator("main")).not_to_contain_text("Elsewhere")
    tab.goto(f"{stack.url}/runs?session=chat+%231")
    expect(tab.locator("#results")).not_to_contain_text("Elsewhere")
    tab.get_by_role("link", name=re.compile("^Remove")).click()
    expect(tab.locator("#results")).to_contain_text("Elsewhere")
