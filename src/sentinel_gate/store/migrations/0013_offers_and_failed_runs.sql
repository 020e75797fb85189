-- Definitions that a suspended tool's server offered and then replaced, oldest first.
ALTER TABLE tool_pins ADD earlier_offers text[] NOT NULL DEFAULT '{}';

-- A run that failed used to count as a verification, and to empty the list of packages that are watched.
UPDATE registry_agents a SET verified_at = (
    SELECT max(finished_at) FROM registry_runs WHERE version = a.version AND is_full AND state = 'finished')
WHERE (SELECT state FROM registry_runs WHERE id = a.run) = 'failed';
UPDATE registry_watched w SET packages = coalesce((
    SELECT packages FROM registry_runs WHERE agent = w.agent AND state = 'finished' ORDER BY number DESC LIMIT 1), '{}')
WHERE packages = '{}'
  AND (SELECT r.state FROM registry_agents a JOIN registry_runs r ON r.id = a.run WHERE a.id = w.agent) = 'failed';
