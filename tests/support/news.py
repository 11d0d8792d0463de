"""A small day of grouped stories, for tests of drafts."""

from django.utils import timezone

from digest.models import InstalledPart
from digest.ranking.weights import load_general_weights
from tests.support.rows import make_assessed, make_source, make_story

SUBJECTS = {
    "models": [
        "Heron model is released",
        "Weather network beats forecasts",
        "Tiny translator arrives",
        "Protein map grows",
    ],
    "apps": ["Phone assistant goes offline", "Glasses add captions", "Photo labels come in", "Mail sorter launches"],
    "funding": [
        "Chip maker raises money",
        "Cloud firm signs power deal",
        "Office suite buys startup",
        "Lab files to list",
    ],
}


def make_report(title, score=80, category="models", **fields):
    source = fields.pop("source", None) or make_source(last_success_at=timezone.now())
    text = f"This is what the source wrote under the headline {title}."
    return make_assessed(title, text, score, category, f"In short: {title}.", source=source, **fields)


def drop_pack_weights():
    """Install weights under which a story's points are its best article's score, with a little for coverage."""
    simple = {"base": 65, "article_score": 20, "sources": 16, "summary": 10, "other_language": -22, "follow_up": -8}
    simple |= {"age": -7, "papers": -60}
    general = load_general_weights()
    features = {name: simple.get(name, 0) - general.get(name, 0) for name in general | simple}
    InstalledPart.objects.filter(name="ranking").update(content=[["features", features]])


def make_news(**fields):
    """Scores fall in the order of SUBJECTS."""
    drop_pack_weights()
    titles = [(category, title) for category, some in SUBJECTS.items() for title in some]
    return [make_story(make_report(title, 95 - n, slug, **fields)) for n, (slug, title) in enumerate(titles)]
