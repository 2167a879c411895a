-- The latest verified result of a `tune` job. An adapter's id includes its driver.
CREATE TABLE winners (
    adapter TEXT NOT NULL,
    case_hash TEXT NOT NULL,
    source_hash TEXT NOT NULL,
    result INTEGER NOT NULL REFERENCES results,
    PRIMARY KEY (adapter, case_hash, source_hash)
);

CREATE TRIGGER keep_winner AFTER INSERT ON results
WHEN NEW.status = 'ok' AND (SELECT kind FROM runs WHERE run = NEW.run) = 'tune'
BEGIN
    INSERT OR REPLACE INTO winners VALUES (
        NEW.adapter, json_extract(NEW.document, '$.case_hash'), json_extract(NEW.document, '$.source_hash'), NEW.id
    );
END;
