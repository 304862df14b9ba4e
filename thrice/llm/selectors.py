from thrice.core.errors import Invalid
from thrice.llm.models import Provider


def named(name: str, field: str = "provider") -> Provider:
    provider = Provider.objects.filter(name=name).first()
    if provider is None:
        raise Invalid(f"There is no provider named {name!r}.", field)
    return provider


def real_model_connected() -> bool:
    return Provider.objects.exclude(kind=Provider.Kind.SCRIPTED).exists()
