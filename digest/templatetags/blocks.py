"""Filters for the templates that print an issue's blocks."""

from django import template

from digest.publication.blocks import BlockRecord, SectionRecord

register = template.Library()


@register.filter
def template_for(block: BlockRecord, outlet: str) -> str:
    """`outlet` is "page", "mail", "text" or "feed"."""
    return f"blocks/{outlet}/{block.kind}.{'txt' if outlet == 'text' else 'html'}"


@register.filter
def starts_with(section: SectionRecord, block: BlockRecord) -> bool:
    return section.blocks[0] is block
