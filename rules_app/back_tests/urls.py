from django.urls import path

from rules_app.back_tests import views

urlpatterns = [
    path("rules/<int:pk>/check/back-test", views.of_form, name="rule-back-test"),
    path("rules/<int:pk>/check/figure", views.of_rule, name="rule-figure"),
    path("rules/<int:pk>/check/enforce", views.enforce, name="rule-enforce"),
    path("rules/back-tests/new", views.of_form, name="back-test-new"),
    path("rules/back-tests/pending", views.of_pending, name="back-test-pending"),
    path("rules/back-tests/<int:pk>", views.back_test_page, name="back-test"),
    path("rules/back-tests/<int:pk>/again", views.again, name="back-test-again"),
]
