"""Template filters that are built in to every template."""

from django import template
from django.utils.safestring import SafeString, mark_safe

from aggregator.text import rich_text
from aggregator.text.messages import render_message

register = template.Library()
register.filter("say", render_message)


@register.filter
def markdown(source: str) -> SafeString:
    """An editor's Markdown as sanitised HTML."""
    return mark_safe(rich_text.to_html(source))
