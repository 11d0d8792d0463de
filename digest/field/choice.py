"""The categories that a publisher has accepted, the pack that they make, and saving it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

import numpy as np
from django.utils.text import slugify
from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from digest.assess.field_changes import FIELD_WEIGHTS
from digest.assess.field_relevance import fit_field_weights
from digest.compose.edition_filter import with_filter_defaults
from digest.editorial.audit import ActionRefused
from digest.editorial.edition_limits import find_pack_errors
from digest.editorial.packs import SAVE_FIELD, apply_plan
from digest.editorial.roles import Actor, Role, require_role
from digest.field.keywords import telling_terms, terms_of
from digest.field.proposal import headlines_of, stored_vectors
from digest.models import Category, Edition, FieldProposal, InstalledPart
from digest.packs.base import SINGLETON_KEY, PackContents
from digest.packs.components import PARTS
from digest.packs.loader import BLANK, bundled_pack_files, read_pack
from digest.packs.plan import PackImportPlan
from digest.stories.embedding_download import ready_model_key
from sources.catalog.importer import add_sources
from sources.models import Source

PACK_ID = "own-field"
FIELD_KEYWORDS, FIELD_PRECISION = 60, 0.9


@dataclass
class ChosenCategory:
    name: str
    name_zh: str
    description: str
    keywords: list[str]
    items: list[int]


@dataclass(frozen=True)
class FieldChoice:
    proposal: FieldProposal
    categories: Sequence[ChosenCategory]
    # The main articles of the stories that were left out.
    outside: Sequence[int]

    @property
    def inside(self) -> list[int]:
        return [item for category in self.categories for item in category.items]

    @cached_property
    def keywords(self) -> list[str]:
        """The field's keywords: the categories' own, and those that best tell its stories from the rest."""
        inside, outside = (
            [terms_of(each) for each in headlines_of(ids).values()] for ids in (self.inside, self.outside)
        )
        own = [word for category in self.categories for word in category.keywords]
        words = [*own, *telling_terms(inside, outside, FIELD_KEYWORDS, FIELD_PRECISION)]
        return list({word.casefold(): word for word in words or [each.name for each in self.categories]}.values())

    def category_minimum(self, edition: Edition) -> int:
        """The minimums must leave at least half of an issue to the best stories."""
        return min(edition.category_min, min(edition.max_size, sum(edition.places)) // (2 * len(self.categories)))

    def pack(self) -> PackContents:
        """The blank pack, with the general news pack's words for hard news and for comment."""
        pack, news = (read_pack(bundled_pack_files(name)) for name in (BLANK, "news"))
        description = self.proposal.description
        label = {"id": PACK_ID, "version": 1, "name": description[:80], "name_zh": ""}
        pack["pack"][SINGLETON_KEY] |= label | {"description": "", "description_zh": ""}
        words = {name: news["standard"][SINGLETON_KEY][name] for name in ("news_words", "chatter_words")}
        pack["standard"][SINGLETON_KEY] |= words | {"field": description, "keywords": self.keywords}
        pack["rules"], taken = news["rules"], set(Category.objects.values_list("slug", flat=True))
        for number, category in enumerate(self.categories, 1):
            # An old category's short name is not used again, because the archive's entries are under it.
            stem = slugify(category.name, allow_unicode=True)[:70] or "category"
            slug = next(each for each in chain([stem], (f"{stem}-{n}" for n in count(2))) if each not in taken)
            taken.add(slug)
            columns = {name: value for name, value in vars(category).items() if name != "items"}
            pack["categories"][slug] = PARTS["categories"].blank | columns | {"position": 10 * number}
        return pack


@editorial_transaction()
def ask_for_proposal(actor: Actor, description: str, sources: list[Source]) -> None:
    require_role(actor, Role.PUBLISHER)
    add_sources(sources)
    FieldProposal.objects.all().delete()
    FieldProposal.objects.create(description=description)
    wake("fetch")
    wake("field")


def save_field(actor: Actor, choice: FieldChoice) -> None:
    require_role(actor, Role.PUBLISHER)
    pack, weights = choice.pack(), _weights(choice)
    with editorial_transaction():
        if not FieldProposal.objects.filter(pk=choice.proposal.pk).delete()[0]:
            raise ActionRefused(_("Someone has saved or replaced this proposal meanwhile, so nothing was changed."))
        plan = PackImportPlan(pack, overwrite=("categories", "standard"))
        for edition in Edition.objects.filter(is_sample=False):
            if (minimum := choice.category_minimum(edition)) < with_filter_defaults(edition).category_min:
                plan.wanted["editions"][edition.slug] = plan.wanted["editions"][edition.slug] | {
                    "category_min": minimum
                }
        if errors := find_pack_errors(plan.now, plan.wanted):
            raise ActionRefused(" ".join(errors))
        apply_plan(actor, plan, SAVE_FIELD)
        if weights:
            InstalledPart.objects.create(name=FIELD_WEIGHTS, pack=ready_model_key(), content=weights)


def _weights(choice: FieldChoice) -> list[float]:
    """Empty without the embedding model, or if nothing was left out to learn from."""
    items, vectors = stored_vectors([*choice.inside, *choice.outside])
    in_field = np.isin(items, choice.inside)
    return fit_field_weights(vectors, in_field).round(3).tolist() if 0 < in_field.sum() < len(items) else []
