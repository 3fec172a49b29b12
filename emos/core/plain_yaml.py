"""Reading the YAML files that users type: stations and settings."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from emos.core.errors import InputError

MAX_BYTES = 1_000_000
_MAX_DEPTH = 20
# Aliases let a small file stand for any number of values.
_MAX_VALUES = 100_000


def read_mapping(path: Path) -> dict[str, Any]:
    """Every scalar stays text, so `NO` is no boolean and `010` no octal. Keys are lower-cased."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
    raw = path.read_bytes()
    try:
        _require_shallow(raw, path)
        root = yaml.compose(raw, yaml.CBaseLoader)
        content = None if root is None else _plain(root, path, itertools.count(1))
    except yaml.YAMLError as error:
        cause = re.sub(r'\s*in "<byte string>",', " at", " ".join(str(error).split()))
        raise InputError(f"{path} is not valid YAML (indent with spaces; save as UTF-8): {cause}") from error
    except RecursionError as error:
        raise InputError(f"{path} has an alias that refers to itself.") from error
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{path} must hold `name: value` entries.")
    return content or {}


def describe(error: ValidationError) -> str:
    """Each mistake with the field that it is in."""

    def field(location: tuple[int | str, ...]) -> str:
        return ".".join(str(part + 1) if isinstance(part, int) else part for part in location)

    causes = {"extra_forbidden": "no such field", "missing": "is required"}
    return "; ".join(
        f"field {field(item['loc'])}: {causes.get(item['type'], item['msg'].removeprefix('Value error, '))}"
        for item in error.errors()
    )


def _require_shallow(raw: bytes, path: Path) -> None:
    """The C composer recurses without a limit, so deep nesting is caught in the event stream."""
    depth = 0
    for event in yaml.parse(raw, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise InputError(f"{path} is nested more than {_MAX_DEPTH} deep.")


def _plain(node: yaml.Node, path: Path, count: Iterator[int]) -> Any:
    if next(count) > _MAX_VALUES:
        raise InputError(f"{path} expands to more than {_MAX_VALUES:,} values.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path, count) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        text = node.value.strip()
        return None if text.lower() in ("", "~", "null") else text
    entries: dict[str, Any] = {}
    for key, value in node.value:
        name = key.value.strip().lower() if isinstance(key, yaml.ScalarNode) else None
        if name is None or name in entries:
            cause = "a name must be plain text" if name is None else f"{key.value} appears twice"
            raise InputError(f"{path}, line {key.start_mark.line + 1}: {cause}.")
        entries[name] = _plain(value, path, count)
    return entries
