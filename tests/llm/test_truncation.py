import pytest

from tests.llm.imitations import Ollama
from tests.llm.vendors import LOOKUP, as_turn, ask
from thrice.llm.chat import Message, PromptCut

PROSE = "The shop opens at nine and closes at five, except on public holidays. "
TEXTS = {
    "prose": PROSE,
    "chinese": "商店九点开门，五点关门，公共假日除外。",
    "code": "def total(order):\n            return sum(line.price for line in order.lines)\n",
    "table": "| order | 12 |\n|" + "-" * 30 + "|" + " " * 60 + "|\n",
}
# From a tokeniser that is more efficient than any real one to one that is less so.
TOKENISERS = [r"\S+\s*\S{0,3}", r"\w{1,6}|[^\w\s]", r"(?s).{1,2}"]


def prompt(text):
    return Message("system", text), Message("user", "When do you open?")


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_prompt_that_fits_raises_no_alarm_whatever_counts_it(connect, model, text):
    provider = connect(model)
    for token in TOKENISERS:
        for counts_cache in (True, False):
            model.default = Ollama(window=10**6, token=token, counts_cache=counts_cache)
            turn = as_turn(ask(provider, *prompt(text * 400)))
            assert ask(provider, *prompt(text * 400), turn, Message("user", text * 150)).text == "Done."


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_prompt_just_past_the_window_is_noticed(connect, model, text):
    provider = connect(model)
    times = 4200 // len(Ollama().tokens_of(text))
    for kept in (0.5, 1):
        model.default = Ollama(kept=kept)
        with pytest.raises(PromptCut):
            ask(provider, *prompt(text * times))
        assert ask(provider, *prompt(text * int(times * 0.96))).text == "Done."


@pytest.mark.parametrize(("window", "kept"), [(4096, 1), (3000, 0.5)])
def test_a_server_that_does_not_call_itself_ollama_is_noticed_too(connect, model, window, kept):
    model.default = Ollama(window, kept, fingerprint="")
    with pytest.raises(PromptCut):
        ask(connect(model), *prompt(PROSE * 260))


def test_a_dropped_task_is_noticed_as_a_conversation_outgrows_the_window(connect, model):
    model.default = server = Ollama(rounds=99)
    provider, conversation = connect(model), list(prompt(PROSE * 100))
    with pytest.raises(PromptCut):  # noqa: PT012
        for _ in range(40):
            reply = ask(provider, *conversation, tools=(LOOKUP,))
            assert "When" in server.cache
            conversation += [as_turn(reply), Message("tool", PROSE * 8, call_id=reply.calls[0].id)]
    assert "When" not in server.cache


def test_an_ordinary_prompt_costs_no_second_request(connect, model):
    model.default = Ollama()
    ask(connect(model), *prompt(PROSE * 150))
    assert len(model.requests) == 1
