"""A pair of rules is a conflict, a duplicate or neither. The pairs were written and labelled by a model."""

import random

import pytest

from rules_app.language.candidates import TextIndex
from rules_app.language.conflicts import opposes
from rules_app.language.pairs import Judgement, judge
from tests.rules_app.language.pair_tables import pairs

ONE_VALUE = pairs("""
    Use {npm / pnpm}.
    Use {yarn / pnpm} to install dependencies.
    Use npm to install packages. | Always install dependencies with pnpm.
    Use npm as the package manager. | Always use pnpm for package management.
    Use npm. | Use pnpm in the frontend.
    Use npm, not yarn. | Use pnpm, not yarn.
    Run `{npm / pnpm} test` before committing.
    Run `{npm / yarn} install` after pulling.
    Package manager: {npm / pnpm}
    **Important:** use {uv / poetry} because it is what CI has.
    Deploy on {Monday / Thursday}.
    Send the weekly report on {Monday / Thursday}.
    Send the newsletter every {Monday / Thursday} at 9.
    Releases go out on {Mondays / Thursdays}.
    The release day is {Monday / Thursday}.
    Invoices are due by {Monday / Thursday}.
    The fiscal year starts in {January / April}.
    Renew the contracts in {May / June}.
    Rotate the keys {weekly / monthly}.
    The default currency is {EUR / USD}.
    The default currency is {CZK / HUF}.
    {EUR / USD} is the default currency.
    Quote prices in {euros / dollars}.
    Default currency: {EUR / USD}
    Use `git branch {-d / -D}`.
    Delete branches with `git branch {-d / -D}`.
    Delete merged branches with git branch {-d / -D}.
    Push with `{--force / --force-with-lease}`.
    Use git push {--force / --force-with-lease} after a rebase.
    Use `git reset {--soft / --hard}`.
    Indent with {tabs / spaces}.
    Use tabs for indentation. | Indent with spaces.
    Use tabs. | Use 4 spaces for indentation.
    Deploy to {staging / production}.
    Run migrations on {staging / production} first.
    Run the tests against the {staging / production} database.
    Open pull requests against {main / develop}.
    Store timestamps in {UTC / CET}.
    Schedule meetings in {Europe/Berlin / America/New_York} time.
    Use Python {3.11 / 3.12}.
    Target Python {3.1 / 3.10}.
    The project requires Node {18 / 20}.
    Listen on port {8080 / 3000}.
    Use API {v1 / v2}.
    Escalate complaints to {Alice / Bob}.
    Send invoices to Anna {Meier / Schulz}.
    Ask {Priya / Tom} before deleting data.
    Refunds must be approved by {Maria / Jonas}.
    Sign emails as {Acme / Globex}.
    Send alerts to {ops@example.com / dev@example.com}.
    Post releases in {#general / #releases}.
    Track bugs in {Jira / Linear}.
    Put tests in `{tests/ / spec/}`.
    Use {zod / yup} for validation.
    Format code with {rustfmt / topiary}.
    Use the {blue / green} logo.
    Use {camelCase / snake_case} for variable names.
    Set `DEBUG={true / false}`.
    Set the log level to {debug / info}.
    The default theme is {classic / modern}.
    Format dates as {YYYY-MM-DD / DD.MM.YYYY}.
    Start replies with "{Hello / Dear customer}".
    Write scripts in {Python / Bash}.
    Reply in {German / French}.
    Give temperatures in {Celsius / Fahrenheit}.
    This project uses {npm / pnpm}.
    Prefer {tabs over spaces / spaces}.
    On {Monday / Thursday}, send the weekly report.
    Schedule the standup for {Monday / Thursday}.
    {Alice / Bob} approves all refunds.
    Escalate to the {billing / legal} team.
    Return {400 / 422} for validation errors.
    Schicke Rechnungen an {Anna / Bernd}.
    Валюта по умолчанию — {EUR / USD}.
    기본 통화는 {EUR / USD}입니다.
    Antworte auf {Deutsch / Englisch}.
    Die Standardwährung ist {EUR / USD}.
    Sende den Bericht am {Montag / Donnerstag}.
    Utilisez {npm / pnpm}.
    Envía el informe el {lunes / jueves}.
    Используйте {npm / pnpm}.
    默认货币是{欧元 / 美元}。
    {npm / pnpm}を使ってください。
    每{周一 / 周四}发送报告。
    Use {http / https} for internal links.
    The support address is {help@example.com / desk@example.com}.
    Address customers by their {first / last} name.
    Name test files `{*_test.py / test_*.py}`.
    Sort results by {date / price}.
    Assume {EUR / USD} when no currency is given.
    Install deps: `{npm / pnpm} install`
    Use npm. | Always use `pnpm` for installing dependencies, running scripts, and managing packages here.
""")
CONFLICTS = ONE_VALUE + pairs("""
    Always commit and push when you finish. | Do not commit or push unless explicitly asked.
    Push your work when you are done. | Never push unless the user tells you to.
    When you finish, commit and push. | Do not commit or push unless explicitly asked.
    Prefer tabs over spaces. | Prefer spaces over tabs.
    Commit when you finish. | Never commit without being asked.
    Push without asking. | Never push without permission.
    Commit after every change. | Only commit when asked.
    Always merge your own pull requests. | Never merge pull requests without approval.
    Always add comments. | Don't add comments unless they are necessary.
    Never use emojis or hashtags. | Add hashtags to every post.
    ONLY use uv, NEVER pip | Use pip.
    Forbidden: force pushing | Always force push.
    Never use `--no-verify`. | Use `--no-verify`.
    Keep replies under {50 / 80} words.
    If a refund is over {50 / 80} euros, ask a manager.
    Ask for confirmation before booking. | Don't ask for confirmation before booking.
    Use exceptions for errors you don't expect. | Never use exceptions for errors you don't expect.
    Use emojis. | Never use emojis in posts.
    Always use emojis. | Never use emojis in commit messages.
    Turn {on / off} caching.
    Round prices {up / down}.
    Show prices {with / without} VAT.
    Put the summary at the {top / bottom}.
    Use {Title Case / sentence case} for headings.
    Retry {once / twice}.
    Greet the customer. Be warm. Never use emojis. | Use emojis.
""")
DUPLICATES = pairs("""
    Never use hashtags. | Do not use hashtags.
    Never use hashtags. | Hashtags are not allowed.
    Never use hashtags in posts. | In posts, avoid hashtags.
    Always attach the receipt. | Attach receipts.
    Make sure to run the tests before committing. | Before committing, run the tests.
    Keep titles under 60 characters. | Titles must not exceed 60 characters.
    Keep replies {short / brief}.
    Avoid {swear / curse} words.
    Use `pnpm`. | Always use pnpm.
    Verwende keine Emojis. | Benutze niemals Emojis.
    {不要 / 切勿}承诺退款。
""")
NEITHER = pairs("""
    Run the {linter / tests} before committing.
    Run `{ruff / mypy}` before committing.
    Run `npm run {lint / test}` before committing.
    Run `cargo test {--lib / --doc}`.
    Always pass `{--frozen / --verbose}`.
    Never use {npm / yarn}.
    Never deploy on {Fridays / Sundays}.
    Never push to {main / master}.
    Never use `git branch {-d / -D}`.
    Never use `git branch -D`. | Use `git branch -d`.
    Never use `git push --force`. | Use `git push --force-with-lease`.
    Do not share {passwords / addresses} with customers.
    Update `{README.md / CHANGELOG.md}` when adding features.
    Use {descriptive / consistent} names for variables.
    Use {comments / whitespace} for readability.
    Use {Docker / TypeScript}.
    Use type hints in {Python / TypeScript}.
    Use emojis on {Twitter / LinkedIn}.
    Use ruff for {linting / formatting}.
    Use npm for the frontend. | Use pnpm for the backend.
    Frontend: use npm. | Backend: use pnpm.
    In Go files, use tabs. | In Python files, use spaces.
    Use npm or pnpm. | Use pnpm.
    You may use {npm / pnpm}.
    Support Python {3.11 / 3.12}.
    Use Python {3 / 3.12}.
    Accept payments in {EUR / USD}.
    Back up the {staging / production} database.
    Enable logging in {staging / production}.
    Deploy to staging first. | Deploy to production.
    Send the report on Monday. | Send the invoice on Thursday.
    Archive the {Monday / Thursday} report.
    Escalate if the customer writes in {French / German}.
    Be polite to {Alice / Bob}.
    You are an expert in {Python / Rust}.
    Tests should be {fast / deterministic}.
    Follow the {SOLID / DRY} principles.
    Test on {Linux / Windows}.
    Files: `{a.py / b.py}`
    Default to least privilege. | The default is the process locale.
    Include the {order / invoice} number.
    Write tests for {models / views}.
    See `{a.md / b.md}` for details.
    Example: `{foo / bar}`
    Quote prices in {EUR / euros}.
    Run the linter {before / after} committing.
    Run the linter before the tests. | Run the tests before the linter.
    Copy files {to / from} the server.
    Document the {product / production} settings.
    You {may / must} sign the letter.
    Mark done items with {✅ / ❌}.
    Use emojis. | Use emojis in posts.
    Use emojis. | Use emojis sparingly.
    Never drink. | Never drink and drive.
    Never use emojis. | Never use emojis. The only exception is chat.
    Never push without running the tests. | Always push when you finish.
    Do not commit unless asked. | Commit when the user asks.
    Do not commit unless asked. | Write clear commit messages.
    Do not commit or push unless explicitly asked. | Run the tests before you commit.
    Fix the code, not the test. | Add tests.
    Never edit generated task, research, or plan indexes. | Research the topic first.
    Use this guide for agents, tools, and skills. | Never use tools.
    Mark it `# pragma: no cover`. | Mark it `# pragma: no branch` in loops.
    Common mistakes: ignoring errors | Never ignore errors.
    Offer {$100 for cancelled / $50 for delayed} flights in a booked economy reservation.
    Do not commit unless asked. | Always commit with a clear message.
    Don't add comments unless necessary. | Add comments when the logic is complex.
    Never use documents. | Document the options.
    Include both DO and DON'T examples. | Provide examples.
    Write tests. | Do not write tests for trivial getters.
    Use comments to explain why. | Do not use comments to explain what the code does.
    Validate input data. | Avoid data validations in functions.
    Never commit to main. | Commit after each task.
    Never commit to main. | Always commit.
    Do not commit unless asked. | Always commit `pnpm-lock.yaml`.
    Never skip failing tests. | Do not write tests.
    Do not remove code you don't understand. | Delete code.
    Remove the feature flag after launch. | Add a feature flag before launch.
    Remove temporary files when done. | Use temporary files for large outputs.
    Avoid `any`. | Use `any` only as a last resort.
    Prefer `const` over `let`. | Use `let` only when reassigning.
    Prefer `const` over `let`. | Use const for data that doesn't change.
    Prefer composition over inheritance. | Use inheritance for exceptions.
    Use const for data that doesn't change instead of let. | Use const.
    Use locks. | Use locks to avoid races.
    Start the dev server: `pnpm dev` | Do not start the dev server.
    Das ist Aufgabe des Emulators, nicht der Shell. | Verwende die Shell.
    Use {pytest / ruff} for all new code.
    Use PostgreSQL. | Use SQLite for tests.
    Use tabs. | Use spaces around operators.
    Use ruff for linting. | Use black.
    Use pnpm. | Publish the package to npm.
    Use `pnpm test {--watch` while developing / --coverage` before a release}.
    Import from `{@/lib / @/components}`.
    Integrate with {Slack / Jira}.
    Log in with {Google / GitHub}.
    Run the tests on {Linux / macOS}.
    Test against Python {3.11 / 3.12}.
    Translate the page into {German / French}.
    We deliver on {Monday / Thursday} too.
    Use EUR when no currency is given. | Use USD when a currency is given.
    Never round prices {up / down}.
    Do not {add / use} dependencies.
    Delete {the branch / all branches}.
    Do not run {all / any} tests.
    Do not always apologise. | Do not apologise.
    Inspect the {build / building}.
    Retry in the {client / customer}.
    Write short functions. Under 20 lines. | Write small classes. Under 200 lines.
""")


@pytest.mark.parametrize(("a", "b"), CONFLICTS)
def test_conflicts(a, b):
    assert judge(a, b).conflict
    assert judge(b, a).conflict


@pytest.mark.parametrize(("a", "b"), DUPLICATES)
def test_duplicates(a, b):
    assert judge(a, b) == judge(b, a) == Judgement(duplicate=True)
    assert not opposes(a, b)


@pytest.mark.parametrize(("a", "b"), NEITHER)
def test_neither(a, b):
    assert judge(a, b) == judge(b, a) == Judgement()


def test_the_reason_names_both_values():
    assert judge("Use npm.", "Use pnpm.").conflict == "They differ in one value: npm and pnpm."


@pytest.mark.parametrize(
    ("older", "newer"),
    pairs("""
        Cite a source. | Cite a source and its author.
        Never use hashtags. | Never use hashtags or emojis.
        Be brief. | Be brief. Thank the customer.
    """),
)
def test_a_rule_that_adds_to_another_supersedes_it(older, newer):
    assert (judge(older, newer), judge(newer, older)) == (Judgement(supersedes=True), Judgement())


def test_long_rules_that_differ_only_at_the_end_are_no_duplicates():
    assert not judge(*("Greet the guest. " * 200 + end for end in ("Smile.", "Bow."))).duplicate


def test_every_pair_with_something_to_find_is_a_candidate():
    for a, b in CONFLICTS + DUPLICATES:
        index = TextIndex()
        index.add(a)
        assert index.near(b, 1) == [0], (a, b)


def test_judging_is_mutual_and_never_finds_both_a_conflict_and_a_duplicate():
    dice = random.Random(0)
    texts = [text for pair in CONFLICTS + DUPLICATES + NEITHER for text in pair]
    words = [*" ".join(texts).split(), "`", '"', ":", "\n", "(", ")", "§0", "§9", "\0", "\ud800", "=", ","]
    for _ in range(1500):
        changed = (a := dice.choice(texts)).split()
        for _ in range(dice.randint(1, 2)):
            at = dice.randrange(len(changed) + 1)
            changed[at : at + dice.randint(0, 1)] = dice.choices(words[-12:] + dice.sample(words, 24))
        b = " ".join(changed)
        there, back = judge(a, b), judge(b, a)
        assert (bool(there.conflict), there.duplicate) == (bool(back.conflict), back.duplicate), (a, b)
        assert bool(there.conflict) + there.duplicate + there.supersedes <= 1
        assert opposes(a, b) == opposes(b, a), (a, b)
        assert judge(b, b) == Judgement(duplicate=True)
