-- Nothing calls this function: a server sends the statement of `store/commits.py` instead.
DROP FUNCTION commit_turns(jsonb);

-- For asking whether an agent has any grant for a tool, before its call's targets are looked up.
CREATE INDEX grants_by_tool ON grants (agent, tool, expires_at) WHERE uses_left > 0 AND revoked_at IS NULL;
