from datetime import timedelta

from django.contrib.sessions.models import Session

from thrice.core import clock
from thrice.core.derived import full_text
from thrice.core.models import AnsweredRequest, Process, SignInLink
from thrice.core.queue import every

KEYS_KEPT = timedelta(days=30)


@every(2, "core.index_words")
def index_words() -> None:
    """So that a search finds little left to index."""
    full_text.catch_up_all()


@every(3600, "core.tidy")
def tidy() -> None:
    now = clock.now()
    AnsweredRequest.objects.filter(created_at__lt=now - KEYS_KEPT).delete()
    Process.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
    SignInLink.objects.filter(expires_at__lt=now).delete()
    Session.objects.filter(expire_date__lt=now).delete()
