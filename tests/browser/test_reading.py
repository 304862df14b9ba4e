import json
import re

import pytest
from playwright.sync_api import expect

from tests.runs_app.reading.conversations import ASKED, calls, says


@pytest.fixture
def reader(site, tab, pages):
    tab.context.add_cookies([pages.cookie_for(site)])
    return tab


def test_keys_jump_between_marks_past_the_steps_that_are_loaded(site, reader, report):
    results = {3: "Error: first", 20: "Error: second", 140: "Error: last"}
    turns = [each for n in range(150) for each in calls(("find", {"n": n}, results.get(n, "Fine.")))]
    reader.goto(f"{site}/runs/{report(messages=[*ASKED, *turns])['id']}")
    for key, error in zip("jjjkk", ("first", "second", "last", "second", "first"), strict=True):
        reader.keyboard.press(key)
        expect(reader.locator(".linked details").get_by_text(f"Error: {error}")).to_be_in_viewport()
        reader.wait_for_load_state()


def test_the_source_is_one_key_away_and_a_long_result_becomes_a_tree(site, reader, report):
    rows = json.dumps([{"id": n, "note": "x" * 80} for n in range(100)])
    messages = [*ASKED, *calls(("find", {"q": "a"}, rows)), *says("It is **done**.")]
    reader.goto(f"{site}/runs/{report(messages=messages)['id']}")
    expect(reader.locator("#step-4")).to_contain_text("It is done.", use_inner_text=True)
    reader.keyboard.press("u")
    expect(reader.locator("#step-3 .tree")).to_contain_text("100 items")
    reader.keyboard.press("s")
    expect(reader.locator("#step-4")).to_contain_text("It is **done**.", use_inner_text=True)
    expect(reader.locator("#step-2-1")).to_contain_text('{"q": "a"}', use_inner_text=True)


def test_a_call_is_corrected_by_keys_and_n_still_follows_the_list(site, reader, api, report):
    messages = [*ASKED, *calls(("find", {}), ("book", {}, "Error: full"), text="Booking.")]
    older, _, newer = (report(messages=messages, score=score)["id"] for score in (0, 1, 0))
    reader.goto(f"{site}/runs?status=failed")
    reader.locator("a.title").first.click()
    reader.wait_for_load_state()
    reader.keyboard.press("j")
    # The note is typed before its form has arrived, and holds the keys for a verdict and for the next run.
    reader.keyboard.type("echeck before booking")
    expect(reader.locator(".call [name=note]")).to_have_value("check before booking")
    reader.keyboard.press("Control+Enter")
    expect(reader.locator(".linked p.mark-corrected")).to_be_in_viewport()
    [correction] = api.items(f"/runs/{newer}/corrections")
    assert (correction["step"], correction["call"], api.get(f"/runs/{newer}")["verdict"]) == (2, 2, None)
    reader.keyboard.press("n")
    expect(reader).to_have_url(re.compile(rf"/runs/{older}\?list="))
