-- Each response of a model, once. It belongs to the first instance that reported it, so a fork does not count it again.
CREATE TABLE model_responses (
    owner_id uuid NOT NULL REFERENCES users,
    agent_type text NOT NULL,
    response_id text NOT NULL,
    instance_id uuid NOT NULL REFERENCES instances,
    model text NOT NULL,
    at timestamptz NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    -- The agent's own figure.
    cost_usd numeric,
    PRIMARY KEY (owner_id, agent_type, response_id)
);

-- Sums of model_responses, which reports read in their place.
CREATE TABLE usage_days (
    instance_id uuid NOT NULL REFERENCES instances,
    day date NOT NULL,
    model text NOT NULL,
    has_own_cost boolean NOT NULL,
    owner_id uuid NOT NULL REFERENCES users,
    agent_type text NOT NULL,
    -- Copied, since usage outlives a project.
    project_id uuid,
    project_name text,
    responses bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    cost_usd numeric NOT NULL,
    PRIMARY KEY (instance_id, day, model, has_own_cost)
);
CREATE INDEX usage_days_owner ON usage_days (owner_id, day);
CREATE INDEX usage_days_day ON usage_days (day);
CREATE INDEX usage_days_project ON usage_days (project_id, day) WHERE project_id IS NOT NULL;

-- Sums again, for what names no instance or project. Their number does not grow with the instances.
CREATE TABLE usage_totals (
    -- A user, or the nil id for the whole team.
    holder uuid NOT NULL,
    -- A month's row has the month's first day.
    monthly boolean NOT NULL,
    day date NOT NULL,
    agent_type text NOT NULL,
    model text NOT NULL,
    has_own_cost boolean NOT NULL,
    responses bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    cost_usd numeric NOT NULL,
    PRIMARY KEY (holder, monthly, day, agent_type, model, has_own_cost)
);
CREATE INDEX usage_totals_day ON usage_totals (monthly, day);

-- Its argument is 1 to add the changed rows, and -1 to take them away.
CREATE FUNCTION sum_responses() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign constant integer := TG_ARGV[0];
BEGIN
    INSERT INTO usage_days AS sums
    SELECT instances.id, (at AT TIME ZONE 'UTC')::date, changed.model, cost_usd IS NOT NULL, instances.owner_id,
           instances.agent_type, projects.id, projects.name, sign * count(*), sign * sum(input_tokens),
           sign * sum(output_tokens), sign * sum(cache_read_tokens), sign * sum(cache_write_tokens),
           sign * coalesce(sum(cost_usd), 0)
    FROM changed JOIN instances ON instances.id = instance_id LEFT JOIN projects ON projects.id = project_id
    GROUP BY 1, 2, 3, 4, 7
    ON CONFLICT (instance_id, day, model, has_own_cost) DO UPDATE
    SET responses = sums.responses + excluded.responses,
        input_tokens = sums.input_tokens + excluded.input_tokens,
        output_tokens = sums.output_tokens + excluded.output_tokens,
        cache_read_tokens = sums.cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = sums.cache_write_tokens + excluded.cache_write_tokens,
        cost_usd = sums.cost_usd + excluded.cost_usd;

    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    -- Everyone adds to the team's rows, and in turns, since two that took them in different orders would deadlock.
    PERFORM pg_advisory_xact_lock('usage_totals'::regclass::bigint);
    INSERT INTO usage_totals AS sums
    SELECT holder, span = 'month', date_trunc(span, at AT TIME ZONE 'UTC'), agent_type, model, cost_usd IS NOT NULL,
           sign * count(*), sign * sum(input_tokens), sign * sum(output_tokens), sign * sum(cache_read_tokens),
           sign * sum(cache_write_tokens), sign * coalesce(sum(cost_usd), 0)
    FROM changed, unnest(ARRAY[owner_id, '00000000-0000-0000-0000-000000000000']) holder, unnest('{day, month}'::text[]) span
    GROUP BY 1, 2, 3, 4, 5, 6
    ON CONFLICT (holder, monthly, day, agent_type, model, has_own_cost) DO UPDATE
    SET responses = sums.responses + excluded.responses,
        input_tokens = sums.input_tokens + excluded.input_tokens,
        output_tokens = sums.output_tokens + excluded.output_tokens,
        cache_read_tokens = sums.cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = sums.cache_write_tokens + excluded.cache_write_tokens,
        cost_usd = sums.cost_usd + excluded.cost_usd;
    RETURN NULL;
END $$;
CREATE TRIGGER add_inserted AFTER INSERT ON model_responses REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION sum_responses('1');
CREATE TRIGGER add_updated AFTER UPDATE ON model_responses REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION sum_responses('1');
CREATE TRIGGER subtract_updated AFTER UPDATE ON model_responses REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION sum_responses('-1');

-- US dollars for a million tokens.
CREATE TABLE model_prices (
    model text COLLATE "C" PRIMARY KEY,
    input numeric NOT NULL,
    output numeric NOT NULL,
    cache_read numeric NOT NULL,
    cache_write numeric NOT NULL
);

-- Null for a model with no price.
CREATE FUNCTION cost_at(price model_prices, input bigint, output bigint, cache_read bigint, cache_write bigint)
RETURNS numeric LANGUAGE sql IMMUTABLE AS $$
    SELECT 0.000001 * (input * price.input + output * price.output + cache_read * price.cache_read
                       + cache_write * price.cache_write)
$$;

CREATE VIEW priced_usage AS
SELECT used.*, CASE WHEN has_own_cost THEN cost_usd
                    ELSE cost_at(price, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens) END AS cost
FROM usage_days used LEFT JOIN model_prices price USING (model)
WHERE responses > 0;

-- It has the columns of priced_usage, so that one report reads either.
CREATE VIEW priced_totals AS
SELECT used.*, holder AS owner_id, NULL::uuid AS instance_id, NULL::uuid AS project_id, NULL::text AS project_name,
       CASE WHEN has_own_cost THEN cost_usd
            ELSE cost_at(price, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens) END AS cost
FROM usage_totals used LEFT JOIN model_prices price USING (model)
WHERE responses > 0;

-- Kept on the row, so that a list needs no sums and a change reaches the event stream.
ALTER TABLE instances ADD COLUMN cost jsonb;

CREATE FUNCTION refresh_costs(ids uuid[]) RETURNS void LANGUAGE sql AS $$
    UPDATE instances SET cost = sums.cost
    FROM (SELECT instance_id, CASE WHEN count(cost) > 0 THEN
                     jsonb_build_object('estimated_usd', sum(cost)::float8, 'complete', count(cost) = count(*))
                 END AS cost
          FROM priced_usage WHERE instance_id = ANY (ids) GROUP BY 1) sums
    WHERE id = instance_id AND deleted_at IS NULL AND instances.cost IS DISTINCT FROM sums.cost
$$;

-- Live instances come last, since their tool calls wait while their rows are locked.
CREATE FUNCTION reprice_instances() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM usage_totals WHERE holder = '00000000-0000-0000-0000-000000000000' AND monthly
                                          AND model IN (OLD.model, NEW.model) AND NOT has_own_cost) THEN
        PERFORM refresh_costs(array_agg(id)) FROM instances
        WHERE id IN (SELECT instance_id FROM usage_days WHERE model IN (OLD.model, NEW.model) AND NOT has_own_cost)
        GROUP BY live ORDER BY live;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER reprice AFTER INSERT OR UPDATE OR DELETE ON model_prices
    FOR EACH ROW EXECUTE FUNCTION reprice_instances();

ALTER TABLE users ADD COLUMN classifier text NOT NULL DEFAULT 'local';

-- It runs the agent's own login in the agent's place.
ALTER TABLE instances ADD COLUMN login boolean NOT NULL DEFAULT false;
CREATE INDEX instances_of_agents ON instances (owner_id) WHERE session_type <> 'bare' AND NOT login;
