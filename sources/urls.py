from django.urls import path

from sources.ingest.push_view import push

urlpatterns = [path("push", push, name="push")]
