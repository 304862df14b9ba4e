"""Where in each run of a list the search matched."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from runs_app.models import Feedback, Run, Step
from runs_app.runs.rollups import RUN_WORDS
from thrice.core import excerpts
from thrice.core.derived import words
from thrice.core.derived.sources import Passage
from thrice.core.text import storable

# A second one shows the words that are elsewhere in the run.
_MOST = 2


@dataclass(frozen=True)
class Snippet:
    place: str
    excerpt: excerpts.Excerpt
    step: int | None = None
    # On the run's page, for a place that is no step.
    anchor: str = ""


def of(runs: Collection[int], query: str) -> dict[int, list[Snippet]]:
    if not (terms := words.terms(storable(query))):
        return {}
    passages = defaultdict(list)
    for passage in RUN_WORDS.passages(runs, terms[0]):
        passages[passage.item].append(passage)
    return {run: _best(some, terms) for run, some in passages.items()}


def _best(passages: list[Passage], terms: list[words.Term]) -> list[Snippet]:
    # The row shows the task already, so any other place says more. Prose reads better than JSON.
    task = [each.stored[:1] for each in passages if each.source.model is Run]
    passages.sort(key=lambda each: (each.source.model is Run, each.stored[:1] in task, _has_json(each)))
    found: list[Snippet] = []
    while terms and len(found) < _MOST:
        texts = ((each, text) for each, text in _texts(passages, terms) if excerpts.held(text, terms))
        if not (first := next(texts, None)):
            break
        passage, text = first
        shown = excerpts.excerpt(text, terms)
        found.append(_snippet(passage, shown))
        # The excerpt begins at the first of them, which may be too long to be whole in it.
        seen = excerpts.held("".join(part for part, _ in shown), terms) or excerpts.held(text, terms)
        terms = [term for term in terms if term not in seen]
    return found


def _has_json(passage: Passage) -> bool:
    return any(text.startswith(("{", "[")) for text in passage.stored)


def _texts(passages: list[Passage], terms: Sequence[words.Term]) -> Iterator[tuple[Passage, str]]:
    """The likeliest first. Masking is slow, so it is done only as each is asked for."""
    held = []
    for passage in passages:
        held.append(len(excerpts.held(" ".join(passage.stored), terms)))
        if held[-1] == len(terms):
            yield passage, " ".join(passage.texts())
    for _, passage in sorted(zip(held, passages, strict=True), key=lambda pair: -pair[0]):
        yield passage, " ".join(passage.texts())
    # What matched only without its accents, say, is shown as the index has it.
    yield from ((each, " ".join(words.tokens(" ".join(each.texts())))) for each in passages)


def _snippet(passage: Passage, excerpt: excerpts.Excerpt) -> Snippet:
    model = passage.source.model
    if model is Step:
        return Snippet(f"Step {passage.position}", excerpt, passage.position)
    if model is Run:
        return Snippet("Run", excerpt)
    name = str(model._meta.model_name)
    return Snippet(name.capitalize(), excerpt, None, name if model is Feedback else f"{name}-{passage.pk}")
