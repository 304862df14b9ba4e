from rules_app.models import Evidence
from rules_app.patterns import intake


def test_long_edits_are_taken_one_to_a_transaction_and_short_ones_together(api, report):
    for number, lines in enumerate([20_000, 20_000, 1, 1]):
        output = "It ships soon.\n" * lines
        run = report(f"Task {number}", output=output)
        api.post(f"/runs/{run['id']}/corrections", corrected_output=f"Hello.\n{output}")
    counts = []
    for _ in range(3):
        intake.take(50)
        counts.append(Evidence.objects.filter(correction__isnull=False).count())
    assert counts == [1, 2, 4]
