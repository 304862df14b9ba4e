import pytest

from rules_app.language.echoes import echoes

RULE = "Check the stock level before confirming an order."


@pytest.mark.parametrize(
    ("lesson", "given"),
    [
        (RULE, RULE),
        (f'The rule says "{RULE}" and I will follow it next time.', RULE),
        ("I should have checked stock levels before I confirmed the order.", RULE),
        ("I must verify the stock level before confirming orders.", RULE),
        (RULE, f"## Rules\n- [2026-02-10] No slang.\n- [2026-02-11] {RULE} It changes hourly."),
        ("I will not use slang.", "[2026-02-10] No slang."),
        ("下次确认订单之前要检查库存。", "确认订单之前检查库存。"),
        ("注文の前に在庫を確認します。", "注文の前に在庫を確認すること。"),
        ("Be careful next time.", "Be careful next time."),
    ],
)
def test_a_repeated_rule_is_an_echo(lesson, given):
    assert echoes(lesson, given)


@pytest.mark.parametrize(
    ("lesson", "given"),
    [
        ("I should have asked for the delivery address.", RULE),
        ("Check the postcode before confirming an order.", RULE),
        ("Never use the formal greeting.", "Use the formal greeting."),
        ("The refund limit is 80 euros.", "The refund limit is 50 euros."),
        ("Translate slang in customer reviews into plain German.", "No slang."),
        (RULE, ""),
        ("", RULE),
    ],
)
def test_a_new_or_contrary_lesson_is_not(lesson, given):
    assert not echoes(lesson, given)
