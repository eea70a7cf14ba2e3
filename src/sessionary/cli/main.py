"""Finding the command, running it, and turning whatever happens into output and an exit status."""

import os
import signal
import sys
from functools import cache
from importlib import import_module
from itertools import takewhile

import click

from sessionary.cli.output import Console, Reply
from sessionary.errors import SessionaryError, explained, usage_error
from sessionary.version import __version__

_COMMANDS = os.path.join(os.path.dirname(__file__), "commands")


@cache
def _command_names() -> list[str]:
    modules = (name.removesuffix(".py") for name in os.listdir(_COMMANDS) if name[0] != "_")
    return sorted(name.replace("_", "-") for name in modules)


class Commands(click.Group):
    """Each module in `commands/` is one command. Only the one that is run is imported."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{__package__}.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click would suggest only the commands that are loaded."""
        if args[0] not in _command_names() and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=_command_names(), ctx=ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each summary is wrapped, where Click would cut it short."""
        commands = {name: self.get_command(ctx, name) for name in _command_names()}
        rows = [(name, c.get_short_help_str(sys.maxsize)) for name, c in commands.items() if c]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


@click.group(cls=Commands, invoke_without_command=True)
@click.option("-V", "--version", is_flag=True, expose_value=False, help="Show the version.")
@click.option(
    "--json", is_flag=True, expose_value=False, help="Reply in one line of JSON (any command)."
)
@click.pass_context
def root(context: click.Context) -> Reply | None:
    """Find, read, keep and safely share the transcripts of coding agents.

    \b
    Examples:
      session list
      session export 9a85c993 --out fix.md
    """
    return None if context.invoked_subcommand else _help(context.get_help())


def run(program: str, arguments: list[str]) -> int:
    if os.environ.get(f"_{program.upper()}_COMPLETE"):
        root.main([], program)  # Click answers the shell, and exits.
    _stand_in_for_closed_streams()
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words = [word for word in arguments[:end] if word != "--json"] + arguments[end:]
    name = words[0] if words and words[0] in _command_names() else ""
    console = Console(program, name, as_json=len(words) < len(arguments))
    _treat_as_interrupts("SIGTERM", "SIGHUP")
    try:
        if reply := _invoke(console, words):
            console.reply(reply)
            return reply.exit_status
        return 0
    except BrokenPipeError:
        return 0
    except (Exception, KeyboardInterrupt) as problem:
        error = _explained(problem, console)
        console.fail(error)
        return error.exit_status
    finally:
        _drop_unwritable_output()


def _stand_in_for_closed_streams() -> None:
    """Python gives None for these. Input is then empty and notes are dropped, but output fails."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _treat_as_interrupts(*names: str) -> None:
    """Then unfinished files are removed. What is ignored, as under `nohup`, stays so."""
    for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _drop_unwritable_output() -> None:
    """Or Python tries again at exit, complains, and changes the exit status."""
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _invoke(console: Console, words: list[str]) -> Reply | None:
    if {"--help", "-h"} & set(takewhile(lambda word: word != "--", words)):
        return _help_for(console, words)
    if words and words[0] in ("-V", "--version"):
        return Reply({"version": __version__}, lambda: __version__, is_plain_text=True)
    with root.make_context(console.program, words, obj=console) as context:
        reply: Reply | None = root.invoke(context)
        return reply


def _help_for(console: Console, words: list[str]) -> Reply:
    context = click.Context(root, info_name=console.program)
    for word in words:
        if word.startswith("-") or not isinstance(context.command, click.Group):
            break
        if (command := context.command.get_command(context, word)) is None:
            if context.command is root:
                raise click.NoSuchCommand(word, possibilities=_command_names(), ctx=context)
            break
        context = click.Context(command, context, word)
    return _help(context.get_help())


def _help(text: str) -> Reply:
    return Reply({"help": text}, lambda: text, is_plain_text=True)


def _explained(problem: BaseException, console: Console) -> SessionaryError:
    if isinstance(problem, click.ClickException):
        message = problem.format_message().replace("\n\t", " ")  # Click puts a choice on a line.
        return usage_error(message, f"See `{console.prefix} --help`.")
    if isinstance(problem, KeyboardInterrupt | click.Abort):
        hint = "No partial file was left. Run the command again to start over."
        return SessionaryError("E_UNAVAILABLE", "Interrupted.", hint, "transfer-aborted")
    error = explained(problem)
    if error.code == "E_INTERNAL" and os.environ.get("SESSIONARY_DEBUG"):
        raise problem
    return error
