"""Admin screens for topics, the pages that follow a subject over time."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from aggregator.jobs.sweeps import wake
from digest.admin.base import BaseAdmin
from digest.admin.keyword_lists import KeywordListField
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site
from digest.editorial.website import set_topic_tags
from digest.models import Topic
from digest.models.taxonomy import lines_of
from digest.publication.topic_matching import backfill_topics


class TopicForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        field_classes = {"keywords": KeywordListField}
        help_texts = {"slug": _("The last part of its page's address.")}

    def clean(self) -> Any:
        if not (self.cleaned_data.get("keywords") or self.cleaned_data.get("tags")):
            raise forms.ValidationError(_("Give at least one keyword, tag or company, or no story can match."))
        return super().clean()


@admin.register(Topic, site=admin_site)
class TopicAdmin(BaseAdmin):
    form = TopicForm
    fields = ["name", "name_zh", "slug", "description", "description_zh", "keywords", "tags"]
    prepopulated_fields = {"slug": ["name"]}
    autocomplete_fields = ["tags"]
    list_display = ["name", "name_zh", "matched_by", "page"]
    search_fields = ["name", "name_zh", "keywords"]
    empty_text = _("A topic is a page that collects every story with certain keywords, tags or companies.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Topic]:
        return Topic.objects.prefetch_related("tags")

    def view_on_site(self, topic: Topic) -> str:
        return f"/topics/{topic.slug}/"

    @admin.display(description=_("matches"))
    def matched_by(self, topic: Topic) -> str:
        return Truncator(", ".join([*map(str, topic.tags.all()), *lines_of(topic.keywords)])).chars(55)

    @admin.display(description=_("page"))
    def page(self, topic: Topic) -> str:
        text = _("Still matching older stories") if topic.unread_below else _("Open")
        return format_html('<a class="desk-link" href="{}">{}</a>', self.view_on_site(topic), text)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every match, of which there may be thousands."""
        return [str(topic) for topic in objs], {}, set(), []

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        if "tags" in form.changed_data:
            set_topic_tags(request.user, form.instance, [tag.pk for tag in form.cleaned_data["tags"]])
        # Match the newest stories at once, so that the page is not empty when the editor opens it.
        transaction.on_commit(backfill_topics)
        wake("topics")


add_sidebar_link("news", 60, _("Topics"), "topic", "admin:digest_topic_changelist")
