"""The code in a page."""

import re
import textwrap
from pathlib import Path


def blocks(page: Path) -> list[tuple[str, str]]:
    """The language and the text of each fenced block, in order."""
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.M | re.S)
    return [(language, textwrap.dedent(text)) for language, text in found]
