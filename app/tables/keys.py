"""The forms in which two spellings of a header or a level are the same."""

import re
import unicodedata

# What a gradebook adds to an item's title and changes every term: Canvas's "(9001)",
# Blackboard's "|70003" and PowerSchool's "[1]".
_TERM_TAG = re.compile(r"\s*\(\d{3,}\)$|\s*\|\d+$|^\[\d+\]")
_PUNCTUATION = re.compile(r"[\s_.:]+|(?<=\w)-(?=\w)")
# What autocorrect makes of apostrophes, quotation marks and hyphens.
_TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----")


_BRACKETS = re.compile(r"\[.*?\]")
_WORD_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


def match_key(text: str) -> str:
    """The key under which names and levels match, whatever their case, spacing and typography."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def cased_key(text: str) -> str:
    """`match_key` with the letters' case kept."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).split())


def is_case_coded(id: str) -> bool:
    """`aB3xK9` is, but not what typing or a spreadsheet makes of a plain id, a name or an email."""
    usual = id.lower(), id.upper(), id.capitalize()
    return id not in usual and re.fullmatch(r"[\w+/=-]+", id) is not None


def loose_key(name: str) -> str:
    """A looser key than `match_key`, without per-term tags, spaces and punctuation."""
    untagged = _TERM_TAG.sub("", match_key(name))
    # "Quiz 1.1" must not become "Quiz 11".
    return _PUNCTUATION.sub("", re.sub(r"(?<=\d)[\s_.:-]+(?=\d)", "/", untagged))


def words_of(header: str) -> str:
    """`courseTotal_pct` gives "course total pct". Blackboard's "[Total Pts: 10]" is dropped."""
    return match_key(_WORD_BREAKS.sub(" ", _BRACKETS.sub(" ", header)))


def plain_words(text: str) -> str:
    """`words_of` without accents: `Échec_final` gives "echec final"."""
    letters = unicodedata.normalize("NFD", words_of(text).replace("ı", "i").replace("ł", "l"))
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", letters))
