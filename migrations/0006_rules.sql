CREATE TABLE rules (
    id uuid PRIMARY KEY,
    -- Null for a rule of the team's.
    owner_id uuid REFERENCES users,
    -- Null for a remembered rule.
    name text,
    rule json NOT NULL,
    project_id uuid REFERENCES projects ON DELETE CASCADE,
    instance_id uuid REFERENCES instances,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX rules_owner ON rules (owner_id, id);
CREATE INDEX rules_project ON rules (project_id) WHERE project_id IS NOT NULL;
CREATE UNIQUE INDEX rules_name_key ON rules (coalesce(owner_id, '00000000-0000-0000-0000-000000000000'), name);

CREATE FUNCTION forget_rules_of_instance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM rules WHERE owner_id = NEW.owner_id AND instance_id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER deleted AFTER UPDATE OF deleted_at ON instances FOR EACH ROW EXECUTE FUNCTION forget_rules_of_instance();

CREATE TABLE team (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    policy_revision bigint NOT NULL DEFAULT 0,
    -- Whether a share may give `drive`.
    drive_sharing boolean NOT NULL DEFAULT true,
    -- What the admin has set. A limit that is absent does not apply.
    limits jsonb NOT NULL DEFAULT '{}',
    -- When the admins were last told that a spend cap misses a model with no price.
    told_of_unpriced_at timestamptz NOT NULL DEFAULT '-infinity',
    -- Null keeps the audit log for ever.
    audit_retention_days integer CHECK (audit_retention_days > 0)
);
INSERT INTO team DEFAULT VALUES;

-- Servers cache rules and secrets. A request is stored only if it was judged at the current revisions.
ALTER TABLE users ADD policy_revision bigint NOT NULL DEFAULT 0;

CREATE FUNCTION rule_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE team SET policy_revision = policy_revision + 1 WHERE coalesce(NEW.owner_id, OLD.owner_id) IS NULL;
    UPDATE users SET policy_revision = policy_revision + 1 WHERE id = coalesce(NEW.owner_id, OLD.owner_id);
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON rules FOR EACH ROW EXECUTE FUNCTION rule_changed();

CREATE FUNCTION secret_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE team SET policy_revision = policy_revision + 1 WHERE coalesce(NEW.user_id, OLD.user_id) IS NULL;
    UPDATE users SET policy_revision = policy_revision + 1 WHERE id = coalesce(NEW.user_id, OLD.user_id);
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON user_variables FOR EACH ROW EXECUTE FUNCTION secret_changed();
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON git_tokens FOR EACH ROW EXECUTE FUNCTION secret_changed();

-- What is older than this may be removed. Null if nothing may.
CREATE FUNCTION retained_since() RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT now() - make_interval(days => audit_retention_days) FROM team
$$;

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only: only retention removes from it', TG_TABLE_NAME;
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON audit_events EXECUTE FUNCTION refuse_change();
CREATE TRIGGER retained BEFORE DELETE ON audit_events FOR EACH ROW WHEN ((OLD.at < retained_since()) IS NOT TRUE)
    EXECUTE FUNCTION refuse_change();
-- A settled request holds the input that its audit event shows.
CREATE TRIGGER append_only BEFORE TRUNCATE ON permission_requests EXECUTE FUNCTION refuse_change();
CREATE TRIGGER retained BEFORE DELETE ON permission_requests FOR EACH ROW
    WHEN ((OLD.settled_at < retained_since()) IS NOT TRUE) EXECUTE FUNCTION refuse_change();
