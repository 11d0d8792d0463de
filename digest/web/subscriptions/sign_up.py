"""The views for signing up and confirming a subscription."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from aggregator.ratelimit import client_ip, within_rate_limit
from aggregator.text.language import active_language
from digest.delivery import opt_in
from digest.delivery.signed_links import LinkSigner
from digest.models import Subscriber
from digest.web.decorators import login_required_if_private, may_sign_up, member_address
from digest.web.locale import editions_for_request, site_for_request, use_edition
from digest.web.subscriptions.forms import SignUpForm
from digest.web.subscriptions.pages import check_your_inbox, notice, signed_link_view

SIGN_UPS_PER_HOUR = 20


def within_sign_up_limit(request: HttpRequest) -> bool:
    return within_rate_limit("sign-up by a client", client_ip(request), SIGN_UPS_PER_HOUR, timedelta(hours=1))


@login_required_if_private
def subscribe(request: HttpRequest) -> HttpResponse:
    """`?edition=` names the edition that the reader came from, which sets the language and is ticked.

    `?ref=` says where they came from.
    """
    edition = editions_for_request(request).get(request.GET.get("edition", ""))
    if not may_sign_up(request):
        return notice(request, _("Sign-up is closed"), _("Ask the editors to add you to the list."), status=403)
    only_address = member_address(request) if site_for_request(request).private else ""
    form = SignUpForm(request.POST if request.method == "POST" else None, only_address, edition.slug if edition else "")
    if not form.is_valid():
        context = {"form": form, "edition": edition, "wording": opt_in.consent_wording(form.initial["editions"])}
        return render(request, "subscriptions/subscribe.html", context, status=400 if form.is_bound else 200)
    if not within_sign_up_limit(request):
        return notice(request, _("Too many sign-ups"), _("Try again in an hour."), status=429)
    opt_in.request_subscription(
        form.cleaned_data["email"], list(form.cleaned_data["editions"]), client_ip(request), request.GET.get("ref", "")
    )
    return check_your_inbox(request, form.cleaned_data["email"])


@signed_link_view
def confirm(request: HttpRequest, token: str) -> HttpResponse:
    if not (sign_up := opt_in.parse_confirmation_token(token)):
        text = _("It is more than seven days old, or was not copied whole. Sign up again for a new one.")
        return notice(request, _("This link does not work"), text, status=404)
    with use_edition(request, sign_up.language or active_language()):
        return _confirm(request, sign_up)


def _confirm(request: HttpRequest, sign_up: opt_in.SignUp) -> HttpResponse:
    subscriber = sign_up.subscriber
    if request.method == "POST":
        opt_in.confirm(sign_up, client_ip(request))
        subscriber.refresh_from_db()
    own_token, new = LinkSigner().token(subscriber.handle), sign_up.new_editions()
    if subscriber.state == Subscriber.State.ACTIVE and not new:
        text = _("The next issue will come to %(email)s.") % {"email": subscriber.email}
        return notice(request, _("You are subscribed"), text, token=own_token)
    if not sign_up.is_open():
        text = _("Your subscription ended after this link was sent, and you are not subscribed now.")
        if subscriber.state == Subscriber.State.ACTIVE:
            text = _("Your editions were changed after this link was sent. You can choose them in your preferences.")
        return notice(request, _("This link no longer works"), text, status=410, token=own_token)
    context = {"subscriber": subscriber, "wording": opt_in.consent_wording(new)}
    return render(request, "subscriptions/confirm.html", context)
