"""Bytes to text."""

from encodings import normalize_encoding
from encodings.aliases import aliases

from turbohtml.detect import detect_all

from app.infra.errors import InvalidInputError

# The detector names encodings as the web does, where one name may cover several of Python's.
_FAMILIES = {
    "utf_8_sig": "utf_8", "utf_16_le": "utf_16", "utf_16_be": "utf_16", "latin_1": "cp1252",
    "gb18030": "gbk", "gb2312": "gbk", "cp950": "big5", "cp932": "shift_jis", "cp949": "euc_kr",
    "windows_874": "cp874",
}  # fmt: skip


def decode_text(data: bytes, encodings: list[str]) -> tuple[str, str]:
    """The text, and the likeliest of `encodings`; the first of them if none is likely."""
    names = {_FAMILIES.get(name, name): name for name in map(_codec, encodings)}
    ranked = (_codec(match.encoding or "") for match in detect_all(data))
    fitting = (names.get(_FAMILIES.get(name, name)) for name in ranked)
    name = next(filter(None, fitting), _codec(encodings[0]))
    try:
        text = data.decode(name).removeprefix("\ufeff")
    except (ValueError, LookupError):
        raise InvalidInputError("unreadable_text", encodings=encodings) from None
    return text, "utf-8" if "utf_8" in names and data.isascii() else name.replace("_", "-")


def _codec(name: str) -> str:
    name = normalize_encoding(name.lower())
    return aliases.get(name, name)
