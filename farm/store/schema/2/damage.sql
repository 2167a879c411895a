-- json_extract fails a whole statement on one damaged document. These columns are NULL there instead, and take no space.
ALTER TABLE jobs ADD COLUMN op TEXT AS (iif(json_valid(document), json_extract(document, '$.op'), NULL));
ALTER TABLE jobs ADD COLUMN case_name TEXT AS (iif(json_valid(document), json_extract(document, '$.case'), NULL));
-- What two times of one case on one adapter must share to be repeats of each other.
ALTER TABLE results ADD COLUMN method TEXT AS (
    iif(json_valid(document), json_extract(document, '$.kernel_hash', '$.case_hash', '$.cache', '$.timer'), NULL)
);

DROP INDEX jobs_pending_by_case;
CREATE INDEX jobs_pending_by_case ON jobs (adapter, case_name, op, run) WHERE done = 0;

DROP INDEX results_by_repeat;
CREATE INDEX results_by_repeat ON results (adapter, case_name, method, measured_at, run, median_us)
WHERE median_us IS NOT NULL;

DROP TRIGGER accepting_a_baseline_settles_a_slowdown;
CREATE TRIGGER accepting_a_baseline_settles_a_slowdown AFTER INSERT ON baselines
BEGIN
    DELETE FROM findings
    WHERE adapter = NEW.adapter AND op = NEW.op AND case_name = NEW.case_name
        AND iif(json_valid(document), json_extract(document, '$.kind'), NULL) = 'slower';
END;
