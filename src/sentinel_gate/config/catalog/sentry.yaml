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
  execute_sentry_tool: {effect: critical, dispatches: {tool: name, arguments: arguments}}
# From the server's own search_sentry_tools.
dispatched:
  find_alert_rules: {effect: read}
  find_dashboards: {effect: read}
  find_dsns: {effect: read}
  find_monitors: {effect: read}
  find_releases: {effect: read}
  find_teams: {effect: read}
  find_uptime_monitors: {effect: read}
  get_agent_conversation_details: {effect: read}
  get_ai_conversation_details: {effect: read}
  get_alert_rule: {effect: read}
  get_dashboard_details: {effect: read}
  get_doc: {effect: read}
  get_event_attachment: {effect: read}
  get_event_stacktrace: {effect: read}
  get_issue_activity: {effect: read}
  get_issue_breadcrumbs: {effect: read}
  get_issue_details: {effect: read}
  get_issue_tag_values: {effect: read}
  get_issue_user_reports: {effect: read}
  get_latest_base_snapshot: {effect: read}
  get_monitor_details: {effect: read}
  get_profile: {effect: read}
  get_profile_details: {effect: read}
  get_release_details: {effect: read}
  get_replay_details: {effect: read}
  get_snapshot: {effect: read}
  get_snapshot_image: {effect: read}
  get_span_details: {effect: read}
  get_trace_details: {effect: read}
  get_uptime_monitor_details: {effect: read}
  search_agent_conversations: {effect: read}
  search_ai_conversations: {effect: read}
  search_docs: {effect: read}
  search_issue_events: {effect: read}
  whoami: {effect: read}
  add_issue_note:
    effect: write
    args: {issueId: "to:sentry_issue", issueUrl: "to:url", organizationSlug: plain, regionUrl: plain}
  create_project:
    effect: write
    args: {teamSlug: "to:sentry_team", organizationSlug: plain, regionUrl: plain}
  update_project:
    effect: write
    args: {projectSlug: "to:sentry_project", organizationSlug: plain, regionUrl: plain}
  onboarding_status_update: {effect: write, args: {organizationSlug: plain, regionUrl: plain}}
  create_team: {effect: critical, args: {organizationSlug: plain, regionUrl: plain}}
  add_team_to_project:
    effect: critical
    args: {projectSlug: "to:sentry_project", teamSlug: "to:sentry_team", organizationSlug: plain, regionUrl: plain}
  remove_team_from_project:
    effect: critical
    args: {projectSlug: "to:sentry_project", teamSlug: "to:sentry_team", organizationSlug: plain, regionUrl: plain}
  create_dsn:
    effect: critical
    args: {projectSlug: "to:sentry_project", organizationSlug: plain, regionUrl: plain}
  update_dsn:
    effect: critical
    args: {projectSlug: "to:sentry_project", keyId: "to:key_id", organizationSlug: plain, regionUrl: plain}
  # A monitor sends its request again and again.
  create_uptime_monitor:
    effect: critical
    args: {projectSlug: "to:sentry_project", url: "to:url", organizationSlug: plain, regionUrl: plain}
  update_uptime_monitor:
    effect: critical
    args: {uptimeMonitorId: "to:monitor_id", url: "to:url", organizationSlug: plain, regionUrl: plain}
  delete_uptime_monitor:
    effect: critical
    args: {uptimeMonitorId: "to:monitor_id", organizationSlug: plain, regionUrl: plain}
