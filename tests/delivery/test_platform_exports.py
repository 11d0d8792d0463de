"""The exports of other newsletter platforms import without questions. The rows are invented."""

import pytest

from digest.delivery.list_reader import list_table, read_listing

DATE = "2025-03-04 10:00:00 UTC"
EXPORTS = {
    "substack": """email,active_subscription,expiry,plan,email_disabled,prefer_digests,created_at,first_payment_at
active1@x.org,false,,other,false,false,2025-01-02T10:00:00.000Z,
active2@x.org,true,2027-01-02T10:00:00.000Z,yearly,false,true,2025-01-02T10:00:00.000Z,2025-01-02T10:00:00.000Z
unsubscribed1@x.org,false,,other,true,false,2025-01-02T10:00:00.000Z,
unsubscribed2@deletion-request.substack.com,false,,other,false,false,2025-01-02T10:00:00.000Z,""",
    "substack dashboard": f"""Email,Name,Type,Cancel date,Bestseller,Emails opened (6mo),num_emails_opened,Comments,\
Subscriptions gifted,Subscription source (free),Days active (30d),Activity,State/Province
active1@x.org,Ann,Free,,0,1,1,0,0,direct,1,4,CA
active2@x.org,Bo,Yearly Subscriber,{DATE},1,0,0,1,1,import,0,0,""",
    "beehiiv": f"""subscriber_id,api_subscription_id,email,status,premium?,tier,Free Tier,total_sent,referral_count,\
open_rate,unsubscribed_at
a1,sub_1,active1@x.org,active,Yes,premium,No,1,0,0,
a2,sub_2,unsubscribed1@x.org,inactive,No,free,Yes,0,1,1,{DATE}
a3,sub_3,bounced1@x.org,invalid,No,free,Yes,0,0,0,
a4,sub_4,pending1@x.org,validating,No,free,Yes,0,0,0,
a5,sub_5,pending2@x.org,needs_attention,No,free,Yes,0,0,0,
a6,sub_6,pending3@x.org,paused,No,free,Yes,0,0,0,""",
    "ghost": f"""id,email,name,note,subscribed_to_emails,complimentary_plan,stripe_customer_id,deleted_at,labels,tiers
6a,active1@x.org,Ann,,true,true,cus_1,,vip,Gold
6b,unsubscribed1@x.org,Bo,,false,false,,,,
6c,unsubscribed2@x.org,Cy,,true,,,{DATE},,""",
    "buttondown": f"""secondary_id,email,subscriber_type,subscription_date,unsubscription_date,churn_date
1,active1@x.org,regular,{DATE},,
1,active2@x.org,premium,{DATE},,
1,active3@x.org,churned,{DATE},,{DATE}
1,active4@x.org,paused,{DATE},,
1,active5@x.org,past_due,{DATE},,
1,pending1@x.org,unactivated,,,
1,unsubscribed1@x.org,unsubscribed,{DATE},{DATE},
1,unsubscribed2@x.org,spammy,,,
1,bounced1@x.org,undeliverable,{DATE},,""",
    "buttondown api": "email_address,type\nactive1@x.org,regular\nunsubscribed1@x.org,removed",
}


@pytest.mark.parametrize("platform", EXPORTS)
def test_export_gives_each_row_the_state_in_its_address(platform):
    listing = read_listing(list_table(EXPORTS[platform]))
    assert (listing.questions, listing.problems, len(listing.people)) == ([], [], EXPORTS[platform].count("@"))
    assert [person.state for person in listing.people] == [
        person.email.partition("@")[0][:-1] for person in listing.people
    ]
