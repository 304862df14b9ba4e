from rules_app.review_model.assistant import Assistant
from thrice.core.queue import every, task, wake

_assistant = Assistant()


@every(5, "rules.assist")
def assist() -> None:
    for provider_id in _assistant.needed():
        wake("rules.assist_with", provider_id)


@task("rules.assist_with", threads=8)
def assist_with(provider_id: int) -> None:
    _assistant.work_with(provider_id)
