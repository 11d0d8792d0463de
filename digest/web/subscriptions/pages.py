"""Helpers shared by the subscription views."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

View = Callable[..., HttpResponse]


def signed_link_view(view: View) -> View:
    """Decorate a view that is reached by a signed link.

    The URL is the credential, not a cookie, so it needs no CSRF check.
    """
    return csrf_exempt(never_cache(require_http_methods(["GET", "HEAD", "POST"])(view)))


def notice(request: HttpRequest, title: str, text: str, status: int = 200, token: str = "") -> HttpResponse:
    """Render a short message. With a `token`, the page links to that subscriber's preferences."""
    return render(request, "subscriptions/notice.html", {"title": title, "text": text, "token": token}, status=status)


def inbox_advice(email: str) -> str:
    text = _("Open the link that we are sending to %(email)s. If nothing comes, look in your spam folder.")
    return text % {"email": email}


def check_your_inbox(request: HttpRequest, email: str) -> HttpResponse:
    return notice(request, _("Check your inbox"), inbox_advice(email))
