"""A stage's verifying call: a read-only tool that looks for what the stage says it did."""

from typing import Any

from agents_app.agents import selectors as agent_selectors
from agents_app.models import Effect, StageRun, Tool
from agents_app.pipelines import selectors, stages
from agents_app.pipelines.stages import Produced, Stage
from agents_app.tools import arguments, built_in, dispatch, results
from agents_app.tools.built_in import BuiltIn
from agents_app.tools.results import Fault, Result
from thrice.core.errors import Invalid, Refusal
from thrice.core.redaction import original


def tool_names() -> list[str]:
    own = Tool.objects.filter(mutating=False, needs_approval=False).values_list("name", flat=True)
    return list(dict.fromkeys([*own, *built_in.readers()]))


def tool_of(stage: Stage) -> Tool | BuiltIn:
    name = stage.verify_with
    tool = Tool.objects.filter(name=name).first()
    if tool is None:
        if name not in built_in.readers():
            raise Invalid(f"There is no read-only tool named {name!r}.", "verify_with")
        if stage.panel:
            raise Invalid(f"{name} works for an agent, so it cannot verify a panel's stage.", "verify_with")
        return built_in.readers()[name]
    if tool.mutating or tool.needs_approval:
        raise Invalid(f"{name} cannot verify: it must be read-only and need no approval.", "verify_with")
    return tool


def call(current: StageRun) -> tuple[bool, str]:
    """Whether the tool confirms the work, and its answer. Raises `Fault` if there is no answer to go by."""
    run, stage = current.pipeline_run, current.stage
    try:
        tool = tool_of(stage)
    except Invalid as problem:
        raise Fault(problem.message, maybe_applied=False, passing=False) from None
    known = {"task": Produced(original(run.task)), "task_key": Produced(run.task_key)}
    known |= {one.name: _produced(one) for one in [*selectors.before(run, current.position), current]}
    try:
        given = stages.arguments(original(stage.verify_arguments), tool.parameters, known)
        arguments.checked(given, tool.parameters)
        wanted = stages.fill(original(stage.verify_contains), known)
    except Invalid as problem:
        return False, f"The call was not made. {problem.message}"
    if stage.verify_contains and not wanted:
        return False, f"The call was not made. {stage.verify_contains} is empty."
    result = dispatch.send(tool, given) if isinstance(tool, Tool) else _answer(tool, current, given)
    if result.outside:
        raise Fault(result.text.removeprefix("Error: "), maybe_applied=False, passing=False)
    return results.confirms(result, wanted), result.text


def _answer(tool: BuiltIn, current: StageRun, given: dict[str, Any]) -> Result:
    assert current.run
    try:
        return Result(tool.handler(agent_selectors.named(current.run.agent), current.run, given))
    except Refusal as refusal:
        return Result(f"Error: {refusal}", is_error=True)


def _produced(one: StageRun) -> Produced:
    """Fields come from the output and then from the tools' calls, so a tool's word outranks the model's."""
    sources = [results.as_json(original(one.output))]
    for effect in Effect.objects.filter(intent=one.intent, state=Effect.State.DONE).order_by("pk"):
        sources += [original(effect.arguments), results.as_json(original(effect.result))]
    fields: dict[str, Any] = {}
    for source in sources:
        fields |= source if isinstance(source, dict) else {}
    return Produced(original(one.output), fields)
