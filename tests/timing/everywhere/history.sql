-- Eleven months of a team's work, in proportion to :users. For each user there are 100 instances and 5,000 audit
-- events, nine in ten of them with the request that they settled.
--
-- Users 1 to 3 are busy: each owns a twentieth of everything, approves for the service account, and is a guest of
-- others. User 4 is that service account, with a fifth of everything. User 5 has done nothing.
SET LOCAL session_replication_role = replica;
SET LOCAL maintenance_work_mem = '512MB';
SET LOCAL work_mem = '128MB';
SET LOCAL jit = off;

CREATE FUNCTION pg_temp.time_at(share float8) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT now() - (1 - share) * interval '330 days'
$$;
-- In order of time, as the server's own are.
CREATE FUNCTION pg_temp.id_at(at timestamptz, n bigint) RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT encode(int8send((date_part('epoch', at) * 1000)::bigint << 16 | 28672) || int8send(n | (1::bigint << 63)), 'hex')::uuid
$$;

-- An index is built much faster than it is filled.
CREATE TEMP TABLE indexes AS
    SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition
    FROM pg_index WHERE indrelid IN ('audit_events'::regclass, 'permission_requests'::regclass) AND NOT indisunique;
DO $$ BEGIN EXECUTE (SELECT 'DROP INDEX ' || string_agg(name, ', ') FROM indexes); END $$;

CREATE TEMP TABLE people AS SELECT n, pg_temp.id_at(pg_temp.time_at(0), n) AS id FROM generate_series(1, greatest(:users, 5)) n;
INSERT INTO users (id, email, name, password_hash, admin, service)
SELECT id, 'person' || n || '@example.com', 'Person ' || n, CASE WHEN n <> 4 THEN (SELECT password_hash FROM users) END, false, n = 4
FROM people;
INSERT INTO service_approvers SELECT account.id, busy.id FROM people account, people busy WHERE account.n = 4 AND busy.n <= 3;

CREATE TEMP TABLE belongings AS
    SELECT pg_temp.id_at(pg_temp.time_at(k / 10.0), n) AS id, id AS owner_id, k
    FROM people, generate_series(1, 5) k WHERE :users > 0 AND n <> 5;
INSERT INTO projects (id, owner_id, name, path, status)
SELECT id, owner_id, 'project-' || k, '/home/agent/projects/project-' || k, 'ready' FROM belongings;
INSERT INTO logins (id, user_id, method, expires_at) SELECT id, owner_id, 'password', now() + interval '1 year' FROM belongings;
INSERT INTO api_tokens (id, user_id, name, token_hash, scopes, expires_at)
SELECT id, owner_id, 'token ' || k, uuid_send(id), '{read}', now() + interval '1 year' FROM belongings;
INSERT INTO rules (id, owner_id, name, rule)
SELECT pg_temp.id_at(pg_temp.time_at(k / 100.0), n), id, 'no tool' || k,
       json_build_object('effect', 'deny', 'matcher', json_build_object('kind', 'prefixes', 'prefixes', ARRAY['tool' || k]))
FROM people, generate_series(1, CASE WHEN n <= 3 THEN 60 ELSE 10 END) k WHERE :users > 0 AND n <> 5;

-- The newest hundredth is live, on machines of their own, since a hosted one would need a runner.
CREATE TEMP TABLE work_done AS
    SELECT i, pg_temp.id_at(at, i) AS id, at, people.n AS person, people.id AS owner_id, belongings.id AS project_id,
           'project-' || k AS project_name, i > 99 * :users AND people.n <> 4 AS live,
           (ARRAY['claude', 'codex', 'opencode'])[1 + i % 3] AS agent_type
    FROM generate_series(1, 100 * :users) i
    CROSS JOIN LATERAL (SELECT pg_temp.time_at(i / (100.0 * :users)) AS at) timed
    JOIN people ON people.n = CASE WHEN i % 20 < 4 THEN 4 WHEN i % 20 < 7 THEN i % 20 - 3 ELSE 6 + abs(hashint4(i)) % (:users - 5) END
    JOIN belongings ON belongings.owner_id = people.id AND k = 1 + i / 20 % 5;
INSERT INTO instances (id, owner_id, name, agent_type, session_type, mode, path, location, capabilities, token_hash, status,
                       state, project_id, branch, last_turn, created_at, state_since, deleted_at)
SELECT id, owner_id, CASE WHEN person = 4 THEN 'job' ELSE 'task-' || i END, agent_type, 'standard', 'prompted',
       '/home/agent/worktrees/task-' || i, CASE WHEN live THEN 'external' ELSE 'hosted' END, :capabilities, uuid_send(id),
       CASE WHEN live THEN 'running' ELSE 'stopped' END, CASE WHEN live THEN 'idle' ELSE 'unknown' END, project_id, 'task-' || i,
       json_build_object('n', 3, 'outcome', 'completed', 'message', repeat('The tests pass. ', 12)), at, at,
       CASE WHEN i % 7 = 0 AND NOT live THEN at END
FROM work_done ORDER BY i;
INSERT INTO external_instances (id, gate_key_hash, silence_limit) SELECT id, uuid_send(id), '1 year' FROM work_done WHERE live;
INSERT INTO shares (instance_id, user_id, rights)
SELECT work_done.id, guest.id, '{view, approve}'
FROM work_done JOIN people guest ON guest.n = CASE WHEN i % 500 = 19 THEN 1 ELSE 6 + i % (:users - 5) END
WHERE i % 20 = 19 AND i % 7 <> 0 AND guest.n <> person;
INSERT INTO work_months SELECT id, date_trunc('month', at AT TIME ZONE 'UTC'), owner_id, 600 FROM work_done ORDER BY i;

-- Each instance made 45 calls, in turns with 19 others. One in 20 waited for a person, and one in 100 was denied.
INSERT INTO permission_requests (id, owner_id, instance_id, project_id, branch, kind, source, operation, details, details_bytes,
                                 cwd, status, asked_by_rule, asked_because, other_approver, rule, reason, decided_by,
                                 created_at, expires_at, settled_at)
SELECT pg_temp.id_at(called, n), owner_id, id, project_id, 'main', 'tool', 'gate', 'Bash',
       '{"command": "cargo test --workspace", "description": "Run the tests"}', 69, '/home/agent/worktrees/task',
       CASE WHEN luck = 0 THEN 'expired' WHEN luck % 100 = 20 THEN 'denied' ELSE 'granted' END,
       CASE WHEN asked THEN 'mode:prompted' END, CASE WHEN asked THEN 'No rule allows it.' END, luck % 1000 = 40,
       CASE WHEN NOT asked THEN 'user:tests' END, CASE WHEN NOT asked THEN 'A rule allows it.' END,
       CASE WHEN asked AND luck <> 0 AND luck % 1000 <> 40 THEN owner_id END, called, called + interval '1 hour', called
FROM (SELECT n, 1 + n / 900 * 20 + n % 20 AS i, abs(hashint4(n) % 20000) AS luck, abs(hashint4(n) % 20000) % 20 = 0 AS asked,
             pg_temp.time_at(n / (4500.0 * :users)::float8) AS called
      FROM (SELECT generate_series(0, 4500 * :users - 1) AS n) numbers OFFSET 0) calls
JOIN work_done USING (i);
INSERT INTO audit_events (id, at, action, owner_id, actor_id, subject_id, instance_id, details)
SELECT id, settled_at, 'permission.' || status, owner_id, decided_by, id, instance_id,
       '{"operation": "Bash", "source": "gate", "cwd": "/home/agent/worktrees/task", "branch": "main", "rule": "user:tests"}'
FROM permission_requests;
-- The other tenth has 64 actions, about as many as the server records.
INSERT INTO audit_events (at, action, owner_id, actor_id, subject_id, instance_id, address, details)
SELECT at + k * interval '1 millisecond',
       (ARRAY['instance', 'login', 'user', 'rule', 'project', 'token', 'share', 'webhook'])[1 + luck % 8] || '.'
           || (ARRAY['created', 'changed', 'removed', 'stopped', 'restarted', 'revoked', 'failed', 'granted'])[1 + luck / 8 % 8],
       owner_id, CASE WHEN luck % 50 = 0 THEN (SELECT id FROM people WHERE n = 1) ELSE owner_id END, id,
       CASE WHEN luck % 8 = 0 THEN id END, '192.0.2.1', '{"name": "task"}'
FROM (SELECT * FROM work_done ORDER BY i) work_done, generate_series(1, 5) k, LATERAL (SELECT abs(hashint4(5 * i + k) % 6400) AS luck) drawn;
INSERT INTO permission_requests (id, owner_id, instance_id, kind, source, operation, details, details_bytes, status,
                                 asked_by_rule, asked_because, expires_at)
SELECT pg_temp.id_at(now(), i), owner_id, id, 'tool', 'gate', 'Bash', '{"command": "git push"}', 23, 'pending',
       'mode:prompted', 'No rule allows it.', now() + interval '1 year'
FROM work_done WHERE live;

DO $$ BEGIN EXECUTE (SELECT string_agg(definition, '; ') FROM indexes); END $$;

-- The triggers keep the sums. Each instance used two models, and one agent reports its own costs.
SET LOCAL session_replication_role = origin;
INSERT INTO model_prices SELECT agent || size, 3, 15, 0.3, 3.75 FROM unnest('{claude, codex}'::text[]) agent, unnest('{-large, -small}'::text[]) size
WHERE :users > 0;
ANALYZE instances, projects;
INSERT INTO model_responses
SELECT owner_id, agent_type, i || size, id, agent_type || size, at, 1000 + i % 977, 500, 90000, 4000,
       CASE WHEN agent_type = 'opencode' THEN 0.25 END
FROM work_done, unnest('{-large, -small}'::text[]) size;
SET LOCAL session_replication_role = replica;
SELECT refresh_costs(ARRAY(SELECT id FROM instances));
