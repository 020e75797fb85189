"""Finds the declared tool that an agent's call is decided as."""

from sentinel_gate.config.catalog.recognition import recognise
from sentinel_gate.config.coding import OTHER_TOOL, built_in_name, mcp_name
from sentinel_gate.config.load import Configuration
from sentinel_gate.discovery.clients import entry_of, is_the_gate
from sentinel_gate.doors.hooks.events import McpTool, Use
from sentinel_gate.doors.mcp.names import SERVER_NAME, WAIT_TOOL, exposed_name
from sentinel_gate.kernel.canonical import Json


def declared_call(config: Configuration, agent: str, use: Use) -> tuple[str, Json]:
    """The tool and its arguments. A tool that nothing declares is one that the user is asked about."""
    tools = config.settings.tools
    names = _mcp_names(config, agent, use.mcp) if use.mcp else [built_in_name(tools, use.tool)]
    for name in names:
        if name in tools and tools[name].run.by_client:
            return name, use.arguments
    return built_in_name(tools, OTHER_TOOL), {"tool": use.tool, "arguments": use.arguments}


def goes_to_gateway(config: Configuration, agent: str, use: Use) -> bool:
    """Whether this gate's own MCP gateway will be sent the call, and decide it."""
    if use.mcp is None or _known_as(config, agent, use.mcp) != SERVER_NAME:
        return False
    served = (exposed_name(name) for name, tool in config.settings.tools.items() if not tool.run.by_client)
    return use.mcp.name == WAIT_TOOL or use.mcp.name in served


def _mcp_names(config: Configuration, agent: str, tool: McpTool) -> list[str]:
    return [mcp_name(server, tool.name) for server in (tool.server, _known_as(config, agent, tool))]


def _known_as(config: Configuration, agent: str, tool: McpTool) -> str:
    """The server's name in the catalogue: as the operator says, or by how it is started, or else its own name."""
    coding = listed.coding if (listed := config.settings.agents.get(agent)) else None
    if coding and tool.server in coding.mcp:
        return coding.mcp[tool.server]
    if tool.url == f"{config.settings.public_url}/mcp" or (
        tool.command
        and tool.command[0].strip()
        and is_the_gate(entry_of({"command": tool.command[0], "args": tool.command[1:]}))
    ):
        return SERVER_NAME
    found = recognise(tool.command, tool.url)
    return found.entry.name if found else tool.server
