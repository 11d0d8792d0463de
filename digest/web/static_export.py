"""Exports the archive as a static site that any web server, or a browser alone, can show."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import lxml.html
from django.contrib.staticfiles import finders
from django.core.management import CommandError
from django.http import HttpRequest
from django.urls import resolve
from django.utils import timezone
from django.utils.translation import gettext as _

from digest.models import MAIN_EDITION
from digest.publication import archive
from digest.publication.editions import EditionRecord, public_editions
from digest.publication.issues import published_issue
from digest.publication.site import Site, current_site
from digest.publication.stories import stories_by_id
from digest.publication.taxonomy import Taxonomy
from digest.web.issues import markdown_path
from digest.web.locale import get_front_edition, use_edition

# Lists the files that the last export wrote, so that the next deletes only those that have since been withdrawn.
MANIFEST = ".copydesk-site"


class _Page(NamedTuple):
    path: str
    # The edition that it is rendered for. None for the front edition, and for a file that is not a page.
    edition: EditionRecord | None = None

    @property
    def output_path(self) -> str:
        """A static site has no cookie, so an edition has its own copy of each shared page, below its own path."""
        prefix = self.edition.path if self.edition else "/"
        return self.path if self.path.startswith(prefix) else prefix + self.path[1:]

    @property
    def file(self) -> str:
        return self.output_path[1:] + ("index.html" if self.path.endswith("/") else "")


def write_site(folder: Path, report: Callable[[int, int], None]) -> int:
    """Returns how many files it wrote."""
    manifest = folder / MANIFEST
    if folder.exists() and not manifest.exists() and any(folder.iterdir()):
        raise CommandError(_("%(folder)s holds other files. Name a new or empty folder.") % {"folder": folder})
    folder.mkdir(parents=True, exist_ok=True)
    # The command has required --allow-private for a private site.
    site = replace(current_site(), private=False)
    pages = dict.fromkeys(_list_pages(site))
    files = {page.file for page in pages}
    earlier = set(manifest.read_text("utf-8").splitlines()) if manifest.exists() else set()
    for name in earlier - files:
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    manifest.write_text("\n".join(sorted(files)), "utf-8")
    with timezone.override(site.zone):
        for done, page in enumerate(pages, 1):
            content, target = _content(page, site), folder / page.file
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(_relinked(content, page, files) if page.path.endswith("/") else content)
            report(done, len(pages))
    return len(pages)


def _list_pages(site: Site) -> Iterator[_Page]:
    paths = ["/", "/archive/", "/about/", "/feeds/issues.xml", "/static/site/site.css"]
    paths += [site.theme_stylesheet, site.theme_path]
    paths += ["/logo.png", "/logo-light.png", "/logo-dark.png"] if site.logo_path else ["/static/desk/icon.svg"]
    yield from map(_Page, [*paths, *(f"/archive/{month:%Y-%m}/" for month in archive.months())])
    editions = public_editions()
    others = {slug: each for slug, each in editions.items() if slug != MAIN_EDITION and len(editions) > 1}
    for slug, edition in editions.items() if others else ():
        months = (f"{edition.archive_path}{month:%Y-%m}/" for month in archive.months(slug))
        yield from (_Page(path, others.get(slug)) for path in (edition.path, edition.archive_path, "/about/", *months))
        yield _Page(edition.feed_path)
    cursor = None
    while cursor != "":
        page = archive.back_issues(cursor or "", 100)
        cursor = page.next
        for issue in filter(None, (published_issue(each.edition_slug, each.date) for each in page.rows)):
            own_edition = others.get(issue.edition_slug)
            yield from (
                _Page(issue.path, own_edition),
                _Page(markdown_path(issue.path)),
                _Page(f"{issue.path}share.png"),
            )
            yield from (_Page(block.image.path) for block in issue.blocks if block.image)
            for story in stories_by_id([entry.story_id for entry in issue.entries if entry.story_id], Taxonomy()):
                yield from (_Page(story.path), _Page(story.path, own_edition))


def _content(page: _Page, site: Site) -> bytes:
    if (path := page.path).startswith("/static/"):
        return Path(str(finders.find(path.removeprefix("/static/")))).read_bytes()
    request, match = HttpRequest(), resolve(path)
    request.method, request.path = "GET", path
    vars(request)["site"] = site
    edition = (page.edition or get_front_edition(request)) if path.endswith("/") else None
    with use_edition(request, (edition or site).language, edition.slug if edition else ""):
        response = match.func(request, **match.kwargs)
    if response.status_code != 200:
        raise CommandError(_("%(path)s changed during the export. Run it again.") % {"path": path})
    return bytes(response.content)


def _relinked(content: bytes, page: _Page, files: set[str]) -> bytes:
    """Make links relative. Links to pages that need the server are removed, or left as plain words in running text."""
    document = lxml.html.document_fromstring(content.decode())
    dark_logos = [(element, "srcset", element.get("srcset"), 0) for element in document.iter("source")]
    for element, attribute, link, _position in [*document.iterlinks(), *dark_logos]:
        if not link.startswith("/"):
            continue
        path = urlsplit(link).path
        copies = (_Page(path, page.edition if path.startswith(("/stories/", "/about/")) else None), _Page(path))
        if target := next((each.file for each in copies if each.file in files), None):
            element.set(attribute, posixpath.relpath(f"/{target}", page.output_path))
        elif element.tag != "a" or element.getparent().tag == "nav" or {"more", "button"} & set(element.classes):
            element.drop_tree()
        else:
            del element.attrib[attribute]
    for invitation in document.find_class("invitation"):
        invitation.drop_tree()
    return bytes(lxml.html.tostring(document, doctype="<!doctype html>", encoding="utf-8"))
