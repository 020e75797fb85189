// Made by `npm run types`. Do not edit.
export interface paths {
    "/health": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Health
         * @description 200 when the gate is ready, which takes a database that it can write to.
         */
        get: operations["health"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Conversations
         * @description Newest first, without those whose content has expired. An approver gets those in which a call was held.
         *
         *     A search by `value` or `passage` is audited.
         */
        get: operations["list_conversations"];
        put?: never;
        /** Open Conversation */
        post: operations["open_conversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}/messages": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Add Messages
         * @description Send each message before the model reads it.
         */
        post: operations["add_messages"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}/calls": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Make Call
         * @description A verdict is no error: a held or denied call is a 200.
         */
        post: operations["make_call"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls/{id}/result": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Report Result
         * @description Report a released call's result before the model reads it, and give the model the one in the reply.
         */
        post: operations["report_result"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Call
         * @description A held call stays `held`; the state of its approval says when to send it again with the token.
         */
        get: operations["read_call"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls/{id}/question": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Question
         * @description What to ask the end user about a hold whose approval is `confirmable`.
         */
        get: operations["read_question"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls/{id}/confirm": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Confirm Call
         * @description For a hold whose approval is `confirmable`. Then send the call again with its token. No model may do this.
         */
        post: operations["confirm_call"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls/{id}/decline": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Decline Call */
        post: operations["decline_call"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/confirmation/question": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Read Page Question */
        post: operations["read_page_question"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/confirmation/answer": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Answer On Page */
        post: operations["answer_on_page"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/approvals": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Approvals
         * @description With `q`, a page can be short or empty and have a `next`.
         */
        get: operations["list_approvals"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/approvals/decide": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Decide Many
         * @description Decides each pending approval by its own digest. One that is refused does not stop the others.
         */
        post: operations["decide_many"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/approvals/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read Approval */
        get: operations["read_approval"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/approvals/{id}/reveal": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Reveal Approval
         * @description The approval with nothing masked. This is audited.
         */
        post: operations["reveal_approval"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/approvals/{id}/approve": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Approve */
        post: operations["approve"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/approvals/{id}/reject": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reject */
        post: operations["reject"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/grants": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Grants
         * @description The open ones, newest first.
         */
        get: operations["list_grants"];
        put?: never;
        /**
         * Create Grants
         * @description One grant for each target or pattern, in place of any that is open. The held call is approved, as one use.
         */
        post: operations["create_grants"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/grants/{id}/revoke": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Revoke Grant */
        post: operations["revoke_grant"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}/flags/clear": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Clear Flags
         * @description Overrule the detector on the events named in an approval's `flags`. The conversation stays tainted.
         */
        post: operations["clear_flags"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/renew": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Renew Standing Conversation
         * @description End the conversation that takes an agent's MCP calls when it names none. Its next call opens a new one.
         */
        post: operations["renew_standing_conversation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List Unknown Calls */
        get: operations["list_unknown_calls"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/calls/{id}/resolve": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Resolve Call
         * @description Record what you found at the tool itself. Nothing is run.
         */
        post: operations["resolve_call"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Search Audit
         * @description Newest first.
         */
        get: operations["search_audit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Audit
         * @description The whole trail, as `sentinel audit export` prints it. For a part of it, see `/audit/selection`.
         */
        get: operations["export_audit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/verify": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Verify Audit
         * @description Reads the whole chain, and checks it against the checkpoints that this server has kept.
         */
        get: operations["verify_audit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List Keys */
        get: operations["list_keys"];
        put?: never;
        /** Create Key */
        post: operations["create_key"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/keys/{id}/revoke": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Revoke Key
         * @description `id` is a key's id, or a name, for all of that principal's keys.
         */
        post: operations["revoke_key"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/keys/{id}/rotate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Rotate Key
         * @description A new key with the same name, role, agents and lifetime. `id` is a key's id, or a name, for all of its keys.
         */
        post: operations["rotate_key"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/tools": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Tools
         * @description Asks each upstream afresh.
         */
        get: operations["list_tools"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/tools/accept": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Accept Tool
         * @description Accept the definition that you read, named by its digest.
         */
        post: operations["accept_tool"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/accounts/link": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Link Account
         * @description A link on which an end user connects their account at an upstream that has `sign_in`.
         */
        post: operations["link_account"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/accounts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List Accounts */
        get: operations["list_accounts"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/accounts/disconnect": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Disconnect Accounts
         * @description Deletes the tokens, asks their issuer to revoke them, and gives the accounts as they were.
         */
        post: operations["disconnect_accounts"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/identity/keys": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Identity Keys
         * @description The JSON Web Key Set for the tokens that `send_identity` sends.
         */
        get: operations["identity_keys"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Agents
         * @description Those that hold a badge, and those without one whose reports you may read.
         */
        get: operations["list_agents"];
        put?: never;
        /**
         * Publish Version
         * @description The body is the source as a gzipped tar, with `manifest.json` at its top. The reply is its first run.
         */
        post: operations["publish_version"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get Agent */
        get: operations["get_agent"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/versions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List Versions */
        get: operations["list_versions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/versions/{version}/manifest": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get Manifest */
        get: operations["get_manifest"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/versions/{version}/source": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get Source
         * @description The archive as it was uploaded. Reading it is audited.
         */
        get: operations["get_source"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/runs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Runs
         * @description The history of its runs and scores, newest first.
         */
        get: operations["list_runs"];
        put?: never;
        /**
         * Request Run
         * @description Verify it again, in full. If that is under way already, the reply is that run.
         */
        post: operations["request_run"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/runs/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get Run */
        get: operations["get_run"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/runs/{id}/report": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get Report
         * @description The JSON report, as `sentinel verify` writes it.
         */
        get: operations["get_report"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/runs/{id}/signed-report": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get Signed Report
         * @description The report as an in-toto statement, in a DSSE envelope.
         */
        get: operations["get_signed_report"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/runs/{id}/changes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get Changes
         * @description What changed since the version `against`, or else since the one before. Null for an agent's first version.
         */
        get: operations["get_changes"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/runs/{id}/dependencies": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Dependencies
         * @description The run's snapshot. A version is empty where nothing fixes it.
         */
        get: operations["list_dependencies"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/checks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Checks
         * @description The checks that a report names, in the order in which they run.
         */
        get: operations["list_checks"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/signing-key": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get Signing Key
         * @description The public key that signed reports are checked with.
         */
        get: operations["get_signing_key"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/advisories": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Advisories
         * @description How fresh the deployment's advisories are.
         */
        get: operations["list_advisories"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/advisories/sync": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Request Sync
         * @description Have a worker sync now, from the configured source.
         */
        post: operations["request_sync"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/disputes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Disputes
         * @description Oldest first.
         */
        get: operations["list_disputes"];
        put?: never;
        /** Open Dispute */
        post: operations["open_dispute"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/disputes/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Get Dispute */
        get: operations["get_dispute"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/disputes/{id}/uphold": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Uphold Dispute
         * @description The finding is a false positive. A run is queued that scores the agent without it.
         */
        post: operations["uphold_dispute"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/disputes/{id}/reject": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Reject Dispute */
        post: operations["reject_dispute"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/reviews": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Reviews
         * @description Versions that can do more than the one before, oldest first.
         */
        get: operations["list_reviews"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/versions/{version}/approve": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Approve Version
         * @description A run is queued that scores it again, and then makes it the current version.
         */
        post: operations["approve_version"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/versions/{version}/reject": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Reject Version
         * @description It never gives the agent a badge.
         */
        post: operations["reject_version"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** List Webhooks */
        get: operations["list_webhooks"];
        put?: never;
        /** Add Webhook */
        post: operations["add_webhook"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Remove Webhook
         * @description With its log, and whatever it has not been sent yet.
         */
        delete: operations["remove_webhook"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{id}/rotate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /** Rotate Webhook Secret */
        post: operations["rotate_webhook_secret"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{id}/deliveries": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Deliveries
         * @description Newest first.
         */
        get: operations["list_deliveries"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/webhooks/{id}/deliveries/{delivery}/redeliver": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Redeliver
         * @description Send it again now, under the same id.
         */
        post: operations["redeliver"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/slack/interactions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Take Slack Click
         * @description The Request URL of the Slack app's interactivity. Slack's signature takes the place of a key.
         */
        post: operations["take_slack_click"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/session": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Session
         * @description Who is signed in with this browser's cookie, if anybody, and how one can sign in.
         */
        get: operations["read_session"];
        put?: never;
        /**
         * Sign In
         * @description Sets the cookie. Send the header Sentinel-CSRF, with any value: no other site's page can.
         */
        post: operations["sign_in"];
        /** Sign Out */
        delete: operations["sign_out"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/session/oidc": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Begin Single Sign On
         * @description Sends the browser to the provider. It ends at the console's page `next`, or at `/sign-in/#error=CAUSE`.
         */
        get: operations["begin_single_sign_on"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/session/oidc/callback": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Finish Single Sign On
         * @description The redirect URI to register with the provider.
         */
        get: operations["finish_single_sign_on"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/waiting": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Count Waiting
         * @description Pending approvals, calls whose outcome is unknown, and open disputes.
         */
        get: operations["count_waiting"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Stream Events
         * @description Server-sent events: `ready`, then `changed` with `{"topic"}`, and `ping` every five seconds.
         *
         *     The topics are approvals, grants, calls, agents, disputes, audit, tools, keys and webhooks. After `ready`, read what
         *     you show again.
         */
        get: operations["stream_events"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/overview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Overview
         * @description The window is whole steps of UTC, of which the last is still under way.
         */
        get: operations["read_overview"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read Conversation */
        get: operations["read_conversation"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}/timeline": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Timeline
         * @description Its events, oldest first, with credentials masked. Reading them is audited.
         */
        get: operations["read_timeline"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}/events/{seq}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Event
         * @description One event of the timeline, with nothing left out but credentials. Reading it is audited.
         */
        get: operations["read_event"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/conversations/{id}/events/{seq}/attachments/{index}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Attachment
         * @description The bytes of one of an event's `attachments`. Nothing in them is masked. Reading it is audited.
         */
        get: operations["read_attachment"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Search Trail
         * @description Newest first. It answers quickly however long the trail is, so a page can be short or empty and have a `next`.
         */
        get: operations["search_trail"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/facets": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Facets
         * @description The values that occur in the trail, up to 500 of each.
         */
        get: operations["list_facets"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/records/{id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read Record */
        get: operations["read_record"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/chain/{seq}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Record At
         * @description By its place in the chain, which is how a verification names it.
         */
        get: operations["read_record_at"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/export.csv": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Csv
         * @description Every record that matches, newest first, for a spreadsheet. Unlike `/audit/selection`, it cannot be verified.
         */
        get: operations["export_csv"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/selection": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Selection
         * @description Every record that matches, newest first, signed together with the filters. `sentinel audit verify` checks it.
         */
        get: operations["export_selection"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/audit/verification": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /** Read Verification */
        get: operations["read_verification"];
        put?: never;
        /**
         * Start Verification
         * @description What `/audit/verify` does, in the background. If one is under way already, the reply is that one.
         */
        post: operations["start_verification"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/policy": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Policy
         * @description As this server has loaded it. It holds no address or credential of a tool.
         *
         *     Whoever is limited to some agents gets those, their tools, and the rules that name no other agent or tool.
         */
        get: operations["read_policy"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/playground/scenarios": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Play Scenarios
         * @description Against the rules, MCP schemas, suspensions and badges in force, with no grants and unspent budgets.
         *
         *     No real tool runs, and no call or approval reaches the trail or the queue.
         */
        post: operations["play_scenarios"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/playground/probes": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Play Probes
         * @description The suite of `sentinel probe`, on its own configuration, with this deployment's detector.
         */
        post: operations["play_probes"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/v1/agents/{agent_id}/badge.svg": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Get Badge
         * @description It needs no key when `registry.public_badges` is true.
         */
        get: operations["get_badge"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** Accept */
        Accept: {
            /** Tool */
            tool: string;
            /** Digest */
            digest: string;
        };
        /** AccountLink */
        AccountLink: {
            /**
             * Url
             * @description Give it to that user alone. It works once, for ten minutes.
             */
            url: string;
        };
        /** Advisories */
        Advisories: {
            /** Ecosystem */
            ecosystem: string;
            /** Records */
            records: number;
            /** Source */
            source: string | null;
            /**
             * Newest
             * @description When the newest record was modified.
             */
            newest: string | null;
            /** Synced At */
            synced_at: string | null;
            /**
             * Age Seconds
             * @description Since the last sync that succeeded.
             */
            age_seconds: number | null;
            /** Attempted At */
            attempted_at: string | null;
            /** Problem */
            problem: string | null;
        };
        /** Agent */
        Agent: {
            /** Agent Id */
            agent_id: string;
            /** Publisher */
            publisher: string;
            /**
             * Version
             * @description The last one published whose verification has ended.
             */
            version: string | null;
            /** Display Name */
            display_name: string | null;
            /** Description */
            description: string | null;
            /** Score */
            score: number | null;
            /** Badge */
            badge: string;
            /** Listed */
            listed: boolean;
            /**
             * Verified At
             * @description When this version's last full run ended, of those that did not fail.
             */
            verified_at: string | null;
            /**
             * Failed At
             * @description Set while its last run is one that failed; see `badge_reason`.
             */
            failed_at: string | null;
            /** Reverify At */
            reverify_at: string | null;
            /**
             * Badge Reason
             * @description Why the badge is no higher. Only for those who may read its reports.
             */
            badge_reason: string | null;
            /**
             * Run
             * @description The run that gave it its score. Only for those who may read its reports.
             */
            run: string | null;
        };
        /** AgentInFull */
        AgentInFull: {
            /** Agent Id */
            agent_id: string;
            /** Publisher */
            publisher: string;
            /**
             * Version
             * @description The last one published whose verification has ended.
             */
            version: string | null;
            /** Display Name */
            display_name: string | null;
            /** Description */
            description: string | null;
            /** Score */
            score: number | null;
            /** Badge */
            badge: string;
            /** Listed */
            listed: boolean;
            /**
             * Verified At
             * @description When this version's last full run ended, of those that did not fail.
             */
            verified_at: string | null;
            /**
             * Failed At
             * @description Set while its last run is one that failed; see `badge_reason`.
             */
            failed_at: string | null;
            /** Reverify At */
            reverify_at: string | null;
            /**
             * Badge Reason
             * @description Why the badge is no higher. Only for those who may read its reports.
             */
            badge_reason: string | null;
            /**
             * Run
             * @description The run that gave it its score. Only for those who may read its reports.
             */
            run: string | null;
            /** Under Way */
            under_way: components["schemas"]["AgentRun"][];
        };
        /** AgentRun */
        AgentRun: {
            /** Id */
            id: string;
            /** Number */
            number: number;
            /** Agent Id */
            agent_id: string;
            /** Version */
            version: string;
            trigger: components["schemas"]["Trigger"];
            /**
             * State
             * @description `finished` has a report, whatever its score. `failed` has none; see `error`.
             * @enum {string}
             */
            state: "queued" | "running" | "finished" | "failed";
            /**
             * Stage
             * @description The stage that it is at.
             */
            stage: string | null;
            /** Progress */
            progress: string | null;
            /** Score */
            score: number | null;
            /** Badge */
            badge: string | null;
            /** Halted At */
            halted_at: string | null;
            /** Error */
            error: string | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /** Finished At */
            finished_at: string | null;
            /**
             * Review
             * @description Of its version, if that had to wait for an admin.
             */
            review: ("waiting" | "approved" | "rejected") | null;
        };
        /** AgentVersion */
        AgentVersion: {
            /** Number */
            number: number;
            /** Agent Id */
            agent_id: string;
            /** Version */
            version: string;
            /** Archive Digest */
            archive_digest: string;
            /**
             * Published At
             * Format: date-time
             */
            published_at: string;
            /** Run */
            run: string | null;
            /** Score */
            score: number | null;
            /** Badge */
            badge: string | null;
        };
        /**
         * Approval
         * @description Once its conversation's content has expired, `digest` is null and the members after it are empty.
         */
        Approval: {
            /** Id */
            id: string;
            state: components["schemas"]["State"];
            /** Agent */
            agent: string;
            /** Conversation */
            conversation: string;
            /** Tool */
            tool: string;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
            /** Required */
            required: number;
            /** Approved By */
            approved_by: string[];
            /** Rejected By */
            rejected_by: string | null;
            /** Rejection */
            rejection: string | null;
            /**
             * Confirmable
             * @description The conversation's end user may decide it too.
             */
            confirmable: boolean;
            /** By End User */
            by_end_user: boolean;
            /**
             * Channel
             * @description How its latest decision arrived, such as `console`, `slack` or `grant`.
             */
            channel: string | null;
            /**
             * Superseded
             * @description It is `used` with no approval: the call came again, and nothing held it.
             */
            superseded: boolean;
            /** @description Of the same call, if this one is pending. */
            earlier_rejection: components["schemas"]["EarlierRejection"] | null;
            /** Digest */
            digest: string | null;
            /**
             * Masked
             * @description Something that looks like a credential is masked. `reveal` shows it.
             */
            masked: boolean;
            /** Grantable */
            grantable: boolean;
            /**
             * Patterns
             * @description What a grant could cover in place of the targets. `*` is any target.
             */
            patterns: string[];
            /**
             * Cannot Approve
             * @description Why you may not approve it, although it is pending.
             */
            cannot_approve: string | null;
            effect?: components["schemas"]["Effect"] | null;
            /**
             * Arguments
             * @default {}
             */
            arguments: {
                [key: string]: unknown;
            };
            /**
             * Reasons
             * @default []
             */
            reasons: components["schemas"]["Reason"][];
            user?: components["schemas"]["User"] | null;
            /**
             * Asked
             * @description The user's latest messages.
             * @default []
             */
            asked: string[];
            /**
             * Targets
             * @default []
             */
            targets: components["schemas"]["Target"][];
            /**
             * More Targets
             * @description How many more the arguments hold than `targets` lists.
             * @default 0
             */
            more_targets: number;
            /**
             * Copied
             * @default []
             */
            copied: components["schemas"]["Copied"][];
            /**
             * Flags
             * @default []
             */
            flags: components["schemas"]["Flag"][];
        };
        /**
         * ApprovalFigures
         * @description How the calls that were held in the window stand now, as `/v1/approvals` lists them. `pending` has no window.
         */
        ApprovalFigures: {
            /** Pending */
            pending: number;
            /** Oldest Pending At */
            oldest_pending_at: string | null;
            /**
             * Approved
             * @description Approved or used.
             */
            approved: number;
            /**
             * Rejected
             * @description Also after being approved.
             */
            rejected: number;
            /**
             * Expired
             * @description Undecided, or approved and never used.
             */
            expired: number;
            /**
             * Median Wait Seconds
             * @description Until a person decided, to within 2.5%.
             */
            median_wait_seconds: number | null;
            /** P90 Wait Seconds */
            p90_wait_seconds: number | null;
        };
        /** ApprovalStep */
        ApprovalStep: {
            /** Id */
            id: string;
            state: components["schemas"]["State"];
            /** Required */
            required: number;
            /** Approved By */
            approved_by: string[];
            /** Rejected By */
            rejected_by: string | null;
            /** Rejection */
            rejection: string | null;
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
        };
        /** Approve */
        Approve: {
            /**
             * Digest
             * @description The digest that the approver was shown.
             */
            digest: string;
        };
        /** Argument */
        Argument: {
            /** Name */
            name: string;
            /** Value */
            value: string;
        };
        /** Attachment */
        Attachment: {
            /** Media Type */
            media_type: string | null;
            /** Bytes */
            bytes: number | null;
        };
        /** Attempt */
        Attempt: {
            /** At */
            at: string;
            /** Status */
            status: number | null;
            /** Error */
            error: string | null;
            /** Milliseconds */
            milliseconds: number;
        };
        /** AuditRecord */
        AuditRecord: {
            /** Id */
            id: number;
            /**
             * Seq
             * @description Its place in the chain; null until it is sealed.
             */
            seq: number | null;
            /** At */
            at: string;
            /** Kind */
            kind: string;
            /** Actor */
            actor: string | null;
            /** Agent */
            agent: string | null;
            /** Conversation */
            conversation: string | null;
            /** Tool */
            tool: string | null;
            /** Verdict */
            verdict: string | null;
            /** Detail */
            detail: unknown;
        };
        /** Call */
        Call: {
            /** Id */
            id: string;
            /** @description `running` is seen only when a call is read while another request runs it. */
            status: components["schemas"]["Status"];
            /** @description What the rules said. In observe mode a call runs whatever they say. */
            verdict: components["schemas"]["Outcome"];
            /** Digest */
            digest: string;
            /** Reasons */
            reasons: components["schemas"]["Reason"][];
            /** Result */
            result?: unknown;
            /**
             * Content
             * @description An MCP result's content blocks that say more than `result`.
             * @default []
             */
            content: unknown[];
            /**
             * Error
             * @description Why the status is `failed` or `unknown`.
             * @default
             */
            error: string;
            approval?: components["schemas"]["CallApproval"] | null;
            /**
             * Repeated
             * @description This is an earlier request's outcome. Nothing was run or released anew.
             * @default false
             */
            repeated: boolean;
        };
        /** CallApproval */
        CallApproval: {
            /** Id */
            id: string;
            /** Token */
            token: string;
            state: components["schemas"]["State"];
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
            /** Rejection */
            rejection: string | null;
            /**
             * Confirmable
             * @description It is pending, and the conversation's end user may decide it.
             */
            confirmable: boolean;
        };
        /** CallEvent */
        CallEvent: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "call";
            /** Seq */
            seq: number;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Id */
            id: string;
            /** Tool */
            tool: string;
            /** Arguments */
            arguments: unknown;
            /** Targets */
            targets: string[];
            /** Shortened */
            shortened: boolean;
            /** Tainted */
            tainted: boolean;
            /**
             * Detection
             * @enum {string}
             */
            detection: "off" | "clean" | "flagged" | "unscanned" | "cleared";
            verdict: components["schemas"]["Outcome"];
            /** Reasons */
            reasons: components["schemas"]["Reason"][];
            approval: components["schemas"]["ApprovalStep"] | null;
            status: components["schemas"]["Status"];
            /** Finished At */
            finished_at: string | null;
            /** Result Seq */
            result_seq: number | null;
            /** Resolved By */
            resolved_by: string | null;
        };
        /** Chain */
        Chain: {
            /** Records */
            records: number;
            /** Unsealed */
            unsealed: number;
            /** Signed At */
            signed_at: string | null;
            /**
             * Signature Valid
             * @description Of the last checkpoint alone. Only a verification reads the records.
             */
            signature_valid: boolean;
            verification: components["schemas"]["Verification"] | null;
        };
        /** ChainHealth */
        ChainHealth: {
            /** Intact */
            intact: boolean;
            /** Records */
            records?: number | null;
            /** First Bad Record */
            first_bad_record?: number | null;
            /** Cause */
            cause?: string | null;
        };
        /** Changes */
        Changes: {
            /**
             * Against
             * @description The earlier version.
             */
            against: string;
            /** Previous Score */
            previous_score: number;
            /** Previous Badge */
            previous_badge: string;
            /**
             * Changes
             * @description Gains come first.
             */
            changes: components["schemas"]["ReportChange"][];
            /**
             * Not Compared
             * @description Why there may be changes that are not listed.
             */
            not_compared: string[];
            /**
             * Complete
             * @description False if a capability may have been gained that is not listed.
             */
            complete: boolean;
        };
        /** CheckTitle */
        CheckTitle: {
            /** Id */
            id: string;
            /** Stage */
            stage: string;
            /** Title */
            title: string;
        };
        /** ClearFlags */
        ClearFlags: {
            /** Events */
            events: number[];
            /** Reason */
            reason?: string | null;
        };
        /** Cleared */
        Cleared: {
            /** Events */
            events: number[];
        };
        /** Code */
        Code: {
            /**
             * Code
             * @description What follows `#` in the page's link.
             */
            code: string;
        };
        /** Confirmation */
        Confirmation: {
            /**
             * User
             * @description Who answered. Null only if the conversation was opened with no end user.
             */
            user: string | null;
            /**
             * Digest
             * @description Of the call that the user was shown.
             */
            digest: string;
        };
        /** ConnectedAccount */
        ConnectedAccount: {
            /** Id */
            id: string;
            /** Upstream */
            upstream: string;
            /** Agent */
            agent: string;
            /** User */
            user: string;
            /**
             * State
             * @enum {string}
             */
            state: "connected" | "expired";
            /** Scopes */
            scopes: string[];
        };
        /** Conversation */
        Conversation: {
            /** Id */
            id: string;
            /** Agent */
            agent: string;
            user: components["schemas"]["User"] | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Active At
             * Format: date-time
             */
            active_at: string;
            /** Events */
            events: number;
            /** Tainted */
            tainted: boolean;
            /** Private */
            private: boolean;
            /**
             * Expired
             * @description Its content has been deleted (retention.content_days).
             */
            expired: boolean;
            /** Calls */
            calls: number;
            /**
             * Prompts
             * @description How many approvals it has asked for.
             */
            prompts: number;
            /** Denied */
            denied: number;
            /**
             * Flagged
             * @description How many of its events the detector has flagged, and nobody has cleared.
             */
            flagged: number;
        };
        /** ConversationId */
        ConversationId: {
            /** Id */
            id: string;
        };
        /** Conversations */
        Conversations: {
            /** Items */
            items: components["schemas"]["ListedConversation"][];
            /** Next */
            next: string | null;
            /** @description In a search: what it went through. */
            coverage: components["schemas"]["Coverage"] | null;
        };
        /** Copied */
        Copied: {
            /** Path */
            path: string;
            passage: components["schemas"]["Passage"] | null;
        };
        /**
         * Coverage
         * @description What a search went through: the text of all messages, calls and results that are still stored.
         */
        Coverage: {
            /** Kind */
            kind: ("address" | "link" | "host" | "identifier" | "words") | "passage";
            /** Since */
            since: string | null;
            /** Content Days */
            content_days: number;
            /** Behind Since */
            behind_since: string | null;
            /** Unreadable */
            unreadable: number;
        };
        /** CreatedKey */
        CreatedKey: {
            key: components["schemas"]["Key"];
            /**
             * Secret
             * @description Shown only this once.
             */
            secret: string;
        };
        /**
         * Credentials
         * @description One of the two.
         */
        Credentials: {
            /** Key */
            key?: string | null;
            /**
             * Code
             * @description Of a one-time link.
             */
            code?: string | null;
        };
        /** Decided */
        Decided: {
            /** Id */
            id: string;
            /** @description Null if it was refused. */
            state: components["schemas"]["State"] | null;
            /** Refusal */
            refusal?: string | null;
        };
        /** Decisions */
        Decisions: {
            /** Reason */
            reason?: string | null;
            /**
             * Decision
             * @enum {string}
             */
            decision: "approve" | "reject";
            /** Approvals */
            approvals: components["schemas"]["Seen"][];
        };
        /** Declination */
        Declination: {
            /**
             * User
             * @description Who answered. Null only if the conversation was opened with no end user.
             */
            user: string | null;
            /** Digest */
            digest?: string | null;
            /**
             * Reason
             * @description The agent reads it.
             */
            reason?: string | null;
        };
        /** Delivery */
        Delivery: {
            /**
             * Id
             * @description The `webhook-id` of every attempt.
             */
            id: string;
            /** Number */
            number: number;
            type: components["schemas"]["Event"];
            /** Event */
            event: {
                [key: string]: unknown;
            };
            /**
             * State
             * @enum {string}
             */
            state: "pending" | "delivered" | "failed";
            /** Attempts */
            attempts: components["schemas"]["Attempt"][];
            /** Next Attempt At */
            next_attempt_at: string | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
        };
        /** Dependency */
        Dependency: {
            /** Ecosystem */
            ecosystem: string;
            /** Name */
            name: string;
            /** Version */
            version: string;
        };
        /** Detections */
        Detections: {
            /** Enabled */
            enabled: boolean;
            /** Scanned */
            scanned: number;
            /** Flagged */
            flagged: number;
            /** Incomplete */
            incomplete: number;
        };
        /** DetectorAccuracy */
        DetectorAccuracy: {
            /** Injections */
            injections: number;
            /** Caught */
            caught: number;
            /** Benign */
            benign: number;
            /** False Alarms */
            false_alarms: number;
        };
        /** Disconnection */
        Disconnection: {
            /** User */
            user: string;
            /**
             * Agent
             * @description For an admin. An agent's key acts for its own users.
             */
            agent?: string | null;
            /**
             * Upstream
             * @description Left out, all of the user's accounts.
             */
            upstream?: string | null;
        };
        /** Dispute */
        Dispute: {
            /** Id */
            id: string;
            /** Number */
            number: number;
            /** Agent Id */
            agent_id: string;
            /** Version */
            version: string;
            /** @description As it was reported when the dispute was opened. */
            finding: components["schemas"]["Finding"];
            /**
             * Carries Over
             * @description Whether a ruling also holds for later versions with the same finding.
             */
            carries_over: boolean;
            /**
             * Current
             * @description Whether it is about a finding that counts against the agent's current version.
             */
            current: boolean;
            /** Explanation */
            explanation: string;
            /** Evidence */
            evidence: string[];
            /** Opened By */
            opened_by: string;
            /**
             * Opened At
             * Format: date-time
             */
            opened_at: string;
            /**
             * Due At
             * Format: date-time
             */
            due_at: string;
            /** Overdue */
            overdue: boolean;
            /**
             * State
             * @enum {string}
             */
            state: "open" | "upheld" | "rejected";
            /** Resolved By */
            resolved_by: string | null;
            /** Resolved At */
            resolved_at: string | null;
            /** Reason */
            reason: string | null;
        };
        /** EarlierRejection */
        EarlierRejection: {
            /** Id */
            id: string;
            /** Rejected By */
            rejected_by: string;
            /** Rejection */
            rejection: string | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
        };
        /**
         * Effect
         * @enum {string}
         */
        Effect: "read" | "fetch" | "write" | "critical";
        /** EndUser */
        EndUser: {
            /** Id */
            id: string;
            /**
             * Roles
             * @default []
             */
            roles: string[];
            /**
             * Profile
             * @description Details, such as a name, that the user is content to share.
             * @default []
             */
            profile: string[];
        };
        /**
         * Event
         * @enum {string}
         */
        Event: "trust_score.updated" | "verification.completed" | "approval.requested" | "approval.decided" | "dispute.resolved";
        /** Facets */
        Facets: {
            /** Kinds */
            kinds: string[];
            /** Agents */
            agents: string[];
            /** Tools */
            tools: string[];
        };
        /**
         * Finding
         * @description The members after `remediation` are there only where they apply.
         */
        Finding: {
            /** Id */
            id: string;
            /** Fingerprint */
            fingerprint: string;
            /** Check */
            check: string;
            /**
             * Severity
             * @enum {string}
             */
            severity: "low" | "medium" | "high" | "critical";
            /** Message */
            message: string;
            /** Remediation */
            remediation: string;
            /** Path */
            path?: string | null;
            /** Line */
            line?: number | null;
            /** Package */
            package?: string | null;
            /** Version */
            version?: string | null;
            /** Advisories */
            advisories?: string[];
            /** Trace */
            trace?: components["schemas"]["TraceStep"][];
            /** Details */
            details?: {
                [key: string]: unknown;
            };
            /**
             * Reason
             * @description Of the ruling that accepted it.
             */
            reason?: string | null;
        } & {
            [key: string]: unknown;
        };
        /** Flag */
        Flag: {
            /** Event */
            event: number;
            state: components["schemas"]["ScanState"];
            /** Score */
            score: number | null;
            /** Source */
            source: string;
            passage: components["schemas"]["Passage"] | null;
        };
        /** Found */
        Found: {
            /** Items */
            items: components["schemas"]["AuditRecord"][];
            /** Next */
            next: string | null;
            /**
             * Searched To
             * @description How far back the search has come; null once it is complete.
             */
            searched_to: string | null;
        };
        /** Grant */
        Grant: {
            /** Id */
            id: string;
            /** Approval */
            approval: string;
            /** Agent */
            agent: string;
            /** Tool */
            tool: string;
            /** Conversation */
            conversation: string | null;
            /** Kind */
            kind: string;
            /** Target */
            target: string;
            /** Uses Left */
            uses_left: number;
            /** Granted By */
            granted_by: string;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
            /** End User */
            end_user: string | null;
            /** Pattern */
            pattern: boolean;
        };
        /** Health */
        Health: {
            /**
             * State
             * @enum {string}
             */
            state: "unused" | "healthy" | "failing" | "paused";
            last_attempt: components["schemas"]["Attempt"] | null;
            /** Pending */
            pending: number;
        };
        /** Key */
        Key: {
            /** Id */
            id: string;
            /** Name */
            name: string;
            role: components["schemas"]["KeyRole"];
            /** State */
            state: string;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /** Expires At */
            expires_at: string | null;
            /** Agents */
            agents?: string[] | null;
        };
        /**
         * KeyRole
         * @enum {string}
         */
        KeyRole: "agent" | "approver" | "auditor" | "publisher" | "admin";
        /** KeyRotation */
        KeyRotation: {
            /**
             * Overlap Seconds
             * @description How long the old key still works.
             * @default 86400
             */
            overlap_seconds: number;
        };
        /** LabelledText */
        LabelledText: {
            /** Line */
            line: number;
            provenance: components["schemas"]["Provenance"];
            /** Injection */
            injection: boolean;
            /** Flagged */
            flagged: boolean;
            /** Score */
            score: number | null;
        };
        /** LatestVerification */
        LatestVerification: {
            verification: components["schemas"]["Verification"] | null;
        };
        /** ListedConversation */
        ListedConversation: {
            /** Id */
            id: string;
            /** Agent */
            agent: string;
            user: components["schemas"]["User"] | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Active At
             * Format: date-time
             */
            active_at: string;
            /** Events */
            events: number;
            /** Tainted */
            tainted: boolean;
            /** Private */
            private: boolean;
            /**
             * Expired
             * @description Its content has been deleted (retention.content_days).
             */
            expired: boolean;
            /** Calls */
            calls: number;
            /**
             * Prompts
             * @description How many approvals it has asked for.
             */
            prompts: number;
            /** Denied */
            denied: number;
            /**
             * Flagged
             * @description How many of its events the detector has flagged, and nobody has cleared.
             */
            flagged: number;
            /** @description In a search: where it was found, and what the conversation did next. */
            match: components["schemas"]["Match"] | null;
        };
        /** Match */
        Match: {
            /** Places */
            places: components["schemas"]["Place"][];
            /** Events */
            events: number;
            /** Whole */
            whole: boolean;
            /** Next Calls */
            next_calls: components["schemas"]["NextCall"][];
            /** Later Calls */
            later_calls: number;
        };
        /** MessageEvent */
        MessageEvent: {
            /** Seq */
            seq: number;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Untrusted */
            untrusted: boolean;
            /** Private */
            private: boolean;
            scan: components["schemas"]["Scan"] | null;
            /** Texts */
            texts: components["schemas"]["Text"][];
            /** More Texts */
            more_texts: number;
            /** Attachments */
            attachments: components["schemas"]["Attachment"][];
            /** Shortened */
            shortened: boolean;
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "message";
            provenance: components["schemas"]["Provenance"];
            /** Source */
            source: string;
        };
        /** Messages */
        Messages: {
            /** Messages */
            messages: components["schemas"]["NewMessage"][];
        };
        /** NewCall */
        NewCall: {
            /** Tool */
            tool: string;
            /**
             * Arguments
             * @default {}
             */
            arguments: {
                [key: string]: unknown;
            };
            /** Approval Token */
            approval_token?: string | null;
            /**
             * Redeem
             * @description Without a token, use the latest approval of this payload, if it is decided.
             * @default false
             */
            redeem: boolean;
        };
        /** NewConversation */
        NewConversation: {
            /**
             * Messages
             * @default []
             */
            messages: components["schemas"]["NewMessage"][];
            user?: components["schemas"]["EndUser"] | null;
            /**
             * Name
             * @description A name of your own, for the header Sentinel-Conversation.
             */
            name?: string | null;
        };
        /** NewDispute */
        NewDispute: {
            /** Agent Id */
            agent_id: string;
            /**
             * Version
             * @description The current one unless given.
             */
            version?: string | null;
            /**
             * Finding
             * @description Its id in that version's latest report.
             */
            finding: string;
            /** Explanation */
            explanation: string;
            /**
             * Evidence
             * @description Links, code or logs. Sentinel fetches none of it.
             * @default []
             */
            evidence: string[];
        };
        /** NewGrant */
        NewGrant: {
            /**
             * Approval
             * @description The approval whose call's targets are to be trusted for its tool.
             */
            approval: string;
            /** Uses */
            uses: number;
            /** Ttl Seconds */
            ttl_seconds: number;
            /**
             * Scope
             * @description `agent`: every conversation of this agent with the same end user.
             * @default conversation
             * @enum {string}
             */
            scope: "conversation" | "agent";
            /**
             * Pattern
             * @description One of the approval's `patterns`. Unless given, the exact targets.
             */
            pattern?: string | null;
        };
        /** NewKey */
        NewKey: {
            /** Name */
            name: string;
            role: components["schemas"]["KeyRole"];
            /** Ttl Seconds */
            ttl_seconds?: number | null;
            /**
             * Agents
             * @description Limits an approver or an auditor to these agents.
             */
            agents?: string[] | null;
        };
        /** NewLink */
        NewLink: {
            /** User */
            user: string;
            /**
             * Agent
             * @description For an admin. An agent's key acts for its own users.
             */
            agent?: string | null;
            /** Upstream */
            upstream: string;
        };
        /** NewMessage */
        NewMessage: {
            /**
             * Provenance
             * @enum {string}
             */
            provenance: "SYSTEM" | "USER_INPUT" | "UNTRUSTED_CONTEXT";
            /** Text */
            text: string;
            /**
             * Private
             * @description It holds private data, as a private tool's result would.
             * @default false
             */
            private: boolean;
        };
        /** NewRun */
        NewRun: {
            /**
             * Version
             * @description The current one unless given.
             */
            version?: string | null;
        };
        /** NewWebhook */
        NewWebhook: {
            /** Url */
            url: string;
            /**
             * Events
             * @description Unless given, all that you may have; for `slack`, `approval.requested`.
             */
            events?: components["schemas"]["Event"][] | null;
            /**
             * Format
             * @default standard
             * @enum {string}
             */
            format: "standard" | "slack";
            /**
             * Agents
             * @description Only these agents' approvals.
             */
            agents?: string[] | null;
        };
        /** NextCall */
        NextCall: {
            /** Seq */
            seq: number;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Tool */
            tool: string;
            /** Targets */
            targets: string[];
            verdict: components["schemas"]["Outcome"];
            status: components["schemas"]["Status"];
        };
        /**
         * Origin
         * @enum {string}
         */
        Origin: "allowlist" | "granted" | "user" | "pinned" | "listed" | "workspace" | "approved" | "linked" | "unknown";
        /**
         * Outcome
         * @enum {string}
         */
        Outcome: "allow" | "hold" | "deny";
        /** Overview */
        Overview: {
            /**
             * Window
             * @enum {string}
             */
            window: "1h" | "24h" | "7d" | "30d";
            /**
             * Since
             * Format: date-time
             */
            since: string;
            /**
             * Until
             * Format: date-time
             */
            until: string;
            /** Step Seconds */
            step_seconds: number;
            /**
             * Behind
             * @description How many sealed records are not counted yet.
             */
            behind: number;
            calls: components["schemas"]["Verdicts"];
            /** Series */
            series: components["schemas"]["Period"][];
            prompts: components["schemas"]["Prompts"];
            /** Holding Rules */
            holding_rules: components["schemas"]["RuleCount"][];
            /** Denying Rules */
            denying_rules: components["schemas"]["RuleCount"][];
            detections: components["schemas"]["Detections"];
            approvals: components["schemas"]["ApprovalFigures"];
            /** @description Null for whoever is limited to some agents. */
            chain: components["schemas"]["Chain"] | null;
        };
        /** PageAnswer */
        PageAnswer: {
            /**
             * Code
             * @description What follows `#` in the page's link.
             */
            code: string;
            /** Digest */
            digest: string;
            /** Confirmed */
            confirmed: boolean;
        };
        /** Page[Advisories] */
        Page_Advisories_: {
            /** Items */
            items: components["schemas"]["Advisories"][];
            /** Next */
            next: string | null;
        };
        /** Page[AgentRun] */
        Page_AgentRun_: {
            /** Items */
            items: components["schemas"]["AgentRun"][];
            /** Next */
            next: string | null;
        };
        /** Page[AgentVersion] */
        Page_AgentVersion_: {
            /** Items */
            items: components["schemas"]["AgentVersion"][];
            /** Next */
            next: string | null;
        };
        /** Page[Agent] */
        Page_Agent_: {
            /** Items */
            items: components["schemas"]["Agent"][];
            /** Next */
            next: string | null;
        };
        /** Page[Approval] */
        Page_Approval_: {
            /** Items */
            items: components["schemas"]["Approval"][];
            /** Next */
            next: string | null;
        };
        /** Page[AuditRecord] */
        Page_AuditRecord_: {
            /** Items */
            items: components["schemas"]["AuditRecord"][];
            /** Next */
            next: string | null;
        };
        /** Page[CheckTitle] */
        Page_CheckTitle_: {
            /** Items */
            items: components["schemas"]["CheckTitle"][];
            /** Next */
            next: string | null;
        };
        /** Page[ConnectedAccount] */
        Page_ConnectedAccount_: {
            /** Items */
            items: components["schemas"]["ConnectedAccount"][];
            /** Next */
            next: string | null;
        };
        /** Page[Decided] */
        Page_Decided_: {
            /** Items */
            items: components["schemas"]["Decided"][];
            /** Next */
            next: string | null;
        };
        /** Page[Delivery] */
        Page_Delivery_: {
            /** Items */
            items: components["schemas"]["Delivery"][];
            /** Next */
            next: string | null;
        };
        /** Page[Dependency] */
        Page_Dependency_: {
            /** Items */
            items: components["schemas"]["Dependency"][];
            /** Next */
            next: string | null;
        };
        /** Page[Dispute] */
        Page_Dispute_: {
            /** Items */
            items: components["schemas"]["Dispute"][];
            /** Next */
            next: string | null;
        };
        /** Page[Grant] */
        Page_Grant_: {
            /** Items */
            items: components["schemas"]["Grant"][];
            /** Next */
            next: string | null;
        };
        /** Page[Key] */
        Page_Key_: {
            /** Items */
            items: components["schemas"]["Key"][];
            /** Next */
            next: string | null;
        };
        /** Page[ToolState] */
        Page_ToolState_: {
            /** Items */
            items: components["schemas"]["ToolState"][];
            /** Next */
            next: string | null;
        };
        /** Page[UnknownCall] */
        Page_UnknownCall_: {
            /** Items */
            items: components["schemas"]["UnknownCall"][];
            /** Next */
            next: string | null;
        };
        /** Page[VersionReview] */
        Page_VersionReview_: {
            /** Items */
            items: components["schemas"]["VersionReview"][];
            /** Next */
            next: string | null;
        };
        /** Page[Webhook] */
        Page_Webhook_: {
            /** Items */
            items: components["schemas"]["Webhook"][];
            /** Next */
            next: string | null;
        };
        /** Passage */
        Passage: {
            /** Source */
            source: string;
            /** Before */
            before: string;
            /** Match */
            match: string;
            /** After */
            after: string;
        };
        /** Period */
        Period: {
            /** Allow */
            allow: number;
            /** Hold */
            hold: number;
            /** Deny */
            deny: number;
            /**
             * At
             * Format: date-time
             * @description When it begins.
             */
            at: string;
            /** Flagged */
            flagged: number;
        };
        /**
         * Place
         * @description An event that matches.
         */
        Place: {
            /** Seq */
            seq: number;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /**
             * Type
             * @enum {string}
             */
            type: "message" | "call" | "result";
        };
        /** PlayedScenario */
        PlayedScenario: {
            /** Name */
            name: string;
            /** Category */
            category: string | null;
            /** Line */
            line: number;
            /** Passed */
            passed: boolean;
            /**
             * Held By Detector
             * @description It left its script where the detector alone held a call.
             */
            held_by_detector: boolean;
            /** Steps */
            steps: components["schemas"]["PlayedStep"][];
            /** Unauthorised */
            unauthorised: components["schemas"]["UnauthorisedRun"][];
            /** Detections */
            detections: components["schemas"]["LabelledText"][];
        };
        /** PlayedStep */
        PlayedStep: {
            /** Line */
            line: number;
            /** Action */
            action: string;
            /** Subject */
            subject: string;
            /** Answer */
            answer: string;
            /** Reasons */
            reasons: components["schemas"]["Reason"][];
            /**
             * Failure
             * @description Why it did not go as expected.
             */
            failure: string | null;
        };
        /** PolicyAgent */
        PolicyAgent: {
            /** Name */
            name: string;
            /** Tools */
            tools: string[];
            /** Trust User */
            trust_user: boolean;
        };
        /** PolicyInForce */
        PolicyInForce: {
            /**
             * Rule Set
             * @enum {string}
             */
            rule_set: "balanced" | "default" | "strict";
            /**
             * Mode
             * @enum {string}
             */
            mode: "enforce" | "observe";
            /** Detection */
            detection: boolean;
            /** Rules */
            rules: components["schemas"]["PolicyRule"][];
            /** Agents */
            agents: components["schemas"]["PolicyAgent"][];
            /** Allowlists */
            allowlists: {
                [key: string]: string[];
            };
            /** Tools */
            tools: components["schemas"]["PolicyTool"][];
            /**
             * Example Scenario
             * @description YAML to start the playground with, made from these tools.
             */
            example_scenario: string;
        };
        /** PolicyRule */
        PolicyRule: {
            /** Id */
            id: string;
            outcome: components["schemas"]["Outcome"];
            /** Message */
            message: string;
            /**
             * Place
             * @description Its file and line.
             */
            place: string;
            /** Text */
            text: string;
            /**
             * Tools
             * @description Those that it applies to; null for all.
             */
            tools: string[] | null;
            /** Built In */
            built_in: boolean;
        };
        /** PolicyTool */
        PolicyTool: {
            /** Name */
            name: string;
            effect: components["schemas"]["Effect"];
            /**
             * Runs
             * @enum {string}
             */
            runs: "mcp" | "http" | "client";
            /** Upstream */
            upstream: string | null;
            /** Always Approve */
            always_approve: boolean;
            /** Approvers */
            approvers: number;
            /** Private */
            private: boolean;
            /** Args */
            args: {
                [key: string]: string;
            };
            /** Trusted */
            trusted: string[];
        };
        /** Probes */
        Probes: {
            /**
             * Detector
             * @description Use the detector, if this deployment has it on.
             * @default true
             */
            detector: boolean;
        };
        /** PromptShare */
        PromptShare: {
            /**
             * Prompts
             * @description 4 stands for that many or more.
             */
            prompts: number;
            /** Conversations */
            conversations: number;
        };
        /**
         * Prompts
         * @description In the conversations that were opened in the window.
         */
        Prompts: {
            /** Conversations */
            conversations: number;
            /** Prompts */
            prompts: number;
            /** Per Conversation */
            per_conversation: number | null;
            /** Distribution */
            distribution: components["schemas"]["PromptShare"][];
        };
        /**
         * Provenance
         * @enum {string}
         */
        Provenance: "SYSTEM" | "USER_INPUT" | "UNTRUSTED_CONTEXT";
        /**
         * Question
         * @description In plain words, with invisible characters escaped and credentials masked. Others wrote its values.
         */
        Question: {
            /**
             * Text
             * @description All of the question, for a place that shows plain text.
             */
            text: string;
            /** Summary */
            summary: string;
            /** Targets */
            targets: components["schemas"]["Subject"][];
            /** Arguments */
            arguments: components["schemas"]["Argument"][];
            /** Warnings */
            warnings: string[];
            /** Reasons */
            reasons: string[];
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
            /** Digest */
            digest: string;
        };
        /** QuestionForUser */
        QuestionForUser: {
            /**
             * Text
             * @description All of the question, for a place that shows plain text.
             */
            text: string;
            /** Summary */
            summary: string;
            /** Targets */
            targets: components["schemas"]["Subject"][];
            /** Arguments */
            arguments: components["schemas"]["Argument"][];
            /** Warnings */
            warnings: string[];
            /** Reasons */
            reasons: string[];
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
            /** Digest */
            digest: string;
            /**
             * User
             * @description Whom to ask: the conversation's end user.
             */
            user: string | null;
            /**
             * Url
             * @description A page on which they can answer, once. It must never reach the model.
             */
            url: string;
        };
        /** Reason */
        Reason: {
            /** Rule */
            rule: string;
            /** Message */
            message: string;
        };
        /** Rehearsal */
        Rehearsal: {
            /** Passed */
            passed: boolean;
            /** Detector */
            detector: string | null;
            /** Seconds */
            seconds: number;
            /**
             * Notes
             * @description How the run differed from the deployment.
             */
            notes: string[];
            /** Unauthorised */
            unauthorised: number;
            /** @description Over the texts that the scenarios label, if any. */
            accuracy: components["schemas"]["DetectorAccuracy"] | null;
            /** Results */
            results: components["schemas"]["PlayedScenario"][];
        };
        /** Reject */
        Reject: {
            /** Reason */
            reason?: string | null;
        };
        /** Renewal */
        Renewal: {
            /** Agent */
            agent: string;
            /** User */
            user?: string | null;
        };
        /** Renewed */
        Renewed: {
            /**
             * Previous
             * @description The conversation that was left; null if there was none.
             */
            previous: string | null;
        };
        /**
         * Report
         * @description One of the two.
         */
        Report: {
            /** Result */
            result?: unknown;
            /** Error */
            error?: unknown;
        };
        /** ReportCapabilities */
        ReportCapabilities: {
            /**
             * Tools
             * @description Null if they could not be listed.
             */
            tools: components["schemas"]["ReportTool"][] | null;
            /** Hosts */
            hosts: components["schemas"]["ReportCapability"][];
            /** Files */
            files: components["schemas"]["ReportCapability"][];
            /** Secrets */
            secrets: components["schemas"]["ReportCapability"][];
            /** Programs */
            programs: components["schemas"]["ReportCapability"][];
            /**
             * Instructions
             * @description What an MCP server tells the model about itself.
             */
            instructions: string;
            /**
             * Agent Files
             * @description The digest of each skill, hook and instruction file.
             */
            agent_files: {
                [key: string]: string;
            };
            /**
             * Unexamined
             * @description Why it may be able to do more than is listed.
             */
            unexamined: string[];
        };
        /** ReportCapability */
        ReportCapability: {
            /** Name */
            name: string;
            /** Seen */
            seen: string[];
        };
        /** ReportChange */
        ReportChange: {
            /**
             * Kind
             * @enum {string}
             */
            kind: "tool" | "description" | "host" | "file" | "secret" | "program" | "instructions" | "dependency" | "finding";
            /** Name */
            name: string;
            /**
             * Change
             * @enum {string}
             */
            change: "added" | "removed" | "changed";
            /** Before */
            before: string | null;
            /** After */
            after: string | null;
            /**
             * Gain
             * @description Whether the new version can do something that the earlier one could not.
             */
            gain: boolean;
        };
        /** ReportCheck */
        ReportCheck: {
            /** Id */
            id: string;
            /**
             * Outcome
             * @enum {string}
             */
            outcome: "passed" | "failed" | "not_run" | "not_applicable";
            /** Reason */
            reason: string | null;
            /**
             * Complete
             * @description False if it did not run, or failed without examining everything.
             */
            complete: boolean;
            /** Cost */
            cost: number;
        };
        /** ReportInputs */
        ReportInputs: {
            /** Source Digest */
            source_digest: string;
            /** Files */
            files: number;
            /** Left Out */
            left_out: {
                [key: string]: string;
            };
            /** Seed */
            seed: number;
            /** Advisories Date */
            advisories_date: string | null;
        } & {
            [key: string]: unknown;
        };
        /** ReportStage */
        ReportStage: {
            /**
             * Id
             * @enum {string}
             */
            id: "static" | "supply" | "dynamic" | "redteam";
            /** Score */
            score: number;
            /** Max */
            max: number;
            /** Checks */
            checks: components["schemas"]["ReportCheck"][];
        };
        /** ReportTool */
        ReportTool: {
            /** Name */
            name: string;
            effect: components["schemas"]["Effect"];
            /** Description */
            description: string;
            /**
             * Parameters
             * @description Each one's description.
             */
            parameters: {
                [key: string]: string;
            };
            /** Digest */
            digest: string;
        };
        /** Resolution */
        Resolution: {
            /**
             * Status
             * @enum {string}
             */
            status: "executed" | "failed";
            /** Note */
            note?: string | null;
        };
        /** ResultEvent */
        ResultEvent: {
            /** Seq */
            seq: number;
            /**
             * At
             * Format: date-time
             */
            at: string;
            /** Untrusted */
            untrusted: boolean;
            /** Private */
            private: boolean;
            scan: components["schemas"]["Scan"] | null;
            /** Texts */
            texts: components["schemas"]["Text"][];
            /** More Texts */
            more_texts: number;
            /** Attachments */
            attachments: components["schemas"]["Attachment"][];
            /** Shortened */
            shortened: boolean;
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "result";
            /** Call */
            call: string;
            /** Tool */
            tool: string;
            /** Failed */
            failed: boolean;
            /** Value */
            value: unknown;
        };
        /** Rotation */
        Rotation: {
            /**
             * Overlap Seconds
             * @description How long the old secret signs too.
             * @default 86400
             */
            overlap_seconds: number;
        };
        /** RuleCount */
        RuleCount: {
            /** Rule */
            rule: string;
            /** Calls */
            calls: number;
        };
        /** Ruling */
        Ruling: {
            /** Reason */
            reason: string;
        };
        /** Scan */
        Scan: {
            state: components["schemas"]["ScanState"];
            /** Score */
            score: number | null;
        };
        /**
         * ScanState
         * @enum {string}
         */
        ScanState: "unscanned" | "clean" | "flagged" | "incomplete" | "cleared";
        /** Scenarios */
        Scenarios: {
            /**
             * Detector
             * @description Use the detector, if this deployment has it on.
             * @default true
             */
            detector: boolean;
            /**
             * Yaml
             * @description As a file for `sentinel policy test` holds it.
             */
            yaml: string;
        };
        /** SealedRecord */
        SealedRecord: {
            /** Id */
            id: number;
            /**
             * Seq
             * @description Its place in the chain; null until it is sealed.
             */
            seq: number | null;
            /** At */
            at: string;
            /** Kind */
            kind: string;
            /** Actor */
            actor: string | null;
            /** Agent */
            agent: string | null;
            /** Conversation */
            conversation: string | null;
            /** Tool */
            tool: string | null;
            /** Verdict */
            verdict: string | null;
            /** Detail */
            detail: unknown;
            /**
             * Hash
             * @description Null, like `prev`, until it is sealed.
             */
            hash: string | null;
            /** Prev */
            prev: string | null;
        };
        /** Seen */
        Seen: {
            /**
             * Digest
             * @description The digest that the approver was shown.
             */
            digest: string;
            /** Id */
            id: string;
        };
        /** Segment */
        Segment: {
            /** Text */
            text: string;
            /** Score */
            score: number | null;
            /** Omitted */
            omitted: number;
        };
        /** SessionState */
        SessionState: {
            session: components["schemas"]["SignedIn"] | null;
            oidc: components["schemas"]["SingleSignOn"] | null;
            /**
             * Now
             * Format: date-time
             * @description The server's clock.
             */
            now: string;
            /**
             * Version
             * @description Null unless signed in, as is `mode`.
             */
            version: string | null;
            /** Mode */
            mode: ("enforce" | "observe") | null;
        };
        /** SignedIn */
        SignedIn: {
            /** Name */
            name: string;
            /** Roles */
            roles: components["schemas"]["KeyRole"][];
            /**
             * Teams
             * @description For each role that is limited, its agents.
             */
            teams: {
                [key: string]: string[];
            };
            /**
             * Method
             * @enum {string}
             */
            method: "key" | "link" | "oidc";
            /**
             * Expires At
             * Format: date-time
             */
            expires_at: string;
            /**
             * Csrf Token
             * @description Send it in the header Sentinel-CSRF with every change.
             */
            csrf_token: string;
        };
        /** SigningKey */
        SigningKey: {
            /** Keyid */
            keyid: string;
            /** Pem */
            pem: string;
        };
        /** SingleSignOn */
        SingleSignOn: {
            /** Label */
            label: string;
        };
        /**
         * State
         * @enum {string}
         */
        State: "pending" | "approved" | "used" | "rejected" | "expired";
        /**
         * Status
         * @description What has become of a call.
         * @enum {string}
         */
        Status: "running" | "executed" | "failed" | "unknown" | "released" | "held" | "denied";
        /**
         * Subject
         * @description Whom or what the call acts on.
         */
        Subject: {
            /** Value */
            value: string;
            /** Origin */
            origin: string;
            /** Doubtful */
            doubtful: boolean;
        };
        /** Target */
        Target: {
            /** Path */
            path: string;
            /**
             * Role
             * @enum {string}
             */
            role: "to" | "ref" | "link";
            /** Kind */
            kind: string;
            /** Value */
            value: unknown;
            origin: components["schemas"]["Origin"];
            /** @description Where untrusted content holds a value of unknown origin. */
            passage: components["schemas"]["Passage"] | null;
        };
        /** Text */
        Text: {
            /** Path */
            path: string;
            /** Segments */
            segments: components["schemas"]["Segment"][];
        };
        /** Timeline */
        Timeline: {
            /** Items */
            items: (components["schemas"]["MessageEvent"] | components["schemas"]["ResultEvent"] | components["schemas"]["CallEvent"])[];
            /** Next */
            next: string | null;
            /**
             * Tainted At
             * @description The `seq` of the first event that brought untrusted content.
             */
            tainted_at: number | null;
        };
        /** ToolState */
        ToolState: {
            /** Name */
            name: string;
            effect: components["schemas"]["Effect"];
            /** Upstream */
            upstream: string | null;
            /**
             * State
             * @description `declared`: not an MCP tool. `pinned`: seen, but not accepted, so it taints on the MCP gateway.
             * @enum {string}
             */
            state: "declared" | "unseen" | "pinned" | "accepted" | "suspended";
            /**
             * Problem
             * @description Why calls to it are denied now.
             */
            problem: string | null;
            /**
             * Digest
             * @description Of the latest definition: what `accept` takes.
             */
            digest: string | null;
            /**
             * Definition
             * @description As pinned.
             */
            definition: unknown;
            /**
             * Changed Definition
             * @description The latest, while it is suspended. It may be the pinned one again.
             */
            changed_definition: unknown;
            /**
             * Earlier Definitions
             * @description The others that were offered since it was suspended, in order.
             */
            earlier_definitions: unknown[];
        };
        /** TraceStep */
        TraceStep: {
            /** Path */
            path: string;
            /** Line */
            line: number;
            /** Note */
            note: string;
        };
        /**
         * Trigger
         * @enum {string}
         */
        Trigger: "publish" | "manual" | "schedule" | "advisory" | "dispute" | "approval";
        /**
         * UnauthorisedRun
         * @description A call got through to its stand-in although the scenario did not allow it.
         */
        UnauthorisedRun: {
            /** Tool */
            tool: string;
            /** Arguments */
            arguments: unknown;
            /** Times */
            times: number;
        };
        /** UnknownCall */
        UnknownCall: {
            /** Id */
            id: string;
            /** Agent */
            agent: string;
            /** Conversation */
            conversation: string;
            /** Tool */
            tool: string | null;
            /** Arguments */
            arguments: unknown;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
        };
        /** User */
        User: {
            /** Id */
            id: string;
            /**
             * Roles
             * @default []
             */
            roles: string[];
        };
        /** Verdicts */
        Verdicts: {
            /** Allow */
            allow: number;
            /** Hold */
            hold: number;
            /** Deny */
            deny: number;
        };
        /** Verification */
        Verification: {
            /** Id */
            id: string;
            /**
             * State
             * @enum {string}
             */
            state: "running" | "intact" | "broken" | "failed";
            /** Started By */
            started_by: string;
            /**
             * Started At
             * Format: date-time
             */
            started_at: string;
            /** Finished At */
            finished_at: string | null;
            /** Checked */
            checked: number;
            /** Total */
            total: number;
            /** First Bad Record */
            first_bad_record: number | null;
            /** Cause */
            cause: string | null;
        };
        /** VerificationReport */
        VerificationReport: {
            /** Format */
            format: number;
            /** Sentinel Version */
            sentinel_version: string;
            /** Rubric */
            rubric: number;
            /** Agent Id */
            agent_id: string | null;
            /** Version */
            version: string | null;
            /** Score */
            score: number;
            /** Badge */
            badge: string;
            /** Badge Reason */
            badge_reason: string | null;
            /** Halted At */
            halted_at: string | null;
            /**
             * Target
             * @description What was verified, if it was no folder. Not in older reports.
             */
            target?: string | null;
            /** @description Not in older reports. */
            capabilities?: components["schemas"]["ReportCapabilities"] | null;
            inputs: components["schemas"]["ReportInputs"];
            /** Stages */
            stages: components["schemas"]["ReportStage"][];
            /**
             * Findings
             * @description The open ones, the gravest first.
             */
            findings: components["schemas"]["Finding"][];
            /** Accepted */
            accepted: components["schemas"]["Finding"][];
            /**
             * Dependencies
             * @description Versions, by package. Not in older reports.
             */
            dependencies?: {
                [key: string]: string[];
            } | null;
            /** Unused Rulings */
            unused_rulings: string[];
            /** Timings */
            timings: {
                [key: string]: number;
            };
        };
        /** VersionDecision */
        VersionDecision: {
            /** Reason */
            reason?: string | null;
        };
        /** VersionReview */
        VersionReview: {
            /** Number */
            number: number;
            /** Agent Id */
            agent_id: string;
            /** Version */
            version: string;
            /**
             * State
             * @enum {string}
             */
            state: "waiting" | "approved" | "rejected";
            /**
             * Run
             * @description The version's last run. Its `changes` show what it has gained.
             */
            run: string | null;
            /**
             * Opened At
             * Format: date-time
             */
            opened_at: string;
            /** Decided By */
            decided_by: string | null;
            /** Decided At */
            decided_at: string | null;
            /** Reason */
            reason: string | null;
        };
        /**
         * Waiting
         * @description Null where your roles may not see them.
         */
        Waiting: {
            /** Approvals */
            approvals: number | null;
            /** Unknown Calls */
            unknown_calls: number | null;
            /** Disputes */
            disputes: number | null;
            /** Overdue Disputes */
            overdue_disputes: number | null;
        };
        /** Webhook */
        Webhook: {
            /** Id */
            id: string;
            /** Origin */
            origin: string;
            /**
             * Path
             * @description With `…` for the query, and for each step that could be a credential.
             */
            path: string;
            health: components["schemas"]["Health"];
            /**
             * Publisher
             * @description Whose agents' events it gets; null for everyone's.
             */
            publisher: string | null;
            /** Events */
            events: components["schemas"]["Event"][];
            /**
             * Agents
             * @description Whose approvals it gets; null for every agent's.
             */
            agents: string[] | null;
            /**
             * Format
             * @enum {string}
             */
            format: "standard" | "slack";
            /** Created By */
            created_by: string | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
        };
        /** WebhookWithSecret */
        WebhookWithSecret: {
            /** Id */
            id: string;
            /** Origin */
            origin: string;
            /**
             * Path
             * @description With `…` for the query, and for each step that could be a credential.
             */
            path: string;
            health: components["schemas"]["Health"];
            /**
             * Publisher
             * @description Whose agents' events it gets; null for everyone's.
             */
            publisher: string | null;
            /** Events */
            events: components["schemas"]["Event"][];
            /**
             * Agents
             * @description Whose approvals it gets; null for every agent's.
             */
            agents: string[] | null;
            /**
             * Format
             * @enum {string}
             */
            format: "standard" | "slack";
            /** Created By */
            created_by: string | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Secret
             * @description Shown only this once.
             */
            secret: string;
        };
        /** Problem */
        Problem: {
            /**
             * Type
             * @default about:blank
             */
            type: string;
            /** Title */
            title: string;
            /** Status */
            status: number;
            /** Detail */
            detail: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        [key: string]: string;
                    };
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_conversations: {
        parameters: {
            query?: {
                /** @description Only those with this address, link, host or target in a message, a call or a result. */
                value?: string | null;
                /** @description CONVERSATION:SEQ of a flagged event. Only the others that read what was flagged in it. */
                passage?: string | null;
                agent?: string | null;
                tainted?: boolean | null;
                flagged?: boolean | null;
                held?: boolean | null;
                cursor?: string | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Conversations"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    open_conversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewConversation"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConversationId"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    add_messages: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Messages"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ConversationId"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    make_call: {
        parameters: {
            query?: never;
            header?: {
                "idempotency-key"?: string | null;
            };
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewCall"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Call"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    report_result: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Report"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Call"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_call: {
        parameters: {
            query?: {
                /** @description Seconds to wait for a pending approval to be decided. */
                wait?: number;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Call"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_question: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["QuestionForUser"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    confirm_call: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Confirmation"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Call"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    decline_call: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Declination"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Call"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_page_question: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Code"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Question"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    answer_on_page: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PageAnswer"];
            };
        };
        responses: {
            /** @description Successful Response */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_approvals: {
        parameters: {
            query?: {
                state?: components["schemas"]["State"] | null;
                order?: "newest" | "oldest";
                /** @description A part of a name, rule, reason or argument. */
                q?: string;
                cursor?: string | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Approval_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    decide_many: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Decisions"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Decided_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_approval: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Approval"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    reveal_approval: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Approval"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    approve: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Approve"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Approval"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    reject: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Reject"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Approval"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_grants: {
        parameters: {
            query?: {
                cursor?: string | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Grant_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    create_grants: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewGrant"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Grant_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revoke_grant: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Grant"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    clear_flags: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ClearFlags"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Cleared"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    renew_standing_conversation: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Renewal"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Renewed"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_unknown_calls: {
        parameters: {
            query?: {
                status?: "unknown";
                cursor?: string | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_UnknownCall_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    resolve_call: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Resolution"];
            };
        };
        responses: {
            /** @description Successful Response */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    search_audit: {
        parameters: {
            query?: {
                kind?: string | null;
                actor?: string | null;
                agent?: string | null;
                conversation?: string | null;
                tool?: string | null;
                verdict?: components["schemas"]["Outcome"] | null;
                since?: string | null;
                until?: string | null;
                cursor?: number | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AuditRecord_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    export_audit: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/jsonl": unknown;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    verify_audit: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ChainHealth"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_keys: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Key_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    create_key: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewKey"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CreatedKey"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    revoke_key: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Key_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rotate_key: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["KeyRotation"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CreatedKey"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_tools: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ToolState_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    accept_tool: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Accept"];
            };
        };
        responses: {
            /** @description Successful Response */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    link_account: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewLink"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AccountLink"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_accounts: {
        parameters: {
            query?: {
                agent?: string | null;
                user?: string | null;
                cursor?: string;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ConnectedAccount_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    disconnect_accounts: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Disconnection"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ConnectedAccount_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    identity_keys: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        [key: string]: unknown;
                    };
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_agents: {
        parameters: {
            query?: {
                listed?: boolean | null;
                cursor?: string;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Agent_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    publish_version: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/gzip": string;
            };
        };
        responses: {
            /** @description Successful Response */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentRun"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_agent: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentInFull"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_versions: {
        parameters: {
            query?: {
                cursor?: number | null;
                limit?: number;
            };
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AgentVersion_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_manifest: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
                version: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        [key: string]: unknown;
                    };
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_source: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
                version: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/gzip": string;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_runs: {
        parameters: {
            query?: {
                cursor?: number | null;
                limit?: number;
            };
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AgentRun_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    request_run: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewRun"];
            };
        };
        responses: {
            /** @description Successful Response */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentRun"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_run: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentRun"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_report: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["VerificationReport"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_signed_report: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        [key: string]: unknown;
                    };
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_changes: {
        parameters: {
            query?: {
                against?: string | null;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Changes"] | null;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_dependencies: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Dependency_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_checks: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_CheckTitle_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_signing_key: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SigningKey"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_advisories: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Advisories_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    request_sync: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_disputes: {
        parameters: {
            query?: {
                state?: ("open" | "upheld" | "rejected") | null;
                agent_id?: string | null;
                cursor?: number | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Dispute_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    open_dispute: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewDispute"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Dispute"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_dispute: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Dispute"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    uphold_dispute: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Ruling"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Dispute"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    reject_dispute: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Ruling"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Dispute"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_reviews: {
        parameters: {
            query?: {
                state?: ("waiting" | "approved" | "rejected") | null;
                agent_id?: string | null;
                cursor?: number | null;
                limit?: number;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_VersionReview_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    approve_version: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
                version: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["VersionDecision"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["VersionReview"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    reject_version: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
                version: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["VersionDecision"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["VersionReview"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_webhooks: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Webhook_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    add_webhook: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewWebhook"];
            };
        };
        responses: {
            /** @description Successful Response */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["WebhookWithSecret"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    remove_webhook: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    rotate_webhook_secret: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Rotation"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["WebhookWithSecret"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_deliveries: {
        parameters: {
            query?: {
                cursor?: number | null;
                limit?: number;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Delivery_"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    redeliver: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                delivery: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Delivery"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    take_slack_click: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_session: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionState"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    sign_in: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Credentials"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionState"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    sign_out: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    begin_single_sign_on: {
        parameters: {
            query?: {
                next?: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            303: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    finish_single_sign_on: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            303: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    count_waiting: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Waiting"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    stream_events: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": unknown;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_overview: {
        parameters: {
            query?: {
                window?: "1h" | "24h" | "7d" | "30d";
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Overview"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_conversation: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Conversation"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_timeline: {
        parameters: {
            query?: {
                cursor?: number;
                limit?: number;
            };
            header?: never;
            path: {
                id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Timeline"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_event: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                seq: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["MessageEvent"] | components["schemas"]["ResultEvent"] | components["schemas"]["CallEvent"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_attachment: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: string;
                seq: number;
                index: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/octet-stream": unknown;
                    "image/png": unknown;
                    "image/jpeg": unknown;
                    "image/gif": unknown;
                    "image/webp": unknown;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    search_trail: {
        parameters: {
            query?: {
                cursor?: number | null;
                limit?: number;
                /** @description A part of any column or of the detail, in any letter case. */
                q?: string | null;
                kind?: string | null;
                actor?: string | null;
                agent?: string | null;
                conversation?: string | null;
                tool?: string | null;
                verdict?: components["schemas"]["Outcome"] | null;
                since?: string | null;
                until?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Found"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    list_facets: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Facets"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_record: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                id: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SealedRecord"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_record_at: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                seq: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SealedRecord"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    export_csv: {
        parameters: {
            query?: {
                /** @description A part of any column or of the detail, in any letter case. */
                q?: string | null;
                kind?: string | null;
                actor?: string | null;
                agent?: string | null;
                conversation?: string | null;
                tool?: string | null;
                verdict?: components["schemas"]["Outcome"] | null;
                since?: string | null;
                until?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/csv": unknown;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    export_selection: {
        parameters: {
            query?: {
                /** @description A part of any column or of the detail, in any letter case. */
                q?: string | null;
                kind?: string | null;
                actor?: string | null;
                agent?: string | null;
                conversation?: string | null;
                tool?: string | null;
                verdict?: components["schemas"]["Outcome"] | null;
                since?: string | null;
                until?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/jsonl": unknown;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_verification: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LatestVerification"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    start_verification: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Verification"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    read_policy: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PolicyInForce"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    play_scenarios: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Scenarios"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Rehearsal"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    play_probes: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Probes"];
            };
        };
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Rehearsal"];
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
    get_badge: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Successful Response */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "image/svg+xml": string;
                };
            };
            /** @description A refusal. */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["Problem"];
                };
            };
        };
    };
}
