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
	seq BIGINT NOT NULL, 
	open BOOLEAN NOT NULL, 
	removed BOOLEAN NOT NULL, 
	PRIMARY KEY (request_id, person_id, via)
);
INSERT INTO "sayso_approvers" VALUES('req_45d7bf52lzu6532u','ana','',1,0,0);
INSERT INTO "sayso_approvers" VALUES('req_4mycvjbm7xce4wl5','ana','',2,1,0);
INSERT INTO "sayso_approvers" VALUES('req_dvn5zdolrxqjldng','ana','',3,0,0);
INSERT INTO "sayso_approvers" VALUES('req_rybafftywnbpds5m','ana','',4,0,0);
INSERT INTO "sayso_approvers" VALUES('req_oia57ppz6zvsrysv','ana','',5,1,0);
INSERT INTO "sayso_approvers" VALUES('req_awof6jow4qbnfpuo','ana','',6,0,0);
INSERT INTO "sayso_approvers" VALUES('req_7xxauofpyipdwuwq','ana','',7,1,0);
INSERT INTO "sayso_approvers" VALUES('req_jgnayjk7rcp7nzf3','ana','leads',8,1,0);
INSERT INTO "sayso_approvers" VALUES('req_jgnayjk7rcp7nzf3','ben','leads',8,1,0);
INSERT INTO "sayso_approvers" VALUES('req_akjtrbx4xochjkr6','ana','',9,0,0);
INSERT INTO "sayso_approvers" VALUES('req_d42wb35v42zitk45','ana','',10,1,0);
INSERT INTO "sayso_approvers" VALUES('req_kwt4jlyr5zgjcc6k','ana','',12,1,0);
INSERT INTO "sayso_approvers" VALUES('req_7l4olxw7etbkyuxg','cy','',13,1,0);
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
INSERT INTO "sayso_audit" VALUES(1,1.79827514139152646061e+09,'person_saved',NULL,NULL,'ana',NULL,'{"groups":["leads"],"addresses":{},"admin":true}');
INSERT INTO "sayso_audit" VALUES(2,1.7982751414006493091e+09,'person_saved',NULL,NULL,'ben',NULL,'{"groups":["leads"],"addresses":{"email":"ben@example.com"}}');
INSERT INTO "sayso_audit" VALUES(3,1.79827514140599775314e+09,'person_saved',NULL,NULL,'cy',NULL,'{"groups":[],"addresses":{"telegram":"7000000001"}}');
INSERT INTO "sayso_audit" VALUES(4,1.79827514159438228607e+09,'requested','req_45d7bf52lzu6532u','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(5,1.79827514162075853348e+09,'approved','req_45d7bf52lzu6532u','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(6,1.79827514164458107954e+09,'requested','req_4mycvjbm7xce4wl5','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(7,1.7982751416617417336e+09,'requested','req_dvn5zdolrxqjldng','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(8,1.79827514166592645648e+09,'approved','req_dvn5zdolrxqjldng','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(9,1.79827514167798089977e+09,'requested','req_rybafftywnbpds5m','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(10,1.79827514168221902846e+09,'rejected','req_rybafftywnbpds5m','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(11,1.79827514181231451042e+09,'requested','req_oia57ppz6zvsrysv','shop',NULL,NULL,'{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(12,1.79827514183690190317e+09,'requested','req_awof6jow4qbnfpuo','shop',NULL,NULL,'{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(13,1.79827514184710097319e+09,'requested','req_7xxauofpyipdwuwq','shop',NULL,NULL,'{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(14,1.79827514186658596988e+09,'approved','req_awof6jow4qbnfpuo','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(15,1.79827514189703726761e+09,'call_started','req_awof6jow4qbnfpuo','shop',NULL,NULL,'{"action":"pay","args":{"payee":"acme","amount":10}}');
INSERT INTO "sayso_audit" VALUES(16,1.79827514190355086326e+09,'call_done','req_awof6jow4qbnfpuo','shop',NULL,NULL,'{"action":"pay"}');
INSERT INTO "sayso_audit" VALUES(17,1.79827514191852760316e+09,'requested','req_jgnayjk7rcp7nzf3','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana","ben"],"quorum":2}');
INSERT INTO "sayso_audit" VALUES(18,1.79827514192373681071e+09,'voted','req_jgnayjk7rcp7nzf3','shop','ana','api','{"approvals":1,"revision":1}');
INSERT INTO "sayso_audit" VALUES(19,1.79827514192581343647e+09,'requested','req_akjtrbx4xochjkr6','shop',NULL,NULL,'{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(20,1.79827514192803359031e+09,'answered','req_akjtrbx4xochjkr6','shop','ana','api','{"value":"pro","comment":"It''s \"the\" one \u2705","revision":1}');
INSERT INTO "sayso_audit" VALUES(21,1.79827514193241310121e+09,'requested','req_d42wb35v42zitk45','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(22,1.79827514193999457364e+09,'auto_approved','req_s6ecg3r5v5vzko7p','shop',NULL,NULL,'{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]}}');
INSERT INTO "sayso_audit" VALUES(23,1.79827514195205140118e+09,'call_started','req_s6ecg3r5v5vzko7p','shop',NULL,NULL,'{"action":"ship","args":{"order":"A-17"}}');
INSERT INTO "sayso_audit" VALUES(24,1.79827514195582318298e+09,'call_done','req_s6ecg3r5v5vzko7p','shop',NULL,NULL,'{"action":"ship"}');
INSERT INTO "sayso_audit" VALUES(25,1.79827514196692729003e+09,'requested','req_kwt4jlyr5zgjcc6k','shop',NULL,NULL,'{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"approvers":["ana"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(26,1.79827514214110088354e+09,'requested','req_7l4olxw7etbkyuxg','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["cy"],"quorum":1}');
INSERT INTO "sayso_audit" VALUES(27,1.79827514216328644756e+09,'key_created',NULL,NULL,NULL,NULL,'{"key":"key_r36hsdnauk","name":"ben","role":"approver"}');
INSERT INTO "sayso_audit" VALUES(28,1.79827514216760778425e+09,'delivered','req_7l4olxw7etbkyuxg','shop','cy','telegram','{"revision":1,"address":"7000000001"}');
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
INSERT INTO "sayso_calls" VALUES('req_awof6jow4qbnfpuo','shop','step:2840ac96a2bb265e98c33bc1d82f2c11','pay','"pay"','0971f51178a922f4f76d49f701b39da3','done',1,0,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,'{"result":null,"packed":["msgpack","x+wFlLxsYW5nY2hhaW5fY29yZS5tZXNzYWdlcy50b29sq1Rvb2xNZXNzYWdliadjb250ZW50r1BhaWQgMTAgdG8gYWNtZbFhZGRpdGlvbmFsX2t3YXJnc4CxcmVzcG9uc2VfbWV0YWRhdGGApHR5cGWkdG9vbKRuYW1lo3BheaJpZNknbGNfMjA0ODY1ZDgtMWI2OS00Yjg0LWI5YjktNzcyNjNhODg1MjZlrHRvb2xfY2FsbF9pZKljYWxsLWFjbWWoYXJ0aWZhY3TApnN0YXR1c6dzdWNjZXNzs21vZGVsX3ZhbGlkYXRlX2pzb24="],"error":null}',1.79827514190355086326e+09);
INSERT INTO "sayso_calls" VALUES('req_7xxauofpyipdwuwq','shop','step:fdba15ca5a360c61f9eec0d72c2ba3ab','pay','"pay"','dbb90a2c088185aa05b67c7c85a8fb01','waiting',1,0,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,NULL,1.79827514184710097319e+09);
INSERT INTO "sayso_calls" VALUES('req_s6ecg3r5v5vzko7p','shop','ship-A-17','ship:dd64516ccfc8d90503bdd25185782d41','"ship"','9c3db19c1350cc4ceb6190da03522e95','done',1,0,NULL,NULL,'{"result":{"parcel":"P-A-17"},"packed":null,"error":null}',1.79827514195582318298e+09);
INSERT INTO "sayso_calls" VALUES('req_kwt4jlyr5zgjcc6k','shop',NULL,'archive:017bab45a15226072aa729987e3d7132','"archive"','82f94afd85cb995d65b81662f6e915dc','waiting',1,1,NULL,NULL,NULL,1.79827514196692729003e+09);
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
INSERT INTO "sayso_copies" VALUES(1,'57ffk7a43l4k','req_7l4olxw7etbkyuxg',1,'request','telegram','telegram:123456','7000000001','cy','sent',0,'7000000001:1','{}',NULL);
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
INSERT INTO "sayso_keys" VALUES('key_r36hsdnauk','ben','approver','53356a33a896455d4c9684dfe1ac5da797822c1a245637a9a22771988b13170c','[{"secret":"whsec_cxCqMxMDkJIwSQ9y9H2ls1WHVf3MJbPNYZQ5A3i5C7w=","until":null}]',1.79827514216328644756e+09,NULL);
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
INSERT INTO "sayso_messages" VALUES(1,'msg_uvmxwtt23c6in55u','shop','billing','mail','65dc7f0a372e038b46918d38b9a5e874','message','"Kettle"','"Refund A-17,\nplease."',NULL,NULL,0,NULL,0,0,NULL,'shop','queued',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL,0,1.7982751421351070404e+09);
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
INSERT INTO "sayso_outbox" VALUES(1,'expire','timers','lane:timers','req_d42wb35v42zitk45',NULL,1.79827874193241310117e+09,0,NULL);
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
INSERT INTO "sayso_requests" VALUES(1,'req_45d7bf52lzu6532u','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_45d7bf52lzu6532u","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'["ana"]','{"request_id":"req_45d7bf52lzu6532u","status":"approved","decided_at":"2026-12-26T08:52:21.620759+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1',NULL,1.79827514159438228607e+09,NULL,1.79827514162075853348e+09);
INSERT INTO "sayso_requests" VALUES(2,'req_4mycvjbm7xce4wl5','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_4mycvjbm7xce4wl5","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1',NULL,1.79827514164458107954e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(3,'req_dvn5zdolrxqjldng','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_dvn5zdolrxqjldng","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'["ana"]','{"request_id":"req_dvn5zdolrxqjldng","status":"approved","decided_at":"2026-12-26T08:52:21.665926+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21',NULL,1.7982751416617417336e+09,NULL,1.79827514166592645648e+09);
INSERT INTO "sayso_requests" VALUES(4,'req_rybafftywnbpds5m','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_rybafftywnbpds5m","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','rejected',1,NULL,1,'[]','{"request_id":"req_rybafftywnbpds5m","status":"rejected","decided_at":"2026-12-26T08:52:21.682219+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21',NULL,1.79827514167798089977e+09,NULL,1.79827514168221902846e+09);
INSERT INTO "sayso_requests" VALUES(5,'req_oia57ppz6zvsrysv','shop',NULL,NULL,'{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"id":"req_oia57ppz6zvsrysv","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466',NULL,1.79827514181231451042e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(6,'req_awof6jow4qbnfpuo','shop','step:2840ac96a2bb265e98c33bc1d82f2c11','681f2678ce3bed9efa199d5260b60bae','{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"id":"req_awof6jow4qbnfpuo","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:2840ac96a2bb265e98c33bc1d82f2c11","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'["ana"]','{"request_id":"req_awof6jow4qbnfpuo","status":"approved","decided_at":"2026-12-26T08:52:21.866586+00:00","value":null,"args":{"payee":"acme","amount":10},"edited":false,"comment":null,"by":["ana"],"channel":"api"}','thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,1.79827514183690190317e+09,NULL,1.79827514186658596988e+09);
INSERT INTO "sayso_requests" VALUES(7,'req_7xxauofpyipdwuwq','shop','step:fdba15ca5a360c61f9eec0d72c2ba3ab','55ec6ba2804f8b7337bc040db65f1890','{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"id":"req_7xxauofpyipdwuwq","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:fdba15ca5a360c61f9eec0d72c2ba3ab","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,1.79827514184710097319e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(8,'req_jgnayjk7rcp7nzf3','shop','quorum','658dbe8776a46b17518c7a77aa725d51','{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_jgnayjk7rcp7nzf3","to":[{"id":"leads","email":null,"name":null}],"quorum":2,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"quorum","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,2,'["ana"]',NULL,NULL,NULL,1.79827514191852760316e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(9,'req_akjtrbx4xochjkr6','shop','decided','62d6ee97eff5dcad69942be5c63bb444','{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_akjtrbx4xochjkr6","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"decided","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','answered',1,NULL,1,'[]','{"request_id":"req_akjtrbx4xochjkr6","status":"answered","decided_at":"2026-12-26T08:52:21.928034+00:00","value":"pro","args":null,"edited":false,"comment":"It''s \"the\" one \u2705","by":["ana"],"channel":"api"}',NULL,NULL,1.79827514192581343647e+09,NULL,1.79827514192803359031e+09);
INSERT INTO "sayso_requests" VALUES(10,'req_d42wb35v42zitk45','shop','expiring','983101b4b17913f956e5b9e59240f015','{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_d42wb35v42zitk45","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":3600.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"expiring","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79827514193241310121e+09,1.79827874193241310117e+09,NULL);
INSERT INTO "sayso_requests" VALUES(11,'req_s6ecg3r5v5vzko7p','shop','ship-A-17','a07c165fc55b19eed40648b92927566c','{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]},"id":"req_s6ecg3r5v5vzko7p","to":null,"quorum":1,"expires_in":604800.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"ship-A-17","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','approved',1,NULL,1,'[]','{"request_id":"req_s6ecg3r5v5vzko7p","status":"approved","decided_at":"2026-12-26T08:52:21.939995+00:00","value":null,"args":{"order":"A-17"},"edited":false,"comment":null,"by":["auto_approve"],"channel":"auto_approve"}',NULL,NULL,1.79827514193999457364e+09,1.79887994193999457359e+09,1.79827514193999457364e+09);
INSERT INTO "sayso_requests" VALUES(12,'req_kwt4jlyr5zgjcc6k','shop',NULL,NULL,'{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"id":"req_kwt4jlyr5zgjcc6k","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79827514196692729003e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(13,'req_7l4olxw7etbkyuxg','shop','telegram','a36efccef849d381599e0a054b6601bb','{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_7l4olxw7etbkyuxg","to":[{"id":"cy","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"telegram","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79827514214110088354e+09,NULL,NULL);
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
INSERT INTO "sayso_signals" VALUES(1,'cdbd7286c627','["outbox"]');
INSERT INTO "sayso_signals" VALUES(2,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(3,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d"]');
INSERT INTO "sayso_signals" VALUES(4,'cdbd7286c627','["request:req_45d7bf52lzu6532u","thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d"]');
INSERT INTO "sayso_signals" VALUES(5,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(6,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d"]');
INSERT INTO "sayso_signals" VALUES(7,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(8,'cdbd7286c627','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(9,'cdbd7286c627','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","request:req_dvn5zdolrxqjldng","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(10,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(11,'cdbd7286c627','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(12,'cdbd7286c627','["runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","request:req_rybafftywnbpds5m","thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(13,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466"]');
INSERT INTO "sayso_signals" VALUES(14,'cdbd7286c627','["runner:690848f6824adb47d2212cede03fca5b:9b869ff6a9eca5ea41b8bf087043b4ff","thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466"]');
INSERT INTO "sayso_signals" VALUES(15,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(16,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f","runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2"]');
INSERT INTO "sayso_signals" VALUES(17,'cdbd7286c627','["deferred:690848f6824adb47d2212cede03fca5b:4f53cda18c2baa0c0354bb5f9a3ecbe5","thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f","request:req_awof6jow4qbnfpuo","call:req_awof6jow4qbnfpuo","runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2"]');
INSERT INTO "sayso_signals" VALUES(18,'cdbd7286c627','["call:req_awof6jow4qbnfpuo"]');
INSERT INTO "sayso_signals" VALUES(19,'cdbd7286c627','["call:req_awof6jow4qbnfpuo"]');
INSERT INTO "sayso_signals" VALUES(20,'cdbd7286c627','["call:req_awof6jow4qbnfpuo"]');
INSERT INTO "sayso_signals" VALUES(21,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(22,'cdbd7286c627','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f","runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2"]');
INSERT INTO "sayso_signals" VALUES(23,'cdbd7286c627','["request:req_jgnayjk7rcp7nzf3"]');
INSERT INTO "sayso_signals" VALUES(24,'cdbd7286c627','["request:req_akjtrbx4xochjkr6"]');
INSERT INTO "sayso_signals" VALUES(25,'cdbd7286c627','["deferred:690848f6824adb47d2212cede03fca5b:4f53cda18c2baa0c0354bb5f9a3ecbe5","call:req_s6ecg3r5v5vzko7p","request:req_s6ecg3r5v5vzko7p"]');
INSERT INTO "sayso_signals" VALUES(26,'cdbd7286c627','["call:req_s6ecg3r5v5vzko7p"]');
INSERT INTO "sayso_signals" VALUES(27,'cdbd7286c627','["call:req_s6ecg3r5v5vzko7p"]');
INSERT INTO "sayso_signals" VALUES(28,'cdbd7286c627','["call:req_s6ecg3r5v5vzko7p"]');
INSERT INTO "sayso_signals" VALUES(29,'cdbd7286c627','["mail:faf2805a9391346f02697317fb8aae67:4f53cda18c2baa0c0354bb5f9a3ecbe5"]');
INSERT INTO "sayso_signals" VALUES(30,'cdbd7286c627','["outbox"]');
INSERT INTO "sayso_signals" VALUES(31,'cdbd7286c627','["lane:telegram:7000000001","outbox"]');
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
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1','shop','deploys','deploy-open','waiting',NULL,NULL,'{"version":1,"turn":"lpmnjlekqnz7n4xk","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"d766b2d05a5ffeba8d81653f8f2027df","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-9bb4-6b7a-8000-f68e16222608","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-9bb4-6b7a-8000-f68e16222608","unused_approvals":0,"has_paused":true,"pauses":{"811a4c32c56c05e1d2d2bb740c30e9f2:53a4db0f8cbf27f4eec40a89ec9804b2":{"requests":["req_4mycvjbm7xce4wl5"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["3fe10b4166a60866a1f9092bc9fa5c69:c7f6a1ef9aa9cefdd7beb1524ddea1d9"],"approved_breakpoints":[],"hold":null,"answered_at":"1f20109a-9bb4-6b7a-8000-f68e16222608","rewind":false}',1,0,1.79827514164458107954e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21','shop','deploys','deploy-answered','waiting',NULL,NULL,'{"version":1,"turn":"qen6nf5ith3pm2tu","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"9d057a85917e8acaf3661960c9793414","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-9c5b-6a26-8000-565d0f1983b5","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-9c5b-6a26-8000-565d0f1983b5","unused_approvals":0,"has_paused":true,"pauses":{"f928d93790f7e87665f33e24efc1fc80:7659f20d5b92374145450bad66c7c98a":{"requests":["req_rybafftywnbpds5m"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["e46a6f2d6df233856e53ca806644b098:cb59bd32ec290a9c6a7b12650ae30081"],"approved_breakpoints":[],"hold":null,"answered_at":"1f20109a-9c5b-6a26-8000-565d0f1983b5","rewind":false}',2,1,1.79827514167798089977e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466','shop','refunds','refund','waiting',NULL,NULL,'{"version":1,"turn":"2wykyq7woo346ae4","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"44136fa355b3678a1146ad16f7e8649e","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-9cb0-613e-8000-625ff6cfcad1","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-9cb0-613e-8000-625ff6cfcad1","unused_approvals":0,"has_paused":true,"pauses":{"3cd578e86341524b9a59361832bbd874:9ee7df45074e5c266428a27958c42288":{"requests":["req_oia57ppz6zvsrysv"],"node":["refunds"],"dialect":"known","sent":false,"refusal":null}},"spent":[],"approved_breakpoints":[],"hold":null,"answered_at":null,"rewind":false}',0,0,1.79827514181231451042e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f','shop','payments','payments','waiting',NULL,NULL,'{"version":1,"turn":"q7vsld64sauz4jfn","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"2b0e7e1d601582d419b383cabbcf50f2","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-9dfb-62f9-8000-203a761915e6","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-9dfb-62f9-8000-203a761915e6","unused_approvals":0,"has_paused":true,"pauses":{"85002cd054c75fee58f60282a822aeb3:41b879d5211eb0780a9ec9a396cb1ef7":{"requests":["req_7xxauofpyipdwuwq"],"node":["payments"],"dialect":null,"sent":false,"refusal":null}},"spent":["c373289197e055fc01bb286f1d040feb:53ebc20de3746cd68df890b7b96ff94d"],"approved_breakpoints":[],"hold":null,"answered_at":"1f20109a-9dfb-62f9-8000-203a761915e6","rewind":false}',1,0,1.79827514191213297845e+09);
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
CREATE INDEX sayso_passes_request ON sayso_passes (request_id);
CREATE INDEX sayso_passes_person ON sayso_passes (person_id);
CREATE UNIQUE INDEX sayso_requests_key ON sayso_requests (agent, "key");
CREATE UNIQUE INDEX sayso_requests_id ON sayso_requests (id);
CREATE INDEX sayso_requests_status ON sayso_requests (status, seq);
CREATE INDEX sayso_requests_deadline ON sayso_requests (status, expires_at);
CREATE INDEX sayso_requests_thread ON sayso_requests (thread);
CREATE INDEX sayso_approvers_person ON sayso_approvers (person_id, open, seq);
CREATE UNIQUE INDEX sayso_copies_id ON sayso_copies (id);
CREATE INDEX sayso_copies_request ON sayso_copies (request_id);
CREATE INDEX sayso_copies_ref ON sayso_copies (ref);
CREATE INDEX sayso_outbox_lane ON sayso_outbox (lane, due_at);
CREATE INDEX sayso_outbox_request ON sayso_outbox (request_id);
CREATE INDEX sayso_outbox_due ON sayso_outbox (queue, due_at);
CREATE INDEX sayso_notes_expiry ON sayso_notes (expires_at);
CREATE INDEX sayso_threads_due ON sayso_threads (agent, runner, due, updated_at);
CREATE INDEX sayso_calls_status ON sayso_calls (status, agent);
CREATE UNIQUE INDEX sayso_calls_key ON sayso_calls (agent, "key");
CREATE UNIQUE INDEX sayso_keys_token ON sayso_keys (token_hash);
CREATE INDEX sayso_messages_reply ON sayso_messages (reply_to);
CREATE UNIQUE INDEX sayso_messages_thread ON sayso_messages (thread, has_turn);
CREATE INDEX sayso_messages_lane ON sayso_messages (recipient, sender, status, seq);
CREATE UNIQUE INDEX sayso_messages_key ON sayso_messages (sender, "key");
CREATE UNIQUE INDEX sayso_messages_id ON sayso_messages (id);
CREATE INDEX sayso_messages_due ON sayso_messages (recipient, status, seq);
CREATE INDEX sayso_senders_request ON sayso_senders (request_id);
CREATE INDEX sayso_audit_request ON sayso_audit (request_id);
CREATE TRIGGER sayso_audit_update BEFORE UPDATE ON sayso_audit BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE TRIGGER sayso_audit_delete BEFORE DELETE ON sayso_audit WHEN OLD.request_id IS NULL OR EXISTS (SELECT 1 FROM sayso_requests WHERE id = OLD.request_id) BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sayso_audit',28);
INSERT INTO "sqlite_sequence" VALUES('sayso_signals',31);
INSERT INTO "sqlite_sequence" VALUES('sayso_requests',13);
INSERT INTO "sqlite_sequence" VALUES('sayso_outbox',2);
INSERT INTO "sqlite_sequence" VALUES('sayso_messages',1);
INSERT INTO "sqlite_sequence" VALUES('sayso_copies',1);
COMMIT;
