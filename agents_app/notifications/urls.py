from django.urls import path

from agents_app.notifications import views

urlpatterns = [
    path("heartbeat/channels", views.channel_list, name="channels"),
    path("heartbeat/new-channel", views.channel_form, name="channel-new"),
    path("heartbeat/channels/<str:name>/edit", views.channel_form, name="channel-edit"),
    path("heartbeat/channels/<str:name>/test", views.send_test, name="channel-test"),
    path("heartbeat/channels/<str:name>/delete", views.delete, name="channel-delete"),
]
