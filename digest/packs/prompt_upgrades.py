"""Replaces the prompts that nobody has edited with this release's wording."""

import hashlib
import tomllib
from pathlib import Path

from digest.models import InstalledPart, Prompt, Purpose
from digest.packs.base import tidy

PACKS_DIRECTORY = Path(__file__).parent


def hash_prompt_text(text: str) -> str:
    return hashlib.sha256(tidy(text).encode()).hexdigest()[:16]


def load_shipped_prompts() -> dict[str, str]:
    """Return the name of the bundled pack for the hash of each prompt that a release has shipped."""
    hashes_by_pack = tomllib.loads((PACKS_DIRECTORY / "shipped-prompts.toml").read_text("utf-8"))
    return {text_hash: pack for pack, hashes in hashes_by_pack.items() for text_hash in hashes}


def upgrade_prompts() -> None:
    """Add a version to each unedited prompt, unless it has had that wording and a publisher went back from it."""
    pack_by_hash = load_shipped_prompts()
    installed = InstalledPart.objects.filter(name="prompts")
    records = dict(installed.values_list("content", flat=True).first() or ())
    for purpose in Purpose.values:
        prompt = Prompt.current(purpose)
        if not (pack := pack_by_hash.get(hash_prompt_text(prompt.text))):
            continue
        text = tidy(tomllib.loads((PACKS_DIRECTORY / pack / "prompts.toml").read_text("utf-8"))[purpose]["text"])
        if text not in map(tidy, Prompt.objects.filter(purpose=purpose).values_list("text", flat=True)):
            Prompt.objects.create(purpose=purpose, version=prompt.version + 1, text=text, strong_for=prompt.strong_for)
            # Otherwise the next import of a pack would take the new wording for a publisher's edit.
            records[purpose] = records.get(purpose, {"strong_for": prompt.strong_for}) | {"text": text}
            installed.update(content=list(records.items()))
