"""Login for the admin and for a private site. Both give the same session, so both use the `LogIn` view."""

import time
from datetime import timedelta
from typing import Any

from axes.handlers.proxy import AxesProxyHandler
from django import forms
from django.conf import settings
from django.contrib.auth import login, user_login_failed
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache

from aggregator.ratelimit import client_ip, within_rate_limit
from digest.editorial import two_factor
from digest.web.decorators import error_response

TRIES, PERIOD = 20, timedelta(minutes=10)
SECONDS_FOR_THE_CODE = 300
BACKEND = "django.contrib.auth.backends.ModelBackend"
_PENDING_LOGIN_KEY = "password accepted"


def locked_out(request: HttpRequest, *_from_axes: Any) -> HttpResponse:
    wait = settings.AXES_COOLOFF_TIME
    text = _("Too many tries. Wait %(minutes)s minutes, then try again.") % {"minutes": wait // timedelta(minutes=1)}
    refusal = error_response(request, 429, text)
    refusal["Retry-After"] = wait.seconds
    return refusal


class LogIn(LoginView):
    template_name = "site/login.html"
    next_page = "/"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # django-axes counts failures for one name. This stops a client that tries a password on many names.
        if not within_rate_limit("login", client_ip(request), TRIES, PERIOD):
            return locked_out(request)
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        user: Any = form.get_user()
        if not two_factor.is_on(user):
            return super().form_valid(form)
        self.request.session.cycle_key()
        self.request.session[_PENDING_LOGIN_KEY] = {
            "user": user.pk,
            "password": user.get_session_auth_hash(),
            "until": time.time() + SECONDS_FOR_THE_CODE,
            "next": self.get_success_url(),
            "door": self.request.path,
        }
        return HttpResponseRedirect("/login/code/")


class LoginCodeForm(forms.Form):
    code = forms.CharField(
        label=gettext_lazy("The code from your app, or a recovery code"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code", "autocapitalize": "none", "autofocus": True}),
    )


@never_cache
def ask_for_code(request: HttpRequest) -> HttpResponse:
    begun = request.session.get(_PENDING_LOGIN_KEY, {})
    user = User.objects.filter(pk=begun.get("user"), is_active=True).first()
    if not (
        user and time.time() < begun["until"] and constant_time_compare(user.get_session_auth_hash(), begun["password"])
    ):
        return HttpResponseRedirect(begun.get("door", "/login/"))
    form, credentials = LoginCodeForm(request.POST or None, label_suffix=""), {"username": user.username}
    if form.is_valid():
        if not AxesProxyHandler.is_allowed(request, credentials):
            return locked_out(request)
        if two_factor.verify_code(user, form.cleaned_data["code"]):
            del request.session[_PENDING_LOGIN_KEY]
            login(request, user, BACKEND)
            return HttpResponseRedirect(begun["next"])
        user_login_failed.send(__name__, credentials=credentials, request=request)
        form.add_error("code", _("That code is wrong or has been used. Wait for the next one, then try again."))
    context = {"title": _("One more step"), "form": form, "button": _("Log in")}
    if two_factor.key_is_undecryptable(user):
        context["text"] = _(
            "The site's encryption key has changed, so codes from your app no longer work. "
            "Use a recovery code, or ask an administrator to turn off two-step login for you."
        )
    return render(request, "account/form.html", context)


log_in = LogIn.as_view()
log_out = LogoutView.as_view(next_page="/")
