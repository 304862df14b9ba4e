from playwright.sync_api import expect

from tests.browser.test_loop import press
from tests.support.servers import calling
from tests.support.stack import eventually

FACT = "The changelog is published on Thursdays."


def test_what_an_agent_proposes_is_decided_by_key_and_read_by_the_next_run(stack, model, tab):
    stack.up()
    stack.add_agent(model.url, memory_tools=True)
    tab.goto(stack.link)
    tab.goto(f"{stack.url}/new/playbook")
    tab.get_by_label("Name").fill("voice")
    tab.get_by_label("Who may read it").select_option("writer")
    tab.get_by_label("Markdown").fill("# Voice\n\nUse 50 words.")
    expect(tab.locator(".preview h1")).to_have_text("Voice")
    press(tab, "Save playbook")
    model.will(
        calling("take_note", text=FACT, lasting=True),
        calling("propose_playbook_edit", playbook="voice", find="50", replace="80", reason="Too short."),
    )
    stack.reached(stack.post("/runs", agent="writer", task="Write a post."))

    tab.goto(f"{stack.url}/inbox?kind=edit")
    expect(tab.locator(".diff ins")).to_have_text("80")
    tab.keyboard.press("a")
    expect(tab.get_by_text("voice is saved as version 2.")).to_be_visible()

    tab.goto(f"{stack.url}/agents/writer/notes")
    expect(tab.locator("#results")).to_contain_text(FACT)
    press(tab, "Run now")
    eventually(lambda: stack.get("/inbox?kind=memory")["items"])
    tab.goto(f"{stack.url}/inbox?kind=memory")
    tab.keyboard.press("a")
    expect(tab.get_by_text("writer will remember")).to_be_visible()

    stack.reached(stack.post("/runs", agent="writer", task="Write another."))
    lasting = model.requests[-1].system.partition("# Your notes")[0]
    assert ("Use 80 words." in lasting, FACT in lasting) == (True, True)


def test_the_form_shows_sharing_as_on_while_the_memory_tools_are(site, tab, api, pages, agent):
    tab.context.add_cookies([pages.cookie_for(site)])
    tab.goto(f"{site}/agents/writer/edit")
    tab.locator("summary", has_text="Memory").click()
    sharing = tab.get_by_role("checkbox", name="Share between tasks")
    expect(sharing).not_to_be_checked()
    tab.get_by_label("Give it the memory tools").check()
    expect(sharing).to_be_checked()
    expect(sharing).to_be_disabled()
    press(tab, "Save agent")
    expect(tab.get_by_text("other tasks can now recall")).to_be_visible()
    # So turning the tools off again ends the sharing.
    assert api.get("/agents/writer")["shares_between_tasks"] is False
