from datetime import timedelta

from rules_app import receipts
from rules_app.models import Rule
from thrice.core import clock


def test_the_rules_for_a_prompt_follow_every_change_and_the_day(api):
    def read():
        found = receipts.active_for("writer")
        assert found == [receipts.candidate(rule) for rule in Rule.objects.order_by("pk")]
        return found[-1]

    api.post("/rules", text="Sign as Acme.")
    check = {"kind": "forbid_words", "value": ["café"]}
    api.post("/rules", text="No cafés.", tags=["a", "b"], check=check, enforce=True)
    assert (read().check.value, read().enforce, read().pinned) == (["café"], True, False)
    Rule.objects.update(pinned=True, expires_on=clock.today())
    assert (read().pinned, read().expired) == (True, False)
    with clock.at(clock.now() + timedelta(days=2)):
        assert read().expired
