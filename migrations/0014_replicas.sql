-- A server holds two advisory locks for as long as it lives: one on its own id, and one on where its runners are.
CREATE FUNCTION held_locks(class integer) RETURNS SETOF integer LANGUAGE sql AS $$
    SELECT DISTINCT objid::integer FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 2 AND classid = class::oid
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
$$;
CREATE FUNCTION live_replicas() RETURNS SETOF integer LANGUAGE sql AS 'SELECT held_locks(1635188737)';
CREATE FUNCTION runner_places() RETURNS SETOF integer LANGUAGE sql AS 'SELECT held_locks(1635188738)';

CREATE FUNCTION announce_replica(id integer, place integer) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_lock_shared(1635188737, id);
    SELECT pg_advisory_lock_shared(1635188738, place);
$$;

ALTER TABLE instances
    -- The replica that starts this run. Until the runner has reported the run, no other knows how it stands.
    ADD started_by integer NOT NULL DEFAULT 0,
    -- The request, for as long as its owner's pod has never come up to serve it. The path is empty until then.
    ADD wanted json;

-- The replica that is working on a call with this Idempotency-Key.
CREATE UNLOGGED TABLE idempotency_turns (
    caller_id uuid NOT NULL,
    key text NOT NULL,
    replica integer NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (caller_id, key)
);

-- Each try moves `full_at` on, and none is allowed that would move it further than a minute from now.
CREATE UNLOGGED TABLE sign_in_allowances (
    key_hash bytea PRIMARY KEY,
    full_at timestamptz NOT NULL
);
