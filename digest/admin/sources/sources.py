"""Admin screens for the list of sources, a single source, and the fetch log."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import F, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from digest.admin.base import BaseAdmin, confirm_with_undo
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, redirect_back
from digest.admin.sources import add_views, status
from digest.admin.sources.forms import OPTION_FIELDS, SourceForm
from digest.editorial import crud
from digest.editorial import sources as editorial_sources
from digest.editorial.audit import ActionRefused
from sources.adapters import kinds_where
from sources.address_secrets import masked
from sources.models import FetchRun, Rule, Source, Tier
lazy from sources.tasks import fetch_now

add_sidebar_link("desk", 60, gettext_lazy("Sources"), "rss_feed", "admin:sources_source_changelist")
add_sidebar_link("logs", 20, gettext_lazy("Fetch log"), "history", "admin:sources_fetchrun_changelist")


class SourceStateFilter(admin.SimpleListFilter):
    title = gettext_lazy("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, label) for name, (label, _test) in status.STATES.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Source]) -> QuerySet[Source]:
        state = status.STATES.get(self.value() or "")
        return queryset.filter(state[1]) if state else queryset


def _set_fields_action(name: str, label: Any, **values: Any) -> Any:
    @admin.action(description=label, permissions=["change"])
    def action(model_admin: Any, request: HttpRequest, sources: QuerySet[Source]) -> None:
        made = list(filter(None, (editorial_sources.set_fields(request.user, source, **values) for source in sources)))
        confirm_with_undo(request, _("Sources changed: %(count)s.") % {"count": len(made)}, *made)

    action.__name__ = name
    return action


class SearchByAddress(BaseAdmin):
    """Searches addresses as they are shown. A search or filter of the stored one would reveal its password or key."""

    source_field = "pk"

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        found, duplicates = super().get_search_results(request, queryset, search_term)
        if term := search_term.strip().lower():
            ids = [pk for pk, url in Source.objects.values_list("pk", "url") if term in masked(url).lower()]
            found |= queryset.filter(**{f"{self.source_field}__in": ids})
        return found, duplicates

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        private = {"url", "moved_from", "suggested_url"} & set(lookup.split("__"))
        return not private and bool(super().lookup_allowed(lookup, value, request))


@admin.register(Source, site=admin_site)
class SourceAdmin(SearchByAddress):
    form = SourceForm
    list_display = ("source", "state", "tier", "health_badge", "latest", "stars")
    list_filter = (SourceStateFilter, "tier", "kind", "folder", "in_discovery", "is_reference")
    search_fields = ("name", "owner", "folder")
    # Written as expressions, so that the column headings do not show them as a sort order that the editor chose.
    ordering = ("-enabled", 0 - F("failures"), Lower("name"))
    empty_text = gettext_lazy("Paste the address of a site, a feed or an account, or import another reader's list.")
    list_before_template = "desk/sources/source_tools.html"
    change_form_outer_before_template = "desk/sources/source_overview.html"
    change_form_before_template = "desk/sources/source_trial.html"
    actions = [
        "fetch_soon",
        _set_fields_action("make_core", gettext_lazy("Make core"), tier=Tier.CORE),
        _set_fields_action("make_regular", gettext_lazy("Make regular"), tier=Tier.REGULAR),
        _set_fields_action("make_extra", gettext_lazy("Make extra"), tier=Tier.EXTRA),
        _set_fields_action("into_pool", gettext_lazy("Add as trial sources"), in_discovery=True),
        _set_fields_action("out_of_pool", gettext_lazy("End the trial"), in_discovery=False),
        _set_fields_action("switch_on", gettext_lazy("Switch on"), enabled=True),
        _set_fields_action("switch_off", gettext_lazy("Switch off"), enabled=False),
    ]
    fieldsets = (
        (None, {"fields": ("name", "kind", "url", *OPTION_FIELDS, "enabled")}),
        (
            gettext_lazy("How much it counts"),
            {"fields": ("tier", "rating", "standing", "genre", "owner", "folder", "in_discovery", "is_reference")},
        ),
        (
            gettext_lazy("How it is fetched"),
            {
                "fields": (
                    "poll_minutes",
                    "full_text",
                    "permits_full_text",
                    "use_images",
                    "time_zone",
                    "encoding",
                    "proxy",
                    "new_secret",
                    "forget_secret",
                )
            },
        ),
    )
    conditional_fields = {
        **{field: f"kind == '{kind}'" for field, (kind, _option) in OPTION_FIELDS.items()},
        **dict.fromkeys(
            ("url", "poll_minutes", "in_discovery", "encoding", "new_secret", "forget_secret"),
            " && ".join(f"kind != '{kind}'" for kind in kinds_where(lambda adapter: not adapter.has_web_address)),
        ),
    }

    class Media:
        css = {"all": ["desk/sources.css"]}
        js = ["desk/sources.js"]

    @admin.display(description=gettext_lazy("source"), ordering="name")
    def source(self, source: Source) -> str:
        about = [source.get_kind_display(), source.folder, _("trial source") * source.in_discovery]
        about += [_("reference") * source.is_reference]
        return format_html(
            '<span class="collect-cell">{}<small>{}</small></span>', source, " · ".join(filter(None, about))
        )

    @admin.display(description=gettext_lazy("state"), ordering="failures")
    def state(self, source: Source) -> str:
        now = status.status_of(source)
        html = '<span class="collect-cell"><span class="desk-badge {}">{}</span><small>{}</small></span>'
        return format_html(html, now.tone, now.word, now.sentence)

    @admin.display(description=gettext_lazy("health"), ordering="health")
    def health_badge(self, source: Source) -> str | None:
        if source.health is None:
            return None
        return format_html('<span class="desk-badge {}">{}</span>', status.health_tone(source.health), source.health)

    @admin.display(description=gettext_lazy("latest article"), ordering="last_entry_at")
    def latest(self, source: Source) -> str | None:
        return _("%(time)s ago") % {"time": timesince(source.last_entry_at, depth=1)} if source.last_entry_at else None

    @admin.display(description=gettext_lazy("rating"), ordering="rating")
    def stars(self, source: Source) -> str | None:
        return "★" * source.rating if source.rating else None

    @admin.action(description=gettext_lazy("Fetch now"), permissions=["change"])
    def fetch_soon(self, request: HttpRequest, sources: QuerySet[Source]) -> None:
        if paused(Switch.COLLECTION):
            messages.error(request, render_message(PAUSE_MESSAGES[Switch.COLLECTION]))
            return
        sources.update(next_poll_at=timezone.now())
        wake("fetch")
        messages.success(request, _("They will be fetched in a moment."))

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Shows the full form if the kind is given. Otherwise it asks only for a URL."""
        if "kind" in request.GET or not self.has_add_permission(request):
            return super().add_view(request, form_url, extra_context)  # type: ignore[no-any-return]
        return add_views.add_source_by_url(request)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if (source := self.get_object(request, object_id)) and source.adapter.is_mailbox:
            return HttpResponseRedirect(reverse("admin:newsletters"))
        return super().change_view(request, object_id, *args, **kwargs)  # type: ignore[no-any-return]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {**super().get_changeform_initial_data(request), **add_views.pasted_values(request)}

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if source := context["original"]:
            context |= {
                "overview": status.overview(source),
                "suggested_url": masked(source.suggested_url or ""),
                "polled": source.adapter.is_polled and not source.is_sample,
            }
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, changed: bool) -> None:
        if changed:
            crud.change(request.user, obj, form.changed_columns)
            editorial_sources.after_change(obj, form.changed_columns)
            return
        crud.add(request.user, obj)
        wake("fetch")
        if obj.adapter.is_pushed:
            _show_token(request, obj)

    def get_deleted_objects(
        self, objs: Any, request: HttpRequest
    ) -> tuple[list[str], dict[Any, int], set[str], list[str]]:
        """A line for each source, where Django would list every item."""
        sentence = _("%(source)s, with those of its %(count)s articles that no other source carried")
        lines = [sentence % {"source": source, "count": source.items.count()} for source in objs]
        rules = Rule.objects.filter(source__in=objs).select_related("source")
        sentence = _("The rule “%(rule)s”, which applies only to %(source)s")
        counts = {self.opts.verbose_name_plural: len(lines), Rule._meta.verbose_name_plural: len(rules)}
        lines += [sentence % {"rule": rule, "source": rule.source} for rule in rules]
        refusal = _("%(source)s has been printed in an issue, so it stays. Switch it off instead.")
        kept = [refusal % {"source": source} for source in objs if editorial_sources.was_printed(source)]
        return lines, {name: count for name, count in counts.items() if count}, set(), kept

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        editorial_sources.remove_source(request.user, obj)


def _show_token(request: HttpRequest, source: Source) -> None:
    token = editorial_sources.renew_token(request.user, source)
    sentence = _("Its token is shown only now, so copy it:")
    messages.success(request, format_html('{} <code class="collect-token">{}</code>', sentence, token))


@admin_site.page("sources/source/<int:pk>/do/", "source_do")
@require_POST
def source_action(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    match request.POST.get("do"):
        case "token" if source.adapter.is_pushed:
            _show_token(request, source)
        case "resume":
            editorial_sources.resume(request.user, source)
            messages.success(request, _("Resumed. It has another week to recover."))
        case "move" if source.suggested_url:
            if Source.objects.filter(url=source.suggested_url).exists():
                raise ActionRefused(_("You already follow that address."))
            # Two decisions, because a change of a secret cannot be undone and a change of address can.
            editorial_sources.set_fields(request.user, source, secret="")
            moved = editorial_sources.set_fields(request.user, source, url=source.suggested_url)
            confirm_with_undo(request, _("The address is changed."), moved)
        case "fetch":
            _fetch(request, source)
        case _:
            return redirect_back(request)
    return HttpResponseRedirect(reverse("admin:sources_source_change", args=[pk]))


def _fetch(request: HttpRequest, source: Source) -> None:
    if paused(Switch.COLLECTION):
        raise ActionRefused(render_message(PAUSE_MESSAGES[Switch.COLLECTION]))
    report = fetch_now(source)
    if report.failures:
        messages.error(request, render_message(report.failures[0][1]))
    elif report.sources:
        messages.success(request, _("Fetched. New: %(new)s, updated: %(updated)s.") % vars(report))
    else:
        messages.warning(request, _("Not now: it is being fetched already, or its server has asked us to wait."))


@admin.register(FetchRun, site=admin_site)
class FetchRunAdmin(SearchByAddress):
    source_field = "source"
    change_role = None
    fields = readonly_fields = list_display = (
        "at",
        "source",
        "cause",
        "result",
        "entries",
        "new",
        "updated",
        "seconds",
    )
    list_display_links = None
    list_filter = ("ok", "cause")
    list_select_related = ("source",)
    search_fields = ("source__name",)
    ordering = ("-at",)
    empty_text = gettext_lazy("Every fetch of a source is listed here, with its result.")
    Media = SourceAdmin.Media

    @admin.display(description=gettext_lazy("result"))
    def result(self, run: FetchRun) -> str:
        return format_html(
            '<span class="collect-cell">{}</span>',
            render_message(run.error) or (_("Unchanged") if run.status and not run.entries else _("Fetched")),
        )
