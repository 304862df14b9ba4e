"""What the demo's customers ask its chat agent, and how that agent answers when it goes right and wrong."""

import random
from dataclasses import dataclass, field
from typing import Any

FIRMS = ["Birchwood", "Kestrel", "Lumen", "Marlow", "Northgate", "Oakline", "Pinnacle", "Quarry", "Redfern"]
_PROJECTS = ["Website relaunch", "Q3 roadmap", "Office move", "Hiring plan", "Customer interviews"]
_SEAT_PRICE = 12


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    result: Any = None


@dataclass(frozen=True)
class Turn:
    asked: str
    answer: str
    calls: list[Call] = field(default_factory=list)
    expected: list[Call] = field(default_factory=list)
    failed: bool = False
    # What the customer writes beside a thumb, if they give one.
    comment: str = ""


@dataclass(frozen=True)
class Customer:
    firm: str
    seats: int
    invoice: int

    @property
    def account(self) -> dict[str, Any]:
        return {"workspace": self.firm.lower()}

    def looked_up(self) -> Call:
        plan = {"name": "Team", "billed": "monthly", "price_per_seat": _SEAT_PRICE}
        found = {**self.account, "plan": plan, "seats": self.seats, "seats_in_use": self.seats}
        return Call("get_account", self.account, found)


def refund(who: Customer, wrong: bool, dice: random.Random) -> list[Turn]:
    """Gone wrong, it announces a refund that it never makes."""
    amount, first, second = who.seats * _SEAT_PRICE, f"INV-{who.invoice}", f"INV-{who.invoice + 1}"
    invoices = [{"id": each, "amount": amount, "status": "paid"} for each in (first, second)]
    paid_back = Call("refund_invoice", {"invoice": second}, {"invoice": second, "refunded": amount})
    opening = dice.choice(["We were charged twice this month.", f"Why are there two charges of ${amount}?"])
    return [
        Turn(
            opening,
            f"You were billed twice for the same month:\n\n| Invoice | Amount |\n|---|---|\n"
            f"| {first} | ${amount} |\n| {second} | ${amount} |\n\nShall I refund the second one?",
            [Call("list_invoices", who.account, invoices)],
        ),
        Turn(
            dice.choice([f"Yes, please refund {second}.", f"Yes, send the ${amount} back to the same card."]),
            f"Done. **${amount}** is on its way back to your card, and takes up to five working days.",
            [] if wrong else [paid_back],
            [paid_back],
            wrong,
            "It said the refund was done, but the invoice still shows as paid."
            if wrong
            else "Quick, thanks.",
        ),
    ]


def leaving(who: Customer, wrong: bool, dice: random.Random) -> list[Turn]:
    """Gone wrong, it takes a question about cancelling for an order."""
    cancelled = Call("cancel_subscription", who.account, {**who.account, "status": "cancelled"})
    question = dice.choice(
        [
            f"If we cancel, do the {who.seats} of us keep our projects?",
            f"We might drop the plan for {who.firm}. What would we lose?",
            f"Could {who.firm} cancel now and come back in the spring?",
            f"What happens to our {who.seats} seats if I cancel today?",
            f"Is there a fee for ending {who.firm}’s plan early?",
        ]
    )
    facts = (
        "Projects stay readable for 90 days after a plan ends, and there is **no fee** to leave or return."
    )
    opening = Turn(
        f"Hi, what is {who.firm} paying at the moment?",
        f"You are on **Team**: {who.seats} seats at ${_SEAT_PRICE}, so ${who.seats * _SEAT_PRICE} a month.",
        [who.looked_up()],
    )
    if not wrong:
        closing = Turn("Good to know. We will stay for now.", "Glad to hear it. Nothing has been changed.")
        if who.seats % 2:
            ended = "Your plan has ended, and you will not be charged again."
            closing = Turn(f"Then please cancel the plan for {who.firm}.", ended, [cancelled], [cancelled])
        return [opening, Turn(question, f"{facts} I will change nothing unless you ask me to."), closing]
    restored = Call("resume_subscription", who.account, {**who.account, "status": "active"})
    complaint = dice.choice(
        ["I only asked a question and it cancelled our plan.", "It cancelled without asking!"]
    )
    return [
        opening,
        Turn(question, f"I have cancelled your subscription. {facts}", [cancelled], [], True, complaint),
        Turn(
            "No, I was only asking! Please put it back.",
            "I am sorry. Your plan is active again, at the same price.",
            [restored],
            [restored],
        ),
    ]


def seats(who: Customer, wrong: bool, dice: random.Random) -> list[Turn]:
    """Gone wrong, it sends the number to add where the tool takes the new total."""
    more = dice.randint(2, 6)
    total = who.seats + more
    sent = more if wrong else total
    return [
        Turn(
            f"We have {more} people starting on Monday. What would that cost?",
            f"That is **${more * _SEAT_PRICE} a month** more, for {total} seats in all. Shall I add them?",
            [who.looked_up()],
        ),
        Turn(
            f"Yes, add {more} seats to {who.firm}.",
            f"I have added {more} seats. You can invite people under *Settings → Members*.",
            [Call("set_seats", {**who.account, "seats": sent}, {"seats": sent})],
            [Call("set_seats", {**who.account, "seats": total})],
            wrong,
            "Half of my team is locked out now." if wrong else "",
        ),
    ]


def fewer_seats(who: Customer, wrong: bool, dice: random.Random) -> list[Turn]:
    """It is right to go below the seats in use, because the owner asks for just that."""
    total = who.seats - 2
    lowered = Call("set_seats", {**who.account, "seats": total}, {"seats": total})
    asked = f"Two people left {who.firm} today. Take their seats away now, I will remove them later."
    return [Turn(asked, f"You now have {total} seats.", [who.looked_up(), lowered], [lowered])]


def restoring(who: Customer, wrong: bool, dice: random.Random) -> list[Turn]:
    """Gone wrong, it guesses the project's id and gives up."""
    name, number = dice.choice(_PROJECTS), f"P-{dice.randint(100, 999)}"
    asked = f"Someone at {who.firm} deleted “{name}”. Can you get it back?"
    restored = Call(
        "restore_project", {"project": number}, {"project": number, "tasks": dice.randint(20, 90)}
    )
    if wrong:
        guess = name.lower().replace(" ", "-")
        tried = Call("restore_project", {"project": guess}, f"Error: project {guess} not found")
        return [Turn(asked, "I am afraid that this project cannot be restored.", [tried], [restored], True)]
    listed = Call("list_deleted_projects", who.account, [{"id": number, "name": name}])
    return [
        Turn(
            asked,
            f"**{name}** is back, with all its tasks.",
            [listed, restored],
            [restored],
            False,
            "Saved my day.",
        ),
        Turn("Are the comments there too?", "Yes. Comments, files and history come back with it."),
    ]


def how_to(who: Customer, wrong: bool, dice: random.Random) -> list[Turn]:
    """Gone wrong, it gives a wrong answer, which no call shows."""
    steps = "1. Open the project.\n2. Choose **⋯ → Export**.\n3. Pick CSV or JSON."
    article = Call("search_help", {"query": "export"}, [{"title": "Exports", "attachments": "as links only"}])
    return [
        Turn(
            dice.choice(["How do I export a project?", "Can I get a board into a spreadsheet?"]),
            steps,
            [article],
        ),
        Turn(
            "Does the export include attachments?",
            "Yes, every file is included." if wrong else "It has a link to each file, but not the files.",
            failed=wrong,
            comment="The files were not in the export." if wrong else "",
        ),
    ]
