"""The preflight checks on a draft's content, the sources and the pipeline."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, Max, Q
from django.urls import reverse
from django.utils import timezone

from aggregator.llm.embeddings import download
from aggregator.text.messages import StoredMessage, stored_message
from digest.compose.draft_status import DraftStatus
from digest.compose.findings import PreflightFinding
from digest.llm.queue import count_open_questions
from digest.models import Digest, Entry, Origin, Purpose, Question, Story
from digest.stories.embedding_download import embeddings_are_pending
from sources import item_queue
from sources.models import Source, Stage

MIN_ENTRIES = 5
STALE_AFTER = timedelta(hours=3)
BEHIND_AFTER = timedelta(minutes=10)
MAX_FAILING_SHARE = 0.25
BEST_STORY_COUNT = 10


def check_sources(digest: Digest, unattended: bool) -> Iterator[PreflightFinding]:
    if digest.edition.is_sample:
        return
    fix = reverse("admin:sources_source_changelist")
    sources = Source.objects.filter(enabled=True, is_sample=False)
    state = sources.aggregate(all=Count("pk"), down=Count("pk", filter=~Q(last_error={})), last=Max("last_success_at"))
    if state["last"] is None:
        yield PreflightFinding(stored_message("No source has been fetched yet."), fix, blocks=unattended)
    elif (age := timezone.now() - state["last"]) > STALE_AFTER:
        yield PreflightFinding(
            stored_message("No source has been fetched for %(n)s hours.", n=age // timedelta(hours=1)), fix, unattended
        )
    if state["down"] > MAX_FAILING_SHARE * state["all"]:
        yield PreflightFinding(
            stored_message("%(down)s of %(all)s sources are failing.", down=state["down"], all=state["all"]), fix
        )


def check_pipeline(digest: Digest, unattended: bool) -> Iterator[PreflightFinding]:
    since = timezone.now() - BEHIND_AFTER
    for stage in (Stage.NEW, Stage.READ, Stage.ASSESSED):
        if late := item_queue.waiting(stage).filter(first_seen_at__lt=since, back_catalogue=False).count():
            message = stored_message(
                "%(n)s articles have waited over ten minutes to be processed, so the draft cannot use them yet.", n=late
            )
            yield PreflightFinding(message, f"{reverse('admin:sources_item_changelist')}?stage__exact={stage.value}")
    if not digest.edition.is_sample and (count := count_open_questions()):
        message = stored_message(
            "The language model has %(n)s tasks left. Extracts are used until they are done.", n=count
        )
        yield PreflightFinding(message, reverse("admin:index"))


def _check_filter(survey: DraftStatus) -> Iterator[PreflightFinding]:
    edition = survey.digest.edition
    fix = reverse("admin:digest_edition_change", args=[edition.pk])
    if edition.is_filtered and not survey.entries:
        yield PreflightFinding(stored_message("No new story is within what this edition covers."), fix, blocks=True)
    for name in survey.pool.filter.unknown_names():
        message = stored_message(
            "This edition is limited to “%(name)s”, which is not a topic, tag or source.", name=name
        )
        yield PreflightFinding(message, fix)


def check_content(survey: DraftStatus) -> Iterator[PreflightFinding]:
    editor, pool = reverse("admin:issue", args=[survey.digest.pk]), survey.pool
    yield from _check_filter(survey)
    if (size := len(survey.entries)) < MIN_ENTRIES and not survey.digest.edition.is_filtered:
        yield PreflightFinding(
            stored_message("Only %(n)s entries: an issue needs at least five.", n=size),
            f"{editor}#stories",
            blocks=True,
        )
    titles = {entry.story_id: entry.title for entry in survey.entries}
    for entry, pick in zip(survey.entries, survey.picks, strict=True):
        fix, dossier = f"{editor}#entry-{entry.pk}", pool.dossiers[pick.candidate.story]
        if summary_flags(entry, survey):
            yield PreflightFinding(stored_message("Check the summary of “%(title)s”.", title=entry.title), fix)
        if entry.section == Entry.Section.TOP and (doubtful := [link for link in entry.links if link.get("doubtful")]):
            message = stored_message(
                "Check the credits of the top story “%(title)s”: %(sources)s may have reported something else.",
                title=entry.title,
                sources=", ".join(link["source"] for link in doubtful),
            )
            yield PreflightFinding(message, fix)
        if pick.candidate.story in pool.memory.printed or pool.likely_repeat(dossier.story):
            yield PreflightFinding(stored_message("“%(title)s” may repeat an earlier issue.", title=entry.title), fix)
        for twin in pick.candidate.twins & survey.tally.stories:
            if twin < pick.candidate.story:
                yield PreflightFinding(
                    stored_message("“%(a)s” and “%(b)s” may be one story.", a=entry.title, b=titles[twin]), fix
                )
    yield from _check_late_stories(survey.digest)
    yield from _check_embeddings(survey.digest)
    yield from _check_model_selection(survey.digest)
    for concession in survey.concessions:
        yield PreflightFinding(concession, f"{editor}#stories")


def _check_late_stories(digest: Digest) -> Iterator[PreflightFinding]:
    """Report the best stories that an opened draft lacks because the schedule did not rebuild it."""
    if digest.ranked_at == digest.built_at:
        return
    best = digest.candidates.filter(gathered_under=None).order_by("-points").values("story")[:BEST_STORY_COUNT]
    late = Story.objects.filter(pk__in=best, first_seen_at__gt=digest.cutoff).exclude(entries__digest=digest)
    if count := late.exclude(members__item__in=digest.exclusions.values("item")).count():
        message = stored_message(
            "%(n)s of the ten best stories came in after this draft was made. Tick them, or rebuild the draft.", n=count
        )
        yield PreflightFinding(message, reverse("admin:issue", args=[digest.pk], fragment="stories"))


def _check_embeddings(digest: Digest) -> Iterator[PreflightFinding]:
    if not (digest.awaits_embeddings and download.configured_model_key()) or digest.is_shaped_by_hand():
        return
    if not digest.opened_at:
        message = stored_message(
            "This draft was made before the embedding model was ready, so its articles were grouped by words alone. "
            "It is rebuilt automatically once the model is ready."
        )
    elif embeddings_are_pending():
        message = stored_message("The embedding model is not ready, so the articles were grouped by words alone.")
    else:
        message = stored_message("The embedding model is ready now. Rebuild the draft to use it.")
    yield PreflightFinding(message, reverse("admin:matching"))


def _check_model_selection(digest: Digest) -> Iterator[PreflightFinding]:
    """Report a selection that failed, and any subject, preheader or introduction that was refused."""
    questions = Question.objects.filter(subject=f"issue {digest.pk}", done=True).exclude(faults=[])
    editor = reverse("admin:issue", args=[digest.pk])
    for question in questions.filter(purpose=Purpose.SELECT, mark=digest.built_at.isoformat()):
        if not digest.model_selection:
            message = stored_message(
                "The language model made no usable selection, so the ranker chose the stories. %(why)s",
                why=question.faults[0],
            )
            yield PreflightFinding(message, editor)
    for question in questions.filter(purpose=Purpose.INTRODUCE):
        if digest.introduction_origin != Origin.EDITOR:
            yield PreflightFinding(question.faults[0], editor)


def summary_flags(entry: Entry, survey: DraftStatus) -> list[StoredMessage]:
    """The warnings from the checks on an LLM's text, until an editor has checked or rewritten the entry."""
    written = survey.pool.dossiers[entry.story_id or 0].writeups.get(Origin.MODEL)
    return [] if not written or entry.checked or "text" in entry.edited else list(written.flags)
