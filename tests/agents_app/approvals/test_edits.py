import pytest

from agents_app.models import Hold
from tests.support.servers import calling

NOT_CHEAP = {"kind": "forbid_words", "value": ["cheap"]}
IN_THE_POST = {"tool": "publish", "argument": "text"}


@pytest.mark.parametrize(
    ("mutating", "target", "refused"), [(True, {}, True), (False, IN_THE_POST, True), (False, {}, False)]
)
def test_a_reviewers_edit_is_refused_if_it_would_fail_the_run(
    api, add_tool, model, run_task, mutating, target, refused
):
    add_tool(mutating=mutating, needs_approval=True)
    api.post("/rules", text="Never say cheap.", check=NOT_CHEAP | target, enforce=True)
    model.will(calling("publish", text="fair"))
    run_task()
    path, edit = f"/holds/{Hold.objects.get().pk}/approve", {"text": "cheap"}
    if refused:
        assert "It contains “cheap”" in api.refused("POST", path, arguments=edit)[1]
    else:
        assert api.post(path, arguments=edit)["state"] == "approved"
