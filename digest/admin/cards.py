"""The registry of dashboard cards. Each admin module adds its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from django.http import HttpRequest


@dataclass(frozen=True)
class DashboardCard:
    """A card whose tone is "warn" or "bad" needs an editor's attention, and is shown first."""

    title: str
    text: str
    url: str
    tone: Literal["good", "plain", "warn", "bad"] = "plain"
    figure: str = ""


CardProvider = Callable[[HttpRequest], DashboardCard | None]
CARD_PROVIDERS: list[CardProvider] = []


def dashboard_card(maker: CardProvider) -> CardProvider:
    """Registers a function that returns a card, or None if there is nothing to show.

    It must be fast however large the database is.
    """
    CARD_PROVIDERS.append(maker)
    return maker
