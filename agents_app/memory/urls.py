from django.urls import path

from agents_app.memory import views

urlpatterns = [
    path("agents/<str:slug>/memory", views.memory_page, name="memory"),
    path("agents/<str:slug>/remember", views.add_entry, name="memory-add"),
    path("agents/<str:slug>/notes", views.notes_page, name="notes"),
    path("agents/<str:slug>/take-note", views.take_note, name="note-take"),
    path("notes/<int:pk>/strike", views.strike_note, name="note-strike"),
    path("memory/<int:pk>", views.entry_page, name="memory-entry"),
    path("memory/<int:pk>/edit", views.edit_entry, name="memory-entry-edit"),
    path("memory/<int:pk>/keep", views.keep_entry, name="memory-entry-keep"),
    path("memory/night", views.run_night, name="memory-night"),
    path("documents", views.document_list, name="documents"),
    path("new/document", views.document_form, name="document-new"),
    path("new/document/preview", views.preview_document, name="document-preview"),
    path("documents/<str:slug>", views.document_page, name="document"),
    path("documents/<str:slug>/edit", views.document_form, name="document-edit"),
    path("documents/<str:slug>/restore/<int:number>", views.restore_document, name="document-restore"),
]
