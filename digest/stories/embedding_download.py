"""Downloads the embedding model, and reports the download's progress or failure."""

import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from aggregator.jobs.leases import hold_lease
from aggregator.jobs.models import Progress
from aggregator.jobs.progress import report_progress
from aggregator.jobs.sweeps import wake
from aggregator.llm.embeddings import download
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Signature
from digest.stories.locked import REGROUP_WINDOW
from sources.models import Source

PROGRESS_NAME = "embedding model"
RETRY_AFTER = timedelta(minutes=30)


def ready_model_key() -> str:
    """The key of the embedding model that is ready for use, or ""."""
    return download.configured_model_key() if download.is_ready() else ""


def embeddings_are_pending() -> bool:
    """Whether the embedding model is wanted, but has not arrived or has yet to embed the news that can be regrouped."""
    if not (key := ready_model_key()):
        return bool(download.configured_model_key())
    since = timezone.now() - REGROUP_WINDOW
    recent = Signature.objects.filter(is_sample__in=[False], seen_at__gte=since, hour__gte=since.timestamp() / 3600)
    return recent.filter(alone="").exclude(model=key).exists()


def ensure_embedding_model(progress: Callable[[int, int], None] = lambda done, total: None) -> bool:
    """Downloads the embedding model unless it is cached or turned off, and returns whether it is ready.

    `progress` is called with byte counts.
    """
    if download.is_ready() and not download.checksum_matches(download.folder()):
        download.discard()
    if not download.configured_model_key() or download.is_ready():
        return download.is_ready()
    message, last = _downloading_message(), 0.0

    def advance(done: int, total: int) -> None:
        nonlocal last
        progress(done, total)
        if time.monotonic() - last > 1:
            last = time.monotonic()
            report_progress(PROGRESS_NAME, message, done, total)

    with hold_lease(f"{PROGRESS_NAME} in {download.folder()}"[-200:], wait=900) as held:
        if held and not download.is_ready():
            report_progress(PROGRESS_NAME, message)
            try:
                download.download_and_convert(advance)
            except download.EmbeddingUnavailable as fault:
                report_failure(
                    stored_message("The embedding model could not be downloaded (%(cause)s).", cause=str(fault))
                )
                return False
            report_progress(PROGRESS_NAME, stored_message("The embedding model is ready."), state=Progress.State.DONE)
    return download.is_ready()


def report_failure(message: StoredMessage) -> None:
    report_progress(PROGRESS_NAME, message, state=Progress.State.FAILED)


def _failures() -> QuerySet[Progress]:
    return Progress.objects.filter(name=PROGRESS_NAME, state=Progress.State.FAILED)


def retry_download() -> None:
    if _failures().exists():
        report_progress(PROGRESS_NAME, _downloading_message())
        wake("group")


def _downloading_message() -> StoredMessage:
    return stored_message("Getting the embedding model %(name)s.", name=settings.EMBEDDING_MODEL)


def is_download_due() -> bool:
    """Whether to download now: the embedding model is enabled and missing, there is a real source, and no attempt
    failed recently.
    """
    if not download.configured_model_key() or download.is_ready():
        return False
    waiting = _failures().filter(updated_at__gt=timezone.now() - RETRY_AFTER).exists()
    return not waiting and Source.objects.filter(is_sample=False).exists()


def start_download() -> None:
    """Starts the download in a background thread if it is due. Meanwhile, grouping compares words only."""

    def arrive() -> None:
        try:
            if ensure_embedding_model():
                wake("group")
        finally:
            connection.close()

    if is_download_due() and not any(thread.name == PROGRESS_NAME for thread in threading.enumerate()):
        threading.Thread(target=arrive, name=PROGRESS_NAME, daemon=True).start()
