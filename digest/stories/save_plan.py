"""Saves a grouping plan to the database: stories, memberships, related stories and reviews."""

from collections import Counter
from collections.abc import Mapping

from django.db.models import Q
from django.utils import timezone

from aggregator.text.messages import StoredMessage
from digest.models import Decision, Doubt, Membership, Relation, Signature, Story
from digest.stories import explanations, follow_ups
from digest.stories.clustering import feature_store
from digest.stories.clustering.agglomerate import Cluster
from digest.stories.clustering.documents import ArticleInput
from digest.stories.clustering.plan import GroupingPlan
from digest.stories.denormalize import refresh_stories

MEMBERSHIP_COLUMNS = ["story", "duplicate_of", "evidence", "tie", "headline", "provisional", "unsettled"]
MEMBERSHIP_COLUMNS += ["matches", "credit"]


def explain_plan(
    plan: GroupingPlan, articles: Mapping[int, ArticleInput], arriving: bool
) -> dict[int, list[StoredMessage]]:
    """The explanation for each item that is new or whose story changed.

    It can run outside the transaction, so that it does not block other writers.
    """
    as_they_were = {group.members for group in plan.standing.groups.values() if not arriving}
    changed = (cluster.members for cluster in plan.clusters if frozenset(cluster.members) not in as_they_were)
    wanted = plan.active.intersection(member for members in changed for member in members)
    reasons = {member: link for member, link in plan.reasons().items() if member in wanted}
    cited = {member for link in reasons.values() for member in (link.one, link.other)}
    known, lexicon = feature_store.load_articles(cited - articles.keys()) | dict(articles), feature_store.load_lexicon()
    alone = (member for member in wanted if len(plan.home[member].members) == 1)
    notes = {member: explanations.explain_ungrouped(plan.window.reports[member]) for member in alone}
    for member, link in reasons.items():
        other = link.one + link.other - member
        embedded = all(plan.window.reports[each].vectors for each in (member, other))
        if member in known and other in known:
            notes[member] = explanations.explain_grouped(known[member], known[other], link, embedded, lexicon)
    return notes


def apply_plan(
    plan: GroupingPlan,
    articles: Mapping[int, ArticleInput],
    notes: Mapping[int, list[StoredMessage]],
    is_sample: bool,
    arriving: bool,
) -> None:
    """Call inside the transaction that confirmed that the plan's `standing` is still current."""
    story_of = plan.inherited_story_ids()
    founded = [cluster for cluster in plan.clusters if cluster not in story_of]
    stories = Story.objects.bulk_create(Story(is_sample=is_sample) for _ in founded)
    story_of |= {cluster: story.pk for cluster, story in zip(founded, stories, strict=True)}

    groups = plan.standing.groups
    touched = {c for c, story in story_of.items() if story not in groups or groups[story].members != set(c.members)}
    touched |= {plan.home[member] for member in plan.active}
    members = _build_memberships(plan, {cluster: story_of[cluster] for cluster in touched})
    ties = {item: round(link.chance, 2) for item, link in plan.reasons().items()}
    for member in (members[item] for item in plan.active):
        member.provisional, member.unsettled, member.headline = False, arriving, articles[member.item_id].headline
        if not member.locked:
            member.evidence, member.tie = notes.get(member.item_id, member.evidence), ties.get(member.item_id, 1)
    _update_matches(plan, members)
    Membership.objects.bulk_create(
        members.values(), update_conflicts=True, update_fields=MEMBERSHIP_COLUMNS, unique_fields=["item"]
    )

    emptied = groups.keys() - story_of.values()
    for story in emptied:
        successor = story_of[Counter(map(plan.home.__getitem__, groups[story].members)).most_common(1)[0][0]]
        # Its mentions are not in the plan.
        Membership.objects.filter(story=story).update(story=successor)
        follow_ups.redirect_merged_story(story, successor)
    refresh_stories([*emptied, *(story_of[cluster] for cluster in touched)])
    _save_relations(plan, story_of, [story_of[cluster] for cluster in touched if plan.active >= set(cluster.members)])
    if not is_sample:
        _save_reviews(plan, story_of)


def _build_memberships(plan: GroupingPlan, story_of: Mapping[Cluster, int]) -> dict[int, Membership]:
    """Builds the memberships of these clusters, each with its story and, for a duplicate, its original."""
    places = {item: story for cluster, story in story_of.items() for item in cluster.members}
    stored = Membership.objects.in_bulk(places)
    members = {item: stored.get(item) or Membership(item_id=item) for item in places}
    copies = {item: {item} for item in places}
    compared = {m for m in stored.values() if m.item_id in plan.active and m.duplicate_of_id in plan.window.reports}
    kept = [(m.item_id, m.duplicate_of_id) for m in stored.values() if m.locked or m not in compared]
    for one, other in (*kept, *plan.copies()):
        if other and places.get(one) == places.get(other) is not None and copies[one] is not copies[other]:
            same = copies[one] | copies[other]
            copies |= dict.fromkeys(same, same)
    for item, member in members.items():
        # `refresh_stories` chooses the original among duplicates. This only keeps its previous choice, if there was
        # one.
        first = min(
            copies[item], key=lambda each: (each not in stored or stored[each].duplicate_of_id is not None, each)
        )
        if item in stored and member.story_id != places[item]:
            member.credit = ""  # The decision was about the story that it has left.
        member.story_id, member.duplicate_of_id = places[item], None if first == item else first
    return members


def _update_matches(plan: GroupingPlan, members: Mapping[int, Membership]) -> None:
    """Stores the scores of the pairs within each story. Pairs that were not compared again keep their scores."""
    for item, member in members.items():
        if item in plan.active or member.matches is not None:
            member.matches = {
                other: probability
                for other, probability in (member.matches or {}).items()
                if plan.home.get(int(other)) is plan.home[item] and not {item, int(other)} <= plan.active
            }
    for link in plan.links:
        if link.one in members and plan.home[link.one] is plan.home[link.other]:
            for item, other in ((link.one, link.other), (link.other, link.one)):
                if (matches := members[item].matches) is not None:
                    matches[str(other)] = round(link.chance, 2)


def _save_relations(plan: GroupingPlan, story_of: Mapping[Cluster, int], renewed: list[int]) -> None:
    """Saves follow-ups and related stories.

    Those of the `renewed` stories are replaced, since all their members have just been compared.
    """
    follows = {story_of[later]: story_of[earlier] for later, earlier in plan.follow_ups().items()}
    unlocked = Story.objects.filter(follows_locked=False)
    unfounded = unlocked.filter(pk__in=renewed, follows__isnull=False).exclude(pk__in=follows)
    unfounded.update(follows=None, changed_at=timezone.now())
    for later in unlocked.filter(Q(follows=None) | Q(pk__in=renewed), pk__in=follows).values_list("pk", flat=True):
        follow_ups.set_follow_up(later, follows[later])

    Relation.objects.filter(Q(story__in=renewed) | Q(other__in=renewed)).delete()
    relations = [
        Relation(story_id=story_of[one], other_id=story_of[other], closeness=round(closeness, 3), near_miss=near_miss)
        for pair, (closeness, near_miss) in plan.relations().items()
        for one, other in (pair, pair[::-1])
    ]
    # Existing relations are kept, so that a new, less similar item does not weaken them.
    Relation.objects.bulk_create([each for each in relations if not each.near_miss], ignore_conflicts=True)
    Relation.objects.bulk_create(
        [each for each in relations if each.near_miss],
        update_conflicts=True,
        update_fields=["near_miss"],
        unique_fields=["story", "other"],
    )


def _save_reviews(plan: GroupingPlan, story_of: Mapping[Cluster, int]) -> None:
    """Keeps at most one open review for each pair of stories, and none for stories that could not be published."""
    meetings, new_ids = plan.doubts(), _list_items_since_manual_regrouping(plan)
    involved = {story_of[plan.home[side.members[0]]] for meeting in meetings for side in (meeting.small, meeting.large)}
    printable = Story.objects.filter(pk__in=involved, back_catalogue=False, withdrawn_at=None).exclude(leads={})
    scores = dict(printable.values_list("pk", "score"))
    doubts = {}
    for meeting in meetings:
        pair = sorted((meeting.strongest.one, meeting.strongest.other), key=lambda item: plan.window.reports[item].hour)
        stories = frozenset(story_of[plan.home[item]] for item in pair)
        if stories <= scores.keys():
            weight = min(scores[story] for story in stories)
            doubts[stories] = Doubt(first_id=pair[0], second_id=pair[1], chance=round(meeting.chance, 3), weight=weight)
    stale = []
    asked = Doubt.objects.filter(first__in=plan.home)
    for pk, first, second, answer, model_answer in asked.values_list("pk", "first", "second", "answer", "model_answer"):
        if second in plan.home:
            again = doubts.pop(frozenset(story_of[plan.home[item]] for item in (first, second)), None)
            if not (again or answer or model_answer) and {first, second} <= plan.active and {first, second} & new_ids:
                stale.append(pk)
    Doubt.objects.filter(pk__in=stale).delete()
    raised = [doubt for doubt in doubts.values() if {doubt.first_id, doubt.second_id} & new_ids]
    Doubt.objects.bulk_create(raised, ignore_conflicts=True)


def _list_items_since_manual_regrouping(plan: GroupingPlan) -> set[int]:
    """Return the items of `plan` whose features were stored after an editor's last decision about a story.

    That decision and its undo score the older items again, with today's term weights. Reviews between those items are
    neither raised nor deleted, so that an undo restores the queue exactly.
    """
    decided_at = Decision.objects.filter(target_type=Story._meta.label_lower).values_list("made_at", flat=True).first()
    if not decided_at:
        return set(plan.home)
    return set(Signature.objects.filter(seen_at__gt=decided_at, pk__in=plan.active).values_list("pk", flat=True))
