from playwright.sync_api import expect

from tests.browser.test_loop import press


def test_imported_outcomes_become_a_charted_pattern_and_then_a_rule(stack, tab):
    stack.up()
    runs = [stack.post("/runs/report", agent="writer", task=f"Post {n}", output="Hi.") for n in range(12)]
    tab.goto(stack.link)
    tab.goto(f"{stack.url}/runs/{runs[0]['id']}")
    tab.get_by_text("Add an outcome").click()
    for label, typed in (("Metric", "likes"), ("Value", "1"), ("Tags", "style=plain")):
        tab.locator("#outcomes").get_by_label(label).fill(typed)
    press(tab, "Save outcome")
    expect(tab.locator("#outcomes")).to_contain_text("style:plain")

    rows = [f"{run['id']};likes;{n * n};{'plain' if n < 6 else 'story'}" for n, run in enumerate(runs) if n]
    sheet = "\n".join(["Run;Metric;Value;Style", *rows]).encode("utf-16")
    tab.goto(f"{stack.url}/outcomes/import")
    tab.get_by_label("CSV file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": sheet})
    tab.get_by_role("button", name="Import").click()
    tab.get_by_role("link", name="Analysis").click()
    tab.get_by_role("link", name="Pattern 1").click(timeout=120_000)
    expect(tab.get_by_role("img", name="style:story: from 36")).to_be_visible()
    press(tab, "Approve as a rule")
    expect(tab.get_by_text("Rule 1 is active")).to_be_visible()
    tab.goto(f"{stack.url}/rules/1")
    expect(tab.get_by_role("main")).to_contain_text("Prefer the style “story”")
