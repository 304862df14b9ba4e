from django.urls import path

from rules_app.causes import views

urlpatterns = [
    path("agents/<str:slug>/failures", views.all_rows, name="failures"),
    path("agents/<str:slug>/failures/unexplained", views.unexplained, name="unexplained"),
    path("agents/<str:slug>/failures/remedy", views.remedy, name="remedy"),
    path("agents/<str:slug>/failures/<str:kind>", views.cause_page, name="cause"),
]
