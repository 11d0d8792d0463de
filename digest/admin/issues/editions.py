"""Admin screens for editions: their days, send times and limits."""

import re
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.dates import WEEKDAYS, WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminSelect2MultipleWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
)

from digest.admin import navigation
from digest.admin.base import BaseInline
from digest.admin.calibration.replay import ReplayableAdmin
from digest.admin.issues.sponsors import WRITING_TOOLS, markdown_widget
from digest.admin.keyword_lists import KeywordListField
from digest.admin.site import admin_site
from digest.editorial.audit import record_decision
from digest.editorial.crud import SET_LIMITS
from digest.editorial.edition_limits import find_limit_error
from digest.editorial.editions import delete_edition, why_not_deletable
from digest.editorial.roles import Role
from digest.models import SAMPLE_EDITION, Category, Edition, Quota, Tag, Topic, lines_of
from sources.models import Source

navigation.add_sidebar_link(
    "setup", 10, _("Editions"), "calendar_month", "admin:digest_edition_changelist", Role.PUBLISHER
)


class DateListField(forms.Field):
    """Dates with the year first, separated by anything."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        found = set()
        for typed in filter(None, re.split(r"[\s,;，、；]+", value or "")):
            try:
                year, month, day = re.findall(r"\d+", typed)
                found.add(date(int(year) if len(year) == 4 else 0, int(month), int(day)).isoformat())
            except ValueError, OverflowError:
                message = _("“%(text)s” is not a date with the year first, such as 2027-01-31.") % {"text": typed[:40]}
                raise forms.ValidationError(message) from None
        return sorted(found)


class NameListField(forms.MultipleChoiceField):
    """Chooses the lines of a text column."""

    widget = UnfoldAdminSelect2MultipleWidget

    def prepare_value(self, value: Any) -> Any:
        return lines_of(value) if isinstance(value, str) else value

    def clean(self, value: Any) -> str:
        return "\n".join(super().clean([name for name in value or () if name]))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


class EditionForm(forms.ModelForm):  # type: ignore[type-arg]
    weekdays = forms.TypedMultipleChoiceField(
        label=_("Days"),
        choices=list(WEEKDAYS.items()),
        coerce=int,
        required=False,
        initial=list(WEEKDAYS),
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text=_("Choose one day for a weekly edition, which covers the whole week."),
    )
    skip_dates = DateListField(label=_("Dates to skip"), required=False, widget=UnfoldAdminTextareaWidget({"rows": 2}))
    topics = NameListField(label=_("Topics"), required=False)
    tags = NameListField(label=_("Tags and companies"), required=False)
    sources = NameListField(label=_("Only from these sources"), required=False)
    review_of = forms.ChoiceField(
        label=_("Review of"),
        required=False,
        widget=UnfoldAdminSelectWidget,
        help_text=_(
            "For a weekly or monthly. It chooses the biggest of the stories that the other edition has published, "
            "with their follow-ups and your rewrites."
        ),
    )
    back_issues = forms.ChoiceField(
        label=_("Back issues"),
        required=False,
        widget=UnfoldAdminSelectWidget,
        help_text=_("The reference that holds your own back issues. Their headlines are examples of the house style."),
    )

    class Meta:
        field_classes = {"keywords": KeywordListField}
        widgets = {
            "sign_off": markdown_widget(3),
            "welcome_text": markdown_widget(4),
            "house_style": UnfoldAdminTextareaWidget({"rows": 4}),
            "keywords": UnfoldAdminTextareaWidget({"rows": 3}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        others = Edition.objects.filter(is_sample=False).exclude(pk=self.instance.pk)
        references = Source.objects.filter(is_reference=True).exclude(name="").order_by("name")
        choices = {
            "topics": {topic.slug: str(topic) for topic in Topic.objects.all()},
            "tags": {tag.slug: str(tag) for tag in Tag.objects.all()},
            "sources": {name: name for name in sorted(map(str, Source.objects.filter(is_sample=False)))},
            "review_of": {"": "---------"} | dict(others.values_list("slug", "name")),
            "back_issues": {"": "---------"} | dict(references.values_list("name", "name")),
        }
        for name, offered in choices.items():
            # A pack may have spelled a name differently, or its row may be gone. Saving the form must not drop it.
            own = {line: line for line in lines_of(getattr(self.instance, name)) if line not in offered}
            self.fields[name].choices = [*offered.items(), *own.items()]  # type: ignore[attr-defined]

    def clean(self) -> None:
        super().clean()
        if self.cleaned_data.get("weekdays") == []:
            if self.cleaned_data.get("month_day"):
                self.cleaned_data["weekdays"] = list(WEEKDAYS)
            else:
                self.add_error("weekdays", _("Choose at least one day of the week, or a day of the month."))

    def clean_slug(self) -> str:
        if self.cleaned_data["slug"] == SAMPLE_EDITION:
            raise forms.ValidationError(_("That short name is reserved for the sample."))
        return str(self.cleaned_data["slug"])


class QuotaFormSet(forms.BaseInlineFormSet):  # type: ignore[type-arg]
    def clean(self) -> None:
        """Validates the edition's own limits together with these category limits."""
        super().clean()
        if any(self.errors):
            return
        rows = [form.instance for form in self.forms if form.cleaned_data and not form.cleaned_data.get("DELETE")]
        if error := find_limit_error(self.instance, rows, Category.objects.all()):
            raise forms.ValidationError(error)


class QuotaInline(BaseInline):
    model, formset, change_role = Quota, QuotaFormSet, Role.PUBLISHER


@admin.register(Edition, site=admin_site)
class EditionAdmin(ReplayableAdmin):
    form, inlines, change_role = EditionForm, [QuotaInline], Role.PUBLISHER
    change_form_before_template = WRITING_TOOLS
    list_display = ["name", "language", "days", "send_time", "unattended", "enabled"]
    fieldsets = [
        (None, {"fields": ["name", "slug", "language", "tagline", "enabled"]}),
        (
            _("What it covers"),
            {
                "description": _(
                    "Leave these empty to cover everything. A story needs one of the keywords, topics or tags. "
                    "Limits below that you have not changed are then relaxed: it aims for 10 entries, and has no "
                    "limits for categories or for the companies and sources chosen here."
                ),
                "fields": ["keywords", ("topics", "tags"), "sources", "story_language", "review_of"],
            },
        ),
        (_("Format"), {"fields": ["format", ("story_max", "quick_link_max"), "source_images", "sign_off", "reply_to"]}),
        (_("House style"), {"fields": ["house_style", "back_issues"]}),
        (
            _("Readers"),
            {
                "fields": [
                    "count_clicks",
                    "utm_parameters",
                    "reserved_for",
                    "send_welcome",
                    "welcome_subject",
                    "welcome_text",
                ]
            },
        ),
        (_("When"), {"fields": ["send_time", "weekdays", "month_day", "skip_dates", "unattended"]}),
        (_("Size"), {"fields": [("min_size", "max_size"), ("min_top", "max_top"), "floor"]}),
        (
            _("Balance"),
            {
                "fields": [
                    ("category_min", "category_max"),
                    ("source_max", "subject_max"),
                    ("other_language_max", "discovery_places"),
                ]
            },
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> Any:
        return Edition.objects.filter(is_sample=False)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["slug"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is not None and super().has_delete_permission(request, obj)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        if (edition := self.get_object(request, object_id)) and (why := why_not_deletable(edition)):
            messages.error(request, why)
            return redirect("admin:digest_edition_change", edition.pk)
        return super().delete_view(request, object_id, extra_context)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """What goes with the edition, in editors' words. Django's own list has rows that no role may delete alone."""
        (edition,) = objs
        counts = {
            _("Unpublished issues"): edition.issues.count(),
            _("Recurring blocks"): edition.recurring_blocks.count(),
            _("Sponsors"): edition.sponsors.count(),
            _("Subscriptions to it (the subscribers stay on the list)"): edition.subscribers.count(),
        }
        return [str(edition)], {name: count for name, count in counts.items() if count}, set(), []

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        delete_edition(request.user, obj)

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        return f"/issues/{obj.slug}/" if obj else None

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        quotas = form.instance.quotas.values("category__slug", "minimum", "maximum")
        before = list(quotas.all())
        formset.save()
        if formset.has_changed():
            record_decision(request.user, SET_LIMITS, form.instance, {"limits": before}, {"limits": list(quotas.all())})

    @admin.display(description=_("days"))
    def days(self, edition: Edition) -> str:
        if edition.month_day:
            return _("Day %(day)s of each month") % {"day": edition.month_day}
        return (
            str(_("Every day"))
            if len(edition.weekdays) == 7
            else ", ".join(str(WEEKDAYS_ABBR[d]) for d in edition.weekdays)
        )
