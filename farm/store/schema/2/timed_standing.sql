-- Among timed results, `selection_us` is from now on what farm.model.result.contest_us gives.
-- Earlier runs' headlines are chosen again in that way. Accepted baselines stay as they are.
UPDATE case_history SET selection_us = best.contest_us, result = best.id
FROM (
    SELECT adapter, op, case_name, run, id,
        min(min(max(coalesce(selection_us, median_us), median_us / 1.15), median_us * 1.15)) AS contest_us
    FROM results WHERE median_us IS NOT NULL GROUP BY adapter, op, case_name, run
) AS best
WHERE (best.adapter, best.op, best.case_name, best.run)
    = (case_history.adapter, case_history.op, case_history.case_name, case_history.run)
    AND case_history.standing = 4;

UPDATE case_latest SET result = case_history.result
FROM results JOIN case_history USING (adapter, op, case_name, run)
WHERE results.id = case_latest.result AND case_latest.standing = 4 AND case_history.standing = 4;
