"""English verbs, as far as they are needed to tell an order from a report."""

# Each opens an order whatever follows it.
_ONLY_VERBS = """
    abbreviate accept acknowledge adapt add adhere adjust admit adopt advise agree align allow alter analyse
    announce append apply approve argue arrange ask assert assess assign assume attach authenticate avoid be
    begin bring calculate cancel choose cite collect combine communicate compare compile comply compose
    compress compute configure confirm connect consider consult continue convert create decide declare decline
    decode define delegate delete deliver deny derive describe detect determine disable discard disclose
    discuss divide do edit eliminate emit enable enclose encode encourage encrypt enforce ensure enter
    escalate evaluate examine exclude execute expand expect explain explore expose express extend favor favour
    fill find follow gather generate get give go greet hide ignore implement improve include indicate inform
    insert insist inspect install interpret introduce invent investigate invoke isolate keep learn leave let
    listen locate maintain make manage mention migrate navigate obey observe obtain omit prefer prepare
    prepend preserve pretend prevent proceed produce promote propose protect prove provide publish reassure
    recommend redact reduce refer refrain refuse reject rely remain remember remind remove rename repeat
    rephrase replace reproduce require resolve respect respond restate restore restrict retain retrieve reveal
    revert revise rotate save say seek select send serve shorten solve speak spell stay stick strive submit
    suggest take teach tell think translate treat try use validate verify wait warn withhold write
"""
# Each is also a noun, an adjective or its own past tense, so "Search failed" opens like "Search first".
_ALSO_OTHER_WORDS = """
    abort access act address aim alert answer archive attribute back base batch benchmark block bold book
    branch break browse build bump cache call cap capture catch change charge check clean clear click close
    comment commit complete contact copy correct count cover credit crop cross-check cut date default deploy
    design display document double-check download draft drop email end escape estimate exit export extract
    fall fetch file filter finish fix flag focus fold format forward frame grant ground group guard guess hand
    handle help highlight hold import indent index invite issue join label lead limit link lint list load lock
    log look lower map mark mask match measure merge message mind mirror mock monitor move name note number
    offer open order output pad paginate parse pass paste pause pay phrase pick pin place plan point post
    praise prefix present press print process profile promise prompt proofread pull push put query question
    quote raise rank reach read reason rebase record redirect refactor reference refresh refund release render
    reply report request rerun research reset restart retry return reuse review rewrite roll round route rule
    run scan schedule scroll search separate set share ship show sign skip slow sort sound source split squash
    stage start state stop store stream strip structure supply support swap switch sync tag tailor talk target
    test thank throw track transfer trim trust turn type update upgrade upload view visit walk watch work wrap
"""
_IRREGULAR_PAST = """
    became began bought broke brought built came caught chose drew fell felt forgot found gave got held kept
    knew led left lost made meant misread mistook misunderstood overwrote paid ran said saw sent sought spent
    spoke stuck thought threw told took understood went wrote
"""
_NOT_VERBS = ("wise", "cise", "rprise")
ONLY_VERBS = frozenset(_ONLY_VERBS.split())
VERBS = ONLY_VERBS | frozenset(_ALSO_OTHER_WORDS.split())
IRREGULAR_PAST = frozenset(_IRREGULAR_PAST.split())


def is_base_form(word: str) -> bool:
    """Whether the word is known as a verb, or is built like one, as "re-read" and "anonymise" are."""
    if word in VERBS or word.removeprefix("re-") in VERBS:
        return True
    if word.startswith(("re", "un")) and word[2:] in ONLY_VERBS:
        return True
    return len(word) > 5 and word.endswith(("ize", "ise", "yze", "ify")) and not word.endswith(_NOT_VERBS)


def is_inflected(word: str) -> bool:
    """Whether the word has a form that no order begins with, such as "checked", "returns" or "gave"."""
    if word in VERBS:
        return False
    regular = word.endswith(("ed", "ing", "s")) and not word.endswith(("eed", "ss", "us", "embed"))
    return regular or word in IRREGULAR_PAST
