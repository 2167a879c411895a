-- The adapters that a head has been offered, and how each was when last heard of.
CREATE TABLE fleet (adapter TEXT PRIMARY KEY, host TEXT NOT NULL, document TEXT NOT NULL);

-- The process that works on a run, or did so last. A head takes its own runs up again when it restarts.
CREATE TABLE claims (
    run TEXT PRIMARY KEY REFERENCES runs,
    pid INTEGER NOT NULL,
    started_at REAL NOT NULL,
    by_head INTEGER NOT NULL
);
