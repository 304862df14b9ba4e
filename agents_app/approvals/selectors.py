from django.db.models import QuerySet

from agents_app.models import Hold


def waiting_holds() -> QuerySet[Hold]:
    return Hold.objects.filter(state=Hold.State.WAITING)
