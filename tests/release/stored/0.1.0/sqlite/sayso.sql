BEGIN TRANSACTION;
CREATE TABLE sayso_addresses (
	channel TEXT NOT NULL, 
	address TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	proposed_by TEXT, 
	PRIMARY KEY (channel, address)
);
INSERT INTO "sayso_addresses" VALUES('email','ben@example.com','ben',NULL);
INSERT INTO "sayso_addresses" VALUES('telegram','7000000001','cy',NULL);
CREATE TABLE sayso_admins (
	person_id TEXT NOT NULL, 
	PRIMARY KEY (person_id)
);
INSERT INTO "sayso_admins" VALUES('ana');
CREATE TABLE sayso_approvers (
	request_id TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	via TEXT NOT NULL, 
	open BOOLEAN NOT NULL, 
	removed BOOLEAN NOT NULL, 
	PRIMARY KEY (request_id, person_id, via)
);
INSERT INTO "sayso_approvers" VALUES('req_v33z66fo4ds2y7fa','ana','',0,0);
INSERT INTO "sayso_approvers" VALUES('req_llifw3bnoqfkptel','ana','',1,0);
INSERT INTO "sayso_approvers" VALUES('req_ghbwmrbxqqnthiyy','ana','',0,0);
INSERT INTO "sayso_approvers" VALUES('req_gl3327tujlbidijo','ana','',0,0);
INSERT INTO "sayso_approvers" VALUES('req_oakwebmjggunxv7q','ana','',1,0);
INSERT INTO "sayso_approvers" VALUES('req_g7qt3l67zuwnokkf','ana','',0,0);
INSERT INTO "sayso_approvers" VALUES('req_xgzbm4f6p7ei5jdt','ana','',1,0);
INSERT INTO "sayso_approvers" VALUES('req_jmxnjtu24wadndtc','ben','leads',1,0);
INSERT INTO "sayso_approvers" VALUES('req_jmxnjtu24wadndtc','ana','leads',1,0);
INSERT INTO "sayso_approvers" VALUES('req_267oqmivinovrdvc','ana','',0,0);
INSERT INTO "sayso_approvers" VALUES('req_ldpaeazhnqlarpe3','ana','',1,0);
INSERT INTO "sayso_approvers" VALUES('req_twiubgtbaykxt2ra','ana','',1,0);
INSERT INTO "sayso_approvers" VALUES('req_bdzhbve4v22pirx4','cy','',1,0);
CREATE TABLE sayso_audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	at DOUBLE NOT NULL, 
	event TEXT NOT NULL, 
	request_id TEXT, 
	agent TEXT, 
	person TEXT, 
	channel TEXT, 
	data TEXT NOT NULL
);
INSERT INTO "sayso_audit" VALUES(1,1.79826267809031939502e+09,'person_saved',NULL,NULL,'ana',NULL,'{"groups":["leads"],"addresses":{},"admin":true}');
INSERT INTO "sayso_audit" VALUES(2,1.79826267817883372304e+09,'person_saved',NULL,NULL,'ben',NULL,'{"groups":["leads"],"addresses":{"email":"ben@example.com"}}');
INSERT INTO "sayso_audit" VALUES(3,1.7982626783295323848e+09,'person_saved',NULL,NULL,'cy',NULL,'{"groups":[],"addresses":{"telegram":"7000000001"}}');
INSERT INTO "sayso_audit" VALUES(4,1.79826268136676144593e+09,'requested','req_v33z66fo4ds2y7fa','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(5,1.79826268207775902749e+09,'approved','req_v33z66fo4ds2y7fa','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(6,1.79826268270049166681e+09,'requested','req_llifw3bnoqfkptel','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(7,1.79826268346713113782e+09,'requested','req_ghbwmrbxqqnthiyy','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(8,1.79826268391373705868e+09,'approved','req_ghbwmrbxqqnthiyy','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(9,1.79826268445033097265e+09,'requested','req_gl3327tujlbidijo','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(10,1.79826268486610698705e+09,'rejected','req_gl3327tujlbidijo','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(11,1.7982626877619843483e+09,'requested','req_oakwebmjggunxv7q','shop',NULL,NULL,'{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(12,1.79826268876320219045e+09,'requested','req_g7qt3l67zuwnokkf','shop',NULL,NULL,'{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(13,1.79826268907284283638e+09,'requested','req_xgzbm4f6p7ei5jdt','shop',NULL,NULL,'{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(14,1.79826268960556197168e+09,'approved','req_g7qt3l67zuwnokkf','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(15,1.79826269040892243377e+09,'call_started','req_g7qt3l67zuwnokkf','shop',NULL,NULL,'{"action":"pay","args":{"payee":"acme","amount":10}}');
INSERT INTO "sayso_audit" VALUES(16,1.79826269054934215546e+09,'call_done','req_g7qt3l67zuwnokkf','shop',NULL,NULL,'{"action":"pay"}');
INSERT INTO "sayso_audit" VALUES(17,1.79826269234175062177e+09,'requested','req_jmxnjtu24wadndtc','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana","ben"],"quorum":2}');
INSERT INTO "sayso_audit" VALUES(18,1.79826269250814676286e+09,'voted','req_jmxnjtu24wadndtc','shop','ana','api','{"approvals":1,"revision":1}');
INSERT INTO "sayso_audit" VALUES(19,1.79826269251785111425e+09,'requested','req_267oqmivinovrdvc','shop',NULL,NULL,'{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(20,1.79826269257013583182e+09,'answered','req_267oqmivinovrdvc','shop','ana','api','{"value":"pro","comment":"It''s \"the\" one \u2705","revision":1}');
INSERT INTO "sayso_audit" VALUES(21,1.79826269271088385586e+09,'requested','req_ldpaeazhnqlarpe3','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(22,1.79826269294707036024e+09,'auto_approved','req_oqjjcswtyh65fm7b','shop',NULL,NULL,'{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]}}');
INSERT INTO "sayso_audit" VALUES(23,1.7982626931540148258e+09,'call_started','req_oqjjcswtyh65fm7b','shop',NULL,NULL,'{"action":"ship","args":{"order":"A-17"}}');
INSERT INTO "sayso_audit" VALUES(24,1.7982626932546641827e+09,'call_done','req_oqjjcswtyh65fm7b','shop',NULL,NULL,'{"action":"ship"}');
INSERT INTO "sayso_audit" VALUES(25,1.79826269345154714585e+09,'requested','req_twiubgtbaykxt2ra','shop',NULL,NULL,'{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(26,1.79826269378151655194e+09,'requested','req_bdzhbve4v22pirx4','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["cy"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(27,1.79826269404309821127e+09,'key_created',NULL,NULL,NULL,NULL,'{"key":"key_w67gjcck64","name":"ben","role":"approver"}');
INSERT INTO "sayso_audit" VALUES(28,1.79826269408662700651e+09,'delivered','req_bdzhbve4v22pirx4','shop','cy','telegram','{"revision":1,"address":"7000000001"}');
CREATE TABLE sayso_calls (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	"key" TEXT, 
	function TEXT NOT NULL, 
	action TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	status TEXT NOT NULL, 
	is_asked BOOLEAN NOT NULL, 
	is_deferred BOOLEAN NOT NULL, 
	thread TEXT, 
	attempt TEXT, 
	outcome TEXT, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "sayso_calls" VALUES('req_g7qt3l67zuwnokkf','shop','step:d41c0a8e9569296d52da0a66cac5df8f','pay','"pay"','0971f51178a922f4f76d49f701b39da3','done',1,0,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,'{"result":null,"packed":["msgpack","x+wFlLxsYW5nY2hhaW5fY29yZS5tZXNzYWdlcy50b29sq1Rvb2xNZXNzYWdliadjb250ZW50r1BhaWQgMTAgdG8gYWNtZbFhZGRpdGlvbmFsX2t3YXJnc4CxcmVzcG9uc2VfbWV0YWRhdGGApHR5cGWkdG9vbKRuYW1lo3BheaJpZNknbGNfYzUyMzU3MWEtOGRmNy00YTkxLTk3YmEtNzcxYmQxMDc4OTNjrHRvb2xfY2FsbF9pZKljYWxsLWFjbWWoYXJ0aWZhY3TApnN0YXR1c6dzdWNjZXNzs21vZGVsX3ZhbGlkYXRlX2pzb24="],"error":null}',1.79826269054934215546e+09);
INSERT INTO "sayso_calls" VALUES('req_xgzbm4f6p7ei5jdt','shop','step:77bf5e6f7fe69c37451ed0dd3b9fd90d','pay','"pay"','dbb90a2c088185aa05b67c7c85a8fb01','waiting',1,0,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,NULL,1.79826268907284283638e+09);
INSERT INTO "sayso_calls" VALUES('req_oqjjcswtyh65fm7b','shop','ship-A-17','ship:dd64516ccfc8d90503bdd25185782d41','"ship"','9c3db19c1350cc4ceb6190da03522e95','done',1,0,NULL,NULL,'{"result":{"parcel":"P-A-17"},"packed":null,"error":null}',1.7982626932546641827e+09);
INSERT INTO "sayso_calls" VALUES('req_twiubgtbaykxt2ra','shop',NULL,'archive:017bab45a15226072aa729987e3d7132','"archive"','82f94afd85cb995d65b81662f6e915dc','waiting',1,1,NULL,NULL,NULL,1.79826269345154714585e+09);
CREATE TABLE sayso_copies (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	role TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	address TEXT NOT NULL, 
	person_id TEXT, 
	status TEXT NOT NULL, 
	retired BOOLEAN NOT NULL, 
	ref TEXT, 
	state TEXT NOT NULL, 
	error TEXT
);
INSERT INTO "sayso_copies" VALUES(1,'clxkzdrgclgb','req_bdzhbve4v22pirx4',1,'request','telegram','telegram:123456','7000000001','cy','sent',0,'7000000001:1','{}',NULL);
CREATE TABLE sayso_devices (
	id TEXT NOT NULL, 
	token_hash TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	label TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	push TEXT, 
	push_hash TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE sayso_invites (
	token_hash TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (token_hash)
);
CREATE TABLE sayso_keys (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	token_hash TEXT NOT NULL, 
	webhook_secrets TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	revoked_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "sayso_keys" VALUES('key_w67gjcck64','ben','approver','e97e6836875cbf0ba6e7ea92e7d7569ba31c539405b2a50af7703e4a2f08166b','[{"secret":"whsec_n/tj0v6IRFnQZH7uLNaXsn3FP+TF+H3PM20P14HdQf0=","until":null}]',1.79826269404309821127e+09,NULL);
CREATE TABLE sayso_leases (
	name TEXT NOT NULL, 
	token TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE sayso_mailboxes (
	agent TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	allowed TEXT NOT NULL, 
	has_conversation BOOLEAN NOT NULL, 
	chats_since DOUBLE, 
	is_mirrored BOOLEAN NOT NULL, 
	PRIMARY KEY (agent)
);
INSERT INTO "sayso_mailboxes" VALUES('billing','allowlist','["shop"]',0,NULL,0);
CREATE TABLE sayso_members (
	group_id TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	PRIMARY KEY (group_id, person_id)
);
INSERT INTO "sayso_members" VALUES('leads','ana');
INSERT INTO "sayso_members" VALUES('leads','ben');
CREATE TABLE sayso_messages (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	recipient TEXT NOT NULL, 
	"key" TEXT, 
	fingerprint TEXT, 
	kind TEXT NOT NULL, 
	subject TEXT, 
	body TEXT NOT NULL, 
	reply_to TEXT, 
	request_id TEXT, 
	from_person BOOLEAN NOT NULL, 
	origin TEXT, 
	hops INTEGER NOT NULL, 
	chapter INTEGER NOT NULL, 
	sent_from TEXT, 
	started_by TEXT, 
	status TEXT NOT NULL, 
	reader TEXT, 
	due_at DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	replays INTEGER NOT NULL, 
	error TEXT, 
	thread TEXT, 
	thread_id TEXT, 
	has_turn BOOLEAN, 
	answers_to TEXT, 
	has_told BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL
);
INSERT INTO "sayso_messages" VALUES(1,'msg_y636epq432ah6pb5','shop','billing','mail','65dc7f0a372e038b46918d38b9a5e874','message','"Kettle"','"Refund A-17,\nplease."',NULL,NULL,0,NULL,0,0,NULL,'shop','queued',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL,0,1.7982626936881716251e+09);
CREATE TABLE sayso_muted (
	person_id TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	PRIMARY KEY (person_id, channel)
);
CREATE TABLE sayso_names (
	folded TEXT NOT NULL, 
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT, 
	PRIMARY KEY (folded)
);
INSERT INTO "sayso_names" VALUES('billing','billing','agent',NULL);
INSERT INTO "sayso_names" VALUES('shop','shop','agent',NULL);
INSERT INTO "sayso_names" VALUES('ana','ana','person','Ana Ruiz');
INSERT INTO "sayso_names" VALUES('leads','leads','group',NULL);
INSERT INTO "sayso_names" VALUES('ben','ben','person',NULL);
INSERT INTO "sayso_names" VALUES('cy','cy','person','Cy');
CREATE TABLE sayso_notes (
	"key" TEXT NOT NULL, 
	value TEXT, 
	expires_at DOUBLE, 
	PRIMARY KEY ("key")
);
INSERT INTO "sayso_notes" VALUES('channels','{"telegram":{"queue":"telegram:123456","room":null}}',NULL);
CREATE TABLE sayso_outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	kind TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	request_id TEXT, 
	payload TEXT, 
	due_at DOUBLE, 
	attempts INTEGER NOT NULL, 
	error TEXT
);
INSERT INTO "sayso_outbox" VALUES(1,'expire','timers','lane:timers','req_ldpaeazhnqlarpe3',NULL,1.79826629271088385582e+09,0,NULL);
CREATE TABLE sayso_passes (
	token_hash TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	PRIMARY KEY (token_hash)
);
CREATE TABLE sayso_requests (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	"key" TEXT, 
	fingerprint TEXT, 
	submission TEXT NOT NULL, 
	status TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	args TEXT, 
	quorum INTEGER NOT NULL, 
	approved_by TEXT NOT NULL, 
	decision TEXT, 
	thread TEXT, 
	signer TEXT, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	decided_at DOUBLE
);
INSERT INTO "sayso_requests" VALUES(1,'req_v33z66fo4ds2y7fa','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_v33z66fo4ds2y7fa","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'["ana"]','{"request_id":"req_v33z66fo4ds2y7fa","status":"approved","decided_at":"2026-12-26T05:24:42.077759+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1',NULL,1.79826268136676144593e+09,NULL,1.79826268207775902749e+09);
INSERT INTO "sayso_requests" VALUES(2,'req_llifw3bnoqfkptel','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_llifw3bnoqfkptel","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1',NULL,1.79826268270049166681e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(3,'req_ghbwmrbxqqnthiyy','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_ghbwmrbxqqnthiyy","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'["ana"]','{"request_id":"req_ghbwmrbxqqnthiyy","status":"approved","decided_at":"2026-12-26T05:24:43.913737+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21',NULL,1.79826268346713113782e+09,NULL,1.79826268391373705868e+09);
INSERT INTO "sayso_requests" VALUES(4,'req_gl3327tujlbidijo','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_gl3327tujlbidijo","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','rejected',1,NULL,1,'[]','{"request_id":"req_gl3327tujlbidijo","status":"rejected","decided_at":"2026-12-26T05:24:44.866107+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21',NULL,1.79826268445033097265e+09,NULL,1.79826268486610698705e+09);
INSERT INTO "sayso_requests" VALUES(5,'req_oakwebmjggunxv7q','shop',NULL,NULL,'{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"id":"req_oakwebmjggunxv7q","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466',NULL,1.7982626877619843483e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(6,'req_g7qt3l67zuwnokkf','shop','step:d41c0a8e9569296d52da0a66cac5df8f','681f2678ce3bed9efa199d5260b60bae','{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"id":"req_g7qt3l67zuwnokkf","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:d41c0a8e9569296d52da0a66cac5df8f","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'["ana"]','{"request_id":"req_g7qt3l67zuwnokkf","status":"approved","decided_at":"2026-12-26T05:24:49.605562+00:00","value":null,"args":{"payee":"acme","amount":10},"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,1.79826268876320219045e+09,NULL,1.79826268960556197168e+09);
INSERT INTO "sayso_requests" VALUES(7,'req_xgzbm4f6p7ei5jdt','shop','step:77bf5e6f7fe69c37451ed0dd3b9fd90d','55ec6ba2804f8b7337bc040db65f1890','{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"id":"req_xgzbm4f6p7ei5jdt","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:77bf5e6f7fe69c37451ed0dd3b9fd90d","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,1.79826268907284283638e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(8,'req_jmxnjtu24wadndtc','shop','quorum','658dbe8776a46b17518c7a77aa725d51','{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_jmxnjtu24wadndtc","to":[{"id":"leads","email":null,"name":null}],"quorum":2,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"quorum","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,2,'["ana"]',NULL,NULL,NULL,1.79826269234175062177e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(9,'req_267oqmivinovrdvc','shop','decided','62d6ee97eff5dcad69942be5c63bb444','{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_267oqmivinovrdvc","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"decided","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','answered',1,NULL,1,'[]','{"request_id":"req_267oqmivinovrdvc","status":"answered","decided_at":"2026-12-26T05:24:52.570136+00:00","value":"pro","args":null,"edited":false,"comment":"It''s \"the\" one \u2705","by":["ana"],"channel":"api"}',NULL,NULL,1.79826269251785111425e+09,NULL,1.79826269257013583182e+09);
INSERT INTO "sayso_requests" VALUES(10,'req_ldpaeazhnqlarpe3','shop','expiring','983101b4b17913f956e5b9e59240f015','{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_ldpaeazhnqlarpe3","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":3600.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"expiring","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79826269271088385586e+09,1.79826629271088385582e+09,NULL);
INSERT INTO "sayso_requests" VALUES(11,'req_oqjjcswtyh65fm7b','shop','ship-A-17','a07c165fc55b19eed40648b92927566c','{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]},"id":"req_oqjjcswtyh65fm7b","to":null,"quorum":1,"expires_in":604800.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"ship-A-17","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'[]','{"request_id":"req_oqjjcswtyh65fm7b","status":"approved","decided_at":"2026-12-26T05:24:52.947070+00:00","value":null,"args":{"order":"A-17"},"edited":false,"comment":null,"by":["auto_approve"],"channel":"auto_approve"}',NULL,NULL,1.79826269294707036024e+09,1.7988674929470703602e+09,1.79826269294707036024e+09);
INSERT INTO "sayso_requests" VALUES(12,'req_twiubgtbaykxt2ra','shop',NULL,NULL,'{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"id":"req_twiubgtbaykxt2ra","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79826269345154714585e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(13,'req_bdzhbve4v22pirx4','shop','telegram','a36efccef849d381599e0a054b6601bb','{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_bdzhbve4v22pirx4","to":[{"id":"cy","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"telegram","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79826269378151655194e+09,NULL,NULL);
CREATE TABLE sayso_senders (
	agent TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	is_granted BOOLEAN NOT NULL, 
	muted_until DOUBLE, 
	request_id TEXT, 
	chapter INTEGER NOT NULL, 
	PRIMARY KEY (agent, sender)
);
CREATE TABLE sayso_signals (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	origin TEXT NOT NULL, 
	topics TEXT NOT NULL
);
INSERT INTO "sayso_signals" VALUES(1,'07a5a938f0fe','["outbox"]');
INSERT INTO "sayso_signals" VALUES(2,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(3,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(4,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","request:req_v33z66fo4ds2y7fa","thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(5,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(6,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(7,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(8,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(9,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","request:req_ghbwmrbxqqnthiyy","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(10,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(11,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(12,'07a5a938f0fe','["request:req_gl3327tujlbidijo","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(13,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466"]');
INSERT INTO "sayso_signals" VALUES(14,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:9b869ff6a9eca5ea41b8bf087043b4ff","thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466"]');
INSERT INTO "sayso_signals" VALUES(15,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(16,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2","thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(17,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2","deferred:690848f6824adb47d2212cede03fca5b:4f53cda18c2baa0c0354bb5f9a3ecbe5","thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f","request:req_g7qt3l67zuwnokkf","call:req_g7qt3l67zuwnokkf"]');
INSERT INTO "sayso_signals" VALUES(18,'07a5a938f0fe','["call:req_g7qt3l67zuwnokkf"]');
INSERT INTO "sayso_signals" VALUES(19,'07a5a938f0fe','["call:req_g7qt3l67zuwnokkf"]');
INSERT INTO "sayso_signals" VALUES(20,'07a5a938f0fe','["call:req_g7qt3l67zuwnokkf"]');
INSERT INTO "sayso_signals" VALUES(21,'07a5a938f0fe','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(22,'07a5a938f0fe','["runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2","thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(23,'07a5a938f0fe','["request:req_jmxnjtu24wadndtc"]');
INSERT INTO "sayso_signals" VALUES(24,'07a5a938f0fe','["request:req_267oqmivinovrdvc"]');
INSERT INTO "sayso_signals" VALUES(25,'07a5a938f0fe','["outbox"]');
INSERT INTO "sayso_signals" VALUES(26,'07a5a938f0fe','["call:req_oqjjcswtyh65fm7b","deferred:690848f6824adb47d2212cede03fca5b:4f53cda18c2baa0c0354bb5f9a3ecbe5","request:req_oqjjcswtyh65fm7b"]');
INSERT INTO "sayso_signals" VALUES(27,'07a5a938f0fe','["call:req_oqjjcswtyh65fm7b"]');
INSERT INTO "sayso_signals" VALUES(28,'07a5a938f0fe','["call:req_oqjjcswtyh65fm7b"]');
INSERT INTO "sayso_signals" VALUES(29,'07a5a938f0fe','["call:req_oqjjcswtyh65fm7b"]');
INSERT INTO "sayso_signals" VALUES(30,'07a5a938f0fe','["mail:faf2805a9391346f02697317fb8aae67:4f53cda18c2baa0c0354bb5f9a3ecbe5"]');
INSERT INTO "sayso_signals" VALUES(31,'07a5a938f0fe','["outbox"]');
INSERT INTO "sayso_signals" VALUES(32,'07a5a938f0fe','["lane:telegram:7000000001","outbox"]');
CREATE TABLE sayso_threads (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	runner TEXT NOT NULL, 
	thread_id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	error TEXT, 
	standing_order TEXT, 
	progress TEXT NOT NULL, 
	wakes INTEGER NOT NULL, 
	due BOOLEAN NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1','shop','deploys','deploy-open','waiting',NULL,NULL,'{"version":1,"turn":"najznd6q3s6vdstg","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"d766b2d05a5ffeba8d81653f8f2027df","base":null,"ask":null,"has_started":true,"checkpoint":"1f200eca-6c77-6f2c-8000-ee0c8f19900d","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200eca-6c77-6f2c-8000-ee0c8f19900d","unused_approvals":0,"has_paused":true,"pauses":{"e52e8e0a3609e7b38711b214f234fa8f:53a4db0f8cbf27f4eec40a89ec9804b2":{"requests":["req_llifw3bnoqfkptel"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["eb539ff6f6cfcafe1cb266777f122764:c7f6a1ef9aa9cefdd7beb1524ddea1d9"],"approved_breakpoints":[],"hold":null,"answered_at":"1f200eca-6c77-6f2c-8000-ee0c8f19900d","rewind":false}',1,0,1.79826268270049166681e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21','shop','deploys','deploy-answered','waiting',NULL,NULL,'{"version":1,"turn":"eeuk7ersaaafc5cu","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"9d057a85917e8acaf3661960c9793414","base":null,"ask":null,"has_started":true,"checkpoint":"1f200eca-80fd-6e71-8000-5dd464c0645f","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200eca-80fd-6e71-8000-5dd464c0645f","unused_approvals":0,"has_paused":true,"pauses":{"bb22141a16d1771ff22b3d1c63f15fc4:7659f20d5b92374145450bad66c7c98a":{"requests":["req_gl3327tujlbidijo"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["18e6365d5b40a22f3d24a2174bfc4d7b:cb59bd32ec290a9c6a7b12650ae30081"],"approved_breakpoints":[],"hold":null,"answered_at":"1f200eca-80fd-6e71-8000-5dd464c0645f","rewind":false}',2,1,1.79826268445033097265e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466','shop','refunds','refund','waiting',NULL,NULL,'{"version":1,"turn":"byscbdiqbkdvlw45","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"44136fa355b3678a1146ad16f7e8649e","base":null,"ask":null,"has_started":true,"checkpoint":"1f200eca-9424-675b-8000-002e94bcbcdc","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200eca-9424-675b-8000-002e94bcbcdc","unused_approvals":0,"has_paused":true,"pauses":{"dbae08cb1364579eff4e6140fcd9b1ea:9ee7df45074e5c266428a27958c42288":{"requests":["req_oakwebmjggunxv7q"],"node":["refunds"],"dialect":"known","sent":false,"refusal":null}},"spent":[],"approved_breakpoints":[],"hold":null,"answered_at":null,"rewind":false}',0,0,1.7982626877619843483e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f','shop','payments','payments','waiting',NULL,NULL,'{"version":1,"turn":"fujx5imnch5urjhv","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"2b0e7e1d601582d419b383cabbcf50f2","base":null,"ask":null,"has_started":true,"checkpoint":"1f200eca-b135-6a44-8000-dfb818cccb2e","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200eca-b135-6a44-8000-dfb818cccb2e","unused_approvals":0,"has_paused":true,"pauses":{"3b0c54850f96bac340ed36e8d484b67c:9ab25e943dfa14fc4319c9c018f5ac80":{"requests":["req_xgzbm4f6p7ei5jdt"],"node":["payments"],"dialect":null,"sent":false,"refusal":null}},"spent":["4fc12ed1ffd37060b1d90cc23a9fb0f3:46a3c8fd23a3224cd760d66f32302fc3"],"approved_breakpoints":[],"hold":null,"answered_at":"1f200eca-b135-6a44-8000-dfb818cccb2e","rewind":false}',1,0,1.79826269080254173273e+09);
CREATE TABLE sayso_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT sayso_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "sayso_version" VALUES('0001');
CREATE TABLE sayso_watchers (
	request_id TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	PRIMARY KEY (request_id, thread)
);
CREATE INDEX sayso_members_person ON sayso_members (person_id);
CREATE INDEX sayso_addresses_person ON sayso_addresses (person_id);
CREATE UNIQUE INDEX sayso_devices_token ON sayso_devices (token_hash);
CREATE INDEX sayso_devices_person ON sayso_devices (person_id);
CREATE INDEX sayso_passes_person ON sayso_passes (person_id);
CREATE INDEX sayso_passes_request ON sayso_passes (request_id);
CREATE UNIQUE INDEX sayso_requests_key ON sayso_requests (agent, "key");
CREATE INDEX sayso_requests_status ON sayso_requests (status, seq);
CREATE UNIQUE INDEX sayso_requests_id ON sayso_requests (id);
CREATE INDEX sayso_requests_thread ON sayso_requests (thread);
CREATE INDEX sayso_approvers_person ON sayso_approvers (person_id, open);
CREATE INDEX sayso_copies_request ON sayso_copies (request_id);
CREATE INDEX sayso_copies_ref ON sayso_copies (ref);
CREATE UNIQUE INDEX sayso_copies_id ON sayso_copies (id);
CREATE INDEX sayso_outbox_due ON sayso_outbox (queue, due_at);
CREATE INDEX sayso_outbox_request ON sayso_outbox (request_id);
CREATE INDEX sayso_outbox_lane ON sayso_outbox (lane, due_at);
CREATE INDEX sayso_notes_expiry ON sayso_notes (expires_at);
CREATE INDEX sayso_threads_due ON sayso_threads (agent, runner, due, updated_at);
CREATE UNIQUE INDEX sayso_calls_key ON sayso_calls (agent, "key");
CREATE INDEX sayso_calls_status ON sayso_calls (status, agent);
CREATE UNIQUE INDEX sayso_keys_token ON sayso_keys (token_hash);
CREATE UNIQUE INDEX sayso_messages_key ON sayso_messages (sender, "key");
CREATE UNIQUE INDEX sayso_messages_thread ON sayso_messages (thread, has_turn);
CREATE INDEX sayso_messages_due ON sayso_messages (recipient, status, seq);
CREATE INDEX sayso_messages_lane ON sayso_messages (recipient, sender, status, seq);
CREATE UNIQUE INDEX sayso_messages_id ON sayso_messages (id);
CREATE INDEX sayso_messages_reply ON sayso_messages (reply_to);
CREATE INDEX sayso_senders_request ON sayso_senders (request_id);
CREATE INDEX sayso_audit_request ON sayso_audit (request_id);
CREATE TRIGGER sayso_audit_update BEFORE UPDATE ON sayso_audit BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE TRIGGER sayso_audit_delete BEFORE DELETE ON sayso_audit WHEN OLD.request_id IS NULL OR EXISTS (SELECT 1 FROM sayso_requests WHERE id = OLD.request_id) BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sayso_audit',28);
INSERT INTO "sqlite_sequence" VALUES('sayso_signals',32);
INSERT INTO "sqlite_sequence" VALUES('sayso_requests',13);
INSERT INTO "sqlite_sequence" VALUES('sayso_outbox',2);
INSERT INTO "sqlite_sequence" VALUES('sayso_messages',1);
INSERT INTO "sqlite_sequence" VALUES('sayso_copies',1);
COMMIT;
