"""View decorators for access to a private site, rate limits and HTTP caching."""

import math
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import get_conditional_response, patch_cache_control, patch_vary_headers
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from aggregator.ratelimit import client_ip, within_reading_limit
from digest.publication.paging import BadQuery
from digest.publication.tokens import is_valid_token
from digest.web.locale import editions_for_request, site_for_request
from digest.web.page_cache import cached_response

View = Callable[..., HttpResponse]
MINUTE = timedelta(minutes=1)


def _logged_in(request: HttpRequest) -> bool:
    return request.user.is_authenticated


def is_excluded_visitor(request: HttpRequest) -> bool:
    """Return whether the site is private and the visitor is not logged in."""
    return site_for_request(request).private and not _logged_in(request)


def member_address(request: HttpRequest) -> str:
    """The e-mail address of the account that is logged in, if there is one."""
    return getattr(request.user, "email", "")


def may_sign_up(request: HttpRequest) -> bool:
    """On a private site, only members may, and only with the address of their account."""
    is_open = any(edition.enabled for edition in editions_for_request(request).values())
    return is_open and (not site_for_request(request).private or bool(member_address(request)))


def login_required_if_private(view: View) -> View:
    """On a private site, redirect anonymous visitors to the login page."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if is_excluded_visitor(request):
            return HttpResponseRedirect(f"/login/?{urlencode({'next': request.get_full_path()})}")
        return view(request, *args, **kwargs)

    return guarded


def token_required_if_private(view: View) -> View:
    """On a private site, require a login or a token: a bearer token, or `?token=` for feed readers that send no
    headers.
    """

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        scheme, _space, bearer = request.headers.get("Authorization", "").partition(" ")
        token = bearer.strip() if scheme.lower() == "bearer" else request.GET.get("token", "")
        if site_for_request(request).private and not (is_valid_token(token) if token else _logged_in(request)):
            refusal = error_response(request, 401, _("This site is private. Ask its editors for an access token."))
            refusal["WWW-Authenticate"] = "Bearer"
            return refusal
        return view(request, *args, **kwargs)

    return guarded


def error_response(request: HttpRequest, status: int, text: str) -> HttpResponse:
    """Return an HTML error page if the path ends with a slash, and a JSON error otherwise."""
    if request.path.endswith("/"):
        return render(request, "site/problem.html", {"status": status, "text": text}, status=status)
    return JsonResponse({"detail": text}, status=status, json_dumps_params={"ensure_ascii": False})


def rate_limited(what: str, view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if within_reading_limit(what, client_ip(request), settings.READER_RATE_LIMIT, MINUTE):
            return view(request, *args, **kwargs)
        refusal = error_response(request, 429, _("Too many requests. Try again in a minute."))
        refusal["Retry-After"] = math.ceil(60 - timezone.now().timestamp() % 60)
        return refusal

    return guarded


def conditional_get(view: View) -> View:
    """Add an ETag and make caches revalidate every time, so that a withdrawal takes effect at once.

    Also allows only GET and HEAD, and turns BadQuery and Http404 into error responses.
    """

    @wraps(view)
    def checked(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method not in ("GET", "HEAD"):
            return HttpResponseNotAllowed(["GET", "HEAD"])
        try:
            response = cached_response(request, lambda: view(request, *args, **kwargs))
        except BadQuery as fault:
            response = error_response(request, fault.status, str(fault))
        except Http404:
            response = error_response(
                request, 404, _("There is nothing at this address. It may be mistyped, or taken down.")
            )
        patch_cache_control(response, no_cache=True, **{"private": True} if site_for_request(request).private else {})
        patch_vary_headers(response, ["Cookie"])
        if response.status_code != 200:
            return response
        return get_conditional_response(request, response.get("ETag"), response=response) or response

    return checked


def page_view(view: View) -> View:
    return login_required_if_private(conditional_get(view))


def feed_view(view: View) -> View:
    return csrf_exempt(token_required_if_private(conditional_get(view)))
