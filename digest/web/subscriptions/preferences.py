"""A subscriber's own pages. Mail scanners open links, so only a POST changes anything."""

from datetime import timedelta
from functools import wraps

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.ratelimit import client_ip
from aggregator.text.language import active_language
from digest.delivery import opt_in, subscribers
from digest.delivery.signed_links import TEST_HANDLE, LinkSigner
from digest.models import Edition, Subscriber
from digest.web.locale import use_edition
from digest.web.subscriptions.forms import PreferencesForm
from digest.web.subscriptions.pages import View, check_your_inbox, notice, signed_link_view

PAUSES = {"7": timedelta(days=7), "30": timedelta(days=30), "90": timedelta(days=90)}


def subscriber_view(view: View) -> View:
    @wraps(view)
    def opened(request: HttpRequest, token: str) -> HttpResponse:
        if not (handle := LinkSigner().verify_token_handle(token)):
            text = _("It may not have been copied whole. Use the link at the foot of any issue.")
            return notice(request, _("This link does not work"), text, status=404)
        if handle == TEST_HANDLE:
            return notice(
                request, _("This link is from a test message"), _("Each subscriber gets a link of their own.")
            )
        if not (subscriber := Subscriber.objects.filter(handle=handle).first()):
            return _erased(request)
        with use_edition(request, subscribers.reader_language(subscriber) or active_language()):
            return view(request, subscriber, token)

    return signed_link_view(opened)


def _erased(request: HttpRequest) -> HttpResponse:
    return notice(request, _("Your data has been erased"), _("We no longer have your address, and will not write."))


@subscriber_view
def unsubscribe(request: HttpRequest, subscriber: Subscriber, token: str) -> HttpResponse:
    """Also the target of one-click unsubscribing, which allows no cookie and no redirect (RFC 8058)."""
    if request.method == "POST":
        subscribers.mark_unsubscribed(subscriber, client=client_ip(request))
    if subscriber.state == Subscriber.State.UNSUBSCRIBED:
        text = _("No more issues will come to %(email)s.") % {"email": subscriber.email}
        return notice(request, _("You have unsubscribed"), text, token=token)
    names = subscribers.join_edition_names(subscriber.editions.all())
    return render(request, "subscriptions/unsubscribe.html", {"subscriber": subscriber, "token": token, "names": names})


@subscriber_view
def preferences(request: HttpRequest, subscriber: Subscriber, token: str) -> HttpResponse:
    action, may_rejoin = request.POST.get("action"), opt_in.may_rejoin(subscriber)
    if action == "rejoin" and may_rejoin:
        # By a confirmation mail, because this link is also in every issue that the reader has forwarded.
        opt_in.request_subscription(
            subscriber.email, list(subscriber.editions.all()) or [Edition.main()], client_ip(request)
        )
        return check_your_inbox(request, subscriber.email)
    form, saved = PreferencesForm(subscriber, request.POST if action == "choose" else None), False
    if form.is_valid():
        form.save()
        saved = True
    elif action == "resume" or (action == "pause" and request.POST.get("days") in PAUSES):
        subscriber.paused_until = timezone.now() + PAUSES[request.POST["days"]] if action == "pause" else None
        subscriber.save(update_fields=["paused_until"])
        saved = True
    context = {"subscriber": subscriber, "token": token, "form": form, "saved": saved, "may_rejoin": may_rejoin}
    return render(request, "subscriptions/preferences.html", context, status=400 if form.errors else 200)


@subscriber_view
def download(request: HttpRequest, subscriber: Subscriber, token: str) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="my-data.json"'}
    readable = {"indent": 2, "ensure_ascii": False}
    return JsonResponse(subscribers.export_subscriber_data(subscriber), json_dumps_params=readable, headers=headers)


@subscriber_view
def erase(request: HttpRequest, subscriber: Subscriber, token: str) -> HttpResponse:
    if request.method != "POST":
        return render(request, "subscriptions/erase.html", {"subscriber": subscriber, "token": token})
    subscribers.erase(subscriber)
    return _erased(request)
