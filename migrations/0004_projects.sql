-- Git is the truth about branches and worktrees, so only the projects themselves have a table.
CREATE TABLE projects (
    id uuid PRIMARY KEY,
    owner_id uuid NOT NULL REFERENCES users,
    name text NOT NULL,
    path text NOT NULL,
    git_url text,
    trusted boolean NOT NULL DEFAULT false,
    status text NOT NULL DEFAULT 'cloning',
    status_message text,
    progress jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT projects_name_key UNIQUE (owner_id, name)
);

CREATE FUNCTION project_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wake_servers('project', coalesce(NEW.id, OLD.id), coalesce(NEW.owner_id, OLD.owner_id));
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON projects FOR EACH ROW EXECUTE FUNCTION project_changed();

ALTER TABLE instances
    ADD project_id uuid REFERENCES projects ON DELETE SET NULL,
    -- A copy of what git said last.
    ADD branch text,
    ADD base text,
    -- False for a shell that was opened in another instance's worktree.
    ADD sets_up boolean NOT NULL DEFAULT false,
    -- The conversation that this instance goes on from, until it has one of its own.
    ADD forked_from text,
    -- The server's warnings. Those in `warnings` are the runner's, and each report replaces them.
    ADD start_warnings text[] NOT NULL DEFAULT '{}';
CREATE INDEX instances_project ON instances (project_id) WHERE project_id IS NOT NULL;

CREATE TABLE git_tokens (
    user_id uuid NOT NULL REFERENCES users,
    origin text NOT NULL,
    username text NOT NULL,
    sealed_token bytea NOT NULL,
    PRIMARY KEY (user_id, origin)
);
