"""An edition's house style: the publisher's description, and examples of what its editors have written."""

from typing import Any

from digest.llm.prompt_input import build_prompt_input
from digest.models import Edition, Entry, Origin
from sources.models import ReferenceIssue

MAX_REWRITES, MAX_BACK_ISSUES, MAX_HEADLINES, MAX_EXAMPLE_CHARS = 3, 5, 6, 400


def load_house_style(edition: Edition) -> dict[str, Any]:
    """Return the non-empty ones of "description", "entries_by_our_editors" and "headlines_from_back_issues"."""
    entries = Entry.objects.filter(
        digest__edition=edition, origin=Origin.EDITOR, language=edition.language, withdrawn_at=None
    )
    rewrites = entries.exclude(summary="").order_by("-digest__date", "position").values_list("title", "summary")
    issues = ReferenceIssue.objects.filter(source__name=edition.back_issues).exclude(source__name="")
    links = issues.order_by("-published_at", "pk").values_list("links", flat=True)[:MAX_BACK_ISSUES]
    headlines = (build_prompt_input(link["title"], "").headline for issue in links for link in issue)
    style = {
        "description": edition.house_style,
        "entries_by_our_editors": [
            build_prompt_input(title, summary, MAX_EXAMPLE_CHARS).shown() for title, summary in rewrites[:MAX_REWRITES]
        ],
        "headlines_from_back_issues": list(filter(None, headlines))[:MAX_HEADLINES],
    }
    return {name: value for name, value in style.items() if value}
