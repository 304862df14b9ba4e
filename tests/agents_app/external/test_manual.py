import re

from tests.support.stack import ROOT


def test_the_manuals_example_goes_round_the_loop(stack, monkeypatch):
    manual = (ROOT / "docs/outside-agents.md").read_text()
    stack.web()
    no_tags = {"kind": "forbid_regex", "value": r"#\w+"}
    rule = stack.post("/rules", text="No hashtags.", check=no_tags, enforce=True)
    command = re.search(r"\$\(thrice (token create .*)\)", manual)[1]
    monkeypatch.setenv("THRICE_TOKEN", stack.run(*command.split()).stdout.strip())
    monkeypatch.setenv("THRICE_URL", stack.url)

    def ask_model(prompt, task):
        assert "No hashtags." in prompt
        return "It has shipped." if "It contains “#yay”" in task else "It has shipped. #yay"

    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {"ask_model": ask_model})

    [run] = stack.get("/runs")["items"]
    assert (run["agent"], run["output"]) == ("support-bot", "It has shipped.")
    assert run["receipt"]["rules"] == [{"id": rule["id"], "version": 1}]
    assert [each["outcome"] for each in run["checks"]] == ["obeyed"]
