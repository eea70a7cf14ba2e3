import sys

import click

from sessionary.cli.output import Reply
from sessionary.cli.tables import table
from sessionary.errors import usage_error
from sessionary.privacy.secret_files import LARGEST
from sessionary.privacy.store import (
    ImportedSecrets,
    StoredSecret,
    add_secret,
    import_secrets,
    list_secrets,
    remove_secret,
)
from sessionary.text import counted


@click.group("secrets", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> Reply | None:
    """Manage the secrets that are removed from all output, whatever they look like.

    A value is never an argument, and is never printed.

    \b
    Examples:
      session secrets add STAGING_PASSWORD
      session secrets import .env.production
    """
    return None if context.invoked_subcommand else _listing()


# Click's own complaint about a stray argument would quote it, and it may well be the secret.
@command.command("add", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="NAME", nargs=-1, type=click.UNPROCESSED)
def add(arguments: tuple[str, ...]) -> Reply:
    """Add a secret, typed at a hidden prompt or piped in.

    \b
    Examples:
      session secrets add STAGING_PASSWORD
      gh auth token | session secrets add GITHUB
    """
    if len(arguments) != 1 or "=" in arguments[0]:
        message = "Give one name and no value: arguments show in the shell's history."
        raise usage_error(message, "Type the value at the prompt, or pipe it in.")
    if sys.stdin.isatty():
        value = click.prompt("Value", hide_input=True, err=True)
    else:
        value = _piped().decode("utf-8-sig", "surrogateescape").strip()
    verb = "replaced" if arguments[0] in (each.name for each in list_secrets()) else "added"
    added = add_secret(arguments[0], value)
    return Reply(added, lambda: f"{verb} {added.name}")


@command.command("list")
def list_() -> Reply:
    """List the names of the stored secrets.

    \b
    Example:
      session secrets list
    """
    return _listing()


@command.command("remove")
@click.argument("name")
def remove(name: str) -> Reply:
    """Forget a stored secret.

    \b
    Example:
      session secrets remove STAGING_PASSWORD
    """
    removed = remove_secret(name)
    return Reply(removed, lambda: f"removed {removed.name}")


@command.command("import")
@click.argument("file", default="-")
def import_(file: str) -> Reply:
    """Add the values of a dotenv file, or of standard input.

    \b
    Example:
      session secrets import .env.production
    """
    if file == "-" and sys.stdin.isatty():
        raise usage_error("No file is named.", "Name a dotenv file, or pipe one in.")
    imported = import_secrets(_piped() if file == "-" else file)
    return Reply(imported, lambda: _describe_import(imported))


def _piped() -> bytes:
    return sys.stdin.buffer.read(LARGEST + 1)


def _listing() -> Reply:
    secrets = list_secrets()
    return Reply({"secrets": secrets}, lambda: _describe(secrets))


def _describe(secrets: list[StoredSecret]) -> str:
    if not secrets:
        return "No secrets are stored. `session secrets add NAME` adds one."
    return table(["NAME", "LENGTH"], [[s.name, str(s.length)] for s in secrets], right=[1])


def _describe_import(imported: ImportedSecrets) -> str:
    text = f"added {counted(len(imported.added), 'secret')}"
    if imported.skipped:
        text += f"\nToo short or too common to remove from text: {', '.join(imported.skipped)}"
    return text
