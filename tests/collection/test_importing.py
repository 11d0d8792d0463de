import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from sources.catalog import opml
from sources.catalog.importer import import_list
from sources.models import Source

pytestmark = pytest.mark.django_db
OPML = """<opml version="1.0"><body><outline text="科技"><outline text="Chips">
<outline text="R&D 周刊" xmlUrl="https://a.example/feed?x=1&y=2"/></outline></outline>
<outline title="Loose" xmlUrl="feed://b.example/rss"/>
<outline text="Broken" xmlUrl="not an address"/></body></opml>"""


def run(tmp_path, content, *words):
    (tmp_path / "list").write_bytes(content if isinstance(content, bytes) else content.encode())
    out = StringIO()
    call_command("sources", "import", str(tmp_path / "list"), *words, stdout=out)
    return out.getvalue()


def stored(*fields):
    return list(Source.objects.order_by("id").values_list(*fields))


def test_opml_keeps_its_folders_through_import_and_export(tmp_path):
    assert "Line 4: “not an address” is not a web address." in run(tmp_path, OPML)
    wanted = [("https://a.example/feed?x=1&y=2", "R&D 周刊", "科技 / Chips"), ("https://b.example/rss", "Loose", "")]
    assert stored("url", "name", "folder") == wanted
    exported = opml.write(Source.objects.all())
    Source.objects.all().delete()
    run(tmp_path, exported)
    assert sorted(stored("url", "name", "folder")) == wanted


def test_a_bad_line_is_named_the_rest_import_and_repeating_adds_nothing(tmp_path):
    lines = '# mine\r\nhttps://a.example/feed "tag"\r\n\r\nnonsense\r\nb.example/rss\r\nhttps://a.example/feed\r\n'
    first = run(tmp_path, lines, "--full-text", "never", "--timezone", "asia/shanghai", "--discovery")
    assert "Line 4: “nonsense”" in first and "added: 2, already followed: 1, lines skipped: 1" in first
    assert "added: 0" in run(tmp_path, lines)
    assert "added: 0" in run(tmp_path, "http://www.a.example/feed/")
    assert set(stored("full_text", "time_zone", "in_discovery")) == {("never", "Asia/Shanghai", True)}


@pytest.mark.parametrize(
    "content",
    [
        "url,name,tier\nhttps://a.example/feed,周刊,core\n",
        "My feeds;;\n\nTitle;Feed URL;Tier\n周刊;https://a.example/feed;CORE\n;;\n".encode("utf-8-sig"),
        "名称\t地址\t级别\r\n周刊\thttps://a.example/feed\t核心\r\n".encode("utf-16"),
        "名称,地址,级别\n周刊,https://a.example/feed,核心\n".encode("gb18030"),
    ],
)
def test_a_spreadsheet_as_people_save_it(tmp_path, content):
    assert "skipped: 0" in run(tmp_path, content)
    assert stored("url", "name", "tier") == [("https://a.example/feed", "周刊", "core")]


def test_a_bad_cell_names_its_line_and_the_fix(tmp_path):
    said = run(tmp_path, "url,tier,time zone\na.example,gold,\nb.example,,Mars\nc.example,,\n,core,")
    assert "Line 2: “gold” is not a tier" in said and "Line 3: “Mars” is not a time zone" in said and "Line 5" in said
    assert stored("url") == [("https://c.example",)]


@pytest.mark.parametrize(
    ("content", "words", "reason"),
    [
        ("", [], "lists no source"),
        (b"PK\x03\x04\x00\x00\xff", [], "not a text file"),
        ("a.example", ["--timezone", "Mars"], "not a time zone"),
    ],
)
def test_a_file_that_cannot_be_used_changes_nothing(tmp_path, content, words, reason):
    with pytest.raises(CommandError, match=reason):
        run(tmp_path, content, *words)
    assert stored("url") == []


def test_a_services_page_imports_as_its_preset_and_exports_without_secrets():
    import_list(b"https://news.ycombinator.com/")
    Source.objects.update(secret="X-Key: hush")
    out = StringIO()
    call_command("export", "sources", stdout=out)
    row = json.loads(out.getvalue())
    assert (row["name"], row["kind"], row["last_error"], "hush" in out.getvalue()) == (
        "Hacker News",
        "hackernews",
        "",
        False,
    )


def test_real_exports_import_whole(shared):
    for name, want in json.loads((shared / "opml/expected.json").read_text()).items():
        result = import_list((shared / "opml" / name).read_bytes())
        assert want["feeds"][0] <= len(result.added) + result.known <= want["feeds"][1], name
