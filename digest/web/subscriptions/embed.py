"""The sign-up form for other sites, which may post to it or show it in a frame."""

from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csp import csp_override
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from aggregator.config.csp import PUBLIC_POLICY
from aggregator.http import host_of
from aggregator.ratelimit import client_ip
from digest.delivery import opt_in
from digest.publication.querysets import open_editions, safe_external_url
from digest.web.locale import editions_for_request, site_for_request, use_edition
from digest.web.subscriptions.forms import EmbeddedSignUpForm
from digest.web.subscriptions.pages import inbox_advice
from digest.web.subscriptions.sign_up import within_sign_up_limit

# People do not see this field, and bots fill it in.
TRAP_FIELD = "website"


# It uses no cookie, and nothing changes until the address's owner confirms.
@csrf_exempt
@xframe_options_exempt
@csp_override(PUBLIC_POLICY | {"frame-ancestors": ["*"]})
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def embed(request: HttpRequest) -> HttpResponse:
    asked = request.GET.dict() | request.POST.dict()
    edition = editions_for_request(request).get(asked.get("edition", ""))
    with use_edition(request, edition.language, edition.slug) if edition else nullcontext():
        status, context = _outcome(request, asked)
        # The plain form replaces the other site's page, so its result is a whole page with a link back.
        is_framed = request.method != "POST" or "framed" in asked
        template = "subscriptions/embed.html" if is_framed else "subscriptions/embed_result.html"
        context |= {"asked": asked, "edition": edition, "referrer": _get_external_referrer(request)}
        response = render(request, template, context, status=status)
    response["Access-Control-Allow-Origin"] = "*"
    return response


def _get_external_referrer(request: HttpRequest) -> dict[str, str] | None:
    """Return the URL and host of the page that holds the form, or None if it is unknown or on this site."""
    url = safe_external_url(request.headers.get("Referer", ""))
    host = host_of(url)
    return {"url": url, "host": host} if host and not url.startswith(f"{settings.SITE_URL}/") else None


def _outcome(request: HttpRequest, asked: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    if site_for_request(request).private or not (usual := open_editions().first()):
        return 403, {"title": _("Sign-up is closed"), "text": _("Ask the editors to add you to the list.")}
    form = EmbeddedSignUpForm(asked if request.method == "POST" else None)
    if not form.is_valid():
        edition = next((each for each in open_editions() if each.slug == asked.get("edition")), usual)
        return 400 if form.is_bound else 200, {"form": form, "wording": opt_in.consent_wording([edition])}
    if not within_sign_up_limit(request):
        return 429, {"title": _("Too many sign-ups"), "text": _("Try again in an hour.")}
    email = form.cleaned_data["email"]
    if not asked.get(TRAP_FIELD):
        opt_in.request_subscription(
            email, [form.cleaned_data["edition"] or usual], client_ip(request), asked.get("ref", "")
        )
    return 200, {"title": _("Check your inbox"), "text": inbox_advice(email)}
