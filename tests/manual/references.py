"""The pages that list every key and every flag."""

import re
from collections.abc import Iterator
from typing import Any

from harness import Cli

Schema = dict[str, Any]

_SELECTORS = ("match", "exclude", "within")
_GENERATED = "<!-- `make manual` writes this page. -->"


def pages(cli: Cli) -> dict[str, str]:
    return {"keys.md": _keys(cli("schema").json), "flags.md": _flags(cli)}


def _keys(schema: Schema) -> str:
    intro = (
        "Every key of a policy, as `driftless schema` describes it to editors. "
        "[The policy file](policy.md) explains how they fit together, and has the keys of the "
        "selectors `match`, `exclude` and `within`."
    )
    parts = ["# Keys", _GENERATED, intro]
    seen: dict[str, str] = {}
    for path, mapping in _mappings("", schema):
        table = _table(mapping)
        parts.append(f"## `{path}`" if path else "## Top level")
        parts.append(f"The keys of `{seen[table]}`." if table in seen else table)
        seen.setdefault(table, path)
    return "\n\n".join(parts) + "\n"


def _mappings(path: str, schema: Schema) -> Iterator[tuple[str, Schema]]:
    """The mapping that `schema` takes, alone or in a list, and then those within it."""
    if mapping := _mapping(schema):
        yield path, mapping
        for key, inner in mapping["properties"].items():
            if key not in _SELECTORS:
                yield from _mappings(f"{path}.{key}".removeprefix("."), inner)


def _mapping(schema: Schema) -> Schema | None:
    if schema.get("properties"):
        return schema
    choices = [*schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]
    return next(filter(None, map(_mapping, choices)), None)


def _table(mapping: Schema) -> str:
    lines = ["| Key | Meaning |", "|---|---|"]
    for key, schema in mapping["properties"].items():
        need = "Required. " if key in mapping.get("required", []) else ""
        meaning = schema["description"].replace("|", r"\|")
        lines.append(f"| `{key}` | {need}{meaning} |")
    return "\n".join(lines)


def _flags(cli: Cli) -> str:
    overview = cli("--help").stdout
    intro = "What `--help` prints for each command. [Command line](cli.md) explains them."
    parts = ["# Flags", _GENERATED, intro, _block(overview)]
    for command in re.findall(r"^  ([a-z]+)  ", overview, re.M):
        if command != "help":
            own = re.sub(r"Global options:\n( .*\n)+\n?", "", cli(command, "-h").stdout)
            parts += [f"## {command}", _block(own)]
    return "\n\n".join(parts) + "\n"


def _block(text: str) -> str:
    return f"```text\n{text.strip()}\n```"
