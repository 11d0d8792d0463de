import io
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from digest.editorial.first_editor import setup_path
from digest.editorial.packs import import_pack
from digest.models import Category, Digest, Prompt, Publication, Standard, Tag, Topic, lines_of
from digest.packs import files
from digest.packs.aliases import pack_aliases
from digest.packs.exporting import export_pack
from digest.packs.loader import bundled_pack_files, read_pack
from digest.packs.merging import three_way_merge
from digest.packs.plan import PackImportPlan
from digest.packs.preview import sections
from digest.stories.clustering.feature_store import load_lexicon
from digest.stories.headlines import is_roundup
from sources.models import Rule, Source
from tests.support.rows import make_issue

pytestmark = pytest.mark.django_db


def edited(*changes, pack="ai"):
    texts = bundled_pack_files(pack)
    for file, old, new in changes:
        assert old in texts[file]
        texts[file] = texts[file].replace(old, new, 1)
    return texts


def load(texts, **options):
    plan = PackImportPlan(pack := read_pack(texts), **options)
    import_pack(None, pack, **options)
    return plan


def test_a_round_trip_through_other_packs_restores_everything():
    before = PackImportPlan(read_pack(bundled_pack_files("ai")))
    assert sections(before) == []
    assert is_roundup("[AINews] A quiet day", load_lexicon().roundups)
    for name in ("news", "blank"):
        load(bundled_pack_files(name))
        assert sections(PackImportPlan(read_pack(bundled_pack_files(name)))) == []
        assert not re.search("OpenAI|Anthropic|大模型", str([export_pack(), pack_aliases()]))
        assert not is_roundup("[AINews] A quiet day", load_lexicon().roundups)
    assert not Category.objects.exists()
    load(bundled_pack_files("ai"))
    assert PackImportPlan(read_pack(bundled_pack_files("ai"))).now == before.now


def test_an_export_carries_local_changes_to_another_desk(tmp_path):
    Tag.objects.filter(slug="openai").update(name='Open "AI"', aliases="甲\r\n乙")
    Publication.objects.update(about='Two\r\n\r\nparagraphs \\ """')
    for path, secret in (("plain", ""), ("feed?key=1", ""), ("private", "token")):
        Source.objects.create(url=f"http://127.0.0.1/{path}", secret=secret)
    call_command("pack", "export", str(tmp_path / "ours.zip"), "--with-sources")
    ours = export_pack(with_sources=True)
    load(bundled_pack_files("blank"), overwrite=True)
    call_command("pack", "import", str(tmp_path / "ours.zip"))
    assert read_pack(export_pack()) == read_pack(ours)
    assert re.findall(r'127\.0\.0\.1/(.*?)"', ours["starters.toml"]) == ["plain"]


def test_an_upgrade_keeps_what_editors_did():
    Standard.objects.update(core_threshold=33, news_words=Standard.current().news_words.replace("debut", "ours"))
    Tag.objects.filter(slug="openai").delete()
    Rule.objects.create(name="Ours", keywords="x")
    Prompt.objects.create(purpose="screen", version=2, text="Our own.")
    newer = edited(
        ("standard.toml", '"launched"', '"theirs"'),
        ("standard.toml", "field =", "core_threshold = 70\nextra_threshold = 80\nfield ="),
        ("prompts.toml", "You screen", "Screen"),
        ("prompts.toml", "You are the editor", "Be the editor"),
    )
    kept = {line.what for section in sections(load(newer)) for line in section.kept}
    assert kept == {"Your version is kept", "Stays deleted", "Kept: you added it, or it is in use"}
    standard = Standard.current()
    assert (standard.core_threshold, standard.extra_threshold) == (33, 80)
    assert {"ours", "theirs", "debut", "launched"} & set(lines_of(standard.news_words)) == {"ours", "theirs"}
    assert not Tag.objects.filter(slug="openai").exists() and Rule.objects.filter(name="Ours").exists()
    assert (Prompt.current("screen").text, Prompt.current("check").version) == ("Our own.", 2)
    load(newer, overwrite=True)
    assert Standard.current().core_threshold == 70 and Tag.objects.filter(slug="openai").exists()


def test_what_is_printed_or_named_outlives_its_pack():
    issue = make_issue()
    Topic.objects.create(slug="ours", name="Ours").tags.set(Tag.objects.filter(slug="nvidia"))
    load(bundled_pack_files("news"))
    assert issue.entries.first().category.slug == "models"
    assert Category.objects.get(slug="models").keywords == ""
    assert not Category.objects.filter(slug="policy-and-safety").exists()
    assert [tag.slug for tag in Topic.objects.get(slug="ours").tags.all()] == ["nvidia"]


@pytest.mark.parametrize(
    ("file", "old", "new", "why"),
    [
        ("pack.toml", "format = 1", "format = 2\nnovelty = 1", "format 2, and this Copydesk reads up to format 1"),
        ("categories.toml", 'name = "Research"', "name = Research", "TOML"),
        ("categories.toml", 'name = "Research"', 'Name = "Research"', "Did you mean “name”"),
        ("categories.toml", 'parent = "business"', 'parent = "apps"', "two levels"),
        ("standard.toml", 'default_category = "companies"', 'default_category = "firms"', "“firms”"),
        ("standard.toml", "news_words =", "core_threshold = 101\nnews_words =", "100"),
        ("tags.toml", '"Nvidia"', "5", "text"),
        ("topics.toml", '["openai"', '["open-ai"', "“openai”"),
        ("rules.toml", "points = -20", 'points = "-20"', "whole number"),
        ("rules.toml", "pattern = '''", "pattern = '''(", "missing"),
        ("prompts.toml", '["core", ', '["cor", ', "“core”"),
        ("aliases.toml", '["Open AI"]', '"Open AI"', "list"),
        ("starters.toml", "https://sspai.com/feed", "not an address", "address"),
    ],
)
def test_a_fault_is_named_by_its_line_and_changes_nothing(tmp_path, file, old, new, why):
    for name, text in edited(("site.toml", "The day in", "A day in"), (file, old, new)).items():
        (tmp_path / name).write_text(text, "utf-8")
    line = bundled_pack_files("ai")[file].partition(old)[0].count("\n") + 1
    with pytest.raises(CommandError, match=f"{file}, line {line}: .*{why}"):
        call_command("pack", "import", str(tmp_path))
    assert Publication.current().tagline.startswith("The day in")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_files_as_windows_saves_them_read_the_same(encoding):
    saved = [
        (f"News/{name.upper()}", text.replace("\n", "\r\n").encode(encoding))
        for name, text in bundled_pack_files("news").items()
    ]
    assert files.decode_files(saved) == bundled_pack_files("news")


def test_a_zip_that_swells_or_is_none_is_refused():
    for data, why in ((files.as_zip({"pack.toml": " " * 3_000_000}), "2 MB"), (b"format = 1", "not a pack")):
        with pytest.raises(files.InvalidPack, match=why):
            files.from_zip(data)


def test_a_preview_changes_nothing_and_a_stale_one_is_not_applied(desk):
    call_command("pack", "import", "news", "--preview", stdout=(said := io.StringIO()))
    assert "New  Politics" in said.getvalue()
    upload = SimpleUploadedFile("news.zip", files.as_zip(bundled_pack_files("news")))
    shown = desk.post("/admin/packs/import/", {"files": upload}).context
    Tag.objects.filter(slug="openai").update(name="Ours")
    for imported in (False, True):
        answer = desk.post("/admin/packs/import/", {"carried": shown["carried"], "mark": shown["mark"]})
        assert Category.objects.filter(slug="politics").exists() == imported
        shown = answer.context
    desk.post("/admin/packs/follow/", {"list": "zh"})
    assert Source.objects.count() == 7


def test_set_up_installs_the_chosen_pack_in_place_of_the_sample(client):
    from digest.sample.build import create_sample_once

    create_sample_once()
    assert Digest.objects.get().entries.count() >= 15
    form = {"username": "me", "email": "me@news.example", "name": "Daily", "language": "en", "time_zone": "UTC"}
    form |= {"send_time": "07:30", "pack": "news", "starters": ["news/en"]}
    form |= dict.fromkeys(["password1", "password2"], "a long phrase of words")
    assert client.post(setup_path(), form).url == "/admin/draft-now/"
    assert Category.objects.filter(parent=None).first().name == "Politics"
    assert not Category.objects.filter(slug="models").exists() and not Digest.objects.exists()
    assert Source.objects.count() == 14


VALUES = {"name": st.sampled_from("abc"), "words": st.lists(st.sampled_from("uvwxyz"), unique=True)}
RECORDS = st.dictionaries(st.sampled_from("123"), st.fixed_dictionaries(VALUES))


@given(RECORDS, RECORDS, RECORDS)
def test_a_merge_takes_the_only_side_that_changed_and_settles(base, ours, theirs):
    blank = {"name": "", "words": []}
    assert three_way_merge(base, base, theirs, blank) == theirs
    assert three_way_merge(base, ours, base, blank) == ours
    merged = three_way_merge(base, ours, theirs, blank)
    assert three_way_merge(theirs, merged, theirs, blank) == merged
