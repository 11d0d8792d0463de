"""Previews of an issue or draft as e-mail and chat messages, and sending a test e-mail."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from aggregator.text.messages import render_message
from digest.admin.site import admin_site, redirect_back, render
from digest.delivery.addresses import clean_email_address
from digest.delivery.chat.registry import messages_of
from digest.delivery.mail.render import render_full_issue_email
from digest.delivery.results import SendResult, SendStatus
from digest.delivery.send_test import send_test_issue
from digest.delivery.signed_links import TEST_HANDLE, LinkSigner
from digest.editorial.audit import ActionRefused
from digest.editorial.roles import Role, role_of
from digest.models import Channel, Digest
from digest.publication.issues import issue_record

# The e-mail uses inline styles, which the admin's own content security policy forbids.
MAIL_PREVIEW_CSP = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'self'"


def mail_preview_response(html: str) -> HttpResponse:
    """Images come from this server even if the desk is not at the public address. Links open in a new tab."""
    html = html.replace(f'src="{settings.SITE_URL}/', 'src="/').replace("<head>", '<head><base target="_blank">')
    headers = {"Content-Security-Policy": MAIL_PREVIEW_CSP, "X-Frame-Options": "SAMEORIGIN"}
    return HttpResponse(html.replace('href="#', 'target="_self" href="#'), headers=headers)


@admin_site.page("delivery/<int:pk>/mail/", "issue_mail")
def issue_mail(request: HttpRequest, pk: int) -> HttpResponse:
    letter = render_full_issue_email(issue_record(get_object_or_404(Digest, pk=pk)))[0]
    return mail_preview_response(letter.html.replace(letter.slot, LinkSigner().token(TEST_HANDLE)))


@admin_site.page("delivery/<int:pk>/test/", "issue_test")
@require_POST
def issue_test(request: HttpRequest, pk: int) -> HttpResponse:
    if not (email := clean_email_address(getattr(request.user, "email", ""))):
        raise ActionRefused(_("Your account has no e-mail address. An administrator can add one."))
    show_test_result(request, send_test_issue(get_object_or_404(Digest, pk=pk), email), email)
    return redirect_back(request)


def show_test_result(request: HttpRequest, outcome: SendResult, recipient: str) -> None:
    values = {"recipient": recipient, "reason": render_message(outcome.detail)}
    if outcome.verdict == SendStatus.NOT_SENT:
        messages.warning(request, _("No mail server is set. %(reason)s") % values)
    elif outcome.verdict != SendStatus.SENT:
        messages.error(request, _("The test to %(recipient)s was not sent. %(reason)s") % values)
    else:
        messages.success(request, _("A test went to %(recipient)s.") % values)


@admin_site.page("delivery/<int:pk>/chat/", "issue_chat")
def issue_chat(request: HttpRequest, pk: int) -> HttpResponse:
    digest = get_object_or_404(Digest, pk=pk)
    issue = issue_record(digest)
    channels = digest.edition.channels.filter(service__in=Channel.Service.values).exclude(takes=Channel.Takes.NOTHING)
    context = {
        "digest": digest,
        "previews": [(channel, messages_of(issue, channel)) for channel in channels],
        "may_send": role_of(request.user) >= Role.PUBLISHER,
    }
    return render(request, "desk/delivery/chat.html", _("In chat: %(issue)s") % {"issue": digest}, context)
