CREATE TABLE shares (
    instance_id uuid NOT NULL REFERENCES instances,
    user_id uuid NOT NULL REFERENCES users,
    rights text[] NOT NULL CHECK (rights <> '{}' AND rights <@ '{view, approve, drive}'),
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (instance_id, user_id)
);
CREATE INDEX shares_user ON shares (user_id, instance_id);

-- The people who watch a service account's instances and answer its requests.
CREATE TABLE service_approvers (
    account_id uuid NOT NULL REFERENCES users,
    user_id uuid NOT NULL REFERENCES users,
    PRIMARY KEY (account_id, user_id)
);
CREATE INDEX service_approvers_user ON service_approvers (user_id, account_id);

-- Nobody can type blind, so `drive` brings `view`, which stays while `drive` is switched off.
CREATE VIEW shares_in_force AS
    SELECT instance_id, user_id, rights && '{view, drive}' AS may_view, 'approve' = ANY(rights) AS may_approve,
           'drive' = ANY(rights) AND (SELECT drive_sharing FROM team) AS may_drive
    FROM shares;

-- What people other than its owner may do with an instance.
CREATE VIEW guests AS
    SELECT * FROM shares_in_force
    UNION ALL
    SELECT instances.id, user_id, true, true, false FROM service_approvers JOIN instances ON owner_id = account_id;

-- One row. As a table function it becomes part of its caller's plan, where a scalar one would be a query for each row.
CREATE FUNCTION rights_over(instance uuid, owner uuid, person uuid) RETURNS TABLE (rights text[]) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN person = owner THEN '{view, approve, drive, stop, own}' ELSE (
        SELECT array_remove(ARRAY[CASE WHEN bool_or(may_view) THEN 'view' END,
                                  CASE WHEN bool_or(may_approve) THEN 'approve' END,
                                  CASE WHEN bool_or(may_drive) THEN 'drive' END,
                                  CASE WHEN bool_or(may_drive) THEN 'stop' END], NULL)
        FROM guests WHERE instance_id = instance AND user_id = person) END
$$;

-- A person, and the service accounts whose instances they watch.
CREATE FUNCTION watched_owners(person uuid) RETURNS TABLE (owner uuid) LANGUAGE sql STABLE AS $$
    SELECT person UNION ALL SELECT account_id FROM service_approvers WHERE user_id = person
$$;

-- Guests see the requests that waited for a person. What policy settled is the conversation, which `approve` lacks.
CREATE VIEW guest_requests AS
    SELECT asked.id AS request_id, user_id, may_approve
    FROM shares_in_force JOIN permission_requests asked USING (instance_id) WHERE asked_by_rule IS NOT NULL
    UNION ALL
    SELECT asked.id, user_id, true
    FROM service_approvers JOIN permission_requests asked ON owner_id = account_id WHERE asked_by_rule IS NOT NULL;

-- Everyone who may decide a request. Its owner can always deny it.
CREATE FUNCTION request_approvers(request uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT users.id
    FROM permission_requests asked,
         LATERAL (SELECT asked.owner_id
                  UNION SELECT user_id FROM guest_requests WHERE request_id = asked.id AND may_approve
                  UNION SELECT id FROM approvers WHERE asked.other_approver) deciders (id)
         JOIN users ON users.id = deciders.id
    WHERE asked.id = request AND NOT users.disabled
$$;

CREATE FUNCTION tell_guests_of_instance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wake_servers('instance', NEW.id, user_id) FROM guests WHERE instance_id = NEW.id;
    IF NEW.deleted_at IS NOT NULL THEN
        DELETE FROM shares WHERE instance_id = NEW.id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER guests AFTER INSERT OR UPDATE ON instances FOR EACH ROW EXECUTE FUNCTION tell_guests_of_instance();

CREATE FUNCTION tell_guests_of_request() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wake_servers(CASE NEW.status WHEN 'pending' THEN 'requested' ELSE 'settled' END, NEW.id, user_id)
    FROM guest_requests WHERE request_id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER guests_of_new AFTER INSERT ON permission_requests FOR EACH ROW WHEN (NEW.status = 'pending')
    EXECUTE FUNCTION tell_guests_of_request();
CREATE TRIGGER guests_of_settled AFTER UPDATE ON permission_requests FOR EACH ROW
    EXECUTE FUNCTION tell_guests_of_request();

-- The user's sockets check their rights again, and their event streams start from a new snapshot.
CREATE FUNCTION access_changed(user_id uuid) RETURNS void LANGUAGE sql AS $$
    SELECT wake_servers('approvers', user_id, user_id)
$$;

CREATE FUNCTION share_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM access_changed(coalesce(NEW.user_id, OLD.user_id));
    -- The owner sees that it is shared, and may have gained or lost their only approver.
    PERFORM access_changed(owner_id) FROM instances WHERE id = coalesce(NEW.instance_id, OLD.instance_id);
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON shares FOR EACH ROW EXECUTE FUNCTION share_changed();

CREATE FUNCTION service_approver_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM access_changed(coalesce(NEW.user_id, OLD.user_id));
    RETURN NULL;
END $$;
CREATE TRIGGER changed AFTER INSERT OR DELETE ON service_approvers FOR EACH ROW
    EXECUTE FUNCTION service_approver_changed();

CREATE FUNCTION drive_sharing_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM access_changed(user_id) FROM shares WHERE 'drive' = ANY(rights);
    RETURN NULL;
END $$;
CREATE TRIGGER drive_sharing AFTER UPDATE OF drive_sharing ON team FOR EACH ROW
    WHEN (OLD.drive_sharing <> NEW.drive_sharing) EXECUTE FUNCTION drive_sharing_changed();
