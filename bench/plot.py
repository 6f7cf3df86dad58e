"""Draws rate against workers as SVG."""

import math
from html import escape

WIDTH, HEIGHT = 640, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 580, 50, 345
FONT = 'font-family="sans-serif" font-size="13"'
MEASURED, FAINT = "#1f6feb", "#8c959f"


def scaling(rates: dict[int, float], title: str) -> str:
    most = max(rates)
    highest = max(rates[1] * most, *rates.values())
    step = round_step(highest / 6)
    ticks = range(0, math.ceil(highest / step) * step + 1, step)

    def x(workers: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * workers / most, 1)

    def y(rate: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * rate / ticks[-1], 1)

    shapes = [
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 28, f"Rows a second: {title}", "start"),
    ]
    for tick in ticks:
        shapes += [
            line([(LEFT, y(tick)), (RIGHT, y(tick))], "#e6e8eb"),
            text(LEFT - 8, y(tick) + 4, f"{tick:,}", "end"),
        ]
    linear = [(x(0), y(0)), (x(most), y(rates[1] * most))]
    measured = [(x(workers), y(rate)) for workers, rate in rates.items()]
    shapes += [line(linear, FAINT, dashed=True), line(measured, MEASURED)]
    for workers, rate in rates.items():
        shapes.append(f'<circle cx="{x(workers)}" cy="{y(rate)}" r="4" fill="{MEASURED}"/>')
        shapes += [
            text(x(workers) + 6, y(rate) + 16, f"{rate:,.0f}", "start"),
            text(x(workers), BOTTOM + 20, str(workers)),
        ]
    shapes.append(text((LEFT + RIGHT) / 2, BOTTOM + 42, "Workers"))
    for height, label, colour in (
        (TOP + 20, "Measured", MEASURED),
        (TOP + 40, "One worker's rate, times workers", FAINT),
    ):
        shapes.append(line([(LEFT + 15, height), (LEFT + 45, height)], colour, dashed=colour == FAINT))
        shapes.append(text(LEFT + 52, height + 4, label, "start"))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" {FONT}>'
    return "\n".join([head, *shapes, "</svg>\n"])


def round_step(least: float) -> int:
    power = int(10 ** max(math.floor(math.log10(least)), 0))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def line(points: list[tuple[float, float]], colour: str, dashed: bool = False) -> str:
    path, dashes = " ".join(f"{x},{y}" for x, y in points), ' stroke-dasharray="6 4"' if dashed else ""
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="1.5"{dashes}/>'


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'
