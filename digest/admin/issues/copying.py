"""The screen that copies an issue for WeChat or another tool, and draws it as one long image."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.http import HttpRequest, HttpResponse
from django.utils import translation
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from aggregator.text.language import locale_of
from digest.admin.delivery.previews import mail_preview_response
from digest.admin.issues.editor import find_issue
from digest.admin.site import admin_site, render
from digest.delivery.mail.subject import default_subject
from digest.delivery.platforms.post_html import render_post_html
from digest.delivery.platforms.wechat_html import render_wechat_copy
from digest.editorial.audit import ActionRefused
from digest.publication.issues import IssueRecord, issue_record
from digest.web import markdown
from digest.web.locale import site_for_request
lazy from digest.web.long_image import NoChineseFont, render_long_image


@contextmanager
def _in_its_language(pk: int) -> Iterator[IssueRecord]:
    issue = issue_record(find_issue(pk))
    with translation.override(locale_of(issue.language)):
        yield issue


@admin_site.page("issues/<int:pk>/copy/", "issue_copy")
def copy_issue(request: HttpRequest, pk: int) -> HttpResponse:
    digest = find_issue(pk)
    with _in_its_language(pk) as issue:
        context = {
            "digest": digest,
            "subject": issue.subject or default_subject(issue),
            "wechat": render_wechat_copy(issue),
            "html": render_post_html(issue),
            "markdown": markdown.document(markdown.issue_blocks(issue)),
        }
    return render(request, "desk/issue/copy.html", _("Copy: %(issue)s") % {"issue": digest}, context)


@admin_site.page("issues/<int:pk>/wechat/", "issue_wechat")
def wechat_preview(request: HttpRequest, pk: int) -> HttpResponse:
    with _in_its_language(pk) as issue:
        html = render_wechat_copy(issue)
    return mail_preview_response(f'<!doctype html><head></head><body style="background:#fff">{html}')


@admin_site.page("issues/<int:pk>/long.png", "issue_long_image")
def long_image(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        with _in_its_language(pk) as issue:
            png = render_long_image(issue, site_for_request(request))
    except NoChineseFont:
        raise ActionRefused(
            _("The server has no Chinese font for this image. Install one, such as fonts-noto-cjk, and restart.")
        ) from None
    disposition = content_disposition_header(True, f"{issue.edition_slug}-{issue.date}.png")
    return HttpResponse(png, "image/png", headers={"Content-Disposition": disposition})
