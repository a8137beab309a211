CREATE TABLE jobs (
    seq              INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of launch, also across a clearing
    id               TEXT NOT NULL UNIQUE,
    project          TEXT NOT NULL,
    name             TEXT NOT NULL,
    script           TEXT NOT NULL,        -- empty for a free command
    command          TEXT NOT NULL,        -- as shown: secrets are masked
    cwd              TEXT NOT NULL,
    fingerprint      TEXT NOT NULL,        -- of the words, folder and env: equal for twins
    queue            TEXT NOT NULL,
    spec             TEXT NOT NULL,        -- JSON, for restarts; never shown
    boot_id          TEXT NOT NULL,
    keeper_pid       INTEGER NOT NULL,
    keeper_mark      TEXT NOT NULL,
    created_at       REAL NOT NULL,
    status           TEXT NOT NULL CHECK (status IN
        ('queued', 'running', 'completed', 'failed', 'killed', 'timed_out', 'error', 'skipped', 'lost')),
    active           INTEGER NOT NULL,     -- not ended, or processes may remain: its folder knows more
    pid              INTEGER,
    mark             TEXT,
    started_at       REAL,
    finished_at      REAL,
    duration_seconds REAL,
    exit_code        INTEGER,
    signal           TEXT,
    reason           TEXT,
    peak_memory_mb   INTEGER
) STRICT;

-- Every index ends in seq, so each gives its rows newest first.
CREATE INDEX jobs_by_project ON jobs (project);
CREATE INDEX jobs_by_name ON jobs (project, name);
CREATE INDEX jobs_by_status ON jobs (status, project);
CREATE INDEX active_jobs ON jobs (project, name) WHERE active;

CREATE TRIGGER only_forward BEFORE UPDATE OF status ON jobs
WHEN new.status != old.status AND (old.status NOT IN ('queued', 'running') OR new.status = 'queued')
BEGIN
    SELECT RAISE(ABORT, 'a job only moves from queued, to running, to one ending');
END;

-- Totals, so that a listing need not count the table.
CREATE TABLE tally (
    status  TEXT NOT NULL,
    project TEXT NOT NULL,
    script  TEXT NOT NULL,
    jobs    INTEGER NOT NULL,
    PRIMARY KEY (status, project, script)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_added AFTER INSERT ON jobs
BEGIN
    INSERT INTO tally VALUES (new.status, new.project, new.script, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;

CREATE TRIGGER count_moved AFTER UPDATE OF status ON jobs WHEN new.status != old.status
BEGIN
    UPDATE tally SET jobs = jobs - 1 WHERE (status, project, script) = (old.status, old.project, old.script);
    INSERT INTO tally VALUES (new.status, new.project, new.script, 1) ON CONFLICT DO UPDATE SET jobs = jobs + 1;
END;

-- Jobs whose rows are gone and whose folders may not be yet.
CREATE TABLE trash (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_removed AFTER DELETE ON jobs
BEGIN
    UPDATE tally SET jobs = jobs - 1 WHERE (status, project, script) = (old.status, old.project, old.script);
    INSERT OR IGNORE INTO trash VALUES (old.id);
END;
