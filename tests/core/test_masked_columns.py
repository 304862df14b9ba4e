import re
from pathlib import Path

from django.db.models import TextField
from django.db.models.functions import Cast

from runs_app.models import Run
from thrice.core.fields import Head
from thrice.core.redaction import original

SAID = "Use api_key=zq7f3k9w2m5x8c1v4b6n0r7t today."
SHOWN = "Use api_key=[masked] today."


def test_a_column_is_masked_however_it_is_read_and_whole_wherever_it_is_copied(db):
    run = Run.objects.create(agent="writer", task=SAID, extra={"said": [SAID]})
    read = Run.objects.values_list("task", "extra", "extra__said", Head("task", 20)).get()
    assert (run.task, *read) == (SHOWN, SHOWN, {"said": [SHOWN]}, [SHOWN], SHOWN[:20])
    Run.objects.get().save()
    Run.objects.update(output=read[0], expected=read[1])
    assert original(Run.objects.values_list("task", "output", "expected").get()) == (
        SAID,
        SAID,
        {"said": [SAID]},
    )
    assert Run.objects.values_list(Cast("task", TextField()), flat=True).get() == SAID


def test_no_query_cuts_a_text_before_it_is_masked():
    root = Path(__file__).parents[2]
    sources = [path for top in ("thrice", "*_app") for path in root.glob(f"{top}/**/*.py")]
    cutting = [path for path in sources if re.search(r"\b(Left|Substr)\(", path.read_text())]
    assert [path.name for path in cutting if "migrations" not in path.parts] == []
