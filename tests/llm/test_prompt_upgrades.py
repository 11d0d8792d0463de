import tomllib

import pytest

from digest.models import Prompt
from digest.packs.components import PARTS
from digest.packs.install import install
from digest.packs.prompt_upgrades import PACKS_DIRECTORY, hash_prompt_text, load_shipped_prompts

RELEASED_TEXT = """\
You check copy before it is printed. Compare each text with its sources, which may be in another language.

A text is wrong if it says anything that the sources do not, gives a deed or a figure to the wrong party, reverses \
a meaning, or turns a rumour or a plan into a fact. Style is not your concern."""


@pytest.mark.parametrize("path", sorted(PACKS_DIRECTORY.glob("*/prompts.toml")), ids=lambda path: path.parent.name)
def test_every_bundled_prompt_is_listed_as_shipped(path):
    tables = tomllib.loads(path.read_text("utf-8")).values()
    expected = {hash_prompt_text(table["text"]): path.parent.name for table in tables if "text" in table}
    assert expected.items() <= load_shipped_prompts().items()


def test_unedited_prompt_is_upgraded_once_and_keeps_its_tiers(db):
    expected = Prompt.current("review").text
    Prompt.objects.filter(purpose="review").update(text=RELEASED_TEXT, strong_for=["core"])
    install(), install()
    prompt = Prompt.current("review")
    assert (prompt.version, prompt.text, prompt.strong_for) == (2, expected, ["core"])
    assert PARTS["prompts"].installed()["review"]["text"] == expected


@pytest.mark.parametrize("text", [f"{RELEASED_TEXT} Be strict.", RELEASED_TEXT], ids=["edited", "restored"])
def test_publishers_wording_is_kept(db, text):
    Prompt.objects.create(purpose="review", version=2, text=text)
    install()
    assert Prompt.current("review").text == text


def test_upgrade_installs_the_prompt_of_a_new_task(db):
    Prompt.objects.filter(purpose="check").delete()
    install()
    assert Prompt.current("check").text.startswith("You are the editor")
