"""Drafts an issue from the accepted stories, without saving anything."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from django.utils import timezone
from django.utils.translation import gettext as _

from digest.assess.keyword_classifier import KeywordClassifier
from digest.compose.candidates import CandidatePool
from digest.compose.selection import select_stories
from digest.compose.story_data import StoryData, StoryItem
from digest.compose.types import CategoryLimit
from digest.field.choice import FieldChoice
from digest.models import Assessment, Digest, Edition, Membership, Standard
from digest.packs.base import SINGLETON_KEY
from digest.packs.taxonomy import ScoringSettingsPart
from digest.ranking.heuristic import rescore_factors
from digest.ranking.ranker import ArticleScore
from digest.ranking.weights import Weights


class _NewFieldPool(CandidatePool):
    """Ranks with the new field's settings, and with nothing that was learned for the old one."""

    def __init__(self, standard: Standard) -> None:
        super().__init__(Digest(edition=Edition.main(), date=timezone.localdate()), rank_afresh=True)
        self.standard, self.ranker.field, self.ranker.learned = standard, Weights(), Weights()

    def _load_ranking(self, stories: Collection[StoryData]) -> None:
        super()._load_ranking(stories)
        classifier = KeywordClassifier(self.standard)
        rows = Assessment.objects.filter(item__membership__story__in=[each.story.pk for each in stories])
        for pk, factors, title, boost in rows.values_list("pk", "factors", "item__title", "item__boost"):
            # The publisher has said that it is in the field.
            reading = replace(classifier.read(title, ""), field_in_headline=[self.standard.field])
            own = [factor for factor in factors if factor["name"] != "meaning"]
            self.ranker.scores[pk] = ArticleScore(rescore_factors(own, self.standard, reading, boost))


def preview_draft(choice: FieldChoice) -> dict[str, list[StoryItem]]:
    """The main articles of each section. Raises InfeasibleDraft."""
    pool = _NewFieldPool(Standard(**ScoringSettingsPart().columns(choice.pack()["standard"][SINGLETON_KEY])))
    numbers = {item: number for number, category in enumerate(choice.categories) for item in category.items}
    stories = {
        story: numbers[item] for item, story in Membership.objects.filter(item__in=numbers).values_list("item", "story")
    }
    pool.load(pool.stories().filter(pk__in=stories))
    edition = pool.digest.edition
    limit = (choice.category_minimum(edition), edition.category_max)
    quotas = {number: CategoryLimit(category.name, *limit) for number, category in enumerate(choice.categories)}
    candidates = [replace(each, category=stories[each.story]) for each in pool.gather_events()]
    sections = defaultdict(list)
    picks = select_stories(candidates, replace(pool.limits, quotas=quotas)).picks
    for pick in sorted(picks, key=lambda each: -1 if each.top else each.candidate.category):
        data = pool.dossiers[pick.candidate.story]
        name = _("Top stories") if pick.top else quotas[pick.candidate.category].name
        sections[name].append(data.report(pick.lead.item) or data.reports[0])
    return dict(sections)
