-- Where deliveries go: a browser's push subscription, an ntfy topic, or a webhook.
CREATE TABLE destinations (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users,
    channel text NOT NULL CHECK (channel IN ('push', 'ntfy', 'webhook')),
    -- The address and its keys. Whoever knows them can send, so they are sealed.
    sealed_target bytea NOT NULL,
    -- A subscription ends with the login that made it, so a lost phone that is signed out gets nothing more.
    login_id uuid UNIQUE REFERENCES logins ON DELETE CASCADE CHECK ((login_id IS NOT NULL) = (channel = 'push')),
    endpoint_hash bytea UNIQUE,
    name text NOT NULL,
    -- The event types that a webhook takes.
    events text[] NOT NULL DEFAULT '{}',
    paused_because text,
    -- One attempt at a time, by one replica. The lease ends by itself if that replica dies.
    leased_until timestamptz NOT NULL DEFAULT '-infinity',
    delivered_at timestamptz,
    -- Why the latest attempt failed. Null after a success.
    failure text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX destinations_user ON destinations (user_id, id);
CREATE UNIQUE INDEX destinations_one_ntfy ON destinations (user_id) WHERE channel = 'ntfy';

-- The queue, and its log. Rows are written by the transaction that makes the change, so none is lost.
CREATE TABLE deliveries (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    position bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    destination_id uuid NOT NULL REFERENCES destinations ON DELETE CASCADE,
    -- An event type, or `message`.
    topic text NOT NULL,
    subject_id uuid,
    -- What was so when it was queued, where that may change before it is sent. json, since jsonb cannot hold a NUL.
    facts json NOT NULL DEFAULT '{}',
    -- A webhook's body, kept from the first attempt so that every attempt sends the same.
    body text,
    status text NOT NULL DEFAULT 'pending',
    -- A person waits for its outcome, so it is tried once.
    by_hand boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    attempted_at timestamptz,
    response_status integer,
    detail text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX deliveries_destination ON deliveries (destination_id, position);
CREATE INDEX deliveries_due ON deliveries (destination_id, due_at, position) WHERE status = 'pending';

CREATE TABLE notification_choices (
    user_id uuid PRIMARY KEY REFERENCES users,
    occasions text[] NOT NULL,
    show_details boolean NOT NULL,
    escalate_after integer NOT NULL
);
CREATE VIEW notification_preferences AS
    SELECT id AS user_id, coalesce(occasions, '{requests, questions, failures}') AS occasions,
           coalesce(show_details, true) AS show_details, coalesce(escalate_after, 300) AS escalate_after
    FROM users LEFT JOIN notification_choices ON user_id = id;

-- Pending requests whose other approvers have not been told yet.
CREATE TABLE escalations (
    request_id uuid PRIMARY KEY REFERENCES permission_requests ON DELETE CASCADE,
    due_at timestamptz NOT NULL
);
CREATE INDEX escalations_due ON escalations (due_at);

-- The instances that a browser has in front of its user. Losing it in a crash costs one needless buzz.
CREATE UNLOGGED TABLE lookers (
    login_id uuid PRIMARY KEY REFERENCES logins ON DELETE CASCADE,
    tab text NOT NULL,
    instance_ids uuid[] NOT NULL,
    until timestamptz NOT NULL
);

CREATE FUNCTION wake_senders() RETURNS void LANGUAGE sql AS $$
    SELECT wake_servers('queued', '00000000-0000-0000-0000-000000000000', '00000000-0000-0000-0000-000000000000')
$$;

-- Queues for these users' devices, or for those of their webhooks that take the topic.
CREATE FUNCTION enqueue(recipients uuid[], to_webhooks boolean, new_topic text, subject uuid, new_facts json DEFAULT '{}',
                        delay interval DEFAULT '0') RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- The lock skips a destination that is being deleted, whose foreign key would fail the caller's own change.
    INSERT INTO deliveries (destination_id, topic, subject_id, facts, due_at)
    SELECT destinations.id, new_topic, subject, new_facts, now() + delay
    FROM destinations JOIN users ON users.id = user_id
    WHERE user_id = ANY(recipients) AND NOT disabled AND paused_because IS NULL
      AND CASE WHEN to_webhooks THEN new_topic = ANY(events) ELSE channel <> 'webhook' END
    FOR KEY SHARE OF destinations SKIP LOCKED;
    IF FOUND THEN
        PERFORM wake_senders();
    END IF;
END $$;

-- Tells a person something by push and ntfy. `path` is a page of the portal, such as /usage.
CREATE FUNCTION notify_user(user_id uuid, title text, body text, path text) RETURNS void LANGUAGE sql AS $$
    SELECT enqueue(ARRAY[user_id], false, 'message', NULL, json_build_object('title', title, 'body', body, 'path', path))
$$;

-- As on the event stream, a request that a rule settles at once is no event. It never gets here.
CREATE FUNCTION announce_request() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    deciders uuid[] := ARRAY(SELECT request_approvers(NEW.id));
BEGIN
    IF NEW.status <> 'pending' THEN
        DELETE FROM escalations WHERE request_id = NEW.id;
        PERFORM enqueue(deciders, true, 'permission.settled', NEW.id);
        RETURN NULL;
    END IF;
    PERFORM enqueue(deciders, true, 'permission.requested', NEW.id);
    IF NEW.other_approver OR (SELECT service FROM users WHERE id = NEW.owner_id) THEN
        -- Its owner cannot allow it, so there is nobody to wait for.
        PERFORM enqueue(deciders, false, 'permission.requested', NEW.id);
    ELSE
        PERFORM enqueue(ARRAY[NEW.owner_id], false, 'permission.requested', NEW.id);
        INSERT INTO escalations
        SELECT NEW.id, now() + make_interval(secs => escalate_after) FROM notification_preferences
        WHERE user_id = NEW.owner_id AND NEW.instance_id IS NOT NULL;
        IF FOUND THEN
            PERFORM wake_senders();
        END IF;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER announce_new AFTER INSERT ON permission_requests FOR EACH ROW WHEN (NEW.status = 'pending')
    EXECUTE FUNCTION announce_request();
CREATE TRIGGER announce_settled AFTER UPDATE ON permission_requests FOR EACH ROW WHEN (NEW.status <> 'pending')
    EXECUTE FUNCTION announce_request();

CREATE FUNCTION announce_instance() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    viewers uuid[] := NEW.owner_id || ARRAY(SELECT user_id FROM guests WHERE instance_id = NEW.id AND may_view);
BEGIN
    IF NEW.deleted_at IS NOT NULL THEN
        PERFORM enqueue(viewers, true, 'instance.deleted', NEW.id);
        RETURN NULL;
    END IF;
    PERFORM enqueue(viewers, true, 'instance.updated', NEW.id,
                    json_build_object('status', NEW.status, 'status_message', NEW.status_message, 'state', NEW.state,
                                      'state_since', NEW.state_since, 'exit_code', NEW.exit_code,
                                      'last_turn', NEW.last_turn));
    IF NEW.status = 'error' AND OLD.status <> 'error' OR NEW.state = 'waiting_input' AND OLD.state <> 'waiting_input'
        OR NEW.state = 'pending_approval' AND OLD.state <> 'pending_approval'
            AND NOT EXISTS (SELECT FROM permission_requests WHERE instance_id = NEW.id AND status = 'pending')
        OR NEW.last_turn IS NOT NULL AND NEW.last_turn::text IS DISTINCT FROM OLD.last_turn::text THEN
        -- The delay lets the reports of one moment, and a question's own request, arrive as one buzz.
        PERFORM enqueue(ARRAY[NEW.owner_id], false, 'instance.updated', NEW.id, delay => '1 second');
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER announce_new AFTER INSERT ON instances FOR EACH ROW EXECUTE FUNCTION announce_instance();
-- Triggers fire in the order of their names, so this one still finds the shares of an instance that is being deleted.
CREATE TRIGGER announce_change AFTER UPDATE ON instances FOR EACH ROW
    WHEN (OLD.deleted_at IS NULL AND (OLD.status, OLD.state, OLD.last_turn::text, OLD.deleted_at)
                    IS DISTINCT FROM (NEW.status, NEW.state, NEW.last_turn::text, NEW.deleted_at))
    EXECUTE FUNCTION announce_instance();
