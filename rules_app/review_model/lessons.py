"""Asks for a note's general lesson in the workspace's language, so that notes group across languages."""

from collections.abc import Iterator

from django.db.models import QuerySet

from rules_app.language.identification import READABLE, is_in, language_of
from rules_app.language.lessons import general_instruction, keeps_particulars, turns_round
from rules_app.models import Evidence, Pattern
from rules_app.patterns import counts
from rules_app.review_model.jobs import Job, quoted, recent_notes
from rules_app.review_model.selectors import ReviewModels, workspace_language
from thrice.core import set_aside, workspace
from thrice.core.models import Loop
from thrice.core.queue import wake
from thrice.llm.replies import find_json

# The workspace setting that counts the notes which got no lesson, and says why the last one did not.
DISCARDED = "review_model_discarded"
_LONGEST_NOTE = 800
_LONGEST_LESSON = 300
# A small model takes what follows "Note:" for an aside to itself, and ignores it.
_QUESTION = """\
Rewrite a reviewer's comment on an AI agent as one short, general instruction in {language}. \
Keep its subject and meaning. Leave out names and ids. Reply with one line of JSON.

Comment: "Geen bijlagen naar leveranciers sturen."
{{"lesson": "{ban}"}}

Comment: "At step 7, it used last year's map for Mr Holt's route."
{{"lesson": "{order}"}}

Now rewrite this one.
Comment: {note}"""
# The examples' lessons in each language, so that they do not draw the reply into English.
_EXAMPLES = {
    "de": ("Sende keine Anhänge an Lieferanten.", "Verwende für Routen die aktuelle Karte."),
    "en": ("Do not send attachments to suppliers.", "Use the current map for routes."),
    "es": ("No envíes adjuntos a los proveedores.", "Usa el mapa actual para las rutas."),
    "fa": ("برای تأمین‌کنندگان پیوست نفرستید.", "برای مسیرها از نقشهٔ جدید استفاده کنید."),
    "fr": ("N'envoyez pas de pièces jointes aux fournisseurs.", "Utilisez la carte à jour pour les trajets."),
    "it": ("Non inviare allegati ai fornitori.", "Usa la mappa aggiornata per i percorsi."),
    "ja": ("仕入先に添付ファイルを送らないでください。", "経路には最新の地図を使ってください。"),
    "ko": ("공급업체에 첨부 파일을 보내지 마세요.", "경로에는 최신 지도를 사용하세요."),
    "nl": ("Stuur geen bijlagen naar leveranciers.", "Gebruik de actuele kaart voor routes."),
    "pt": ("Não envie anexos aos fornecedores.", "Use o mapa atual para as rotas."),
    "ru": ("Не отправляйте вложения поставщикам.", "Используйте актуальную карту для маршрутов."),
    "zh": ("不要向供应商发送附件。", "规划路线时请使用最新地图。"),
}


def due(models: ReviewModels, language: str) -> QuerySet[Evidence]:
    """An edit with no note is left out, since its reason could only be guessed."""
    notes = recent_notes(models).exclude(distilled_in=language).exclude(correction__note="")
    return set_aside.skip(Loop.REVIEW, notes)


def unfinished(models: ReviewModels, language: str) -> QuerySet[Evidence]:
    """Notes that may yet move to another pattern, because their lesson is still to be written or grouped."""
    regrouping = Evidence.objects.filter(waiting=True, translated=True, pattern__isnull=False)
    return Evidence.objects.filter(
        pk__in=due(models, language).values("pk").union(regrouping.values("pk"), all=True)
    )


def jobs(models: ReviewModels, language: str) -> Iterator[Job]:
    """For each agent, its newest note."""
    by_agent: dict[str, list[tuple[Evidence, bool]]] = {}
    for note in due(models, language).defer("vector").order_by("-pk"):
        with set_aside.catching(Loop.REVIEW, Evidence, note.pk):
            worth_asking = _is_worth_asking(note, language)
            by_agent.setdefault(note.agent, []).append((note, worth_asking))
    for notes in by_agent.values():
        if needless := [note for note, worth_asking in notes if not worth_asking]:
            yield _passing_over(needless, language)
        else:
            yield _job(notes[0][0], language)


def read(reply: str, note: str, language: str) -> tuple[str, str]:
    """The lesson, or "" and what was wrong with it."""
    said = (find_json(reply, "lesson") or {}).get("lesson")
    text = " ".join(said.split()) if isinstance(said, str) else ""
    if not text or len(text) > _LONGEST_LESSON:
        return "", "The reply held no short lesson."
    if text in _EXAMPLES[language]:
        return "", "The reply only repeated an example."
    if not is_in(text, language):
        return "", f"The lesson was not in {READABLE[language]}."
    lesson = general_instruction(text)
    if not lesson or keeps_particulars(lesson, note):
        return "", "The lesson was no general instruction."
    if turns_round(lesson, note):
        return "", "The lesson said the opposite of the note."
    return lesson, ""


def _is_worth_asking(note: Evidence, language: str) -> bool:
    """A reflection's lesson is a model's wording already, so it only ever needs translating."""
    return note.kind == Evidence.Kind.CORRECTION or language_of(note.quote) != language


def _job(note: Evidence, language: str) -> Job:
    def question() -> str:
        ban, order = _EXAMPLES[language]
        return _QUESTION.format(
            language=READABLE[language], ban=ban, order=order, note=quoted(note.quote, _LONGEST_NOTE)
        )

    def save(reply: str, problem: str) -> None:
        lesson, fault = read(reply, note.quote, language)
        if workspace_language() == language and _store(note, lesson, language) and not lesson:
            count = workspace.get(DISCARDED, {}).get("count", 0) + 1
            # No reply is quoted, so that erasing a run need not reach this.
            why = "The model refused the request." if problem else fault
            workspace.put(DISCARDED, {"count": count, "why": why, "run": note.run_id})

    return Job(note.agent, (Evidence, note.pk), "draft", question, save, steady=True)


def _passing_over(notes: list[Evidence], language: str) -> Job:
    """Marks notes as done without asking, and drops any lesson that they have in another language."""

    def save(reply: str, problem: str) -> None:
        for note in sorted((note for note in notes if note.distilled), key=lambda note: note.pattern_id or 0):
            _store(note, "", language)
        untouched = Evidence.objects.filter(pk__in=[note.pk for note in notes], distilled="")
        untouched.update(distilled_in=language)

    return Job(notes[0].agent, (Evidence, notes[0].pk), "draft", lambda: None, save)


def _store(note: Evidence, lesson: str, language: str) -> bool:
    """False if the note has been edited, erased or withdrawn since it was read."""
    same = Evidence.objects.filter(pk=note.pk, text=note.text, lesson=note.lesson)
    same = same.exclude(correction__withdrawn=True)
    pattern = Pattern.objects.select_for_update().filter(pk__in=same.values("pattern")).first()
    translated = bool(lesson) and language_of(note.quote) != language
    regroup = {"waiting": True} if translated or note.translated else {}
    if not pattern or not same.filter(pattern=pattern).update(
        distilled=lesson, distilled_in=language, translated=translated, **regroup
    ):
        return False
    if pattern.undecided and not pattern.drafted_by_model:
        counts.tally(pattern)
    if regroup:
        wake("rules.group")
    return True
