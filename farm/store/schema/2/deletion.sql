-- Without these, checking the references to each deleted row would read a whole table.
CREATE INDEX results_by_job ON results (job);
CREATE INDEX baselines_by_result ON baselines (result);
CREATE INDEX winners_by_result ON winners (result);

-- One row. New jobs get higher ids than this.
CREATE TABLE last_deleted_job (id INTEGER NOT NULL);
INSERT INTO last_deleted_job VALUES (0);
