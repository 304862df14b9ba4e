"""Keeps child processes running until it is told to stop, and then stops them."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

GRACE_SECONDS = 5
_STABLE_SECONDS = 10
_LONGEST_DELAY = 15
_SUPERVISED = "THRICE_SUPERVISED"


@contextmanager
def _deaf_to_the_terminal() -> Iterator[None]:
    """Children started meanwhile leave Ctrl-C and hang-ups to the supervisor, which stops them in order."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@dataclass
class Child:
    arguments: list[str]
    # A listening socket that it inherits. Callers wait there while it is being started again.
    listener: socket.socket | None = None
    process: subprocess.Popen[bytes] | None = None
    started: float = 0
    start_at: float = 0
    # Doubles while it keeps dying young, so that a broken child does not spin.
    delay: float = 0

    def tend(self, say: Callable[[str], None]) -> None:
        now = time.monotonic()
        if self.process and (code := self.process.poll()) is not None:
            young = now - self.started < _STABLE_SECONDS
            self.delay = min(_LONGEST_DELAY, self.delay * 2 or 0.25) if young else 0
            self.close()
            self.start_at = now + self.delay
            how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
            say(f"The {self.arguments[0]} process {how}. Starting it again.")
        if self.process is None and now >= self.start_at:
            # -P keeps a stray `thrice` in the current folder from being run instead of this one.
            command = [sys.executable, "-P", "-m", "thrice", *self.arguments]
            inherited = [self.listener.fileno()] if self.listener else []
            with _deaf_to_the_terminal():
                self.process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, env={**os.environ, _SUPERVISED: "1"}, pass_fds=inherited
                )
            self.started = now

    def close(self, deadline: float = 0) -> None:
        if self.process is None:
            return
        try:
            self.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.process.communicate()
        self.process = None


def supervise(
    children: list[Child],
    say: Callable[[str], None],
    each_tick: Callable[[], None] = lambda: None,
    grace: float = GRACE_SECONDS,
) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, lambda *_: stop.set())
    try:
        while not stop.is_set():
            for child in children:
                child.tend(say)
            each_tick()
            time.sleep(0.1)
    finally:
        say("Stopping.")
        for child in children:
            if child.listener:
                child.listener.close()
            if child.process:
                child.process.terminate()
        deadline = time.monotonic() + grace
        for child in children:
            child.close(deadline)


def follow_supervisor() -> None:
    """In a child: stop if the supervisor is killed, which closes the pipe on standard input."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    if os.environ.pop(_SUPERVISED, None):
        threading.Thread(target=watch, daemon=True).start()
