"""Draws the times of each race as bars on a logarithmic scale, in SVG."""

from __future__ import annotations

import math
from html import escape

COLOURS = {"docker run": "#b0b7c0", "holdout": "#1a7f37", "floor": "#54aeff"}
# In pixels: where the bars start, the length of a factor of ten, and the height of a bar.
LEFT = 290
DECADE = 95
BAR = 13


def svg(races: dict[str, dict[str, float]]) -> str:
    """Draws each race from the seconds of its sides. A race that lacks a side of COLOURS is left out."""
    races = {name: times for name, times in races.items() if COLOURS.keys() <= times.keys()}
    height = 50 + 4 * BAR * len(races)

    def across(seconds: float) -> float:
        return round(LEFT + DECADE * math.log10(max(seconds, 0.1) / 0.1), 1)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    # The grid lines and their labels.
    for seconds in (0.1, 1, 10, 100, 1000):
        parts.append(f'<path d="M{across(seconds)} 28V{height - 22}" stroke="#e4e7eb"/>')
        parts.append(text(across(seconds), height - 8, f"{seconds:,} s", "middle"))
    # The legend.
    for place, (side, colour) in enumerate(COLOURS.items()):
        parts.append(f'<rect x="{LEFT + 120 * place}" y="8" width="11" height="11" fill="{colour}"/>')
        parts.append(text(LEFT + 120 * place + 16, 18, side))
    # The bars. Each race takes four rows: one for each side, and a gap.
    for row, (name, times) in enumerate(races.items()):
        parts.append(text(LEFT - 8, 32 + BAR * (4 * row + 2) - 3, name, "end"))
        for place, (side, colour) in enumerate(COLOURS.items()):
            top = 32 + BAR * (4 * row + place)
            end = across(times[side])
            decimals = 0 if times[side] >= 100 else 1
            parts.append(f'<rect x="{LEFT}" y="{top}" width="{end - LEFT:.1f}" height="{BAR - 1}" fill="{colour}"/>')
            parts.append(text(end + 4, top + BAR - 3, f"{times[side]:,.{decimals}f} s"))
    frame = f'xmlns="http://www.w3.org/2000/svg" width="800" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f"<svg {frame}>", *parts, "</svg>\n"])
