CREATE TABLE tabs (
    id TEXT PRIMARY KEY,
    label TEXT NOT NULL,
    record TEXT NOT NULL,
    picture TEXT,
    closed TEXT,
    is_cleaned_up INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX tabs_by_label ON tabs (label);
CREATE TABLE sends (
    id TEXT PRIMARY KEY,
    tab TEXT NOT NULL REFERENCES tabs,
    text TEXT NOT NULL,
    now INTEGER NOT NULL,
    is_masked INTEGER NOT NULL,
    unconfirmed TEXT
);
CREATE INDEX sends_by_tab ON sends (tab);
CREATE TABLE feed (
    number INTEGER PRIMARY KEY,
    tab TEXT NOT NULL REFERENCES tabs,
    key TEXT NOT NULL,
    entry TEXT NOT NULL,
    revision INTEGER NOT NULL,
    UNIQUE (tab, key)
);
CREATE INDEX feed_by_tab ON feed (tab);
CREATE INDEX feed_by_revision ON feed (tab, revision);
CREATE INDEX feed_usage ON feed (tab) WHERE entry ->> 'kind' = 'usage';
CREATE TABLE documents (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    owner TEXT NOT NULL,
    json TEXT NOT NULL
);
CREATE INDEX documents_by_kind ON documents (kind);
CREATE INDEX documents_by_owner ON documents (kind, owner);
