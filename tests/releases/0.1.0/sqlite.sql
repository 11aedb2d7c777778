BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE applicants (
	subject_id BIGINT NOT NULL, 
	repository_id BIGINT NOT NULL, 
	branch TEXT NOT NULL, 
	details JSON NOT NULL, 
	CONSTRAINT pk_applicants PRIMARY KEY (subject_id), 
	CONSTRAINT fk_applicants_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT fk_applicants_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "applicants" VALUES(4,20001,'main','{"number": 2, "head_sha": "e814f85d6da2889abfe2afc2515246990711d769", "since": "2026-12-26T21:19:05Z", "priority": 0, "company": "nobody", "method": "merge", "jobs": ["unit", "net"], "proofs": [], "tested_on": null, "requeues": 0}');
CREATE TABLE builds (
	id INTEGER NOT NULL, 
	subject_id BIGINT NOT NULL, 
	head_sha TEXT NOT NULL, 
	base_ref TEXT NOT NULL, 
	base_sha TEXT NOT NULL, 
	patch TEXT NOT NULL, 
	batch JSON NOT NULL, 
	tree TEXT, 
	created_at DATETIME NOT NULL, 
	cancelled_because TEXT, 
	CONSTRAINT pk_builds PRIMARY KEY (id), 
	CONSTRAINT fk_builds_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "builds" VALUES(1,1,'a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','main','a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','','[]',NULL,'2026-12-26 21:12:15.000000',NULL);
INSERT INTO "builds" VALUES(2,1,'2fd11902c9b6752522b2070b6553daf2c973b919','main','a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','','[]',NULL,'2026-12-26 21:17:25.000000',NULL);
INSERT INTO "builds" VALUES(3,1,'09cb5b61c71cc190575138280837a5edcb69344c','main','a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','','[]',NULL,'2026-12-26 21:17:35.000000',NULL);
INSERT INTO "builds" VALUES(4,1,'13be9b0c856772a84a886c0d99a1ba30fae6261b','main','a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','','[]',NULL,'2026-12-26 21:17:45.000000',NULL);
INSERT INTO "builds" VALUES(5,3,'1eb3828a428dbc9012d32a27e409b85adfa9a801','main','13be9b0c856772a84a886c0d99a1ba30fae6261b','15a2a093c7d094ccbf71b201731f24fe8e87530eb7f98c72e23f9f88c287c4e6','[]',NULL,'2026-12-26 21:17:55.000000',NULL);
INSERT INTO "builds" VALUES(6,3,'1eb3828a428dbc9012d32a27e409b85adfa9a801','main','13be9b0c856772a84a886c0d99a1ba30fae6261b','15a2a093c7d094ccbf71b201731f24fe8e87530eb7f98c72e23f9f88c287c4e6','[]',NULL,'2026-12-26 21:18:15.000000',NULL);
INSERT INTO "builds" VALUES(7,4,'e814f85d6da2889abfe2afc2515246990711d769','main','13be9b0c856772a84a886c0d99a1ba30fae6261b','249b2692f1d5a7a1455fa10323bc9eecfe7a2944b2a8a63c90c0fed8160d1356','[]',NULL,'2026-12-26 21:18:35.000000',NULL);
INSERT INTO "builds" VALUES(8,1,'3d9ece904d1a3516bdf49033667efb446f1e547b','main','a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','','[]',NULL,'2026-12-26 21:18:55.000000',NULL);
INSERT INTO "builds" VALUES(9,4,'e814f85d6da2889abfe2afc2515246990711d769','main','3d9ece904d1a3516bdf49033667efb446f1e547b','249b2692f1d5a7a1455fa10323bc9eecfe7a2944b2a8a63c90c0fed8160d1356','[]','96234a013c9a5999891c3be7cf6d2420df744a57','2026-12-26 21:19:05.000000',NULL);
INSERT INTO "builds" VALUES(10,6,'cb32f0b007b565db87ea87d0e345d33f4d184a08','main','3d9ece904d1a3516bdf49033667efb446f1e547b','9d09e3de0b767e50a588df4e4d99731f0ac69a2055c0679231a900942bebfa29','[]',NULL,'2026-12-26 21:19:25.000000',NULL);
CREATE TABLE chores (
	name TEXT NOT NULL, 
	due_at DATETIME NOT NULL, 
	CONSTRAINT pk_chores PRIMARY KEY (name)
);
INSERT INTO "chores" VALUES('discovery','2026-12-26 22:17:15.000000');
INSERT INTO "chores" VALUES('places','2026-12-26 21:19:45.000000');
INSERT INTO "chores" VALUES('retention','2026-12-26 22:12:15.000000');
INSERT INTO "chores" VALUES('forgetting','2026-12-26 22:12:15.000000');
INSERT INTO "chores" VALUES('issues-20001','2026-12-26 22:12:15.000000');
CREATE TABLE entries (
	id INTEGER NOT NULL, 
	subject_id BIGINT NOT NULL, 
	remark_key TEXT NOT NULL, 
	remark_id BIGINT NOT NULL, 
	position INTEGER NOT NULL, 
	command TEXT NOT NULL, 
	argument TEXT NOT NULL, 
	author TEXT NOT NULL, 
	access INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	url TEXT NOT NULL, 
	head_serial INTEGER, 
	job_ids JSON NOT NULL, 
	by_button BOOLEAN NOT NULL, 
	CONSTRAINT pk_entries PRIMARY KEY (id), 
	CONSTRAINT fk_entries_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "entries" VALUES(1,3,'comment-3000000013',3000000013,0,'ok-to-test','','bo',3,'2026-12-26 21:18:05.000000','http://127.0.0.1:36135/playground/project/pull/1#issuecomment-3000000013',1,'[]',0);
INSERT INTO "entries" VALUES(2,3,'comment-3000000013',3000000013,1,'hold','…………alert(2)…"''&amp; **b** [l](javascript:alert(3))','bo',3,'2026-12-26 21:18:05.000000','http://127.0.0.1:36135/playground/project/pull/1#issuecomment-3000000013',1,'[]',0);
INSERT INTO "entries" VALUES(3,3,'comment-3000000022',3000000022,0,'test','unit','zed',0,'2026-12-26 21:18:15.000000','http://127.0.0.1:36135/playground/project/pull/1#issuecomment-3000000022',1,'[]',0);
INSERT INTO "entries" VALUES(4,3,'comment-3000000028',3000000028,0,'sign-cla','1','zed',0,'2026-12-26 21:18:25.000000','http://127.0.0.1:36135/playground/project/pull/1#issuecomment-3000000028',1,'[]',0);
INSERT INTO "entries" VALUES(5,3,'comment-3000000028',3000000028,1,'turn','review','zed',0,'2026-12-26 21:18:25.000000','http://127.0.0.1:36135/playground/project/pull/1#issuecomment-3000000028',1,'[]',0);
INSERT INTO "entries" VALUES(6,4,'comment-3000000047',3000000047,0,'sign-cla','1','cy',3,'2026-12-26 21:18:45.000000','http://127.0.0.1:36135/playground/project/pull/2#issuecomment-3000000047',1,'[]',0);
INSERT INTO "entries" VALUES(7,4,'comment-3000000059',3000000059,0,'lgtm','','ana',3,'2026-12-26 21:19:05.000000','http://127.0.0.1:36135/playground/project/pull/2#issuecomment-3000000059',1,'[]',0);
INSERT INTO "entries" VALUES(8,4,'comment-3000000059',3000000059,1,'approve','','ana',3,'2026-12-26 21:19:05.000000','http://127.0.0.1:36135/playground/project/pull/2#issuecomment-3000000059',1,'[]',0);
CREATE TABLE file_pieces (
	job_id BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	start BIGINT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	content BLOB NOT NULL, 
	CONSTRAINT pk_file_pieces PRIMARY KEY (job_id, name, start), 
	CONSTRAINT fk_file_pieces_job_id FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "file_pieces" VALUES(5,'out/report.html',0,'2027-01-09 21:18:05.000000',X'3C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929');
INSERT INTO "file_pieces" VALUES(7,'out/report.html',0,'2027-01-09 21:18:05.000000',X'3C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929');
INSERT INTO "file_pieces" VALUES(8,'out/report.html',0,'2027-01-09 21:18:15.000000',X'3C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929');
INSERT INTO "file_pieces" VALUES(9,'out/report.html',0,'2027-01-09 21:18:45.000000',X'3C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929');
CREATE TABLE flakes (
	failed_job_id BIGINT NOT NULL, 
	test TEXT NOT NULL, 
	repository_id BIGINT NOT NULL, 
	job TEXT NOT NULL, 
	failed_in BIGINT NOT NULL, 
	passed_in BIGINT NOT NULL, 
	only_for BIGINT, 
	at DATETIME NOT NULL, 
	CONSTRAINT pk_flakes PRIMARY KEY (failed_job_id, test), 
	CONSTRAINT fk_flakes_failed_job_id FOREIGN KEY(failed_job_id) REFERENCES jobs (id), 
	CONSTRAINT fk_flakes_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "flakes" VALUES(5,'<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>"''&amp; **b** [l](javascript:alert(3))',20001,'unit',5,6,NULL,'2026-12-26 21:18:15.000000');
CREATE TABLE gpu_time (
	repository_id BIGINT NOT NULL, 
	device TEXT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	CONSTRAINT pk_gpu_time PRIMARY KEY (repository_id, device), 
	CONSTRAINT fk_gpu_time_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "gpu_time" VALUES(20001,'H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>"''&amp; **b** [l](javascript:alert(3))',10.0);
CREATE TABLE heads (
	subject_id BIGINT NOT NULL, 
	serial INTEGER NOT NULL, 
	sha TEXT NOT NULL, 
	base_ref TEXT NOT NULL, 
	first_seen DATETIME NOT NULL, 
	patch_since INTEGER NOT NULL, 
	CONSTRAINT pk_heads PRIMARY KEY (subject_id, serial), 
	CONSTRAINT fk_heads_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "heads" VALUES(3,1,'1eb3828a428dbc9012d32a27e409b85adfa9a801','main','2026-12-26 21:17:55.000000',1);
INSERT INTO "heads" VALUES(4,1,'e814f85d6da2889abfe2afc2515246990711d769','main','2026-12-26 21:18:35.000000',1);
INSERT INTO "heads" VALUES(6,1,'cb32f0b007b565db87ea87d0e345d33f4d184a08','main','2026-12-26 21:19:25.000000',1);
CREATE TABLE inbox (
	id INTEGER NOT NULL, 
	subject_id BIGINT NOT NULL, 
	remark JSON, 
	sighting JSON, 
	CONSTRAINT pk_inbox PRIMARY KEY (id), 
	CONSTRAINT fk_inbox_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "inbox" VALUES(1,6,'{"medium": "comment", "id": 3000000086, "author": "ana", "body": "/hold", "at": "2026-12-26T21:19:45Z", "url": "http://127.0.0.1:36135/playground/project/pull/3#issuecomment-3000000086", "review_state": null, "reviewed_sha": null, "node_id": null, "author_id": 20002, "edited_at": null}',NULL);
CREATE TABLE jobs (
	id INTEGER NOT NULL, 
	build_id BIGINT NOT NULL, 
	spec JSON NOT NULL, 
	identity TEXT NOT NULL, 
	state TEXT NOT NULL, 
	repository_id BIGINT NOT NULL, 
	author TEXT NOT NULL, 
	demand TEXT NOT NULL, 
	place INTEGER, 
	held_by TEXT, 
	held_until DATETIME, 
	inputs JSON NOT NULL, 
	lease INTEGER NOT NULL, 
	leased_until DATETIME, 
	token_id BIGINT, 
	ticket_digest TEXT, 
	offer JSON, 
	waiting_for TEXT NOT NULL, 
	losses INTEGER NOT NULL, 
	setbacks JSON NOT NULL, 
	result JSON, 
	ended_at DATETIME, 
	artifacts_until DATETIME, 
	log_removed_at DATETIME, 
	metered_until DATETIME, 
	borrowed_from JSON, 
	CONSTRAINT pk_jobs PRIMARY KEY (id), 
	CONSTRAINT fk_jobs_build_id FOREIGN KEY(build_id) REFERENCES builds (id), 
	CONSTRAINT fk_jobs_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT fk_jobs_token_id FOREIGN KEY(token_id) REFERENCES runner_tokens (id)
);
INSERT INTO "jobs" VALUES(1,1,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {"H200": 85.0}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": false, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','fe46d848b0fa7d6b0078a48e26149dfc','passed',20001,'','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'529cf67b3658a07bb267d6d5baaf5133f6a3ed74f8b4237625098980b2d52466','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": null, "coverage": null, "artifacts": [], "metrics": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "unit": "images/s", "better": "higher", "head": 100.0, "comparison": {"finding": "pass", "base": 100.0, "change": 0.0, "low": -0.01, "high": 0.01, "tolerance": 0.02, "pairs": 3, "stands": false}, "threshold": {"value": 85.0, "met": true, "base_met": null, "excused": false}, "samples": {"base": [99.0, 100.0, 101.0], "head": [99.0, 100.0, 101.0]}}], "pairs": 3, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "base_calls": 1.0, "head_calls": 2.0, "base_seconds": 0.001, "head_seconds": 0.003}], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:17:25.000000',NULL,NULL,'2026-12-26 21:17:25.000000',NULL);
INSERT INTO "jobs" VALUES(2,2,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {"H200": 85.0}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','94c051ad536335b3324ab78e637dee92','passed',20001,'','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'4b10070d639e8592f15f0f9c230a9d4f68e3eb28fdc20c51dc19e73951e56764','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": null, "coverage": null, "artifacts": [], "metrics": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "unit": "images/s", "better": "higher", "head": 100.0, "comparison": {"finding": "pass", "base": 100.0, "change": 0.0, "low": -0.01, "high": 0.01, "tolerance": 0.02, "pairs": 3, "stands": false}, "threshold": {"value": 85.0, "met": true, "base_met": null, "excused": false}, "samples": {"base": [99.0, 100.0, 101.0], "head": [99.0, 100.0, 101.0]}}], "pairs": 3, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "base_calls": 1.0, "head_calls": 2.0, "base_seconds": 0.001, "head_seconds": 0.003}], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:17:25.000000',NULL,NULL,'2026-12-26 21:17:25.000000',NULL);
INSERT INTO "jobs" VALUES(3,3,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {"H200": 85.0}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','491973081999f939307ed14f9d559a28','passed',20001,'','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'e6d62335471611b57b162729b02d71314540a87ea173a81a4b111f575a59f203','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": null, "coverage": null, "artifacts": [], "metrics": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "unit": "images/s", "better": "higher", "head": 101.0, "comparison": {"finding": "pass", "base": 100.0, "change": 0.010000000000000009, "low": 8.673617379884035e-18, "high": 0.02000000000000001, "tolerance": 0.02, "pairs": 3, "stands": false}, "threshold": {"value": 85.0, "met": true, "base_met": null, "excused": false}, "samples": {"base": [99.0, 100.0, 101.0], "head": [100.0, 101.0, 102.0]}}], "pairs": 3, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "base_calls": 1.0, "head_calls": 2.0, "base_seconds": 0.001, "head_seconds": 0.003}], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:17:35.000000',NULL,NULL,'2026-12-26 21:17:35.000000',NULL);
INSERT INTO "jobs" VALUES(4,4,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {"H200": 85.0}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','1c267c0f0c72d86eae58b4ab96699583','passed',20001,'','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'cf3a04d8977c9609d9c3ef4bd280cfb212cb8bf5cba63e97c70905c048dc25d7','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": null, "coverage": null, "artifacts": [], "metrics": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "unit": "images/s", "better": "higher", "head": 99.0, "comparison": {"finding": "pass", "base": 100.0, "change": -0.010000000000000009, "low": -0.02000000000000001, "high": -8.673617379884035e-18, "tolerance": 0.02, "pairs": 3, "stands": false}, "threshold": {"value": 85.0, "met": true, "base_met": null, "excused": false}, "samples": {"base": [99.0, 100.0, 101.0], "head": [98.0, 99.0, 100.0]}}], "pairs": 3, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "base_calls": 1.0, "head_calls": 2.0, "base_seconds": 0.001, "head_seconds": 0.003}], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:17:45.000000',NULL,NULL,'2026-12-26 21:17:45.000000',NULL);
INSERT INTO "jobs" VALUES(5,5,'{"name": "unit", "runs_on": [], "setup": null, "run": "make", "benchmark": null, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": ["out/*"], "junit": [], "coverage": null}','05ee89fa58fae7368b9c0fcfcb8ec460','failed',20001,'zed','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'1a9ce956c2218ae7d4016531603bb2afee29e63ebb179dc9a100553d8c78b8da','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": "the command exited with status 1", "is_runners_fault": false, "log_tail": "", "tests": {"passed": 2, "failed": 1, "failures": [{"test": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "message": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"}], "recovered": []}, "coverage": null, "artifacts": [{"name": "out/report.html", "size": 105}], "metrics": [], "pairs": 0, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:18:05.000000','2027-01-09 21:18:05.000000',NULL,'2026-12-26 21:18:05.000000',NULL);
INSERT INTO "jobs" VALUES(6,5,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {"H200": 85.0}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','a60d4cda40e3fb14f30b2f6f46141196','failed',20001,'zed','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'45a4ac094650f23c1b7ee3843a416d631577ef1e71e63eb6b61ae983d820179c','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": null, "coverage": null, "artifacts": [], "metrics": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "unit": "images/s", "better": "higher", "head": 90.0, "comparison": {"finding": "fail", "base": 100.0, "change": -0.09999999999999998, "low": -0.10999999999999997, "high": -0.08999999999999998, "tolerance": 0.02, "pairs": 3, "stands": false}, "threshold": {"value": 85.0, "met": true, "base_met": null, "excused": false}, "samples": {"base": [99.0, 100.0, 101.0], "head": [89.0, 90.0, 91.0]}}], "pairs": 3, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "base_calls": 1.0, "head_calls": 2.0, "base_seconds": 0.001, "head_seconds": 0.003}], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:18:05.000000',NULL,NULL,'2026-12-26 21:18:05.000000',NULL);
INSERT INTO "jobs" VALUES(7,5,'{"name": "unit", "runs_on": [], "setup": null, "run": "make", "benchmark": null, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "base", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": ["out/*"], "junit": [], "coverage": null}','935ed900a5c840b3d44fc977616e29bc','failed',20001,'zed','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'7c5a72b850d832b2afb5d33496b9912891d1fbb4225cf202137b08800545c612','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": "the command exited with status 1", "is_runners_fault": false, "log_tail": "", "tests": {"passed": 2, "failed": 1, "failures": [{"test": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "message": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"}], "recovered": []}, "coverage": null, "artifacts": [{"name": "out/report.html", "size": 105}], "metrics": [], "pairs": 0, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:18:05.000000','2027-01-09 21:18:05.000000',NULL,'2026-12-26 21:18:05.000000',NULL);
INSERT INTO "jobs" VALUES(8,6,'{"name": "unit", "runs_on": [], "setup": null, "run": "make", "benchmark": null, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": ["out/*"], "junit": [], "coverage": null}','05ee89fa58fae7368b9c0fcfcb8ec460','passed',20001,'zed','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'43908f4167e56ff6f17551882d504262e3a925a2feb7131fc9e1fb33279772ac','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": {"passed": 3, "failed": 0, "failures": [], "recovered": []}, "coverage": null, "artifacts": [{"name": "out/report.html", "size": 105}], "metrics": [], "pairs": 0, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:18:15.000000','2027-01-09 21:18:15.000000',NULL,'2026-12-26 21:18:15.000000',NULL);
INSERT INTO "jobs" VALUES(9,7,'{"name": "unit", "runs_on": [], "setup": null, "run": "make", "benchmark": null, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": ["out/*"], "junit": [], "coverage": null}','730fc2befff41b29e438478514eef314','passed',20001,'cy','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'6e63e28bb8b17196e74efb538073595acaeac33c284c77028cf430cd7accc211','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": {"passed": 3, "failed": 0, "failures": [], "recovered": []}, "coverage": null, "artifacts": [{"name": "out/report.html", "size": 105}], "metrics": [], "pairs": 0, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:18:45.000000','2027-01-09 21:18:45.000000',NULL,'2026-12-26 21:18:45.000000',NULL);
INSERT INTO "jobs" VALUES(10,7,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {"H200": 85.0}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','e45aaabe0237c31bdfd41d43e5136d34','passed',20001,'cy','{"gpus":1}',NULL,NULL,NULL,'[]',1,NULL,1,'025309471ff99a48ce49d991fe9d3c7d14ee3788cbb9e566d8604728a30330e4','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]','{"problem": null, "is_runners_fault": false, "log_tail": "", "tests": null, "coverage": null, "artifacts": [], "metrics": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "unit": "images/s", "better": "higher", "head": 100.0, "comparison": {"finding": "pass", "base": 100.0, "change": 0.0, "low": -0.01, "high": 0.01, "tolerance": 0.02, "pairs": 3, "stands": false}, "threshold": {"value": 85.0, "met": true, "base_met": null, "excused": false}, "samples": {"base": [99.0, 100.0, 101.0], "head": [99.0, 100.0, 101.0]}}], "pairs": 3, "seconds": 0.0, "cut_short": false, "measuring": null, "notes": [], "profile": [{"name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "base_calls": 1.0, "head_calls": 2.0, "base_seconds": 0.001, "head_seconds": 0.003}], "conditions": {"clock_mhz": null, "celsius": null, "throttling": [], "foreign_processes": 0, "foreign_cores": 0.0}}','2026-12-26 21:18:45.000000',NULL,NULL,'2026-12-26 21:18:45.000000',NULL);
INSERT INTO "jobs" VALUES(11,8,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {"H200": 85.0}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','8be4e518b5f1f960322cba906ac6abdb','running',20001,'','{"gpus":1}',NULL,NULL,NULL,'[]',1,'2026-12-26 21:20:15.000000',1,'64ae140306ffa5a5346d4218dff322113aa7b3f737db5d20fcc97726e825c8fc','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','',0,'[]',NULL,NULL,NULL,NULL,'2026-12-26 21:19:15.000000',NULL);
INSERT INTO "jobs" VALUES(12,9,'{"name": "unit", "runs_on": [], "setup": null, "run": "make", "benchmark": null, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": ["out/*"], "junit": [], "coverage": null}','49b0c11e7494549d69626dbbe2fd349a','queued',20001,'cy','{"gpus":1}',1,NULL,NULL,'[]',0,NULL,NULL,NULL,NULL,'',0,'[]',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(13,9,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {"H200": 85.0}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','433343a7c2505bd6e9b0c2ac3fd53263','queued',20001,'cy','{"gpus":1}',2,NULL,NULL,'[]',0,NULL,NULL,NULL,NULL,'',0,'[]',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(14,10,'{"name": "unit", "runs_on": [], "setup": null, "run": "make", "benchmark": null, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": ["out/*"], "junit": [], "coverage": null}','117c14d95b89b1e9ec268c3dd9e73587','queued',20001,'bo','{"gpus":1}',NULL,NULL,NULL,'[]',0,NULL,NULL,NULL,NULL,'',0,'[]',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(15,10,'{"name": "net", "runs_on": [], "setup": null, "run": null, "benchmark": {"command": "cat result", "metrics": {"<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))": {"thresholds": {"H200": 85.0}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}}, "other_metrics": {"thresholds": {}, "tolerance": 0.02, "if_base_misses": "fail", "better": null, "unit": null, "charted_thresholds": {}}, "budget_seconds": 300.0, "compares": true, "thorough": false, "results": [], "patterns": [], "wall_time": false, "aliases": {}, "harness": [], "evidence": {"builds": 0, "samples": {}, "failed": []}}, "timeout_seconds": 3600.0, "submodules": false, "lfs": false, "advisory": false, "optional": false, "trusted": true, "side": "head", "needs": [], "gpus": 1, "nodes": 1, "image": null, "workdir": ".", "env": {}, "secrets": [], "shm_bytes": null, "memory_bytes": null, "cache": [], "outputs": [], "artifacts": [], "junit": [], "coverage": null}','4ab2d6456e000ebaa5c867aa7408fbb7','queued',20001,'bo','{"gpus":1}',NULL,NULL,NULL,'[]',0,NULL,NULL,NULL,NULL,'',0,'[]',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE log_chunks (
	job_id BIGINT NOT NULL, 
	lease INTEGER NOT NULL, 
	start BIGINT NOT NULL, 
	content BLOB NOT NULL, 
	CONSTRAINT pk_log_chunks PRIMARY KEY (job_id, lease, start), 
	CONSTRAINT fk_log_chunks_job_id FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "log_chunks" VALUES(1,1,0,X'1B5B33316D6E65741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(2,1,0,X'1B5B33316D6E65741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(3,1,0,X'1B5B33316D6E65741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(4,1,0,X'1B5B33316D6E65741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(5,1,0,X'1B5B33316D756E69741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(6,1,0,X'1B5B33316D6E65741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(7,1,0,X'1B5B33316D756E69741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(8,1,0,X'1B5B33316D756E69741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(9,1,0,X'1B5B33316D756E69741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(10,1,0,X'1B5B33316D6E65741B5B306D2073617973203C696D67207372633D78206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290A');
INSERT INTO "log_chunks" VALUES(11,1,0,X'49742069732072756E6E696E672E0A');
CREATE TABLE mail_letters (
	id INTEGER NOT NULL, 
	repository_id BIGINT NOT NULL, 
	thread TEXT NOT NULL, 
	recipient TEXT NOT NULL, 
	message_id TEXT NOT NULL, 
	content BLOB NOT NULL, 
	due_at DATETIME NOT NULL, 
	attempts INTEGER NOT NULL, 
	CONSTRAINT pk_mail_letters PRIMARY KEY (id), 
	CONSTRAINT fk_mail_letters_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "mail_letters" VALUES(1,20001,'refs/heads/main','commits@lists.example.test','<pacegate.20001.2cbc8b81bbb1a9e66ac088b1@example.test>',X'46726F6D3A2022726F6F742028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20636F6D6D697473406C697374732E6578616D706C652E746573740D0A5375626A6563743A202870726F6A65637429206272616E6368206D61696E20757064617465643A2061316137643533343266202D3E20326664313139303263390D0A446174653A205361742C2032362044656320323032362032313A31373A3235202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E326362633862383162626231613965363661633038386231406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A207075736865640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A726F6F74207570646174656420746865206272616E6368206D61696E3A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F636F6D706172652F6131613764353334326632322E2E2E326664313139303263393D0D0A62360D0A0D0A31206E657720636F6D6D69743A0D0A202032666431313930326339204368616E67652066696C65732028726F6F74290D0A0D0A31206368616E6765642066696C653A0D0A2020726573756C740D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:19:05.000000',2);
INSERT INTO "mail_letters" VALUES(2,20001,'refs/heads/main','commits@lists.example.test','<pacegate.20001.b06ddd50a8de1389dcc723bc@example.test>',X'46726F6D3A2022726F6F742028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20636F6D6D697473406C697374732E6578616D706C652E746573740D0A5375626A6563743A202870726F6A65637429206272616E6368206D61696E20757064617465643A2032666431313930326339202D3E20303963623562363163370D0A446174653A205361742C2032362044656320323032362032313A31373A3335202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E623036646464353061386465313338396463633732336263406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A207075736865640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A726F6F74207570646174656420746865206272616E6368206D61696E3A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F636F6D706172652F3266643131393032633962362E2E2E303963623562363163373D0D0A31630D0A0D0A31206E657720636F6D6D69743A0D0A202030396362356236316337204368616E67652066696C65732028726F6F74290D0A0D0A31206368616E6765642066696C653A0D0A2020726573756C740D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:17:45.000000',0);
INSERT INTO "mail_letters" VALUES(3,20001,'refs/heads/main','commits@lists.example.test','<pacegate.20001.b080e7e52774fb3f5e6fc810@example.test>',X'46726F6D3A2022726F6F742028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20636F6D6D697473406C697374732E6578616D706C652E746573740D0A5375626A6563743A202870726F6A65637429206272616E6368206D61696E20757064617465643A2030396362356236316337202D3E20313362653962306338350D0A446174653A205361742C2032362044656320323032362032313A31373A3435202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E623038306537653532373734666233663565366663383130406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A207075736865640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A726F6F74207570646174656420746865206272616E6368206D61696E3A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F636F6D706172652F3039636235623631633731632E2E2E313362653962306338353D0D0A36370D0A0D0A31206E657720636F6D6D69743A0D0A202031336265396230633835204368616E67652066696C65732028726F6F74290D0A0D0A31206368616E6765642066696C653A0D0A2020726573756C740D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:17:55.000000',0);
INSERT INTO "mail_letters" VALUES(4,20001,'1','dev@lists.example.test','<pacegate.20001.1@example.test>',X'46726F6D3A20227A65642028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A205B50525D203C696D67207372633D780D0A206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B0D0A202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31373A3535202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A206F70656E65640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A7A6564206F70656E65642070756C6C20726571756573742023313A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F310D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:21:05.000000',1);
INSERT INTO "mail_letters" VALUES(5,20001,'1','dev@lists.example.test','<pacegate.20001.5939d19ee010feb69ac6e2ee@example.test>',X'46726F6D3A2022626F2028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A2052653A205B50525D203C696D67207372633D780D0A206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B0D0A202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31383A3035202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E353933396431396565303130666562363961633665326565406578616D706C652E746573743E0D0A496E2D5265706C792D546F3A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A5265666572656E6365733A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A20636F6D6D656E7465640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A626F20636F6D6D656E746564206F6E2070756C6C20726571756573742023313A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F31236973737565636F6D6D656E742D333030303030303031330D0A0D0A2F6F6B2D746F2D746573740D0A2F686F6C64203C696D67207372633D334478206F6E6572726F723D3344616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F73637269703D0D0A743E222726616D703B202A2A622A2A205B6C5D286A6176617363726970743A616C657274283329290D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:18:15.000000',0);
INSERT INTO "mail_letters" VALUES(6,20001,'1','dev@lists.example.test','<pacegate.20001.994ed689712e530076e8b1d0@example.test>',X'46726F6D3A20227A65642028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A2052653A205B50525D203C696D67207372633D780D0A206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B0D0A202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31383A3135202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E393934656436383937313265353330303736653862316430406578616D706C652E746573743E0D0A496E2D5265706C792D546F3A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A5265666572656E6365733A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A20636F6D6D656E7465640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A7A656420636F6D6D656E746564206F6E2070756C6C20726571756573742023313A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F31236973737565636F6D6D656E742D333030303030303032320D0A0D0A2F7465737420756E69740D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:18:25.000000',0);
INSERT INTO "mail_letters" VALUES(7,20001,'1','dev@lists.example.test','<pacegate.20001.a09d53da625083601ca244e2@example.test>',X'46726F6D3A20227A65642028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A2052653A205B50525D203C696D67207372633D780D0A206F6E6572726F723D616C6572742831293E3C2F7469746C653E3C2F7376673E3C7363726970743E616C6572742832293C2F7363726970743E222726616D703B0D0A202A2A622A2A205B6C5D286A6176617363726970743A616C65727428332929205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31383A3235202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E613039643533646136323530383336303163613234346532406578616D706C652E746573743E0D0A496E2D5265706C792D546F3A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A5265666572656E6365733A203C70616365676174652E32303030312E31406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A20636F6D6D656E7465640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A7A656420636F6D6D656E746564206F6E2070756C6C20726571756573742023313A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F31236973737565636F6D6D656E742D333030303030303032380D0A0D0A2F7369676E2D636C6120310D0A2F7475726E207265766965770D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:18:35.000000',0);
INSERT INTO "mail_letters" VALUES(8,20001,'2','dev@lists.example.test','<pacegate.20001.2@example.test>',X'46726F6D3A202263792028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A205B50525D2041206368616E6765205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31383A3335202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E32406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A206F70656E65640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A6379206F70656E65642070756C6C20726571756573742023323A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F320D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:18:45.000000',0);
INSERT INTO "mail_letters" VALUES(9,20001,'2','dev@lists.example.test','<pacegate.20001.e53c72f4d59fee4b3dbe69d9@example.test>',X'46726F6D3A202263792028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A2052653A205B50525D2041206368616E6765205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31383A3435202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E653533633732663464353966656534623364626536396439406578616D706C652E746573743E0D0A496E2D5265706C792D546F3A203C70616365676174652E32303030312E32406578616D706C652E746573743E0D0A5265666572656E6365733A203C70616365676174652E32303030312E32406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A20636F6D6D656E7465640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A637920636F6D6D656E746564206F6E2070756C6C20726571756573742023323A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F32236973737565636F6D6D656E742D333030303030303034370D0A0D0A2F7369676E2D636C6120310D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:18:55.000000',0);
INSERT INTO "mail_letters" VALUES(10,20001,'refs/heads/main','commits@lists.example.test','<pacegate.20001.ed282797dc1b2c12534ce563@example.test>',X'46726F6D3A2022726F6F742028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20636F6D6D697473406C697374732E6578616D706C652E746573740D0A5375626A6563743A202870726F6A65637429206272616E6368206D61696E20757064617465643A2031336265396230633835202D3E20336439656365393034640D0A446174653A205361742C2032362044656320323032362032313A31383A3535202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E656432383237393764633162326331323533346365353633406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A207075736865640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A726F6F74207570646174656420746865206272616E6368206D61696E3A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F636F6D706172652F3133626539623063383536372E2E2E336439656365393034643D0D0A31610D0A0D0A31206E657720636F6D6D69743A0D0A202033643965636539303464204368616E67652066696C65732028726F6F74290D0A0D0A31206368616E6765642066696C653A0D0A2020524541444D452E6D640D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:19:05.000000',0);
INSERT INTO "mail_letters" VALUES(11,20001,'2','dev@lists.example.test','<pacegate.20001.cdb5243f73489d4e73f105c4@example.test>',X'46726F6D3A2022616E612028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A2052653A205B50525D2041206368616E6765205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31393A3035202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E636462353234336637333438396434653733663130356334406578616D706C652E746573743E0D0A496E2D5265706C792D546F3A203C70616365676174652E32303030312E32406578616D706C652E746573743E0D0A5265666572656E6365733A203C70616365676174652E32303030312E32406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A20636F6D6D656E7465640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A616E6120636F6D6D656E746564206F6E2070756C6C20726571756573742023323A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F32236973737565636F6D6D656E742D333030303030303035390D0A0D0A2F6C67746D0D0A2F617070726F76650D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:19:25.000000',0);
INSERT INTO "mail_letters" VALUES(12,20001,'3','dev@lists.example.test','<pacegate.20001.3@example.test>',X'46726F6D3A2022626F2028766961204769744875622922203C676974406578616D706C652E746573743E0D0A546F3A20646576406C697374732E6578616D706C652E746573740D0A5375626A6563743A205B50525D2041206368616E6765205B70726F6A6563745D0D0A446174653A205361742C2032362044656320323032362032313A31393A3235202B303030300D0A4D6573736167652D49443A203C70616365676174652E32303030312E33406578616D706C652E746573743E0D0A4175746F2D5375626D69747465643A206175746F2D67656E6572617465640D0A582D50616365676174652D5265706F7369746F72793A20706C617967726F756E642F70726F6A6563740D0A582D50616365676174652D4B696E643A206F70656E65640D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D227574662D38220D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A626F206F70656E65642070756C6C20726571756573742023333A0D0A687474703A2F2F3132372E302E302E313A33363133352F706C617967726F756E642F70726F6A6563742F70756C6C2F330D0A0D0A2D2D3D32300D0A5468697320697320616E206175746F6D61746564206D6573736167652E20546F20616E737765722C20666F6C6C6F7720746865206C696E6B20746F204769744875622E0D0A','2026-12-26 21:19:35.000000',0);
CREATE TABLE mail_news (
	id INTEGER NOT NULL, 
	repository_id BIGINT NOT NULL, 
	thread TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	stored_at DATETIME NOT NULL, 
	is_mended BOOLEAN NOT NULL, 
	news JSON, 
	CONSTRAINT pk_mail_news PRIMARY KEY (id), 
	CONSTRAINT fk_mail_news_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT uq_mail_news_repository_id_thread_key UNIQUE (repository_id, thread, "key")
);
INSERT INTO "mail_news" VALUES(1,20001,'refs/heads/main','a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27..2fd11902c9b6752522b2070b6553daf2c973b919','pushed','2026-12-26 21:17:25.000000','2026-12-26 21:17:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(2,20001,'refs/heads/main','2fd11902c9b6752522b2070b6553daf2c973b919..09cb5b61c71cc190575138280837a5edcb69344c','pushed','2026-12-26 21:17:35.000000','2026-12-26 21:17:35.000000',0,NULL);
INSERT INTO "mail_news" VALUES(3,20001,'refs/heads/main','09cb5b61c71cc190575138280837a5edcb69344c..13be9b0c856772a84a886c0d99a1ba30fae6261b','pushed','2026-12-26 21:17:45.000000','2026-12-26 21:17:45.000000',0,NULL);
INSERT INTO "mail_news" VALUES(4,20001,'1','opened','opened','2026-12-26 21:17:55.000000','2026-12-26 21:17:55.000000',0,NULL);
INSERT INTO "mail_news" VALUES(5,20001,'1','comment-3000000008','commented','2026-12-26 21:17:55.000000','2026-12-26 21:17:55.000000',0,NULL);
INSERT INTO "mail_news" VALUES(6,20001,'1','comment-3000000009','commented','2026-12-26 21:17:55.000000','2026-12-26 21:17:55.000000',0,NULL);
INSERT INTO "mail_news" VALUES(7,20001,'1','comment-3000000012','commented','2026-12-26 21:17:55.000000','2026-12-26 21:17:55.000000',0,NULL);
INSERT INTO "mail_news" VALUES(8,20001,'1','comment-3000000013','commented','2026-12-26 21:18:05.000000','2026-12-26 21:18:05.000000',0,NULL);
INSERT INTO "mail_news" VALUES(9,20001,'1','comment-3000000021','commented','2026-12-26 21:18:05.000000','2026-12-26 21:18:05.000000',0,NULL);
INSERT INTO "mail_news" VALUES(10,20001,'1','comment-3000000022','commented','2026-12-26 21:18:15.000000','2026-12-26 21:18:15.000000',0,NULL);
INSERT INTO "mail_news" VALUES(11,20001,'1','comment-3000000025','commented','2026-12-26 21:18:15.000000','2026-12-26 21:18:15.000000',0,NULL);
INSERT INTO "mail_news" VALUES(12,20001,'1','comment-3000000027','commented','2026-12-26 21:18:15.000000','2026-12-26 21:18:15.000000',0,NULL);
INSERT INTO "mail_news" VALUES(13,20001,'1','comment-3000000028','commented','2026-12-26 21:18:25.000000','2026-12-26 21:18:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(14,20001,'1','comment-3000000033','commented','2026-12-26 21:18:25.000000','2026-12-26 21:18:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(15,20001,'2','opened','opened','2026-12-26 21:18:35.000000','2026-12-26 21:18:35.000000',0,NULL);
INSERT INTO "mail_news" VALUES(16,20001,'2','comment-3000000042','commented','2026-12-26 21:18:35.000000','2026-12-26 21:18:35.000000',0,NULL);
INSERT INTO "mail_news" VALUES(17,20001,'2','comment-3000000043','commented','2026-12-26 21:18:35.000000','2026-12-26 21:18:35.000000',0,NULL);
INSERT INTO "mail_news" VALUES(18,20001,'2','comment-3000000046','commented','2026-12-26 21:18:35.000000','2026-12-26 21:18:35.000000',0,NULL);
INSERT INTO "mail_news" VALUES(19,20001,'2','comment-3000000047','commented','2026-12-26 21:18:45.000000','2026-12-26 21:18:45.000000',0,NULL);
INSERT INTO "mail_news" VALUES(20,20001,'2','comment-3000000052','commented','2026-12-26 21:18:45.000000','2026-12-26 21:18:45.000000',0,NULL);
INSERT INTO "mail_news" VALUES(21,20001,'2','comment-3000000058','commented','2026-12-26 21:18:45.000000','2026-12-26 21:18:45.000000',0,NULL);
INSERT INTO "mail_news" VALUES(22,20001,'refs/heads/main','13be9b0c856772a84a886c0d99a1ba30fae6261b..3d9ece904d1a3516bdf49033667efb446f1e547b','pushed','2026-12-26 21:18:55.000000','2026-12-26 21:18:55.000000',0,NULL);
INSERT INTO "mail_news" VALUES(23,20001,'2','comment-3000000059','commented','2026-12-26 21:19:05.000000','2026-12-26 21:19:05.000000',0,NULL);
INSERT INTO "mail_news" VALUES(24,20001,'2','comment-3000000072','commented','2026-12-26 21:19:05.000000','2026-12-26 21:19:05.000000',0,NULL);
INSERT INTO "mail_news" VALUES(25,20001,'3','opened','opened','2026-12-26 21:19:25.000000','2026-12-26 21:19:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(26,20001,'3','comment-3000000081','commented','2026-12-26 21:19:25.000000','2026-12-26 21:19:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(27,20001,'3','comment-3000000082','commented','2026-12-26 21:19:25.000000','2026-12-26 21:19:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(28,20001,'3','comment-3000000084','commented','2026-12-26 21:19:25.000000','2026-12-26 21:19:25.000000',0,NULL);
INSERT INTO "mail_news" VALUES(29,20001,'3','comment-3000000085','commented','2026-12-26 21:19:35.000000','2026-12-26 21:19:35.000000',0,'{"kind": "commented", "key": "comment-3000000085", "at": "2026-12-26T21:19:35Z", "actor": "bo", "url": "http://127.0.0.1:36135/playground/project/pull/3#issuecomment-3000000085", "topic": {"number": 3, "is_pull": true, "title": "A change", "author": "bo", "url": "http://127.0.0.1:36135/playground/project/pull/3", "base_ref": ""}, "body": "/lgtm", "writer": "bo", "review_id": null, "review_state": "", "push": null}');
INSERT INTO "mail_news" VALUES(30,20001,'3','comment-3000000086','commented','2026-12-26 21:19:45.000000','2026-12-26 21:19:45.000000',0,'{"kind": "commented", "key": "comment-3000000086", "at": "2026-12-26T21:19:45Z", "actor": "ana", "url": "http://127.0.0.1:36135/playground/project/pull/3#issuecomment-3000000086", "topic": {"number": 3, "is_pull": true, "title": "A change", "author": "bo", "url": "http://127.0.0.1:36135/playground/project/pull/3", "base_ref": ""}, "body": "/hold", "writer": "ana", "review_id": null, "review_state": "", "push": null}');
CREATE TABLE mail_switches (
	repository_id BIGINT NOT NULL, 
	since DATETIME NOT NULL, 
	tip TEXT NOT NULL, 
	tip_seen_at DATETIME NOT NULL, 
	CONSTRAINT pk_mail_switches PRIMARY KEY (repository_id), 
	CONSTRAINT fk_mail_switches_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "mail_switches" VALUES(20001,'2026-12-26 21:17:15.000000','3d9ece904d1a3516bdf49033667efb446f1e547b','2026-12-26 21:18:55.000000');
CREATE TABLE nudges (
	subject_id BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	repository_id BIGINT NOT NULL, 
	due_at DATETIME, 
	per_day INTEGER NOT NULL, 
	granted_at DATETIME, 
	CONSTRAINT pk_nudges PRIMARY KEY (subject_id, kind), 
	CONSTRAINT fk_nudges_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT fk_nudges_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "nudges" VALUES(3,'reminder',20001,'2027-01-02 21:18:25.000000',20,NULL);
INSERT INTO "nudges" VALUES(3,'stale',20001,NULL,20,NULL);
INSERT INTO "nudges" VALUES(4,'reminder',20001,NULL,20,NULL);
INSERT INTO "nudges" VALUES(4,'stale',20001,NULL,20,NULL);
INSERT INTO "nudges" VALUES(6,'reminder',20001,'2027-01-02 21:19:35.000000',20,NULL);
INSERT INTO "nudges" VALUES(6,'stale',20001,'2027-02-24 21:19:35.000000',20,NULL);
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	subject_id BIGINT NOT NULL, 
	"key" TEXT NOT NULL, 
	write JSON, 
	CONSTRAINT pk_outbox PRIMARY KEY (id), 
	CONSTRAINT fk_outbox_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id), 
	CONSTRAINT uq_outbox_subject_id_key UNIQUE (subject_id, "key")
);
INSERT INTO "outbox" VALUES(1,3,'review-requests',NULL);
INSERT INTO "outbox" VALUES(2,3,'build-5-started',NULL);
INSERT INTO "outbox" VALUES(3,3,'build-5-failed',NULL);
INSERT INTO "outbox" VALUES(4,3,'build-6-started',NULL);
INSERT INTO "outbox" VALUES(5,3,'build-6-passed',NULL);
INSERT INTO "outbox" VALUES(6,3,'comment-3000000028-1-0',NULL);
INSERT INTO "outbox" VALUES(7,3,'reply-comment-3000000028',NULL);
INSERT INTO "outbox" VALUES(8,4,'review-requests',NULL);
INSERT INTO "outbox" VALUES(9,4,'build-7-started',NULL);
INSERT INTO "outbox" VALUES(10,4,'reply-comment-3000000047',NULL);
INSERT INTO "outbox" VALUES(11,4,'build-7-passed',NULL);
INSERT INTO "outbox" VALUES(12,4,'comment-3000000059-0-0',NULL);
INSERT INTO "outbox" VALUES(13,4,'build-9-started',NULL);
INSERT INTO "outbox" VALUES(14,4,'fold-build-7-started',NULL);
INSERT INTO "outbox" VALUES(15,4,'fold-build-7-passed',NULL);
INSERT INTO "outbox" VALUES(16,6,'review-requests',NULL);
INSERT INTO "outbox" VALUES(17,6,'build-10-started',NULL);
INSERT INTO "outbox" VALUES(18,6,'reply-comment-3000000085','{"lapses": false, "body": "@bo, about `/lgtm`: you cannot lgtm your own pull request; other collaborators and the changed files'' owners can. Ask `ana`, for example.", "kind": "comment"}');
CREATE TABLE passed_tests (
	job_id BIGINT NOT NULL, 
	at DATETIME NOT NULL, 
	fingerprints JSON NOT NULL, 
	CONSTRAINT pk_passed_tests PRIMARY KEY (job_id), 
	CONSTRAINT fk_passed_tests_job_id FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "passed_tests" VALUES(8,'2026-12-26 21:18:15.000000','["f950e1ed9f3e"]');
INSERT INTO "passed_tests" VALUES(9,'2026-12-26 21:18:45.000000','["f950e1ed9f3e"]');
CREATE TABLE points (
	series_id BIGINT NOT NULL, 
	build_id BIGINT NOT NULL, 
	sha TEXT NOT NULL, 
	at DATETIME NOT NULL, 
	value DOUBLE NOT NULL, 
	low DOUBLE NOT NULL, 
	high DOUBLE NOT NULL, 
	reference DOUBLE, 
	threshold DOUBLE, 
	has_failed BOOLEAN NOT NULL, 
	CONSTRAINT pk_points PRIMARY KEY (series_id, build_id), 
	CONSTRAINT fk_points_series_id FOREIGN KEY(series_id) REFERENCES series (id)
);
INSERT INTO "points" VALUES(1,1,'a1a7d5342f222a03aa55f6f8ebdecdd2c9cd1b27','2026-12-26 21:12:15.000000',100.0,99.0,101.0,100.0,85.0,0);
INSERT INTO "points" VALUES(1,2,'2fd11902c9b6752522b2070b6553daf2c973b919','2026-12-26 21:17:25.000000',100.0,99.0,101.0,100.0,85.0,0);
INSERT INTO "points" VALUES(1,3,'09cb5b61c71cc190575138280837a5edcb69344c','2026-12-26 21:17:35.000000',101.0,100.0,102.0,100.0,85.0,0);
INSERT INTO "points" VALUES(1,4,'13be9b0c856772a84a886c0d99a1ba30fae6261b','2026-12-26 21:17:45.000000',99.0,98.0,100.0,100.0,85.0,0);
CREATE TABLE posts (
	subject_id BIGINT NOT NULL, 
	"key" TEXT NOT NULL, 
	remote_id BIGINT, 
	digest TEXT, 
	CONSTRAINT pk_posts PRIMARY KEY (subject_id, "key"), 
	CONSTRAINT fk_posts_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "posts" VALUES(3,'status',NULL,'8f6d72a96abb633294c9eaf6f1542509');
INSERT INTO "posts" VALUES(3,'check:cla-1eb3828a428dbc9012d32a27e409b85adfa9a801',3000000004,'1c2541a4b871b1bf1707708d44392eab');
INSERT INTO "posts" VALUES(3,'check:5',3000000006,'723724f723c42e3ac7047aa1d189ef79');
INSERT INTO "posts" VALUES(3,'check:6',3000000007,'8b44acb2129ba10a51ed9b8855cae518');
INSERT INTO "posts" VALUES(3,'comment:approval',3000000008,'08a4a912b3989fe36f3acd15f6ed4594');
INSERT INTO "posts" VALUES(3,'comment:checklist',3000000009,'2f728bc7e258e5f91590151caab87d85');
INSERT INTO "posts" VALUES(3,'comment:build-5-started',3000000012,'8f5593d9173521ef04118bb0fac6800b');
INSERT INTO "posts" VALUES(3,'comment:build-5-failed',3000000021,'d2fa364077ccf56eb6a6e01825d44deb');
INSERT INTO "posts" VALUES(3,'check:8',3000000024,'865741420c394ab0146ec31602600bdc');
INSERT INTO "posts" VALUES(3,'comment:build-6-started',3000000025,'f30a96b5e15096ed5ef408313ee98d57');
INSERT INTO "posts" VALUES(3,'comment:build-6-passed',3000000027,'f8eca6a430c0ae21c24d70d6077cf1c4');
INSERT INTO "posts" VALUES(3,'comment:reply-comment-3000000028',3000000033,'d03c254f6ae792429329db2e1156d724');
INSERT INTO "posts" VALUES(4,'status',NULL,'29a385e99bfff0f4d4a2ceef590ddcf2');
INSERT INTO "posts" VALUES(4,'check:cla-e814f85d6da2889abfe2afc2515246990711d769',3000000038,'1c2541a4b871b1bf1707708d44392eab');
INSERT INTO "posts" VALUES(4,'check:9',3000000040,'86821e4a8c7b501b28b7a69f79f793c2');
INSERT INTO "posts" VALUES(4,'check:10',3000000041,'4b0cc240c3ed492953197fb56199df14');
INSERT INTO "posts" VALUES(4,'comment:approval',3000000042,'e9210ca550ee3bd3a48c33904aa56ef0');
INSERT INTO "posts" VALUES(4,'comment:checklist',3000000043,'2f728bc7e258e5f91590151caab87d85');
INSERT INTO "posts" VALUES(4,'comment:build-7-started',3000000046,'cf629cb8bb7aacc0473d4ea94fd2d41e');
INSERT INTO "posts" VALUES(4,'comment:reply-comment-3000000047',3000000052,'f6d10f36cbd09b3302885be9ef120e42');
INSERT INTO "posts" VALUES(4,'comment:build-7-passed',3000000058,'6a8dfa33f55cac3dee1e2984074ae579');
INSERT INTO "posts" VALUES(4,'check:12',3000000070,'30e7dc962c5d901d3a1da5804802662f');
INSERT INTO "posts" VALUES(4,'check:13',3000000071,'f900cc10f68f7dedeae3f3c11e40d04d');
INSERT INTO "posts" VALUES(4,'comment:build-9-started',3000000072,'6c014531bd251afe90cc791ae206d01a');
INSERT INTO "posts" VALUES(6,'status',NULL,'764ddfb64bef4e6abd90ded32c93fc3b');
INSERT INTO "posts" VALUES(6,'check:cla-cb32f0b007b565db87ea87d0e345d33f4d184a08',3000000077,'603f5b5bae675e8058ffed5f7699e9fc');
INSERT INTO "posts" VALUES(6,'check:14',3000000079,'336b0433af606cebac5662695d86cd7a');
INSERT INTO "posts" VALUES(6,'check:15',3000000080,'336b0433af606cebac5662695d86cd7a');
INSERT INTO "posts" VALUES(6,'comment:approval',3000000081,'32bf90e2f86aaab73729679ed2c494e4');
INSERT INTO "posts" VALUES(6,'comment:checklist',3000000082,'6447c62cad856c659e732a493e9e66af');
INSERT INTO "posts" VALUES(6,'comment:build-10-started',3000000084,'5bb6889109444585bd87b9178f5de016');
INSERT INTO "posts" VALUES(6,'comment:reply-comment-3000000085',NULL,NULL);
CREATE TABLE queues (
	subject_id BIGINT NOT NULL, 
	state JSON NOT NULL, 
	CONSTRAINT pk_queues PRIMARY KEY (subject_id), 
	CONSTRAINT fk_queues_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "queues" VALUES(5,'{"line": [2], "trial": {"base_sha": "3d9ece904d1a3516bdf49033667efb446f1e547b", "members": [{"number": 2, "head_sha": "e814f85d6da2889abfe2afc2515246990711d769", "tree": "96234a013c9a5999891c3be7cf6d2420df744a57"}], "jobs": ["unit", "net"], "started_at": "2026-12-26T21:19:05Z", "after_build": 0, "offered": null, "has_passed": false, "lands_at_once": false, "is_first_proven": false, "errors": 0, "landed": [], "called_at": null}, "suspects": {}, "aside": {}, "freeze": null, "blocked_by": null, "blocker_label": "merge-blocker", "merged_at": null, "outdated_tips": [], "just_merged": {}}');
CREATE TABLE rate_limits (
	installation_id BIGINT NOT NULL, 
	resource TEXT NOT NULL, 
	size INTEGER NOT NULL, 
	remaining INTEGER NOT NULL, 
	resets_at DATETIME NOT NULL, 
	seen_at DATETIME NOT NULL, 
	CONSTRAINT pk_rate_limits PRIMARY KEY (installation_id, resource)
);
INSERT INTO "rate_limits" VALUES(20010,'graphql',5000,4920,'2026-12-26 22:00:00.000000','2026-12-26 21:19:35.000000');
INSERT INTO "rate_limits" VALUES(20010,'core',5000,4902,'2026-12-26 22:00:00.000000','2026-12-26 21:19:35.000000');
CREATE TABLE read_remarks (
	subject_id BIGINT NOT NULL, 
	"key" TEXT NOT NULL, 
	CONSTRAINT pk_read_remarks PRIMARY KEY (subject_id, "key"), 
	CONSTRAINT fk_read_remarks_subject_id FOREIGN KEY(subject_id) REFERENCES subjects (id)
);
INSERT INTO "read_remarks" VALUES(3,'description-0');
INSERT INTO "read_remarks" VALUES(3,'comment-3000000013');
INSERT INTO "read_remarks" VALUES(3,'comment-3000000022');
INSERT INTO "read_remarks" VALUES(3,'comment-3000000028');
INSERT INTO "read_remarks" VALUES(4,'description-0');
INSERT INTO "read_remarks" VALUES(4,'comment-3000000047');
INSERT INTO "read_remarks" VALUES(4,'comment-3000000059');
INSERT INTO "read_remarks" VALUES(6,'description-0');
INSERT INTO "read_remarks" VALUES(6,'comment-3000000085');
CREATE TABLE repositories (
	id BIGINT NOT NULL, 
	full_name TEXT NOT NULL, 
	clone_url TEXT NOT NULL, 
	html_url TEXT NOT NULL, 
	private BOOLEAN NOT NULL, 
	owned_by_organization BOOLEAN NOT NULL, 
	installation_id BIGINT, 
	access_epoch INTEGER NOT NULL, 
	known_since DATETIME NOT NULL, 
	swept_at DATETIME NOT NULL, 
	sweep_due_at DATETIME NOT NULL, 
	has_unswept_push BOOLEAN NOT NULL, 
	paused_until DATETIME, 
	poll_state JSON, 
	removed_at DATETIME, 
	CONSTRAINT pk_repositories PRIMARY KEY (id)
);
INSERT INTO "repositories" VALUES(20001,'playground/project','http://127.0.0.1:36135/playground/project.git','http://127.0.0.1:36135/playground/project',0,1,20010,0,'2026-12-26 21:12:15.000000','2026-12-26 21:18:55.000000','2026-12-26 21:23:55.000000',0,NULL,NULL,NULL);
CREATE TABLE runner_tokens (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	repositories JSON NOT NULL, 
	CONSTRAINT pk_runner_tokens PRIMARY KEY (id), 
	CONSTRAINT uq_runner_tokens_digest UNIQUE (digest)
);
INSERT INTO "runner_tokens" VALUES(1,'gpu-1','34447e088d4819c9d21db40c676ad0f4a78613c754700314dc23ca07aa9e5ae2','2026-12-26 21:17:15.000000',NULL,'[]');
CREATE TABLE runners (
	token_id BIGINT NOT NULL, 
	instance TEXT NOT NULL, 
	offer JSON NOT NULL, 
	seen_at DATETIME NOT NULL, 
	CONSTRAINT pk_runners PRIMARY KEY (token_id, instance), 
	CONSTRAINT fk_runners_token_id FOREIGN KEY(token_id) REFERENCES runner_tokens (id)
);
INSERT INTO "runners" VALUES(1,'gpu-1','{"instance": "gpu-1", "name": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "device": {"kind": "gpu", "name": "H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "count": 1}, "labels": ["<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))"], "free": null, "nodes": 1, "takes_strangers": true, "runs_images": false, "secrets": []}','2026-12-26 21:19:15.000000');
CREATE TABLE series (
	id INTEGER NOT NULL, 
	repository_id BIGINT NOT NULL, 
	job TEXT NOT NULL, 
	metric TEXT NOT NULL, 
	device TEXT NOT NULL, 
	unit TEXT NOT NULL, 
	better TEXT NOT NULL, 
	CONSTRAINT pk_series PRIMARY KEY (id), 
	CONSTRAINT fk_series_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT uq_series_repository_id_job_metric_device_unit UNIQUE (repository_id, job, metric, device, unit)
);
INSERT INTO "series" VALUES(1,20001,'net','<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>"''&amp; **b** [l](javascript:alert(3))','H200 <img src=x onerror=alert(1)></title></svg><script>alert(2)</script>"''&amp; **b** [l](javascript:alert(3))','images/s','higher');
CREATE TABLE signers (
	id INTEGER NOT NULL, 
	owner TEXT NOT NULL, 
	url TEXT NOT NULL, 
	version TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	account_id BIGINT, 
	login TEXT NOT NULL, 
	address TEXT NOT NULL, 
	name TEXT NOT NULL, 
	signed_at DATETIME, 
	source TEXT NOT NULL, 
	CONSTRAINT pk_signers PRIMARY KEY (id), 
	CONSTRAINT uq_signers_owner_url_key_version UNIQUE (owner, url, "key", version)
);
INSERT INTO "signers" VALUES(1,'playground','https://example.com/cla','1','#20007',20007,'zed','','','2026-12-26 21:18:25.000000','http://127.0.0.1:36135/playground/project/pull/1#issuecomment-3000000028');
INSERT INTO "signers" VALUES(2,'playground','https://example.com/cla','1','#20004',20004,'cy','','','2026-12-26 21:18:45.000000','http://127.0.0.1:36135/playground/project/pull/2#issuecomment-3000000047');
CREATE TABLE subjects (
	id INTEGER NOT NULL, 
	repository_id BIGINT NOT NULL, 
	number BIGINT NOT NULL, 
	ref TEXT, 
	due_at DATETIME, 
	marks INTEGER NOT NULL, 
	urgent_mark INTEGER, 
	rests_until DATETIME, 
	lease INTEGER NOT NULL, 
	leased_until DATETIME, 
	attempts INTEGER NOT NULL, 
	last_error TEXT, 
	looked_at DATETIME, 
	open_head_sha TEXT, 
	base_ref TEXT, 
	policy_key TEXT, 
	is_ready BOOLEAN NOT NULL, 
	quiet_since DATETIME, 
	label_marks JSON NOT NULL, 
	announced_sha TEXT, 
	bot_login TEXT, 
	seen_checks JSON, 
	checks_digest TEXT, 
	look_again_at DATETIME, 
	author TEXT, 
	summary JSON, 
	watch JSON, 
	pin JSON, 
	awaits_signature BOOLEAN NOT NULL, 
	CONSTRAINT pk_subjects PRIMARY KEY (id), 
	CONSTRAINT fk_subjects_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id), 
	CONSTRAINT uq_subjects_repository_id_number UNIQUE (repository_id, number)
);
INSERT INTO "subjects" VALUES(1,20001,0,NULL,NULL,19,NULL,NULL,15,NULL,0,NULL,NULL,NULL,NULL,'3d9ece904d1a3516bdf49033667efb446f1e547b',0,NULL,'{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "subjects" VALUES(2,20001,-61953645839747254,'mail:','2026-12-26 21:19:45.000000',31,31,NULL,25,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "subjects" VALUES(3,20001,1,NULL,NULL,30,NULL,NULL,17,NULL,0,NULL,'2026-12-26 21:18:55.000000','1eb3828a428dbc9012d32a27e409b85adfa9a801','main','b8f5164d30a551c0f4fc6275748f3972b129280adaec8301ec975859b58843df',0,NULL,'{"ok-to-test": "ours", "do-not-merge/hold": "ours", "pr-awaiting-review": "theirs"}','1eb3828a428dbc9012d32a27e409b85adfa9a801','pacegate[bot]',NULL,'a683096011db3975a1e401e33b0047d1',NULL,'zed','{"title": "<img src=x onerror=alert(1)></title></svg><script>alert(2)</script>\"''&amp; **b** [l](javascript:alert(3))", "author": "zed", "state": "open", "head_sha": "1eb3828a428dbc9012d32a27e409b85adfa9a801", "base_ref": "main", "status": {"state": "failure", "description": "Needs /lgtm, /approve, /unhold (held by bo), net (failed)."}, "phase": "review", "since": "2026-12-26T21:18:25Z", "needs": [{"what": "/lgtm", "is_failure": false, "party": "maintainers", "people": ["bo"], "deed": "review it, and `/lgtm` if it looks good"}, {"what": "/approve", "is_failure": false, "party": "maintainers", "people": ["ana"], "deed": "`/approve` the files that you own, or say what is missing"}, {"what": "/unhold (held by bo)", "is_failure": false, "party": "maintainers", "people": ["bo"], "deed": "`/unhold` it, if the reason for the hold is gone"}, {"what": "net (failed)", "is_failure": true, "party": "author", "people": ["zed"], "deed": "fix `net`, which failed"}], "is_in_shadow": false, "ruled": {}}','{"phase": "review", "since": "2026-12-26T21:18:25Z", "failing_since": "2026-12-26T21:18:05Z", "last_pin_at": "2026-12-26T21:18:25Z"}','{"phase": "review", "at": "2026-12-26T21:18:25Z", "facts": "347b5b3a18668539"}',0);
INSERT INTO "subjects" VALUES(4,20001,2,NULL,NULL,31,NULL,NULL,13,NULL,0,NULL,'2026-12-26 21:19:25.000000','e814f85d6da2889abfe2afc2515246990711d769','main','b8f5164d30a551c0f4fc6275748f3972b129280adaec8301ec975859b58843df',0,NULL,'{"lgtm": "ours", "approved": "ours", "pr-awaiting-merge": "ours"}','e814f85d6da2889abfe2afc2515246990711d769','pacegate[bot]',NULL,'a683096011db3975a1e401e33b0047d1',NULL,'cy','{"title": "A change", "author": "cy", "state": "open", "head_sha": "e814f85d6da2889abfe2afc2515246990711d769", "base_ref": "main", "status": {"state": "pending", "description": "Needs unit (queued), net (queued)."}, "phase": "merge", "since": "2026-12-26T21:19:05Z", "needs": [{"what": "unit (queued)", "is_failure": false, "party": "machines", "people": [], "deed": ""}, {"what": "net (queued)", "is_failure": false, "party": "machines", "people": [], "deed": ""}], "is_in_shadow": false, "ruled": {}}','{"phase": "merge", "since": "2026-12-26T21:19:05Z", "failing_since": null, "last_pin_at": null}',NULL,0);
INSERT INTO "subjects" VALUES(5,20001,-37085181098287098,'queue:main','2026-12-27 03:19:05.000000',1,1,NULL,2,NULL,0,NULL,NULL,NULL,NULL,NULL,0,NULL,'{}',NULL,NULL,NULL,NULL,'2026-12-27 03:19:05.000000',NULL,NULL,NULL,NULL,0);
INSERT INTO "subjects" VALUES(6,20001,3,NULL,'2026-12-26 21:19:37.000000',7,7,NULL,3,NULL,1,'Unavailable(''POST /repos/playground/project/issues/3/comments: no explanation (HTTP 502)'')','2026-12-26 21:19:35.000000','cb32f0b007b565db87ea87d0e345d33f4d184a08','main','b8f5164d30a551c0f4fc6275748f3972b129280adaec8301ec975859b58843df',0,NULL,'{"pr-awaiting-response": "ours"}','cb32f0b007b565db87ea87d0e345d33f4d184a08','pacegate[bot]',NULL,'a683096011db3975a1e401e33b0047d1',NULL,'bo','{"title": "A change", "author": "bo", "state": "open", "head_sha": "cb32f0b007b565db87ea87d0e345d33f4d184a08", "base_ref": "main", "status": {"state": "failure", "description": "Needs the CLA (bo), /lgtm, /approve, unit (queued), net (queued)."}, "phase": "response", "since": "2026-12-26T21:19:25Z", "needs": [{"what": "the CLA (bo)", "is_failure": true, "party": "author", "people": ["bo"], "deed": "have `bo` covered by the contributor agreement"}, {"what": "/lgtm", "is_failure": false, "party": "maintainers", "people": ["ana"], "deed": "review it, and `/lgtm` if it looks good"}, {"what": "/approve", "is_failure": false, "party": "maintainers", "people": ["ana"], "deed": "`/approve` the files that you own, or say what is missing"}, {"what": "unit (queued)", "is_failure": false, "party": "machines", "people": [], "deed": ""}, {"what": "net (queued)", "is_failure": false, "party": "machines", "people": [], "deed": ""}], "is_in_shadow": false, "ruled": {}}','{"phase": "response", "since": "2026-12-26T21:19:25Z", "failing_since": null, "last_pin_at": null}',NULL,1);
CREATE TABLE turns (
	repository_id BIGINT NOT NULL, 
	author TEXT NOT NULL, 
	serial BIGINT NOT NULL, 
	CONSTRAINT pk_turns PRIMARY KEY (repository_id, author), 
	CONSTRAINT fk_turns_repository_id FOREIGN KEY(repository_id) REFERENCES repositories (id)
);
INSERT INTO "turns" VALUES(20001,'*',11);
INSERT INTO "turns" VALUES(20001,'',11);
INSERT INTO "turns" VALUES(20001,'zed',8);
INSERT INTO "turns" VALUES(20001,'cy',10);
CREATE INDEX ix_repositories_sweep_due_at ON repositories (sweep_due_at);
CREATE INDEX ix_signers_address ON signers (address);
CREATE INDEX ix_mail_letters_due_at ON mail_letters (due_at);
CREATE INDEX ix_mail_letters_repository_id_thread_recipient ON mail_letters (repository_id, thread, recipient);
CREATE INDEX ix_mail_news_repository_id ON mail_news (repository_id) WHERE news IS NOT NULL;
CREATE INDEX ix_subjects_due_at ON subjects (due_at);
CREATE INDEX ix_subjects_repository_id_announced_sha ON subjects (repository_id, announced_sha);
CREATE INDEX ix_subjects_repository_id_author ON subjects (repository_id, author);
CREATE INDEX ix_subjects_repository_id_open_head_sha ON subjects (repository_id, open_head_sha);
CREATE INDEX ix_turns_serial ON turns (serial);
CREATE INDEX ix_applicants_repository_id_branch ON applicants (repository_id, branch);
CREATE INDEX ix_builds_subject_id ON builds (subject_id);
CREATE INDEX ix_entries_subject_id ON entries (subject_id);
CREATE INDEX ix_inbox_subject_id ON inbox (subject_id);
CREATE INDEX ix_nudges_repository_id_kind_due_at ON nudges (repository_id, kind, due_at);
CREATE INDEX ix_jobs_build_id ON jobs (build_id);
CREATE INDEX ix_jobs_identity ON jobs (identity);
CREATE INDEX ix_jobs_state_demand_repository_id_author_id ON jobs (state, demand, repository_id, author, id);
CREATE INDEX ix_file_pieces_expires_at ON file_pieces (expires_at);
CREATE INDEX ix_flakes_repository_id_at ON flakes (repository_id, at);
CREATE INDEX ix_passed_tests_at ON passed_tests (at);
COMMIT;
