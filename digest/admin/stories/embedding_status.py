"""The admin screen and dashboard card for the embedding model's status. Without it, grouping compares words only."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.jobs.models import Progress
from aggregator.text.messages import render_message
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.site import admin_site, render
from digest.stories import embedding_download

PROGRESS_STALE_AFTER = timedelta(minutes=10)


@dataclass(frozen=True)
class EmbeddingStatus:
    name: Literal["ready", "off", "waiting", "coming", "failed"]
    text: str
    percent: int | None = None


def get_embedding_status() -> EmbeddingStatus:
    progress = Progress.objects.filter(name=embedding_download.PROGRESS_NAME).first()
    if settings.EMBEDDING_MODEL == "off":
        return EmbeddingStatus("off", _("The embedding model is turned off, so articles are grouped by their words."))
    if embedding_download.ready_model_key():
        return EmbeddingStatus("ready", _("Articles are grouped by their words and by their meaning."))
    meanwhile = _("Until the model is ready, articles are grouped by their words.")
    if progress and progress.state == Progress.State.FAILED:
        return EmbeddingStatus("failed", f"{render_message(progress.message)} {meanwhile}")
    if (
        progress
        and progress.state == Progress.State.RUNNING
        and timezone.now() - progress.updated_at < PROGRESS_STALE_AFTER
    ):
        return EmbeddingStatus(
            "coming", f"{render_message(progress.message)} {meanwhile}", 100 * progress.done // (progress.total or 1)
        )
    return EmbeddingStatus(
        "waiting", f"{_('The embedding model is fetched once you follow a real source.')} {meanwhile}"
    )


@admin_site.page("matching/", "matching")
def embedding_status_page(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        embedding_download.retry_download()
        return HttpResponseRedirect(request.path)
    context = {"status": get_embedding_status(), "model": settings.EMBEDDING_MODEL}
    return render(request, "desk/stories/matching.html", _("How articles are grouped"), context)


@dashboard_card
def embedding_status_card(request: HttpRequest) -> DashboardCard | None:
    if (now := get_embedding_status()).name == "ready":
        return None
    tone: Literal["warn", "plain"] = "warn" if now.name == "failed" else "plain"
    figure = "" if now.percent is None else f"{now.percent}%"
    return DashboardCard(_("Grouping by words only"), now.text, reverse("admin:matching"), tone, figure)
