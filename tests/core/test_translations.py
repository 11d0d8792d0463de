import re
from pathlib import Path

import polib
import pytest

import aggregator

CATALOGUES = sorted(Path(aggregator.__file__).parent.glob("**/zh_Hans/LC_MESSAGES/django.po"))


def texts(catalogue):
    return {
        (e.msgctxt, e.msgid_plural or e.msgid): e.msgstr or e.msgstr_plural.get(0) for e in catalogue if not e.obsolete
    }


@pytest.mark.parametrize("path", CATALOGUES, ids=lambda path: path.parents[2].name)
def test_chinese_is_complete_compiled_and_keeps_every_placeholder(path):
    source = polib.pofile(path)
    assert [entry.msgid for entry in source if not entry.translated()] == []
    assert texts(polib.mofile(path.with_suffix(".mo"))) == texts(source)
    for (_, english), chinese in texts(source).items():
        assert set(re.findall(r"%\(\w+\)\w", english)) == set(re.findall(r"%\(\w+\)\w", chinese)), english
