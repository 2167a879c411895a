-- A result's place in the order that farm.model.result.standing defines, so that no trigger has a rule of its own.
-- Results stored before this format have none; what was derived from them is brought into that order here.
ALTER TABLE results ADD COLUMN standing INTEGER;

UPDATE case_history SET standing = CASE standing WHEN 0 THEN 0 WHEN 1 THEN 4 WHEN 2 THEN 5 WHEN 3 THEN 3 ELSE 6 END;
UPDATE case_latest SET standing = CASE standing WHEN 0 THEN 0 WHEN 1 THEN 4 WHEN 2 THEN 5 WHEN 3 THEN 3 ELSE 6 END;

-- A crash, a timeout or an error in one configuration now outranks the times of the others.
UPDATE case_history SET standing = failure.standing, selection_us = 9e999, result = failure.id, settled = 1
FROM (
    SELECT adapter, op, case_name, run, id, min(CASE status WHEN 'crashed' THEN 1 WHEN 'timeout' THEN 2 ELSE 3 END) AS standing
    FROM results WHERE status IN ('crashed', 'timeout', 'error') GROUP BY adapter, op, case_name, run
) AS failure
WHERE (failure.adapter, failure.op, failure.case_name, failure.run)
    = (case_history.adapter, case_history.op, case_history.case_name, case_history.run)
    AND case_history.standing > 0;

UPDATE case_latest SET run_created_at = newest.created_at, standing = newest.standing, result = newest.result
FROM (
    SELECT adapter, op, case_name, standing, result, max(created_at) AS created_at
    FROM case_history JOIN runs USING (run) WHERE settled GROUP BY adapter, op, case_name
) AS newest
WHERE (newest.adapter, newest.op, newest.case_name) = (case_latest.adapter, case_latest.op, case_latest.case_name)
    AND newest.standing BETWEEN 1 AND 3;

DROP TRIGGER publish_result;

-- Standings: 0 is wrong, 1 to 3 are the other failures, 4 is timed, 5 is right but not timed, and 6 is skipped.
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
    VALUES (NEW.adapter, NEW.op, NEW.case_name, NEW.run, NEW.standing, coalesce(NEW.selection_us, 9e999), NEW.id, 0)
    ON CONFLICT (adapter, op, case_name, run) DO UPDATE
    SET standing = excluded.standing, selection_us = excluded.selection_us, result = excluded.result
    WHERE (excluded.standing, excluded.selection_us) < (standing, selection_us);

    UPDATE case_history
    SET settled = standing < 4 OR NOT EXISTS (
        SELECT 1 FROM jobs INDEXED BY jobs_pending_by_case
        WHERE done = 0 AND jobs.adapter = NEW.adapter AND jobs.case_name = NEW.case_name
            AND jobs.op = NEW.op AND jobs.run = NEW.run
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
        wrong_since = iif(excluded.standing IN (4, 5), NULL, coalesce(wrong_since, excluded.wrong_since))
    -- A passed --check-only says nothing about speed, so it leaves a time in place.
    WHERE excluded.run_created_at >= run_created_at AND NOT (excluded.standing = 5 AND standing = 4);
END;
