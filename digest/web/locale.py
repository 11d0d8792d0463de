"""Middleware and helpers that set a request's site settings, language, edition and time zone.

Links between pages carry neither language nor edition. The page of an edition stores both in one session cookie, which
the pages that belong to no edition read.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme

from aggregator.text.language import active_language, locale_of
from digest.models import MAIN_EDITION
from digest.publication.editions import EditionRecord, public_editions
from digest.publication.site import Site, current_site

View = Callable[[HttpRequest], HttpResponse]
A_YEAR = 365 * 24 * 3600
PREFERENCE_COOKIE_NAME = "edition"
# These paths may end with a slash, as readers' pages do, but depend on neither that cookie nor the browser's language.
_NON_READER_PREFIXES = ("/admin/", "/setup/", "/api/", "/mcp")
# Browsers list their languages in descending order of preference.
_ACCEPTED_LANGUAGE = re.compile(r"(?:^|,)\s*(en|zh)\b")
_PREFERENCE_COOKIE = re.compile(r"(en|zh):([-\w]{0,80})", re.ASCII)


class ReaderPreference(NamedTuple):
    language: str
    # Empty for the default edition of `language`.
    edition_slug: str = ""


def site_for_request(request: HttpRequest) -> Site:
    """Return the site's settings, read once for each request. Templates have them as `request.site`."""
    if "site" not in vars(request):
        vars(request)["site"] = current_site()
    return vars(request)["site"]  # type: ignore[no-any-return]


def editions_for_request(request: HttpRequest) -> dict[str, EditionRecord]:
    """Return the public editions by short name, read once for each request."""
    if "editions" not in vars(request):
        vars(request)["editions"] = public_editions()
    return vars(request)["editions"]  # type: ignore[no-any-return]


def get_edition_or_404(request: HttpRequest, slug: str) -> EditionRecord:
    if not (edition := editions_for_request(request).get(slug)):
        raise Http404
    return edition


def get_front_edition(request: HttpRequest) -> EditionRecord | None:
    """Return the main edition or, if that was disabled before it published anything, the next one."""
    editions = editions_for_request(request)
    return editions.get(MAIN_EDITION) or next(iter(editions.values()), None)


def _get_default_edition(request: HttpRequest, language: str) -> EditionRecord | None:
    """Return the front edition, unless it is not in `language` and an enabled edition that has published is."""
    front = get_front_edition(request)
    active = (each for each in editions_for_request(request).values() if each.enabled and each.has_issues)
    return next((each for each in (front, *active) if each and each.language == language), front)


def get_preference(request: HttpRequest) -> ReaderPreference:
    return vars(request).get("preference") or ReaderPreference(active_language())


def set_preference(request: HttpRequest, preference: ReaderPreference) -> None:
    vars(request)["preference"] = preference


def get_reader_edition(request: HttpRequest) -> EditionRecord | None:
    """Return the edition that the reader last opened, or else the default one for their language."""
    language, slug = get_preference(request)
    return editions_for_request(request).get(slug) or _get_default_edition(request, language)


def use_edition(request: HttpRequest, language: str, slug: str = "") -> translation.override:
    """Put the reader in the edition `slug`, and return a context manager that activates their language.

    That is `language`, unless they have chosen one. An empty or non-public `slug` stands for the default edition.
    """
    language, edition = _get_chosen_language(request) or language, editions_for_request(request).get(slug)
    is_default = edition in (None, _get_default_edition(request, language))
    set_preference(request, ReaderPreference(language, "" if is_default else slug))
    return translation.override(locale_of(language))


def _get_chosen_language(request: HttpRequest) -> str:
    """Return the language from `?lang=` or from the footer's cookie, or "" if there is neither."""
    if (language := request.GET.get("lang", "")) in ("en", "zh"):
        return language
    locale = request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, "")
    return locale[:2] if locale in dict(settings.LANGUAGES) else ""


def _read_stored_preference(request: HttpRequest) -> ReaderPreference:
    """Return the preference in the cookie, or else the browser's language, or else the publication's."""
    if stored := _PREFERENCE_COOKIE.fullmatch(request.COOKIES.get(PREFERENCE_COOKIE_NAME, "")):
        return ReaderPreference(*stored.groups())
    accepted = _ACCEPTED_LANGUAGE.search(request.headers.get("Accept-Language", "").lower())
    return ReaderPreference(accepted[1] if accepted else site_for_request(request).language)


def publication_locale(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        # These must answer even when the database does not.
        if request.path == "/healthz" or request.path.startswith("/go/"):
            return get_response(request)
        site = site_for_request(request)
        is_reader_page = request.path.endswith("/") and not request.path.startswith(_NON_READER_PREFIXES)
        stored = _read_stored_preference(request) if is_reader_page else ReaderPreference(site.language)
        set_preference(request, stored._replace(language=_get_chosen_language(request) or stored.language))
        slug = request.GET.get("edition") if is_reader_page else None
        if slug and (edition := editions_for_request(request).get(slug)):
            use_edition(request, edition.language, slug)
        with translation.override(locale_of(get_preference(request).language)), timezone.override(site.zone):
            response = get_response(request)
        if is_reader_page:
            patch_vary_headers(response, ["Accept-Language", "Cookie"])
            if request.method == "GET" and (preference := get_preference(request)) != stored:
                set_language_cookie(response, PREFERENCE_COOKIE_NAME, ":".join(preference))
        return response

    return middleware


def set_language_cookie(response: HttpResponse, name: str, value: str, max_age: int | None = None) -> None:
    response.set_cookie(name, value, max_age, secure=settings.SESSION_COOKIE_SECURE, httponly=True, samesite="Lax")


def choose_language(request: HttpRequest, code: str) -> HttpResponse:
    """Set the language cookie. It is a link and not a form, so that pages need no CSRF cookie."""
    if code not in dict(settings.LANGUAGES):
        raise Http404
    origin = request.GET.get("next", "")
    origin = re.sub(r"(?<=[?&])lang=\w*&?", "", origin).rstrip("?&")
    ours = origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None)
    response = HttpResponseRedirect(origin if ours else "/")
    set_language_cookie(response, settings.LANGUAGE_COOKIE_NAME, code, A_YEAR)
    return response
