"""A proposed change to one place in a playbook."""

from dataclasses import dataclass

from rules_app.language.sections import headings
from thrice.core.errors import Stale


@dataclass(frozen=True)
class Patch:
    """Replaces `find`. Without it, adds `replace` at the end of a section, or else of the playbook."""

    find: str = ""
    replace: str = ""
    section: str = ""

    def applied_to(self, body: str) -> str:
        # A playbook from a file or the API may end its lines either way, and keeps its own.
        ending = "\r\n" if body.count("\r\n") * 2 > body.count("\n") else "\n"
        find, replace = (
            text.replace("\r\n", "\n").replace("\n", ending) for text in (self.find, self.replace)
        )
        if not find:
            return self._added(body, replace.strip("\r\n"), ending)
        if (count := body.count(find)) != 1:
            raise Stale(
                f"The text to replace is in the playbook {count} times. Quote more of it."
                if count
                else "The text to replace is not in the playbook as it stands."
            )
        return body.replace(find, replace)

    def _added(self, body: str, addition: str, ending: str) -> str:
        if f"{ending}{addition}{ending}" in f"{ending}{body}{ending}":
            raise Stale("The playbook already says this.")
        title = " ".join(self.section.lstrip("# ").split())
        found = headings(body) if title else []
        at = next((at for at, each in enumerate(found) if each.title.casefold() == title.casefold()), None)
        if title and at is None:
            addition = f"## {title}{ending * 2}{addition}"
        end = found[at + 1].start if at is not None and at + 1 < len(found) else len(body)
        before, after = body[:end].rstrip(), body[end:]
        same_list = addition.startswith("- ") and before.rpartition("\n")[2].startswith("- ")
        gap = "" if not before else ending if same_list else ending * 2
        return f"{before}{gap}{addition}{ending}" + (after and ending + after)
