"""The issue editor's list of stories to pick from, with its filters."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from digest.admin.site import parse_int
from digest.compose.draft_status import DraftStatus
from digest.compose.entry_text import choose_entry_text
from digest.compose.story_list import list_ranked_stories
from digest.models import Category, Digest, Membership, Story, Tagging
from sources.models import Genre, Source
from sources.search import search

PAGE_SIZE, MAX_SEARCH_RESULTS, MAX_OUTLETS, MAX_SUBJECTS = 50, 300, 4, 3
LAST_VISIT_KEY = "stories_seen_at"


class StoryFilterForm(forms.Form):
    q = forms.CharField(required=False)
    category = forms.ModelChoiceField(
        Category.objects.filter(parent=None), empty_label=_("Any category"), label=_("Category"), required=False
    )
    genre = forms.ChoiceField(choices=[("", _("Any genre")), *Genre.choices], label=_("Genre"), required=False)
    source = forms.ModelChoiceField(
        Source.objects.none(), empty_label=_("Any source"), label=_("Source"), required=False
    )
    language = forms.ChoiceField(
        choices=[("", _("Any language")), ("en", "English"), ("zh", "中文")], label=_("Language"), required=False
    )
    unticked = forms.BooleanField(required=False)
    # The time of the editor's previous visit, if only later stories are to be listed.
    since = forms.DateTimeField(required=False)

    def __init__(self, request: HttpRequest, digest: Digest) -> None:
        super().__init__(request.GET, auto_id="filter-%s")
        sources = Source.objects.filter(is_sample=digest.edition.is_sample, is_reference=False).order_by("name")
        self.fields["source"].queryset = sources.only("name", "url")  # type: ignore[attr-defined]
        self.full_clean()

    def filter_stories(self, status: DraftStatus) -> QuerySet[Story]:
        """An invalid value is ignored."""
        values = self.cleaned_data
        found = (
            Membership.objects.filter(item__in=search(values["q"][:200], MAX_SEARCH_RESULTS))
            if values.get("q")
            else None
        )
        stories = list_ranked_stories(status.pool, None if found is None else Q(pk__in=found.values("story")))
        if category := values.get("category"):
            stories = stories.filter(Q(category=category) | Q(category__parent=category))
        if values.get("genre"):
            stories = stories.filter(lead__assessment__genre=values["genre"])
        if values.get("source"):
            stories = stories.filter(pk__in=Membership.objects.filter(item__source=values["source"]).values("story"))
        if values.get("unticked"):
            stories = stories.exclude(pk__in=status.tally.stories)
        if values.get("language"):
            stories = stories.filter(leads__has_key=values["language"])
        return stories.filter(first_seen_at__gt=values["since"]) if values.get("since") else stories


def record_visit(request: HttpRequest, digest: Digest) -> datetime:
    """Return the time of the editor's previous visit, or of the build if this is the first."""
    previous = request.session.get(LAST_VISIT_KEY)
    request.session[LAST_VISIT_KEY] = timezone.now().isoformat()
    return datetime.fromisoformat(previous) if previous else digest.built_at


def build_story_list(request: HttpRequest, status: DraftStatus) -> dict[str, Any]:
    """Return the template context for the page of stories that starts at the `offset` parameter."""
    form, offset = StoryFilterForm(request, status.digest), parse_int(request.GET.get("offset"))
    stories = form.filter_stories(status)
    page, story_count = list(stories[offset : offset + PAGE_SIZE]), stories.count()
    status.load(page)
    related = status.digest.candidates.filter(gathered_under__in=page, story__merged_into=None).order_by("-points")
    related_by_story = defaultdict(list)
    for head, *columns in related.exclude(story__in=status.tally.stories).values_list(
        "gathered_under", "story__lead", "story__title"
    ):
        related_by_story[head].append(columns)
    rows = [_build_row(status, story) for story in page if status.pool.dossiers[story.pk].reports]
    taggings = Tagging.objects.filter(item__in=[row["lead"].id for row in rows], central=True, removed=False)
    subjects = list(taggings.select_related("tag").order_by("tag"))
    for row in rows:
        row["subjects"] = [each.tag for each in subjects if each.item_id == row["lead"].id][:MAX_SUBJECTS]
        row["related"] = related_by_story[row["story"].pk]
    next_offset = offset + PAGE_SIZE if offset + PAGE_SIZE < story_count else None
    return {"filters": form, "stories": rows, "story_count": story_count, "next_offset": next_offset}


def _build_row(status: DraftStatus, story: Story) -> dict[str, Any]:
    pool, dossier = status.pool, status.pool.dossiers[story.pk]
    entry = next((entry for entry in status.entries if entry.story_id == story.pk), None)
    lead = dossier.report(entry.lead_id if entry else None) or dossier.reports[0]
    text = choose_entry_text(dossier, lead, pool.language, entry)
    outlets = list(dict.fromkeys(report.outlet for report in dossier.credited(lead) if report.outlet != lead.outlet))
    objection = None
    if other := None if entry else status.others[story.pk]:
        objection = status.why_not(story) if other.verdict and other.verdict.reason else other.barred
    return {
        "story": story,
        "lead": lead,
        "text": text,
        "opening": text.summary or lead.summary,
        "outlets": outlets[:MAX_OUTLETS],
        "more_outlet_count": len(outlets[MAX_OUTLETS:]),
        "mention_count": len(dossier.mentions),
        "category": pool.categories.get(story.category_id or 0),
        "genre": "" if lead.genre == Genre.REPORT else Genre(lead.genre).label,
        "is_ticked": entry is not None,
        "is_held_over": story.first_seen_at < pool.memory.fresh_since,
        "objection": objection,
    }
