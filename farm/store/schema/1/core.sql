CREATE TABLE runs (
    run TEXT PRIMARY KEY,
    created_at REAL NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    schedule TEXT,
    experiment INTEGER NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX runs_by_time ON runs (created_at);

-- Cases and operator folders, named by the hash of their content.
CREATE TABLE blobs (hash TEXT PRIMARY KEY, content BLOB NOT NULL);

-- `done` is set in the transaction that stores the job's results, so none is lost or doubled.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs,
    adapter TEXT NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,
    document TEXT NOT NULL
);
CREATE INDEX jobs_by_run ON jobs (run, done);

CREATE TABLE run_adapters (
    run TEXT NOT NULL REFERENCES runs,
    adapter TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (run, adapter)
);

-- `document` is the result without its raw samples; the other columns repeat what queries filter on.
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs,
    job INTEGER NOT NULL REFERENCES jobs,
    adapter TEXT NOT NULL,
    card TEXT NOT NULL,
    op TEXT NOT NULL,
    case_name TEXT NOT NULL,
    status TEXT NOT NULL,
    median_us REAL,
    selection_us REAL,
    measured_at REAL NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX results_by_run ON results (run, status);
CREATE INDEX results_by_series ON results (card, op, case_name, measured_at);

CREATE TABLE samples (result INTEGER PRIMARY KEY REFERENCES results, document TEXT NOT NULL);
