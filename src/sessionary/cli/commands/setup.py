from typing import Any

import click

from sessionary.cli import flags
from sessionary.cli.output import Reply
from sessionary.integration.agents import AGENTS
from sessionary.integration.api import SetupResult, setup
from sessionary.places import Places

_WORDS = {  # As done, and as planned.
    "add": ("added", "would add"),
    "update": ("updated", "would update"),
    "remove": ("removed", "would remove"),
    "keep": ("kept your", "would keep your"),
    "none": ("no change to", "no change to"),
}


@click.command("setup")
@click.argument("agent", metavar="AGENT", type=click.Choice(list(AGENTS), case_sensitive=False))
@click.option("--auto-freeze", is_flag=True, help="Also freeze each session when it ends.")
@click.option("--remove", is_flag=True, help="Take out the skill and the hook.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Replace or remove a skill that you have edited.")
@click.option("--home", metavar="DIR", help="Set up the agent in this home folder.")
def command(agent: str, home: str | None, **choices: Any) -> Reply:
    """Install the transcript-export skill for an agent, and a hook that freezes.

    AGENT is claude-code, codex or cursor.

    \b
    Examples:
      session setup claude-code --auto-freeze --dry-run
      session setup codex --remove
    """
    places = Places(home=home)
    flags.require_folder(places.home)
    result = setup(agent, places=places, **choices)
    return Reply(result, lambda: _describe(result))


def _describe(result: SetupResult) -> str:
    lines = []
    for change in result.changes:
        lines.append(f"{_WORDS[change.action][result.dry_run]} {change.part}: {change.path}")
        if change.detail:
            lines.append(f"  {change.detail}")
    return "\n".join([*lines, *result.notes])
