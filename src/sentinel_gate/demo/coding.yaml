# The demo's coding agent, as `sentinel protect claude-code` sets it up.
policy: balanced
agents:
  claude-code: {coding: {confined: true}}
