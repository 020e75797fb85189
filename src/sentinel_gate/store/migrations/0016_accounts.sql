-- End users' sign-ins at upstreams: their tokens, the sign-ins under way, and the links that start one.
CREATE TABLE oauth_values (
    -- A keyed fingerprint of the value's name.
    id text PRIMARY KEY,
    sealed bytea NOT NULL,
    expires_at timestamptz,
    -- Only for tokens: whose they are. The end user is a keyed fingerprint.
    agent text,
    end_user bytea
);
CREATE INDEX oauth_values_by_owner ON oauth_values (agent, end_user) WHERE agent IS NOT NULL;
CREATE INDEX oauth_values_by_expiry ON oauth_values (expires_at) WHERE expires_at IS NOT NULL;
