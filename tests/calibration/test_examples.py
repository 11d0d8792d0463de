import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from digest.calibration import jsonl
from digest.calibration.active_learning import next_to_label
from digest.calibration.examples import effective_examples
from digest.calibration.labels_from_decisions import collect_all_examples
from digest.editorial import approve, calibration, draft_entries, draft_order, items, merge, move, rewrite
from digest.editorial.audit import undo
from digest.models import Category, Choice, Decision, Edition, Example, Tag
from sources.models import Item
from tests.support.calibration import headline, make_scored_story
from tests.support.rows import make_assessed, make_source, make_story


def answers(skill):
    collect_all_examples()
    return {example.title: example.label for example in effective_examples(skill)}


@pytest.fixture
def draft(db):
    for word in ("tulips", "compost", "meadows", "orchards"):
        title = f"{word.title()} get AI funding"
        make_story(make_assessed(title, "It raised $5 million.", summary="It raised $50 million."))
    return draft_entries.build(None, Edition.main(), timezone.localdate())


def test_taking_out_adding_and_keeping_become_examples(draft, administrator):
    out, *kept = draft.entries.all()
    draft_entries.remove(administrator, out, None)
    added = make_story(make_assessed(headline("sport"), score=10))
    draft_entries.add(administrator, draft, None, added)
    approve.approve(administrator, draft, override="Small")
    assert answers("selection") == {out.title: "reject", added.title: "select"} | {e.title: "select" for e in kept}
    assert {e.title for e in effective_examples("selection") if not e.implied} == {out.title, added.title}
    assert set(answers("categories").values()) == {"models"}


def test_an_issue_that_no_person_approved_teaches_nothing(draft):
    approve.approve(None, draft, override="Small")
    assert answers("selection") == {}


def test_the_story_that_a_swap_brings_in_is_not_taken_for_a_choice(draft, editor):
    make_story(make_assessed(headline("sport")))
    draft_entries.swap(editor, entry := draft.entries.first(), None)
    assert answers("selection") == {entry.title: "reject"}


@pytest.mark.parametrize("harvested_between", [True, False])
def test_undoing_a_decision_brings_back_the_answer_before_it(editor, harvested_between):
    item = make_scored_story(headline("garden"))
    items.recategorise(editor, [item.pk], Category.objects.get(slug="apps"))
    second = items.recategorise(editor, [item.pk], Category.objects.get(slug="funding"))
    if harvested_between:
        assert answers("categories") == {item.title: "funding"}
    undo(editor, second)
    assert answers("categories") == {item.title: "apps"}
    calibration.label(editor, item, Choice.EITHER)
    assert answers("categories") == {item.title: "apps"}


def test_moving_an_entry_and_retagging_become_examples(draft, editor):
    entry, tag = draft.entries.last(), Tag.objects.first()
    draft_order.move(editor, entry, None, Category.objects.get(slug="business"))
    items.retag(editor, [entry.lead_id], add=[tag])
    assert answers("categories") == {entry.title: "business"}
    assert answers("tags") == {entry.title: [tag.slug]}


def test_merging_and_splitting_say_which_reports_belong_together(editor):
    one, two, three = (make_scored_story(headline("garden")) for _ in range(3))
    story = merge.merge(editor, [item.membership.story for item in (one, two, three)])
    assert len(set(answers("grouping").values())) == 1
    move.split(editor, story, [three.pk])
    found = answers("grouping")
    assert found[one.title] == found[two.title] != found[three.title]


def test_a_spot_check_gives_a_wrong_summary_and_a_rewrite_only_a_right_one(draft, editor):
    first, second, third, _ = draft.entries.all()
    rewrite.rewrite(editor, first, None, first.title, "It raised $5 million.", rewrite.CORRECT_CHECKED)
    rewrite.rewrite(editor, second, None, "A new headline", "Money came.")
    rewrite.confirm(editor, third, None)
    collect_all_examples()
    assert [(e.item_id, e.facts["summary"], e.label) for e in effective_examples("summaries")] == [
        (first.lead_id, "It raised $5 million.", True),
        (first.lead_id, "It raised $50 million.", False),
        (second.lead_id, "Money came.", True),
        (third.lead_id, "It raised $50 million.", True),
    ]


def test_the_sample_teaches_nothing_and_an_example_outlives_its_item(editor):
    real, invented = (
        make_scored_story(headline("garden")),
        make_scored_story(headline("sport"), source=make_source(is_sample=True)),
    )
    items.reject(editor, [real.pk, invented.pk])
    collect_all_examples()
    Item.objects.all().delete()
    assert answers("selection") == {real.title: "reject"}


def test_a_decision_that_cannot_be_read_holds_back_no_other(editor):
    Decision.objects.create(actor_name="editor", verb="reject")
    items.reject(editor, [(item := make_scored_story(headline("sport"))).pk])
    assert answers("selection") == {item.title: "reject"}


def test_the_closest_call_is_asked_first_and_only_once(desk):
    far, close = (make_story(make_assessed(headline("garden"), score=score)) for score in (20, 63))
    assert close.title in desk.get(reverse("admin:labelling")).text
    desk.post(reverse("admin:labelling"), {"item": close.lead_id, "choice": "select"})
    assert next_to_label() == far.lead_id
    desk.post(reverse("admin:undo"), {"decisions": Decision.objects.first().pk})
    assert (next_to_label(), answers("selection")) == (close.lead_id, {})


def test_export_and_import_keep_every_answer_and_who_gave_it(draft, administrator, tmp_path):
    draft_entries.remove(administrator, draft.entries.first(), None)
    rewrite.rewrite(
        administrator, draft.entries.first(), None, "标题 headline is new", "Short.", rewrite.CORRECT_CHECKED
    )
    merge.merge(administrator, [make_scored_story(headline("sport")).membership.story for _ in range(2)])
    approve.approve(administrator, draft, override="Small")
    collect_all_examples()
    Example.objects.filter(skill="tags").update(by="model")
    call_command("export", "examples", stdout=(out := io.StringIO()))
    (path := tmp_path / "examples.jsonl").write_text(out.getvalue(), encoding="utf-8")
    rows = list(map(json.loads, out.getvalue().splitlines()))
    assert {row["kind"] for row in rows if row["by"] == "person"} == {
        "selection",
        "categories",
        "grouping",
        "summaries",
    }
    Example.objects.all().delete()
    for _ in range(2):
        call_command("examples", "import", path, stdout=io.StringIO())
    assert (list(jsonl.export_rows()), Example.objects.count()) == (rows, len(rows))


def test_a_persons_answer_stands_before_a_later_one_by_a_model(db):
    for by, label in (("person", "select"), ("model", "reject")):
        line = json.dumps({"title": "One story", "label": label, "by": by})
        calibration.import_examples(None, jsonl.read_examples(io.BytesIO(line.encode())), "file")
    assert answers("selection") == {"One story": "select"}


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("[1]", "not a JSON object"),
        ('{"label": "select", "by": "person"}', "“title” must hold"),
        ('{"title": "A", "label": "maybe", "by": "person"}', "select, reject, either"),
        ('{"title": "A", "label": "select"}', "person, model"),
        ('{"title": "A", "category": "Cookery", "by": "person"}', "Cookery"),
        ('{"title": "A", "label": "select", "by": "person", "engagement": NaN}', "must be a number"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(db, tmp_path, line, fault):
    good = '{"title": "Fine", "category": "模型", "by": "model"}'
    (path := tmp_path / "bad.jsonl").write_text(f"{good}\n\n{line}\n", encoding="utf-8")
    with pytest.raises(CommandError, match=f"Line 3: .*{fault}"):
        call_command("examples", "import", path)
    assert not Example.objects.exists()


def test_a_file_as_windows_saves_it_is_uploaded_and_can_be_undone(desk):
    data = '{" Title ": "<b>新模型</b>", "SELECTED": "Yes"}\r\n\r\n'.encode("utf-16")
    upload = {"file": SimpleUploadedFile("a.jsonl", data), "by": "model"}
    assert "&lt;b&gt;新模型" in desk.post(reverse("admin:examples_import"), upload, follow=True).text
    assert json.loads(desk.get(reverse("admin:examples_export")).text)["by"] == "model"
    desk.post(reverse("admin:undo"), {"decisions": Decision.objects.first().pk})
    assert not Example.objects.exists()


values = st.recursive(st.none() | st.booleans() | st.floats() | st.text(max_size=5), st.lists, max_leaves=3)
names = st.sampled_from(["title", "text", "tags", "tier", "hours", "length", "published", "rating", "kind", "teaser"])


@given(
    st.lists(st.tuples(st.sampled_from(["A", "A\u2028B", "A\x85B"]), st.sampled_from([None, None, 5, -1])), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_line_is_taken_or_the_first_bad_one_is_named(rows, ending):
    lines = [json.dumps({"title": title, "label": "reject"}, ensure_ascii=False)[:cut] for title, cut in rows]
    file = io.BytesIO(ending.join(lines).encode())
    if bad := [number for number, (_title, cut) in enumerate(rows, 1) if cut]:
        with pytest.raises(jsonl.InvalidExamples, match=f"Line {bad[0]}:"):
            jsonl.read_examples(file, by="person")
    else:
        assert [example.title for example in jsonl.read_examples(file, by="person")] == [title for title, _cut in rows]


@given(st.dictionaries(names, values, max_size=2))
def test_any_line_is_read_or_refused_by_number(fields):
    line = json.dumps({"title": "A", "label": "reject"} | fields)
    try:
        (example,) = jsonl.read_examples(io.BytesIO(line.encode()), by="person")
    except jsonl.InvalidExamples as fault:
        assert str(fault).startswith("Line 1: ")
    else:
        assert example.label == "reject" and json.dumps(example.facts, allow_nan=False)
