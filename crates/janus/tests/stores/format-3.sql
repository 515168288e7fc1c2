-- A store of format 3, which janus migrated from the one of format 2. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        owner TEXT NOT NULL,
        json TEXT NOT NULL
    );
INSERT INTO documents VALUES(1,'message','3c3e09abcc6b51a4','{"from":"the user","to":"far","sender":null,"recipient":"3c3e09abcc6b51a4","text":"a note for far","at":"2027-01-01T05:52:19.387170094Z","held":null,"is_read":false}');
INSERT INTO documents VALUES(2,'schedule','','{"name":"nightly","tab":"3c3e09abcc6b51a4","when":{"every_at":{"weekday":null,"time":"02:00:00"}},"text":"make check","project":"/scratch/laptop/proj","made":"2027-01-01T05:52:19.393232697Z","next":"2027-01-02T02:00:00Z","last":null}');
INSERT INTO documents VALUES(3,'database','','{"name":"notes","project":"/scratch/laptop/proj"}');
INSERT INTO documents VALUES(4,'monitor','reviewer','{"id":"e17b68f659ccf260","persona":"reviewer","instructions":"You watch coding agents at work, as a senior colleague would. Speak up only when it would save real time or\nprevent a wrong result: an agent that repeats a failing step, weakens or deletes a test to make it pass, drifts\nfrom what it was asked, or says that it is done when the output shows otherwise. Name the tab and the evidence,\nin at most three sentences.\n","project":"/scratch/laptop/proj","tabs":[["3c3e09abcc6b51a4",2]]}');
CREATE TABLE feed (
        number INTEGER PRIMARY KEY,
        tab TEXT NOT NULL REFERENCES tabs,
        key TEXT NOT NULL,
        entry TEXT NOT NULL,
        revision INTEGER NOT NULL,
        UNIQUE (tab, key)
    );
INSERT INTO feed VALUES(1,'b02466f15735ec7d','c0b7543b-24b8-4807-8569-a460308393c4:51e5599c-3cd7-41a7-88f6-2b0248287c30','{"kind":"prompt","text":"say hello"}',1);
INSERT INTO feed VALUES(2,'b02466f15735ec7d','c0b7543b-24b8-4807-8569-a460308393c4:55163da9-14f7-4c05-af47-965712f42597','{"kind":"reply","text":"hello"}',2);
INSERT INTO feed VALUES(3,'b02466f15735ec7d','c0b7543b-24b8-4807-8569-a460308393c4:msg_00000000000000000000:usage','{"kind":"usage","input":100,"output":20}',3);
INSERT INTO feed VALUES(4,'3c3e09abcc6b51a4','hub:4407029774547163','{"kind":"message","from":"the user","text":"a note for far"}',1);
INSERT INTO feed VALUES(5,'3c3e09abcc6b51a4','hub:2324025653692232','{"kind":"tool","name":"db","input":"{\"action\":\"create\",\"name\":\"notes\"}","output":"Created notes."}',2);
CREATE TABLE sends (
        id TEXT PRIMARY KEY,
        tab TEXT NOT NULL REFERENCES tabs,
        text TEXT NOT NULL,
        now INTEGER NOT NULL,
        is_masked INTEGER NOT NULL,
        unconfirmed TEXT
    );
INSERT INTO sends VALUES('cd6e21ca6fb235f0','b02466f15735ec7d','for later',0,0,NULL);
CREATE TABLE tabs (
        id TEXT PRIMARY KEY,
        label TEXT NOT NULL,
        record TEXT NOT NULL,
        picture TEXT,
        is_cleaned_up INTEGER NOT NULL DEFAULT 0
    , closed_at INTEGER, rescue TEXT, feed_bytes INTEGER NOT NULL DEFAULT 0);
INSERT INTO tabs VALUES('b02466f15735ec7d','lead','{"id":"b02466f15735ec7d","label":"lead","created":"2027-01-01T05:52:17.544138735Z","kind":{"harness":{"name":"claude","invocation":{"command":[],"args":["--permission-mode","manual"],"habits":{"resume":[],"working":null,"waiting":null}},"extra_args":[],"model":null,"effort":null,"allow_all":false}},"phase":{"ended":"asleep"},"placement":{"host":"0000000000000000","address":null,"linger_seconds":604800,"workspace":null,"is_requested":false,"clone":null,"cwd":"/scratch/laptop/proj"},"project":"/scratch/laptop/proj","main_worktree":null,"team":null,"role":null,"unattended":0,"acp_session":null,"variables":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:33681","PATH":"/scratch/laptop/.tools:/usr/bin:/bin","SHELL":"/bin/bash"},"credentials":["ANTHROPIC_AUTH_TOKEN"],"conversation":"c0b7543b-24b8-4807-8569-a460308393c4","bookmark":{"conversation":"c0b7543b-24b8-4807-8569-a460308393c4","position":161101,"notice":0,"model":"claude-opus-5-6","gauges":{"context_used":null,"context_window":null,"cost_usd":null,"limits":null,"title":null}},"tokens":{"input":100,"output":20},"notices":[],"known":{"state":"asleep","since":"2027-01-01T05:52:20.506115497Z","unread":true},"recording":"20270101-lead-b02466f1","closure":null,"disposal":"rescue","forwards":{},"notice_marks":{},"tree":{"branch":null,"changes":null},"is_dozing":false,"called_for":null}','{"size":{"columns":120,"rows":40},"sequences":"\u001b[?2026h\u001b[<99u\u001b[?1049l\u001b7\u001b[r\u001b8\u001b[0m\u001b]8;;\u001b\\\u001b[4l\u001b[?7h\u001b[?25h\u001b[?1l\u001b[?1000l\u001b[?1002l\u001b[?1003l\u001b[?1004l\u001b[?1005l\u001b[?1006l\u001b[?2004l\u001b>\u001b[0 q\u001b[>4m\u001b[<99u\u001b[=0u\u001b[?6l\u001b[r\u001b[4l\u001b[?7h\u001b[0m\u001b]8;;\u001b\\\u001b[2H\u001b[J\u001b[H\u001b[2K\u001b[1;1H\u001b[0m\u001b]8;;\u001b\\\u001b[?1049h\u001b[?6l\u001b[r\u001b[4l\u001b[?7h\u001b[0m\u001b]8;;\u001b\\\u001b[2H\u001b[J\u001b[H\u001b[2K\u001b[2;1H\u001b[0;38;2;215;119;87m ▐\u001b[0;38;2;215;119;87;48;2;0;0;0m▛███▛█\u001b[0m   \u001b[0;1mClaude Code\u001b[0m \u001b[0;38;2;168;168;168mv2.1.358\u001b[0m\u001b[3;1H\u001b[0;38;2;215;119;87m▝▜\u001b[0;38;2;215;119;87;48;2;0;0;0m█████\u001b[0;38;2;215;119;87m█▀\u001b[0m  \u001b[0;38;2;168;168;168mOpus 5.6 · API Usage Billing\u001b[0m\u001b[4;1H\u001b[0;38;2;215;119;87m ▝▝   ▝▝ \u001b[0m  \u001b[0;38;2;168;168;168m~/proj\u001b[0m\u001b[7;1H\u001b[0;38;2;168;168;168;48;2;50;50;50m❯ \u001b[0;38;2;255;255;255;48;2;50;50;50msay hello\u001b[0;48;2;50;50;50m                                                                                                             \u001b[0m\u001b[9;1H\u001b[0;38;2;255;255;255m●\u001b[0m hello\u001b[11;1H\u001b[0;38;2;168;168;168m✻\u001b[0m \u001b[0;38;2;168;168;168mWorked for 0s · done 5:52 AM\u001b[0m\u001b[36;1H                                                                                                    \u001b[0;38;2;168;168;168m◐ medium · /effort\u001b[0m\u001b[37;1H\u001b[0;38;2;136;136;136m────────────────────────────────────────────────────────────────────────────────────────────────────────────────────────\u001b[0m\u001b[38;1H❯ \u001b[0;7m \u001b[0m\u001b[39;1H\u001b[0;38;2;136;136;136m────────────────────────────────────────────────────────────────────────────────────────────────────────────────────────\u001b[0m\u001b[40;1H  \u001b[0;38;2;168;168;168m⏸ manual mode on · ? for shortcuts · ← for agents\u001b[0m\u001b[1;1H\u001b[0m\u001b]8;;\u001b\\\u001b7\u001b[?6l\u001b[r\u001b[4l\u001b[?7h\u001b[0m\u001b]8;;\u001b\\\u001b[38;3H\u001b[0m\u001b]8;;\u001b\\\u001b[?25l\u001b[?1003h\u001b[?1004h\u001b[?1006h\u001b[?2004h\u001b[>4;2m\u001b[>5u\u001b]2;Claude Code\u0007\u001b[?2026l","folder":"/scratch/laptop/proj"}',0,NULL,NULL,0);
INSERT INTO tabs VALUES('3c3e09abcc6b51a4','far','{"id":"3c3e09abcc6b51a4","label":"far","created":"2027-01-01T05:52:17.557751507Z","kind":"shell","phase":{"ended":"asleep"},"placement":{"host":"297b367e1084a536","address":"devbox","linger_seconds":604800,"workspace":"bd5063489764b349","is_requested":true,"clone":{"path":"/scratch/devbox/.janus/workspaces/far-bd506348","source":"/scratch/devbox","commit":"47366d0787fc399227c8554dc6318a38c01f3e02","origin":"/scratch/origin.git","rescue_prefix":"refs/janus/rescue/far-bd506348/","is_isolated":true,"is_offline":false},"cwd":"/scratch/devbox/.janus/workspaces/far-bd506348"},"project":"/scratch/laptop/proj","main_worktree":null,"team":null,"role":null,"unattended":0,"acp_session":null,"variables":{"PATH":"/scratch/laptop/.tools:/usr/bin:/bin","SHELL":"/bin/bash"},"credentials":[],"conversation":null,"bookmark":{"conversation":null,"position":0,"notice":0,"model":null,"gauges":{"context_used":null,"context_window":null,"cost_usd":null,"limits":null,"title":null}},"tokens":null,"notices":[{"text":"github token: none configured on either machine, so none was injected for git push or gh"},{"text":"origin: it is a folder, and so read-only here. Use `janus fetch`, or add it to allow.write"}],"known":{"state":"asleep","since":"2027-01-01T05:52:23.564108515Z","unread":true},"recording":"20270101-far-3c3e09ab","closure":null,"disposal":"rescue","forwards":{},"notice_marks":{},"tree":{"branch":null,"changes":null},"is_dozing":false,"called_for":null}','{"size":{"columns":100,"rows":30},"sequences":"\u001b[?2026h\u001b[<99u\u001b[?1049l\u001b7\u001b[r\u001b8\u001b[0m\u001b]8;;\u001b\\\u001b[4l\u001b[?7h\u001b[?25h\u001b[?1l\u001b[?1000l\u001b[?1002l\u001b[?1003l\u001b[?1004l\u001b[?1005l\u001b[?1006l\u001b[?2004l\u001b>\u001b[0 q\u001b[>4m\u001b[<99u\u001b[=0u\u001b[?6l\u001b[r\u001b[4l\u001b[?7h\u001b[0m\u001b]8;;\u001b\\\u001b[2H\u001b[J\u001b[H\u001b[2K\u001b[1;1H\u001b[0;2mworkspace: a clone of /scratch/devbox at 47366d0787\u001b[0m\u001b[2;1H\u001b[0;2mgithub token: none configured on either machine, so none was injected for git push or gh\u001b[0m\u001b[3;1H\u001b[0;2morigin: it is a folder, and so read-only here. Use `janus fetch`, or add it to allow.write\u001b[0m\u001b[4;1H$ echo last words\u001b[5;1Hlast words\u001b[6;1H$ echo after-$((1))\u001b[7;1Hafter-1\u001b[8;1H$ echo typed-$((2))\u001b[9;1Htyped-2\u001b[10;1H$\u001b[1;1H\u001b[0m\u001b]8;;\u001b\\\u001b7\u001b[?6l\u001b[r\u001b[4l\u001b[?7h\u001b[0m\u001b]8;;\u001b\\\u001b[10;3H\u001b[0m\u001b]8;;\u001b\\\u001b[?2004h\u001b[?2026l","folder":"/scratch/devbox/.janus/workspaces/far-bd506348"}',0,NULL,NULL,0);
INSERT INTO tabs VALUES('0e909fd1bfe281eb','gone','{"id":"0e909fd1bfe281eb","created":"2027-01-01T05:52:17.573180851Z","project":"/scratch/laptop/proj","team":null,"role":null,"unattended":0,"acp_session":null,"variables":{"PATH":"/scratch/laptop/.tools:/usr/bin:/bin","SHELL":"/bin/bash"},"credentials":[],"conversation":null,"bookmark":{"conversation":null,"position":0,"notice":0,"model":null},"tokens":null,"known":{"state":"idle","since":"2027-01-01T05:52:18.790302254Z","unread":true},"label":"gone","recording":"20270101-gone-0e909fd1","placement":{"host":"0000000000000000","address":null,"workspace":"6a59200905838606","clone":{"path":"/scratch/laptop/.janus/workspaces/gone-6a592009","source":"/scratch/laptop/proj","commit":"47366d0787fc399227c8554dc6318a38c01f3e02","origin":"/scratch/origin.git","rescue_prefix":"refs/janus/rescue/gone-6a592009/","is_isolated":true,"is_offline":false},"cwd":"/scratch/laptop/.janus/workspaces/gone-6a592009","linger_seconds":604800,"is_requested":true},"kind":"shell","notices":[{"text":"origin: it is a folder, and so read-only here. Use `janus fetch`, or add it to allow.write"}],"phase":"closed","closure":{"at":"2027-01-01T05:52:18.797052295Z","failure":null,"has_run":true,"notes":[],"work":{"state":"rescued","source":"/scratch/laptop/proj","refs":["refs/janus/rescue/gone-6a592009/work"],"ignored_files":null,"kept":null},"is_hidden":false}}',NULL,1,1798782738797,'gone-6a592009',0);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','words','words',0,'CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '''', contentless_delete = 1, tokenize = ''unicode61 remove_diacritics 0''
)');
CREATE TABLE IF NOT EXISTS 'words_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO words_data VALUES(1,X'0410');
INSERT INTO words_data VALUES(10,X'00000000ff00000101010100010101010101000004');
INSERT INTO words_data VALUES(137438953473,X'0000007902306104020402056374696f6e050203010663726561746505020407016405020701026462050202010366617204020702026f72040206010568656c6c6f01020301020201046e616d6505020502036f7465040205050173050406040103736179010202010374686504020201047573657204020304060a0b060708070d0908070808');
CREATE TABLE IF NOT EXISTS 'words_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO words_idx VALUES(1,X'',2);
CREATE TABLE IF NOT EXISTS 'words_docsize'(id INTEGER PRIMARY KEY, sz BLOB, origin INTEGER);
INSERT INTO words_docsize VALUES(1,X'02',1);
INSERT INTO words_docsize VALUES(2,X'01',1);
INSERT INTO words_docsize VALUES(4,X'06',1);
INSERT INTO words_docsize VALUES(5,X'07',1);
CREATE TABLE IF NOT EXISTS 'words_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO words_config VALUES('version',4);
CREATE TABLE unindexed (number INTEGER PRIMARY KEY);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('documents',4);
CREATE INDEX tabs_by_label ON tabs (label);
CREATE INDEX sends_by_tab ON sends (tab);
CREATE INDEX feed_by_tab ON feed (tab);
CREATE INDEX feed_by_revision ON feed (tab, revision);
CREATE INDEX feed_usage ON feed (tab) WHERE entry ->> 'kind' = 'usage';
CREATE INDEX documents_by_kind ON documents (kind);
CREATE INDEX documents_by_owner ON documents (kind, owner);
CREATE INDEX tabs_by_closing ON tabs (closed_at, is_cleaned_up, rescue, feed_bytes, id);
CREATE INDEX tabs_by_rescue ON tabs (rescue) WHERE rescue IS NOT NULL;
CREATE TRIGGER feed_added AFTER INSERT ON feed BEGIN
    INSERT INTO unindexed VALUES (new.number) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER feed_changed AFTER UPDATE OF entry ON feed BEGIN
    INSERT INTO unindexed VALUES (new.number) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER feed_deleted AFTER DELETE ON feed BEGIN
    INSERT INTO unindexed VALUES (old.number) ON CONFLICT DO NOTHING;
END;
PRAGMA writable_schema=OFF;
COMMIT;
PRAGMA user_version = 3;
