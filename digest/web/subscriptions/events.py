"""The webhook where a mail provider reports bounces and complaints."""

import base64
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBadRequest, HttpResponseForbidden
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from aggregator.config.mail import PROVIDERS
from digest.delivery.mail.bounces import handle_tracking_event


@csrf_exempt
@require_http_methods(["HEAD", "POST"])
def mail_events(request: HttpRequest, provider: str) -> HttpResponse:
    if provider not in PROVIDERS:
        raise Http404
    secret = settings.EMAIL_WEBHOOK_SECRET
    if not secret:
        return HttpResponseForbidden()
    expected = f"Basic {base64.b64encode(secret.encode()).decode()}"
    if not constant_time_compare(request.headers.get("Authorization", ""), expected):
        return HttpResponse(status=401, headers={"WWW-Authenticate": 'Basic realm="mail events"'})
    if request.method == "POST":
        try:
            events = _parser(provider).parse_events(request)
        except ValueError, LookupError, TypeError, AttributeError, ImproperlyConfigured, SuspiciousOperation:
            return HttpResponseBadRequest()
        for event in events:
            handle_tracking_event(event)
    return HttpResponse()


def _parser(provider: str) -> Any:
    """Return django-anymail's webhook view, used only to parse events. Our own secret authenticates every provider."""
    module = vars(import_module(f"anymail.webhooks.{provider}"))
    view = next(value for name, value in module.items() if name.lower() == f"{provider}trackingwebhookview")
    unused_key = {"webhook_signing_key": "unused"} if provider == "mailgun" else {}
    return view(webhook_secret=settings.EMAIL_WEBHOOK_SECRET, **unused_key)
