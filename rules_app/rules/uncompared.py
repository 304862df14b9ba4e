"""The rules and corrections that wait for `comparisons`, which only a worker can import."""

from django.db.models import F, Q, QuerySet

from rules_app.models import Correction, Rule
from thrice.core import set_aside
from thrice.core.models import Loop


def rules() -> QuerySet[Rule]:
    changed = Q(reading=None) | Q(reading__version__lt=F("version"))
    return set_aside.skip(Loop.COMPARISON, Rule.objects.filter(changed, status=Rule.Status.ACTIVE))


def corrections() -> QuerySet[Correction]:
    return set_aside.skip(Loop.COMPARISON, Correction.objects.filter(matched=False, by_person=True))
