"""The `emos` command. It adds the global options, and turns errors into messages."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from flows.cli import daily, data, desk, judging
from flows.cli.commands import Commands
from flows.display.messages import explain, show_messages, timed

log = logging.getLogger(__name__)

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    help="Calibrated probabilities for the daily high and low at airports, scored against temperature markets.",
    no_args_is_help=True,
    cls=Commands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_JOBS = {"Every day": daily, "Trading": desk, "Judging forecasts": judging, "Data": data}
for _job, _module in _JOBS.items():
    for _command in _module.app.registered_commands:
        _command.rich_help_panel = _job
    app.add_typer(_module.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"emos {version('emos')}")
        raise typer.Exit


@app.callback()
def _global_options(
    context: typer.Context,
    location: Annotated[
        str | None,
        typer.Option("--data", metavar="DIR", help="The data folder, or s3://bucket/prefix. Or set EMOS_DATA."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Say what each stage and job does, and how long it took.")
    ] = False,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    context.obj = location
    show_messages(verbose=verbose)
    context.with_resource(timed(f"emos {context.invoked_subcommand}"))


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Otherwise a fifth of a short command goes on searching its libraries for garbage, most of it at exit.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    sys.unraisablehook = _stop_on_ctrl_c
    show_messages()
    try:
        app(arguments, prog_name="emos")
    except Exception as error:
        # A compiled module that is interrupted as it loads raises an ImportError instead.
        if isinstance(error.__context__, KeyboardInterrupt):
            sys.exit(_INTERRUPTED)
        if os.environ.get("EMOS_DEBUG"):
            raise
        log.error(f"emos: {explain(error)}")
        sys.exit(1)


def _stop_on_ctrl_c(ignored: "sys.UnraisableHookArgs") -> None:
    """In a finaliser or at exit, Python would print Ctrl-C as a traceback and carry on."""
    if ignored.exc_type is KeyboardInterrupt:
        sys.stdout.flush()
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(ignored)
