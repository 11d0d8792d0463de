"""The admin screen for mail set-up: the current settings, a test message, and the DNS records needed."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.config.mail import PROVIDERS
from digest.admin.delivery.previews import show_test_result
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.delivery.addresses import clean_email_address
from digest.delivery.mail.transport import mail_folder
from digest.delivery.send_test import send_test_email
from digest.editorial.roles import Role, require_role, role_of
from digest.models import Publication

add_sidebar_link("audience", 40, gettext_lazy("Mail set-up"), "mark_email_read", "admin:mail_setup", Role.PUBLISHER)


@admin_site.page("mail/", "mail_setup")
def mail_setup(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        require_role(request.user, Role.PUBLISHER)
        if email := clean_email_address(request.POST.get("email", "")):
            show_test_result(request, send_test_email(email), email)
        else:
            messages.error(request, _("That does not look like an e-mail address. Check it for a typing mistake."))
        return HttpResponseRedirect(request.path)
    route = settings.EMAIL_ROUTE
    context = {
        "server": f"{route.scheme}://{route}" if route.host else route.scheme,
        "folder": mail_folder(),
        "sender": settings.EMAIL_FROM[1],
        "domain": settings.EMAIL_FROM[1].partition("@")[2],
        "connections": settings.EMAIL_CONNECTIONS,
        "per_minute": settings.EMAIL_PER_MINUTE,
        "site": settings.SITE_URL,
        "secure": settings.SITE_URL.startswith("https:"),
        "bounce_mailbox": settings.EMAIL_BOUNCE_MAILBOX and settings.EMAIL_BOUNCE_MAILBOX.url,
        "has_secret": bool(settings.EMAIL_WEBHOOK_SECRET),
        "needs_webhook": route.replaces_unsubscribe_header,
        "events_url": settings.SITE_URL.replace("://", "://USER:PASSWORD@")
        + f"/mail/events/{route.scheme if route.scheme in PROVIDERS else 'PROVIDER'}",
        "postal_address": Publication.current().postal_address,
        "may_send": role_of(request.user) >= Role.PUBLISHER,
    }
    return render(request, "desk/delivery/mail_setup.html", _("Mail set-up"), context)
