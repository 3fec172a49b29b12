"""What a command takes from its surroundings."""

import os
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from flows.folder import DataFolder


def workspace_of(context: typer.Context) -> "DataFolder":
    from flows.folder import DataFolder

    return DataFolder.at(context.obj)


def is_verbose(context: typer.Context) -> bool:
    return bool(context.find_root().params["verbose"])


def has_prefect_server() -> bool:
    """Without one, Prefect would spend seconds starting a server only to throw its records away."""
    return bool(os.environ.get("PREFECT_API_URL"))
