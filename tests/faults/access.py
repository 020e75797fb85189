"""Who may use each route. It is written out here, and not read from the code, so that a change there must be meant."""

ROLES = ("agent", "approver", "auditor", "publisher", "admin")
ANYBODY = (*ROLES, None)

_TABLE = {
    ANYBODY: """
        GET /health
        GET /v1/session
        POST /v1/session
        GET /v1/session/oidc
        GET /v1/session/oidc/callback
        POST /v1/confirmation/question
        POST /v1/confirmation/answer
        POST /v1/slack/interactions
        GET /v1/identity/keys
    """,
    ROLES: """
        GET /v1/agents
        GET /v1/agents/{agent_id}
        GET /v1/agents/{agent_id}/badge.svg
        GET /v1/checks
        GET /v1/signing-key
    """,
    ("agent",): """
        POST /v1/conversations
        POST /v1/conversations/{id}/messages
        POST /v1/conversations/{id}/calls
        GET /v1/calls/{id}
        POST /v1/calls/{id}/result
        GET /v1/calls/{id}/question
        POST /v1/calls/{id}/confirm
        POST /v1/calls/{id}/decline
    """,
    ("agent", "admin"): """
        GET /v1/accounts
        POST /v1/accounts/link
        POST /v1/accounts/disconnect
    """,
    ("approver", "admin"): """
        GET /v1/approvals
        GET /v1/approvals/{id}
        POST /v1/approvals/{id}/reveal
        POST /v1/approvals/{id}/approve
        POST /v1/approvals/{id}/reject
        POST /v1/approvals/decide
        GET /v1/grants
        POST /v1/grants
        POST /v1/grants/{id}/revoke
        POST /v1/conversations/{id}/flags/clear
        POST /v1/conversations/renew
        GET /v1/calls
        POST /v1/calls/{id}/resolve
    """,
    ("auditor", "admin"): """
        GET /v1/audit
        GET /v1/audit/export
        GET /v1/audit/export.csv
        GET /v1/audit/selection
        GET /v1/audit/chain/{seq}
        GET /v1/audit/verify
        GET /v1/audit/search
        GET /v1/audit/facets
        GET /v1/audit/records/{id}
        GET /v1/audit/verification
        POST /v1/audit/verification
    """,
    ("approver", "auditor", "admin"): """
        GET /v1/tools
        GET /v1/policy
        GET /v1/overview
        GET /v1/conversations
        GET /v1/conversations/{id}
        GET /v1/conversations/{id}/timeline
        GET /v1/conversations/{id}/events/{seq}
        GET /v1/conversations/{id}/events/{seq}/attachments/{index}
        POST /v1/playground/scenarios
        POST /v1/playground/probes
    """,
    ("publisher", "admin"): """
        POST /v1/agents
        POST /v1/agents/{agent_id}/runs
        GET /v1/agents/{agent_id}/versions/{version}/source
        POST /v1/disputes
        POST /v1/webhooks
        DELETE /v1/webhooks/{id}
        POST /v1/webhooks/{id}/rotate
        POST /v1/webhooks/{id}/deliveries/{delivery}/redeliver
    """,
    ("publisher", "auditor", "admin"): """
        GET /v1/agents/{agent_id}/versions
        GET /v1/agents/{agent_id}/versions/{version}/manifest
        GET /v1/agents/{agent_id}/runs
        GET /v1/runs/{id}
        GET /v1/runs/{id}/report
        GET /v1/runs/{id}/signed-report
        GET /v1/runs/{id}/dependencies
        GET /v1/runs/{id}/changes
        GET /v1/reviews
        GET /v1/advisories
        GET /v1/disputes
        GET /v1/disputes/{id}
        GET /v1/webhooks
        GET /v1/webhooks/{id}/deliveries
    """,
    ("approver", "auditor", "publisher", "admin"): """
        DELETE /v1/session
        GET /v1/waiting
        GET /v1/events
    """,
    ("admin",): """
        GET /v1/keys
        POST /v1/keys
        POST /v1/keys/{id}/revoke
        POST /v1/keys/{id}/rotate
        POST /v1/tools/accept
        POST /v1/advisories/sync
        POST /v1/agents/{agent_id}/versions/{version}/approve
        POST /v1/agents/{agent_id}/versions/{version}/reject
        POST /v1/disputes/{id}/uphold
        POST /v1/disputes/{id}/reject
    """,
}
ALLOWED = {line.strip(): roles for roles, lines in _TABLE.items() for line in lines.strip().splitlines()}
# What an approver or auditor who is limited to some agents may use, for those agents. Every other route is closed.
FOR_TEAMS = {
    *(label for label, roles in ALLOWED.items() if roles in (("approver", "admin"), ROLES, ANYBODY)),
    *(f"GET /v1/audit{end}" for end in ("", "/export.csv", "/selection", "/search", "/facets", "/records/{id}")),
    *(f"GET /v1/conversations{end}" for end in ("", "/{id}", "/{id}/timeline")),
    *(f"GET /v1/conversations/{{id}}/events/{{seq}}{end}" for end in ("", "/attachments/{index}")),
    *(f"GET /v1/{name}" for name in ("tools", "policy", "overview", "waiting", "events")),
    "GET /v1/webhooks",
    "GET /v1/webhooks/{id}/deliveries",
    "DELETE /v1/session",
}
# Not in the OpenAPI document.
BESIDES = {
    "GET /health/live": ANYBODY,
    "GET /confirm": ANYBODY,
    "GET /connect/client.json": ANYBODY,
    "GET /openapi.json": ROLES,
    "GET /metrics": ("auditor", "admin"),
    "GET /v1/status": ("auditor", "admin"),
    "POST /mcp": ("agent",),
    "POST /proxy/main/chat/completions": ("agent",),
}
