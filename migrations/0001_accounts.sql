CREATE TABLE users (
    id uuid PRIMARY KEY,
    -- Never reused: a user's uid is derived from it.
    number integer NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    email text NOT NULL CONSTRAINT users_email_key UNIQUE,
    name text NOT NULL,
    -- Null until an invited user chooses a password, and for those who only use single sign-on.
    password_hash text,
    has_password boolean NOT NULL GENERATED ALWAYS AS (password_hash IS NOT NULL) STORED,
    -- Who they are at the identity provider.
    oidc_issuer text,
    oidc_subject text,
    UNIQUE (oidc_issuer, oidc_subject),
    has_sso boolean NOT NULL GENERATED ALWAYS AS (oidc_subject IS NOT NULL) STORED,
    admin boolean NOT NULL,
    disabled boolean NOT NULL DEFAULT false,
    files_deleted boolean NOT NULL DEFAULT false,
    -- A service account is no person: it acts through API tokens alone.
    service boolean NOT NULL DEFAULT false
        CONSTRAINT service_account_is_no_person CHECK (NOT service OR password_hash IS NULL AND NOT admin),
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The issuer in the settings of the server that started last. Without single sign-on it is null, or there is no row.
CREATE TABLE identity_provider (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    issuer text
);
CREATE INDEX users_admins ON users (id) WHERE admin;
CREATE INDEX users_service ON users (id) WHERE service;

-- One signed-in browser or client. Signing out deletes the row.
CREATE TABLE logins (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users,
    -- Counts refreshes. A refresh token is a signature over the id and this number.
    generation integer NOT NULL DEFAULT 0,
    method text NOT NULL,
    user_agent text,
    address text,
    created_at timestamptz NOT NULL DEFAULT now(),
    refreshed_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    -- No refresh takes `expires_at` past this. Set where the identity provider has to be asked again.
    ends_at timestamptz
);
CREATE INDEX logins_user ON logins (user_id, id);

CREATE TABLE api_tokens (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users,
    name text NOT NULL,
    token_hash bytea NOT NULL UNIQUE,
    scopes text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    last_used_at timestamptz
);
CREATE INDEX api_tokens_user ON api_tokens (user_id, id);

CREATE TABLE one_time_links (
    secret_hash bytea PRIMARY KEY,
    purpose text NOT NULL,
    user_id uuid REFERENCES users,
    issued_by uuid REFERENCES users,
    login_id uuid REFERENCES logins ON DELETE CASCADE,
    expires_at timestamptz NOT NULL,
    UNIQUE (user_id, purpose)
);

CREATE TABLE user_variables (
    -- Null for the team's.
    user_id uuid REFERENCES users,
    holder uuid NOT NULL GENERATED ALWAYS AS (coalesce(user_id, '00000000-0000-0000-0000-000000000000')) STORED,
    name text COLLATE "C" NOT NULL,
    sealed_value bytea NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (holder, name)
);

CREATE TABLE idempotency_keys (
    -- A user, or an instance that calls with its own token.
    caller_id uuid NOT NULL,
    key text NOT NULL,
    fingerprint bytea NOT NULL,
    created_id uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (caller_id, key)
);

CREATE TABLE audit_events (
    position bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    at timestamptz NOT NULL DEFAULT now(),
    action text NOT NULL,
    -- Whose account or instance it concerns. They and admins may read the event.
    owner_id uuid REFERENCES users,
    actor_id uuid REFERENCES users,
    subject_id uuid,
    instance_id uuid,
    address text,
    details jsonb NOT NULL
);
-- One for each filter. The action comes before the time in all of them, so that it combines with any other.
-- The first has a collation of its own, so that the planner cannot walk it in search of one user or instance.
CREATE INDEX audit_events_action ON audit_events (action COLLATE "C", at, position);
CREATE INDEX audit_events_owner ON audit_events (owner_id, action, at, position);
CREATE INDEX audit_events_actor ON audit_events (actor_id, action, at, position) WHERE actor_id <> owner_id;
CREATE INDEX audit_events_instance ON audit_events (instance_id, action, at, position) WHERE instance_id IS NOT NULL;
CREATE INDEX audit_events_guest ON audit_events (instance_id, actor_id, at, position) WHERE actor_id <> owner_id;
-- With no filter on the action, a page merges the commonest action with these, which cost a granted call nothing.
CREATE INDEX audit_events_rest ON audit_events (at, position) WHERE action <> 'permission.granted';
CREATE INDEX audit_events_rest_owner ON audit_events (owner_id, at, position) WHERE action <> 'permission.granted';
CREATE INDEX audit_events_rest_actor ON audit_events (actor_id, at, position)
    WHERE actor_id <> owner_id AND action <> 'permission.granted';
CREATE INDEX audit_events_rest_instance ON audit_events (instance_id, at, position)
    WHERE instance_id IS NOT NULL AND action <> 'permission.granted';

-- The distinct actions that start so, at one index probe each.
CREATE FUNCTION audit_actions(prefix text) RETURNS TABLE (action text) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE found (action) AS (
        SELECT min(action COLLATE "C") FROM audit_events WHERE action COLLATE "C" >= prefix
        UNION ALL
        SELECT (SELECT min(action COLLATE "C") FROM audit_events WHERE action > found.action)
        FROM found WHERE starts_with(action, prefix))
    SELECT action FROM found WHERE starts_with(action, prefix)
$$;

-- Wakes every server. The payload holds ids only: the tables are the record.
CREATE FUNCTION wake_servers(kind text, subject_id uuid, owner_id uuid) RETURNS void LANGUAGE sql AS $$
    SELECT pg_notify('agentwire', json_build_object('kind', kind, 'subject', subject_id, 'owner', owner_id)::text)
$$;

CREATE FUNCTION credential_removed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wake_servers('credentials', OLD.user_id, OLD.user_id);
    RETURN NULL;
END $$;
CREATE TRIGGER removed AFTER DELETE ON logins FOR EACH ROW EXECUTE FUNCTION credential_removed();
CREATE TRIGGER removed AFTER DELETE ON api_tokens FOR EACH ROW EXECUTE FUNCTION credential_removed();
