"""Reading a list of subscribers from a spreadsheet or another newsletter product's export. Nothing is stored here."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from aggregator.text.csv_files import CsvError, CsvRow, Layout, Table, at_line, decode, lines_of, read_csv
from aggregator.text.normalize import one_line
from digest.delivery.addresses import clean_email_address
from digest.delivery.list_columns import CONSENT, Column, Meaning, meaning_of_heading, read_columns, says_gone, state_in
from digest.delivery.subscriber_fields import MAX_NAME, TAG, Fields, tags_in
from digest.models import Subscriber

State = Subscriber.State
LARGEST_FILE = 100_000_000
# Substack exports a reader whose data it has erased under this placeholder domain.
ERASED_ADDRESS_SUFFIX = "@deletion-request.substack.com"
# Where the columns of one row disagree, or the rows of one person, the later of these wins.
_AMONG_COLUMNS = [State.ACTIVE, State.PENDING, State.BOUNCED, State.UNSUBSCRIBED]
_AMONG_ROWS = [State.PENDING, State.ACTIVE, State.BOUNCED, State.UNSUBSCRIBED]


@dataclass(frozen=True, slots=True)
class Person:
    email: str
    name: str
    state: State
    fields: Fields = ()
    ref: str = ""


@dataclass
class Listing:
    """Each row of the file is one of `people`, `repeats` or `problems`. All are empty while there are `questions`."""

    columns: list[Column]
    questions: list[str] = field(default_factory=list)
    people: list[Person] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    repeats: int = 0


def _is_address(cell: str) -> bool:
    return ("@" in cell or "＠" in cell) and bool(clean_email_address(cell))


def list_text(data: bytes) -> str:
    if len(data) > LARGEST_FILE:
        raise CsvError(_("The file is larger than 100 MB. Split it and import each part."))
    return decode(data)


def list_table(text: str) -> Table:
    """Raises TableError if the file as a whole cannot be read."""
    table = read_csv(text, Layout(Meaning.EMAIL, meaning_of_heading, _is_address))
    if table is None:
        cells = ((number, line.strip(' \t",;')) for number, line in enumerate(lines_of(text), 1))
        table = Table(["email"], [CsvRow(number, [cell]) for number, cell in cells if cell])
        if not (table.rows and _is_address(table.rows[0].cells[0])):
            raise CsvError(_("No column is headed “email”. Add that heading above the addresses and try again."))
    for row in table.rows:
        if not any(row.cells[1:]) and says_gone(alone := row.cells[0]):
            problem = _("“%(text)s” may head a list of people who have left. Give them a status column instead.")
            raise CsvError(at_line(row.line, problem % {"text": alone}))
    return table


def read_listing(table: Table, chosen: Mapping[int, Meaning] | None = None) -> Listing:
    """`chosen` holds the publisher's choices by column number."""
    columns = read_columns(table, chosen or {}, _is_address)
    listing = Listing(columns, _questions(columns))
    if listing.questions:
        return listing
    used = [column for column in columns if column.meaning != Meaning.IGNORE]
    read, problems, unclear = list[tuple[int, Person]](), dict[int, object](), dict[str | None, int]()
    for row in table.rows:
        try:
            read.append((row.line, _person(row, used)))
        except ValueError as fault:
            problems[row.line] = fault
            unclear |= {
                clean_email_address(part): row.line for cell in row.cells for part in cell.split(",") if "@" in part
            }
    people: dict[str, Person] = {}
    for line, person in read:
        # The line that could not be read may be the one which says that this person has left.
        if person.state == State.ACTIVE and person.email in unclear:
            problems[line] = _("line %(line)s has the same address and could not be read.") % {
                "line": unclear[person.email]
            }
        elif earlier := people.get(person.email):
            listing.repeats += 1
            state = max(earlier.state, person.state, key=_AMONG_ROWS.index)
            people[person.email] = Person(
                person.email,
                earlier.name or person.name,
                state,
                _joined(earlier.fields, person.fields),
                earlier.ref or person.ref,
            )
        else:
            people[person.email] = person
    listing.people = list(people.values())
    listing.problems = [at_line(line, problems[line]) for line in sorted(problems)]
    return listing


def _questions(columns: list[Column]) -> list[str]:
    question = _("Column %(number)s, “%(heading)s”, may say who has left. It holds: %(values)s.")
    questions = [
        question % {"number": each.number, "heading": each.heading, "values": ", ".join(each.examples) or _("nothing")}
        for each in columns
        if each.meaning is None
    ]
    if sum(column.meaning == Meaning.EMAIL for column in columns) != 1:
        questions.append(_("Exactly one column must be read as the e-mail address."))
    return questions


def _person(row: CsvRow, columns: list[Column]) -> Person:
    if row.problem:
        raise ValueError(row.problem)
    cells = {column.meaning: cell for column in reversed(columns) if (cell := row.cells[column.number - 1])}
    if not (typed := cells.get(Meaning.EMAIL)):
        raise ValueError(_("there is no e-mail address."))
    if not (email := clean_email_address(typed)):
        raise ValueError(_("“%(text)s” is not an e-mail address.") % {"text": one_line(typed)[:80]})
    names = [cells.get(meaning, "") for meaning in (Meaning.NAME, Meaning.FIRST_NAME, Meaning.LAST_NAME)]
    state = State.UNSUBSCRIBED if email.endswith(ERASED_ADDRESS_SUFFIX) else _state(row, columns)
    if state == State.ACTIVE and (misplaced := next(filter(says_gone, names), None)):
        raise ValueError(_("“%(text)s” stands where a name should be. A cell may be missing.") % {"text": misplaced})
    name = one_line(names[0] or " ".join(names[1:]))[:200]
    return Person(email, name, state, _fields(row, columns), one_line(cells.get(Meaning.REF, ""))[:MAX_NAME])


def _fields(row: CsvRow, columns: list[Column]) -> Fields:
    found: list[tuple[str, str]] = []
    for column in columns:
        cell = row.cells[column.number - 1]
        if column.meaning == Meaning.TAGS:
            found += [(TAG, tag) for tag in tags_in(cell)]
        elif column.meaning == Meaning.EXTRA and cell:
            name = one_line(column.heading)[:MAX_NAME] or f"#{column.number}"
            found.append((f"{name[: MAX_NAME - 6]} #{column.number}" if name in dict(found) else name, cell))
    return tuple(found)


def _joined(earlier: Fields, later: Fields) -> Fields:
    """For a person's second row: all tags, and the first value of each column."""
    return (*earlier, *(field for field in later if field[0] == TAG or field[0] not in dict(earlier)))


def _state(row: CsvRow, columns: list[Column]) -> State:
    said = [
        (each, state_in(row.cells[each.number - 1], each.meaning, each.heading))
        for each in columns
        if each.meaning in CONSENT
    ]
    state = max((state for _column, state in said if state), key=_AMONG_COLUMNS.index, default=State.ACTIVE)
    for column, understood in said:
        if not understood and state in (State.ACTIVE, State.PENDING):
            if column.meaning == Meaning.STATUS:
                problem = _("the status “%(text)s” is not one that we know. Write active, unsubscribed or bounced.")
            else:
                problem = _("“%(text)s” under “%(heading)s” is not yes, no or a date.")
            text = one_line(row.cells[column.number - 1])[:40]
            raise ValueError(problem % {"text": text, "heading": column.heading})
    return state
