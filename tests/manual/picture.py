"""The README's picture: a real plan of the README's policy."""

import os
import re
from unittest import mock
from xml.sax.saxutils import escape

from harness import Cli
from harness.account import Account
from harness.names import ROOT
from manual.blocks import blocks

_LINE, _CHARACTER, _MARGIN = 20, 8.45, 18
_COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "36": "#79c0ff", "2": "#9198a1"}


def plan(aws: Account, cli: Cli) -> str:
    """With the terminal's colour codes."""
    vpc = aws.create_vpc()
    aws.create_zone("corp.example", vpc)
    aws.launch(vpc, {"env": "prod", "Name": "web"}, PrivateIpAddress="10.0.1.5")
    aws.open_port(aws.create_group(vpc, "shop", {}), 22)
    aws.create_database("orders", {"env": "prod"})
    [policy] = (text for language, text in blocks(ROOT / "README.md") if language == "yaml")
    with mock.patch.dict(os.environ, CLICOLOR_FORCE="1"):
        return cli("plan", policy=policy).stdout


def draw(output: str) -> str:
    lines = ["$ driftless plan", *output.rstrip().splitlines()]
    columns = max(len(re.sub(r"\x1b\[\d+m", "", line)) for line in lines)
    width, height = round(columns * _CHARACTER) + 2 * _MARGIN, len(lines) * _LINE + 2 * _MARGIN
    rows = (
        f'<text x="{_MARGIN}" y="{_MARGIN + 14 + row * _LINE}" xml:space="preserve">{text}</text>'
        for row, text in enumerate(map(_spans, lines))
        if text
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="14" '
            'fill="#e6edf3">',
            '<rect width="100%" height="100%" rx="6" fill="#0d1117"/>',
            *rows,
            "</svg>\n",
        ]
    )


def _spans(line: str) -> str:
    spans: list[str] = []
    style: dict[str, str] = {}
    for code, text in re.findall(r"(?:\x1b\[(\d+)m|^)([^\x1b]*)", line):
        if code == "0":
            style = {}
        elif code == "1":
            style["font-weight"] = "bold"
        elif code in _COLOURS:
            style["fill"] = _COLOURS[code]
        attributes = "".join(f' {name}="{value}"' for name, value in style.items())
        spans += [f"<tspan{attributes}>{escape(text)}</tspan>"] if text else []
    return "".join(spans)
