from django.urls import path

from thrice.core.accounts import views

urlpatterns = [
    path("sign-in", views.sign_in, name="sign-in"),
    path("sign-in/<str:secret>", views.sign_in_by_link, name="sign-in-link"),
    path("sign-out", views.sign_out, name="sign-out"),
    path("account", views.account, name="account"),
    path("people", views.people, name="people"),
    path("people/<int:pk>", views.change_person, name="person-change"),
    path("people/<int:pk>/link", views.issue_link, name="person-link"),
    path("people/tokens", views.token_list, name="tokens"),
    path("people/tokens/<int:pk>/revoke", views.revoke_token, name="token-revoke"),
    path("people/audit", views.audit_log, name="audit"),
]
