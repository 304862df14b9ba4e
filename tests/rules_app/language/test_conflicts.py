import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules_app.language.conflicts import conflict


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Use the formal greeting", "Never use the formal greeting"),
        ("Use the formal greeting for new customers.", "Don’t use the formal greeting."),
        ("Don't use slang, puns or idioms.", "Use puns."),
        ("Remove the watermark.", "Always add a watermark."),
        ("Leave prices out of brochures.", "Include prices in brochures."),
        ("End every letter with a postscript.", "No postscripts."),
        ("Use tabs instead of spaces.", "Use spaces."),
        ("Use tabs, not spaces.", "Use spaces, not tabs."),
        ("Never publish without approval.", "Publish without approval."),
        ("Run the linter.", "Skip the linter."),
        ("Notify the owner.", "Stop notifying the owner."),
        ("Always apologise.", "Never apologise."),
        ("Puns are not allowed.", "Use puns."),
        ("You forgot the watermark.", "No watermarks."),
        ("Verwende keine Abkürzungen.", "Verwende Abkürzungen."),
        ("Mentionnez toujours le prix.", "Ne mentionnez jamais le prix."),
        ("Menciona siempre el precio.", "Nunca menciones el precio."),
        ("絵文字を使ってください。", "絵文字を使わないでください。"),
        ("请使用敬语。", "不要使用敬语！"),
        ("از شکلک استفاده کنید.", "از شکلک استفاده نکنید."),
    ],
)
def test_opposite_polarity(a, b):
    assert conflict(a, b) == conflict(b, a) == "One asks for what the other forbids."


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Refund limit is 50 euros", "Refund limit is 80 euros"),
        ("The refund limit is €50.", "Refunds are capped at 80 EUR."),
        ("Set the timeout to 30.", "Set the timeout to 60."),
        ("Reply within two hours.", "Reply within 30 minutes."),
        ("Keep titles under 40 characters.", "Titles must be at least 60 characters."),
        ("Das Limit ist 50 Euro.", "Das Limit ist 80 Euro."),
        ("返金の上限は５０ユーロです。", "返金の上限は80ユーロです。"),
        ("退款上限是50欧元。", "退款上限是80欧元。"),
        ("سقف بازپرداخت ۵۰ یورو است", "سقف بازپرداخت ۸۰ یورو است"),
    ],
)
def test_differing_numbers(a, b):
    assert conflict(a, b).startswith("The numbers differ")
    assert conflict(b, a).startswith("The numbers differ")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Never promise a discount.", "A discount was promised here without approval."),
        ("Never promise a discount.", "You promised a discount."),
        ("Never promise a discount.", "Promised a discount again."),
        ("Run the linter before you push.", "You pushed without running the linter."),
        ("Don't publish until legal has signed off.", "Get legal to sign off before publishing."),
        ("Don't publish until legal has signed off.", "Publish after legal has signed off."),
        ("No puns.", "Too many puns."),
        ("No puns.", "Puns look childish."),
        ("No puns.", "Puns annoy our readers."),
        ("No puns.", "The headline contains puns."),
        ("No puns.", "Why are there puns?"),
        ("No puns.", "Use fewer puns."),
        ("No puns.", "Keep headlines pun-free."),
        ("No puns.", "Write headlines without puns."),
        ("No puns.", "Puns are forbidden."),
        ("No puns.", "Replace puns with plain words."),
        ("Add a watermark.", "There is no watermark."),
        ("Add a watermark.", "You didn't add a watermark."),
        ("Add a watermark.", "You never added the watermark."),
        ("Add a watermark.", "Don't forget the watermark."),
        ("Add a watermark.", "No photo should go out without a watermark."),
        ("Use the formal greeting.", "Never use the informal greeting."),
        ("Use a password.", "Never show the password."),
        ("Use photos.", "Don't use blurry photos."),
        ("Use slang on TikTok.", "Never use slang on invoices."),
        ("If the buyer is new, offer a coupon.", "If the buyer has arrears, don't offer a coupon."),
        ("不要泄露密码。", "你又泄露了密码。"),
        ("絵文字を使わないでください。", "絵文字は不要です。"),
        ("絵文字を使わないでください。", "絵文字を削除してください。"),
        ("絵文字を使わないでください。", "絵文字が多すぎます。"),
        ("不要使用表情符号。", "表情符号太多。"),
        ("Refund limit is 1,000 euros.", "Refund limit is 1000 euros."),
        ("Refund limit is 50 euros.", "Voucher limit is 80 euros."),
        ("Refund limit is 50 euros.", "You refunded 80 euros."),
        ("Keep titles under 60 characters.", "The title is 95 characters."),
        ("Keep titles under 60 characters.", "Titles must not exceed 60 characters."),
        ("Keep titles under 60 characters.", "Titles must be at least 20 characters."),
        ("Reply within 120 minutes.", "Reply within two hours."),
        ("Open drawer 1 first.", "Open drawer 2 first."),
        ("Write 1.5, not 1,5.", "Write 2.5, not 2,5."),
    ],
)
def test_statements_that_agree_or_do_not_meet(a, b):
    assert conflict(a, b) is None
    assert conflict(b, a) is None


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Keep summaries short.", "Write detailed summaries."),
        ("Be brief.", "Be verbose."),
        ("Greet guests formally.", "Greet guests casually."),
        ("Use the active voice.", "Use the passive voice."),
        ("Accept late returns.", "Refuse late returns."),
        ("Use single quotes.", "Use double quotes."),
    ],
)
def test_opposite_choices(a, b):
    assert conflict(a, b) == conflict(b, a) == "They ask for opposite things."


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Keep titles short.", "Write detailed summaries."),
        ("Keep titles short.", "Write long, detailed replies."),
        ("Use short sentences.", "Split long sentences."),
        ("Use short sentences.", "Avoid long sentences."),
        ("Flag short posts.", "Flag long posts."),
        ("Apologise for short delays.", "Apologise for long delays."),
        ("Use a formal tone in contracts.", "Use a casual tone in chat."),
        ("Reply to French customers.", "Reply to German customers."),
        ("Reply in French to French customers.", "Reply in German to German customers."),
        ("Escalate if they write in French.", "Escalate if they write in German."),
        ("Use spaces.", "Convert tabs to spaces."),
        ("Accept returns with a receipt.", "Refuse returns without a receipt."),
        ("Use a formal tone.", "Give information."),
        ("Approve small refunds.", "Reject large refunds."),
    ],
)
def test_opposite_words_that_choose_nothing_or_for_different_things(a, b):
    assert conflict(a, b) is conflict(b, a) is None


WORDS = (
    "never use no puns without before, you not under at least 5 9.5 1,000 € hours . 不要 敬語 \0 \ud800"
    " short long in French German"
)
statements = st.text(max_size=40) | st.lists(st.sampled_from(WORDS.split(" ")), max_size=8).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(statements, statements)
def test_conflict_is_mutual_and_nothing_conflicts_with_itself(a, b):
    assert (conflict(a, b) is None) == (conflict(b, a) is None)
    assert conflict(a, a) is None
