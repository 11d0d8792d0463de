"""Withdraws the published entries, and drops the credits, that readers could not see because they were rejected.

The first release hid them each time that an issue was read. A rejection no longer changes a published issue, so they
would otherwise reappear. No notice is added, because readers see no change.
"""

from collections import defaultdict
from typing import Any

from django.db import migrations
from django.utils import timezone


def take_down_rejected(apps: Any, _editor: Any) -> None:
    entries = apps.get_model("digest", "Entry")
    articles = entries.items.through.objects.filter(
        entry__digest__state="published", entry__withdrawn_at=None, item__assessment__rejected=True
    )
    rejected: dict[int, set[str]] = defaultdict(set)
    for pk, url in articles.values_list("entry", "item__url"):
        rejected[pk].add(url)
    for pk, urls in rejected.items():
        entry = entries.objects.filter(pk=pk)
        links = entry.values_list("links", flat=True).get()
        if kept := [link for link in links if link["url"] not in urls]:
            entry.update(links=kept)
        elif links:
            entry.update(withdrawn_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("digest", "0012_category_scores")]
    operations = [migrations.RunPython(take_down_rejected, migrations.RunPython.noop)]
