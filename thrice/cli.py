"""The `thrice` command: Django's command runner, with help that lists Thrice's own commands."""

import gc
import os
import signal
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class


def main() -> None:
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _run(arguments: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "thrice.settings"
    if arguments == ["--version"]:
        print(version("thrice"))
        return
    # By default Python searches for garbage so often that it slows the start and every large request.
    gc.set_threshold(10_000)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"thrice: {error}")
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print(_help())
    elif arguments[0] not in (*get_commands(), "help"):
        sys.exit(f"thrice: There is no command {arguments[0]!r}. `thrice --help` lists them.")
    else:
        execute_from_command_line(["thrice", *arguments])


def _help() -> str:
    names = sorted(name for name, app in get_commands().items() if app == "thrice")
    rows = "\n".join(f"  {name:<8} {load_command_class('thrice', name).help}" for name in names)
    return f"usage: thrice COMMAND [options]\n\n{rows}\n\n`thrice COMMAND --help` lists a command's options."
