"""Draws a whole issue as one tall image, for sharing where links and HTML do not go."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

from django.utils.translation import gettext as _
from PIL import Image, ImageDraw
lazy import segno

from aggregator.text import rich_text
from aggregator.text.rich_text import Span
from digest.images.logo import logo_for
from digest.models import Block, Origin
from digest.publication.blocks import STORY, BlockRecord
from digest.publication.colours import LIGHT_BACKGROUND, readable_colour
from digest.publication.images import ImageRecord, stored_jpeg
from digest.publication.issues import IssueRecord
from digest.publication.site import Site, logo
from digest.web.dates import long_date, short_date
from digest.web.fonts import Face, font_for, wrap_spans
from digest.web.meta_tags import absolute_url

WIDTH, MARGIN = 1080, 64
COLUMN = WIDTH - 2 * MARGIN
# Blocks that would end below this are left out. An image of this height takes 100 MB to draw.
MAX_HEIGHT = 24_000
INK, SOFT, FAINT = "#1c1a17", "#3f3c37", "#69635a"
# Each theme's background and the typeface of its headlines.
THEMES: dict[str, tuple[str, Face]] = {
    "newspaper": ("#fbf8f2", "serif bold"),
    "plain": ("#ffffff", "bold"),
    "cards": ("#f4f5f7", "bold"),
}


class NoChineseFont(Exception):
    pass


@dataclass
class _Column:
    """Lays things out from the top down. They are drawn later, once the height is known."""

    steps: list[Callable[[Image.Image], object]]
    accent: str
    headline_face: Face
    y: int = 0

    def paragraph(self, spans: list[Span], size: int, colour: str, face: Face = "regular", left: int = MARGIN) -> None:
        whole = "".join(span.text for span in spans)
        regular, bold = font_for(whole, size, face), font_for(whole, size, "bold")
        if not (regular and bold):
            raise NoChineseFont
        leading = round(size * (1.55 if face == "regular" else 1.35))
        for line in wrap_spans(spans, regular, bold, WIDTH - MARGIN - left):
            x, baseline = float(left), self.y + (leading + size * 0.7) / 2
            for span in line:
                font = bold if span.bold else regular
                self.draw("text", (x, baseline), span.text, INK if span.bold else colour, font, "ls")
                x += font.getlength(span.text)
            self.y += leading

    def text(self, text: str, size: int, colour: str, face: Face = "regular", above: int = 0) -> None:
        if text := " ".join(text.split()):
            self.y += above
            self.paragraph([Span(text)], size, colour, face)

    def draw(self, shape: str, *arguments: object) -> None:
        self.steps.append(lambda image: getattr(ImageDraw.Draw(image), shape)(*arguments))

    def rule(self, height: int, colour: str, above: int) -> None:
        self.draw("rectangle", (MARGIN, self.y + above, WIDTH - MARGIN, self.y + above + height - 1), colour)
        self.y += above + height

    def picture(self, content: bytes, size: tuple[int, int], above: int) -> None:
        top = self.y + above

        def paste(image: Image.Image) -> None:
            resized = Image.open(BytesIO(content)).convert("RGBA").resize(size)
            image.paste(resized, (MARGIN, top), resized)

        self.steps.append(paste)
        self.y = top + size[1]


def render_long_image(issue: IssueRecord, site: Site) -> bytes:
    """A PNG in the active language. Raises NoChineseFont."""
    background, face = THEMES[site.theme]
    column = _Column([], readable_colour(site.accent, LIGHT_BACKGROUND), face)
    _header(column, issue, site)
    for block in issue.blocks:
        steps, y = len(column.steps), column.y
        _block(column, block)
        if column.y > MAX_HEIGHT:
            column.steps, column.y = column.steps[:steps], y
            column.text(_("The rest of this issue is on the web."), 36, column.accent, "bold", 48)
            break
    for notice in issue.notices:
        column.text(f"{_('Correction')} · {short_date(notice.issue_date)}: {notice.text}", 32, SOFT, above=32)
    _footer(column, issue, site)
    image = Image.new("RGB", (WIDTH, column.y + MARGIN), background)
    for step in column.steps:
        step(image)
    image.save(png := BytesIO(), "PNG", compress_level=3)
    return png.getvalue()


def _header(column: _Column, issue: IssueRecord, site: Site) -> None:
    column.draw("rectangle", (0, 0, WIDTH, 16), site.accent)
    column.y = 56
    if png := site.logo_version and logo():
        mark = logo_for(png, "light")
        scale = min(120 / mark.height, COLUMN / mark.width)
        column.picture(mark.png, (max(round(mark.width * scale), 1), max(round(mark.height * scale), 1)), 16)
    column.text("" if site.logo_has_name else site.name, 84, INK, column.headline_face, 12)
    names = [issue.name] if issue.name != site.name else []
    column.text(" · ".join([*names, long_date(issue.date)]), 34, FAINT, above=12)
    if issue.is_sample:
        column.text(_("This is a sample. Its sources, companies and events are invented."), 30, column.accent)


def _block(column: _Column, block: BlockRecord) -> None:
    if block.kind == Block.Kind.HEADING:
        if block.level == 2:
            column.rule(4, INK, 56)
        if not block.is_subcategory:
            column.text(block.title, 38 if block.level == 2 else 32, column.accent, "bold", 16 * (block.level - 1))
    elif block.kind == Block.Kind.QUICK_LINK:
        column.text(block.title, 35, INK, above=24)
        column.text(_credits(block), 26, FAINT)
    elif block.kind == Block.Kind.IMAGE:
        _picture(column, block.image, block.title)
    elif block.kind == Block.Kind.SPONSOR:
        top = column.y + 48
        column.text(_("Sponsored by %(name)s") % {"name": block.credit}, 28, FAINT, "bold", 48)
        _words(column, block, 8)
        column.draw("rectangle", (MARGIN - 28, top, MARGIN - 22, column.y), FAINT)
    else:
        _picture(column, block.image, "")
        _words(column, block, 16 if block.image else 40)
        column.text(_credits(block), 26, FAINT, above=8)
    for correction in block.entry.corrections if block.entry else ():
        column.text(f"{_('Correction')}: {correction.text}", 30, column.accent, above=8)


def _words(column: _Column, block: BlockRecord, above: int) -> None:
    column.y += above
    column.text(block.title, 50 if block.kind == STORY and block.section == "top" else 42, INK, column.headline_face)
    plain = [[Span(line)] for line in block.text.splitlines()]
    lines = rich_text.to_lines(block.markdown) if block.markdown else plain
    if block.entry and block.entry.reason:
        lines += [[], [Span(f"{_('Why it matters:')} ", bold=True), Span(block.entry.reason)]]
    column.y += 12 * bool(block.title and lines)
    for line in lines:
        if line:
            column.paragraph(line, 35, SOFT)
        else:
            column.y += 20


def _credits(block: BlockRecord) -> str:
    entry = block.entry
    names = [link.source for link in entry.links[:4]] if entry and block.kind == STORY else [block.credit]
    day = short_date(entry.news_at) if entry and entry.from_reserve else ""
    by_model = _("Written by a language model") if block.origin == Origin.MODEL else ""
    return " · ".join(filter(None, [*names, day, by_model]))


def _picture(column: _Column, image: ImageRecord | None, caption: str) -> None:
    if image and (jpeg := stored_jpeg(image.key)):
        width = min(COLUMN, 2 * image.width)
        column.picture(jpeg, (width, max(image.height * width // image.width, 1)), 36)
        credit = image.credit and _("Image: %(credit)s") % {"credit": image.credit}
        column.text(" · ".join(filter(None, (caption, credit))), 24, FAINT, above=8)


def _footer(column: _Column, issue: IssueRecord, site: Site) -> None:
    column.rule(4, INK, 64)
    code = segno.make_qr(url := absolute_url(issue.path))
    code.save(png := BytesIO(), "png", scale=6)
    side, top = int(code.symbol_size(6)[0]), column.y + 40
    column.picture(png.getvalue(), (side, side), 40)
    column.y, left = top + 16, MARGIN + side + 36
    column.paragraph([Span(_("Scan for this issue's links"))], 36, INK, "bold", left)
    for line in filter(None, (url, site.footer)):
        column.paragraph([Span(line)], 26, FAINT, left=left)
    column.y = max(column.y, top + side)
