-- The index holds words and no text. Its rowid is the entry's number.
CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 0'
);
-- These entries have been added, changed or deleted since the index last saw them.
CREATE TABLE unindexed (number INTEGER PRIMARY KEY);
INSERT INTO unindexed SELECT number FROM feed;
CREATE TRIGGER feed_added AFTER INSERT ON feed BEGIN
    INSERT INTO unindexed VALUES (new.number) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER feed_changed AFTER UPDATE OF entry ON feed BEGIN
    INSERT INTO unindexed VALUES (new.number) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER feed_deleted AFTER DELETE ON feed BEGIN
    INSERT INTO unindexed VALUES (old.number) ON CONFLICT DO NOTHING;
END;
-- A workspace can now push to an origin that is a folder, so this notice no longer holds.
UPDATE tabs SET record = json_remove(record, stale.fullkey)
FROM (
    SELECT tabs.id, fullkey FROM tabs, json_each(record, '$.notices')
    WHERE value LIKE '{"text":"origin: it is a folder, and so read-only here.%'
) AS stale
WHERE stale.id = tabs.id;
