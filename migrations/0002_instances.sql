CREATE TABLE instances (
    id uuid PRIMARY KEY,
    owner_id uuid NOT NULL REFERENCES users,
    name text NOT NULL,
    agent_type text NOT NULL,
    session_type text NOT NULL,
    mode text NOT NULL,
    model text,
    path text NOT NULL,
    location text NOT NULL DEFAULT 'hosted',
    -- The instance whose token started this one.
    parent_id uuid REFERENCES instances,
    capabilities jsonb NOT NULL,
    token_hash bytea NOT NULL UNIQUE,
    -- A runner's report applies only to its own run, and only if its revision is higher.
    run integer NOT NULL DEFAULT 1,
    revision bigint NOT NULL DEFAULT 0,
    status text NOT NULL DEFAULT 'starting',
    live boolean NOT NULL GENERATED ALWAYS AS (status NOT IN ('stopped', 'error')) STORED,
    status_message text,
    state text NOT NULL DEFAULT 'unknown',
    state_since timestamptz NOT NULL DEFAULT now(),
    gate text NOT NULL DEFAULT 'none',
    warnings text[] NOT NULL DEFAULT '{}',
    exit_code integer,
    turns_before integer NOT NULL DEFAULT 0,
    latest_turn integer NOT NULL DEFAULT 0,
    -- json, since jsonb cannot hold a NUL.
    last_turn json,
    conversation text,
    glance json NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now(),
    -- The row stays for the requests and audit events that name it.
    deleted_at timestamptz
);
CREATE UNIQUE INDEX instances_live_name_key ON instances (owner_id, name) WHERE live;
-- One for each way to list them.
CREATE INDEX instances_parent ON instances (parent_id, id) WHERE parent_id IS NOT NULL;
CREATE INDEX instances_owner ON instances (owner_id, id) WHERE deleted_at IS NULL;
CREATE INDEX instances_owner_name ON instances (owner_id, name, id) WHERE deleted_at IS NULL;
CREATE INDEX instances_name ON instances (name, id) WHERE deleted_at IS NULL;
CREATE INDEX instances_kept ON instances (id) WHERE deleted_at IS NULL;
CREATE INDEX instances_live ON instances (id) WHERE live;

CREATE FUNCTION instance_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wake_servers('instance', NEW.id, NEW.owner_id);
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE ON instances FOR EACH ROW EXECUTE FUNCTION instance_changed();
