import os
import signal

from playwright.sync_api import expect

from tests.browser.test_loop import press
from tests.support.servers import Server


def test_a_pipeline_is_built_in_the_editor_and_passes_its_gate_after_a_restart(stack, model, tab):
    first = stack.up()
    stack.add_agent(model.url)
    stack.api.put("/review-model", json={"model": "none"}).raise_for_status()
    with Server({"found": True}) as site:
        stack.post(
            "/tools",
            name="find_post",
            mutating=False,
            description="Finds a post.",
            parameters={},
            url=site.url,
        )
        tab.goto(stack.link)
        tab.goto(f"{stack.url}/pipelines")
        press(tab, "New pipeline")
        tab.locator("#id_slug").fill("daily")
        stage = tab.get_by_role("region", name="Stage 1")
        stage.get_by_label("Name").fill("publish")
        stage.get_by_label("Done by").select_option("writer")
        expect(stage.get_by_label("Arguments")).to_be_hidden()
        stage.get_by_label("Verify with").select_option("find_post")
        stage.get_by_label("Arguments").fill("text = {draft}")
        press(tab, "Add a stage")
        stage = tab.get_by_role("region", name="Stage 2")
        stage.get_by_label("Name").fill("draft")
        stage.get_by_label("Done by").select_option("writer")
        stage.get_by_label("A reviewer approves").check()
        stage.get_by_role("button", name="Move up").click()
        expect(stage.get_by_label("Name")).to_have_value("publish")
        stage.get_by_label("Name").press("Enter")

        model.will("Dark mode is here. #launch", "Published.")
        press(tab, "Start a run")
        tab.get_by_label("Task", exact=True).fill("Announce dark mode.")
        press(tab, "Start")
        expect(tab.locator("#gate")).to_contain_text("Dark mode is here. #launch")
        tab.keyboard.press("e")
        tab.get_by_label("Output").fill("Dark mode is here.")
        press(tab, "Approve")
        expect(tab.locator("main")).to_contain_text("edited and approved")

        address = tab.url
        tab.goto("about:blank")
        os.killpg(first.pid, signal.SIGKILL)
        first.wait()
        stack.up()
        tab.goto(address)
        expect(tab.locator(".head")).to_contain_text("Succeeded")
        assert [request.body for request in site.requests] == [{"text": "Dark mode is here."}]
        assert len(model.requests) == 2
