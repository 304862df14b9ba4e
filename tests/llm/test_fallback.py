import pytest

from tests.llm.vendors import ask, error
from thrice.llm.chat import Busy, ModelFault
from thrice.llm.models import Provider, Spending


@pytest.fixture
def first(connect, model, claude):
    second = connect(claude, "second", "anthropic", model="spare", input_price=1000, rate_limit=1)
    return connect(model, fallback=second, input_price=1)


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        (error(503), 5),
        (error(401), 1),
        (error(404), 1),
        (error(400, "Model Not Exist", type="invalid_request_error", param=None), 1),
        (error(400, "some/model is not a valid model ID", code=400), 1),
        (error(400, "The requested model 'x' does not exist.", param="model"), 1),
        (error(400, "模型不存在，请检查模型代码。", code="1211"), 1),
        (error(400, "You have reached your specified workspace API usage limits."), 1),
        (error(400, "Budget has been exceeded! No more messages or input today."), 1),
        (error(429, "Capped.", details={"error_code": "enforced_spend_limit_reached"}), 1),
        (error(429, code="insufficient_quota"), 1),
        (error(429, headers={"Retry-After": "7200"}), 1),
    ],
)
def test_the_fallback_answers_at_its_own_prices(first, model, fault, tries):
    model.default = fault
    reply = ask(first)
    assert (len(model.requests), reply.provider, reply.model, reply.cost) == (tries, "second", "spare", 0.01)
    assert Spending.objects.get().provider == "second"


@pytest.mark.parametrize(
    "fault",
    [
        error(400, code="context_length_exceeded"),
        error(400, "This model's maximum context length is 131072 tokens."),
        error(400, "Invalid value.", param="top_p"),
        error(400, "messages.1.content: Field required"),
        error(422, "Invalid 'tools[0].function.name': string too long."),
    ],
)
def test_a_fault_in_the_request_is_not_passed_on(first, model, claude, fault):
    model.will(fault)
    with pytest.raises(ModelFault):
        ask(first)
    assert not claude.requests


def test_the_fallbacks_own_limit_applies(first, model):
    model.default = error(401)
    ask(first)
    with pytest.raises(Busy, match="second is at its rate limit"):
        ask(first)


def test_settings_are_fitted_to_the_other_api(first, model, claude):
    model.will(error(401))
    ask(first, temperature=1.5, extra={"seed": 1})
    assert (model.requests[0].body["seed"], model.requests[0].body["temperature"]) == (1, 1.5)
    assert (claude.requests[0].body.get("seed"), claude.requests[0].body["temperature"]) == (None, 1)


def test_when_both_fail_both_are_named(first, model, claude):
    model.will(error(401, "Bad key."))
    claude.will(error(404, "No such model."))
    with pytest.raises(ModelFault, match=r"Bad key\. The fallback second failed too: HTTP 404"):
        ask(first)


def test_a_fallback_cannot_be_circular_scripted_or_unknown(api, first, connect, model):
    Provider.objects.create(name="script", kind="scripted", model="script")
    connect(model, "zeroth", fallback=first)
    for name, said in [
        ("second", "circle: second → second."),
        ("zeroth", "circle: second → zeroth → first → second."),
        ("script", "cannot be a fallback"),
        ("nobody", "no provider named"),
    ]:
        status, detail = api.refused("PATCH", f"/providers/{first.fallback_id}", fallback=name)
        assert (status, said in detail) == (422, True), detail


def test_a_fallback_is_removed_only_once_nothing_uses_it(api, first):
    second = f"/providers/{first.fallback_id}"
    assert api.refused("DELETE", second) == (409, "second is still used by first.")
    assert api.patch(f"/providers/{first.pk}", fallback=None)["fallback"] is None
    assert api.send("DELETE", second).json()["name"] == "second"
