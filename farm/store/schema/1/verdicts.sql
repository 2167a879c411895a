-- Rows are only ever added. The newest for an adapter and case is its baseline; the others are its history.
CREATE TABLE baselines (
    id INTEGER PRIMARY KEY,
    adapter TEXT NOT NULL,
    -- A new driver has no baseline of its own, and inherits by these three.
    card TEXT NOT NULL,
    backend TEXT NOT NULL,
    vendor TEXT NOT NULL,
    op TEXT NOT NULL,
    case_name TEXT NOT NULL,
    result INTEGER NOT NULL REFERENCES results,
    accepted_at REAL NOT NULL,
    note TEXT NOT NULL
);
CREATE INDEX baselines_by_series ON baselines (adapter, op, case_name, id);

CREATE VIEW current_baselines AS
SELECT * FROM baselines WHERE id IN (SELECT max(id) FROM baselines GROUP BY adapter, op, case_name);

-- Finds the earlier times of the very same measurement without reading a document. repeats.py spells the
-- expression in the same way, or SQLite would not use the index.
CREATE INDEX results_by_repeat ON results (
    adapter,
    case_name,
    json_extract(document, '$.kernel_hash', '$.case_hash', '$.cache', '$.timer'),
    measured_at,
    run,
    median_us
) WHERE median_us IS NOT NULL;
