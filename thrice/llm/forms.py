from typing import Any, Self

from django import forms
from django.http import HttpRequest

from thrice.core.forms import Form, SettingsForm
from thrice.llm.models import Provider
from thrice.llm.prices import Rates

_DEFAULTED = ("max_tokens_field", "timeout_seconds", "rate_window_seconds")


def _limit(label: str, help_text: str = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, required=False, min_value=1)


def _dollars(label: str, help_text: str = "", placeholder: str = "") -> forms.FloatField:
    widget = forms.NumberInput({"placeholder": placeholder})
    return forms.FloatField(label=label, help_text=help_text, required=False, min_value=0, widget=widget)


class ModelInput(forms.TextInput):
    """Takes any name, and offers the server's own on request."""

    template_name = "thrice/llm/model_input.html"


class ProviderForm(SettingsForm):
    name = forms.CharField(max_length=100)
    kind = forms.ChoiceField(
        label="API", choices=[kind for kind in Provider.Kind.choices if kind[0] != "scripted"]
    )
    base_url = forms.CharField(
        label="Address",
        help_text="The part before /chat/completions, /responses or, for Anthropic, /v1/messages.",
    )
    model = forms.CharField(widget=ModelInput({"list": "model-names", "autocomplete": "off"}))
    api_key_env = forms.CharField(
        label="Key variable",
        required=False,
        help_text="The name of the server's environment variable that holds the key: a known provider's, "
        "or one starting with THRICE_KEY_. Thrice never stores the key. Leave empty if none is needed.",
    )
    input_price = _dollars(
        "Input",
        "In dollars per million tokens. Empty prices come from the price list. Enter 0 for a free model.",
    )
    output_price = _dollars("Output")
    cached_input_price = _dollars("Input read from the cache")
    cache_write_price = _dollars("Input written to the cache")
    rate_limit = _limit("Requests per window", "Across all workers; retries count. Empty means no limit.")
    rate_window_seconds = _limit("Window in seconds")
    max_concurrent = _limit("Requests at once", "Across all workers. Empty means no limit.")
    fallback = forms.ChoiceField(
        required=False,
        help_text="Asked when this model stays down or is gone, or its key or account is refused.",
    )
    max_tokens_field = forms.ChoiceField(
        label="Name of the length setting",
        required=False,
        choices=Provider._meta.get_field("max_tokens_field").choices or [],
        help_text="For an OpenAI-compatible API. Thrice uses the longer name if the server asks for it.",
    )
    refuses_temperature = forms.BooleanField(
        label="This model takes no temperature",
        required=False,
        help_text="An agent's temperature is then left out of the request.",
    )
    refuses_images = forms.BooleanField(
        label="This model takes no images",
        required=False,
        help_text="It is then told of each image that it cannot see. Thrice also learns this from a refusal.",
    )
    fetches_images = forms.BooleanField(
        label="The provider may fetch remote images",
        required=False,
        help_text="It is then given the address of an image in a task's messages. "
        "Leave this off for a server inside your own network.",
    )
    timeout_seconds = _limit("Time-out in seconds", "For one try. A try that times out is usually billed.")

    sections = {
        "": ["name", "kind", "base_url", "api_key_env", "model"],
        "Prices": ["input_price", "output_price", "cached_input_price", "cache_write_price"],
        "Limits and fallback": ["rate_limit", "rate_window_seconds", "max_concurrent", "fallback"],
        "Images": ["refuses_images", "fetches_images"],
        "Advanced": ["max_tokens_field", "refuses_temperature", "timeout_seconds"],
    }

    @classmethod
    def about(cls, request: HttpRequest, provider: Provider, **initial: Any) -> Self:
        # A preset that needs no key is for a server on this machine.
        if initial.get("api_key_env") == "":
            initial |= {"input_price": 0, "output_price": 0}
        form = cls.of(request, provider, fallback=str(provider.fallback or ""), **initial)
        others = Provider.objects.exclude(kind=Provider.Kind.SCRIPTED).exclude(pk=provider.pk)
        form.offer("fallback", [("", "None"), *others.order_by("name").values_list("name", "name")])
        form._show_prices(provider)
        return form

    def _show_prices(self, provider: Provider) -> None:
        """Each empty field shows the price that holds for it."""
        rates = provider.rates if provider.pk and not provider.scripted else Rates()
        for name, price in vars(rates).items():
            unknown = "Same as input" if "cache" in name else "Not in the price list"
            shown = f"{price:g}" if price is not None else unknown if provider.pk else "From the price list"
            self.fields[f"{name}_price"].widget.attrs["placeholder"] = shown
        if not rates.known and (provider.pk or self.initial.get("input_price") == 0):
            self.unfolded = "Prices"

    def clean(self) -> dict[str, Any]:
        emptied = [name for name in _DEFAULTED if not self.cleaned_data.get(name)]
        return self.cleaned_data | {name: getattr(Provider(), name) for name in emptied}


class CapForm(Form):
    daily_cap = _dollars(
        "Daily cap in dollars", "At the cap, every model call waits for the next day.", "No cap"
    )
