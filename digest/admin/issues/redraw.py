"""Reads which parts of the issue editor a request from editor.js needs.

An action is answered with only the entries that the browser lacks, and without the checks, which load every entry's
story. The script requests the checks once the editor pauses.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

from django.http import HttpRequest

HASH_BYTES = 6


@dataclass(frozen=True)
class Redraw:
    # True if the browser has the page and its list of stories, and needs only the board.
    is_fragment: bool
    skips_checks: bool
    # The `data-hash` values of the parts that the browser shows.
    known_hashes: tuple[str, ...]

    @classmethod
    def from_request(cls, request: HttpRequest) -> Self:
        mode = request.headers.get("X-Board-Only", "")
        return cls(bool(mode), mode == "without-checks", tuple(request.headers.get("X-Known-Hashes", "").split()))

    def is_known(self, hash_prefix: str) -> bool:
        return any(known.startswith(hash_prefix) for known in self.known_hashes)


def hash_values(*values: object) -> str:
    return hashlib.blake2b(ascii(values).encode(), digest_size=HASH_BYTES).hexdigest()
