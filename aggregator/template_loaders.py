"""A template loader that resolves the name of a block template to a partial."""

import re
from typing import Any

from django.template import Origin, TemplateDoesNotExist
from django.template.loaders import base

_BLOCK_TEMPLATE_NAME = re.compile(r"blocks/(?P<outlet>\w+)/(?P<kind>\w+)\.(?P<extension>\w+)")


class BlockPartialLoader(base.Loader):
    """Loads `blocks/mail/story.html` as `blocks/mail.html#story`.

    It comes after the file loaders, so an operator can override one partial with a file of that name.
    """

    def get_template(self, template_name: str, skip: list[Origin] | None = None) -> Any:
        if not (match := _BLOCK_TEMPLATE_NAME.fullmatch(template_name)):
            raise TemplateDoesNotExist(template_name)
        return self.engine.get_template(match.expand(r"blocks/\g<outlet>.\g<extension>#\g<kind>"))
