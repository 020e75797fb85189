-- The Slack message of each open approval. The row goes once the message shows how the approval ended.
CREATE TABLE slack_messages (
    approval text PRIMARY KEY REFERENCES approvals ON DELETE CASCADE,
    -- Slack's names for the message, and how it shows the approval to stand. Null until it is posted.
    channel text,
    ts text,
    shown text,
    -- No server touches it before this time: another is sending it, or the last try failed.
    attempt_at timestamptz NOT NULL DEFAULT now(),
    failures integer NOT NULL DEFAULT 0
);
