"""Filters for the readers' pages."""

from django import template
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from aggregator.text.language import active_language, length_in_words
from digest.publication.follow_ups import get_genre_label
from digest.web import dates
from digest.web.locale import site_for_request
from digest.web.masthead import Masthead, masthead_for
from digest.web.theme import custom_css_version

register = template.Library()
for _filter in (dates.long_date, dates.short_date, dates.month_name, dates.clock):
    register.filter(_filter)
register.filter("genre_label", get_genre_label)
register.simple_tag(custom_css_version)


@register.filter
def html_language(language: str) -> str:
    return "zh-Hans" if language == "zh" else language


@register.filter
def language_name(language: str) -> str:
    names = {"en": _("In English"), "zh": _("In Chinese"), "ja": _("In Japanese"), "ko": _("In Korean")}
    return names.get(language) or _("In other languages")


@register.filter
def independent_sources(count: int) -> str:
    # A story with only reprints counts no independent sources, but somebody reported it.
    count = max(1, count)
    return ngettext("%(count)s independent source", "%(count)s independent sources", count) % {"count": count}


@register.filter
def is_long(headline: str) -> bool:
    """Whether a headline is too long for the largest font size."""
    return length_in_words(headline) > 16


@register.simple_tag
def get_feed_query(request: HttpRequest) -> str:
    """Return the query that gives a feed the page's language. A feed reader sends no cookie."""
    return "" if active_language() == site_for_request(request).language else f"?lang={active_language()}"


@register.simple_tag
def masthead_links(request: HttpRequest) -> Masthead:
    """An error page may be rendered without a request."""
    return masthead_for(request) if request else Masthead()
