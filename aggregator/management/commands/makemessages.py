from typing import Any

from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """Also extracts the strings passed to `stored_message`, and scans only the product's own folders."""

    xgettext_options = [*makemessages.Command.xgettext_options, "--keyword=stored_message"]

    def handle(self, *args: Any, **options: Any) -> Any:
        options["ignore_patterns"] += ["tests", "benchmarks", "data", "dist", "docs", "requirements*"]
        options["extensions"] = ["py", "html", "txt", "md", "xml"]
        return super().handle(*args, **options)
