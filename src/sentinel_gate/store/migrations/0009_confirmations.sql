ALTER TABLE approvals
    -- The conversation's end user may decide it, and whether they were the one who did.
    ADD COLUMN confirmable boolean NOT NULL DEFAULT false,
    ADD COLUMN by_end_user boolean NOT NULL DEFAULT false,
    -- How its latest decision arrived, such as 'console', 'slack' or 'page'.
    ADD COLUMN channel text,
    -- While it was pending, the same call was sent again and nothing held it any longer.
    ADD COLUMN superseded boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT approvals_check,
    ADD CONSTRAINT approved_by_enough CHECK (
        state NOT IN ('approved', 'used') OR cardinality(approved_by) >= required OR state = 'used' AND superseded),
    ADD CONSTRAINT end_user_may_decide CHECK (confirmable OR NOT by_end_user);
CREATE INDEX approvals_by_time ON approvals (created_at);

ALTER TABLE grants
    -- For people to read, redacted.
    ADD COLUMN end_user text,
    -- `target` is a pattern, and not one value.
    ADD COLUMN pattern boolean NOT NULL DEFAULT false;
UPDATE grants SET end_user = (
    SELECT substring(r.detail FROM '"id": ?("(?:[^"\\]|\\.)*")')::json #>> '{}'
    FROM approvals a JOIN audit_records r ON r.conversation = a.conversation AND r.kind = 'conversation.opened'
    WHERE a.id = grants.approval LIMIT 1)
WHERE uses_left > 0 AND revoked_at IS NULL AND expires_at > now();
