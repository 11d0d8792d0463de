"""The admin screen for maintenance reports, with suggested actions on each line."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urljoin

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from digest.admin import navigation
from digest.admin.base import confirm_with_undo
from digest.admin.calibration.labelling import save_label
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.site import admin_site, parse_int, render
from digest.calibration.labels_from_decisions import collect_examples
from digest.editorial import crud, draft_entries
from digest.editorial.audit import ActionRefused
from digest.editorial.sources import set_fields
from digest.editorial.tags import tags_named
from digest.models import Category, Choice, Digest, Publication, Purpose, Standard, Story, lines_of
from sources.catalog import importer
from sources.models import Source, Tier
lazy from digest.calibration.reports.keywords import find_rising_terms, find_unused_terms
lazy from digest.calibration.reports.misses import find_missed_stories
lazy from digest.calibration.reports.sites import suggest_sites
lazy from digest.calibration.reports.sources import source_value_report
lazy from digest.calibration.reports.summaries import find_frequent_corrections
lazy from sources.catalog.autodiscovery import find_source

navigation.add_sidebar_link("quality", 40, gettext_lazy("Suggestions"), "handyman", "admin:upkeep")
MAX_TERM_CHARS = 80
REVIEW_INTERVAL = timedelta(days=7)
REVIEWED_AT_KEY = "suggestions reviewed at"
SOURCE_CHANGES: dict[str, tuple[object, dict[str, Any]]] = {
    "core": (gettext_lazy("Make core"), {"tier": Tier.CORE}),
    "discovery": (gettext_lazy("Make it a trial source"), {"in_discovery": True}),
    "keep": (gettext_lazy("End the trial"), {"in_discovery": False}),
    "extra": (gettext_lazy("Make extra"), {"tier": Tier.EXTRA}),
    "off": (gettext_lazy("Switch off"), {"enabled": False}),
}


@dataclass(frozen=True)
class ReportLine:
    title: str
    url: str
    detail: str
    # Each is a button's label, with the fields that it posts or the URL that it opens.
    actions: list[tuple[object, dict[str, Any] | str]] = field(default_factory=list)


@dataclass(frozen=True)
class ReportSection:
    title: str
    about: str
    lines: list[ReportLine]


def _source_line(worth: Any, detail: str, *offers: str) -> ReportLine:
    source, url = worth.source, reverse("admin:sources_source_change", args=[worth.source.pk])
    offers = () if offers == ("core",) and worth.first <= worth.later else offers
    new = (name for name in offers if any(getattr(source, k) != v for k, v in SOURCE_CHANGES[name][1].items()))
    actions: list[Any] = [(SOURCE_CHANGES[name][0], {"do": name, "source": source.pk}) for name in new]
    return ReportLine(
        str(source), url, detail % (vars(worth) | {"stories": worth.stories}), actions or [(_("Rate it"), url)]
    )


def _build_sites_section(now: datetime) -> ReportSection:
    detail = _("Printed stories that lead to it: %(entry_count)s. Links from references: %(reference_count)s.")
    lines = [
        ReportLine(
            site.domain,
            site.list_url,
            detail % {"entry_count": len(site.entry_ids), "reference_count": len(site.reference_keys)},
            [(_("Follow"), {"do": "follow", "domain": site.domain})],
        )
        for site in suggest_sites(now)
    ]
    return ReportSection(_("Sites to follow"), _("A site that you follow from here starts as a trial source."), lines)


def _follow_site(request: HttpRequest, domain: str) -> None:
    """Find the feed or article list of the suggested site `domain`, and add it as a trial source."""
    if not (site := next((each for each in suggest_sites(timezone.now()) if each.domain == domain), None)):
        raise ActionRefused(_("That can no longer be done."))
    for url in dict.fromkeys([site.list_url, urljoin(site.list_url, "/")]):
        if not (found := find_source(importer.new_source(url, time_zone=Publication.current().time_zone))).error:
            break
    else:
        raise ActionRefused(render_message(found.error))
    source = found.source
    if importer.find_existing_source(source.url):
        raise ActionRefused(_("You already follow that address."))
    source.name, source.site_url, source.in_discovery = source.name or domain, url, True
    crud.add(request.user, source)
    wake("fetch")
    messages.success(request, _("%(source)s is added, and will be fetched in a moment.") % {"source": source})


@dashboard_card
def build_suggestions_card(request: HttpRequest) -> DashboardCard | None:
    """Return a reminder, if the editor has not opened the source suggestions for REVIEW_INTERVAL."""
    since = timezone.now() - REVIEW_INTERVAL
    if request.session.get(REVIEWED_AT_KEY, 0) > since.timestamp():
        return None
    if not Source.objects.filter(created_at__lt=since, is_sample=False).exists():
        return None
    text = _("See this week's sites to follow, your trial sources, and the sources that contributed nothing.")
    return DashboardCard(_("Suggestions"), text, reverse("admin:upkeep"))


def _build_source_sections(now: datetime) -> list[ReportSection]:
    found = source_value_report(now)
    sections = [
        (
            "trial",
            _("Trial sources"),
            _("Stories: %(stories)s. Printed: %(printed)s."),
            ["keep", "off"],
        ),
        (
            "unprinted",
            _("Sources that contributed nothing"),
            _("Stories: %(stories)s. Printed: %(printed)s."),
            ["off"],
        ),
        (
            "first",
            _("Sources that report first"),
            _("Stories that other sources also had: first on %(first)s, later on %(later)s."),
            ["core"],
        ),
        (
            "alone",
            _("Sources with exclusives"),
            _("Stories that no other source had: %(alone)s. Selected among them: %(alone_selected)s."),
            ["discovery"],
        ),
        (
            "repeats",
            _("Sources that only repeat others"),
            _("Another source was first on %(later)s of its %(stories)s stories."),
            ["extra", "off"],
        ),
    ]
    return [_build_sites_section(now)] + [
        ReportSection(title, "", [_source_line(worth, detail, *offers) for worth in found[name]])
        for name, title, detail, offers in sections
    ]


def _misses(now: datetime) -> list[ReportSection]:
    lines, has_draft = [], _draft() is not None
    for story in find_missed_stories(now):
        values = {"voices": story.voices, "score": story.score, "date": date_format(timezone.localdate(story.news_at))}
        actions: list[Any] = [(_("Add to the draft"), {"do": "draft", "story": story.pk})] * has_draft
        for words, choice in ((_("We should have printed it"), Choice.SELECT), (_("Rightly left out"), Choice.REJECT)):
            actions.append((words, {"do": "label", "item": story.lead_id, "choice": choice}))
        detail = _("%(voices)s independent sources; scored %(score)s; %(date)s.") % values
        lines.append(
            ReportLine(story.title, reverse("admin:sources_item_change", args=[story.lead_id]), detail, actions)
        )
    about = _("Three or more independent sources had these. Your answer becomes an example.")
    return [ReportSection(_("Widely covered, but never printed"), about, lines)]


def _keywords(now: datetime) -> list[ReportSection]:
    items, (unused, searched) = reverse("admin:sources_item_changelist"), find_unused_terms(now)
    detail = _("In %(stories)s stories this week and %(before)s before it, such as “%(headline)s”")
    new = [
        ReportLine(
            each.term,
            f"{items}?{urlencode({'q': each.term})}",
            detail % vars(each),
            [
                (_("Add to our keywords"), {"do": "list", "term": each.term}),
                (_("Make a tag"), {"do": "tag", "term": each.term}),
            ],
        )
        for each in find_rising_terms(now)
    ]
    old = [
        ReportLine(
            each.term,
            f"{items}?{urlencode({'q': each.term})}",
            str(each.category or _("Keywords of our field")),
            [(_("Remove"), {"do": "unlist", "term": each.term, "category": each.category.pk if each.category else ""})],
        )
        for each in unused
    ]
    about = _(
        "Not in the headline or opening of any of the latest %(n)s articles. This check needs 500 articles in a "
        "language."
    ) % {"n": searched}
    return [
        ReportSection(
            _("Rising terms that are not keywords yet"), _("This check needs more than a week of news."), new
        ),
        ReportSection(_("Keywords that no longer match"), about, old),
    ]


def _summaries(now: datetime) -> list[ReportSection]:
    titles = {
        "source": _("Summaries from %(subject)s"),
        "phrase": _("You often delete “%(subject)s”"),
        "shorter": _("You make them much shorter"),
        "longer": _("You make them much longer"),
        "figures": _("You change their figures"),
    }
    lines = []
    for habit in find_frequent_corrections(now):
        facts = habit.latest.facts
        action: Any = (_("Edit the prompt"), reverse("admin:prompt", args=[Purpose.WRITE]))
        if not habit.by_model and facts.get("source"):
            action = (_("Check its source's settings"), reverse("admin:sources_source_change", args=[facts["source"]]))
        values = {"count": habit.count, "old": facts["replaces"], "new": facts["summary"]}
        detail = _("%(count)s times. Most recently, “%(old)s” became “%(new)s”") % values
        lines.append(ReportLine(titles[habit.kind] % vars(habit), "", detail, [action]))
    return [
        ReportSection(
            _("What editors keep correcting"), _("A change is listed once it has been made three times."), lines
        )
    ]


REPORTS: dict[str, tuple[object, Callable[[datetime], list[ReportSection]]]] = {
    "sources": (gettext_lazy("Sources"), _build_source_sections),
    "misses": (gettext_lazy("Missed stories"), _misses),
    "keywords": (gettext_lazy("Keywords"), _keywords),
    "summaries": (gettext_lazy("Summaries"), _summaries),
}


@admin_site.page("upkeep/", "upkeep")
def reports_page(request: HttpRequest) -> HttpResponse:
    if (name := request.GET.get("report", "sources")) not in REPORTS:
        raise Http404
    if request.method == "POST":
        _act(request, request.POST.get("do", ""))
        return redirect(request.get_full_path())
    if name == "sources":
        request.session[REVIEWED_AT_KEY] = timezone.now().timestamp()
    collect_examples()
    context = {
        "reports": {key: title for key, (title, _maker) in REPORTS.items()},
        "current": name,
        "sections": REPORTS[name][1](timezone.now()),
    }
    return render(request, "desk/calibration/reports.html", _("Suggestions"), context)


def _draft() -> Digest | None:
    return Digest.objects.filter(state=Digest.State.DRAFT, edition__is_sample=False).first()


def _act(request: HttpRequest, action: str) -> None:
    posted, actor = request.POST, request.user
    term = " ".join(posted.get("term", "").split())
    if action in SOURCE_CHANGES:
        source = get_object_or_404(Source, pk=parse_int(posted.get("source")))
        confirm_with_undo(request, _("Saved."), set_fields(actor, source, **SOURCE_CHANGES[action][1]))
    elif action == "follow":
        _follow_site(request, posted.get("domain", ""))
    elif action == "label":
        save_label(request)
    elif action == "draft" and (draft := _draft()):
        edit = draft_entries.add(actor, draft, None, get_object_or_404(Story, pk=parse_int(posted.get("story"))))
        confirm_with_undo(request, _("Added to %(issue)s and pinned.") % {"issue": draft}, edit.decision)
    elif action == "tag" and term:
        tags_named(actor, term)
        confirm_with_undo(request, _("Saved."))
    elif action == "unlist" or (action == "list" and 0 < len(term) <= MAX_TERM_CHARS):
        category = parse_int(posted.get("category"))
        row = get_object_or_404(Category, pk=category) if category else Standard.current()
        others = [each for each in lines_of(row.keywords) if " ".join(each.split()) != term]
        row.keywords = "\n".join([*others, term] if action == "list" else others)
        confirm_with_undo(request, _("Saved."), crud.change(actor, row, ["keywords"]))
    else:
        raise ActionRefused(_("That can no longer be done."))
