"""Admin screens for the access tokens that let feed readers and API clients read a private site."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from digest.admin.base import BaseAdmin, confirm_with_undo
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.editorial import crud
from digest.editorial.roles import Role
from digest.models import Publication, ReaderToken
from digest.publication.tokens import fingerprint, new_token
from digest.web.meta_tags import absolute_url


@admin.register(ReaderToken, site=admin_site)
class ReaderTokenAdmin(BaseAdmin):
    view_role = change_role = Role.ADMINISTRATOR
    can_delete = False
    list_display = ["name", "created_at", "used_on", "manages_subscribers", "state"]
    actions = ["revoke"]
    empty_text = _(
        "While the site is private, feed readers, the API and MCP each need a token. Make one for each user."
    )

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", "manages_subscribers", *(["revoked"] if obj else [])]

    @admin.display(description=_("state"))
    def state(self, token: ReaderToken) -> object:
        return _("Revoked") if token.revoked else _("Valid")

    @admin.action(description=_("Revoke"), permissions=["change"])
    def revoke(self, request: HttpRequest, tokens: QuerySet[ReaderToken]) -> None:
        decisions = []
        for token in tokens.filter(revoked=False):
            token.revoked = True
            decisions.append(crud.change(request.user, token, ["revoked"], Role.ADMINISTRATOR))
        confirm_with_undo(request, str(_("Revoked")), *decisions)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        if not changed:
            obj.secret = new_token()
            obj.fingerprint = fingerprint(obj.secret)
        super().save_model(request, obj, form, changed)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        """Shows the token in this response only, because a redirect would have to store it."""
        context = {"token": obj.secret, "address": absolute_url(""), "private": Publication.current().private}
        return render(request, "desk/website/token.html", obj.name, context)


add_sidebar_link("audience", 90, _("Access tokens"), "key", "admin:digest_readertoken_changelist", Role.ADMINISTRATOR)
