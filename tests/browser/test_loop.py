import json
import re
import threading

from playwright.sync_api import expect

from tests.support.servers import calling

RULE = "Never use hashtags."
WITH_TAGS, WITHOUT = "Dark mode is here. #launch", "Dark mode has arrived."


def press(tab, name):
    main = tab.get_by_role("main")
    main.get_by_role("button", name=name, exact=True).or_(
        main.get_by_role("link", name=name, exact=True)
    ).first.click()


def go_to(tab, section):
    tab.get_by_role("navigation", name="Main").get_by_role("link", name=section).click()


def section(tab, heading):
    return tab.locator("section").filter(has=tab.get_by_role("heading", name=heading, exact=True))


def test_a_correction_reaches_the_model_as_a_rule_until_it_is_retired(stack, model, tab):
    may_answer, prompts = threading.Event(), []

    def answer(request):
        if request.last == "Announce dark mode.":
            prompts.append(request.system)
            may_answer.wait(60)
            return WITHOUT if RULE in request.system else WITH_TAGS
        return '{"score": 10, "confidence": "high", "reason": "It does what was asked."}'

    model.default = answer
    stack.up()
    tab.goto(stack.link)

    press(tab, "Connect a model")
    tab.get_by_label("Name", exact=True).fill("Loopback")
    tab.get_by_label("Address").fill(f"{model.url}/v1")
    tab.get_by_label("Model", exact=True).fill("test-model")
    model.will(calling("get_word", name="test"), "ready")
    press(tab, "Test connection")
    expect(tab.get_by_text("Connected in")).to_be_visible()
    press(tab, "Save")

    go_to(tab, "Overview")
    press(tab, "Create an agent")
    tab.get_by_label("Name", exact=True).fill("writer")
    tab.get_by_label("Instructions").fill("You write posts for Acme.")
    press(tab, "Save agent")

    section(tab, "Playbooks").get_by_role("link", name="Write one").click()
    tab.get_by_label("Name", exact=True).fill("voice")
    tab.get_by_label("Markdown").fill("# Our voice\n\nAlways:\n- Say what changed.")
    expect(tab.get_by_role("heading", name="Our voice")).to_be_visible()
    press(tab, "Save playbook")

    go_to(tab, "Overview")
    press(tab, "Start a run")
    tab.get_by_label("Task", exact=True).fill("Announce dark mode.")
    press(tab, "Start run")
    expect(tab.get_by_text("Running", exact=True).first).to_be_visible()
    may_answer.set()
    expect(tab.get_by_text("Succeeded", exact=True).first).to_be_visible()
    expect(section(tab, "Result")).to_contain_text(WITH_TAGS)
    assert "Say what changed." in prompts[0]
    assert RULE not in prompts[0]

    # Two clicks, and the typing needs none.
    press(tab, "Correct")
    tab.keyboard.type(RULE)
    press(tab, "Save as a rule")
    expect(section(tab, "Corrections")).to_contain_text(RULE)

    press(tab, "Rerun")
    expect(section(tab, "What changed in the rules")).to_contain_text(RULE)
    old, new = (tab.get_by_text(output, exact=True).first for output in (WITH_TAGS, WITHOUT))
    expect(tab.get_by_role("heading", name="What changed in the output")).to_be_visible()
    assert old.bounding_box()["x"] + old.bounding_box()["width"] <= new.bounding_box()["x"]
    assert RULE in prompts[1]
    press(tab, "Open the rerun")
    section(tab, "Receipt").get_by_role("link", name=RULE).click()

    press(tab, "Retire")
    expect(tab.get_by_role("button", name="Restore")).to_be_visible()
    tab.goto(f"{stack.url}/runs/2")
    press(tab, "Rerun")
    expect(tab.get_by_role("heading", name="What changed in the output")).to_be_visible()
    press(tab, "Open the rerun")
    expect(section(tab, "Result")).to_contain_text(WITH_TAGS)
    expect(section(tab, "Receipt")).to_contain_text("voice")
    expect(section(tab, "Receipt")).not_to_contain_text(RULE)
    assert RULE not in prompts[2]


def test_an_upload_shows_progress_until_a_worker_has_read_it(stack, tab):
    stack.web()
    tab.goto(stack.run("link", "--port", stack.port).stdout.strip())
    rows = [
        json.dumps(
            {
                "messages": [
                    {"role": "user", "content": f"Ticket {n}"},
                    {"role": "assistant", "content": "Done"},
                ]
            }
        )
        for n in range(30)
    ]
    file = stack.folder / "tickets.jsonl"
    file.write_text("\n".join([*rows, "{broken"]))

    press(tab, "Import runs")
    tab.get_by_label("Agent", exact=True).fill("support")
    tab.get_by_label("Files").set_input_files(file)
    press(tab, "Import")
    progress = tab.get_by_role("progressbar", name="Imported")
    expect(progress).to_be_visible()
    stack.start("worker")
    expect(section(tab, "Not imported")).to_contain_text("31")
    expect(progress).to_be_hidden()
    press(tab, "See its runs")
    expect(tab.get_by_role("link", name=re.compile(r"Ticket \d+"))).to_have_count(30)
