"""Draws the jobs that have a peer: CPU time on the left, peak memory on the right."""

from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from bench.results import OURS, Result
from bench.table import milliseconds

_WIDTH, _MARGIN, _ROW = 860, 20, 22
_CPU_X, _MEMORY_X, _LONGEST_BAR = 150, 530, 240
_INK, _MUTED, _OURS, _PEER = "#1f2328", "#59636e", "#0969da", "#afb8c1"


def render(results: Sequence[Result]) -> str:
    compared = [r for r in results if any(not s.name.startswith(OURS) for s in r.series)]
    most_memory = max(series.peak_mib for result in compared for series in result.series)
    y = 30
    parts = [
        _text(_CPU_X, y, "CPU time, scaled to each job's slowest", fill=_MUTED),
        _text(_MEMORY_X, y, "Peak memory", fill=_MUTED),
    ]
    for result in compared:
        y += _ROW + 10
        parts.append(_text(_MARGIN, y, result.job, weight="bold"))
        most_cpu = max(series.cpu_ms for series in result.series)
        for series in result.series:
            y += _ROW
            colour = _OURS if series.name == OURS else _PEER
            cpu, memory = f"{milliseconds(series.cpu_ms)} ms", f"{series.peak_mib:.1f} MiB"
            parts.append(_text(_MARGIN, y, series.name))
            parts += _bar(_CPU_X, y, series.cpu_ms / most_cpu, colour, cpu)
            parts += _bar(_MEMORY_X, y, series.peak_mib / most_memory, colour, memory)
    height = y + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="13" role="img">',
            "<title>Median CPU time and peak memory of Driftless and its peers</title>",
            # A background of its own keeps it legible on a dark page.
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _bar(x: int, baseline: int, share: float, colour: str, label: str) -> Iterator[str]:
    length = max(share * _LONGEST_BAR, 1)
    yield f'<rect x="{x}" y="{baseline - 12}" width="{length:.1f}" height="15" fill="{colour}"/>'
    yield _text(x + length + 6, baseline, label)


def _text(x: float, y: int, text: str, *, fill: str = _INK, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y}" fill="{fill}" font-weight="{weight}">{escape(text)}</text>'
