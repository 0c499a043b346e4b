CREATE TABLE permission_requests (
    id uuid PRIMARY KEY,
    owner_id uuid NOT NULL REFERENCES users,
    instance_id uuid REFERENCES instances,
    kind text NOT NULL,
    source text NOT NULL,
    operation text NOT NULL,
    -- json keeps the input exactly: key order, and NULs, which jsonb refuses.
    details json NOT NULL,
    details_bytes integer NOT NULL,
    cwd text,
    status text NOT NULL,
    rule text,
    reason text,
    decided_by uuid REFERENCES users,
    decided_from text,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    settled_at timestamptz,
    CONSTRAINT settled_unless_pending CHECK ((status = 'pending') = (settled_at IS NULL))
);
CREATE INDEX permission_requests_owner ON permission_requests (owner_id, id);
CREATE INDEX permission_requests_instance ON permission_requests (instance_id, id);
CREATE INDEX permission_requests_pending ON permission_requests (owner_id, id) INCLUDE (details_bytes)
    WHERE status = 'pending';
CREATE INDEX permission_requests_deadline ON permission_requests (expires_at) WHERE status = 'pending';

-- In a trigger, so that no way of settling a request can skip its audit event.
CREATE FUNCTION request_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' AND OLD.status <> 'pending' THEN
        RAISE EXCEPTION 'permission request % is already settled', OLD.id;
    END IF;
    IF NEW.status = 'pending' THEN
        PERFORM wake_servers('requested', NEW.id, NEW.owner_id);
        RETURN NULL;
    END IF;
    INSERT INTO audit_events (action, owner_id, actor_id, subject_id, address, details)
    VALUES ('permission.' || NEW.status, NEW.owner_id, NEW.decided_by, NEW.id, NEW.decided_from,
            jsonb_strip_nulls(jsonb_build_object('operation', NEW.operation, 'instance_id', NEW.instance_id,
                                                 'rule', NEW.rule, 'reason', NEW.reason)));
    -- Nobody waits for a request that a rule settled at once.
    IF TG_OP = 'UPDATE' THEN
        PERFORM wake_servers('settled', NEW.id, NEW.owner_id);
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
