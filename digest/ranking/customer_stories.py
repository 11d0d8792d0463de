"""Recognizes a company's story about one of its customers, which editors seldom print. Pure."""

import re

from digest.stories.headlines import MAX_HEADLINE_CHARS
from digest.stories.post_headlines import get_author_name

_CUSTOMER_TITLE = re.compile(
    r"""^How\ (?!to\b|we\b|I\b) | ^[A-Z\d][\w&.’']*\ (?:[A-Z&][\w&.]*\ ){0,3}[a-z]+\ .*\b(?:with|using)\ [A-Z]
      | 客户(?:案例|故事)|如何(?:用|借助|利用)""",
    re.VERBOSE,
)
# A name as the subject of a headline in sentence case: "Acme Shipping halves", "Acme’s engineers" or "Acme and".
_NAMED_SUBJECT = re.compile(
    r"(?!The |An? |Our |Wh[a-z]+ )(?![a-zA-Z]+ing )(?:[A-Z][\w&.]*+ ?){1,4}(?:[’']s |(?<= )(?:and|is|[a-z]+[^s]s) )"
)
_CUSTOMER_TEXT = re.compile(r"^(?:With|Using) [A-Z][^,]{2,40},|^(?:[\w&.’';-]+ ){1,5}(?:uses?|used|is using) [A-Z]")


def is_customer_story(title: str, text: str, feed_name: str, known_names: tuple[str, ...]) -> bool:
    """Return whether an item in a company's own feed tells how someone else uses its product.

    `known_names` has the field's companies and their products, in lower case and without spaces.
    """
    title, company = title[:MAX_HEADLINE_CHARS], get_author_name(feed_name).partition(" ")[0]
    if company in title.split()[:2] or title.startswith(("Introducing", "Announcing")):
        return False
    is_known = "".join(title.casefold().split()).startswith(known_names)
    # A first word that the text has in lower case is not a name.
    is_name = bool(_NAMED_SUBJECT.match(title)) and not is_known and title.split()[0].casefold() not in text
    return bool(
        is_name or _CUSTOMER_TITLE.search(title) or (_CUSTOMER_TEXT.match(text) and not text.startswith(company))
    )
