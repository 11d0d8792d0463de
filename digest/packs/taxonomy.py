"""The parts of a pack that refer to each other: categories, scoring settings, tags and topics."""

from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.models import Assessment, Category, Entry, Quota, Standard, Tag, Tagging, Topic
from digest.packs.base import SINGLETON_KEY, ModelPart, PackContents, ReportError, SingletonPart, unknown_name_message
from digest.packs.merging import Record, Records

RETIRED: Record = {"keywords": [], "retired": True}


class CategoriesPart(ModelPart):
    name, title, model = "categories", gettext_lazy("Categories"), Category
    plain = ("name", "name_zh", "description", "position", "retired")
    lists, references = ("keywords",), ("parent",)

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        records = super().read(document, complain)
        for number, (slug, record) in enumerate(records.items(), 1):
            if not (isinstance(document[slug], dict) and "position" in document[slug]):
                record["position"] = number * 10
        return records

    def without_empty_fields(self, record: Record) -> Record:
        return {name: value for name, value in super().without_empty_fields(record).items() if value is not False}

    def check_references(self, pack: PackContents, complain: ReportError) -> None:
        records = pack[self.name]
        for slug, record in records.items():
            if (parent := record["parent"]) and parent not in records:
                complain((slug, "parent"), unknown_name_message(parent, records))
            elif parent and records[parent]["parent"]:
                complain((slug, "parent"), _("Categories have two levels: a subcategory cannot have subcategories."))

    def repair_references(self, wanted: PackContents, now: PackContents) -> None:
        records, had = wanted[self.name], now[self.name]
        for slug, old in had.items():
            if slug not in records and _is_in_use(slug):
                records[slug] = old | RETIRED
            elif slug in records and old["retired"] and records[slug]["keywords"] and not old["keywords"]:
                records[slug]["retired"] = False  # The pack has brought it back.
        for slug in _parents_in_use(records) - _parents_in_use(had):
            records.get(slug, {})["retired"] = False  # It has come back with its subcategories.
        for slug, record in list(records.items()):
            if (parent := record["parent"]) and parent not in records:
                if parent in had:
                    records[parent] = had[parent] | RETIRED | {"parent": ""}
                elif slug not in had:
                    del records[slug]
                else:
                    record["parent"] = ""
        for record in records.values():
            if record["parent"] and records[record["parent"]]["parent"]:
                record["parent"] = ""
        wanted[self.name] = dict(sorted(records.items(), key=lambda each: bool(each[1]["parent"])))

    def remove(self, key: str) -> None:
        Category.objects.filter(parent__slug=key).update(parent=None)
        super().remove(key)


def _parents_in_use(records: Records) -> set[str]:
    return {record["parent"] for record in records.values() if not record["retired"]}


def _is_in_use(slug: str) -> bool:
    return (
        Entry.objects.filter(category__slug=slug, digest__edition__is_sample=False).exists()
        or Quota.objects.filter(category__slug=slug, edition__is_sample=False).exists()
        or Assessment.objects.filter(editor_category__slug=slug).exists()
    )


class ScoringSettingsPart(SingletonPart):
    name, title, model = "standard", gettext_lazy("Selection settings"), Standard
    plain = (
        "field",
        "only_in_field",
        *(f"{name}_weight" for name in ("tier", "freshness", "engagement", "keywords", "length")),
        *(f"{tier}_threshold" for tier in ("core", "regular", "extra")),
    )
    lists, references = ("keywords", "news_words", "promotion_words", "chatter_words"), ("default_category",)

    def check_references(self, pack: PackContents, complain: ReportError) -> None:
        known = pack["categories"] if "categories" in pack else CategoriesPart().current()
        if (slug := pack[self.name][SINGLETON_KEY]["default_category"]) and slug not in known:
            complain(("default_category",), unknown_name_message(slug, known))

    def repair_references(self, wanted: PackContents, now: PackContents) -> None:
        if wanted[self.name][SINGLETON_KEY]["default_category"] not in wanted["categories"]:
            wanted[self.name][SINGLETON_KEY]["default_category"] = ""


class TagsPart(ModelPart):
    name, title, model = "tags", gettext_lazy("Tags"), Tag
    plain, lists = ("name", "name_zh", "kind"), ("aliases",)

    def repair_references(self, wanted: PackContents, now: PackContents) -> None:
        leaving = now[self.name].keys() - wanted[self.name].keys()
        by_editors = Tagging.objects.filter(tag__slug__in=leaving, by=Tagging.By.EDITOR, removed=False)
        in_topics = {slug for topic in wanted["topics"].values() for slug in topic["tags"]}
        for slug in sorted({*by_editors.values_list("tag__slug", flat=True).distinct(), *(leaving & in_topics)}):
            wanted[self.name][slug] = now[self.name][slug]


class TopicsPart(ModelPart):
    name, title, model = "topics", gettext_lazy("Topics"), Topic
    plain, lists = ("name", "name_zh", "description", "description_zh"), ("keywords",)

    @cached_property
    def blank(self) -> Record:
        return super().record_of(Topic()) | {"tags": []}

    def record_of(self, row: Any) -> Record:
        return super().record_of(row) | {"tags": [tag.slug for tag in row.tags.all()]}

    def rows(self) -> Any:
        return Topic.objects.prefetch_related("tags")

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        return _with_sorted_tags(super().read(document, complain))

    def current(self) -> Records:
        return _with_sorted_tags(super().current())

    def check_references(self, pack: PackContents, complain: ReportError) -> None:
        known = pack["tags"] if "tags" in pack else TagsPart().current()
        for slug, topic in pack[self.name].items():
            for tag in (tag for tag in topic["tags"] if tag not in known):
                complain((slug, "tags"), unknown_name_message(tag, known))

    def repair_references(self, wanted: PackContents, now: PackContents) -> None:
        for topic in wanted[self.name].values():
            topic["tags"] = sorted(wanted["tags"].keys() & topic["tags"])

    def save(self, key: str, record: Record) -> None:
        super().save(key, record)
        Topic.objects.get(slug=key).tags.set(Tag.objects.filter(slug__in=record["tags"]))


def _with_sorted_tags(topics: Records) -> Records:
    return {slug: topic | {"tags": sorted(topic["tags"])} for slug, topic in topics.items()}
