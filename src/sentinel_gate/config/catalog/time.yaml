# A result holds only times and the names of real time zones.
title: Time (reference server)
pypi: mcp-server-time
version: "2026.10.19"
programs: [mcp-server-time]
modules: [mcp_server_time]
images: ["mcp/time"]
tools:
  get_current_time: {effect: read, trusted: ["**"], private: false}
  convert_time: {effect: read, trusted: ["**"], private: false}
