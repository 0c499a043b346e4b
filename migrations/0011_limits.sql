-- Each key takes the place of the team's.
ALTER TABLE users ADD limits jsonb NOT NULL DEFAULT '{}';
CREATE VIEW user_limits AS SELECT users.id AS user_id, team.limits || users.limits AS limits FROM users, team;

CREATE FUNCTION limits_changed() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    everyone constant uuid := '00000000-0000-0000-0000-000000000001';
BEGIN
    IF OLD.limits -> 'disk_warning_mb' IS DISTINCT FROM NEW.limits -> 'disk_warning_mb' THEN
        UPDATE homes SET measured_at = '-infinity';
    END IF;
    PERFORM wake_servers('limits', everyone, everyone);
    RETURN NULL;
END $$;
CREATE TRIGGER limits AFTER UPDATE OF limits ON team FOR EACH ROW EXECUTE FUNCTION limits_changed();
CREATE TRIGGER limits AFTER UPDATE OF limits ON users FOR EACH ROW EXECUTE FUNCTION limits_changed();

CREATE TABLE homes (
    user_id uuid PRIMARY KEY REFERENCES users,
    -- Set when a server takes the measuring on, so that no other does.
    measured_at timestamptz NOT NULL DEFAULT now(),
    size_mb integer,
    warned boolean NOT NULL DEFAULT false
);

CREATE FUNCTION this_month() RETURNS date LANGUAGE sql STABLE AS $$
    SELECT date_trunc('month', now() AT TIME ZONE 'UTC')::date
$$;

-- How long agents have worked. A stretch of work counts in the month in which it ends.
CREATE TABLE work_months (
    instance_id uuid NOT NULL REFERENCES instances,
    month date NOT NULL,
    owner_id uuid NOT NULL REFERENCES users,
    seconds float8 NOT NULL,
    PRIMARY KEY (instance_id, month)
);
CREATE INDEX work_months_owner ON work_months (owner_id, month) INCLUDE (seconds);

-- A runner's clock is not trusted beyond the instance's life.
CREATE FUNCTION seconds_at_work(instance instances, until timestamptz) RETURNS float8 LANGUAGE sql STABLE AS $$
    SELECT greatest(0, extract(epoch FROM least(until, now()) - greatest(instance.state_since, instance.created_at)))
$$;

CREATE FUNCTION count_work() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO work_months AS sums
    VALUES (OLD.id, this_month(), OLD.owner_id,
            seconds_at_work(OLD, CASE WHEN (NEW.state, NEW.state_since) = (OLD.state, OLD.state_since) THEN now()
                                      ELSE NEW.state_since END))
    ON CONFLICT (instance_id, month) DO UPDATE SET seconds = sums.seconds + excluded.seconds;
    RETURN NULL;
END $$;
-- Only a report or a deletion says when work ended: a runner that was lost may have been gone for days.
-- A runner sends only its latest report, so one stretch of work can follow another with no rest in between.
CREATE TRIGGER worked AFTER UPDATE ON instances FOR EACH ROW
    WHEN (OLD.live AND OLD.state = 'working' AND OLD.agent_type <> 'bare'
          AND ((NEW.state, NEW.state_since) <> (OLD.state, OLD.state_since) AND NEW.revision > OLD.revision
               OR NEW.deleted_at IS NOT NULL))
    EXECUTE FUNCTION count_work();

CREATE VIEW work AS
    SELECT instance_id, month, owner_id, seconds FROM work_months
    UNION ALL
    SELECT id, this_month(), owner_id, seconds_at_work(instances, now()) FROM instances
    WHERE live AND status <> 'unreachable' AND state = 'working' AND agent_type <> 'bare';

CREATE VIEW month_so_far AS
    SELECT id AS user_id,
           (SELECT coalesce(sum(seconds), 0) FROM work WHERE owner_id = users.id AND month = this_month()) AS work_seconds,
           (SELECT coalesce(sum(cost), 0) FROM priced_totals
            WHERE holder = users.id AND monthly AND day = this_month()) AS spend_usd
    FROM users;

-- The name of a limit that has been reached, if any. Nothing is summed for a limit that is not set.
CREATE FUNCTION monthly_cap_reached(owner uuid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN limits ? 'monthly_spend_usd' AND spend_usd >= (limits -> 'monthly_spend_usd')::numeric
                    THEN 'monthly_spend_usd'
                WHEN limits ? 'monthly_work_seconds' AND work_seconds >= (limits -> 'monthly_work_seconds')::float8
                    THEN 'monthly_work_seconds' END
    FROM user_limits JOIN month_so_far USING (user_id) WHERE user_id = owner
$$;

CREATE FUNCTION instance_cap_reached(owner uuid, instance uuid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN limits ? 'instance_spend_usd' AND (limits -> 'instance_spend_usd')::numeric
                         <= (SELECT sum(cost) FROM priced_usage WHERE instance_id = instance)
                    THEN 'instance_spend_usd'
                WHEN limits ? 'instance_work_seconds' AND (limits -> 'instance_work_seconds')::float8
                         <= (SELECT sum(seconds) FROM work WHERE instance_id = instance)
                    THEN 'instance_work_seconds' END
    FROM user_limits WHERE user_id = owner
$$;

ALTER TABLE instances ADD capped text, ADD capped_at timestamptz;
CREATE INDEX instances_capped ON instances (id) WHERE capped IS NOT NULL;

-- Nobody types to a capped agent, so its terminal sockets must look at their rights again.
CREATE FUNCTION cap_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM access_changed(NEW.owner_id);
    PERFORM access_changed(user_id) FROM guests WHERE instance_id = NEW.id AND may_drive;
    RETURN NULL;
END $$;
CREATE TRIGGER capped AFTER UPDATE OF capped ON instances FOR EACH ROW
    WHEN ((OLD.capped IS NULL) <> (NEW.capped IS NULL)) EXECUTE FUNCTION cap_changed();
