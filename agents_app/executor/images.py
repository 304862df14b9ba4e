"""The images of an executed run: those that come with its task, and those that its tools return."""

from collections.abc import Collection, Sequence
from typing import Any

from agents_app.executor.journal import Journal
from runs_app.images import files, markers, prompts, selectors, services
from runs_app.images.extraction import Extractor
from runs_app.images.files import File
from runs_app.models import Run, Step
from runs_app.runs import messages as run_messages
from runs_app.runs.messages import Turn
from thrice.core.redaction import original, stored
from thrice.llm.chat import Message


def taken_from(task: str, messages: Sequence[Any]) -> tuple[str, list[Any], Collection[File]]:
    """Both with markers for their images, and the images. The task gains those of its own message."""
    extractor = Extractor()
    task, messages = extractor.text(stored(task)), extractor.json(stored(list(messages)))
    for step in run_messages.to_steps(messages[-1:])[-1:]:
        step.text = extractor.text(step.text)
        if puts_the_task(step, task):
            task = markers.with_those_of(task, step.text)
    return task, messages, extractor.files.values()


def puts_the_task(step: Turn, task: str) -> bool:
    """Whether the last message before a task only repeats it, or only attaches images to it."""
    only_images = markers.find(step.text) and not markers.words(step.text).strip()
    return step.kind == Step.Kind.USER and bool(only_images or markers.same_words(step.text, task))


def give(run: Run, new: Collection[File], *texts: str) -> None:
    """Call it inside a transaction. A marker that came without its image was copied from another run."""
    services.keep({run.pk: new})
    services.share(run, set(markers.names(markers.find(*texts))) - {file.name for file in new})


def of_result(run: Run, new: Collection[File], text: str) -> str:
    """Gives the run a tool's images, and returns the tool's text with a note for each that it cannot hold."""
    if not (names := set(markers.names(markers.find(text)))):
        return text
    give(run, [file for file in new if file.name in names], text)
    held = set(selectors.attachments(run.pk).values_list("name", flat=True))
    why = files.TOO_MANY if len(held) >= files.MOST_IN_A_RUN else prompts.GONE
    return markers.dropped(text, names - held, why)


def attached(journal: Journal, messages: list[Message]) -> list[Message]:
    """Only an address that the caller sent may reach a provider, and none that a tool or a model wrote."""
    remote = any("[image at " in message.text for message in messages)
    given = run_messages.to_steps(original(journal.run.messages)) if remote else []
    mentions = markers.find(*(step.text for step in given if step.kind == Step.Kind.USER))
    addresses = [each["url"] for each in mentions if "url" in each]
    return prompts.attach([journal.run.pk], messages, addresses, journal.images)


def unseen(journal: Journal) -> str:
    """Why the agent's model did not see some image of this attempt, if it did not."""
    steps = reversed(journal.current(Step.Kind.ASSISTANT))
    return next((step.data["unseen"] for step in steps if "unseen" in step.data), "")
