"""Colours and text, alike in every picture and report."""

import colorsys
import re
import unicodedata

INK, MUTED, RULE = "#1f2933", "#616e7c", "#b8c1cc"

# The first seven stay apart under the common kinds of colour blindness.
_COLOURS = (
    *("#2f7ec1", "#ee9a1c", "#1fa583", "#d1508b", "#7a5cc0", "#5cc0e8"),
    *("#8c5a34", "#a9b52e", "#d9482f", "#66788a", "#1d4a7a", "#f0a3c0"),
)
_GOLDEN_TURN = 0.381966

# What XML 1.0 cannot hold, even escaped.
UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def class_colour(number: int) -> str:
    """Return the colour of the class or cluster at this place in the list, as #rrggbb."""
    if number < len(_COLOURS):
        return _COLOURS[number]
    shade = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, (0.34, 0.48, 0.62)[number % 3], 0.6)
    return "#" + bytes(round(255 * part) for part in shade).hex()


def tint(colour: str, strength: float) -> str:
    """Return the colour mixed with white."""
    parts = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - (255 - part) * strength) for part in parts).hex()


def percent(share: float) -> str:
    """Return a share in whole percent, never rounding it to none or all."""
    share = round(share, 12)
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def one_line(value: object) -> str:
    """Return a user's name or value as one line that any format can show."""
    return UNWRITABLE.sub("\ufffd", " ".join(str(value).split()))


def text_width(text: str, size: float) -> float:
    """Estimate the width of text, generously, since the viewer picks the font."""
    return size * sum(map(_letter_width, text))


def shorten(value: object, width: float, size: float) -> str:
    """Return one line that fits, cut in the middle because names often differ only at the end."""
    text = one_line(value)
    keep = min(len(text), int(width / size * 3))
    short = text if keep == len(text) else None
    while short is None or (text_width(short, size) > width and keep > 2):
        keep -= 1
        short = f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}"
    return short


def words(value: object) -> list[str]:
    """Split text where a line may break: after spaces and underscores, and within camelCase."""
    return re.split("(?<=[ _])|(?<=[a-z]{2})(?=[A-Z])", one_line(value))


def wrap(value: object, width: float, size: float, most_lines: int) -> list[str]:
    """Break text into lines that fit."""
    lines = [""]
    for word in words(value):
        full = lines[-1] and text_width(lines[-1] + word.rstrip(), size) > width
        if full and len(lines) < most_lines:
            lines.append("")
        lines[-1] += word
    return [shorten(line, width, size) for line in lines]


def _letter_width(letter: str) -> float:
    if letter in " .,:;!|'()[]-/fijlrtI":
        return 0.36
    if letter in "MWmw@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    return 0.72 if letter.isupper() else 0.63
