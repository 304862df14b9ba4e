"""Phrases that mark what a statement asks for. Patterns match folded text: no case, no accents."""

import re

from rules_app.language.words import fold


def _any_of(spaced: str, unspaced: str = "", *, start: str = r"\b") -> re.Pattern[str]:
    """Compile alternatives separated by white space, in which `_` stands for a space."""
    whole_words = "|".join(fold(spaced).split()).replace("_", " ")
    return re.compile("|".join([rf"{start}(?:{whole_words})\b", *fold(unspaced).split()]))


NEGATION = _any_of(
    r"""
    no_need_to no_longer no_more never not no cannot \w+n't dont avoid\w* stop(?!_and) refrain_from forbidden
    prohibited banned nicht nie niemals kein\w* vermeide\w* verboten ne n(?=') jamais pas aucun\w* évite\w*
    interdit\w* nunca jamás evit[ae]\w* prohibido não non mai niet nooit geen не никогда нельзя избегай\w*
    هرگز نباید نکن\w* نشود نده\w* نبر\w* نگو\w* ننویس\w* نفرست\w* نزن\w* نگذار\w* نپرس\w* ممنوع خودداری لا
    """,
    r"지\s?마 금지 不要 不得 不能 不可以? 不准 不应该? 不用 切勿 请勿 禁止 避免 严禁 绝不 "
    "(?<![特分区性类级识告差个])别 "
    "ないで ないこと ない(?:よう|$) ません 避け べからず",
)
REMOVAL = _any_of(
    """
    remove drop omit skip strip delete exclude redact mask hide disable forget leave_out take_out get_rid_of
    (?:leave|keep)(?=_.*_out\\b) entferne\\w* supprime\\w* retire[zr] elimina quita
    """,
    "删除 去掉 忘记 削除 忘れ",
    start=r"^\W*",
)
PREAMBLE = _any_of(
    """
    please always just and but so also then ever do to we you i should must will shall can try remember
    make_sure be_sure next_time from_now_on proactively bitte immer toujours siempre
    """,
    start=r"^\W*",
)
REJECTED_ALTERNATIVE = _any_of(
    "instead_of rather_than anstatt statt au_lieu_de en_lugar_de en_vez_de", "而不是"
)
PREREQUISITE = _any_of(
    "until unless without before except bevor ohne bis sans avant sauf sin antes hasta sem senza без بدون قبل"
)
WITHOUT = _any_of("without ohne sans sin sem senza без بدون")
UNSPACED_PREREQUISITE = re.compile("未经|之前|除非|没有|前に|なしで|なしに|ずに|まで")
CIRCUMSTANCE = _any_of(
    """
    in on for to at from out_of with when whenever if during after before while as because
    im auf für bei wenn dans sur pour quand en para cuando
    """
)
CONDITIONAL_OPENING = _any_of("if when whenever for in on during before after wenn si quand", start="^")
UNIVERSAL = _any_of("always every each all any never immer jede\\w* toujours chaque siempre cada")
_TELLING = "mention state say list show display send"
_EMPLOYING = "use keep prefer need require allow"
_ADDING = """
    add include put write give have contain insert append attach provide offer end start open begin sign close
    finish
"""
TELLING = _any_of(_TELLING, start=r"^\W*")
EMPLOYING = _any_of(_EMPLOYING, start=r"^\W*")
GENERIC_VERB = _any_of(f"{_TELLING} {_EMPLOYING} {_ADDING}", start=r"^\W*")
PERMISSION = _any_of("allowed permitted required mandatory")
OBLIGATION = _any_of(
    r"""
    must should(?!_have|n't_have|_not_have) shall always needs? ha(?:ve|s)_to required allowed forbidden
    prohibited banned will
    """
)
REPORT = _any_of(
    r"""
    ^(?:it|this|that|they|there|these|those|why|where|what|who|how|too|i) ^we_\w+ed
    ^you(?!_can|_may|_could) was wasn't were weren't did didn't had doesn't been again should_have missing
    has_no wurde\w* hast a_été avez_\w+e has_\w+do کردی کردید بود
    """,
    "了 又 ました でした",
)
DESCRIPTION = _any_of(
    r"""
    ^(?:the|an?|your|my|our|their)
    is are isn't aren't looks? seems? sounds? feels? ^\w+_\w+[^\We]ed_(?:the|an?|in|on|to)
    """,
    "すぎ 過ぎ ています 太 很",
)
DISLIKE = _any_of(
    r"""
    (?:is|are|looks?|seems?|sounds?|feels?)_(?:so_|very_)?(?:un(?:necessary|professional|wanted|helpful))
    (?:is|are|looks?|seems?|sounds?|feels?)_(?:so_|very_)?(?:annoying|pointless|useless|spammy|distracting)
    """
)
LESS = _any_of(r"less fewer sparingly minimum \w+-free free_of zero")
LACKING = _any_of("forgot(?:_to)? missing left_out omitted skipped didn't did_not failed_to lacks has_no")
UNWANTED = _any_of(r"(?:i|we)_(?:had_to_remove|had_to_delete|removed|deleted|stripped|took_out)", start="^")
DEED = _any_of(r"(?:you|it)_(?:used|added|included|put|keep_(?:using|adding|putting))", start="^")
EXAMPLE = _any_of(r"e\.g like such_as for_example not instead_of rather_than", "例如 例えば")
EXCEPTION = _any_of("unless except sauf außer salvo")
# "Only commit when asked" is a ban with an exception.
ONLY_WHEN = re.compile(r"^only (?P<first>.+?) (?:when|if) |^(?P<second>.+?) only (?:when|if) ")
ALWAYS = _any_of("always immer stets toujours siempre всегда")
UNPROMPTED = _any_of("automatically immediately proactively")
TIMING = _any_of("when whenever after once as_soon_as at_the_end every each daily regularly frequently often")
UNSPACED_CONDITION = re.compile("如果|若|場合|なら|とき")
# A sentence with one of these lays something down, though it reads like a description.
SETTING = _any_of(
    r"default\w* preferred primary official standard\w* défaut predeterminad\w", "默认 デフォルト"
)
# So does one about a standing arrangement, as "The return window is 14 days" is.
POLICY = _any_of(
    r"""
    ^our timeout window deadline threshold rate fee period policy currency time_?zone port region branch
    line_length company daily weekly monthly meetings standup (?:mon|tues|wednes|thurs|fri|satur|sun)days
    ^\w+s_(?:start|begin|end|expire|go|run)
    """
)
HOUSE_CUSTOM = _any_of(r"this_(?:project|repo\w*|codebase|team|app|package|library|service)", start="^")
# The opening of "Agent scrolled twice" or "Only read half of it": a past tense where an order has its verb.
PAST = _any_of(
    r"""
    (?:(?:the_)?(?:agent|model|assistant|bot)_)?(?:only_|just_)?(?:\w\w+[a-df-z]ed|used|took|went|gave|wrote|sent|ran|saw)
    (?:the_)?(?:agent|model|assistant|bot)_(?:only_|just_)?(?:read|put|set|got|made)
    """,
    start="^",
)

# Labels, as in "Important: ...".
EMPHASIS = _any_of("important note critical rule tip remember always do must required warning wichtig regel")
ILLUSTRATION = _any_of(r"examples? e\.g see good source why beispiel")
WARNING = _any_of(r"bad wrong incorrect anti-?patterns? mistakes? pitfalls? red_flags? falsch", "❌")

AT_MOST = _any_of(
    r"""
    under below within at_most up_to max\w* limit\w* cap\w{0,3} less_than fewer_than shorter_than fit_in
    or_less or_fewer höchstens unter au_plus moins_de menos_de حداکثر سقف
    """,
    "以内 以下 上限 最多 最大 まで",
)
LIMIT = _any_of(r"limit\w* max\w* min minimum cap\w{0,3}")
AT_LEAST = _any_of(
    r"""
    at_least min minimum over above more_than longer_than exceed\w* or_more mindestens über mehr_als
    au_moins plus_de al_menos más_de mínimo حداقل
    """,
    "以上 至少 最少 下限 最低 超过",
)
