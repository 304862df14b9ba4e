"""Rules that forbid a command: "Never use npm", "Use pnpm, not npm", "Don't force push"."""

import re

from rules_app.checks.kinds import Check
from rules_app.checks.wordings.demands import NEVER, listed
from rules_app.language.words import vocabulary

# Names that can only be programs. "Never use `any`" and "Never use React" are about code.
_PROGRAMS = vocabulary(
    """
    apt apt-get awk brew bunx cargo chmod chown conda curl dd docker docker-compose gcloud gh git grep helm
    killall kubectl mkfs nano npm npx pip pipenv pipx pkill pnpm poetry psql rg rm rsync scp sed ssh sudo
    systemctl terraform uv uvx vim wget yarn yum
    """
)
# Without backticks, these are told from the English words that may follow a program's name.
_SUBCOMMANDS = vocabulary(
    """
    add amend apply audit checkout cherry-pick ci clean commit compose delete destroy exec fix install link
    merge pip pr prune publish pull push rebase remove reset restore revert rm stash system tag uninstall
    update upgrade
    """
)
# To choose one of these is to rule the others out.
_RIVALS = {"pnpm": ["npm", "yarn"], "yarn": ["npm", "pnpm"], "npm": ["pnpm", "yarn"], "uv": ["pip"]}
_BY_NAME = {r"force[ -]push(?:ing|es)?|push with --force": "git push --force"}
_WHERE = (
    r"(?: (?:directly|here|at all|ever|again|anywhere|in this (?:repo|repository|project)"
    r"|(?:for|to (?:install|manage)) (?:(?:all|package|dependency) )?"
    r"(?:management|packages|dependencies|installs)))*"
)
_VERB = r"(?:us(?:e|ing)|pass(?:ing)?|(?P<run>run(?:ning)?|execut(?:e|ing)))"
_INSTEAD = r"(?:only )?use (?P<instead>`[^`]+`|\S+)(?: instead| only)?"
_BANS = [
    rf"(?:{NEVER}(?: {_VERB})?|no) (?P<banned>.+?){_WHERE}(?:, {_INSTEAD})?",
    rf"{_INSTEAD}{_WHERE},? (?:and )?(?:instead of|rather than|{NEVER}(?: use)?) (?P<banned>.+?){_WHERE}",
    r"(?P<banned>.+?) (?:is|are) (?:forbidden|banned|not allowed|prohibited)",
]


def suggest(demands: list[str]) -> Check | None:
    banned: list[str] = []
    chosen: list[str] = []
    for demand in demands:
        if choice := re.fullmatch(_INSTEAD + _WHERE, demand, re.IGNORECASE):
            chosen.append(choice["instead"].strip("`"))
        elif commands := _banned(demand):
            banned += commands
        else:
            return None
    if not all(name in _PROGRAMS for name in chosen):
        return None
    if not banned and len(chosen) == 1:
        banned = _RIVALS.get(chosen[0], [])
    return Check("forbid_commands", list(dict.fromkeys(banned))) if banned else None


def _banned(demand: str) -> list[str]:
    for wording in _BANS:
        if found := re.fullmatch(wording, demand, re.IGNORECASE):
            said = found.groupdict()
            commands = [_command(each, run=bool(said.get("run"))) for each in listed(found["banned"])]
            instead = (said.get("instead") or "").strip("`").split()
            # "Use `uv run`, not uv" would forbid what it asks for.
            if all(commands) and not any(instead[: len(each.split())] == each.split() for each in commands):
                return commands
    return []


def _command(said: str, *, run: bool) -> str:
    said = re.sub(r"^the (.+) (?:command|flag|option)$|(.+) commands$", r"\1\2", said)
    for wording, command in _BY_NAME.items():
        if re.fullmatch(wording, said, re.IGNORECASE):
            return command
    quoted = re.fullmatch(r"`([^`]+)`|\"([^\"]+)\"|'([^']+)'", said)
    written = "".join(quoted.groups("")) if quoted else said
    if len(written) > 100 or not re.fullmatch(r"[\w./:=-]+(?: [\w./:=-]+)*", written) or "..." in written:
        return ""
    program, *rest = written.split()
    if re.fullmatch(r"--no-[a-z-]+|--force", written):
        return written
    if not quoted:
        sound = all(word in _SUBCOMMANDS or re.fullmatch(r"--?\w[\w-]*|\.", word) for word in rest)
        return " ".join([program.lower(), *rest]) if sound and program.lower() in _PROGRAMS else ""
    # `get_order` is a tool or a function, and `setup.py` is run through another program.
    spelt_as_one = re.fullmatch(r"[a-z][a-z\d-]*", program) and (run or any(word[0] == "-" for word in rest))
    return written if program in _PROGRAMS or spelt_as_one else ""
