"""The admin site, its decorator for registering custom pages, and helpers for their views."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.csp import csp_override
from unfold.sites import UnfoldAdminSite

from aggregator.config.csp import ADMIN_POLICY
from digest.editorial.audit import ActionRefused
from digest.editorial.roles import Role, require_role
from digest.web.login import LogIn

View = Callable[..., HttpResponse]


class CopydeskAdminSite(UnfoldAdminSite):
    def __init__(self) -> None:
        super().__init__()
        self.pages: list[URLPattern] = []

    def extra_urls(self) -> list[URLPattern]:
        return [path("theme.css", self.theme, name="theme"), *self.pages]

    def theme(self, request: HttpRequest) -> HttpResponse:
        """Serves unfold's colours as a stylesheet, because the content security policy blocks the inline styles that
        unfold would write.
        """
        palettes = self._get_colors("COLORS", request).items()
        rules = [f"--color-{name}-{step}: {value};" for name, steps in palettes for step, value in steps.items()]
        rules += [f"--border-radius: {radius};"] if (radius := self._get_config("BORDER_RADIUS", request)) else []
        sheet = f":root {{ {' '.join(rules)} }}"
        return HttpResponse(sheet, content_type="text/css", headers={"Cache-Control": "max-age=3600"})

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context: dict[str, Any] = super().each_context(request)
        return context | {
            "colors": None,
            "styles": [reverse("admin:theme"), *context["styles"]],
            "scripts": ["/static/desk/policy.js", *context["scripts"]],
            "account_links": [
                {"title": _("Change password"), "link": reverse("admin:password_change")},
                {"title": _("Two-step login"), "link": reverse("admin:two_step")},
            ],
        }

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponseBase:
        home = reverse("admin:index")
        if request.method == "GET" and self.has_permission(request):
            return HttpResponseRedirect(home)
        request.current_app = self.name
        context = self.each_context(request) | {
            "title": _("Log in"),
            "app_path": request.get_full_path(),
            "username": request.user.get_username(),
        }
        view = LogIn.as_view(
            template_name="admin/login.html", authentication_form=self.login_form, extra_context=context, next_page=home
        )
        return csp_override(ADMIN_POLICY)(view)(request)

    def admin_view(self, view: View, cacheable: bool = False) -> View:
        """Wraps a view so that a refused action shows its message on the page that the editor came from."""

        @wraps(view)
        def explained(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                # Some ModelAdmin routes only redirect, and would otherwise never check the role.
                if screen := getattr(request.resolver_match and request.resolver_match.func, "model_admin", None):
                    require_role(request.user, screen.view_role)
                return view(request, *args, **kwargs)
            except (ActionRefused, PermissionDenied) as refusal:
                if isinstance(refusal, PermissionDenied):
                    return render(request, "desk/forbidden.html", "", {"reason": str(refusal)}, status=403)
                messages.error(request, str(refusal))
                return redirect_back(request)

        return csp_override(ADMIN_POLICY)(super().admin_view(explained, cacheable))  # type: ignore[no-any-return]

    def page(self, route: str, name: str, role: Role = Role.EDITOR) -> Callable[[View], View]:
        """Serves the decorated view at /admin/`route`, as "admin:`name`"."""

        def add(view: View) -> View:
            @wraps(view)
            def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
                require_role(request.user, role)
                return view(request, **kwargs)

            self.pages.append(path(route, self.admin_view(guarded), name=name))
            return view

        return add


admin_site = CopydeskAdminSite()


def render(
    request: HttpRequest, template: str, title: object, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Renders a template that extends desk/page.html."""
    request.current_app = admin_site.name
    return TemplateResponse(
        request, template, {**admin_site.each_context(request), "title": title, **context}, status=status
    )


def parse_int(text: str | None) -> int:
    """An id or a count from a request; 0 if it is neither."""
    return int(text) if text and text.isdecimal() and len(text) < 16 else 0


def redirect_back(request: HttpRequest) -> HttpResponseRedirect:
    origin = request.headers.get("Referer", "")
    ours = url_has_allowed_host_and_scheme(origin, {request.get_host()})
    return HttpResponseRedirect(origin if ours else reverse("admin:index"))
