from django.urls import path

from rules_app.inbox import views

urlpatterns = [
    path("inbox", views.inbox, name="inbox"),
    path("inbox/act", views.act_on_items, name="inbox-act"),
    path("inbox/decisions", views.decisions, name="inbox-decisions"),
    path("inbox/decisions/<int:pk>/undo", views.undo, name="inbox-undo"),
    path("inbox/items/<str:key>/decide", views.decide, name="inbox-decide"),
    path("inbox/items/<str:key>/comments", views.comment, name="inbox-comment"),
]
