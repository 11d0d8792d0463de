"""The registry of the files that a pack may have, and the classes for those that are not taxonomy."""

import re
from functools import cached_property
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.tokens import tokens
from digest.models import Practice, Prompt, Publication, Purpose
from digest.packs import taxonomy
from digest.packs.base import (
    SINGLETON_KEY,
    ModelPart,
    PackPart,
    ReportError,
    SingletonPart,
    check_columns,
    read_record,
    tables_in,
    tidy,
    unknown_name_message,
)
from digest.packs.editions import EditionsPart
from digest.packs.files import KeyPath
from digest.packs.merging import Record, Records
from digest.packs.ranking import RankingPart
from sources.adapters import adapter_for, kinds_where
from sources.models import Rule, Source, Tier
lazy from sources.catalog.importer import new_source, parse_time_zone
lazy from sources.rules.engine import compile_pattern

# Increase this only when an older release could not read a pack. Every earlier format stays readable.
FORMAT = 1


class ManifestPart(PackPart):
    name, title = "pack", gettext_lazy("Pack")

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        words = dict.fromkeys(("id", "name", "name_zh", "description", "description_zh"), "")
        record = read_record(document, {"format": 0, "version": 1} | words, (), complain)
        if record["format"] < 1:
            complain(("format",), _("Say which format the pack is in: format = %(format)s") % {"format": FORMAT})
        if not re.fullmatch(r"[a-z0-9-]{1,40}", record["id"]):
            complain(("id",), _('Give the pack an id of small letters, digits and hyphens, such as id = "climate".'))
        return {SINGLETON_KEY: record | {"name": record["name"] or record["id"]}}

    def document(self, records: Records) -> dict[str, Any]:
        return self.without_empty_fields(records[SINGLETON_KEY] | {"format": FORMAT})


class SiteTextPart(SingletonPart):
    name, title, model = "site", gettext_lazy("The site's wording"), Publication
    plain = tuple(f"{name}{language}" for name in ("tagline", "invitation", "about") for language in ("", "_zh"))


class RulesPart(ModelPart):
    """Rules are identified by name.

    A rule for a single source belongs to the installation and is not part of a pack.
    """

    name, title, model, key = "rules", gettext_lazy("Rules"), Rule, "name"
    plain = ("enabled", "action", "points", "test", "pattern", "minimum", "place", "tier")
    lists = ("keywords",)

    def rows(self) -> Any:
        return Rule.objects.filter(source=None)

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        records = Records()
        read_record({name: value for name, value in document.items() if name != "rule"}, {"rule": ""}, (), complain)
        for place, given in tables_in(document, ("rule",), complain):
            record = read_record(given, self.blank | {"name": ""}, place, complain)
            check_columns(Rule, record, place, complain)
            if (name := record.pop("name")) in records:
                complain((*place, "name"), _("Two rules have this name."))
            if fault := find_rule_error(record):
                complain((*place, fault[0]) if fault[0] in given else place, fault[1])
            records[name] = record
        return records

    def document(self, records: Records) -> dict[str, Any]:
        return {"rule": [{"name": name} | self.without_empty_fields(record) for name, record in records.items()]}

    def columns(self, record: Record) -> dict[str, Any]:
        return super().columns(record) | {"minimum": record["minimum"] or None}


def find_rule_error(rule: Record) -> tuple[str, str] | None:
    """Return the invalid field of `rule` and a message, or None. The rule form and packs share it."""
    if rule.get("test") == Rule.Test.KEYWORDS and not any(map(tokens, rule.get("keywords", ()))):
        return "keywords", _("Give at least one keyword.")
    if rule.get("test") == Rule.Test.ENGAGEMENT and not rule.get("minimum"):
        return "minimum", _("Give a number above 0.")
    try:
        if rule.get("test") == Rule.Test.PATTERN and compile_pattern(rule.get("pattern", "")).search(""):
            return "pattern", _("This pattern would match everything.")
    except ValueError as error:
        return "pattern", _("RE2 cannot read this pattern: %(reason)s") % {"reason": error}
    return None


class PromptsPart(PackPart):
    """A changed prompt is a new version, and one that the file leaves out stays as it is."""

    name, title, editable = "prompts", gettext_lazy("Prompts"), True
    adds_only = True
    PRACTICE = "practice"

    @cached_property
    def blank(self) -> Record:
        return {"every_article": False, "always_second_score": False, "review": False}

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        records = Records()
        for key, given in document.items():
            if key == self.PRACTICE:
                records[key] = read_record(given, self.blank, (key,), complain)
            elif key not in Purpose.values:
                complain((key,), unknown_name_message(key, dict.fromkeys([*Purpose.values, self.PRACTICE])))
            else:
                records[key] = read_record(given, {"strong_for": [], "text": ""}, (key,), complain)
                if not 0 < len(records[key]["text"]) <= 8000:
                    complain(
                        (key, "text") if records[key]["text"] else (key,), _("Give a text of up to 8,000 characters.")
                    )
                for tier in set(records[key]["strong_for"]) - set(Tier.values):
                    complain((key, "strong_for"), unknown_name_message(tier, dict.fromkeys(Tier.values)))
        return records

    def current(self) -> Records:
        practice = Practice.current()
        return {self.PRACTICE: {name: getattr(practice, name) for name in self.blank}} | {
            prompt.purpose: {"strong_for": prompt.strong_for, "text": tidy(prompt.text)}
            for prompt in Prompt.objects.order_by("version", "pk")
        }

    def save(self, key: str, record: Record) -> None:
        if key == self.PRACTICE:
            Practice.objects.update(**record)
        else:
            last = Prompt.objects.filter(purpose=key).aggregate(last=Max("version"))["last"] or 0
            Prompt.objects.create(purpose=key, version=last + 1, **record)


class AliasesPart(PackPart):
    name, title = "aliases", gettext_lazy("Aliases")
    TABLES = dict.fromkeys(("names", "places", "words", "developments", "companies", "hints"))

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        records = Records()
        for table, given in document.items():
            if table not in self.TABLES:
                complain((table,), unknown_name_message(table, self.TABLES))
            names = ("roundups", "plain") if table == "hints" else given if isinstance(given, dict) else ()
            records[table] = read_record(given, {name: [] for name in names}, (table,), complain)
        return records

    def document(self, records: Records) -> dict[str, Any]:
        return records


class StarterListsPart(PackPart):
    """Lists of suggested sources. Importing a pack does not add any of them."""

    name, title = "starters", gettext_lazy("Starter lists")
    SOURCE = dict.fromkeys(("name", "url", "kind", "tier", "standing", "genre", "owner"), "")

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        records = Records()
        for key, given in document.items():
            listed = tables_in(given, (key, "sources"), complain) if isinstance(given, dict) else []
            given = (
                {name: value for name, value in given.items() if name != "sources"}
                if isinstance(given, dict)
                else given
            )
            record = read_record(given, {"name": key, "name_zh": "", "time_zone": "UTC"}, (key,), complain)
            records[key] = record | {"sources": []}
            try:
                parse_time_zone(record["time_zone"])
            except ValueError as fault:
                complain((key, "time_zone"), fault)
            records[key]["sources"] = [self._read_source(fields, place, complain) for place, fields in listed]
        return records

    def _read_source(self, fields: Record, key_path: KeyPath, report_error: ReportError) -> Record:
        plain_fields = {name: value for name, value in fields.items() if name != "options"}
        source = self.without_empty_fields(read_record(plain_fields, self.SOURCE, key_path, report_error))
        check_columns(Source, source, key_path, report_error)
        try:
            kind = new_source(source.get("url", ""), kind=source.get("kind")).kind
        except ValueError as error:
            report_error(key_path, error)
            return source
        if kind not in kinds_where(lambda adapter: adapter.has_web_address):
            report_error((*key_path, "kind"), _("A starter must be a kind of source that has a web address."))
            return source
        adapter = adapter_for(kind)
        blank = dict.fromkeys((option.name for option in adapter.options), "")
        options = self.without_empty_fields(read_record(fields.get("options", {}), blank, key_path, report_error))
        for name, message in adapter.check_options(options) if adapter.check_options else ():
            report_error(key_path, f"{name}: {message}")
        return source | ({"options": options} if options else {})


# In the order of saving: a part comes after those that it refers to.
PARTS: dict[str, PackPart] = {
    part.name: part
    for part in (
        *(
            ManifestPart(),
            SiteTextPart(),
            taxonomy.CategoriesPart(),
            taxonomy.ScoringSettingsPart(),
            taxonomy.TagsPart(),
            taxonomy.TopicsPart(),
        ),
        *(AliasesPart(), RankingPart(), RulesPart(), PromptsPart(), StarterListsPart(), EditionsPart()),
    )
}
