"""Finds the commands that a call of a shell tool runs. No database here.

It reads a command line as written, and follows no variable, alias or script.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from rules_app.checks.work import ToolUse, Work

# Any tool with one of these arguments runs commands. The rest hold one only in a tool that is named a shell.
_ARGUMENTS, _IN_A_SHELL = ("command", "commands", "cmd"), ("input", "script", "code")
_SHELL_TOOL = re.compile(r"bash|shell|terminal", re.IGNORECASE)
_SHELLS = {"sh", "bash", "zsh", "dash"}
# What may stand before a program's name.
_WRAPPERS = frozenset(
    "sudo env time timeout nohup nice xargs exec command if then elif else while until do ! {".split()  # noqa: SIM905
)
# Options that take the next word, which is therefore no program and no subcommand.
_TAKES_A_VALUE = {"-C", "-c", "-u", "-g", "-I", "-n", "--prefix", "--cwd", "--filter", "--namespace"}
_SHORT_FORMS = {"--force": "-f", "--recursive": "-r", "-R": "-r"}
_TOKEN = re.compile(
    r"""(?<!<)<<-?[ \t]*['"\\]?(?P<heredoc>\w+)['"]?|\\\n|(?<!\S)#.*|\d*[<>]+&?[ \t]*[^\s;&|()<>'"]*"""
    r"""|(?P<end>[\n;&|()`])|(?P<word>(?:'[^']*+'|"(?:\\[\s\S]|[^"\\])*+"|\\.|[^\s;&|()`<>'"\\])++)"""
)
_QUOTED = re.compile(r"""'([^']*+)'|"((?:\\[\s\S]|[^"\\])*+)"|\\(.)""")
_SUBSTITUTION = re.compile(r"(?<!\\)(?:\$\(([^)]*)|`([^`]*)`)")
# The usual way to pass a long message, whose own quotation marks would otherwise end the quotation round it.
_PASTED = re.compile(r"""\$\(cat <<-? ?['"]?(\w+)['"]?\n[\s\S]*?(?:\n\s*\1\s*\)|\Z)""")
_DEEPEST = 4


def forbidden(commands: list[str], also: Sequence[str], work: Work, call: ToolUse) -> str | None:
    """What is wrong with the call, "" if nothing is, or None if it runs no command. `also` names shells."""
    arguments = call.arguments
    names = _ARGUMENTS + _IN_A_SHELL * bool(call.name in also or _SHELL_TOOL.search(call.name))
    given = {name: arguments[name] for name in names if isinstance(arguments.get(name), str | list)}
    if not given:
        return None
    run: list[list[str]] = []
    for name, value in given.items():
        if isinstance(value, list) and len(value) > 1 and name != "commands":
            run += _unwrapped(list(map(str, value)), 0)
        else:
            run += _in_line("\n".join(map(str, value)) if isinstance(value, list) else value, 0)
    found = next((each for each in commands if any(_is(each.split(), words) for words in run)), None)
    return f"It ran {found}." if found else ""


def _in_line(line: str, depth: int) -> Iterator[list[str]]:
    """The words of each command. A here-document, a comment and a quotation are only text."""
    words: list[str] = []
    heredocs: list[str] = []
    line, at = _PASTED.sub("", line), 0
    while depth < _DEEPEST and (token := _TOKEN.search(line, at)):
        at = token.end()
        if token["heredoc"]:
            heredocs.append(token["heredoc"])
        elif token["word"]:
            words.append(_QUOTED.sub(lambda part: "".join(part.groups("")), token["word"]))
            for _, in_double_quotes, _ in _QUOTED.findall(token["word"]):
                for inner in _SUBSTITUTION.findall(in_double_quotes):
                    yield from _in_line("".join(inner), depth + 1)
        elif token["end"]:
            yield from _unwrapped(words, depth)
            words = []
            while heredocs and token["end"] == "\n":
                closing = re.compile(rf"^[ \t]*{heredocs.pop(0)}$", re.MULTILINE).search(line, at)
                at = closing.end() if closing else len(line)
    yield from _unwrapped(words, depth)


def _unwrapped(words: list[str], depth: int) -> Iterator[list[str]]:
    """The command, and those that it only passes on: `sudo npm i` runs both sudo and npm."""
    skip = False
    for at, word in enumerate(words[:20]):
        if skip or re.match(r"-|\d|\w+=", word):
            if word == "-v":
                return
            skip = word in _TAKES_A_VALUE
            continue
        program, rest = re.sub(r"(?<=^pip)[\d.]+$|\.(?:exe|cmd)$", "", word.split("/")[-1]), words[at + 1 :]
        yield [program, *rest]
        if program in _SHELLS:
            for option, script in pairwise(rest):
                if re.fullmatch(r"-[a-z]*c", option):
                    yield from _in_line(script, depth + 1)
        if program not in _WRAPPERS and not (program.startswith("python") and rest[:1] == ["-m"]):
            return


def _is(wanted: list[str], words: list[str]) -> bool:
    """The same program and subcommand, with all of the wanted options and other words, in any order."""
    names = list(takewhile(lambda word: not word.startswith("-"), wanted))
    plain = [
        word
        for before, word in pairwise(["", *words])
        if not word.startswith("-") and before not in _TAKES_A_VALUE
    ]
    return plain[: len(names[:2])] == names[:2] and _parts(wanted[len(names[:2]) :]) <= _parts(words[1:])


def _parts(words: list[str]) -> set[str]:
    """`-rf`, `-f -r` and `--recursive --force` are the same."""
    parts: list[str] = []
    for word in words:
        if re.fullmatch(r"-[a-zA-Z]{2,4}", word):
            parts += [f"-{letter}" for letter in word[1:]]
        else:
            parts += [word, word.partition("=")[0]]
    return {_SHORT_FORMS.get(part, part) for part in parts}
