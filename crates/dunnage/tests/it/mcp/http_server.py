"""A server of the official SDK, on loopback, over streamable HTTP. The argument is its port."""

import sys

from mcp.server import MCPServer
from starlette.responses import Response

server = MCPServer("web")


@server.tool()
def shout(text: str) -> str:
    return text.upper()


@server.custom_route("/health", methods=["GET"])
async def health(_):
    return Response()


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
