"""Lists the pages for sitemaps and IndexNow. The sample's pages are never included."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max, Q

from digest.models import Entry, Story
from digest.publication import querysets
from digest.publication.issues import issue_path

# Each sitemap holds a fixed range of ids, so that none has to count those before it.
IDS_PER_SITEMAP = 5000


@dataclass(frozen=True)
class SitemapUrl:
    path: str
    changed_at: datetime | None = None


def sitemap_count(kind: str) -> int:
    rows = Story.objects.all() if kind == "stories" else querysets.issues()
    last: int = rows.aggregate(last=Max("id"))["last"] or 0
    return -(-last // IDS_PER_SITEMAP)


def sitemap(kind: str, number: int) -> list[SitemapUrl]:
    """Return one sitemap's URLs. `kind` is "stories" or "issues", and numbers start at 1."""
    span = Q(pk__gt=(number - 1) * IDS_PER_SITEMAP, pk__lte=number * IDS_PER_SITEMAP)
    if kind == "stories":
        stories = querysets.stories().filter(span, is_sample=False).order_by("id")
        return [SitemapUrl(f"/stories/{pk}/", changed) for pk, changed in stories.values_list("id", "changed_at")]
    issues = (
        querysets.issues().filter(span, edition__is_sample=False).values_list("edition__slug", "date", "changed_at")
    )
    return [SitemapUrl(issue_path(slug, day), changed) for slug, day, changed in issues]


def paths_changed_since(moment: datetime) -> list[str]:
    """Return the issue and story paths of the entries published, corrected or withdrawn since `moment`."""
    news = Q(digest__published_at__gt=moment) | Q(corrections__made_at__gt=moment)
    entries = Entry.objects.filter(news, querysets.is_public_issue("digest__"), digest__edition__is_sample=False)
    rows = list(entries.values_list("digest__edition__slug", "digest__date", "story"))
    return sorted({issue_path(slug, day) for slug, day, _ in rows} | {f"/stories/{pk}/" for *_, pk in rows if pk})
