"""The live preview on the publication's screen: the newest issue in a theme and a colour that are not yet saved."""

from dataclasses import replace

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.csp import CSP, build_policy

from aggregator.config.csp import PUBLIC_POLICY
from digest.admin.delivery.previews import mail_preview_response
from digest.admin.site import admin_site
from digest.delivery.mail.render import preview_html
from digest.editorial.roles import Role
from digest.models import Digest, Publication
from digest.publication.issues import issue_record
from digest.web.issues import issue_response
from digest.web.locale import site_for_request


def _unsaved_publication(request: HttpRequest) -> Publication:
    publication = Publication.current()
    publication.theme = request.GET.get("theme", publication.theme)
    publication.accent = request.GET.get("accent", publication.accent)
    try:
        publication.clean_fields(exclude=["announced_at"])
    except ValidationError:
        raise Http404 from None
    return publication


@admin_site.page("appearance/", "appearance", Role.ADMINISTRATOR)
def appearance(request: HttpRequest) -> HttpResponse:
    publication = _unsaved_publication(request)
    digest = Digest.objects.order_by("edition__is_sample", "-date", "edition").first()
    if digest and request.GET.get("outlet") == "mail":
        return mail_preview_response(preview_html(issue_record(digest), publication))
    vars(request)["site"] = replace(site_for_request(request), theme=publication.theme, accent=publication.accent)
    response = issue_response(request, issue_record(digest)) if digest else render(request, "site/empty.html")
    # Set as a header, because the admin site's `csp_override` would replace one on this view.
    response[CSP.HEADER_ENFORCE.value] = build_policy(PUBLIC_POLICY | {"frame-ancestors": [CSP.SELF]})
    response["X-Frame-Options"] = "SAMEORIGIN"
    return response
