from collections.abc import Iterator

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from thrice.core import clock, outbound
from thrice.core.fields import Line, between
from thrice.core.text import fingerprint
from thrice.llm import prices
from thrice.llm.presets import KNOWN_KEYS


def validate_key_name(name: str) -> None:
    # The message never repeats the value: a likely mistake is to paste the key itself.
    if name not in KNOWN_KEYS and not outbound.is_own_key(name):
        raise ValidationError(
            "Give the name of an environment variable, not the key: a known provider's, such as "
            f"OPENAI_API_KEY, or one that starts with {outbound.OWN_KEY_PREFIX}."
        )


class Provider(models.Model):
    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI-compatible"
        RESPONSES = "responses", "OpenAI Responses"
        ANTHROPIC = "anthropic", "Anthropic Messages"
        SCRIPTED = "scripted", "Scripted"

    name = Line(max_length=100, unique=True)
    kind = Line(max_length=20, choices=Kind.choices)
    base_url = Line(max_length=500, blank=True, validators=[outbound.validate_address])
    model = Line(max_length=200)
    api_key_env = Line(max_length=100, blank=True, validators=[validate_key_name])
    max_tokens_field = Line(
        max_length=30,
        default="max_tokens",
        choices=[(name, name) for name in ("max_tokens", "max_completion_tokens")],
    )
    refuses_temperature = models.BooleanField(default=False)
    refuses_images = models.BooleanField(default=False)
    # Whether it is given the address of a remote image in a task, which it then fetches.
    fetches_images = models.BooleanField(default=False)
    timeout_seconds = models.PositiveIntegerField(default=600, validators=between(1, 3600))
    rate_limit = models.PositiveIntegerField(null=True, blank=True, validators=between(1, 100_000))
    rate_window_seconds = models.PositiveIntegerField(default=60, validators=between(1, 86_400))
    max_concurrent = models.PositiveIntegerField(null=True, blank=True, validators=between(1, 10_000))
    fallback = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    # US dollars per million tokens.
    input_price = models.FloatField(null=True, blank=True, validators=between(0, 100_000))
    cached_input_price = models.FloatField(null=True, blank=True, validators=between(0, 100_000))
    cache_write_price = models.FloatField(null=True, blank=True, validators=between(0, 100_000))
    output_price = models.FloatField(null=True, blank=True, validators=between(0, 100_000))
    created_at = models.DateTimeField(default=clock.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("provider", args=[self.pk])

    @property
    def scripted(self) -> bool:
        return self.kind == self.Kind.SCRIPTED

    @property
    def own_rates(self) -> prices.Rates:
        return prices.Rates(
            self.input_price, self.output_price, self.cached_input_price, self.cache_write_price
        )

    @property
    def rates(self) -> prices.Rates:
        """Its own prices, and the price list's where it has none."""
        return prices.rates(self.own_rates, self.model, self.base_url, clock.now())

    @property
    def priced(self) -> bool:
        return self.own_rates.known or (not self.scripted and self.rates.known)

    @property
    def source(self) -> str:
        """Marks the turns that this model wrote. Their signatures and extras mean nothing to another."""
        return fingerprint(self.base_url, self.model)[:12]

    def with_fallbacks(self) -> Iterator["Provider"]:
        seen = set()
        provider: Provider | None = self
        while provider and provider.pk not in seen:
            seen.add(provider.pk)
            yield provider
            provider = provider.fallback

    def clean(self) -> None:
        if not self.scripted and not self.base_url:
            raise ValidationError({"base_url": "Give the server's address."})
        if self.fallback and self.fallback.scripted:
            raise ValidationError({"fallback": "The scripted stand-in cannot be a fallback."})
        if self.fallback and self in (chain := list(self.fallback.with_fallbacks())):
            circle = " → ".join(map(str, [self, *chain[: chain.index(self)], self]))
            raise ValidationError({"fallback": f"That would go round in a circle: {circle}."})


class Slot(models.Model):
    """One try at a provider that has a limit. Its times are the database's, which all workers share."""

    provider = models.ForeignKey(Provider, models.CASCADE, related_name="+", db_index=False)
    # The latest moment at which the request can have reached the server.
    arrived_by = models.DateTimeField()
    held_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["provider", "arrived_by"]),
            models.Index(fields=["provider", "held_until"]),
        ]


class Setback(models.Model):
    """The tries that a request had used when it was postponed, so that it cannot come back for ever."""

    request = Line(max_length=64)
    provider = models.ForeignKey(Provider, models.CASCADE, related_name="+")
    failed = models.PositiveSmallIntegerField()
    due_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "provider"], name="one_setback")]


class Spending(models.Model):
    """One line of the ledger. It holds the provider's name, and so outlives the provider."""

    day = models.DateField()
    provider = Line(max_length=100)
    purpose = Line(max_length=20)
    calls = models.PositiveBigIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(default=0)
    # Of the calls: those that gave no usable reply, and those whose server did not say what they used.
    failed_calls = models.PositiveBigIntegerField(default=0)
    estimated_calls = models.PositiveBigIntegerField(default=0)
    # Of the tokens: those that had no price, and so are missing from the cost.
    unpriced_input_tokens = models.PositiveBigIntegerField(default=0)
    unpriced_output_tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "provider", "purpose"], name="one_ledger_line")]
