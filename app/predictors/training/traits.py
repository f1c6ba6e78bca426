"""Columns that say who someone is. Only their words can tell: the header's, or the levels'."""

import re
from collections.abc import Sequence

from app.infra.messages.message import Message
from app.tables.columns import Column
from app.tables.keys import plain_words

# These match `plain_words`, so they have no accents.
_TRAIT = re.compile(
    r"\b(sex[oe]?|sesso|(trans)?gender|genero|genere|geschlecht|geslacht|plec|kon|cinsiyet|kelamin"
    r"|пол|kj?øn+|sukupuoli|gioi tinh|الجنس"
    r"|race|racial|raza|raca|eth?ni[ackeqz]\w*|hispanic|indigenous|aboriginal|caste|herkunft"
    r"|na[tcz]ionali\w+|citizenship|staats(angehorigkeit|burgerschaft)|country of birth"
    r"|migration ?(shintergrund|background|status)|национальность"
    r"|religi\w+|faith|[kc]onfession|agama|религия"
    r"|disab\w+|discapacidad|deficiencia|handicap\w*|\w*behinder\w+|инвалид\w*|forderbedarf"
    r"|dyslexi\w+|adhd|autis\w+|special (educational )?(needs|ed|education)|sped|sen|ehcp|iep"
    r"|504 plan|section 504|ell|eal|marital|estado civil|familienstand|pregnan\w+|sexual\w*|lgbt\w*"
    r"|(free|reduced) (school )?(lunch|meals?)|fsm|frl|pupil premium|imd|idaci|disadvantaged|pell"
    r"|deprivation (index|band|decile|quintile))\d*\b"
    r"|^(is )?(female|male|girl|boy|woman|frau|black|send|nee|pc ?d|cor|504|deprivation)$"
    r"|性别|性別|民族|种族|種族|国籍|國籍|宗教|残疾|殘疾|障害|户口|户籍|贫困|政治面貌|婚姻|성별|장애|종교"
)
# With one of these the trait is a subject that is taught.
_SUBJECT = re.compile(r"\b(quiz|test|exam|marks?|score|grade|not[ae]|studies)\b|成绩|成績")
# A level of each of two such kinds names the trait, whatever the header.
_LEVELS = (
    (
        r"m|males?|m[ae]n|boys?|masculin[oe]?|hombre|varon|homem|homme|garcon|junge|mannlich|maschio|м|муж\w*|男[生性]?|남[자성]?",
        r"f|w|females?|wom[ae]n|girls?|feminin[oe]?|femenino|mujer|mulher|femme|fille|madchen|weiblich|femmina|ж|жен\w*"
        r"|女[生性]?|여[자성]?",
    ),
    (r"(white|caucasian)\b.*", r"(asian|hispanic|latin[oax]|african|black \w+)\b.*"),
    (r"汉族?|漢族?", r"[^汉漢]+族"),
    (r"christian|catholic|protestant|hindu", r"muslim|islam|jewish|buddhist|sikh"),
)
# They stand in for traits, or say where someone was placed. They are used, with a notice.
_PROXY = re.compile(
    r"\b(lunch|income|section|homeroom|teacher|post ?code|zip)\b|^class( id| name)?$"
    r"|班级|班級|籍贯|生源|教师"
)
# More different numbers than this are marks, as in the school subject Religion, and no codes.
_MAX_CODES, _MAX_CODES_FROM_ONE = 6, 30


def is_protected(column: Column) -> bool:
    if column.role == "demographic":
        return True
    header = plain_words(column.name)
    is_named = bool(_TRAIT.search(header)) and not _SUBJECT.search(header)
    if column.type == "number":
        most = _MAX_CODES_FROM_ONE if column.min in (0, 1) else _MAX_CODES
        return is_named and column.distinct <= most
    if column.type != "category":
        return False
    levels = [plain_words(level.value) for level in column.levels or []]
    # Beside other single letters, M and F are grades, days or streams.
    if len(set(letters := [level for level in levels if len(level) == 1]) - set("xdoun")) > 2:
        levels = [level for level in levels if level not in letters]
    return is_named or any(
        all(any(re.fullmatch(kind, level) for level in levels) for kind in kinds)
        for kinds in _LEVELS
    )


def sensitive_notices(used: Sequence[Column]) -> list[Message]:
    names = [c.name for c in used if is_protected(c) or _PROXY.search(plain_words(c.name))]
    return [Message("sensitive_features", columns=names)] if names else []
