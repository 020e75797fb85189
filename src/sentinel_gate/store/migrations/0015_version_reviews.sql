-- The rubric that applies unless `registry.rubric` is set. A registry that was in use stays on the first.
CREATE TABLE registry_defaults (rubric integer NOT NULL);
INSERT INTO registry_defaults SELECT CASE WHEN EXISTS (SELECT FROM registry_agents) THEN 1 ELSE 2 END;

-- The last run that gave the agent a badge. What a new version can do is compared with its report.
ALTER TABLE registry_agents ADD badged_run text;
UPDATE registry_agents a SET badged_run = (
    SELECT id FROM registry_runs WHERE agent = a.id AND badge <> 'none' AND version <= a.version
    ORDER BY version DESC, number DESC LIMIT 1
);

CREATE TABLE version_reviews (
    version bigint PRIMARY KEY REFERENCES registry_versions,
    state text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'approved', 'rejected')),
    -- The run whose report it was compared with. Retention may have deleted that since.
    against text NOT NULL,
    opened_at timestamptz NOT NULL DEFAULT now(),
    decided_by text,
    decided_at timestamptz,
    reason text,
    CHECK ((state = 'waiting') = (decided_by IS NULL))
);

ALTER TABLE registry_runs DROP CONSTRAINT registry_runs_trigger_check,
    ADD CHECK (trigger IN ('publish', 'manual', 'schedule', 'advisory', 'dispute', 'approval'));
