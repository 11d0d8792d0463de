"""Turns a reference's picks into selection examples, with the stories that it did not print as the negative ones."""

import random
from collections.abc import Collection, Sequence
from datetime import datetime, time, timedelta

from django.db.models import QuerySet

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from aggregator.text.language import language_of
from digest.calibration.examples import MAX_EXAMPLES, copy_with_label, example_key, examples_from_items
from digest.calibration.story_features import draft_features
from digest.compose.send_times import days_covered
from digest.models import Choice, Digest, Example, Membership, Publication, ReferencePick, Skill, Story
from sources.models import ReferenceIssue

Result = ReferencePick.Result
# A random sample, because the best-ranked stories alone would teach that ranking well is a bad sign.
NEGATIVES_PER_ISSUE = 150
NEGATIVES_PER_OLD_PICK = 3
# The other half of what training reads is kept for editors' own decisions.
MAX_REFERENCE_EXAMPLES = MAX_EXAMPLES // 2
MIN_STORIES_FOR_OLD_PICKS = 100
OLD_PICKS_BATCH = 200


def learned_examples() -> QuerySet[Example]:
    return Example.objects.filter(reference_issue__isnull=False)


def forget_former_references() -> None:
    """Deletes the examples of sources that are no longer references. They are made again if one is marked again."""
    former = ReferencePick.objects.filter(taught=True, issue__source__is_reference=False)
    if former.exists():
        with editorial_transaction():
            Example.objects.filter(reference_issue__source__is_reference=False).delete()
            former.update(taught=False)


def teach_next(now: datetime) -> bool:
    """Makes the examples for one of our issues, once the reference's day is over. Returns whether any was due."""
    zone = Publication.current().zone
    midnight = datetime.combine(now.astimezone(zone).date(), time(), zone)
    due = ReferencePick.objects.filter(taught=False, issue__source__is_reference=True, issue__published_at__lt=midnight)
    decided = due.filter(result__in=[Result.PRINTED, Result.PASSED_OVER]).exclude(digest=None)
    if first := decided.select_related("digest__edition", "issue").order_by("digest__date").first():
        assert first.digest
        picks = list(decided.filter(digest=first.digest, issue__source=first.issue.source_id))
        _store(picks, _from_our_issue(first.digest, picks))
        return True
    old = list(due.filter(result=Result.NOT_COMPARED).select_related("issue").order_by("pk")[:OLD_PICKS_BATCH])
    if made := old and _from_old_picks(old):
        _store(old, made)
    return bool(made)


def _from_our_issue(ours: Digest, picks: Sequence[ReferencePick]) -> list[Example]:
    story_of = dict(Membership.objects.filter(item__in=[pick.item_id for pick in picks]).values_list("item", "story"))
    picked = {story_of[pick.item_id]: pick.issue_id for pick in picks if pick.item_id in story_of}
    since = ours.built_at - timedelta(days=days_covered(ours.edition, ours.date))
    others = sorted(
        _unpicked_stories().filter(first_seen_at__range=(since, ours.built_at)).values_list("pk", flat=True)
    )
    sample = random.Random(ours.pk).sample(others, min(len(others), NEGATIVES_PER_ISSUE))
    # Later picks add no second sample.
    own = learned_examples().filter(reference_issue__source=picks[0].issue.source_id)
    if own.filter(label=Choice.REJECT, facts__digest=ours.pk).exists():
        sample = []
    stories = {*picked, *sample} - _labelled_by_editors({*picked, *sample})
    leads = dict(Story.objects.filter(pk__in=stories).exclude(lead=None).values_list("lead", "pk"))
    features, made = draft_features(ours, stories), []
    for item, example in examples_from_items(leads).items():
        story = leads[item]
        facts = {"digest": ours.pk} | ({"features": features[story]} if story in features else {})
        # That a reference left a story out is weak evidence, and never outweighs a later decision of an editor's.
        label = Choice.SELECT if story in picked else Choice.REJECT
        made.append(copy_with_label(example, Skill.SELECTION, label, implied=story not in picked, **facts))
        # Without its article, the example does not keep the story from the clean-up.
        made[-1].item_id, made[-1].reference_issue_id = None, picked.get(story, picks[0].issue_id)
    return made


def _from_old_picks(picks: Sequence[ReferencePick]) -> list[Example]:
    """Picks from before we collected news have no stories, so their headlines are contrasted with recent ones."""
    language = language_of(" ".join(pick.title for pick in picks))
    recent = _unpicked_stories().filter(lead__language=language, entries=None).order_by("-first_seen_at")
    titles = list(recent.values_list("title", flat=True)[:MAX_REFERENCE_EXAMPLES])
    if len(titles) < MIN_STORIES_FOR_OLD_PICKS:
        return []
    known = set(Example.objects.filter(skill=Skill.SELECTION).values_list("key", flat=True))
    unused = sorted({title for title in titles if example_key(title) not in known})
    others = random.Random(picks[0].pk).sample(unused, min(len(unused), NEGATIVES_PER_OLD_PICK * len(picks)))
    labelled = [(pick.title, Choice.SELECT, pick.issue_id) for pick in picks]
    labelled += [(title, Choice.REJECT, picks[n % len(picks)].issue_id) for n, title in enumerate(others)]
    return [
        Example(
            skill=Skill.SELECTION, key=example_key(title), title=title, label=label, implied=True, reference_issue_id=pk
        )
        for title, label, pk in labelled
    ]


def _unpicked_stories() -> QuerySet[Story]:
    picked = Membership.objects.filter(item__in=ReferencePick.objects.values("item")).values("story")
    real = Story.objects.filter(is_sample=False, back_catalogue=False, is_roundup=False, merged_into=None)
    return real.exclude(pk__in=picked).exclude(lead=None)


def _labelled_by_editors(story_ids: Collection[int]) -> set[int]:
    own = Example.objects.filter(skill=Skill.SELECTION, item__membership__story__in=story_ids)
    return set(own.values_list("item__membership__story", flat=True))


@editorial_transaction()
def _store(picks: Sequence[ReferencePick], made: Sequence[Example]) -> None:
    ReferencePick.objects.filter(pk__in=[pick.pk for pick in picks]).update(taught=True)
    # An import may have been undone meanwhile.
    issues = set(ReferenceIssue.objects.filter(pk__in={pick.issue_id for pick in picks}).values_list("pk", flat=True))
    selected = [example.facts["story"] for example in made if example.label == Choice.SELECT and example.facts]
    # A newsletter often prints a story a day after it first left it out.
    learned_examples().filter(label=Choice.REJECT, facts__story__in=selected).delete()
    Example.objects.bulk_create([each for each in made if each.reference_issue_id in issues], batch_size=200)
    if (
        newest_dropped := learned_examples()
        .order_by("-pk")
        .values_list("pk", flat=True)[MAX_REFERENCE_EXAMPLES:]
        .first()
    ):
        learned_examples().filter(pk__lte=newest_dropped).delete()
    wake("learn")
