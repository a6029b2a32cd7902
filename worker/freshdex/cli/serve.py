"""`freshdex serve` and `freshdex mcp`."""

from typing import Annotated

import typer

from freshdex.cli.common import ConfigOption, open_reader, read_settings, remark


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. All but loopback need an API token.")
    ] = "127.0.0.1",
    config: ConfigOption = None,
) -> None:
    """Serve the HTTP API, MCP, the metrics and the inspector."""
    from freshdex.operations.documents import open_for_pushes
    from freshdex.web import server

    with open_reader(config) as runtime, server.listen(host, port, runtime) as listener:
        open_for_pushes(runtime)
        url = server.url_of(listener)
        remark(f"The inspector is at {url}/ and the API's reference at {url}/docs")
        server.run(runtime, listener)


def mcp(config: ConfigOption = None) -> None:
    """Let an agent search and read, by the Model Context Protocol on standard input and output."""
    from freshdex.agents.server import agent_server
    from freshdex.runtime import Runtime, require_catalog

    require_catalog(settings := read_settings(config))
    with Runtime.open_to_read(settings) as runtime:
        agent_server(lambda _: runtime).run()
