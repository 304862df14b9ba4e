import pytest

from rules_app.language.headings import filed_apart, for_different_files


@pytest.mark.parametrize(
    ("a", "b", "apart"),
    [
        ("Python", "JavaScript style", True),
        ("Frontend guidelines", "Backend guidelines", True),
        ("Packages", "Variables and Functions", True),
        ("Python", "Django", False),
        ("Python", "Backend", False),
        ("Python", "General", False),
        ("Server errors", "Client errors", False),
        ("Package manager", "Functions", False),
    ],
)
def test_categories_that_name_different_places(a, b, apart):
    assert filed_apart(a, b) is filed_apart(b, a) is apart


@pytest.mark.parametrize(
    ("globs", "apart"),
    [(["**/*.{ts,tsx}"], True), (["*.{ts,py}"], False), (["*.ts", "src/**"], False), ([], False)],
)
def test_globs_for_different_files(globs, apart):
    assert for_different_files(["**/*.py"], globs) is apart
