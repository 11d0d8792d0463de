"""Writes the explanations, shown to editors, of why an item is in its story."""

from aggregator.text.messages import StoredMessage, stored_message
from digest.stories.clustering.documents import ArticleInput, ClusterDocument
from digest.stories.clustering.pair_scores import PairScore
from digest.stories.clustering.terms import Lexicon, Term, TermKind
from digest.stories.duplicates import SAME_HEADLINE

MAX_LISTED_TERMS = 6
MAX_QUOTED_CHARS = 120


def explain_ungrouped(report: ClusterDocument) -> list[StoredMessage]:
    reasons = {
        "roundup": stored_message("It lists several events, so it is a story of its own."),
        "short": stored_message("Its headline says too little to compare, so it is a story of its own."),
        "long": stored_message("Its headline is too long to compare, so it is a story of its own."),
    }
    return [
        reasons.get(report.alone)
        or stored_message("No other article about this event had been seen when it was grouped.")
    ]


def explain_grouped(
    article: ArticleInput, other: ArticleInput, link: PairScore, embedded: bool, lexicon: Lexicon
) -> list[StoredMessage]:
    headline = (
        other.headline if len(other.headline) <= MAX_QUOTED_CHARS else other.headline[: MAX_QUOTED_CHARS - 1] + "…"
    )
    cited = stored_message("“%(headline)s” (%(outlet)s)", headline=headline, outlet=other.outlet)
    if link.copy:
        return [
            {
                "address": stored_message("It has the same address as %(other)s.", other=cited),
                "original": stored_message(
                    "It and %(other)s are one article: a reprint links to its original.", other=cited
                ),
                "title": stored_message("It has the same headline as %(other)s.", other=cited),
                "text": stored_message("It has the same text as %(other)s.", other=cited),
                SAME_HEADLINE: stored_message(
                    "It is a longer, shorter or translated version of %(other)s.", other=cited
                ),
            }[link.copy]
        ]
    ours, theirs = article.terms(lexicon), other.terms(lexicon)
    shared = [(term, theirs[key]) for key, term in ours.items() if key in theirs]
    shared = [pair for pair in shared if not (pair[0].kind | pair[1].kind) & (TermKind.FAMILY | TermKind.IMPLIED)]
    figures = [pair for pair in shared if pair[0].kind & (TermKind.AMOUNT | TermKind.VERSION)]
    names = [pair for pair in shared if pair not in figures and any(map(_is_a_name, pair))]
    words = [pair for pair in shared if pair not in figures and pair not in names]
    notes = [stored_message("It is most like %(other)s.", other=cited)]
    if link.shares_link:
        notes.append(stored_message("They link to the same page, or one links to the other."))
    if names:
        notes.append(stored_message("Both name %(names)s.", names=_format_terms(names)))
    if figures:
        notes.append(stored_message("Both give %(figures)s.", figures=_format_terms(figures)))
    if words:
        notes.append(stored_message("Both mention %(words)s.", words=_format_terms(words)))
    hours = round(abs(article.hour - other.hour))
    notes.append(
        stored_message("They were published %(hours)s h apart.", hours=hours)
        if hours
        else stored_message("They were published at about the same time.")
    )
    return [
        *notes,
        stored_message("Compared by words and meaning.") if embedded else stored_message("Compared by words alone."),
    ]


def _is_a_name(term: Term) -> bool:
    return bool(
        term.kind & (TermKind.NAME | TermKind.PLACE) or (term.kind & TermKind.SUBJECT and term.written[0].isupper())
    )


def _format_terms(pairs: list[tuple[Term, Term]]) -> str:
    phrases: list[str] = []
    for ours, theirs in pairs:
        if ours.kind & TermKind.HAN and phrases and phrases[-1][-1] == ours.written[0]:
            phrases[-1] += ours.written[1]  # Overlapping pairs of characters are put together again.
        elif ours.written.casefold()[:3] == theirs.written.casefold()[:3]:
            phrases.append(ours.written)
        else:
            phrases.append(f"{ours.written} ({theirs.written})")
    return ", ".join(phrases[:MAX_LISTED_TERMS])
