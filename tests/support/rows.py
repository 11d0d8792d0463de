"""Rows as the pipeline would leave them, for tests of what comes after."""

from itertools import count

from django.utils import timezone

from aggregator.text.language import language_of
from digest.models import Assessment, Category, Digest, Edition, Entry, Membership, Story
from sources.models import Body, Item, Sighting, Source, Stage

numbers = count(1)


def make_source(**fields):
    number = next(numbers)
    return Source.objects.create(**{"url": f"http://outlet{number}.example/feed", "name": f"Outlet {number}"} | fields)


def make_item(title=None, text="", source=None, **fields):
    number, source = next(numbers), source or make_source()
    title = f"Report number {number}" if title is None else title
    defaults = {
        "key": str(number),
        "url": source.url.replace("/feed", f"/{number}"),
        "language": language_of(title),
        "lead": text[:300],
        "text_length": len(text),
        "published_at": fields.get("news_at", timezone.now()),
        "stage": Stage.READ,
    }
    item = Item.objects.create(source=source, title=title, **defaults | fields)
    Body.objects.create(item=item, text=text)
    Sighting.objects.create(item=item, source=source, first_seen_at=item.first_seen_at)
    return item


def make_assessed(title=None, text="", score=70, category="models", summary="", **fields):
    item = make_item(title, text, **{"stage": Stage.ASSESSED} | fields)
    category = Category.objects.get(slug=category)
    Assessment.objects.create(
        item=item,
        news_at=item.news_at,
        score=score,
        rules_score=score,
        selected=score >= 65,
        relevance=1,
        category=category,
        rules_category=category,
        summary=summary,
    )
    return item


def make_story(*items, **fields):
    """A story of these assessed items, with the first as its main report."""
    items = items or [make_assessed()]
    lead = items[0]
    defaults = {
        "title": lead.title,
        "lead": lead,
        "leads": {item.language: [i.pk for i in items if i.language == item.language] for item in items},
        "category": lead.assessment.category,
        "score": max(item.assessment.score for item in items),
        "selected": any(item.assessment.selected for item in items),
        "size": len(items),
        "voices": len({item.source_id for item in items}),
        "all_voices": len({item.source_id for item in items}),
        "first_seen_at": min(item.first_seen_at for item in items),
        "news_at": min(item.news_at for item in items),
    }
    story = Story.objects.create(**defaults | fields)
    Membership.objects.bulk_create(Membership(item=item, story=story, headline=item.title) for item in items)
    Item.objects.filter(membership__story=story).update(stage=Stage.GROUPED)
    return story


def make_issue(stories=None, edition=None, state=Digest.State.PUBLISHED, top=2, **fields):
    """An issue with these stories in order, or with six new ones."""
    if stories is None:
        slugs = ["models", "apps", "models", "apps", "funding", "guides"]
        stories = [make_story(make_assessed(category=slug, summary="What happened, in a sentence.")) for slug in slugs]
    published_at = timezone.now() if state == Digest.State.PUBLISHED else None
    defaults = {"date": timezone.now().date(), "published_at": published_at}
    digest = Digest.objects.create(edition=edition or Edition.main(), state=state, **defaults | fields)
    for position, story in enumerate(stories):
        items = list(Item.objects.filter(membership__story=story).order_by("id"))
        entry = digest.entries.create(
            story=story,
            lead=story.lead,
            section=Entry.Section.TOP if position < top else Entry.Section.MAIN,
            position=position,
            category=story.category,
            title=story.title,
            summary=story.lead.assessment.summary,
            language=story.lead.language,
            links=[{"source": str(i.source), "url": i.url, "title": i.title, "language": i.language} for i in items],
            source_url=story.lead.source.url,
        )
        entry.items.set(items)
    return digest
