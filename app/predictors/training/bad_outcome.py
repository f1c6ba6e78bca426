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
_BAD = re.compile(
    r"\b(fail|drop(ped|s)? ?out|dropped|withdr|risk|reject|defect|churn|attrition|expel|retake"
    r"|resit|abandon|desert|deserc|reprob|reprov|suspens[oa]\b|echec|echou|ajourn|refuse|recale"
    r"|durchgefallen|abbruch|abgebrochen|risiko|riesgo|risque|risco|rischio|evas|evadi|bocciat"
    r"|respint|gezakt|gagal|kaldi|отчисл|риск)"
    r"|失败|失敗|落榜|挂科|退学|退學|辍学|輟學|风险|風險|预警|留级|落第|中退|탈락|중퇴"
)
_GOOD_STEMS = (
    r"pass(ed|es|ing)?\b|succe|graduated?\b|complet(e|ed|er|ion)\b|admit|accept|promoted|qualified"
    r"|satisf|on track|a?probad|ap?prov|promosso|admis\b|admise\b|reussi|valide\b|bestanden"
    r"|geslaagd|lulus|gecti|zdal|godkand|сдал|зачет|зачтено"
)
_GOOD = re.compile(
    rf"\b({_GOOD_STEMS})|及格|合格|通过|通過|录取|錄取|上岸|考上|毕业|畢業|达标|達標|完成|成功|합격"
)
_NOT = re.compile(
    r"\b(no|not|non|never|didn t|nicht|niet|nao|pas|sin|tidak|nie|ej|не)\b"
    rf"|\b(un|in|non|des|nie|не)(?=({_GOOD_STEMS}))|[不未没沒非无無불]"
)
_LOW = re.compile(r"\b(low(er|est)?|below|never|baj[oa]|baix[oa]|faible|niedrig)\b|低")
_HIGH = re.compile(r"\b(high(er|est)?|above|always|alt[oa]|eleve|hoch)\b|高")
# Things of which more is better.
_MERIT = re.compile(
    r"\b(grade|mark|score|result|perform|attain|achiev|proficien|expect|standard|attend|letter|nota"
    r"|note\b|rendim|leistung)|成绩|成績|等第|表现|表現|水平"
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
        return _only([label for key, label in by_key.items() if _ANSWERS[key] * about < 0])
    has_merit = bool(_MERIT.search(plain_words(" ".join([header, *labels]))))
    more_is = about or int(has_merit)
    if scale := grade_scale(labels):
        graded = sorted(by_key.keys() - UNFINISHED or by_key, key=scale.index)
        # A, B and C may as well be streams or suppliers.
        may_be_codes = by_key.keys() <= set("abcde")
        if scale in ACHIEVEMENT_SCALES and not may_be_codes:
            return by_key[graded[0]]
        if more_is > 0 or (more_is < 0 and scale not in ACHIEVEMENT_SCALES):
            return by_key[graded[0 if more_is > 0 else -1]]
    by_degree = [label for label in labels if _degree(label) * (_sense(label) or more_is) < 0]
    return _only(by_degree or [label for label in labels if _sense(label) < 0])


def _sense(text: str) -> int:
    """1 for something good, -1 for something bad, 0 for neither or both, as in "pass/fail"."""
    words = plain_words(text).replace("是否", " ")
    bare, negations = _NOT.subn(" ", words)
    sense = bool(_GOOD.search(bare)) - bool(_BAD.search(bare))
    # "Passed or not" and "passed (yes/no)" ask a question, and deny nothing.
    asks = re.search(r"\b(or|yes|y|si|sim|oui)\b|(.)[不没沒]\2", words)
    return -sense if negations % 2 and not asks else sense


def _degree(label: str) -> int:
    words = plain_words(label)
    return bool(_HIGH.search(words)) - bool(_LOW.search(words))


def _only(labels: Sequence[str]) -> str | None:
    """The label that says it, or says it most: "well below" beside "below"."""
    longest = max(labels, key=len, default="")
    return (
        longest
        if labels and all(match_key(each) in match_key(longest) for each in labels)
        else None
    )
