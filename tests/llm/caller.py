"""A process that calls the provider `limited`: python -m tests.llm.caller THREADS CALLS_EACH."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import django

django.setup()

from django.db import connection  # noqa: E402

from thrice.llm import calls  # noqa: E402
from thrice.llm import services as providers  # noqa: E402
from thrice.llm.chat import Busy, Message, ModelRequest  # noqa: E402


def call(times):
    provider = providers.named("limited")
    while times:
        try:
            calls.complete(provider, ModelRequest([Message("user", "Hi")], "act"))
            times -= 1
        except Busy as busy:
            time.sleep(busy.seconds)
    connection.close()


if __name__ == "__main__":
    threads, times = map(int, sys.argv[1:])
    print("ready", flush=True)
    sys.stdin.readline()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(call, [times] * threads))
