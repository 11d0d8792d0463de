"""The sidebar. Each screen adds its own link."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from digest.editorial.roles import Role, role_of

# The first group holds an editor's daily screens and is always open. The others fold, to fit a laptop's screen.
GROUPS = {
    "desk": None,
    "news": _("Tags and library"),
    "quality": _("Improve the selection"),
    "audience": _("Readers and sending"),
    "logs": _("Logs and status"),
    "setup": _("Settings"),
}


@dataclass(frozen=True)
class SidebarLink:
    group: str
    position: int
    title: object
    icon: str
    url_name: str
    role: Role


_LINKS: list[SidebarLink] = []


def add_sidebar_link(
    group: str, position: int, title: object, icon: str, url_name: str, role: Role = Role.EDITOR
) -> None:
    """`icon` is the name of a Material Symbol."""
    _LINKS.append(SidebarLink(group, position, title, icon, url_name, role))


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    role = role_of(request.user)
    shown = {reverse(each.url_name): each for each in sorted(_LINKS, key=lambda x: x.position) if each.role <= role}
    home = reverse("admin:index")
    within = (url for url in shown if request.path == url or (url != home and request.path.startswith(url)))
    current = max(within, key=len, default="")
    groups = [
        {
            "title": title,
            "collapsible": title is not None,
            "items": [
                {"title": each.title, "icon": each.icon, "link": url, "active": url == current}
                for url, each in shown.items()
                if each.group == group
            ],
        }
        for group, title in GROUPS.items()
    ]
    return [group for group in groups if group["items"]]
