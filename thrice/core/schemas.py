"""JSON Schemas that people write: they fetch nothing, run in bounded time, and never raise."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from thrice.core import regexes
from thrice.core.errors import Invalid
from thrice.core.text import shorten

SECONDS = 5
_deadline: ContextVar[float] = ContextVar("deadline")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# The keywords whose schemas apply to the same value. A circle through these alone has no end.
_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "extends")
_IN_PLACE_BY_NAME = ("dependentSchemas", "dependencies")
Errors = Iterator[ValidationError]


def problem_with(schema: dict[str, Any]) -> str:
    """Why no value could be held to it. Empty if it works."""
    if not isinstance(schema.get("$schema", ""), str):
        return '"$schema" must be text.'
    try:
        draft: Any = validators.validator_for(schema, Draft202012Validator)
        # Its patterns are for `regexes` to judge, which runs them.
        draft.check_schema(schema, format_checker=None)
        _examine(_without_drafts(schema), draft)
    except Invalid as problem:
        return problem.message
    except RecursionError:
        return "This schema is nested too deeply."
    except Exception as error:  # The libraries trust the parts that the draft's own schema leaves open.
        return f"This is not a valid JSON Schema: {shorten(getattr(error, 'message', str(error)), 200)}"
    return ""


def violations(value: Any, schema: dict[str, Any], whole: str) -> str:
    """The first few, each with its place; `whole` names the value itself. Empty if there are none."""
    _deadline.set(time.monotonic() + SECONDS)
    try:
        bounded = _bounded(validators.validator_for(schema, Draft202012Validator))
        # With an empty registry, no reference is ever fetched.
        errors = list(islice(bounded(_without_drafts(schema), registry=Registry()).iter_errors(value), 5))
    except (regexes.TooSlow, Invalid) as error:
        return str(error)
    except Exception as error:
        # It may have been saved before such a schema was refused.
        if problem := problem_with(schema):
            return f"The schema cannot be used. {problem}"
        why = "it is nested too deeply" if isinstance(error, RecursionError) else type(error).__name__
        return f"{whole}: it could not be held to the schema ({why})."
    return "; ".join(f"{'.'.join(map(str, error.path)) or whole}: {_worded(error)}" for error in errors)


def _worded(error: ValidationError) -> str:
    """A message starts with the value, and a long one would leave no room for what is wrong with it."""
    value = repr(error.instance)
    return shorten(error.message.replace(value, shorten(value, 80), 1), 200)


def values_of(keyword: str, schema: Any) -> Iterator[Any]:
    if isinstance(schema, dict) and keyword in schema:
        yield schema[keyword]
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        yield from values_of(keyword, part)


def _examine(schema: dict[str, Any], draft: Any) -> None:
    """Visits each part that a value can reach, and raises `Invalid` at the first that cannot work."""
    specification = specification_with(draft.ID_OF(draft.META_SCHEMA))
    waiting = [(schema, Registry().resolver_with_root(specification.create_resource(schema)))]
    # By the identity of each part, those of the parts that it applies to the same value.
    applies: dict[int, list[int]] = {}
    keywords: set[str] = set()
    while waiting:
        part, resolver = waiting.pop()
        if not isinstance(part, dict) or id(part) in applies:
            continue
        keywords.update(part)
        for expression in (part.get("pattern", ""), *part.get("patternProperties", ())):
            _examine_pattern(expression)
        targets = [_target(part[name], resolver) for name in _REFERENCES if name in part]
        applies[id(part)] = [*(id(each.contents) for each in targets), *map(id, _in_place(part))]
        for target in targets:
            if id(target.contents) not in applies:
                _examine_target(target.contents, draft)
                waiting.append((target.contents, target.resolver))
        used = {name: held for name, held in part.items() if name not in ("$defs", "definitions")}
        for inner in (*specification.subresources_of(used), *_in_place(part)):
            if isinstance(inner, dict):
                waiting.append((inner, resolver.in_subresource(specification.create_resource(inner))))
    if {"patternProperties", "unevaluatedProperties"} <= keywords:
        raise Invalid("patternProperties cannot be run in bounded time beside unevaluatedProperties.")
    try:
        TopologicalSorter(applies).prepare()
    except CycleError:
        raise Invalid("A $ref leads back to itself without going into a property or an item.") from None


def _examine_pattern(expression: str) -> None:
    try:
        regexes.compiled(expression)
    except Invalid as problem:
        raise Invalid(f"The pattern {shorten(expression, 60)!r} cannot be used. {problem}") from None


def _target(reference: Any, resolver: Any) -> Any:
    if not (isinstance(reference, str) and reference.startswith("#")):
        raise Invalid("A $ref may only point inside the schema.")
    try:
        target = resolver.lookup(reference)
    except (Unresolvable, LookupError, TypeError, ValueError):
        raise Invalid(f"The $ref {shorten(reference, 100)!r} points at nothing.") from None
    if not isinstance(target.contents, dict | bool):
        raise Invalid(f"The $ref {shorten(reference, 100)!r} points at something that is no schema.")
    return target


def _examine_target(target: Any, draft: Any) -> None:
    """A reference can point where the draft expects no schema, and so has checked none."""
    try:
        draft.check_schema(target, format_checker=None)
    except SchemaError as error:
        raise Invalid(
            f"A $ref points at something that is no schema: {shorten(error.message, 200)}"
        ) from None


def _in_place(part: dict[str, Any]) -> Iterator[Any]:
    for held in (part[name] for name in _IN_PLACE if name in part):
        yield from held if isinstance(held, list) else [held]
    for held in (part.get(name) for name in _IN_PLACE_BY_NAME):
        yield from held.values() if isinstance(held, dict) else []


@cache
def _bounded(draft: Any) -> Any:
    def timed(keyword: Callable[..., Any]) -> Callable[..., Any]:
        """References that branch can multiply the work without end."""

        def apply(*arguments: Any) -> Any:
            if time.monotonic() > _deadline.get():
                raise Invalid(f"The schema took more than {SECONDS} seconds, so nothing could be shown.")
            return keyword(*arguments)

        return apply

    def additional(validator: Any, allowed: Any, value: Any, schema: Any) -> Any:
        """The stock keyword would run the patterns itself."""
        if isinstance(value, dict) and "patternProperties" in schema:
            matched = {name: True for each in schema["patternProperties"] for name in _matching(each, value)}
            schema = {"properties": matched | schema.get("properties", {})}
        return draft.VALIDATORS["additionalProperties"](validator, allowed, value, schema)

    own: dict[str, Callable[..., Any]] = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": additional,
        "multipleOf": _multiple_of,
        "divisibleBy": _multiple_of,
        "uniqueItems": _unique_items,
    }
    keywords = {name: timed(own.get(name, stock)) for name, stock in draft.VALIDATORS.items()}
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _without_drafts(schema: Any) -> Any:
    """A part that names its draft would go to the stock validator, whose patterns have no time limit."""
    if isinstance(schema, dict):
        return {
            name: _without_drafts(part)
            for name, part in schema.items()
            if not (name == "$schema" and isinstance(part, str))
        }
    return [_without_drafts(part) for part in schema] if isinstance(schema, list) else schema


def _pattern(validator: Any, expression: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and regexes.find(expression, value) is None:
        yield ValidationError(f"{shorten(value, 100)!r} does not match {expression!r}")


def _pattern_properties(validator: Any, patterns: dict[str, Any], value: Any, schema: Any) -> Errors:
    for expression, inner in patterns.items() if isinstance(value, dict) else ():
        for name in _matching(expression, value):
            yield from validator.descend(value[name], inner, path=name, schema_path=expression)


def _matching(expression: str, value: dict[str, Any]) -> Iterator[str]:
    for name in value:
        if time.monotonic() > _deadline.get():
            raise regexes.TooSlow
        if regexes.find(expression, name) is not None:
            yield name


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Errors:
    """On the numbers as written. In floats, a long one overflows and 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{shorten(str(value), 40)} is not a multiple of {step}")


def _unique_items(validator: Any, wanted: bool, value: Any, schema: Any) -> Errors:
    """The stock keyword compares each object with every other."""
    if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError(f"{shorten(repr(value), 100)} has non-unique elements")


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((name, _hashable(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    # To Python, though not to JSON, true is 1.
    return (bool, value) if isinstance(value, bool) else value
