-- The console. Cookies and sign-in links are stored as their SHA-256, like keys.

CREATE TABLE console_sessions (
    id text PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    name text NOT NULL,
    roles text[] NOT NULL CHECK (roles <@ '{approver,auditor,publisher,admin}' AND cardinality(roles) > 0),
    method text NOT NULL CHECK (method IN ('key', 'link', 'oidc')),
    -- The key that it was exchanged for, with which it ends.
    key text REFERENCES api_keys ON DELETE CASCADE CHECK ((key IS NOT NULL) = (method = 'key')),
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

CREATE TABLE console_links (
    hash bytea PRIMARY KEY,
    name text NOT NULL,
    roles text[] NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Whoever has come through OpenID Connect. The name is the first that they came with, so that a change of name at
-- the provider makes no second approver.
CREATE TABLE people (
    issuer text NOT NULL,
    subject text NOT NULL,
    name text NOT NULL,
    -- Every name that the provider has given them, case-folded.
    aliases text[] NOT NULL,
    PRIMARY KEY (issuer, subject)
);
CREATE INDEX people_by_alias ON people USING gin (aliases);

-- Counts of what the audit trail records, made from sealed records off the request path.
CREATE TABLE activity (
    -- The length of the period in seconds: a minute, kept for a while, or an hour.
    grain integer NOT NULL,
    period timestamptz NOT NULL,
    measure text NOT NULL,
    label text NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (grain, period, measure, label)
);
CREATE TABLE activity_progress (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- The last seal that has been counted.
    seq bigint NOT NULL
);
INSERT INTO activity_progress (seq) VALUES (0);

CREATE TABLE audit_verifications (
    id text PRIMARY KEY,
    state text NOT NULL DEFAULT 'running' CHECK (state IN ('running', 'intact', 'broken', 'failed')),
    started_by text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Its server moves this on while it runs.
    seen_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz,
    checked bigint NOT NULL DEFAULT 0,
    total bigint NOT NULL,
    first_bad_record bigint,
    cause text
);
CREATE UNIQUE INDEX one_verification_at_a_time ON audit_verifications (state) WHERE state = 'running';

CREATE INDEX runs_under_way ON registry_runs (number) WHERE state IN ('queued', 'running');
CREATE INDEX runs_by_end ON registry_runs (finished_at);
