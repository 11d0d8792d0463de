"""The admin screen that explains why an article is or is not in an issue, given its URL or a few words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.messages import StoredMessage, render_message
from digest.admin import navigation
from digest.admin.site import admin_site, render
from digest.compose.draft_status import DraftStatus
from digest.models import Digest, Edition, Entry, Story
from sources import item_queue
from sources.ingest.manual_links import find_item
from sources.models import Item, Source
from sources.search import search

navigation.add_sidebar_link("desk", 70, gettext_lazy("Why was it left out?"), "help", "admin:why_not")


@dataclass(frozen=True)
class InclusionExplanation:
    text: str
    where: str = ""
    url: str = ""
    # How the story's points add up, and the score that they give.
    points: Sequence[tuple[StoredMessage, int]] = ()
    score: int | None = None


def explain_inclusion(item: Item) -> list[InclusionExplanation]:
    """The first pipeline step that stopped the item, or else why each edition included or left out its story."""
    assessment = getattr(item, "assessment", None)
    if assessment and assessment.editor_rejected:
        return [InclusionExplanation(_("An editor rejected it."))]
    if assessment and assessment.rejected:
        return [InclusionExplanation(" ".join([_("A rule blocks it."), *map(render_message, item.rule_notes)]))]
    story = Story.objects.filter(members__item=item).first()
    if story is None and item_queue.failed_items().filter(pk=item.pk).exists():
        return [InclusionExplanation(_("Processing failed three times. You can process it again."))]
    if story is None:
        return [InclusionExplanation(_("It is still being processed: %(stage)s") % {"stage": item.get_stage_display()})]
    editions = Edition.objects.filter(Q(enabled=True) | Q(is_sample=True), is_sample=story.is_sample)
    return [_for_edition(edition, story, item) for edition in editions]


def _for_edition(edition: Edition, story: Story, item: Item) -> InclusionExplanation:
    issue = edition.issues.first()
    entries = Entry.objects.filter(digest__edition=edition, items__membership__story=story)
    standing = entries.filter(Q(digest=issue) | ~Q(digest__state=Digest.State.DRAFT))
    if entry := standing.select_related("digest__edition").order_by("-digest__date").first():
        text = (
            _("It is in the issue.")
            if entry.lead_id == item.pk
            else _("Its story is in the issue: %(title)s") % {"title": entry.title}
        )
        url = f"{reverse('admin:issue', args=[entry.digest_id])}#entry-{entry.pk}"
        found = InclusionExplanation(_("Withdrawn") if entry.withdrawn_at else text, str(entry.digest), url)
        is_draft = entry.digest.state == Digest.State.DRAFT
        return _with_points(found, DraftStatus(entry.digest), story) if is_draft else found
    if issue is None:
        return InclusionExplanation(_("%(edition)s has no draft yet.") % {"edition": edition})
    url = reverse("admin:issue", args=[issue.pk])
    if issue.state != Digest.State.DRAFT and story.first_seen_at > issue.built_at and not story.back_catalogue:
        text = _("It came in after this issue was drafted, and will be considered for the next.")
        return InclusionExplanation(text, str(issue), url)
    status = DraftStatus(issue, [story])
    return _with_points(InclusionExplanation(render_message(status.why_not(story)), str(issue), url), status, story)


def _with_points(explanation: InclusionExplanation, status: DraftStatus, story: Story) -> InclusionExplanation:
    ranker = status.pool.ranker
    if story.pk not in ranker.rankings:
        return explanation
    return replace(explanation, points=ranker.list_reasons(story.pk), score=ranker.rankings[story.pk].score)


def _explain_unknown_url(url: str) -> InclusionExplanation:
    host = (urlsplit(url).hostname or "").removeprefix("www.")
    source = Source.objects.filter(Q(url__icontains=host) | Q(site_url__icontains=host)).first() if host else None
    if source is None:
        return InclusionExplanation(_("No source has carried it, and you follow nothing at %(host)s.") % {"host": host})
    if not source.enabled:
        text = _("No source has carried it, and this one is switched off.")
    elif source.last_error or not source.last_success_at:
        text = " ".join(
            [
                _("No source has carried it, and this one has not been fetched lately."),
                render_message(source.last_error),
            ]
        )
    else:
        when = timezone.localtime(source.last_success_at).strftime("%Y-%m-%d %H:%M")
        text = _("No source has carried it. This one did not list it when last fetched, at %(when)s.") % {"when": when}
    return InclusionExplanation(text, str(source), reverse("admin:sources_source_change", args=[source.pk]))


@admin_site.page("why-not/", "why_not")
def why_not(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()[:2000]
    context: dict[str, object] = {"query": query}
    if query.lower().startswith(("http://", "https://", "www.")):
        url = query if "://" in query else f"https://{query}"
        try:
            item = find_item(url)
            context |= {"item": item, "verdicts": explain_inclusion(item) if item else [_explain_unknown_url(url)]}
        except ValueError:
            context["verdicts"] = [InclusionExplanation(_("“%(text)s” is not a web address.") % {"text": query[:80]})]
    elif query:
        context["found"] = (
            Item.objects.filter(pk__in=search(query[:200], 20)).select_related("source").order_by("-news_at")
        )
    return render(request, "desk/why_not.html", _("Why was it left out?"), context)
