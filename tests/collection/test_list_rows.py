"""Every row of a list of sources is taken whole or named."""

import re

import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from sources.catalog.importer import import_list

pytestmark = pytest.mark.django_db
SITE = "https://a.example"


@transaction.atomic
def imported(text):
    result = import_list(text.replace("@", SITE).encode())
    transaction.set_rollback(True)
    return result


def outcome(text):
    """The paths that are taken, and the lines that are named."""
    result = imported(text)
    named = [int(re.match(r"Line (\d+)", problem)[1]) for problem in result.problems]
    return [source.url.removeprefix(SITE) for source in result.added], named


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("@/a\n@/b\n\n# RSS\n@/c", ["/a", "/b", "/c"]),
        ("# RSS, Atom\nOne @/a\n# Feed\n@/b", ["/a", "/b"]),
        ("@/rss/0,,12,00.xml\n@/rss/0,,13,00.xml,,", ["/rss/0,,12,00.xml", "/rss/0,,13,00.xml"]),
        ("url\n@/rss/0,,12,00.xml", ["/rss/0,,12,00.xml"]),
        ('"@/tags/ai,ml"\n@/f?tags=ai,ml\n@/f;jsessionid=1', ["/tags/ai,ml", "/f?tags=ai,ml", "/f;jsessionid=1"]),
        ("@/feed,harbour news\n@/a,Harbour,core\n@/b;周刊\n@/c，周刊", ["/feed", "/a", "/b", "/c"]),
        ("- [A](@/a)\n* [B](@/b_(c)): news.\n[@/d](@/d)\nE (@/e).", ["/a", "/b_(c)", "/d", "/e"]),
        ("| Name | RSS |\n|---|---|\n| A | [feed](@/a) |\n| B | @/b |", ["/a", "/b"]),
        ("Title,Link,Feed URL\nA,@/,@/a", ["/a"]),
        ("URL,RSS\n@/,@/a", ["/a"]),
        ("Feed,URL\nHarbour,@/a", ["/a"]),
        ("url,name,\n@/a,A,\n@/b,RSS,x", ["/a", "/b"]),
    ],
)
def test_addresses_are_taken_whole(text, paths):
    assert outcome(text) == (paths, [])


@pytest.mark.parametrize(
    "text",
    [
        "# Mine\n@/tags/ai,ml\n@/a",
        "# Mine\n@/b,@/c\n@/a",
        'url,name\n@/b,"B\n@/a,A',
        "url,name\n@/rss/0,,12,00.xml,B\n@/a,A",
        "Link,Feed URL\n@/,\n@/,@/a",
    ],
)
def test_an_ambiguous_line_is_named(text):
    assert outcome(text) == (["/a"], [2])


def test_opml_with_html_inside_attributes_keeps_every_feed_name_and_folder():
    result = imported(
        """<opml><body><outline text="News">
        <outline description="By <a href="@/me" title="Me">me</a><br/>" text="A" xmlUrl="@/a?x=1&copy=2&amp;y=3"/>
        <outline text="The "Best" of B's &lt;3" xmlUrl='@/b'></outline>
        <!-- <outline text="Old" xmlUrl="@/old"/> -->
        </outline><outline title="C" category="/Tech/Chips" XMLURL="@/c" /></body></opml>"""
    )
    assert result.problems == []
    assert [(each.url.removeprefix(SITE), each.name, each.folder) for each in result.added] == [
        ("/a?x=1&copy=2&y=3", "A", "News"),
        ("/b", 'The "Best" of B\'s <3', "News"),
        ("/c", "C", "Tech / Chips"),
    ]


OUTLINES = [
    '<outline text="A" xmlUrl="%s"/>',
    '<outline text="A" xmlUrl="%s"></outline>',
    "<outline text=A xmlUrl=%s/>",
    '<outline text="See <a href="https://b.example/">this</a>" xmlUrl="%s"/>',
    '<outline text="1 < 2 & 3 > 2" xmlUrl="%s"/>',
    '<outline text="Unclosed xmlUrl="%s"/>',
    '<outline text="Folder"><outline xmlUrl="%s"/>',
    '<outline text="A" xmlUrl="%s htmlUrl="https://b.example/"/>',
    '<outline text="A" type="rss" htmlUrl="%s"/>',
    '<outline text="A" type="include" url="%s"/>',
]
CELLS = ["%s,A", "%s,", '%s,"A', '%s,A"', '"%s","A, B"', "%s,A, B", "%s,RSS", ",%s", "nonsense,%s"]
LINES = ["%s", "[A](%s)", "A: %s", '%s "tag"', "%s,A", "%s,a", "%s https://b.example/", "<%s>;;"]


@pytest.mark.parametrize(
    ("opening", "forms", "closing"),
    [("<opml><body>", OUTLINES, "</body></opml>"), ("url,name", CELLS, ""), ("# RSS", LINES, "# Feed")],
    ids=["opml", "csv", "lines"],
)
@given(data=st.data())
def test_rows_read_are_rows_taken_plus_rows_named(opening, forms, closing, data):
    rows = [forms[0], *data.draw(st.lists(st.sampled_from(forms), max_size=10))]
    paths, named = outcome("\n".join([opening, *(form % f"@/{n}" for n, form in enumerate(rows, 2)), closing]))
    assert sorted([int(path[1:]) for path in paths] + named) == list(range(2, len(rows) + 2))


def test_opml_cut_short_anywhere_says_so_and_takes_no_half_address():
    start, last = '<opml><body>\n<outline xmlUrl="@/a"/>\n', '<outline text="B" xmlUrl="@/bcd" type="rss"/>'
    for length in range(len(last) + 1):
        text = start + last[:length]
        result = imported(text)
        assert "cut short" in result.problems[-1]
        assert [source.url for source in result.added][1:] in ([], [f"{SITE}/bcd"])
        assert len(result.added) == 2 or '/bcd" type=' not in text
