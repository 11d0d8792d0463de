"""Rewrites a source's "we" in the third person, so that a reader does not take it for the publication's own."""

import re

from aggregator.text.language import language_of

_QUOTATION = re.compile(r'(“[^”]*”|"[^"]*"|「[^」]*」)')
_FIRST_PERSON = re.compile(r"\b(?:[Ww]e|[Oo]urs?|us|ourselves|[Mm]y|me|I(?![./-]))\b|我(?![国市省军])|笔者")
_PRONOUN = re.compile(
    r"\b(?:(?P<we>[Ww]e)(?P<contraction>['’](?:re|ve|ll|d))?|(?P<other>[Oo]urs?|us|ourselves))\b|我们"
)
_EXPANSIONS = {"re": " are", "ve": " have", "ll": " will", "d": " would"}
_PLURAL_PRONOUNS = {"our": "their", "ours": "theirs", "us": "them", "ourselves": "themselves"}
_SINGULAR_PRONOUNS = {"our": "its", "ours": "its own", "us": "it", "ourselves": "itself"}
# Marks the place after a subject where a verb must be made singular.
_VERB_MARK = "\0"
_SINGULAR_VERBS = {"are": "is", "have": "has", "were": "was", "do": "does"} | {
    verb: verb + ("es" if verb.endswith("h") else "s")
    for verb in (
        *("announce", "believe", "expect", "find", "introduce", "launch", "plan", "present", "propose", "publish"),
        *("release", "share", "show"),
    )
}
_MARKED_VERB = re.compile(rf"{_VERB_MARK}( (?:also |now |just |recently |first )?)(\w+)( and\b)?")
_INVARIANT_VERB = re.compile(r"\w+[^e]ed|will|would|can|could|may|must|had|built|found|made|ran|took|gave|saw|put|got")


def has_first_person(text: str) -> bool:
    """Return whether `text` says "we" or "I" outside quotations."""
    return bool(_FIRST_PERSON.search(_QUOTATION.sub("", text)))


def rewrite_in_third_person(text: str, author: str = "") -> str:
    """Return `text` with `author` in place of "we", and pronouns after that. Quotations and "I" are unchanged.

    The subject is "the authors" if `author` is empty, or if a verb has no known singular form.
    """
    if author and language_of(text) != "zh":
        rewritten = _MARKED_VERB.sub(_make_singular, _replace_pronouns(text, author, is_plural=False))
        if _VERB_MARK not in rewritten:
            return rewritten
    return _replace_pronouns(text, (author or "作者") if language_of(text) == "zh" else "the authors", is_plural=True)


def _replace_pronouns(text: str, name: str, is_plural: bool) -> str:
    is_named = False

    def replace(match: re.Match[str]) -> str:
        nonlocal is_named
        was_named, is_named = is_named, True
        if match["we"]:
            subject = ("they" if is_plural else "it") if was_named else name
            contraction = match["contraction"]
            word = subject + ("" if is_plural else _VERB_MARK) + (_EXPANSIONS[contraction[1:]] if contraction else "")
        elif not (pronoun := (match["other"] or "").lower()):
            return name
        elif was_named or pronoun in ("ours", "ourselves"):
            word = (_PLURAL_PRONOUNS if is_plural else _SINGULAR_PRONOUNS)[pronoun]
        else:
            word = name + ("" if pronoun == "us" else "’" if name.endswith("s") else "’s")
        return word[0].upper() + word[1:] if match[0][0].isupper() and not word.startswith("xAI") else word

    parts = _QUOTATION.split(text)
    return "".join(part if index % 2 else _PRONOUN.sub(replace, part) for index, part in enumerate(parts))


def _make_singular(match: re.Match[str]) -> str:
    """Return the verb in the singular, or the match with its mark if that is not possible."""
    adverb, verb, conjunction = match[1], match[2], match[3] or ""
    if _INVARIANT_VERB.fullmatch(verb):
        return adverb + verb + conjunction
    return adverb + _SINGULAR_VERBS[verb] if verb in _SINGULAR_VERBS and not conjunction else match[0]
