"""How the commands are listed and parsed, where that differs from Typer's way."""

from collections import Counter
from itertools import groupby
from typing import Any

from typer.core import TyperGroup


class Commands(TyperGroup):
    """Typer keeps the types of its context, formatter and commands private, so they are `Any` here."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: list[Any] = list(self.commands.values())
        for job, its in groupby(commands, lambda command: command.rich_help_panel):
            with formatter.section(job):
                formatter.write_dl([(command.name, command.help.partition("\n\n")[0]) for command in its])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, args)
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command, command.context_class(command, ctx, name), rest)
        return name, command, rest


def _refuse_repeats(command: Any, context: Any, args: list[str]) -> None:
    """Otherwise the last would silently win. A plain flag means the same however often it is given."""
    if context.resilient_parsing or (context.parent and context.parent.resilient_parsing):
        return
    for option, count in Counter(command.make_parser(context).parse_args(list(args))[2]).items():
        if count > 1 and not option.multiple and (option.secondary_opts or not option.is_flag):
            names = " or ".join([*option.opts, *option.secondary_opts])
            context.fail(f"{names} can be given only once, but was given {count} times.")
