"""Uses `dunnage mcp` with the official client. The arguments are the program and its home."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def main():
    server = StdioServerParameters(
        command=sys.argv[1],
        args=["mcp", "--session", "main"],
        env={"OPENCLAW_STATE_DIR": sys.argv[2]},
    )
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools == ["workspace_context", "memory_search", "explain_context"], tools
        for tool, arguments, expected, is_error in [
            ("workspace_context", {"id": "rules", "section": "refnds"}, "Two signatures.", False),
            ("workspace_context", {"id": "laws"}, "Nearest ids", True),
            ("memory_search", {"query": "boiler"}, "Northside", False),
            ("explain_context", {"alias": "small"}, "USER.md", False),
        ]:
            result = await client.call_tool(tool, arguments)
            assert expected in result.content[0].text and result.is_error == is_error, result


asyncio.run(main())
