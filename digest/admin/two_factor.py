"""The screen where users turn their own two-factor login on and off."""

from base64 import b32encode
from textwrap import wrap
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import authenticate, update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
lazy import segno

from digest.admin.site import admin_site, render
from digest.editorial import two_factor


class PasswordAndCodeForm(forms.Form):
    """Required both to turn it on and to turn it off, so that an unattended browser is not enough to change how someone
    logs in.
    """

    code = forms.CharField(
        label=gettext_lazy("The code that the app shows"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "one-time-code"}),
    )
    password = forms.CharField(
        label=gettext_lazy("Your password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


@admin_site.page("two-step/", "two_step")
def two_factor_page(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    form, on = PasswordAndCodeForm(request.POST if request.method == "POST" else None), two_factor.is_on(user)
    context: dict[str, Any] = {"form": form, "on": on, "left": two_factor.recovery_codes_left(user)}
    device = None if on else two_factor.pending_device(user, afresh=not form.is_bound)
    if form.is_valid():
        code, password = form.cleaned_data["code"], form.cleaned_data["password"]
        if not authenticate(request, username=user.username, password=password):
            form.add_error("password", _("That is not your password."))
        elif on and two_factor.verify_code(user, code):
            two_factor.turn_off(user, user)
            messages.success(request, _("Two-step login is off."))
            return redirect("admin:index")
        elif device and (codes := two_factor.turn_on(user, device, code)):
            # Rehashing the same password ends every other session, since those logged in without a code.
            user.set_password(password)
            user.save(update_fields=["password"])
            update_session_auth_hash(request, user)
            context["codes"] = codes
        else:
            form.add_error("code", _("That code is wrong or has been used. Wait for the next one, then try again."))
    if device and not device.confirmed:
        context["picture"] = segno.make(device.config_url).svg_data_uri(scale=4, light="#fff")
        context["key"] = " ".join(wrap(b32encode(device.bin_key).decode(), 4))
    return render(request, "desk/two_factor.html", _("Two-step login"), context)
