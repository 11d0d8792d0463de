import io
import json

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from digest.delivery.addresses import clean_email_address
from digest.models import Subscriber


@pytest.fixture
def run(db, tmp_path):
    def run(content, flags=("--confirmed",)):
        path, out = tmp_path / "list.csv", io.StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command("subscribers", "import", str(path), *flags, stdout=out, stderr=out)
        return out.getvalue()

    return run


def stored(field="state"):
    out = io.StringIO()
    call_command("export", "subscribers", stdout=out)
    return {row["email"].partition("@")[0]: row[field] for row in map(json.loads, out.getvalue().splitlines())}


@pytest.mark.parametrize(
    "content",
    [
        "email,name\nann@example.org,张安\nbob@example.org,Bob\n",
        "Our readers\r\n\r\nName;E-mail Address\r\n张安; ANN@Example.org \r\n;\r\nBob;Bob <bob@example.org>\r\n",
        "姓名\t邮箱\n张安\tann＠example.org\nBob\tmailto:bob@example.org\n".encode("utf-16"),
    ],
)
def test_spreadsheets_as_people_save_them(run, content):
    run(content)
    assert stored("name") == {"ann": "张安", "bob": "Bob"}
    assert stored("editions") == {"ann": ["daily"], "bob": ["daily"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Email Address,First Name,Last Name,OPTIN_TIME\na@x.org,A,B,2024-01-02 03:04:05", {"a": "active"}),
        ("Email Address,UNSUB_TIME,UNSUB_REASON\na@x.org,2024-01-02 03:04:05,NORMAL", {"a": "unsubscribed"}),
        ("Email Address,CLEAN_TIME\na@x.org,2024-01-02 03:04:05", {"a": "bounced"}),
        (
            "email,active_subscription,expiry,plan,email_disabled\na@x.org,false,,other,false\nb@x.org,true,,yearly,true",
            {"a": "active", "b": "unsubscribed"},
        ),
        (
            "id,email,name,subscribed_to_emails,deleted_at\n1,a@x.org,,true,\n2,b@x.org,,false,\n3,c@x.org,,true,2024",
            {"a": "active", "b": "unsubscribed", "c": "unsubscribed"},
        ),
        (
            'uuid,email,name,attributes,status\n1,a@x.org,A,"{""n"": 1}",enabled\n2,b@x.org,B,{},blocklisted',
            {"a": "active", "b": "unsubscribed"},
        ),
        ("email,status\na@x.org,pending\nb@x.org,active\nB@x.org,Unsubscribed", {"b": "unsubscribed"}),
    ],
    ids=["mailchimp", "mailchimp left", "mailchimp cleaned", "substack", "ghost", "listmonk", "strictest wins"],
)
def test_other_products_exports_keep_who_had_left(run, content, expected):
    run(content)
    assert stored() == expected


def test_bad_rows_are_named_and_the_rest_import(run):
    said = run("email,status\na@x.org,\nnot an address,\n\n,active\nb@x.org,perhaps\nc@x.org,active\n")
    assert [line.partition(":")[0] for line in said.splitlines()[:3]] == ["Line 3", "Line 5", "Line 6"]
    assert stored() == {"a": "active", "c": "active"}


def test_an_import_never_revives_someone_who_left_or_bounced(run):
    for name, state in {"a": "unsubscribed", "b": "bounced", "c": "pending"}.items():
        Subscriber.objects.create(email=f"{name}@x.org", state=state)
    assert "not added again: 2" in run("A@x.org\nb@x.org\nc@x.org\n")
    assert stored() == {"a": "unsubscribed", "b": "bounced", "c": "active"}
    assert "New subscribers: 0" in run("email\nc@x.org")


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("email\na@x.org", [], "--confirmed"),
        ("who,where\nAnn,a@x.org", ["--confirmed"], "No column is headed"),
        (b"PK\x03\x04\0\0\x08\0\0\0\xff\xfe\x80", ["--confirmed"], "not a text file"),
        ("email\na@x.org", ["--confirmed", "--edition", "none"], "No edition"),
    ],
)
def test_a_refused_import_names_the_cause_and_stores_nothing(run, content, flags, cause):
    with pytest.raises(CommandError, match=cause):
        run(content, flags)
    assert stored() == {}


def test_the_command_asks_and_takes_the_answer_by_heading_or_number(run):
    text = "E-Mail;Empfang;VIP\na@x.org;WAHR;ja\nb@x.org;FALSCH;nein\n"
    with pytest.raises(CommandError, match=r"(?s)Column 2, “Empfang”.*WAHR, FALSCH.*Column 3.*--column"):
        run(text)
    for typed, cause in {
        "Empfang=maybe": "one of these",
        "Post=ignore": "no column “Post”",
        "1=name": "Exactly",
    }.items():
        with pytest.raises(CommandError, match=cause):
            run(text, ["--confirmed", "--column", typed])
    assert stored() == {}
    said = run(text, ["--confirmed", "--column", "empfang=subscribed", "--column", "3=ignore"])
    assert "Column 2, “Empfang”: subscribed" in said and stored() == {"a": "active", "b": "unsubscribed"}


def test_addresses_have_one_spelling():
    assert clean_email_address("Li@例子.中国") == "li@xn--fsqu00a.xn--fiqs8s"
    assert clean_email_address("o'neil+news@example.org") == "o'neil+news@example.org"
    assert not any(
        map(clean_email_address, ["a@b", "a@x.org b@x.org", "a..b@x.org", "a@127.0.0.1", "a@x.org>\r\nDATA"])
    )


@given(st.builds("{}a{}@{}x.org{}".format, *[st.text("a.<>@ \r\n'=\0é＠,", max_size=3)] * 4))
def test_a_cleaned_address_is_safe_in_a_command_and_stays_as_it_is(typed):
    if address := clean_email_address(typed):
        assert address.isascii() and address.count("@") == 1 and not set(address) & set("<> \r\n\0,")
        assert clean_email_address(address) == address
