"""Which class means a need for help. Numbers can't say: the rarer class may well be the good one.

So words decide, and where they don't clearly, the answer is "unknown" and the user is asked.
"""

import re
from collections.abc import Sequence

from app.predictors.inputs.coding import NO, YES
from app.tables.columns import grade_scale
from app.tables.keys import match_key, plain_words
from app.tables.vocabulary import ACHIEVEMENT_SCALES, UNFINISHED

# These match `plain_words`, so they have no accents.
_BAD = (
    r"\b(?:fail|drop(?:ped|s)? ?out|dropped|withdr|risk|reject|defect|churn|attrition|expel|retake"
    r"|resit|abandon|desert|deserc|reprob|reprov|suspens[oa]\b|echec|echou|ajourn|refuse|recale"
    r"|durchgefallen|abbruch|abgebrochen|risiko|riesgo|risque|risco|rischio|evas|evadi|bocciat"
    r"|respint|gezakt|gagal|kaldi|отчисл|риск)\w*"
    r"|失败|失敗|落榜|挂科|退学|退學|辍学|輟學|风险|風險|预警|留级|落第|中退|탈락|중퇴"
)
_GOOD_STEMS = (
    r"pass(?:ed|es|ing)?\b|succe|graduated?\b|complet(?:e|ed|er|ion)\b|admit|accept|promoted"
    r"|qualified|satisf|on track|a?probad|ap?prov|promosso|admise?\b|reussi|valide\b|bestanden"
    r"|geslaagd|lulus|gecti|zdal|godkand|сдал|зачет|зачтено|apt[oa]\b"
)
_GOOD = (
    rf"\b(?:{_GOOD_STEMS})\w*"
    r"|及格|合格|通过|通過|录取|錄取|上岸|考上|毕业|畢業|达标|達標|完成|成功|합격"
)
_NOT = (
    r"\b(?:no|not|non|never|didn t|without|zero|nicht|kein\w*|ohne|niet|nao|pas|sans|sin|sem|senza"
    r"|tidak|nie|ej|не|без)\b|[不未没沒非无無零불]"
)
# An outcome, with the denial that stands right beside it.
_OUTCOME = re.compile(
    rf"(?P<not>(?:{_NOT}) ?(?:at |be |en |a |能|有)?)?(?:(?P<bad>{_BAD})|{_GOOD})"
    r"(?P<free> ?(?:free|frei|なし))?"
)
_PREFIX = re.compile(rf"\b(?:un|in|non|de?i?s|nicht|nie|не)(?={_GOOD_STEMS})")
_QUESTION = re.compile(r".*(?:是否|能否|有无|有没有)|[のか]?有[無无]|与否|\bor not\b")
# Beside one of these, an outcome may mean its opposite: "below pass", "avoided dropout".
_QUALIFIER = re.compile(
    r"\b(to|under|late|delay\w*|avoid\w*|prevent\w*|almost|near\w*|gering\w*)\b|延[期迟]|避免|[低少]于"
)
_LOW = re.compile(r"\b(low|lowest|below|never|baj[oa]|baix[oa]|faible|niedrig\w*)\b|低")
_HIGH = re.compile(r"\b(high(er|est)?|above|always|alt[oa]|eleve|hoch|hohe[sr]?)\b|高")
_VERY = re.compile(r"\b(well|far|very|much|sehr|muy|muito|tres)\b|严重|极|很")
# Things of which more is better; and those of which it is if nothing else says what is measured.
_MERIT = re.compile(
    r"\b(perform|attain|achiev|proficien|expect|rendim|leistung)|成绩|成績|等第|表现|表現"
)
_MARK = re.compile(
    r"((final|overall|exam|test|course|term|year|letter|maths?|reading|writing|english|science"
    r"|\d+) )*(grade|mark|score|result|standard|attendance|letter|not[ae]|resultado|ergebnis)"
    r"( (band|level|final|\d+))*"
)
_ANSWERS = dict.fromkeys(YES, 1) | dict.fromkeys(NO, -1)
# Initials that mean something only together. The bad one is first.
_INITIALS = (("f", "p"), ("np", "p"), ("u", "s"))


def find_bad_outcome(header: str, labels: Sequence[str], failing: Sequence[str] = ()) -> str | None:
    """The one label that is the worst. `failing` holds a recipe's own labels for failure."""
    by_key = {match_key(label): label for label in labels}
    named = [by_key[key] for key in map(match_key, failing) if key in by_key]
    named += [by_key[pair[0]] for pair in _INITIALS if by_key.keys() == set(pair)]
    if named:
        return named[0]
    about = _sense(header)
    if by_key.keys() <= _ANSWERS.keys():
        # A legend may give the codes any meaning.
        about *= "=" not in header
        return _only([label for key, label in by_key.items() if _ANSWERS[key] * about < 0])
    has_merit = _MERIT.search(plain_words(" ".join([header, *labels])))
    more_is = about or int(bool(has_merit or _MARK.fullmatch(plain_words(header))))
    if scale := grade_scale(labels):
        graded = sorted(by_key.keys() - UNFINISHED or by_key, key=scale.index)
        # A, B and C may as well be streams or suppliers.
        may_be_codes = by_key.keys() <= set("abcde")
        if scale in ACHIEVEMENT_SCALES and not may_be_codes:
            return by_key[graded[0]]
        if more_is > 0 or (more_is < 0 and scale not in ACHIEVEMENT_SCALES):
            return by_key[graded[0 if more_is > 0 else -1]]
    bad = [
        label
        for label in labels
        if _outcome(label) < 0 <= _degree(label) and not _is_qualified(label)
    ]
    worst = [label for label in bad if _degree(label) > 0]
    lowest = [label for label in labels if not _outcome(label) and _degree(label) * more_is < 0]
    return _only(worst or bad or lowest)


def _outcome(text: str) -> int:
    """1 for something good, -1 for something bad, 0 for neither or both, as in "pass/fail"."""
    senses = {
        (-1 if found["bad"] else 1) * (-1 if found["not"] or found["free"] else 1)
        for found in _OUTCOME.finditer(_words(text))
    }
    return sum(senses)


def _sense(header: str) -> int:
    """Its outcome, unless other words may turn that round."""
    return 0 if _degree(header) < 0 or _is_qualified(header) else _outcome(header)


def _is_qualified(text: str) -> bool:
    words = _words(text)
    before = words[: found.start()] if (found := _OUTCOME.search(words)) else ""
    return bool(_QUALIFIER.search(words) or re.search(_NOT, before))


def _words(text: str) -> str:
    return _PREFIX.sub("not ", _QUESTION.sub(" ", plain_words(text)))


def _degree(label: str) -> int:
    words = plain_words(label)
    return bool(_HIGH.search(words)) - bool(_LOW.search(words))


def _only(labels: Sequence[str]) -> str | None:
    """The one label that says it, or says it most: "well below" beside "below"."""
    most = [label for label in labels if _VERY.search(plain_words(label))] or labels
    return most[0] if len(most) == 1 else None
