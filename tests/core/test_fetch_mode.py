import pytest
from django.contrib.auth.models import Permission
from django.core.exceptions import FieldFetchBlocked
from django.http import JsonResponse
from django.urls import path

pytestmark = pytest.mark.urls(__name__)


def list_app_labels(request, row_count):
    permissions = Permission.objects.select_related("content_type") if "join" in request.GET else Permission.objects
    return JsonResponse([row.content_type.app_label for row in permissions.all()[:row_count]], safe=False)


urlpatterns = [path("<int:row_count>/", list_app_labels)]


def test_n_plus_one_queries_in_a_get_request_raise(db, client):
    assert len(client.get("/1/").json()) == 1
    assert len(client.get("/2/?join").json()) == 2
    with pytest.raises(FieldFetchBlocked, match=r"Permission\.content_type"):
        client.get("/2/")
