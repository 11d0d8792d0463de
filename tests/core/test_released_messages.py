"""Messages that an earlier release stored are still translated, in today's words."""

import json
import re
from pathlib import Path

import polib
from django.utils import translation

import aggregator
from aggregator.text.messages import render_message
from aggregator.text.released_messages import CURRENT_WORDING

KEPT = Path(__file__).parents[1] / "operations" / "kept"
RELEASED = {text for path in KEPT.glob("*/messages.json") for text in json.loads(path.read_text())}
CATALOGUE = Path(aggregator.__file__).parent / "locale/zh_Hans/LC_MESSAGES/django.po"


def values_of(text):
    return set(re.findall(r"%\((\w+)\)", text))


def test_every_message_that_a_release_could_store_is_still_translated():
    translated = {entry.msgid for entry in polib.pofile(CATALOGUE).translated_entries() if not entry.msgctxt}
    lost = sorted(text for text in RELEASED if CURRENT_WORDING.get(text, text) not in translated)
    assert RELEASED and lost == [], "Add these to aggregator/text/released_messages.py."


def test_the_new_wording_needs_only_values_that_were_stored():
    assert CURRENT_WORDING.keys() <= RELEASED
    assert [old for old, new in CURRENT_WORDING.items() if not values_of(new) <= values_of(old)] == []


def test_a_released_message_is_shown_in_the_new_words_also_inside_another():
    inner = {"text": "%(source)s already leads %(n)s", "with": {"source": "Orchard Post", "n": 3}}
    outer = {"text": "It could not be made: %(why)s", "with": {"why": inner}}
    expected = "It could not be finished: Entries with Orchard Post as main source are at their limit: 3"
    assert render_message(outer) == expected
    with translation.override("zh-hans"):
        assert render_message(outer) == "未能完成：以 Orchard Post 为主来源的条目已达上限：3"
