from django.urls import include, path

urlpatterns = [
    path("", include("rules_app.back_tests.urls")),
    path("", include("rules_app.causes.urls")),
    path("", include("rules_app.checks.urls")),
    path("", include("rules_app.condition_drafts.urls")),
    path("", include("rules_app.corrections.urls")),
    path("", include("rules_app.inbox.urls")),
    path("", include("rules_app.judges.urls")),
    path("", include("rules_app.patterns.urls")),
    path("", include("rules_app.patterns.analysis.urls")),
    path("", include("rules_app.review_model.urls")),
    path("", include("rules_app.rollouts.urls")),
    path("", include("rules_app.rule_files.urls")),
    path("", include("rules_app.rules.urls")),
    path("", include("rules_app.trials.urls")),
]
