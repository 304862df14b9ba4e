import html
import re

import pytest


def link(page, pattern):
    return html.unescape(re.search(pattern, page)[1])


def onward(pages, page):
    return pages.client.get(link(page, r'href="([^"]*)" data-key="n"'), follow=True)


def test_n_follows_the_filtered_list_through_a_verdict_and_a_correction(pages, report):
    oldest, _, middle, _, newest = (report(f"Task {n}", score=n % 2, agent="support")["id"] for n in range(5))
    report(score=0)
    listed = pages.read("/runs?agent=support&status=failed")
    page = pages.read(link(listed, r'class="title[^"]*" href="([^"#]*)'))
    # The verdict takes the run out of the list.
    page = pages.submit(link(page, r'action="([^"]*/verdict[^"]*)"'), verdict="good").text
    assert f"Run {newest} is judged good" in page
    page = onward(pages, page).text
    assert f"<h1>Run {middle}</h1>" in page
    page = pages.submit(link(page, r'action="([^"]*/correct[^"]*)"'), note="Be brief.").text
    page = onward(pages, page).text
    assert f"<h1>Run {oldest}</h1>" in page
    end = onward(pages, page)
    assert end.redirect_chain[-1][0] == "/runs?agent=support&status=failed"
    assert "was the last in this list" in end.text


@pytest.mark.parametrize("address", ["https://a.example/runs", "//a.example/runs", "/rules", "/nowhere", "["])
def test_an_address_that_is_no_list_of_runs_is_ignored(pages, report, address):
    waiting, run = report()["id"], report()["id"]
    assert pages.client.get(f"/runs/{run}/next", {"list": address})["Location"] == f"/runs/{waiting}"
