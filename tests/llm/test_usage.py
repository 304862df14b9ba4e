"""Reading what an answer used, and pricing it."""

import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from thrice.llm import prices, usage
from thrice.llm.prices import Charge, Rates
from thrice.llm.usage import Usage

BODY = {"model": "m", "messages": ["x" * 368]}
CHAT = {"prompt_tokens": 100, "completion_tokens": 20}
MESSAGES = {"input_tokens": 100, "output_tokens": 20}
CACHE = {"cached_tokens": 60, "cache_write_tokens": 30}
# Prices change, so those of the list are asked for at one moment.
THEN = datetime(2026, 1, 15, 12, tzinfo=UTC)
LOCAL = "http://127.0.0.1:4000/v1"


def read(stated):
    return usage.read({"usage": stated}, BODY, 7)


@pytest.mark.parametrize(
    ("stated", "used"),
    [
        (CHAT | {"total_tokens": 120, "completion_tokens_details": {"reasoning_tokens": 15}}, Usage(100, 20)),
        (CHAT | {"total_tokens": 620}, Usage(100, 520)),
        (
            CHAT | {"total_tokens": 620, "completion_tokens_details": {"reasoning_tokens": 500}},
            Usage(100, 520),
        ),
        (CHAT | {"total_tokens": 0}, Usage(100, 20)),
        ({"prompt_tokens": 100, "total_tokens": 620}, Usage(100, 520)),
        ({"prompt_tokens": 100, "total_tokens": 100}, Usage(100, 0)),
        ({"completion_tokens": 20.0, "total_tokens": 120}, Usage(100, 20)),
        ({"total_tokens": 50}, Usage(43, 7, estimated=True)),
        (CHAT | {"prompt_tokens_details": CACHE}, Usage(100, 20, 60, 30)),
        (CHAT | {"prompt_cache_hit_tokens": 64, "prompt_cache_miss_tokens": 36}, Usage(100, 20, 64)),
        (CHAT | {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}, Usage(100, 20, 60, 30)),
        (MESSAGES | {"input_tokens_details": CACHE, "total_tokens": 120}, Usage(100, 20, 60, 30)),
        (
            MESSAGES | {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
            Usage(190, 20, 60, 30),
        ),
        (
            MESSAGES
            | {"cache_creation_input_tokens": 30, "cache_creation": {"ephemeral_1h_input_tokens": 9}},
            Usage(130, 20, 0, 30, 9),
        ),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, Usage(100, 7, estimated=True)),
        (None, Usage(100, 7, estimated=True)),
    ],
)
def test_tokens_are_read_from_every_apis_shape(stated, used):
    assert read(stated) == used


@pytest.mark.parametrize(
    ("stated", "cost"),
    [
        ({"cost": 0.95, "cost_details": {"upstream_inference_cost": 0.95}}, 0.95),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 0, "is_byok": True}, None),
        ({"cost": {"total_cost": 0.006}}, 0.006),
        ({"cost_in_usd_ticks": 25 * 10**8}, 0.25),
        *(({"cost": nonsense}, None) for nonsense in (-1, True, "much", 10**400, float("nan"))),
    ],
)
def test_a_reported_cost_is_read(stated, cost):
    assert read(CHAT | stated).reported_cost == cost


def test_no_usage_however_odd_gives_impossible_counts():
    chance = random.Random(1)
    names = [
        *CHAT,
        *MESSAGES,
        "total_tokens",
        "cost",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
    ]
    values = [0, 1, 50, 10**6, -3, 2.5, 10**400, float("inf"), float("nan"), "7", None, True, [], CACHE]
    for _ in range(1000):
        chosen = chance.sample([*names, "prompt_tokens_details", "input_tokens_details"], chance.randrange(8))
        used = read({name: chance.choice(values) for name in chosen})
        assert 0 <= used.cached_tokens + used.cache_write_tokens <= used.input_tokens < 2**31
        assert 0 <= used.output_tokens < 2**31
        assert 0 <= prices.charge(used, Rates(), "gpt-4o").cost < 10**7


@pytest.mark.parametrize(
    ("model", "address", "rates"),
    [
        ("gpt-4o", "https://api.openai.com/v1", (2.5, 10)),
        ("gpt-4.1-mini-2025-04-14", LOCAL, (0.4, 1.6)),
        ("anthropic/claude-sonnet-4.5", "https://openrouter.ai/api/v1", (3, 15)),
        ("openai/gpt-4o", LOCAL, (2.5, 10)),
        ("models/gemini-2.5-flash", "", (0.3, 2.5)),
        ("text-embedding-3-small", LOCAL, (0.02, 0)),
        ("deepseek-r1:8b", LOCAL, (None, None)),
        ("gpt-4o", "https://api.groq.com/openai/v1", (None, None)),
        ("our-own", LOCAL, (None, None)),
        ("", "", (None, None)),
    ],
)
def test_the_list_knows_a_model_by_its_server_or_its_name(model, address, rates):
    found = prices.rates(Rates(), model, address, THEN)
    assert (found.input, found.output) == rates


@pytest.mark.parametrize(
    ("own", "model", "reported", "charged"),
    [
        (Rates(), "claude-haiku-4-5", None, Charge(0.01 + 0.005 + 0.05 + 0.05)),
        (Rates(2, 10), "claude-haiku-4-5", None, Charge(0.02 + 0.01 + 0.1 + 0.1)),
        (Rates(2, 10, 1, 4), "claude-haiku-4-5", None, Charge(0.02 + 0.05 + 0.16 + 0.1)),
        (Rates(output=10), "claude-haiku-4-5", None, Charge(0.01 + 0.005 + 0.05 + 0.1)),
        (Rates(0, 0), "claude-haiku-4-5", None, Charge(0)),
        (Rates(2, 10), "our-own", None, Charge(0.2 + 0.1)),
        (Rates(2), "our-own", None, Charge(0.2, 0, 10_000)),
        (Rates(), "our-own", None, Charge(0, 100_000, 10_000)),
        (Rates(2, 10), "our-own", 0.95, Charge(0.95)),
        (Rates(), "our-own", 0, Charge(0)),
        (Rates(2, 10), "our-own", 0, Charge(0.3)),
    ],
)
def test_the_servers_word_comes_first_then_an_admins_then_the_lists(own, model, reported, charged):
    found = prices.charge(Usage(100_000, 10_000, 50_000, 40_000, reported_cost=reported), own, model, at=THEN)
    assert vars(found) == pytest.approx(vars(charged))


def test_the_list_charges_for_long_prompts_long_caching_and_searches():
    def cost(**used):
        return prices.listed_cost("claude-sonnet-4-5", Usage(**used), at=THEN)

    assert cost(input_tokens=300_000) == pytest.approx(1.8)
    assert cost(input_tokens=1000, cache_write_tokens=1000, cache_write_1h_tokens=1000) == pytest.approx(
        0.006
    )
    assert cost(web_searches=2) == pytest.approx(0.02)


def test_the_list_is_loaded_only_when_needed_and_never_fetched():
    script = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit("network"))
from thrice.llm.prices import Rates, Usage, charge
assert charge(Usage(10, 5), Rates(1, 1), "gpt-4o").cost and "genai_prices" not in sys.modules
assert charge(Usage(10, 5), Rates(), "gpt-4o").cost
"""
    subprocess.run([sys.executable, "-c", script], check=True)
