from thrice.core.queue import every
from thrice.ops import retention
from thrice.ops.erasure import scrubbing


@every(600, "operating.retain")
def retain() -> None:
    retention.sweep()


@every(10, "operating.scrub")
def scrub() -> None:
    scrubbing.finish()
