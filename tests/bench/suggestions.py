"""Prints every check that is suggested for real rules, instructions and corrections, to be read and judged.

THRICE_SAMPLES=FOLDER python -m tests.bench.suggestions
"""

import json
import os
import re
import tempfile
from pathlib import Path

import django


def sentences(texts):
    return {each for text in texts for each in re.split(r"(?<=[.!?]) +|\n+", text) if each.strip()}


def main(samples):
    from django.core.management import call_command

    from rules_app.checks.suggestions import suggest
    from rules_app.rule_files.formats import reader
    from rules_app.shapes.selectors import shapes

    def lines(name):
        return map(json.loads, (samples / name).read_text().splitlines())

    def rules(pattern):
        files = sorted(samples.glob(pattern))
        return [rule for path in files for rule in reader.read(path.read_bytes(), path.name).rules]

    for agent, logs in (("airline", "tau-bench-airline.json"), ("coder", "coding-sessions")):
        call_command("import", "runs", str(samples / "runs" / logs), agent=agent)
    logs = "".join(path.read_text() for path in (samples / "runs" / "coding-sessions").iterdir())
    rejections = {json.loads(f'"{said}"') for said in re.findall(r'the user said:\\n((?:\\.|[^"\\])*)', logs)}
    for name, agent, texts in (
        ("IFEval's sentences", "", sentences(line["prompt"] for line in lines("ifeval.jsonl"))),
        ("Rules from rule files", "coder", {rule.full_text for rule in rules("rules/*")}),
        ("Rejections", "coder", rejections),
        ("Airline rules", "airline", {line["text"] for line in lines("airline-conditions.jsonl")}),
        ("Playbooks' instructions", "airline", {rule.full_text for rule in rules("playbooks/*")}),
        (
            "Airline policy's sentences",
            "airline",
            sentences(rule.text for rule in rules("playbooks/airline*")),
        ),
    ):
        tools = shapes(agent) if agent else {}
        found = [(text, check) for text in sorted(texts) if (check := suggest(text, tools=tools))]
        for text, check in found:
            print(f"{check}  <-  {text}")
        print(f"{name}: {len(found)} of {len(texts):,} get a suggestion")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"THRICE_HOME": home, "DJANGO_SETTINGS_MODULE": "thrice.settings", "DATABASE_URL": ""}
        django.setup()
        main(Path(os.environ["THRICE_SAMPLES"]))
