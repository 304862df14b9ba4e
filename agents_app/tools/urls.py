from django.urls import path

from agents_app.tools import views

urlpatterns = [
    path("tools", views.tool_list, name="tools"),
    path("new/tool", views.tool_form, name="tool-new"),
    path("new/tool/mcp", views.server_form, name="mcp-server-new"),
    path("tools/<str:name>/edit", views.tool_form, name="tool"),
    path("tools/<str:name>/delete", views.delete_tool, name="tool-delete"),
    path("tools/mcp/<str:name>/edit", views.server_form, name="mcp-server"),
    path("tools/mcp/<str:name>/delete", views.delete_server, name="mcp-server-delete"),
    path("actions", views.action_log, name="actions"),
]
