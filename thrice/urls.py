from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.urls import include, path

from thrice import api, subjects
from thrice.core.models import Setting
from thrice.core.reference import views as reference
from thrice.metrics import metrics
from thrice.overview import overview


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Setting.objects.exists()
    except DatabaseError:
        return JsonResponse(
            {"detail": "The database is not ready."}, status=503, headers={"Retry-After": "2"}
        )
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("", overview, name="overview"),
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("api/v1/openapi.json", reference.openapi, name="openapi"),
    path("api/v1/docs", reference.routes, name="api-routes"),
    path("api/v1/docs/<str:name>", reference.route, name="api-route"),
    path("api/v1/", api.urls),
    # First, so that a fixed address such as /rules/import is not taken for a name.
    *(path("", include(name)) for name in subjects.names("urls")),
    path("", include("thrice.core.urls")),
    path("", include("thrice.llm.urls")),
    path("", include("runs_app.urls")),
    path("", include("rules_app.urls")),
    path("", include("agents_app.urls")),
]

handler400 = "thrice.core.pages.bad_request"
handler404 = "thrice.core.pages.not_found"
handler500 = "thrice.core.pages.server_error"
