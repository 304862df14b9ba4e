from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.dispatch import Signal

# Sent by a thread that is about to wait for another machine. The web server then starts one in its place.
about_to_wait = Signal()


class RequiredSignal(Signal):
    """A signal whose sender needs an answer from an app that it may not import."""

    def ask(self, sender: type, **arguments: Any) -> Any:
        """Returns what the one receiver returns. With no receiver it fails, instead of assuming an answer."""
        answers = self.send(sender, **arguments)
        if len(answers) != 1:
            raise ImproperlyConfigured(f"A signal from {sender} needs one receiver, and has {len(answers)}.")
        return answers[0][1]
