-- Every change to a conversation is written here. A turn is what one request adds to it: events, a call or a call's
-- end, and audit records. Turns of different conversations share one statement, and so one flush to disk.
--
-- A turn names what it took for true when it was made. That is checked under the conversation's row lock; a turn for
-- which anything no longer holds writes nothing, and its position is returned. A presumption that is null was not made.
-- A scan is written in its place among the turns, so a turn behind it is held against what it found.
--
-- This takes the place of `commit_turns`, which stays for older servers that still run during an upgrade.
CREATE FUNCTION write_turns(turns jsonb) RETURNS SETOF integer LANGUAGE plpgsql
-- These plans are kept, and one that was made while a table was small must still be good when it is large.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    turn record;
BEGIN
    FOR turn IN SELECT * FROM ROWS FROM (jsonb_to_recordset(turns) AS (
        conversation text, agent text, seen integer, tainted boolean, private boolean,
        events jsonb, call jsonb, finish jsonb, scan jsonb, records jsonb,
        -- The name and the last three are in hex.
        key text, name text, active_within interval, flagged boolean, unscanned boolean,
        unused_key text, not_run text, not_held text
    )) WITH ORDINALITY LOOP
        -- No lock is waited for: one busy conversation must not hold up the others, and two batches cannot deadlock.
        IF turn.scan IS NOT NULL THEN
            UPDATE events
            SET scan = turn.scan->>'state', scan_score = (turn.scan->>'score')::real, scan_spans = turn.scan->'spans'
            WHERE conversation = turn.conversation AND seq = (
                SELECT e.seq FROM events e
                WHERE e.conversation = turn.conversation AND e.seq = (turn.scan->'seq')::integer
                  AND e.scan = 'unscanned'
                FOR NO KEY UPDATE SKIP LOCKED);
        ELSE
            PERFORM FROM conversations c
            WHERE c.id = turn.conversation AND c.agent = turn.agent AND c.events = turn.seen AND NOT c.expired
              AND (turn.name IS NULL OR c.name = decode(turn.name, 'hex'))
              AND (turn.active_within IS NULL OR c.active_at >= now() - turn.active_within)
            FOR NO KEY UPDATE SKIP LOCKED;
        END IF;
        IF NOT FOUND THEN
            RETURN NEXT turn.ordinality - 1;
            CONTINUE;
        END IF;

        -- Apart, because the second test starts a query even if it has nothing to look up.
        IF num_nonnulls(turn.key, turn.flagged, turn.unscanned, turn.unused_key, turn.not_run, turn.not_held) > 0 THEN
            IF turn.key IS NOT NULL AND NOT EXISTS (
                    SELECT FROM api_keys k
                    WHERE k.id = turn.key AND k.revoked_at IS NULL AND coalesce(k.expires_at > now(), true))
                OR turn.flagged IS NOT NULL AND turn.flagged <> EXISTS (
                    SELECT FROM events e WHERE e.conversation = turn.conversation AND e.scan = 'flagged')
                OR turn.unscanned IS NOT NULL AND turn.unscanned <> EXISTS (
                    SELECT FROM events e
                    WHERE e.conversation = turn.conversation AND e.scan IN ('unscanned', 'incomplete'))
                OR turn.unused_key IS NOT NULL AND EXISTS (
                    SELECT FROM calls c
                    WHERE c.conversation = turn.conversation AND c.idempotency_key = decode(turn.unused_key, 'hex'))
                OR turn.not_run IS NOT NULL AND EXISTS (
                    SELECT FROM calls c
                    WHERE c.conversation = turn.conversation AND c.payload = decode(turn.not_run, 'hex'))
                OR turn.not_held IS NOT NULL AND EXISTS (
                    SELECT FROM approvals a
                    WHERE a.conversation = turn.conversation AND a.payload = decode(turn.not_held, 'hex'))
            THEN
                RETURN NEXT turn.ordinality - 1;
                CONTINUE;
            END IF;
        END IF;

        IF turn.finish IS NOT NULL THEN
            -- Even one that was given up as unknown meanwhile: a result that is handed on must be on record.
            UPDATE calls c
            SET status = turn.finish->>'status', result_seq = (turn.finish->'result_seq')::integer,
                unsent = (turn.finish->'unsent')::boolean, finished_at = clock_timestamp()
            WHERE c.id = turn.finish->>'id';
        END IF;
        IF turn.events <> '[]' THEN
            UPDATE conversations c
            SET events = c.events + jsonb_array_length(turn.events), active_at = now(),
                tainted = c.tainted OR turn.tainted, private = c.private OR turn.private
            WHERE c.id = turn.conversation;
            INSERT INTO events (conversation, seq, sealed, scan)
            SELECT turn.conversation, e.seq, decode(e.sealed, 'base64'), e.scan
            FROM jsonb_to_recordset(turn.events) AS e (seq integer, sealed text, scan text);
        END IF;
        IF turn.call IS NOT NULL THEN
            INSERT INTO calls
                (id, conversation, attempt_seq, payload, idempotency_key, status, approval, server, deadline)
            SELECT c.id, turn.conversation, c.attempt_seq, decode(c.payload, 'hex'), decode(c.idempotency_key, 'hex'),
                   c.status, c.approval, c.server, clock_timestamp() + c.patience
            FROM jsonb_to_record(turn.call) AS c (
                id text, attempt_seq integer, payload text, idempotency_key text, status text, approval text,
                server integer, patience interval);
        END IF;
        INSERT INTO audit_records (kind, actor, agent, conversation, tool, verdict, detail)
        SELECT * FROM jsonb_to_recordset(turn.records) AS r (
            kind text, actor text, agent text, conversation text, tool text, verdict text, detail text);
    END LOOP;
END $$;
