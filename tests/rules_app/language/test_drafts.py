import pytest

from rules_app.language.drafts import instruction_in, representative
from rules_app.language.imperatives import as_imperative


def test_an_instruction_is_preferred_to_a_complaint():
    notes = ["The watermark was missing.", "You forgot the watermark.", "Add a watermark to photos."]
    assert representative(notes) == "Add a watermark to photos."


def test_the_most_typical_instruction_wins_in_any_order():
    notes = ["Crop tightly.", "Watermark every photo.", "Add the watermark.", "Watermark each photo we sell."]
    assert representative(notes) == representative(reversed(notes)) == "Watermark every photo."


def test_nothing_represents_no_texts():
    assert representative([]) == representative([" "]) == ""


@pytest.mark.parametrize(
    ("lesson", "instruction"),
    [
        ("Next time I will try to quote my paths.", "Quote your paths."),
        ("I will not guess ids.", "Do not guess ids."),
        ("I should have opened the file, then taken a copy.", "Open the file, then take a copy."),
        ("I should have verified and saved it.", "Verify and save it."),
        ("I shouldn't have dropped the table.", "Do not drop the table."),
        ("I should have asked if I was unsure.", "Ask if you are unsure."),
        ("I should have a plan.", "I should have a plan."),
        ("I should have swum.", "I should have swum."),
    ],
)
def test_a_resolution_becomes_an_instruction(lesson, instruction):
    assert as_imperative(lesson) == instruction


RULES = """
No emojis in support replies.
No force pushes, please.
Tweets must fit in 280 characters.
We never use emoji here.
Every chart needs a title.
Discounts are not allowed on gift cards.
Files uploaded by users must be scanned.
The greeting should have the customer's name in it.
Before calling refund, rule out the error “order … is not paid”.
Never call search twice running with the same arguments.
If the customer was charged twice, refund the second payment.
When a test fails, read the log before changing code.
Watermark every photo.
Retry failed requests once.
Search the docs before answering.
Make sure the file is saved.
don't run the slow tests
Use ISO8601 dates and SHA256 checksums.
Write booking codes in capitals, like ABC123.
Keep replies short. Customers read them on a phone.
Be concise.
As a rule, never promise a date.
As an agent you must confirm first.
Refunds that exceed the limit must be approved.
Always confirm first, because refunds are final.
If two flights match, pick the cheaper one.
Use this format: YYYY-MM-DD.
Read the terms and attached files.
Ignore whitespace changes.
Ohne Bestätigung nie stornieren.
Tone: keep replies formal.
Verwende keine Emojis.
Preise immer in Euro angeben.
Antworten dürfen keine Links enthalten.
Ne jamais promettre de remboursement.
Indiquez les prix en euros.
Nunca prometas un reembolso.
Não use emojis.
Non usare emoji.
Gebruik nooit emoji.
Никогда не обещайте возврат денег.
絵文字を使わないでください。
返金を約束しないこと。
敬語を使う。
不要承诺退款。
이모지를 사용하지 마세요.
از ایموجی استفاده نکنید.
شماره سفارش را از مشتری بپرسید.
"""
NO_RULES = """
At step 15, the assistant incorrectly counted the t-shirts
Write “MZDDS4” instead of “S5IK51”.
Cancel order #W2378156 first.
Use the other tool at step 4.
The answer should be 42.
Looked at a tenth of the page
Turn limit reached (25)
Never checked the baggage allowance
Always returns the first hit
The agent never asked for confirmation.
It always adds hashtags.
Agent said the user must pay a fee
Search failed
Search results were incomplete
Query returned nothing
Read the wrong file
Use of an invalid tool
Download error
Plan adherence failure
Answer too long
No results found
No confirmation before booking
No link in the reply
didnt opne the atachment
Was told to sort, filter and export but only sorted
The planner should have realised that the page has tabs
I should have gone to desk 1.
Error: amount must be positive
ValueError: bad input. Use a list instead.
Rate limit reached for requests. Please try again in 20s.
Why did it cancel the flight?
I removed the hashtags again. We don't use them.
Don't do that again.
Be more careful next time.
The assistant did not authenticate the user, which the policy requires at the start of the conversation.
It skipped the check, which must come first.
It refunded the order, because refunds must be quick.
It cancelled the trip, since the fare must be refundable.
It did not ask, as the policy requires.
It wrote to the manager, who must approve each refund.
It booked the seat, when the fare must be checked first.
It waived the fee, something the policy forbids.
They asked about one line, yet the date they got is for another.
The agent looked up the account by name, though a birth date is required for that.
The tool can only be called once, so the lamp could not be changed.
put the key into the settings and pushed it
Said it was fixed and left. No retest of the line.
Cost never came up, no OK from them.
Booked as a video call?? Should be an office visit.
It ran the reset. Only the customer can run that.
Never mind, my mistake.
Never mind, I misread the log.
The assistant gave a refund (which must be approved by a manager).
The assistant skipped a check that the agent must make.
It never asked for the id, a step that must come first.
See the screenshot.
Let me know if you disagree.
Note that the user was angry.
Should be fine.
Change it to Tuesday.
Ignore my last comment.
Don't worry about it.
Keep up the good work!
See my note above.
Use the blue one here
Go with the second one.
Add a comma here.
Delete this paragraph.
Use the other tool.
Der Agent hat storniert, ohne vorher eine Bestätigung einzuholen.
Der Agent hat den Preis nicht genannt.
Keine Ergebnisse gefunden
L'agent n'a jamais vérifié le prix.
El agente nunca confirmó la reserva.
Агент не проверил заказ.
価格を確認しませんでした。
助手没有确认订单。
عامل قیمت را بررسی نکرد.
"""


@pytest.mark.parametrize("rule", RULES.strip().splitlines())
def test_a_rule_is_its_own_instruction(rule):
    assert instruction_in(rule) == rule


@pytest.mark.parametrize("note", ["", " ", "...", *NO_RULES.strip().splitlines()])
def test_a_description_an_error_or_one_tasks_particulars_hold_no_instruction(note):
    assert instruction_in(note) == ""


@pytest.mark.parametrize(
    ("note", "instruction"),
    [
        ("At step 3 it guessed the id. Always look the id up.", "Always look the id up."),
        ("The menu lists no nuts, always flag allergens.", "Always flag allergens."),
        ("Where is this from? Cite the source.", "Cite the source."),
        ("Quote prices with VAT. You left it out at step 4.", "Quote prices with VAT."),
        ("The assistant should have asked for confirmation.", "Ask for confirmation."),
        ("The agent must not promise refunds.", "Do not promise refunds."),
        ("At step 9, you should check the fare class first.", "Check the fare class first."),
        ("It broke. Next time, I will quote my paths.", "Quote your paths."),
        ("If a search is empty, I will widen the dates.", "If a search is empty, widen the dates."),
        ("It guessed, which is wrong; always look ids up.", "Always look ids up."),
        ("It paid in cash, but refunds must go to the card.", "Refunds must go to the card."),
        ("You added a smiley. No emojis in replies.", "No emojis in replies."),
        ("You used slang. No slang in replies.", "No slang in replies."),
        ("Too casual. No slang.", "No slang."),
        ("KeyError: 'id'. Always validate the payload.", "Always validate the payload."),
    ],
)
def test_the_instruction_is_taken_out_of_a_note_and_then_stays_as_it_is(note, instruction):
    assert instruction_in(note) == instruction == instruction_in(instruction)


def test_a_group_with_no_instruction_is_represented_by_its_most_typical_quote():
    notes = ["Gave a partial list of gyms", "Gave a partial list", "Gave a partial list of bars", "Stopped"]
    assert representative(notes) == "Gave a partial list"


def test_a_short_account_is_kept_whole_and_a_long_one_gives_a_sentence():
    account = (
        "The customer wanted the lamp in blue and gave the order number at the start of the call. "
        "The agent changed the kettle instead of that. Nobody noticed until the parcel had been sent."
    )
    assert representative([account]) == account
    assert representative([f"{account} " * 3]) == "The agent changed the kettle instead of that."
