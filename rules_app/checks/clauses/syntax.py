"""Parses as much of CEL as clauses are written in. The library that evaluates CEL does not show its tree.

A node is a tuple: ("name", id), ("value", literal), ("list", *items), (".", holder, key), ("[]", holder,
index), ("call", function, *arguments), ("method", name, holder, *arguments) or (operator, *operands).
"""

import re
from typing import Any

Node = tuple[Any, ...]
VARIABLES = ("args", "answer", "user", "tags", "tool", "calls", "now")
_MACROS = ("all", "exists", "filter", "map")
_LEVELS = (("||",), ("&&",), ("==", "!=", "<=", ">=", "<", ">", "in"), ("+", "-"), ("/",))
_TOKEN = re.compile(
    r"""[ \t\r\n]*+(
    r"[^"\r\n]*" | r'[^'\r\n]*' | "(?:[^"\\\r\n]|\\.)*+" | '(?:[^'\\\r\n]|\\.)*+'
    | \d++(?:\.\d++)?(?:e[+-]?\d++)?(?!\w) | [A-Za-z_]\w*+ | \|\| | && | [=!<>]= | [-+/<>!.,()\[\]]
    )""",
    re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|U0010[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "'": "'"}
_CONSTANTS = {"true": True, "false": False, "null": None}


class Unread(Exception):
    """It may be good CEL, but it is not of a form that clauses have."""


def parse(source: str) -> Node:
    tokens, at, source = [], 0, source.rstrip()
    while at < len(source):
        if not (found := _TOKEN.match(source, at)):
            raise Unread
        tokens.append(found[1])
        at = found.end()
    parser = _Parser(["", *reversed(tokens)])
    tree = parser.expression()
    parser.expect("")
    return tree


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        # A macro's variable that hides another gets primes, so that a name in the tree means one thing.
        self.names = {name: name for name in VARIABLES}

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.take(wanted) is None:
            raise Unread

    def name(self) -> str:
        if not self.tokens[-1].isidentifier():
            raise Unread
        return self.tokens.pop()

    def expression(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return ("!", self.expression(level)) if self.take("!") else self.member()
        node, chained = self.expression(level + 1), False
        while operator := self.take(*_LEVELS[level]):
            other = self.expression(level + 1)
            node, chained = (*node, other) if chained else (operator, node, other), operator in ("&&", "||")
        return node

    def member(self) -> Node:
        node = self.primary()
        while opening := self.take(".", "["):
            if opening == "[":
                [index] = self.items("]", exactly=1)
                named = index[0] == "value" and isinstance(index[1], str)
                node = (".", node, index[1]) if named else ("[]", node, index)
                continue
            name = self.name()
            if not self.take("("):
                node = (".", node, name)
            elif name in _MACROS:
                node = ("method", name, node, *self.macro())
            else:
                node = ("call", name, node) if name == "size" and self.take(")") else self.method(name, node)
        return node

    def method(self, name: str, holder: Node) -> Node:
        return ("method", name, holder, *self.items(")"))

    def macro(self) -> tuple[Node, Node]:
        outer, name = self.names, self.name()
        self.names = outer | {name: outer[name] + "'" if name in outer else name}
        self.expect(",")
        variable, [body] = ("name", self.names[name]), self.items(")", exactly=1)
        self.names = outer
        return variable, body

    def items(self, closing: str, exactly: int | None = None) -> list[Node]:
        found: list[Node] = []
        while not self.take(closing):
            if found:
                self.expect(",")
            found.append(self.expression())
        if exactly not in (None, len(found)):
            raise Unread
        return found

    def primary(self) -> Node:
        if self.take("("):
            return self.items(")", exactly=1)[0]
        if self.take("["):
            return ("list", *self.items("]"))
        sign, token = self.take("-") or "", self.tokens[-1]
        if token[:1].isdigit() and len(token) < 40:
            return ("value", (int if token.isdigit() else float)(sign + self.tokens.pop()))
        if sign:
            raise Unread
        if token.endswith(("'", '"')):
            return ("value", _text(self.tokens.pop()))
        name = self.name()
        if self.take("("):
            return ("call", name, *self.items(")"))
        return ("value", _CONSTANTS[name]) if name in _CONSTANTS else ("name", self.names.get(name, name))


def _text(quoted: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        if len(found[1]) == 1 and found[1] not in _ESCAPED:
            raise Unread
        return _ESCAPED.get(found[1]) or chr(int(found[1][1:], 16))

    return quoted[2:-1] if quoted[0] == "r" else _ESCAPE.sub(unescaped, quoted[1:-1])
