# Put the ids of channels that have no outside members in the allowlist `channel`.
title: Slack (reference server)
npm: "@modelcontextprotocol/server-slack"
version: "2025.4.25"
programs: [mcp-server-slack]
images: ["mcp/slack"]
tools:
  slack_list_channels: {effect: read, vouches: {"channels.*.id": channel}}
  slack_get_channel_history: {effect: read}
  slack_get_thread_replies: {effect: read}
  slack_get_users: {effect: read}
  slack_get_user_profile: {effect: read}
  slack_post_message: {effect: write, args: {channel_id: "to:channel"}}
  slack_reply_to_thread: {effect: write, args: {channel_id: "to:channel", thread_ts: plain}}
  slack_add_reaction: {effect: write, args: {channel_id: "to:channel", timestamp: plain, reaction: plain}}
