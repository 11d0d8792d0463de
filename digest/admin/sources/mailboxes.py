"""The screens for newsletters that arrive by mail: mailboxes, senders to accept, and confirmations to click."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef, Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.http import host_of
from aggregator.imap import Mailbox
from digest.admin.base import confirm_with_undo
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.site import admin_site, parse_int, render
from digest.admin.sources.status import status_of
from digest.editorial import mailboxes as editorial
from digest.editorial.audit import ActionRefused
from sources.adapters import kinds_where
from sources.models import MailMessage, MailSender, Source
lazy from sources.newsletters.lines import read_lines
lazy from sources.newsletters.notices import confirmation_links, web_links

State = MailMessage.State
MAX_SENDERS_SHOWN, MAX_CONFIRMATIONS_SHOWN, SUBJECTS_SHOWN = 100, 20, 3


class MailboxForm(forms.Form):
    host = forms.RegexField(
        r"^([\w-]{1,63}\.)*[\w-]{1,63}\Z",
        strip=True,
        label=gettext_lazy("IMAP server"),
        max_length=253,
        error_messages={"invalid": gettext_lazy("Give the server's name alone, such as imap.example.org.")},
    )
    port = forms.IntegerField(label=gettext_lazy("Port"), min_value=1, max_value=65535, initial=993)
    starttls = forms.BooleanField(label=gettext_lazy("Use STARTTLS, as on port 143"), required=False)
    user = forms.CharField(
        label=gettext_lazy("User name"), help_text=gettext_lazy("Usually the whole e-mail address."), max_length=100
    )
    password = forms.CharField(
        label=gettext_lazy("Password"),
        help_text=gettext_lazy("Gmail, QQ Mail and 163 need an app password. It is stored encrypted."),
        required=False,
        max_length=200,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )
    folder = forms.CharField(label=gettext_lazy("Folder"), initial="INBOX", max_length=60, required=False)

    def mailbox(self) -> Mailbox:
        data = self.cleaned_data
        scheme = "imap" if data["starttls"] or data["port"] == 143 else "imaps"
        return Mailbox(scheme, data["user"], data["host"].lower(), data["port"], data["folder"].strip("/") or "INBOX")


def _mailboxes() -> QuerySet[Source]:
    return Source.objects.filter(kind__in=kinds_where(lambda adapter: adapter.is_mailbox)).order_by("pk")


def _confirmations() -> QuerySet[MailMessage]:
    return MailMessage.objects.filter(state=State.CONFIRMATION, sender__ignored=False)


def _new_senders() -> QuerySet[MailSender]:
    """A sender that has only asked for a confirmation is not listed, because its issues often come from another."""
    sent_more = MailMessage.objects.filter(sender=OuterRef("pk")).exclude(state=State.CONFIRMATION)
    return MailSender.objects.filter(Exists(sent_more), source=None, ignored=False)


def _with_messages(senders: QuerySet[MailSender]) -> QuerySet[MailSender]:
    newest = MailMessage.objects.defer("html").order_by("-received_at", "-pk")[:SUBJECTS_SHOWN]
    return senders.select_related("source").prefetch_related(Prefetch("messages", newest, to_attr="newest"))


def _to_newsletters() -> HttpResponse:
    return HttpResponseRedirect(reverse("admin:newsletters"))


@admin_site.page("sources/source/mail/", "newsletters")
def newsletters(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        _act(request)
        return _to_newsletters()
    confirmations = _confirmations().select_related("sender").order_by("-received_at")[:MAX_CONFIRMATIONS_SHOWN]
    context = {
        "mailboxes": [(source, status_of(source)) for source in _mailboxes()],
        "confirmations": [(each, _shown_links(confirmation_links(read_lines(each.html)))) for each in confirmations],
        "new": _with_messages(_new_senders()).order_by("-pk")[:MAX_SENDERS_SHOWN],
        "accepted": _with_messages(MailSender.objects.exclude(source=None)).order_by("source__name"),
        "ignored": MailSender.objects.filter(source=None, ignored=True).order_by("address"),
        "layouts": MailSender.Layout.choices,
    }
    return render(request, "desk/sources/newsletters.html", _("Newsletters by mail"), context)


def _shown_links(anchors: list[Any]) -> list[dict[str, str]]:
    return [{"text": anchor.text, "url": anchor.href, "host": host_of(anchor.href)} for anchor in anchors]


def _act(request: HttpRequest) -> None:
    action = request.POST.get("do")
    if action == "dismiss":
        message = get_object_or_404(MailMessage, pk=parse_int(request.POST.get("message")))
        editorial.dismiss_confirmation(request.user, message)
        return
    sender = get_object_or_404(MailSender, pk=parse_int(request.POST.get("sender")))
    names = {"sender": sender}
    if action in ("accept", "reference"):
        accepted = editorial.accept_sender(request.user, sender, as_reference=action == "reference")
        text = _("%(sender)s is now a reference.") if action == "reference" else _("%(sender)s is now a source.")
        confirm_with_undo(request, text % names, accepted)
    elif action == "ignore" and not sender.source_id:
        decision = editorial.change_sender(request.user, sender, ignored=True)
        confirm_with_undo(request, _("Messages from %(sender)s are now ignored.") % names, decision)
    elif action == "layout" and request.POST.get("layout") in MailSender.Layout.values:
        decision = editorial.change_sender(request.user, sender, layout=request.POST["layout"])
        confirm_with_undo(request, _("Saved. It applies to the next messages from %(sender)s.") % names, decision)


@admin_site.page("sources/source/mail/mailbox/", "mailbox")
def edit_mailbox(request: HttpRequest) -> HttpResponse:
    source = get_object_or_404(_mailboxes(), pk=parse_int(request.GET["id"])) if "id" in request.GET else None
    saved = asdict(Mailbox.parse(source.url)) if source else {}
    form = MailboxForm(request.POST or None, initial=saved | {"starttls": saved.get("scheme") == "imap"})
    if source:
        form.fields["password"].widget.attrs["placeholder"] = _("Saved. Type here to replace it.")
    if form.is_valid():
        try:
            editorial.save_mailbox(request.user, source, form.mailbox(), form.cleaned_data["password"])
        except ActionRefused as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, _("The login works. The mailbox will be read in a moment."))
            return _to_newsletters()
    title = _("Mailbox") if source else _("Add a mailbox")
    return render(request, "desk/sources/mailbox.html", title, {"form": form, "source": source})


@admin_site.page("sources/source/mail/message/", "mail_message")
def show_message(request: HttpRequest) -> HttpResponse:
    """Shows the text and the links alone, so that nothing in the message runs or is loaded."""
    message = get_object_or_404(MailMessage.objects.exclude(state=State.DONE), pk=parse_int(request.GET.get("id")))
    lines = [(line.text, _shown_links(web_links(line))) for line in read_lines(message.html)[:1000]]
    return render(request, "desk/sources/mail_message.html", _("Message"), {"message": message, "lines": lines})


@dashboard_card
def newsletters_card(request: HttpRequest) -> DashboardCard | None:
    counts = {"senders": _new_senders().count(), "confirmations": _confirmations().count()}
    if not any(counts.values()):
        return None
    text = _("New senders: %(senders)s. Subscriptions to confirm: %(confirmations)s.") % counts
    return DashboardCard(_("Newsletters by mail"), text, reverse("admin:newsletters"), "warn")
