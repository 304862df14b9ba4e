import json

from playwright.sync_api import expect

from tests.browser.test_loop import go_to, press, section
from tests.support.servers import Server, calling

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def test_an_admin_adds_a_tool_and_a_reviewer_edits_and_approves_its_call(stack, model, tab):
    stack.environment["THRICE_KEY_BLOG"] = "s3cret-blog-key"
    stack.up()
    stack.add_agent(model.url)
    # Its draft of the correction would take the reply that is meant for the run.
    stack.api.put("/review-model", json={"model": "none"}).raise_for_status()
    stack.post("/people", username="rita", role="reviewer")
    with Server(lambda request: {"id": "p1", "by": request.headers["Authorization"]}) as blog:
        tab.goto(stack.link)
        go_to(tab, "Settings")
        go_to(tab, "Tools")
        press(tab, "New tool")
        tab.get_by_label("Name", exact=True).fill("publish")
        tab.get_by_label("Address").fill(blog.url)
        tab.get_by_label("Parameters").fill(json.dumps(SCHEMA))
        tab.get_by_label("Secret variable").fill("THRICE_KEY_BLOG")
        tab.get_by_label("It changes something").check()
        tab.get_by_label("A reviewer approves each call").check()
        press(tab, "Save tool")
        tab.goto(f"{stack.url}/agents/writer/edit")
        tab.get_by_label("publish").check()
        press(tab, "Save agent")

        model.will(calling("publish", text="Dark mode is here. #launch"), "It is published.")
        run = stack.reached(stack.post("/runs", agent="writer", task="Announce dark mode."), {"waiting"})
        tab.context.clear_cookies()
        tab.goto(stack.run("link", "rita", "--port", stack.port).stdout.strip())
        tab.goto(f"{stack.url}/runs/{run['id']}")
        expect(tab.locator("#hold")).to_contain_text("Dark mode is here. #launch")
        tab.keyboard.press("e")
        tab.get_by_label("Arguments").fill('{"text": "Dark mode is here."}')
        # The page goes on watching the run, which must not undo the typing.
        with tab.expect_response(lambda response: "seen=" in response.url):
            assert blog.requests == []
        press(tab, "Approve and send")
        expect(section(tab, "Result").first).to_contain_text("It is published.")

    [sent] = blog.requests
    assert sent.body == {"text": "Dark mode is here."}
    assert sent.headers["Authorization"] == "Bearer s3cret-blog-key"
    expect(tab.get_by_text("Edited and approved by rita")).to_be_visible()
    expect(section(tab, "Corrections")).to_contain_text("#launch")
    assert "s3cret" not in tab.content() + stack.log.read_text()
