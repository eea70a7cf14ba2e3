import click

from sessionary.cli import flags
from sessionary.places import Places


@click.command("mcp")
@click.option("--cwd", metavar="DIR", help="List and export in this directory, not the current.")
@flags.places
def command(cwd: str | None, places: Places) -> None:
    """Serve list, search, read and export to an agent, over MCP on standard input.

    \b
    Example:
      claude mcp add --scope user sessionary -- session mcp
    """
    from sessionary.mcp.server import serve_mcp  # The SDK takes a second to load.

    places = places.within(cwd or ".")
    flags.require_folder(places.cwd)
    serve_mcp(places=places)
