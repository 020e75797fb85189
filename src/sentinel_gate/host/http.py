"""How outgoing HTTP treats the machine's proxy settings."""

LOOPBACK = ("localhost", "127.0.0.1", "::1")
# As `mounts`: a tool beside the gate is reached directly, so that its credentials never go to a proxy.
LOOPBACK_DIRECT = dict.fromkeys(f"all://[{host}]" if ":" in host else f"all://{host}" for host in LOOPBACK)
