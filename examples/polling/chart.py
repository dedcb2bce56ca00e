"""Draws the trials as one SVG: a panel for each quantity, and a line in it for each trial."""

import math
from collections.abc import Callable, Iterator, Sequence

from .model import SCRAPE_INTERVAL
from .trial import Moment, Trial

WIDTH = 900
LEFT, RIGHT, TOP = 56, 20, 84
PANEL_HEIGHT, PANEL_GAP = 150, 44
COLOURS = ("#0072b2", "#009e73", "#d55e00")  # told apart with any colour vision
PANELS: Sequence[tuple[str, Callable[[Moment], float]]] = (
    ("Replicas, ready or starting", lambda moment: moment.replicas),
    ("Queue depth (requests waiting)", lambda moment: moment.waiting),
    ("Age of the signal behind the decision in force (seconds)", lambda moment: moment.age),
)


def ticks(most: float, count: int) -> list[int]:
    """Round numbers from 0 that reach `most`, in at most `count` steps."""
    steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    step: int = next(step for step in steps if step * count >= most)
    return [step * index for index in range(max(math.ceil(most / step), 1) + 1)]


def text(x: float, y: float, content: object, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{content}</text>'


def x_of(time: float, duration: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * min(time / duration, 1)


def panel(trials: Sequence[Trial], top: int, measure: Callable[[Moment], float]) -> Iterator[str]:
    load = trials[0].load
    levels = ticks(max(measure(moment) for trial in trials for moment in trial.moments), 5)

    def y_of(value: float) -> float:
        return top + PANEL_HEIGHT * (1 - value / levels[-1])

    start, end = (x_of(time, load.duration) for time in load.burst)
    yield (
        f'<rect x="{start:.0f}" y="{top}" width="{end - start:.0f}" height="{PANEL_HEIGHT}" '
        'fill="#f1f3f6"/>'
    )
    yield text(end - 6, top + 15, "burst", 'text-anchor="end" fill="#667"')
    for level in levels:
        yield f'<path d="M{LEFT} {y_of(level):.0f}H{WIDTH - RIGHT}" stroke="#d9dde3"/>'
        yield text(LEFT - 8, y_of(level) + 4, level, 'text-anchor="end"')
    for trial, colour in zip(trials, COLOURS):
        # One point for each column of pixels is all that can be seen.
        columns = {round(x_of(each.time, load.duration)): measure(each) for each in trial.moments}
        points = " ".join(f"{x},{y_of(value):.1f}" for x, value in columns.items())
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.7"/>'


def draw(trials: Sequence[Trial], scale: float) -> str:
    duration = trials[0].load.duration
    bottom = TOP + len(PANELS) * (PANEL_HEIGHT + PANEL_GAP) - PANEL_GAP
    title = f"A modelled HPA polls freshet; Prometheus scrapes every {SCRAPE_INTERVAL} s"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 48}" '
        'font-family="sans-serif" font-size="12" fill="#223">',
        f'<title>{title}</title><rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT, 24, title, 'font-size="16" font-weight="bold"'),
    ]
    for index, (trial, colour) in enumerate(zip(trials, COLOURS)):
        x = LEFT + 160 * index
        parts.append(f'<path d="M{x} 44h24" stroke="{colour}" stroke-width="3"/>')
        parts.append(text(x + 30, 48, f"poll every {trial.period} s"))
    for index, (name, measure) in enumerate(PANELS):
        top = TOP + index * (PANEL_HEIGHT + PANEL_GAP)
        parts += [text(LEFT, top - 8, name, 'font-weight="bold"'), *panel(trials, top, measure)]
    for minute in ticks(duration / 60, 15):
        if minute * 60 <= duration:
            x_tick = x_of(minute * 60, duration)
            parts.append(text(x_tick, bottom + 18, minute, 'text-anchor="middle"'))
    caption = f"modelled minutes, run at {scale:g} times real speed"
    parts.append(text(WIDTH / 2, bottom + 38, caption, 'text-anchor="middle"'))
    return "\n".join([*parts, "</svg>\n"])
