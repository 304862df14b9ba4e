import json
import random

import pytest

from tests.llm.imitations import Ollama
from tests.llm.vendors import LOOKUP, as_turn, ask, response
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
    return Message("system", text), Message("user", "When do you open? I would like to come by.")


def read_by(server, request):
    server(request)
    return server.cache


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
            before = len(model.requests)
            reply = ask(provider, *conversation, tools=(LOOKUP,))
            assert "When" in read_by(server, model.requests[before])
            conversation += [as_turn(reply), Message("tool", PROSE * 8, call_id=reply.calls[0].id)]
    assert "When" not in read_by(server, model.requests[before])


def orders(count):
    return json.dumps([{"id": f"A-{n * 7919}", "total": n * 13.37} for n in range(count)])


@pytest.mark.parametrize("window", [2048, 4000])
def test_a_conversation_that_came_with_the_run_is_read_whole_or_refused(connect, model, window):
    provider, chance, cut = connect(model), random.Random(window), []
    for length in range(window // 200, window // 70, 2):
        model.default = server = Ollama(window, token=r"[a-z]{1,6}|\S")
        conversation = list(prompt("Be brief."))
        for _ in range(length):
            conversation += [
                Message("assistant", PROSE * chance.randint(1, 6)),
                Message("user", orders(chance.randint(1, 4))),
            ]
        before = len(model.requests)
        try:
            ask(provider, *conversation)
            cut.append(False)
        except PromptCut:
            cut.append(True)
        assert cut[-1] == ("open" not in read_by(server, model.requests[before]))
    assert set(cut) == {True, False}


def test_a_large_result_does_not_hide_the_task_that_it_pushed_out(connect, model):
    model.default = Ollama(token=r"[a-z]{1,6}|\S", rounds=9)
    provider, conversation = connect(model), [Message("user", PROSE * 40)]
    reply = ask(provider, *conversation, tools=(LOOKUP,))
    conversation += [as_turn(reply), Message("tool", orders(115), call_id=reply.calls[0].id)]
    with pytest.raises(PromptCut):
        ask(provider, *conversation, tools=(LOOKUP,))


def test_ollama_is_known_on_the_responses_api_too(connect, model):
    usage = {"input_tokens": 2040, "output_tokens": 5}
    model.default = lambda request: response("Done.") | {"id": "resp_538356", "usage": usage}
    turns = [Message("user", PROSE * 5), Message("assistant", PROSE * 5)] * 14
    with pytest.raises(PromptCut):
        ask(connect(model, kind="responses"), *turns, Message("user", "And on Sundays?"))


def test_a_conversation_with_room_to_spare_costs_no_second_request(connect, model):
    model.default = Ollama(rounds=99)
    provider, conversation = connect(model), list(prompt(PROSE * 140))
    for _ in range(6):
        reply = ask(provider, *conversation, tools=(LOOKUP,))
        conversation += [as_turn(reply), Message("tool", PROSE * 8, call_id=reply.calls[0].id)]
    assert len(model.requests) == 6


def test_an_ordinary_prompt_costs_no_second_request(connect, model):
    model.default = Ollama()
    ask(connect(model), *prompt(PROSE * 150))
    assert len(model.requests) == 1
