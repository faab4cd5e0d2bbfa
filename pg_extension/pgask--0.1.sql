\echo Use "CREATE EXTENSION pgask" or "pgask install" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

CREATE SCHEMA ask;
COMMENT ON SCHEMA ask IS 'State of the pgask gateway.';

CREATE FUNCTION ask.version() RETURNS text LANGUAGE sql IMMUTABLE RETURN '0.1';
COMMENT ON FUNCTION ask.version() IS 'The version of the script that made this schema.';

-- Answers

CREATE TABLE ask.pinned (
    key bytea PRIMARY KEY,
    role_name text NOT NULL,
    search_path text[] NOT NULL,
    question text NOT NULL,
    hint text NOT NULL,
    sql text NOT NULL,
    model text NOT NULL,
    pinned_at timestamptz NOT NULL DEFAULT now(),
    arguments int NOT NULL DEFAULT 0,
    shape jsonb NOT NULL DEFAULT '[]'
);
COMMENT ON TABLE ask.pinned IS 'The SQL that each question resolves to. Read it through ask.pins.';

CREATE VIEW ask.pins AS
    SELECT key, role_name, search_path, question, hint, sql, model, pinned_at FROM ask.pinned;
COMMENT ON VIEW ask.pins IS 'Pinned answers. Delete a row to have its question drafted again.';

CREATE TABLE ask.history_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    asked_at timestamptz NOT NULL,
    role_name text NOT NULL,
    login_name text NOT NULL,
    client_address text,
    application_name text,
    question text NOT NULL,
    sql text,
    path text,
    outcome text NOT NULL,
    sqlstate text,
    row_count bigint,
    model_calls int NOT NULL,
    tokens int NOT NULL,
    ms double precision NOT NULL,
    follows bytea[] NOT NULL DEFAULT '{}',
    retries int NOT NULL DEFAULT 0,
    explorer_steps int NOT NULL DEFAULT 0,
    stage_ms jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON ask.history_log (asked_at);
COMMENT ON TABLE ask.history_log IS 'One row for each ASK. Read it through ask.history.';

CREATE VIEW ask.history WITH (security_barrier) AS
    SELECT * FROM ask.history_log
    WHERE role_name = current_user OR has_table_privilege('ask.history_log'::regclass, 'SELECT');
COMMENT ON VIEW ask.history IS 'Your own questions, or those of every role if you are a member of ask_admin.';

CREATE TABLE ask.facts (
    name text PRIMARY KEY,
    value text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE ask.facts IS 'What the proxy reports about itself. Read it through ask.status.';

-- Limits

CREATE TABLE ask.limits (
    role_name text PRIMARY KEY,
    questions_per_minute int CHECK (questions_per_minute BETWEEN 0 AND 100000),
    tokens_per_day bigint CHECK (tokens_per_day >= 0)
);
COMMENT ON TABLE ask.limits IS 'The limits of single roles. Null stands for the proxy''s setting, and 0 for no limit.';

CREATE TABLE ask.spending (
    role_name text PRIMARY KEY,
    asked timestamptz[] NOT NULL DEFAULT '{}',
    day date NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')::date,
    tokens bigint NOT NULL DEFAULT 0
);
COMMENT ON TABLE ask.spending IS 'What each role that has a limit has used of it. Delete a row to start it afresh.';

-- The index

-- pgvector may be in any schema. These functions bind to it now, so their callers need not find it or have USAGE on it.
DO $$
BEGIN
    EXECUTE format($sql$
        CREATE TABLE ask.column_index (
            schema_name text COLLATE "C",
            table_name text COLLATE "C",
            column_name text COLLATE "C",
            model text NOT NULL,
            dimensions int NOT NULL,
            digest bytea NOT NULL,
            embedded_at timestamptz NOT NULL DEFAULT now(),
            embedding %1$s.vector NOT NULL,
            PRIMARY KEY (schema_name, table_name, column_name)
        );
        CREATE TABLE ask.text_index (digest bytea PRIMARY KEY, sketch %1$s.vector(384) NOT NULL);
        CREATE INDEX ON ask.text_index USING hnsw (sketch %1$s.vector_cosine_ops) WITH (m = 12, ef_construction = 48);
        CREATE FUNCTION ask.to_vector(elements real[]) RETURNS %1$s.vector
            LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN elements::%1$s.vector;
        CREATE FUNCTION ask.cosine_distance(a %1$s.vector, b %1$s.vector) RETURNS double precision
            LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN a OPERATOR(%1$s.<=>) b;
    $sql$, (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'));
END
$$;
-- A vector that fits in a page stays there, since fetching it from the TOAST table costs more than comparing it.
ALTER TABLE ask.column_index ALTER embedding SET STORAGE MAIN;
CREATE INDEX ON ask.column_index (digest);
COMMENT ON TABLE ask.column_index IS 'One embedding for each column, keyed by names so that it survives a restore.';
COMMENT ON TABLE ask.text_index IS 'Each distinct embedding of ask.column_index at a fixed size, for approximate search.';
COMMENT ON FUNCTION ask.to_vector IS 'The cast to pgvector''s type, whichever schema that is in.';
COMMENT ON FUNCTION ask.cosine_distance IS 'pgvector''s <=> operator, whichever schema that is in.';

CREATE FUNCTION ask.prune_texts() RETURNS trigger
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    DELETE FROM ask.text_index WHERE digest = ANY (ARRAY(
        SELECT digest FROM old_rows WHERE NOT EXISTS (SELECT FROM ask.column_index WHERE digest = old_rows.digest OFFSET 0)
    ));
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION ask.prune_texts() IS 'Delete the rows of ask.text_index that have lost their last column.';

CREATE TRIGGER prune_deleted AFTER DELETE ON ask.column_index REFERENCING OLD TABLE AS old_rows
    EXECUTE FUNCTION ask.prune_texts();
CREATE TRIGGER prune_updated AFTER UPDATE ON ask.column_index REFERENCING OLD TABLE AS old_rows
    EXECUTE FUNCTION ask.prune_texts();

CREATE TABLE ask.index_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    model text NOT NULL,
    fingerprint text,
    indexed_at timestamptz,
    writing boolean NOT NULL DEFAULT false,
    previous text,
    named oid[]
);
COMMENT ON TABLE ask.index_state IS 'The model and catalog that the index reflects; no fingerprint while incomplete.';
COMMENT ON COLUMN ask.index_state.writing IS 'A pass is changing the vectors, or was interrupted.';
COMMENT ON COLUMN ask.index_state.named IS 'What a proxy that holds the previous fingerprint must read again, if known.';

CREATE TABLE ask.column_profiles (
    schema_name text COLLATE "C",
    table_name text COLLATE "C",
    column_name text COLLATE "C",
    profile jsonb NOT NULL,
    sampled_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (schema_name, table_name, column_name)
);
COMMENT ON TABLE ask.column_profiles IS 'What statistics or a sample showed of each column.';

CREATE TABLE ask.value_index (
    schema_name text COLLATE "C",
    table_name text COLLATE "C",
    column_name text COLLATE "C",
    rank int,
    key text COLLATE "C" NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (schema_name, table_name, column_name, rank),
    FOREIGN KEY (schema_name, table_name, column_name) REFERENCES ask.column_profiles ON DELETE CASCADE
);
CREATE INDEX ON ask.value_index (key);
COMMENT ON TABLE ask.value_index IS 'Stored values of text columns, commonest first, under a key without case or accents.';

CREATE TABLE ask.descriptions (
    schema_name text COLLATE "C",
    table_name text COLLATE "C",
    description text NOT NULL,
    written_by text NOT NULL,
    written_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (schema_name, table_name)
);
COMMENT ON TABLE ask.descriptions IS 'Model-written descriptions of tables, and of schemas where table_name is empty.';

CREATE TABLE ask.change_log (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    logged_at timestamptz NOT NULL DEFAULT now(),
    command text NOT NULL,
    class_id oid,
    object_id oid
);
COMMENT ON TABLE ask.change_log IS 'DDL that the index does not reflect yet. The proxy deletes what it has read.';

CREATE FUNCTION ask.log_ddl() RETURNS event_trigger
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms'
    AS $$
BEGIN
    IF tg_event = 'sql_drop' THEN
        INSERT INTO ask.change_log (command, class_id, object_id)
        SELECT tg_tag, classid, objid FROM pg_event_trigger_dropped_objects()
        WHERE NOT is_temporary AND (original OR normal AND classid IN ('pg_class'::regclass, 'pg_type'::regclass));
    ELSIF tg_tag <> 'REFRESH MATERIALIZED VIEW' THEN
        INSERT INTO ask.change_log (command, class_id, object_id)
        SELECT DISTINCT tg_tag, classid, objid FROM pg_event_trigger_ddl_commands()
        WHERE schema_name IS DISTINCT FROM 'pg_temp';
    END IF;
    -- A transaction that has notified cannot be prepared.
    IF FOUND AND current_setting('max_prepared_transactions') = '0' THEN
        PERFORM pg_notify('ask_schema', '');
    END IF;
EXCEPTION WHEN OTHERS THEN
    -- An error here would abort the user's DDL. Polling finds what was not logged.
    RAISE LOG 'pgask could not log %: %', tg_tag, SQLERRM;
END
$$;
COMMENT ON FUNCTION ask.log_ddl() IS 'Append the current DDL command to ask.change_log.';

CREATE FUNCTION ask.log_edit() RETURNS trigger
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    INSERT INTO ask.change_log (command) VALUES (tg_argv[0]);
    IF current_setting('max_prepared_transactions') = '0' THEN
        PERFORM pg_notify('ask_schema', '');
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION ask.log_edit() IS 'Append to ask.change_log that one of our tables has changed what a snapshot holds.';

CREATE TRIGGER log_edit AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON ask.descriptions
    EXECUTE FUNCTION ask.log_edit('DESCRIBE');
ALTER TABLE ask.descriptions ENABLE ALWAYS TRIGGER log_edit;

CREATE FUNCTION ask.trigger_stamp() RETURNS text LANGUAGE sql STABLE
    RETURN (
        SELECT string_agg(xmin::text, ' ' ORDER BY evtname) FROM pg_event_trigger
        WHERE evtname IN ('pgask_ddl', 'pgask_drop') AND evtenabled IN ('O', 'A')
            AND current_setting('event_triggers', true) IS DISTINCT FROM 'off'
        HAVING count(*) = 2
    );
COMMENT ON FUNCTION ask.trigger_stamp() IS 'Null unless both event triggers are on. Changes when either is altered.';

CREATE VIEW ask.pin_stamps AS
    SELECT p.key, p.sql, (
        SELECT concat_ws(' ', p.xmin, extract(epoch FROM p.pinned_at), s.xmin) FROM ask.index_state s
        WHERE NOT EXISTS (SELECT FROM ask.change_log)
    ) AS stamp
    FROM ask.pinned p;
COMMENT ON VIEW ask.pin_stamps IS 'Each pin with a stamp that changes with the pin, and with any logged DDL.';

CREATE FUNCTION ask.pin_stands(pin_key bytea, pin_stamp text) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    RETURN EXISTS (SELECT FROM ask.pin_stamps WHERE key = pin_key AND stamp = pin_stamp);
END
$$;
COMMENT ON FUNCTION ask.pin_stands IS 'Whether a pin still has this stamp. The proxy asks on the caller''s connection.';

-- Hidden columns

CREATE TABLE ask.hidden_patterns (
    pattern text COLLATE "C" PRIMARY KEY,
    hidden_by text NOT NULL DEFAULT session_user,
    hidden_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE ask.hidden_patterns IS 'The patterns of ask.hide. Read it through ask.hidden.';

CREATE TRIGGER log_edit AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON ask.hidden_patterns
    EXECUTE FUNCTION ask.log_edit('HIDE');
ALTER TABLE ask.hidden_patterns ENABLE ALWAYS TRIGGER log_edit;

CREATE FUNCTION ask.is_hidden(schema_name text, table_name text, column_name text) RETURNS boolean
    LANGUAGE sql STABLE PARALLEL SAFE
    RETURN EXISTS (
        SELECT FROM ask.hidden_patterns
        WHERE (schema_name || '.' || table_name || '.' || column_name) COLLATE "C" LIKE pattern
    );
COMMENT ON FUNCTION ask.is_hidden IS 'Whether a column matches a pattern of ask.hide.';

CREATE VIEW ask.user_columns AS
    SELECT n.nspname::text AS schema_name, c.relname::text AS table_name,
        n.nspname || '.' || c.relname || '.' || a.attname AS full_name
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE a.attnum > 0 AND NOT a.attisdropped AND c.relkind IN ('r', 'v', 'm', 'f', 'p') AND NOT c.relispartition
        AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'ask');
COMMENT ON VIEW ask.user_columns IS 'The names that the patterns of ask.hide are matched with.';

CREATE VIEW ask.hidden AS
    SELECT pattern, (SELECT count(*) FROM ask.user_columns WHERE full_name LIKE pattern) AS columns, hidden_by, hidden_at
    FROM ask.hidden_patterns;
COMMENT ON VIEW ask.hidden IS 'The patterns of ask.hide, and how many columns each matches now.';

CREATE FUNCTION ask.hide(pattern text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
DECLARE
    matched bigint;
BEGIN
    -- LIKE itself finds a dangling escape only when a name matches up to it, which could be in any later query.
    IF pattern IS NULL OR pattern !~ '^([^\\]|\\.)+$' OR length(pattern) > 500 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid pattern %L', left(pattern, 100)),
            DETAIL = 'A pattern has 1 to 500 characters, and does not end with the escape character.',
            HINT = 'Write a LIKE pattern on schema.table.column, such as ''%.password''.';
    END IF;
    -- A writer that tests ask.is_hidden now either commits before the purge, or sees the pattern.
    LOCK ask.column_index, ask.column_profiles, ask.descriptions IN SHARE ROW EXCLUSIVE MODE;
    INSERT INTO ask.hidden_patterns VALUES (hide.pattern) ON CONFLICT DO NOTHING;
    DELETE FROM ask.column_index WHERE schema_name || '.' || table_name || '.' || column_name LIKE pattern;
    DELETE FROM ask.column_profiles WHERE schema_name || '.' || table_name || '.' || column_name LIKE pattern;
    WITH found AS (SELECT * FROM ask.user_columns WHERE full_name LIKE pattern), purged AS (
        DELETE FROM ask.descriptions WHERE (schema_name, table_name) IN (
            SELECT schema_name, unnest(ARRAY[table_name, '']) FROM found
        )
    )
    SELECT count(*) INTO matched FROM found;
    IF matched = 0 THEN
        RAISE WARNING 'pattern % matches no column', quote_literal(pattern) USING
            DETAIL = 'It is kept, and hides the columns that match it later.',
            HINT = 'A pattern must match the whole of schema.table.column, without quotes and in the same case.';
    END IF;
    RETURN matched;
END
$$;
COMMENT ON FUNCTION ask.hide IS 'Keep the columns whose schema.table.column is LIKE the pattern from ASK, and count them.';

CREATE FUNCTION ask.unhide(pattern text) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    DELETE FROM ask.hidden_patterns h WHERE h.pattern = unhide.pattern;
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('pattern %L is not hidden', left(pattern, 100)),
            HINT = 'Give a pattern exactly as ask.hidden lists it.';
    END IF;
END
$$;
COMMENT ON FUNCTION ask.unhide IS 'Remove one pattern of ask.hide.';

-- Learning

-- In a database with the locale C, lower() by itself would know only ASCII.
DO $$
DECLARE
    folding name;
BEGIN
    FOREACH folding IN ARRAY '{pg_c_utf8,und-x-icu,C.utf8,default}'::name[] LOOP
        BEGIN
            EXECUTE format($sql$
                CREATE FUNCTION ask.question_key(question text) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE
                RETURN sha256(convert_to(lower(
                    rtrim(regexp_replace(btrim(regexp_replace(question, %L, ' ', 'g')), %L, '')) COLLATE %I
                ), 'UTF8'));
                SELECT ask.question_key('A');
            $sql$, E'[\\s\\u00a0\\u3000]+', E'[ .?!;\\u2026\\u3002\\uff01\\uff1f]+$', folding);
            RETURN;
        EXCEPTION WHEN undefined_object OR feature_not_supported THEN
            NULL;  -- Not in this version, build or encoding.
        END;
    END LOOP;
END
$$;
COMMENT ON FUNCTION ask.question_key IS 'Equal for questions that differ in letter case, spaces or closing punctuation.';

CREATE TABLE ask.lesson_store (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('verified', 'correction', 'example', 'pattern', 'anti-pattern', 'fix')),
    role_name text NOT NULL,
    search_path text[] NOT NULL,
    key bytea NOT NULL,
    question text NOT NULL,
    question_key bytea GENERATED ALWAYS AS (ask.question_key(question)) STORED,
    sources bytea[] NOT NULL DEFAULT '{}',
    hint text NOT NULL DEFAULT '',
    sql text NOT NULL DEFAULT '',
    error_class text NOT NULL DEFAULT '',
    note text NOT NULL DEFAULT '',
    outline jsonb,
    runs int NOT NULL DEFAULT 0,
    support float8 NOT NULL DEFAULT 0,
    against float8 NOT NULL DEFAULT 0,
    confidence float8 GENERATED ALWAYS AS (1 - (1 + against) / (2 + against + support + runs / (runs + 3.0))) STORED,
    broken text,
    taught_by text NOT NULL DEFAULT session_user,
    updated_at timestamptz NOT NULL DEFAULT now(),
    model text,
    UNIQUE (role_name, key)
);
DO $$
BEGIN
    EXECUTE format(
        'ALTER TABLE ask.lesson_store ADD embedding %s.vector(384), ALTER embedding SET STORAGE PLAIN',
        (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector'));
END
$$;
CREATE INDEX ON ask.lesson_store (question_key);
COMMENT ON TABLE ask.lesson_store IS 'All that was taught or learned. Read it through ask.verified, examples and lessons.';
COMMENT ON COLUMN ask.lesson_store.role_name IS 'The one role that it serves; empty for all.';
COMMENT ON COLUMN ask.lesson_store.sources IS 'The keys of the questions that it came from, for ask.forget.';
COMMENT ON COLUMN ask.lesson_store.runs IS 'Weak evidence. However much there is, it weighs less than one unit of support.';

CREATE VIEW ask.verified AS
    SELECT question, sql, search_path, broken, taught_by AS verified_by, updated_at AS verified_at
    FROM ask.lesson_store WHERE kind = 'verified';
COMMENT ON VIEW ask.verified IS 'What ask.verify has stored, with the error of any query that was found broken.';

CREATE VIEW ask.examples AS
    SELECT id, kind, role_name, search_path, question, hint, sql, confidence, confidence < 0.3 AS retired, broken, updated_at
    FROM ask.lesson_store WHERE kind IN ('correction', 'example');
COMMENT ON VIEW ask.examples IS 'From ASK GOOD, ASK BAD and imports. Delete a row to undo it.';

CREATE VIEW ask.lessons AS
    SELECT id, kind, role_name, question, sql, error_class, note, outline, runs, confidence, confidence < 0.3 AS retired,
        updated_at
    FROM ask.lesson_store WHERE kind IN ('pattern', 'anti-pattern', 'fix');
COMMENT ON VIEW ask.lessons IS 'What the trajectories add up to. Rows may be deleted.';

CREATE TABLE ask.trajectories (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recorded_at timestamptz NOT NULL DEFAULT now(),
    role_name text NOT NULL,
    question text NOT NULL,
    question_key bytea GENERATED ALWAYS AS (ask.question_key(question)) STORED,
    sql text NOT NULL,
    steps jsonb NOT NULL,
    lessons bigint[] NOT NULL
);
CREATE INDEX ON ask.trajectories (question_key);
COMMENT ON TABLE ask.trajectories IS 'How each new question was worked on, and which lessons went into its answer.';

CREATE TABLE ask.terms (
    term text NOT NULL,
    key bytea GENERATED ALWAYS AS (ask.question_key(term)) STORED PRIMARY KEY,
    meaning text NOT NULL,
    defined_by text NOT NULL DEFAULT session_user,
    defined_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE ask.terms IS 'The terms of ask.define. Read it through ask.glossary.';

CREATE VIEW ask.glossary AS SELECT term, meaning, defined_by, defined_at FROM ask.terms;
COMMENT ON VIEW ask.glossary IS 'The terms of ask.define.';

CREATE TABLE ask.query_logs (
    source text PRIMARY KEY,
    outlines jsonb NOT NULL,
    learned_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE ask.query_logs IS 'The column sets and joins that "pgask learn" found in each source. Rows may be deleted.';

CREATE TABLE ask.forgotten (key bytea PRIMARY KEY, forgotten_at timestamptz NOT NULL);
COMMENT ON TABLE ask.forgotten IS 'Keeps a proxy from writing what it still held when ask.forget ran. Kept for a day.';

CREATE FUNCTION ask.is_forgotten(question text, asked_at timestamptz) RETURNS boolean LANGUAGE sql STABLE
    RETURN EXISTS (SELECT FROM ask.forgotten WHERE key = ask.question_key(question) AND forgotten_at >= asked_at);
COMMENT ON FUNCTION ask.is_forgotten IS 'Whether ask.forget has been called for a question since it was asked.';

CREATE FUNCTION ask.require_text(what text, value text, longest int) RETURNS void
    LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    IF value IS NULL OR length(value) > longest OR ask.question_key(value) = ask.question_key('') THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid %s: it must have 1 to %s characters', what, longest);
    END IF;
END
$$;
COMMENT ON FUNCTION ask.require_text IS 'Raise the error for an argument that is empty or too long.';

-- The default of `schemas` is computed in the caller's own search path.
CREATE FUNCTION ask.verify(question text, sql text, schemas text[] DEFAULT current_schemas(false)) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
#variable_conflict use_column
BEGIN
    PERFORM ask.require_text('question', verify.question, 4000), ask.require_text('query', verify.sql, 50000);
    IF verify.sql !~* '^\s*((select|with|values|table)\M|[(]|--|/[*])' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'cannot verify a text that is not a query',
            HINT = 'Give the question first, and then one SELECT query.';
    END IF;
    INSERT INTO ask.lesson_store (kind, role_name, search_path, key, question, sql, support)
    VALUES (
        'verified', '', ARRAY(SELECT s FROM unnest(schemas) AS s WHERE s !~ '^pg_temp'),
        ask.question_key(verify.question), verify.question, verify.sql, 20
    )
    ON CONFLICT (role_name, key) DO UPDATE
    SET question = excluded.question, sql = excluded.sql, search_path = excluded.search_path, broken = NULL, model = NULL,
        taught_by = DEFAULT, updated_at = DEFAULT;
    DELETE FROM ask.pinned p WHERE ask.question_key(p.question) = ask.question_key(verify.question);
END
$$;
COMMENT ON FUNCTION ask.verify IS 'Have this query answer this question, for every role.';

CREATE FUNCTION ask.unverify(question text) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    DELETE FROM ask.lesson_store WHERE kind = 'verified' AND question_key = ask.question_key(unverify.question);
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('question %L is not verified', left(question, 100)),
            HINT = 'The view ask.verified lists those that are.';
    END IF;
END
$$;
COMMENT ON FUNCTION ask.unverify IS 'Undo ask.verify.';

CREATE FUNCTION ask.define(term text, meaning text) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
DECLARE
    pins bigint;
BEGIN
    PERFORM ask.require_text('term', term, 100), ask.require_text('meaning', meaning, 1000);
    INSERT INTO ask.terms (term, meaning) VALUES (btrim(define.term), define.meaning)
    ON CONFLICT (key) DO UPDATE
    SET term = excluded.term, meaning = excluded.meaning, defined_by = DEFAULT, defined_at = DEFAULT;
    SELECT count(*) INTO pins FROM ask.pinned WHERE strpos(lower(question), lower(btrim(term))) > 0;
    IF pins > 0 THEN
        RAISE NOTICE 'pinned questions that hold the term keep their SQL: %', pins USING
            HINT = 'Delete them from ask.pins to have them drafted with the definition.';
    END IF;
END
$$;
COMMENT ON FUNCTION ask.define IS 'Tell the model what a term means, whenever a question uses it.';

CREATE FUNCTION ask.undefine(term text) RETURNS void
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    DELETE FROM ask.terms WHERE key = ask.question_key(undefine.term);
    IF NOT FOUND THEN
        RAISE undefined_object USING
            MESSAGE = format('term %L is not defined', left(term, 100)),
            HINT = 'The view ask.glossary lists those that are.';
    END IF;
END
$$;
COMMENT ON FUNCTION ask.undefine IS 'Undo ask.define.';

CREATE FUNCTION ask.forget(question text) RETURNS bigint
    LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    AS $$
DECLARE
    wanted bytea := ask.question_key(question);
    erased bigint;
BEGIN
    PERFORM ask.require_text('question', question, 20000);
    -- A writer that tests ask.is_forgotten either commits before the purge, or sees the key.
    LOCK ask.forgotten IN ACCESS EXCLUSIVE MODE;
    INSERT INTO ask.forgotten VALUES (wanted, clock_timestamp())
    ON CONFLICT (key) DO UPDATE SET forgotten_at = excluded.forgotten_at;
    -- A follow-up is stored behind the questions that it follows, and its SQL holds their constants.
    UPDATE ask.history_log SET sql = NULL WHERE wanted = ANY (follows);
    WITH lessons AS (
            DELETE FROM ask.lesson_store l WHERE question_key = wanted OR wanted = ANY (sources)
                OR wanted IN (SELECT ask.question_key(turn) FROM string_to_table(l.question, '; ') AS turn)
            RETURNING 1
        ),
        trajectories AS (DELETE FROM ask.trajectories WHERE question_key = wanted RETURNING 1),
        pins AS (DELETE FROM ask.pinned p WHERE ask.question_key(p.question) = wanted RETURNING 1),
        history AS (
            UPDATE ask.history_log h SET question = '[forgotten]', sql = NULL WHERE ask.question_key(h.question) = wanted
            RETURNING 1
        )
    SELECT count(*) INTO erased
    FROM (TABLE lessons UNION ALL TABLE trajectories UNION ALL TABLE pins UNION ALL TABLE history) AS all_rows;
    RETURN erased;
END
$$;
COMMENT ON FUNCTION ask.forget IS 'Erase what came from a question, redact it in the history, and count those rows.';

-- Status

CREATE VIEW ask.stats AS
    SELECT totals.*, coalesce(stages.stage_ms, '{}') AS stage_ms
    FROM (
        SELECT coalesce(path, 'none') AS path, outcome, count(*) AS answers, sum(model_calls) AS model_calls,
            sum(tokens) AS tokens, sum(retries) AS retries, sum(explorer_steps) AS explorer_steps,
            round(avg(ms)::numeric, 1) AS mean_ms, round(max(ms)::numeric, 1) AS max_ms
        FROM ask.history_log GROUP BY 1, 2
    ) AS totals LEFT JOIN (
        SELECT path, outcome, jsonb_object_agg(stage, ms) AS stage_ms FROM (
            SELECT coalesce(path, 'none') AS path, outcome, key AS stage, round(avg(value::numeric), 1) AS ms
            FROM ask.history_log, jsonb_each_text(stage_ms) GROUP BY 1, 2, 3
        ) AS means GROUP BY 1, 2
    ) AS stages USING (path, outcome);
COMMENT ON VIEW ask.stats IS 'The history of all proxies by path and outcome, with the mean time of each stage that ran.';

CREATE FUNCTION ask.index_lag() RETURNS numeric LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
    RETURN (SELECT coalesce(round(extract(epoch FROM now() - min(logged_at)), 1), 0) FROM ask.change_log);
COMMENT ON FUNCTION ask.index_lag() IS 'The seconds since the oldest logged DDL that the index does not reflect.';

CREATE VIEW ask.status (name, value) AS
    VALUES
        ('version', ask.version()),
        ('embedding_model', (SELECT model FROM ask.index_state)),
        ('indexed_columns', (SELECT count(*)::text FROM ask.column_index)),
        ('indexed_texts', (SELECT count(*)::text FROM ask.text_index)),
        ('indexed_values', (SELECT count(*)::text FROM ask.value_index)),
        ('hidden_patterns', (SELECT count(*)::text FROM ask.hidden_patterns)),
        ('glossary_terms', (SELECT count(*)::text FROM ask.terms)),
        ('verified', (SELECT count(*)::text FROM ask.verified)),
        ('broken_verified', (SELECT count(broken)::text FROM ask.verified)),
        ('examples', (SELECT count(*)::text FROM ask.examples)),
        ('broken_examples', (SELECT count(broken)::text FROM ask.examples)),
        ('lessons', (SELECT count(*)::text FROM ask.lessons WHERE NOT retired)),
        ('trajectories', (SELECT count(*)::text FROM ask.trajectories)),
        ('indexed_at', (SELECT indexed_at::text FROM ask.index_state)),
        ('pending_ddl', (SELECT count(*)::text FROM ask.change_log)),
        ('index_lag_seconds', ask.index_lag()::text),
        ('ddl_detection', CASE WHEN ask.trigger_stamp() IS NULL THEN 'polling' ELSE 'triggers' END)
    UNION ALL
    SELECT name, value FROM ask.facts;
COMMENT ON VIEW ask.status IS 'The state of pgask in this database.';

CREATE DOMAIN ask.question AS text;
COMMENT ON DOMAIN ask.question IS 'The first argument of ask().';

CREATE FUNCTION ask.require_proxy() RETURNS text
    LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot answer ask(): the call did not go through the pgask proxy',
        HINT = 'Connect to the address that "pgask serve" listens on (port 6543 by default), '
            'and write SELECT * FROM ask(''your question'').';
END
$$;
COMMENT ON FUNCTION ask.require_proxy() IS 'Raise the error that says how to connect.';

-- Rights

CREATE FUNCTION ask.grant_service(role regrole) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT SET search_path = pg_catalog, pg_temp
    AS $$
BEGIN
    EXECUTE format(
        'GRANT SELECT, INSERT, UPDATE, DELETE ON ask.pinned, ask.history_log, ask.facts, ask.text_index, '
        'ask.column_index, ask.index_state, ask.change_log, ask.column_profiles, ask.value_index, ask.descriptions, '
        'ask.lesson_store, ask.trajectories, ask.terms, ask.query_logs, ask.forgotten, ask.spending TO %1$s; '
        'GRANT SELECT ON ask.pin_stamps, ask.hidden_patterns, ask.limits TO %1$s; '
        'GRANT EXECUTE ON FUNCTION ask.is_hidden, ask.is_forgotten, ask.verify, ask.define, ask.index_lag TO %1$s', role);
END
$$;
COMMENT ON FUNCTION ask.grant_service(regrole) IS 'Let a role be the service login of the proxy.';

-- Undo whatever ALTER DEFAULT PRIVILEGES has just handed out.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT 'PUBLIC'
        UNION
        SELECT acl.grantee::regrole::text FROM pg_default_acl, aclexplode(defaclacl) AS acl
        WHERE acl.grantee <> 0 AND pg_get_userbyid(defaclrole) = current_user AND acl.grantee <> defaclrole
    LOOP
        EXECUTE format(
            'REVOKE ALL ON SCHEMA ask FROM %1$s; REVOKE ALL ON ALL TABLES IN SCHEMA ask FROM %1$s; '
            'REVOKE ALL ON ALL SEQUENCES IN SCHEMA ask FROM %1$s; REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ask FROM %1$s',
            grantee);
    END LOOP;
END
$$;

GRANT USAGE ON SCHEMA ask TO PUBLIC;
GRANT SELECT ON ask.history TO PUBLIC;
-- None of these shows a row of ours.
GRANT EXECUTE ON FUNCTION
    ask.version, ask.to_vector, ask.cosine_distance, ask.trigger_stamp, ask.pin_stands, ask.require_proxy,
    ask.question_key TO PUBLIC;

-- pg_dump leaves out the rows of an extension's tables unless they are registered.
DO $$
DECLARE
    kept text;
BEGIN
    IF EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = 'ask'::regnamespace AND deptype = 'e'
    ) THEN
        FOREACH kept IN ARRAY ARRAY[
            'pinned', 'history_log', 'history_log_id_seq', 'facts', 'column_index', 'text_index', 'index_state',
            'descriptions', 'hidden_patterns', 'lesson_store', 'lesson_store_id_seq', 'trajectories',
            'trajectories_id_seq', 'terms', 'query_logs', 'limits'
        ] LOOP
            PERFORM pg_extension_config_dump('ask.' || kept, '');
        END LOOP;
    END IF;
END
$$;

-- Repeatable steps: each needs a right that the installing role may lack, so "pgask install" runs them every time.

DO $$
BEGIN
    IF to_regrole('ask_admin') IS NULL THEN
        BEGIN
            CREATE ROLE ask_admin NOLOGIN;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL;  -- An install in another database of this cluster was faster.
        END;
    END IF;
    IF NOT has_table_privilege('ask_admin', 'ask.status', 'SELECT') THEN
        GRANT SELECT ON ask.status, ask.stats, ask.history_log, ask.hidden, ask.verified, ask.glossary TO ask_admin;
        GRANT SELECT, DELETE ON ask.pins, ask.descriptions, ask.examples, ask.lessons, ask.trajectories, ask.query_logs,
            ask.spending TO ask_admin;
        GRANT SELECT, INSERT, UPDATE, DELETE ON ask.limits TO ask_admin;
        GRANT EXECUTE ON FUNCTION ask.hide, ask.unhide, ask.verify, ask.unverify, ask.define, ask.undefine, ask.forget,
            ask.index_lag TO ask_admin;
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'Role "ask_admin" could not be set up, so only the owner of schema "ask" can read ask.pins and '
        'ask.status. Run "pgask install" again as a superuser to add it.';
END
$$;

-- Event triggers

DO $$
DECLARE
    former_owner regrole := (SELECT nspowner FROM pg_namespace WHERE nspname = 'ask');
    object text;
BEGIN
    IF (SELECT count(*) FROM pg_event_trigger WHERE evtname IN ('pgask_ddl', 'pgask_drop')) = 2 THEN
        RETURN;
    END IF;
    DROP EVENT TRIGGER IF EXISTS pgask_ddl;
    DROP EVENT TRIGGER IF EXISTS pgask_drop;
    CREATE EVENT TRIGGER pgask_ddl ON ddl_command_end EXECUTE FUNCTION ask.log_ddl();
    CREATE EVENT TRIGGER pgask_drop ON sql_drop EXECUTE FUNCTION ask.log_ddl();
    -- Migration tools often run under session_replication_role = replica.
    ALTER EVENT TRIGGER pgask_ddl ENABLE ALWAYS;
    ALTER EVENT TRIGGER pgask_drop ENABLE ALWAYS;
    COMMENT ON EVENT TRIGGER pgask_ddl IS 'Tell pgask what was created or altered.';
    COMMENT ON EVENT TRIGGER pgask_drop IS 'Tell pgask what was dropped.';

    -- The triggers run in every role's DDL, so a weaker role must not stay able to change what they do.
    IF pg_get_userbyid(former_owner) <> current_user THEN
        FOR object IN
            VALUES ('SCHEMA ask'), ('DOMAIN ask.question')
            UNION ALL
            SELECT 'TABLE ' || oid::regclass FROM pg_class
            WHERE relnamespace = 'ask'::regnamespace AND relkind IN ('r', 'v')
            UNION ALL
            SELECT 'FUNCTION ' || oid::regprocedure FROM pg_proc WHERE pronamespace = 'ask'::regnamespace
        LOOP
            EXECUTE format('ALTER %s OWNER TO CURRENT_USER', object);
        END LOOP;
        PERFORM ask.grant_service(former_owner);  -- It may be the login that the proxy uses.
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'Event triggers could not be created without a superuser, so polling takes over: the proxy compares '
        'the catalog before each question. Run "pgask install" again as a superuser to add them.';
END
$$;

-- ask() without the proxy

-- One depends on schema ask through its body and the other through its argument, so both are dropped with it.
DO $$
BEGIN
    -- One more overload could capture the calls of a user's own function, or make them ambiguous.
    IF EXISTS (SELECT FROM pg_proc WHERE proname = 'ask') THEN
        RETURN;
    END IF;
    CREATE FUNCTION public.ask(question text) RETURNS text
        LANGUAGE sql VOLATILE RETURN ask.require_proxy();
    CREATE FUNCTION public.ask(question ask.question, VARIADIC arguments anycompatiblearray) RETURNS SETOF record
        LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp AS 'BEGIN PERFORM ask.require_proxy(); END';
    COMMENT ON FUNCTION public.ask(text) IS 'Answered by the pgask proxy. Called directly, it says how to connect.';
    COMMENT ON FUNCTION public.ask(ask.question, anycompatiblearray) IS
        'Answered by the pgask proxy. Called directly, it says how to connect.';
    GRANT EXECUTE ON FUNCTION public.ask(text), public.ask(ask.question, anycompatiblearray) TO PUBLIC;
EXCEPTION WHEN insufficient_privilege OR invalid_schema_name THEN
    RAISE WARNING 'Function ask() could not be created in schema "public", so a call that bypasses the proxy gets '
        '"function does not exist" instead of advice on how to connect. ASK through the proxy is not affected.';
END
$$;
