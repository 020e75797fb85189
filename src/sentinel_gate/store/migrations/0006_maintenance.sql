-- What the secret key took over from the one before it, encrypted. Null until the key is first rotated.
ALTER TABLE deployment ADD sealed_inheritance bytea;
-- Changes with each restore, so that a process that remembers the lost future is not let back in.
ALTER TABLE deployment ADD era uuid NOT NULL DEFAULT gen_random_uuid();

-- A version stays immutable, except that its source is encrypted anew with a new key, or emptied when it expires.
DROP TRIGGER immutable ON registry_versions;
CREATE TRIGGER immutable
    BEFORE DELETE OR TRUNCATE
        OR UPDATE OF number, agent, version, display_name, description, manifest, archive_digest, published_at
    ON registry_versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_version_change();
CREATE TRIGGER immutable_source BEFORE UPDATE OF sealed_archive ON registry_versions FOR EACH STATEMENT
    WHEN (current_setting('sentinel.maintenance', true) IS DISTINCT FROM 'on')
    EXECUTE FUNCTION refuse_version_change();
