import html
import json
import re

import pytest

from tests.runs_app.reading.conversations import ASKED, calls
from tests.support.clients import Api, Pages

INDENTED = '{\n  "id": 12345678901234567890,\n  "city": "Zürich"\n}'
MENDED = INDENTED.replace("Zürich", "Genève")


@pytest.fixture
def path(report):
    made = calls(
        ("find", {}), ("book", {"id": 12345678901234567890, "city": "Zürich"}), text="I will book it."
    )
    return f"/runs/{report(messages=[*ASKED, *made])['id']}"


def test_one_of_several_calls_is_corrected_in_the_page(api, pages, path):
    offered = re.findall(r'hx-get="([^"]*/correct\?[^"]*)"', html.unescape(pages.read(path)))
    assert offered[:3] == [f"{path}/correct?step=2{call}" for call in ("", "&call=1", "&call=2")]
    assert f"{INDENTED}</textarea>" in html.unescape(pages.read(offered[2]))
    saved = pages.submit(offered[2], note="", corrected_output=MENDED.replace("\n", "\r\n"))
    assert saved.redirect_chain[-1][0] == f"{path}?step=2&call=2#step-2-2"
    [correction] = api.items(f"{path}/corrections")
    assert (correction["step"], correction["call"], correction["corrected_output"]) == (2, 2, MENDED)
    assert "/correct?" not in Pages("viewer").read(path)


def test_only_a_real_change_to_the_arguments_is_an_edit(api, path):
    same = json.dumps({"city": "Zürich", "id": 12345678901234567890})
    saved = api.post(f"{path}/corrections", note="Ask first.", step=2, call=2, corrected_output=same)
    assert saved["corrected_output"] is None
    mended = json.dumps(json.loads(MENDED))
    edited = api.patch(f"/corrections/{saved['id']}", revision=saved["revision"], corrected_output=mended)
    assert edited["corrected_output"] == MENDED
    [line] = b"".join(api.send("GET", "/runs/export").streaming_content).splitlines()
    assert json.loads(line)["corrections"][0]["call"] == 2


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"step": 2, "call": 3}, "Step 2 has no call 3. It makes 2 calls"),
        ({"step": 2, "call": 0}, "call"),
        ({"step": 1, "call": 1}, "It makes no calls"),
        ({"call": 1}, "Name the step"),
        ({"step": 2, "call": 2, "corrected_output": '{"id": '}, "not valid JSON"),
    ],
)
def test_a_call_that_is_not_there_or_broken_arguments_are_refused(api, path, given, said):
    status, detail = api.refused("POST", f"{path}/corrections", note="Ask first.", **given)
    assert (status, said in detail) == (422, True)
    assert api.items("/corrections") == []


def test_an_agents_corrections_are_listed_with_their_source(api, report, path):
    api.post(f"{path}/corrections", note="Ask first.", step=2, call=1)
    Api("agent").post(f"{path}/corrections", note="Be brief.")
    api.post(f"/runs/{report(agent='other')['id']}/corrections", note="Sign it.")
    listed = Api("viewer").items("/corrections?agent=writer")
    assert [(each["step"], each["note"], each["source"]) for each in listed] == [
        (None, "Be brief.", "agent"),
        (2, "Ask first.", "reviewer"),
    ]
    assert {f"/runs/{each['run_id']}" for each in listed} == {path}
    assert Api("agent").refused("GET", "/corrections")[0] == 403
