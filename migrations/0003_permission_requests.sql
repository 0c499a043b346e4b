CREATE TABLE permission_requests (
    id uuid PRIMARY KEY,
    owner_id uuid NOT NULL REFERENCES users,
    instance_id uuid REFERENCES instances,
    -- The instance's, when it asked.
    project_id uuid,
    branch text,
    kind text NOT NULL,
    source text NOT NULL,
    asked_from text,
    operation text NOT NULL,
    -- json keeps the input exactly: key order, and NULs, which jsonb refuses.
    details json NOT NULL,
    details_bytes integer NOT NULL,
    -- A person decides on the exact input. If it holds a secret, these replace it once the request is settled.
    masked_operation text,
    masked_details json,
    -- What a Write would do to its file. It quotes that file, so it is kept only while the request is pending.
    file_change json,
    file_change_bytes integer NOT NULL DEFAULT 0,
    cwd text,
    status text NOT NULL,
    -- Why policy left it to a person, and what that person may do.
    asked_by_rule text,
    asked_because text,
    other_approver boolean NOT NULL DEFAULT false,
    answerable boolean NOT NULL DEFAULT false,
    offers json,
    rule text,
    reason text,
    answers jsonb,
    decided_by uuid REFERENCES users,
    decided_from text,
    -- What a person's decision adds to its audit event, with secrets masked.
    logged jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    settled_at timestamptz,
    CONSTRAINT settled_unless_pending CHECK ((status = 'pending') = (settled_at IS NULL)),
    CONSTRAINT approved_by_another CHECK (NOT (other_approver AND status = 'granted' AND decided_by = owner_id))
);
-- The status comes before the id, so that a rare one is found as quickly as any. A page merges those that it wants.
CREATE INDEX permission_requests_owner ON permission_requests (owner_id, status, id);
CREATE INDEX permission_requests_instance ON permission_requests (instance_id, status, id);
CREATE INDEX permission_requests_pending ON permission_requests (owner_id, id) INCLUDE (details_bytes, file_change_bytes)
    WHERE status = 'pending';
CREATE INDEX permission_requests_asked ON permission_requests (owner_id, status, id) WHERE asked_by_rule IS NOT NULL;
CREATE INDEX permission_requests_asked_by_instance ON permission_requests (instance_id, id) INCLUDE (status, other_approver)
    WHERE asked_by_rule IS NOT NULL;
CREATE INDEX permission_requests_deadline ON permission_requests (expires_at) WHERE status = 'pending';
CREATE INDEX permission_requests_for_approvers ON permission_requests (status, id) WHERE other_approver;

-- Who may approve what an owner may not: the admins who can sign in.
CREATE VIEW approvers AS SELECT id FROM users
    WHERE admin AND NOT disabled AND (has_password OR oidc_issuer = (SELECT issuer FROM identity_provider));

CREATE FUNCTION approver_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- The user sees other requests now, and those who wait may have gained or lost their only approver.
    PERFORM wake_servers('approvers', affected, affected)
    FROM (SELECT NEW.id UNION SELECT owner_id FROM permission_requests WHERE status = 'pending' AND other_approver)
        AS users (affected);
    RETURN NULL;
END $$;
CREATE TRIGGER admin_added AFTER INSERT ON users FOR EACH ROW WHEN (NEW.admin) EXECUTE FUNCTION approver_changed();
CREATE TRIGGER admin_changed AFTER UPDATE OF admin, disabled, password_hash, oidc_subject ON users FOR EACH ROW
    WHEN (OLD.admin OR NEW.admin) EXECUTE FUNCTION approver_changed();

CREATE FUNCTION settle_request() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.status <> 'pending' THEN
        RAISE EXCEPTION 'permission request % is already settled', OLD.id;
    END IF;
    NEW.operation := coalesce(OLD.masked_operation, OLD.operation);
    NEW.details := coalesce(OLD.masked_details, OLD.details);
    NEW.masked_operation := NULL;
    NEW.masked_details := NULL;
    NEW.offers := NULL;
    NEW.file_change := NULL;
    NEW.file_change_bytes := 0;
    RETURN NEW;
END $$;
CREATE TRIGGER settling BEFORE UPDATE ON permission_requests FOR EACH ROW EXECUTE FUNCTION settle_request();

-- In a trigger, so that no way of settling a request can skip its audit event.
CREATE FUNCTION request_changed() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    news text := CASE NEW.status WHEN 'pending' THEN 'requested' ELSE 'settled' END;
BEGIN
    IF NEW.status <> 'pending' THEN
        INSERT INTO audit_events (action, owner_id, actor_id, subject_id, instance_id, address, details)
        VALUES ('permission.' || NEW.status, NEW.owner_id, NEW.decided_by, NEW.id, NEW.instance_id,
                CASE WHEN TG_OP = 'INSERT' THEN NEW.asked_from ELSE NEW.decided_from END,
                jsonb_strip_nulls(
                    jsonb_build_object('operation', NEW.operation, 'source', NEW.source, 'cwd', NEW.cwd,
                                       'branch', NEW.branch, 'asked_from', NEW.asked_from,
                                       'asked_by_rule', NEW.asked_by_rule, 'rule', NEW.rule, 'reason', NEW.reason)
                    || coalesce(NEW.logged, '{}')));
    END IF;
    -- Nobody waits for a request that a rule settled at once.
    IF NEW.status = 'pending' OR TG_OP = 'UPDATE' THEN
        PERFORM wake_servers(news, NEW.id, NEW.owner_id);
    END IF;
    IF NEW.other_approver THEN
        PERFORM wake_servers(news, NEW.id, id) FROM approvers WHERE id <> NEW.owner_id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE ON permission_requests FOR EACH ROW EXECUTE FUNCTION request_changed();

CREATE FUNCTION cancel_requests_of_instance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE permission_requests SET status = 'cancelled', settled_at = now(), reason = 'The instance ended.'
    WHERE owner_id = NEW.owner_id AND instance_id = NEW.id AND status = 'pending';
    RETURN NULL;
END $$;
CREATE TRIGGER ended AFTER UPDATE ON instances FOR EACH ROW WHEN (OLD.live AND NOT NEW.live)
    EXECUTE FUNCTION cancel_requests_of_instance();
