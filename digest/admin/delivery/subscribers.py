"""The admin's list of subscribers. E-mail addresses are personal data, so it needs the publisher role."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from digest.admin.base import BaseAdmin
from digest.admin.bulk import BulkTagsForm, action_form_data, render_action_form
from digest.admin.downloads import csv_download
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site
from digest.compose.personal_links import current_keys, subject_choices
from digest.delivery import actions, importing
from digest.delivery.subscriber_fields import TAG, columns_of, has_field, tags_in, tags_of
from digest.editorial.roles import Role
from digest.models import Edition, Subscriber, SubscriberField

add_sidebar_link("audience", 20, _("Subscribers"), "group", "admin:digest_subscriber_changelist", Role.PUBLISHER)

MAX_CHOICES = 40


class AddToEditionForm(forms.Form):
    edition = forms.ModelChoiceField(
        Edition.objects.filter(is_sample=False),
        label=_("Subscribe them to"),
        help_text=_("They keep their other editions. Anyone who has left this edition is not added again."),
    )


class TagFilter(admin.SimpleListFilter):
    title, parameter_name = _("tag"), "tag"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        tags = SubscriberField.objects.filter(name=TAG).values_list("value", flat=True).order_by("value").distinct()
        return [(tag, tag) for tag in tags[:MAX_CHOICES]]

    def queryset(self, request: HttpRequest, people: QuerySet[Any]) -> QuerySet[Any]:
        return people.filter(has_field(TAG, tag)) if (tag := self.value()) else people


class ExtraColumnFilter(admin.SimpleListFilter):
    """Offers the values that most people share. The search box finds any other."""

    title, parameter_name = _("extra column"), "column"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        values = SubscriberField.objects.exclude(name=TAG).values_list("name", "value").annotate(people=Count("pk"))
        common = values.order_by("-people", "name", "value")[:MAX_CHOICES]
        return [(f"{name}\t{value}", f"{name}: {value[:40]}") for name, value, _people in sorted(common)]

    def queryset(self, request: HttpRequest, people: QuerySet[Any]) -> QuerySet[Any]:
        name, _tab, value = (self.value() or "").partition("\t")
        return people.filter(has_field(name, value)) if name else people


@admin.register(Subscriber, site=admin_site)
class SubscriberAdmin(BaseAdmin):
    view_role = change_role = Role.PUBLISHER
    can_add = False
    secret_fields = ("name",)
    list_before_template = "desk/delivery/subscriber_tools.html"
    list_display = ["email", "name", "standing", "tags", "ref", "created_at"]
    list_filter = ["state", "editions", TagFilter, ExtraColumnFilter, "ref"]
    search_fields = ["email", "name", "fields__value"]
    ordering = ["-id"]
    fields = [
        "email",
        "standing",
        "name",
        "editions",
        "paused_until",
        "tags",
        "extra_columns",
        "followed",
        "ref",
        "story",
    ]
    readonly_fields = ["email", "standing", "tags", "extra_columns", "followed", "ref", "story"]
    actions = ["add_to_edition", "change_tags", "unsubscribe"]
    empty_text = _("Readers sign up on the site. If you already have a list, import it.")

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return db_field.formfield(
            queryset=Edition.objects.filter(is_sample=False), widget=UnfoldAdminCheckboxSelectMultipleWidget
        )

    @admin.display(description=_("state"), ordering="state")
    def standing(self, subscriber: Subscriber) -> str:
        if subscriber.state == Subscriber.State.ACTIVE and subscriber.is_paused:
            return format_html('<span class="desk-badge">{}</span>', _("Paused"))
        tone = {"active": "good", "bounced": "warn"}.get(subscriber.state, "")
        return format_html('<span class="desk-badge {}">{}</span>', tone, subscriber.get_state_display())

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("fields")

    @admin.display(description=_("tags"))
    def tags(self, subscriber: Subscriber) -> str:
        return ", ".join(tags_of(subscriber))

    @admin.display(description=_("extra columns"))
    def extra_columns(self, subscriber: Subscriber) -> str:
        return " · ".join(f"{name}: {value}" for name, value in columns_of(subscriber).items())

    @admin.display(description=_("follows"))
    def followed(self, subscriber: Subscriber) -> str:
        names = subject_choices()
        return ", ".join(names[key] for key in current_keys(subscriber.follows) if key in names)

    @admin.action(description=_("Change tags…"), permissions=["change"])
    def change_tags(self, request: HttpRequest, chosen: QuerySet[Subscriber]) -> HttpResponse | None:
        if not (form := BulkTagsForm(action_form_data(request))).is_valid():
            return render_action_form(request, str(_("Change tags")), form)
        actions.change_tags(
            request.user, chosen, tags_in(form.cleaned_data["add"]), tags_in(form.cleaned_data["remove"])
        )
        messages.success(request, _("Tags saved."))
        return None

    @admin.display(description=_("record of consent"))
    def story(self, subscriber: Subscriber) -> str:
        latest = subscriber.deliveries.select_related("digest__edition").order_by("-pk")[:10]
        context = {"consents": subscriber.consents.all(), "deliveries": latest}
        return render_to_string("desk/delivery/subscriber_story.html", context)

    @admin.action(description=_("Add to an edition…"), permissions=["change"])
    def add_to_edition(self, request: HttpRequest, chosen: QuerySet[Subscriber]) -> HttpResponse | None:
        if not (form := AddToEditionForm(action_form_data(request))).is_valid():
            return render_action_form(request, str(_("Add to an edition")), form)
        counts = actions.add_to_edition(request.user, chosen, form.cleaned_data["edition"])
        messages.success(request, " · ".join(f"{label}: {n}" for label, n in importing.edition_summary(counts)))
        return None

    @admin.action(description=_("Unsubscribe"), permissions=["change"])
    def unsubscribe(self, request: HttpRequest, chosen: QuerySet[Subscriber]) -> None:
        rows = list(chosen.exclude(state=Subscriber.State.UNSUBSCRIBED))
        for subscriber in rows:
            actions.unsubscribe(request.user, subscriber)
        messages.success(request, _("Unsubscribed: %(count)s.") % {"count": len(rows)})

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        if "editions" in form.changed_data:
            actions.set_editions(request.user, form.instance, list(form.cleaned_data["editions"]))

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        actions.erase(request.user, obj)

    # Django's admin log would keep the e-mail address after an erasure. Our own history records these changes.
    def log_change(self, *args: Any) -> None:
        pass

    def log_deletions(self, *args: Any) -> None:
        pass


def _csv_rows(people: QuerySet[Subscriber]) -> Iterator[list[object]]:
    extra = SubscriberField.objects.filter(subscriber__in=people.values("pk")).exclude(name=TAG)
    names = list(extra.order_by("name").values_list("name", flat=True).distinct())
    yield ["email", "name", "state", "editions", "added", "ref", "tags", *names]
    for person in people.prefetch_related("editions", "fields").order_by("email").iterator(500):
        editions, columns = " ".join(edition.slug for edition in person.editions.all()), columns_of(person)
        own = [person.email, person.name, person.state, editions, person.created_at.date(), person.ref]
        yield [*own, ", ".join(tags_of(person)), *(columns.get(name, "") for name in names)]


@admin_site.page("subscribers/export.csv", "subscribers_export", Role.PUBLISHER)
def export_subscribers(request: HttpRequest) -> Any:
    """Takes the list's own filters and search."""
    try:
        shown = admin_site.get_model_admin(Subscriber).get_changelist_instance(request).queryset
    except IncorrectLookupParameters:
        raise Http404 from None
    return csv_download("subscribers.csv", _csv_rows(shown))
