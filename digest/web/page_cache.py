"""Keeps rendered public pages in memory until anything editorial changes, so that a correction shows at once."""

import hashlib
from collections.abc import Callable
from typing import cast

from django.conf import settings
from django.core.cache import caches
from django.http import HttpRequest, HttpResponse
from django.utils.cache import set_response_etag

from aggregator.db.locks import editorial_version
from digest.web.locale import get_preference, set_preference

# Pages also show the time, and articles as their feeds last gave them. Neither changes the version.
MAX_AGE_SECONDS = 30
MAX_BYTES = 300_000


def cached_response(request: HttpRequest, render: Callable[[], HttpResponse]) -> HttpResponse:
    """Return `render()` with an ETag. Pages for someone who may be logged in are never kept."""
    # The version is read first, so that a page is never older than the version it is kept under.
    chosen_locale = request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME)
    inputs = (editorial_version(), get_preference(request), chosen_locale, request.get_full_path())
    key, pages = hashlib.sha256(ascii(inputs).encode()).hexdigest(), caches["pages"]
    # The static export makes requests of its own, which come from no server.
    anonymous = "REQUEST_METHOD" in request.META and settings.SESSION_COOKIE_NAME not in request.COOKIES
    if anonymous and (cached := pages.get(key)):
        # The view of an edition's page changes the preference, and a cache hit must do the same.
        set_preference(request, cached[1])
        return cast("HttpResponse", cached[0])
    response = render()
    if response.status_code == 200:
        set_response_etag(response)
        if anonymous and len(response.content) <= MAX_BYTES:
            pages.set(key, (response, get_preference(request)), MAX_AGE_SECONDS)
    return response
