"""Chooses the stories that missed an issue and that some readers get anyway, because they follow the subject."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from aggregator.text.normalize import fold
from digest.compose.candidates import CandidatePool
from digest.compose.edition_filter import EditionFilter
from digest.compose.entry_text import choose_entry_text
from digest.compose.types import Candidate, Pick
from digest.models import Edition, Origin, PersonalLink, Subscriber, Tag, Topic
from digest.publication.querysets import safe_external_url

TOPIC, COMPANY = "topic:", "company:"
LINKS_PER_READER = 3
# An editor reads the whole list before approving.
MAX_LINKS = 30
MAX_CANDIDATES = 300
# A reader who asked for a subject is served by a story that is a little weaker than the issue's.
BELOW_THE_FLOOR = 10


def subject_choices() -> dict[str, str]:
    """What readers can follow, by the key that `Subscriber.follows` holds."""
    topics = {f"{TOPIC}{topic.slug}": str(topic) for topic in Topic.objects.all()}
    return topics | {f"{COMPANY}{tag.name}": str(tag) for tag in Tag.objects.filter(kind=Tag.Kind.COMPANY)}


def current_keys(follows: Iterable[str]) -> list[str]:
    """A company that has been renamed or merged keeps its old name as an alias."""
    companies = Tag.objects.filter(kind=Tag.Kind.COMPANY)
    names = {fold(f"{COMPANY}{name}"): f"{COMPANY}{tag.name}" for tag in companies for name in tag.spellings}
    names |= {fold(f"{COMPANY}{tag.name}"): f"{COMPANY}{tag.name}" for tag in companies}
    return [names.get(fold(key), key) for key in follows]


def _followed(edition: Edition) -> list[str]:
    """The most followed first."""
    readers = edition.subscribers.filter(state=Subscriber.State.ACTIVE).exclude(follows=[])
    counts = Counter(key for follows in readers.values_list("follows", flat=True).iterator() for key in follows)
    return [key for key, _count in counts.most_common()]


def _about(subject: str, stories: Sequence[int]) -> list[int]:
    name = subject.partition(":")[2]
    subject_filter = EditionFilter(Edition(topics=name) if subject.startswith(TOPIC) else Edition(tags=name))
    inside = subject_filter.load(stories)
    return [story for story in stories if story in inside and not subject_filter.only_mentions_subject(story)]


def choose_personal_links(
    pool: CandidatePool, candidates: Sequence[Candidate], picks: Sequence[Pick]
) -> list[PersonalLink]:
    """Unsaved, best first. Only today's stories are used, so that no reader gets one on two days."""
    if not (followed := _followed(pool.digest.edition)):
        return []
    drafted, lowest = {pick.candidate.story for pick in picks}, pool.limits.floor - BELOW_THE_FLOOR
    usable = [c for c in candidates if c.native and not (c.barred or c.reserve) and c.points >= lowest]
    usable = [c for c in usable if c.story not in drafted and not c.twins & drafted]
    best = [each.story for each in sorted(usable, key=lambda c: (-c.points, c.story))[:MAX_CANDIDATES]]
    about = {subject: _about(subject, best) for subject in followed}
    subjects = defaultdict(list)
    for subject, stories in about.items():
        for story in stories:
            subjects[story].append(subject)
    # Every subject gets its first link before any gets a second.
    in_turn = (stories[place] for place in range(LINKS_PER_READER) for stories in about.values() if stories[place:])
    chosen = list(dict.fromkeys(in_turn))[:MAX_LINKS]
    links = (_link(pool, story, subjects[story]) for story in best if story in chosen)
    return [link for link in links if link.url]


def _link(pool: CandidatePool, story: int, subjects: list[str]) -> PersonalLink:
    data = pool.dossiers[story]
    main, text = data.reports[0], choose_entry_text(data, data.reports[0], pool.language)
    # These links have no room to say that a model wrote the headline.
    title = main.headline if text.origin == Origin.MODEL and main.language == pool.language else text.title
    url = safe_external_url(main.url)
    return PersonalLink(
        digest=pool.digest, item_id=main.id, title=title, url=url, source=main.outlet[:200], subjects=subjects
    )
