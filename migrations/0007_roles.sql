CREATE TABLE roles (
    -- Null for a role of the team's.
    owner_id uuid REFERENCES users,
    name text COLLATE "C" NOT NULL,
    -- The Markdown file as it was given.
    source text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX roles_name ON roles (coalesce(owner_id, '00000000-0000-0000-0000-000000000000'), name);

-- What a user's new instances run as, where the request and the project leave it open.
ALTER TABLE users ADD COLUMN preferences jsonb NOT NULL DEFAULT '{}';

ALTER TABLE instances
    -- What the creator asked for. Each run resolves it afresh, and the next columns hold the result.
    ADD COLUMN choices jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN roles text[] NOT NULL DEFAULT '{}',
    ADD COLUMN tool_limits jsonb NOT NULL DEFAULT '{"allowed": null, "denied": []}',
    ADD COLUMN voice text;
