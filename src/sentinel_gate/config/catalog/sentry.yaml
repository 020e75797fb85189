title: Sentry
npm: "@sentry/mcp-server"
version: "0.39.0"
programs: [sentry-mcp]
urls: ["https://mcp.sentry.dev/mcp"]
tools:
  find_organizations: {effect: read}
  find_projects: {effect: read}
  search_events: {effect: read}
  search_issues: {effect: read}
  get_sentry_resource: {effect: read}
  search_sentry_tools: {effect: read}
  update_issue:
    effect: write
    args: {issueId: "to:sentry_issue", issueUrl: "to:url", organizationSlug: plain, regionUrl: plain, status: plain,
      ignoreMode: plain, ignoreDurationMinutes: plain, ignoreCount: plain, ignoreWindowMinutes: plain,
      ignoreUserCount: plain, ignoreUserWindowMinutes: plain}
  analyze_issue_with_seer:
    effect: write
    args: {issueId: "to:sentry_issue", issueUrl: "to:url", organizationSlug: plain, regionUrl: plain}
  # It runs further tools, which the server does not list. It declares no target, so each call is held.
  execute_sentry_tool: {effect: critical}
