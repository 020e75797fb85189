-- Approvers, auditors and webhooks can be limited to some agents. Null is all of them.
ALTER TABLE api_keys ADD COLUMN agents text[]
    CHECK (agents IS NULL OR role IN ('approver', 'auditor') AND cardinality(agents) > 0);
ALTER TABLE webhooks ADD COLUMN agents text[];

-- For each role that is limited, its agents.
ALTER TABLE console_sessions ADD COLUMN teams jsonb NOT NULL DEFAULT '{}';
ALTER TABLE console_links ADD COLUMN teams jsonb NOT NULL DEFAULT '{}';

-- What was counted before this belongs to no agent, and so to no team.
ALTER TABLE activity
    ADD COLUMN agent text NOT NULL DEFAULT '',
    DROP CONSTRAINT activity_pkey,
    ADD PRIMARY KEY (grain, period, measure, label, agent);

CREATE INDEX approvals_by_agent ON approvals (agent, number);
