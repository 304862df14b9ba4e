from thrice.core.queue import every
from thrice.ops import retention


@every(600, "operating.retain")
def retain() -> None:
    retention.sweep()
