from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from aggregator.jobs.models import Heartbeat


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 while the web process can reach the database, with the seconds since each cluster last worked."""
    try:
        beats = dict(Heartbeat.objects.order_by("at").values_list("process", "at"))
    except DatabaseError:
        return JsonResponse({"ok": False}, status=503)
    now = timezone.now()
    return JsonResponse(
        {"ok": True, "clusters": {name: round((now - at).total_seconds()) for name, at in beats.items()}}
    )
