from django.urls import path

from thrice.mcp.views import mcp

urlpatterns = [path("mcp", mcp, name="mcp")]
