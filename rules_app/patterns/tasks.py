from rules_app.patterns.curator import Curator
from thrice.core.queue import every

_curator = Curator()


@every(2, "rules.group")
def curate() -> None:
    _curator.catch_up()


@every(5, "rules.analyse")
def analyse() -> None:
    # Beat loads this module too, and has no use for numpy.
    from rules_app.patterns.analysis import proposals

    proposals.catch_up()
