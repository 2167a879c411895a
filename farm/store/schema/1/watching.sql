-- Schedules, and the tables behind the metrics. Files apply in name order, and this one builds on verdicts.sql.

CREATE TABLE schedules (name TEXT PRIMARY KEY, document TEXT NOT NULL);

CREATE TABLE sweeps (
    sweep TEXT PRIMARY KEY,
    schedule TEXT NOT NULL REFERENCES schedules ON DELETE CASCADE,
    finished INTEGER NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX sweeps_by_schedule ON sweeps (schedule, finished);
CREATE UNIQUE INDEX sweeps_never_overlap ON sweeps (schedule) WHERE NOT finished;

-- What sweeps have found and not yet seen go away. A finding is announced when its row is added.
CREATE TABLE findings (
    schedule TEXT NOT NULL REFERENCES schedules ON DELETE CASCADE,
    adapter TEXT NOT NULL,
    op TEXT NOT NULL,
    case_name TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (adapter, op, case_name, schedule)
);

CREATE TRIGGER accepting_a_baseline_settles_a_slowdown AFTER INSERT ON baselines
BEGIN
    DELETE FROM findings
    WHERE adapter = NEW.adapter AND op = NEW.op AND case_name = NEW.case_name
        AND json_extract(document, '$.kind') = 'slower';
END;

CREATE TABLE announcements (
    sweep TEXT PRIMARY KEY,
    body TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    attempts INTEGER NOT NULL DEFAULT 0,
    attempt_at REAL NOT NULL DEFAULT 0
);

-- The tables below are kept by triggers, so that a scrape costs the same however long the history is.

CREATE TABLE job_totals (status TEXT PRIMARY KEY, count INTEGER NOT NULL);

CREATE TRIGGER count_job AFTER INSERT ON results
BEGIN
    INSERT INTO job_totals VALUES (NEW.status, 1) ON CONFLICT (status) DO UPDATE SET count = count + 1;
END;

-- Like the two after it, this table leaves out experiments.
CREATE TABLE measured_adapters (
    adapter TEXT PRIMARY KEY,
    first_at REAL NOT NULL,
    last_at REAL NOT NULL,
    document TEXT NOT NULL
);

-- The result that stands for a case on an adapter in one run: the one with the lowest (standing, selection_us).
CREATE TABLE case_history (
    adapter TEXT NOT NULL,
    op TEXT NOT NULL,
    case_name TEXT NOT NULL,
    run TEXT NOT NULL,
    -- 0 wrong, 1 timed, 2 right but not timed, 3 failed, 4 skipped. One wrong configuration makes the case wrong.
    standing INTEGER NOT NULL,
    selection_us REAL NOT NULL,
    result INTEGER NOT NULL,
    -- Until every configuration is in, the best so far would look like a slowdown.
    settled INTEGER NOT NULL,
    PRIMARY KEY (adapter, op, case_name, run)
) WITHOUT ROWID;

-- The settled row of case_history from the newest run.
CREATE TABLE case_latest (
    adapter TEXT NOT NULL,
    op TEXT NOT NULL,
    case_name TEXT NOT NULL,
    run_created_at REAL NOT NULL,
    standing INTEGER NOT NULL,
    result INTEGER NOT NULL,
    -- When its output turned wrong. Only a right output clears this; a crash in between does not.
    wrong_since REAL,
    PRIMARY KEY (adapter, op, case_name)
) WITHOUT ROWID;

CREATE INDEX baselines_by_card ON baselines (card, op, case_name, id);

CREATE INDEX jobs_pending_by_case ON jobs (
    adapter, json_extract(document, '$.case'), json_extract(document, '$.op'), run
) WHERE done = 0;

CREATE TRIGGER publish_result AFTER INSERT ON results
WHEN (SELECT NOT experiment AND kind = 'measure' FROM runs WHERE run = NEW.run)
BEGIN
    INSERT INTO measured_adapters
    VALUES (NEW.adapter, NEW.measured_at, NEW.measured_at, json_extract(NEW.document, '$.adapter'))
    ON CONFLICT (adapter) DO UPDATE
    SET first_at = min(first_at, excluded.first_at),
        last_at = max(last_at, excluded.last_at),
        document = iif(excluded.last_at >= last_at, excluded.document, document);

    INSERT INTO case_history
    VALUES (
        NEW.adapter, NEW.op, NEW.case_name, NEW.run,
        CASE NEW.status WHEN 'wrong' THEN 0 WHEN 'ok' THEN 1 + (NEW.median_us IS NULL) WHEN 'skipped' THEN 4 ELSE 3 END,
        coalesce(NEW.selection_us, 9e999), NEW.id, 0
    )
    ON CONFLICT (adapter, op, case_name, run) DO UPDATE
    SET standing = excluded.standing, selection_us = excluded.selection_us, result = excluded.result
    WHERE (excluded.standing, excluded.selection_us) < (standing, selection_us);

    -- The unary + drops a column's affinity, which would keep the index's expressions from being used.
    UPDATE case_history
    SET settled = standing = 0 OR NOT EXISTS (
        SELECT 1 FROM jobs INDEXED BY jobs_pending_by_case
        WHERE done = 0 AND jobs.adapter = NEW.adapter AND json_extract(document, '$.case') = +NEW.case_name
            AND json_extract(document, '$.op') = +NEW.op AND jobs.run = NEW.run
    )
    WHERE adapter = NEW.adapter AND op = NEW.op AND case_name = NEW.case_name AND run = NEW.run;

    INSERT INTO case_latest
    SELECT adapter, op, case_name, created_at, standing, result, iif(standing = 0, NEW.measured_at, NULL)
    FROM case_history JOIN runs USING (run)
    WHERE adapter = NEW.adapter AND op = NEW.op AND case_name = NEW.case_name AND run = NEW.run AND settled
    ON CONFLICT (adapter, op, case_name) DO UPDATE
    SET run_created_at = excluded.run_created_at,
        standing = excluded.standing,
        result = excluded.result,
        wrong_since = iif(excluded.standing IN (1, 2), NULL, coalesce(wrong_since, excluded.wrong_since))
    -- A passed --check-only says nothing about speed, so it leaves a time in place.
    WHERE excluded.run_created_at >= run_created_at AND NOT (excluded.standing = 2 AND standing = 1);
END;
