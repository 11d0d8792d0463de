"""Password reset by e-mailed link. It logs nobody in, so it cannot bypass two-factor login."""

import secrets
from datetime import timedelta
from typing import Any

from axes.utils import reset
from django import forms
from django.conf import settings
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.jobs.sweeps import wake
from aggregator.ratelimit import client_ip, within_rate_limit
from aggregator.text.language import active_language
from digest.delivery.addresses import clean_email_address
from digest.delivery.signed_links import site_url
from digest.models import Memo
from digest.web.decorators import error_response
from digest.web.locale import site_for_request

MAX_PER_CLIENT, MAX_PER_EMAIL, PERIOD = 10, 3, timedelta(hours=1)


class ResetEmailForm(forms.Form):
    email = forms.EmailField(label=gettext_lazy("Your e-mail address"), max_length=254)


def request_password_reset(request: HttpRequest) -> HttpResponse:
    """Show the reset form. The response is the same whether or not the e-mail address has an account."""
    page: dict[str, Any] = {"title": _("Forgotten your password?")}
    form = ResetEmailForm(request.POST or None, label_suffix="")
    if not settings.EMAIL_ROUTE.scheme:
        page["text"] = _(
            "This site cannot send mail yet. An administrator can set a new password for you under Users, "
            "and whoever runs the server can with “copydesk changepassword”."
        )
    elif not form.is_valid():
        page |= {"form": form, "button": _("Send me a link")}
    elif not within_rate_limit("reset by a client", client_ip(request), MAX_PER_CLIENT, PERIOD):
        return error_response(request, 429, _("Try again in an hour."))
    else:
        _mail_links(form.cleaned_data["email"], site_for_request(request).name)
        text = _("If that address has an account, a link is on its way. It works once, for an hour.")
        page = {"title": _("Check your inbox"), "text": text}
    return render(request, "account/form.html", page)


def _mail_links(typed: str, publication: str) -> None:
    if not within_rate_limit("reset to an address", typed.lower(), MAX_PER_EMAIL, PERIOD):
        return
    for user in User.objects.filter(email__iexact=typed, is_active=True):
        # Send to the stored address, never to the typed one, which may only look like it.
        if email := clean_email_address(user.email):
            who = urlsafe_base64_encode(str(user.pk).encode())
            Memo.objects.create(
                topic=f"password {secrets.token_hex(8)}",
                email=email,
                language=active_language(),
                title=_("Choose a new password for %(name)s") % {"name": publication},
                text=_("Your username is %(name)s. The link works once, for an hour. If you did not ask, ignore it.")
                % {"name": user.username},
                url=site_url(f"/reset/{who}/{default_token_generator.make_token(user)}/"),
                action=_("Choose a new password"),
            )
            wake("deliver")


class ChoosePassword(PasswordResetConfirmView):
    template_name = "account/form.html"
    success_url = "/login/"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.label_suffix = ""
        form.fields["new_password1"].help_text = _("At least 8 characters, and not a common one.")
        form.fields["new_password2"].help_text = ""
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if self.validlink:
            return context | {"title": _("Choose a new password"), "button": _("Save")}
        return context | {
            "title": _("This link does not work"),
            "text": _("It has been used, is more than an hour old, or was not copied whole."),
            "link": "/reset/",
            "button": _("Send me a link"),
        }

    def form_valid(self, form: SetPasswordForm[User]) -> HttpResponse:
        super().form_valid(form)
        reset(username=form.user.username)
        door = "/admin/" if form.user.is_staff else "/login/"
        page = {"title": _("Your password is changed"), "link": door, "button": _("Log in")}
        return render(self.request, self.template_name, page)
