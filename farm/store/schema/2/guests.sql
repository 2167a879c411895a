-- Secrets and keys are kept as SHA-256 hashes, so a backup lets nobody in.
CREATE TABLE invitations (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL,
    expires_at REAL NOT NULL,
    revoked INTEGER NOT NULL,
    max_guests INTEGER NOT NULL
);

-- A browser proves which guest it is with a key that it made and keeps.
CREATE TABLE guests (
    id TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    invitation TEXT NOT NULL REFERENCES invitations,
    trusted INTEGER NOT NULL,
    joined_at REAL NOT NULL
);
