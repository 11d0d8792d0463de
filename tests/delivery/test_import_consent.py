"""An import never makes someone active whom the file marks as gone, and accounts for every row."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.csv_files import CsvError
from digest.delivery.list_reader import list_table, read_listing


def read(text):
    return read_listing(list_table(text))


def states(listing):
    return {person.email.partition("@")[0]: person.state for person in listing.people}


def named(listing):
    return [int(re.match(r"Line (\d+)", problem)[1]) for problem in listing.problems]


@pytest.mark.parametrize(
    ("title", "stays", "left"),
    [
        ("unsubscribed", "false", "TRUE"),
        ("Unsubscribed?", "", "y"),
        ("unsubscribed_at", "NULL", "2025-03-04T10:00:00Z"),
        ("Opt-out date", "0000-00-00 00:00:00", "4-Mar-25"),
        ("Do Not Email", "0", "1"),
        ("subscribed_to_newsletter", "true", "false"),
        ("subscribed_to_emails", "WAHR", "FALSCH"),
        ("Accepts Email Marketing", "yes", "no"),
        ("Member Status", "Subscribed", "Opted out"),
        ("订阅状态", "已订阅", "已退订"),
        ("訂閱狀態", "已訂閱", "已退訂"),
        ("是否退订", "否", "是"),
        ("State,Status", ",active", ",unsubscribed"),
        ("State,Status", "TX,active", "NV,unsubscribed"),
        ("status,subscribed", "active,yes", "active,no"),
    ],
)
def test_a_consent_column_is_understood(title, stays, left):
    listing = read(f"email,{title}\na@x.org,{stays}\nb@x.org,{left}\n")
    assert (states(listing), listing.problems) == ({"a": "active", "b": "unsubscribed"}, [])


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("Empfang", "WAHR", "FALSCH"),
        ("not_subscribed", "false", "true"),
        ("Gekündigt am", "", "04.03.2025"),
        ("left_on", "", "2025-03-04"),
        ("confirmed_at", "2025-03-04", ""),
        ("Stand", "dabei", "abgemeldet"),
        ("notes", "", "Asked to be unsubscribed in May"),
        ("", "", "unsubscribed"),
        ("status", "1", "0"),
        ("state", "in", "out"),
        ("unsubscribed", "", "✓"),
        ("subscribed", "", ""),
        ("Mail", "yes", "no"),
    ],
)
def test_a_column_that_may_be_about_consent_stops_the_import(title, first, second):
    listing = read(f"email,name,{title}\na@x.org,Ann,{first}\nb@x.org,Bob,{second}\n")
    assert listing.people == [] and [question[:8] for question in listing.questions] == ["Column 3"]


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("state", "TX", "NV"),
        ("state", "N/A", "NV"),
        ("State", "California", "New York"),
        ("city,state", "Hof,Bayern", "Kiel,Schleswig-Holstein"),
        ("subscribed_at", "2025-03-04", "2025-03-05"),
        ("id,country", "0,NO", "1,NO"),
        ("source", "email", "form"),
    ],
)
def test_other_columns_are_ignored(title, first, second):
    listing = read(f"email,{title}\na@x.org,{first}\nb@x.org,{second}\n")
    assert (states(listing), listing.problems) == ({"a": "active", "b": "active"}, [])


def test_an_empty_cell_under_subscribed_is_not_consent():
    assert states(read("email,opt in\na@x.org,yes\nb@x.org,\n")) == {"a": "active", "b": "pending"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("email,name,unsubscribed_at\nb@x.org,Bell, Bob,2025-03-04\na@x.org,Ann,", "more cells"),
        ("email,name,city,unsub_time,note\nb@x.org,Bell, Bob,,2025-03-04,\na@x.org,Ann,,,", "more cells"),
        ("email,name,status\nb@x.org,unsubscribed\na@x.org,Ann,active", "where a name should be"),
        ('"email","name","status"\n"b@x.org","Bob,"unsubscribed"\n"a@x.org","Ann","active"', "never closed"),
        ("email,unsubscribed\nb@x.org,by phone\na@x.org,no", "not yes, no or a date"),
        ("email,subscribed\nb@x.org,left in 2024\na@x.org,4 March 2024", "not yes, no or a date"),
        ("email\nb@x.org,unsubscribed\na@x.org", "more cells"),
    ],
)
def test_a_row_whose_consent_is_unclear_is_named_and_not_taken(text, cause):
    listing = read(text)
    assert (states(listing), named(listing)) == ({"a": "active"}, [2]) and cause in listing.problems[0]


def test_a_clear_row_does_not_outvote_an_unclear_one_for_the_same_person():
    listing = read("email,name,status\nb@x.org,Bob,active\nb@x.org,Bell, Bob,unsubscribed\n")
    assert (listing.people, named(listing)) == ([], [2, 3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a@x.org\n\nUnsubscribed:\nb@x.org", "Line 3: “Unsubscribed:” may head"),
        ("email,name\na@x.org,Ann\nemail,unsubscribed\nb@x.org,true", "Line 3: another table"),
        ("email" + ",more" * 1000, "more than 1,000 columns"),
    ],
)
def test_a_file_that_is_not_one_list_is_refused(text, cause):
    with pytest.raises(CsvError, match=cause):
        read(text)


def test_one_unclosed_quote_costs_one_row_of_501():
    listing = read('email,name\na@x.org,"Ann\n' + "".join(f"p{n}@x.org,P\n" for n in range(500)))
    assert (len(listing.people), named(listing)) == (500, [2])


def test_rows_between_two_stray_quotes_are_each_named():
    listing = read('email,name\na@x.org,"Ann\nb@x.org,Bob\nc@x.org,Cy"\nd@x.org,Di\n')
    assert (states(listing), named(listing)) == ({"d": "active"}, [2, 3, 4])


def test_a_quoted_cell_may_hold_line_breaks():
    listing = read('name,email,address\n"Ann\nAsh",a@x.org,"1 Quay,\n\n""Port"""\nBob,b@x.org,\nCy,,\n')
    assert ([person.name for person in listing.people], named(listing)) == (["Ann Ash", "Bob"], [7])


def test_a_cell_that_reads_email_is_not_the_header():
    listing = read("email,name,source,\na@x.org,Ann,form,\nb@x.org,Bob,email,x\nc@x.org,Cy,,\n")
    assert list(states(listing)) == ["a", "b", "c"]


def test_a_row_above_the_header_is_named():
    listing = read("b@x.org,Bob\nemail,name\na@x.org,Ann\n")
    assert (list(states(listing)), named(listing)) == (["a"], [1])


NAMES = ["Ann", "", '"Ash, Ann"', "Ash, Ann", '"Ann', 'Ann"', '"', '"An" n', '"A ""B"""', "email", "张安", "A\x0cB"]
STATUSES = ["active", "", "unsubscribed", '"unsubscribed"', "perhaps"]


@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(STATUSES), st.booleans()), min_size=1, max_size=12),
    st.permutations(["email", "name", "status"]),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_rows_read_are_rows_taken_plus_rows_named(rows, order, separator, ending):
    lines, people = ["Our readers", ",".join(order)], {}
    for name, status, blank_line_before in [("Ann", "active", False), *rows]:
        lines += [""] * blank_line_before
        people[len(lines) + 1] = cells = {"email": f"p{len(lines) + 1}@x.org", "name": name, "status": status}
        lines.append(",".join(cells[column] for column in order))
    listing = read(ending.join(lines).replace(",", separator))
    taken = {int(name[1:]): state for name, state in states(listing).items()}
    assert sorted([*taken, *named(listing)]) == list(people)
    assert all(people[line]["status"] in ("active", "") for line, state in taken.items() if state == "active")
