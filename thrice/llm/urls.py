from django.urls import path

from thrice.llm import views

urlpatterns = [
    path("models", views.provider_list, name="providers"),
    path("models/new", views.provider_form, name="provider-new"),
    path("models/test", views.try_connection, name="provider-test"),
    path("models/names", views.list_models, name="provider-models"),
    path("models/<int:pk>", views.provider_form, name="provider"),
    path("models/cap", views.set_cap, name="spending-cap"),
    path("models/<int:pk>/test", views.try_connection, name="provider-test"),
    path("models/<int:pk>/delete", views.delete_provider, name="provider-delete"),
]
