"""Replays tau-bench's airline conversations on a real model for one rule, through the product's own API.

THRICE_LIVE_BASE_URL=URL THRICE_LIVE_MODEL=NAME THRICE_SAMPLES=DIR python -m tests.bench.replay RESULTS.json

The results are saved after every reply. Run it again with the same `--keep` folder to carry on.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from tests.live import model
from tests.support.stack import Stack

# Some machines read a long conversation for many minutes.
_PATIENCE = 3600


def arguments(given=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("--rule", type=int, default=1, help="Its line in airline-conditions.jsonl.")
    parser.add_argument("--conversations", type=int, default=10)
    parser.add_argument(
        "--keep", type=Path, help="A folder for the workspace, which is otherwise thrown away."
    )
    parser.add_argument(
        "--estimate", action="store_true", help="Print the calls and tokens, and ask nothing."
    )
    return parser.parse_args(given)


def set_up(stack, samples, options, base_url):
    imported = stack.run("import", "runs", samples / "runs/tau-bench-airline.json", "--agent", "airline")
    assert imported.returncode == 0, imported.stderr
    model.connect(stack, _PATIENCE, base_url)
    # The agent is set up only so that the model writes steadily, and stops.
    longest = int(os.environ.get("THRICE_LIVE_MAX_TOKENS", 400))
    stack.post("/agents", slug="airline", provider="live", temperature=0, max_tokens=longest)
    rule = json.loads((samples / "airline-conditions.jsonl").read_text().splitlines()[options.rule - 1])
    stack.post("/rules", agent="airline", status="draft", text=rule["text"], check=rule["check"])


def saved(stack, trial, path):
    pairs = stack.get(f"/comparisons/{trial['comparisons'][0]['id']}/pairs")["items"]
    for arm in (pair[name] for pair in pairs for name in ("without", "with_it")):
        arm["calls"] = [
            call for step in stack.get(f"/runs/{arm['run_id']}/steps")["items"] for call in step["calls"]
        ]
    results = {"model": model.MODEL, "trial": trial, "pairs": pairs, "spending": stack.get("/spending")}
    path.write_text(json.dumps(results, indent=2))
    return results


def benchmark(stack, options, samples, base_url=model.BASE_URL):
    stack.up()
    if not stack.get("/rules")["items"]:
        set_up(stack, samples, options, base_url)
    [rule] = stack.get("/rules")["items"]
    asked = {"agent": "airline", "replay": True, "provider": "live", "conversations": options.conversations}
    print(rule["text"], stack.post("/trials/estimate", rule=rule["id"], **asked), flush=True)
    if options.estimate:
        return None
    trial = next(iter(stack.get("/trials")["items"]), None) or stack.post(
        f"/rules/{rule['id']}/trials", **asked
    )
    began, finished = time.monotonic(), None
    while (trial := stack.get(f"/trials/{trial['id']}"))["status"] == "running":
        if finished != (finished := trial["finished"]):
            print(f"{finished} of {trial['runs']} replies after {time.monotonic() - began:.0f} s", flush=True)
            saved(stack, trial, options.results)
        time.sleep(2)
    return saved(stack, trial, options.results)


def report(results):
    trial = results["trial"]
    for pair in results["pairs"]:
        was = "wrong" if pair["is_evidence"] else "right"
        print(f"Run {pair['source_run_id']}, step {pair['step']}, {was}:")
        print(f"  {pair['outcome']}. Without: {pair['without']['reason']} With: {pair['with_it']['reason']}")
    print(
        "| Steps | Replayed | Pass without | Pass with | Fixed | Broken | Not scored |",
        "|---" * 7 + "|",
        sep="\n",
    )
    for kind in ("wrong", "right"):
        names = ("steps", "passed_without", "passed_with", "fixed", "broken", "unscored")
        print(f"| {kind.capitalize()} |", " | ".join(str(trial["replay"][kind][name]) for name in names), "|")
    print(f"Verdict: {trial['verdict']}, p = {trial['comparisons'][0]['p_value']:.3f}.")
    if trial["replay"]["inert"]:
        print(
            "With the rule the model took too few right steps, so not acting at a wrong one earned no pass."
        )


def main():
    options = arguments()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        with Stack(folder, **model.key()) as stack:
            results = benchmark(stack, options, Path(os.environ["THRICE_SAMPLES"]).resolve())
    if results:
        report(results)


if __name__ == "__main__":
    main()
