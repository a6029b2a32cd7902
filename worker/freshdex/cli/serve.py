"""`freshdex serve`."""

from typing import Annotated

import typer

from freshdex.cli.common import ConfigOption, read_settings, remark


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. All but loopback need an API token.")
    ] = "127.0.0.1",
    config: ConfigOption = None,
) -> None:
    """Serve the HTTP API, the metrics and the inspector."""
    from freshdex.runtime import Runtime
    from freshdex.web import server

    settings = read_settings(config)
    with server.listen(host, port, settings) as listener, Runtime.open(settings) as runtime:
        url = server.url_of(listener)
        remark(f"The inspector is at {url}/ and the API's reference at {url}/docs")
        server.run(runtime, listener)
