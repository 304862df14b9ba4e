from rules_app.review_model.assistant import Assistant
from thrice.core.queue import every

_assistant = Assistant()


@every(5, "rules.assist")
def assist() -> None:
    _assistant.work()
