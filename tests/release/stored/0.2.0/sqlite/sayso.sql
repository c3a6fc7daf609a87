BEGIN TRANSACTION;
CREATE TABLE sayso_absences (
	person_id TEXT NOT NULL, 
	stand_in TEXT NOT NULL, 
	ends_at DOUBLE NOT NULL, 
	PRIMARY KEY (person_id)
);
CREATE TABLE sayso_accounts (
	issuer TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	PRIMARY KEY (issuer, subject)
);
CREATE TABLE sayso_addresses (
	channel TEXT NOT NULL, 
	address TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	PRIMARY KEY (channel, address)
);
INSERT INTO "sayso_addresses" VALUES('email','ben@example.com','ben');
INSERT INTO "sayso_addresses" VALUES('telegram','7000000001','cy');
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
	removed BOOLEAN NOT NULL, decided_at DOUBLE, risk TEXT, 
	PRIMARY KEY (request_id, person_id, via)
);
INSERT INTO "sayso_approvers" VALUES('req_pvryajtjf5hq7gf4','ana','',1,0,0,1798722539.56181,NULL);
INSERT INTO "sayso_approvers" VALUES('req_e5jv4u72miifazrt','ana','',2,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_5nbbajj2iqg7loqd','ana','',3,0,0,1.79872253961065602309e+09,NULL);
INSERT INTO "sayso_approvers" VALUES('req_a5mpa6nuvud32eph','ana','',4,0,0,1.79872253962958598139e+09,NULL);
INSERT INTO "sayso_approvers" VALUES('req_hiapiqqol5wfeang','ana','',5,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_ffqpn3gymfgezxqi','ana','',6,0,0,1.79872253979036498074e+09,NULL);
INSERT INTO "sayso_approvers" VALUES('req_kvyhuq4b74o7d52c','ana','',7,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_un435f3rt6vpln36','ben','leads',8,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_un435f3rt6vpln36','ana','leads',8,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_we2pqobqfid7tqnc','ana','',9,0,0,1.79872253986259508133e+09,NULL);
INSERT INTO "sayso_approvers" VALUES('req_amkmpk2o6lzyhgoj','ana','',10,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_srlq7e3duuvpubhb','ana','',12,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_cljwstl3hpaed2xl','cy','',13,1,0,NULL,NULL);
INSERT INTO "sayso_approvers" VALUES('req_srdwi6bmyzlcd7mc','ben','leads',14,1,0,NULL,'high');
INSERT INTO "sayso_approvers" VALUES('req_f3fl3mr6plswsw5t','ana','',15,0,0,1.79872254405246591564e+09,NULL);
INSERT INTO "sayso_approvers" VALUES('req_wkbotlgbsv3ty4rr','ana','',16,0,0,1798722544.06593,NULL);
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
INSERT INTO "sayso_audit" VALUES(1,1.79872253940420627591e+09,'person_saved',NULL,NULL,'ana',NULL,'{"name":"Ana Ruiz","groups":["leads"],"addresses":{},"admin":true,"joined":["leads"],"by":"operator"}');
INSERT INTO "sayso_audit" VALUES(2,1.79872253941396903998e+09,'person_saved',NULL,NULL,'ben',NULL,'{"groups":["leads"],"addresses":{"email":"ben@example.com"},"joined":["leads"],"by":"operator"}');
INSERT INTO "sayso_audit" VALUES(3,1.79872253941780257217e+09,'person_saved',NULL,NULL,'cy',NULL,'{"name":"Cy","groups":[],"addresses":{"telegram":"7000000001"},"by":"operator"}');
INSERT INTO "sayso_audit" VALUES(4,1.79872253953397703168e+09,'requested','req_pvryajtjf5hq7gf4','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(5,1798722539.56181,'approved','req_pvryajtjf5hq7gf4','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(6,1.79872253958907747269e+09,'requested','req_e5jv4u72miifazrt','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(7,1.7987225396062970161e+09,'requested','req_5nbbajj2iqg7loqd','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(8,1.79872253961065649988e+09,'approved','req_5nbbajj2iqg7loqd','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(9,1.7987225396256215572e+09,'requested','req_a5mpa6nuvud32eph','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(10,1.79872253962958598139e+09,'rejected','req_a5mpa6nuvud32eph','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(11,1.79872253972059893602e+09,'requested','req_hiapiqqol5wfeang','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(12,1.79872253974613332747e+09,'requested','req_ffqpn3gymfgezxqi','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(13,1.79872253975616168972e+09,'requested','req_kvyhuq4b74o7d52c','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(14,1.79872253979036521914e+09,'approved','req_ffqpn3gymfgezxqi','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(15,1.79872253982096052173e+09,'call_started','req_ffqpn3gymfgezxqi','shop',NULL,NULL,'{"action":"pay","args":{"payee":"acme","amount":10}}');
INSERT INTO "sayso_audit" VALUES(16,1.79872253982877469062e+09,'call_done','req_ffqpn3gymfgezxqi','shop',NULL,NULL,'{"action":"pay"}');
INSERT INTO "sayso_audit" VALUES(17,1798722539.85263,'requested','req_un435f3rt6vpln36','shop',NULL,NULL,'{"approvers":["ana","ben"],"quorum":2,"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(18,1.79872253985731172564e+09,'voted','req_un435f3rt6vpln36','shop','ana','api','{"revision":1,"approvals":1}');
INSERT INTO "sayso_audit" VALUES(19,1.79872253985989761356e+09,'requested','req_we2pqobqfid7tqnc','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(20,1.7987225398625948429e+09,'answered','req_we2pqobqfid7tqnc','shop','ana','api','{"revision":1,"value":"pro","comment":"It''s \"the\" one \u2705"}');
INSERT INTO "sayso_audit" VALUES(21,1.79872253986755371098e+09,'requested','req_amkmpk2o6lzyhgoj','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(22,1.79872253987597918506e+09,'auto_approved','req_2xqmtsycp3cs3aq5','shop',NULL,NULL,'{"option":"auto_approve","question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(23,1.79872253988252425197e+09,'call_started','req_2xqmtsycp3cs3aq5','shop',NULL,NULL,'{"action":"ship","args":{"order":"A-17"}}');
INSERT INTO "sayso_audit" VALUES(24,1.7987225398853135109e+09,'call_done','req_2xqmtsycp3cs3aq5','shop',NULL,NULL,'{"action":"ship"}');
INSERT INTO "sayso_audit" VALUES(25,1.79872253989218330383e+09,'requested','req_srlq7e3duuvpubhb','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(26,1.7987225399185647964e+09,'requested','req_cljwstl3hpaed2xl','shop',NULL,NULL,'{"approvers":["cy"],"quorum":1,"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO "sayso_audit" VALUES(27,1.79872254024531197545e+09,'delivered','req_cljwstl3hpaed2xl','shop','cy','telegram','{"revision":1,"address":"7000000001"}');
INSERT INTO "sayso_audit" VALUES(28,1.79872254027309393881e+09,'person_invited',NULL,NULL,'ana',NULL,'{"by":"operator"}');
INSERT INTO "sayso_audit" VALUES(29,1.79872254044584608083e+09,'person_connected',NULL,NULL,'ana','web','{"device":"zhcds4xxycqc"}');
INSERT INTO "sayso_audit" VALUES(30,1.79872254057773423192e+09,'person_invited',NULL,NULL,'ben',NULL,'{"by":"operator"}');
INSERT INTO "sayso_audit" VALUES(31,1.7987225416299407482e+09,'key_created',NULL,NULL,NULL,NULL,'{"key":"key_snluoyaa4v","name":"ben","by":"operator","role":"approver"}');
INSERT INTO "sayso_audit" VALUES(32,1.79872254336326909069e+09,'policy_applied',NULL,NULL,NULL,NULL,'{"version":1,"by":"operator","added":["large transfers"]}');
INSERT INTO "sayso_audit" VALUES(33,1.79872254403759860991e+09,'requested','req_srdwi6bmyzlcd7mc','shop',NULL,NULL,'{"approvers":["ben"],"quorum":1,"rule":"large transfers","policy_version":1,"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":900},"editable":[],"formats":{},"attachments":[{"name":"invoice.csv","size":22,"media_type":"application/octet-stream","sha256":"fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254"}],"risk":null,"standing":false},"requested_by":"ana"}');
INSERT INTO "sayso_audit" VALUES(34,1.79872254404725408554e+09,'requested','req_f3fl3mr6plswsw5t','shop',NULL,NULL,'{"approvers":["ana"],"quorum":1,"policy_version":1,"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":10},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true}}');
INSERT INTO "sayso_audit" VALUES(35,1.79872254405246615417e+09,'approved','req_f3fl3mr6plswsw5t','shop','ana','api','{"revision":1}');
INSERT INTO "sayso_audit" VALUES(36,1.79872254405246615417e+09,'standing_granted','req_f3fl3mr6plswsw5t','shop','ana','api','{"standing":"std_oiynvfuwhchth56x","sentence":"For 7 days, shop may run transfer without asking, any number of times, with Amount from 0 to 50 (at most 60 in total).","expires_at":"2027-01-07T13:09:04.052466+00:00"}');
INSERT INTO "sayso_audit" VALUES(37,1.79872254406593012811e+09,'covered','req_wkbotlgbsv3ty4rr','shop','ana','standing','{"standing":"std_oiynvfuwhchth56x","policy_version":1,"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":40},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true}}');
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
INSERT INTO "sayso_calls" VALUES('req_ffqpn3gymfgezxqi','shop','step:9da8241692b1be034eeb2d45a000694a','pay','"pay"','0971f51178a922f4f76d49f701b39da3','done',1,0,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,'{"result":null,"packed":["msgpack","x+wFlLxsYW5nY2hhaW5fY29yZS5tZXNzYWdlcy50b29sq1Rvb2xNZXNzYWdliadjb250ZW50r1BhaWQgMTAgdG8gYWNtZbFhZGRpdGlvbmFsX2t3YXJnc4CxcmVzcG9uc2VfbWV0YWRhdGGApHR5cGWkdG9vbKRuYW1lo3BheaJpZNknbGNfMGRjMjk5ZGMtN2JlNy00YzI0LWExZTctZmMwMGE3ZTNhNGVirHRvb2xfY2FsbF9pZKljYWxsLWFjbWWoYXJ0aWZhY3TApnN0YXR1c6dzdWNjZXNzs21vZGVsX3ZhbGlkYXRlX2pzb24="],"error":null}',1.79872253982877469062e+09);
INSERT INTO "sayso_calls" VALUES('req_kvyhuq4b74o7d52c','shop','step:0bce80d6023c27c01ea8c0fd03e45c21','pay','"pay"','dbb90a2c088185aa05b67c7c85a8fb01','waiting',1,0,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,NULL,1.79872253975616168972e+09);
INSERT INTO "sayso_calls" VALUES('req_2xqmtsycp3cs3aq5','shop','ship-A-17','ship:dd64516ccfc8d90503bdd25185782d41@48be86f7bfa38658::','"ship"','9c3db19c1350cc4ceb6190da03522e95','done',1,0,NULL,NULL,'{"result":{"parcel":"P-A-17"},"packed":null,"error":null}',1.7987225398853135109e+09);
INSERT INTO "sayso_calls" VALUES('req_srlq7e3duuvpubhb','shop',NULL,'archive:017bab45a15226072aa729987e3d7132@48be86f7bfa38658::','"archive"','82f94afd85cb995d65b81662f6e915dc','waiting',1,1,NULL,NULL,NULL,1.79872253989218330383e+09);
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
, open_since DOUBLE);
INSERT INTO "sayso_copies" VALUES(1,'fsww74ztae3l','req_cljwstl3hpaed2xl',1,'request','telegram','telegram:123456','7000000001','cy','sent',0,'7000000001:1','{}',NULL,1.79872254024531197545e+09);
INSERT INTO "sayso_copies" VALUES(2,'vgcrztt325qo','req_e5jv4u72miifazrt',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
INSERT INTO "sayso_copies" VALUES(3,'5xzo4ql4ivld','req_hiapiqqol5wfeang',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
INSERT INTO "sayso_copies" VALUES(4,'fn7m7hcmwpme','req_kvyhuq4b74o7d52c',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
INSERT INTO "sayso_copies" VALUES(5,'zxn3prkq4zba','req_un435f3rt6vpln36',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
INSERT INTO "sayso_copies" VALUES(6,'gwrlxk3w7h44','req_amkmpk2o6lzyhgoj',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
INSERT INTO "sayso_copies" VALUES(7,'5y7ruvcekt3k','req_srlq7e3duuvpubhb',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
INSERT INTO "sayso_copies" VALUES(8,'kzpkjkuu46tf','req_f3fl3mr6plswsw5t',1,'request','web','web','ana','ana','sent',0,NULL,'{}',NULL,NULL);
CREATE TABLE sayso_decision_times (
	bound INTEGER NOT NULL, 
	part INTEGER NOT NULL, 
	decisions BIGINT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	PRIMARY KEY (bound, part)
);
INSERT INTO "sayso_decision_times" VALUES(1,7,1,2.783298492431640625e-02);
INSERT INTO "sayso_decision_times" VALUES(1,5,1,0.00435948371887207);
INSERT INTO "sayso_decision_times" VALUES(1,1,1,3.963947296142578125e-03);
INSERT INTO "sayso_decision_times" VALUES(1,8,1,4.42321300506591796875e-02);
INSERT INTO "sayso_decision_times" VALUES(1,9,1,2.6967525482177734375e-03);
INSERT INTO "sayso_decision_times" VALUES(1,4,1,5.2120685577392578125e-03);
CREATE TABLE sayso_devices (
	id TEXT NOT NULL, 
	token_hash TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	label TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	push TEXT, 
	push_hash TEXT, issuer TEXT, ends_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "sayso_devices" VALUES('zhcds4xxycqc','73732a80c8f48bf506fc399cc0355eac30e5e61798260dc447c92501211f2b81','ana','Browser',1.79872254044584608083e+09,1.79872254044584608083e+09,NULL,NULL,NULL,NULL);
CREATE TABLE sayso_file_uses (
	agent TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (agent, sha256, request_id)
);
INSERT INTO "sayso_file_uses" VALUES('shop','fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254','req_srdwi6bmyzlcd7mc',1.79872254403759860991e+09);
CREATE TABLE sayso_files (
	agent TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	size INTEGER NOT NULL, 
	media_type TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (agent, sha256)
);
INSERT INTO "sayso_files" VALUES('shop','fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254',22,'application/octet-stream',X'70617965652C616D6F756E740A5A6FC3AB2C3930300A');
CREATE TABLE sayso_grant_uses (
	request_id TEXT NOT NULL, 
	grant_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (request_id)
);
INSERT INTO "sayso_grant_uses" VALUES('req_wkbotlgbsv3ty4rr','std_oiynvfuwhchth56x',1);
CREATE TABLE sayso_grants (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	action TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	given TEXT NOT NULL, 
	circumstances TEXT NOT NULL, 
	status TEXT NOT NULL, 
	used INTEGER NOT NULL, 
	spent TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	revoked_by TEXT, 
	reason TEXT
);
INSERT INTO "sayso_grants" VALUES(1,'std_oiynvfuwhchth56x','shop','transfer','ana','req_f3fl3mr6plswsw5t','{"sentence":"For 7 days, shop may run transfer without asking, any number of times, with Amount from 0 to 50 (at most 60 in total).","terms":{"expires_in":604800.0,"uses":null,"any":[],"up_to":{"amount":"50"},"total":{"amount":"60"}},"args":{"amount":10},"created_at":"2026-12-31T13:09:04.052466+00:00"}','{"function":null,"requested_by":null,"wording":"fa06852b8cdd06412f3fc305b45c4df8","setting":"bb5bb1b3a77487eecdeb0af136abad36"}','active',1,'{"amount":"40"}',1.79932734405246591569e+09,NULL,NULL);
CREATE TABLE sayso_invites (
	token_hash TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (token_hash)
);
INSERT INTO "sayso_invites" VALUES('2cbafe2c9e674156d8faeee1188e2f7b7d1cc7021a9257f8a14e2295bf1e6163','telegram','ana',1.79880894027309393883e+09);
INSERT INTO "sayso_invites" VALUES('8fda5682d5f34ea33aa9acabc2b2fbd7e093af2401c60d31dc7103bd625ac45f','telegram','ben',1.79880894057773423194e+09);
INSERT INTO "sayso_invites" VALUES('4e6349cd222d3ef430c44406cb96c54de649b9dd36d27382b64e133cc7d34c54','web','ben',1.79880894057773423194e+09);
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
INSERT INTO "sayso_keys" VALUES('key_snluoyaa4v','ben','approver','8fcbff358955e565aa781912fa43e40d3317d964a5152f4f5aa66fcc62f5daf7','[{"secret":"whsec_SB1nbdhj56kTvty4NWT+oTuv/DRBcnjpRS6nI7R+0cI=","until":null}]',1.7987225416299407482e+09,NULL);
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
INSERT INTO "sayso_messages" VALUES(1,'msg_ya6pzdadedjagima','shop','billing','mail','65dc7f0a372e038b46918d38b9a5e874','message','"Kettle"','"Refund A-17,\nplease."',NULL,NULL,0,NULL,0,0,NULL,'shop','queued',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL,0,1.79872253991081190111e+09);
CREATE TABLE sayso_muted (
	person_id TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	PRIMARY KEY (person_id, channel)
);
CREATE TABLE sayso_names (
	folded TEXT NOT NULL, 
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT, is_guest BOOLEAN, 
	PRIMARY KEY (folded)
);
INSERT INTO "sayso_names" VALUES('billing','billing','agent',NULL,0);
INSERT INTO "sayso_names" VALUES('shop','shop','agent',NULL,0);
INSERT INTO "sayso_names" VALUES('ana','ana','person','Ana Ruiz',0);
INSERT INTO "sayso_names" VALUES('leads','leads','group',NULL,0);
INSERT INTO "sayso_names" VALUES('ben','ben','person',NULL,0);
INSERT INTO "sayso_names" VALUES('cy','cy','person','Cy',0);
CREATE TABLE sayso_notes (
	"key" TEXT NOT NULL, 
	value TEXT, 
	expires_at DOUBLE, 
	PRIMARY KEY ("key")
);
INSERT INTO "sayso_notes" VALUES('channels','{"telegram":{"queue":"telegram:123456","room":null,"rooms":{},"seen_at":1798722539.3868482}}',NULL);
INSERT INTO "sayso_notes" VALUES('telegram:recent:latest:123456:7000000001','{"ref":"7000000001:1","date":1798722540,"before":0}',NULL);
INSERT INTO "sayso_notes" VALUES('inbox:mark','"d302497c"',NULL);
INSERT INTO "sayso_notes" VALUES('link-ended:fae19b5a47e92c6882d4d45cd03073f091a3a42e84420b0d6d0c2d43c8406bc9','"used"',1.80649854044584608075e+09);
CREATE TABLE sayso_open_counts (
	id INTEGER NOT NULL, 
	change BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "sayso_open_counts" VALUES(1,8);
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
, agent TEXT, deadline DOUBLE);
INSERT INTO "sayso_outbox" VALUES(1,'expire','timers','lane:timers','req_amkmpk2o6lzyhgoj',NULL,1.79872613986755371098e+09,0,NULL,NULL,NULL);
CREATE TABLE sayso_passes (
	token_hash TEXT NOT NULL, 
	request_id TEXT NOT NULL, 
	person_id TEXT NOT NULL, 
	PRIMARY KEY (token_hash)
);
CREATE TABLE sayso_policies (
	version INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	applied_by TEXT NOT NULL, 
	applied_at DOUBLE NOT NULL, 
	rules TEXT NOT NULL, 
	text TEXT NOT NULL, 
	PRIMARY KEY (version)
);
INSERT INTO "sayso_policies" VALUES(1,'915a65d832499fd2d091e1c76d1dc0d1','operator',1.79872254336326909069e+09,'[{"name":"large transfers","then":"ask","action":["transfer"],"agent":["*"],"when":"args.amount > 500","reason":null,"to":[{"id":"leads","email":null,"name":null}],"quorum":null,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"standing":null,"risk":"high","stand_ins":null}]','
[[rule]]
name = "large transfers"
action = "transfer"
when = "args.amount > 500"
then = "ask"
to = "leads"
risk = "high"
');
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
, state TEXT, risk TEXT);
INSERT INTO "sayso_requests" VALUES(1,'req_pvryajtjf5hq7gf4','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_pvryajtjf5hq7gf4","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','approved',1,NULL,1,'["ana"]','{"request_id":"req_pvryajtjf5hq7gf4","status":"approved","decided_at":"2026-12-31T13:08:59.561810+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}','thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1',NULL,1.79872253953397703168e+09,NULL,1798722539.56181,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(2,'req_e5jv4u72miifazrt','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_e5jv4u72miifazrt","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1',NULL,1.79872253958907747269e+09,NULL,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(3,'req_5nbbajj2iqg7loqd','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_5nbbajj2iqg7loqd","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','approved',1,NULL,1,'["ana"]','{"request_id":"req_5nbbajj2iqg7loqd","status":"approved","decided_at":"2026-12-31T13:08:59.610656+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}','thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21',NULL,1.7987225396062970161e+09,NULL,1.79872253961065602309e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(4,'req_a5mpa6nuvud32eph','shop',NULL,NULL,'{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_a5mpa6nuvud32eph","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','rejected',1,NULL,1,'[]','{"request_id":"req_a5mpa6nuvud32eph","status":"rejected","decided_at":"2026-12-31T13:08:59.629586+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}','thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21',NULL,1.7987225396256215572e+09,NULL,1.79872253962958598139e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(5,'req_hiapiqqol5wfeang','shop',NULL,NULL,'{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_hiapiqqol5wfeang","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{"is_validated":true},"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466',NULL,1.79872253972059893602e+09,NULL,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(6,'req_ffqpn3gymfgezxqi','shop','step:9da8241692b1be034eeb2d45a000694a','681f2678ce3bed9efa199d5260b60bae','{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_ffqpn3gymfgezxqi","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:9da8241692b1be034eeb2d45a000694a","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}','approved',1,NULL,1,'["ana"]','{"request_id":"req_ffqpn3gymfgezxqi","status":"approved","decided_at":"2026-12-31T13:08:59.790365+00:00","value":null,"args":{"payee":"acme","amount":10},"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}','thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,1.79872253974613332747e+09,NULL,1.79872253979036498074e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(7,'req_kvyhuq4b74o7d52c','shop','step:0bce80d6023c27c01ea8c0fd03e45c21','55ec6ba2804f8b7337bc040db65f1890','{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_kvyhuq4b74o7d52c","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:0bce80d6023c27c01ea8c0fd03e45c21","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f',NULL,1.79872253975616168972e+09,NULL,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(8,'req_un435f3rt6vpln36','shop','quorum','658dbe8776a46b17518c7a77aa725d51','{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_un435f3rt6vpln36","to":[{"id":"leads","email":null,"name":null}],"quorum":2,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"quorum","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','pending',1,NULL,2,'["ana"]',NULL,NULL,NULL,1798722539.85263,NULL,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(9,'req_we2pqobqfid7tqnc','shop','decided','62d6ee97eff5dcad69942be5c63bb444','{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_we2pqobqfid7tqnc","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"decided","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','answered',1,NULL,1,'[]','{"request_id":"req_we2pqobqfid7tqnc","status":"answered","decided_at":"2026-12-31T13:08:59.862595+00:00","value":"pro","args":null,"edited":false,"comment":"It''s \"the\" one \u2705","by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}',NULL,NULL,1.79872253985989761356e+09,NULL,1.79872253986259508133e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(10,'req_amkmpk2o6lzyhgoj','shop','expiring','983101b4b17913f956e5b9e59240f015','{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_amkmpk2o6lzyhgoj","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":3600.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"expiring","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79872253986755371098e+09,1.79872613986755371098e+09,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(11,'req_2xqmtsycp3cs3aq5','shop','ship-A-17','a07c165fc55b19eed40648b92927566c','{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_2xqmtsycp3cs3aq5","to":null,"quorum":1,"expires_in":604800,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"ship-A-17","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}','approved',1,NULL,1,'[]','{"request_id":"req_2xqmtsycp3cs3aq5","status":"approved","decided_at":"2026-12-31T13:08:59.875979+00:00","value":null,"args":{"order":"A-17"},"edited":false,"comment":null,"by":["auto_approve"],"stand_ins":[],"channel":"auto_approve","rule":null,"standing":null,"granted":null}',NULL,NULL,1.79872253987597918506e+09,1.7993273398759791851e+09,1.79872253987597894662e+09,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(12,'req_srlq7e3duuvpubhb','shop',NULL,NULL,'{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_srlq7e3duuvpubhb","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{"given":{},"omitted":[]},"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79872253989218330383e+09,NULL,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(13,'req_cljwstl3hpaed2xl','shop','telegram','a36efccef849d381599e0a054b6601bb','{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_cljwstl3hpaed2xl","to":[{"id":"cy","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"telegram","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.7987225399185647964e+09,NULL,NULL,NULL,NULL);
INSERT INTO "sayso_requests" VALUES(14,'req_srdwi6bmyzlcd7mc','shop','routed','162ce3c994e7ddae7760f45ada0d6a86','{"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":900},"editable":[],"formats":{},"attachments":[{"name":"invoice.csv","size":22,"media_type":"application/octet-stream","sha256":"fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254"}],"risk":null,"standing":false},"id":"req_srdwi6bmyzlcd7mc","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"routed","requested_by":"ana","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}','pending',1,NULL,1,'[]',NULL,NULL,NULL,1.79872254403759860991e+09,NULL,NULL,'{"rule":"large transfers","policy_version":1,"requested_by":"ana","needs":[{"asked":[["ben","leads"]],"quorum":1,"escalate_to":[],"escalate_at":null,"rule":"large transfers","reason":null,"terms":"d3cc6b39910a7b502f0a25065a6becab","remind_every":null,"allows_stand_ins":false}],"risk":"high"}','high');
INSERT INTO "sayso_requests" VALUES(15,'req_f3fl3mr6plswsw5t','shop','granted','8cdc7bdf02f0387f506bfc49ff1ef6de','{"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":10},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true},"id":"req_f3fl3mr6plswsw5t","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"granted","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}','approved',1,NULL,1,'["ana"]','{"request_id":"req_f3fl3mr6plswsw5t","status":"approved","decided_at":"2026-12-31T13:09:04.052466+00:00","value":null,"args":{"amount":10},"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":"std_oiynvfuwhchth56x"}',NULL,NULL,1.79872254404725408554e+09,NULL,1.79872254405246591564e+09,'{"policy_version":1,"standing":true}',NULL);
INSERT INTO "sayso_requests" VALUES(16,'req_wkbotlgbsv3ty4rr','shop','covered','a76ad931a7564dcc0a7632ceef8125ed','{"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":40},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true},"id":"req_wkbotlgbsv3ty4rr","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"covered","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}','approved',1,NULL,1,'["ana"]','{"request_id":"req_wkbotlgbsv3ty4rr","status":"approved","decided_at":"2026-12-31T13:09:04.065930+00:00","value":null,"args":{"amount":40},"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"standing","rule":null,"standing":"std_oiynvfuwhchth56x","granted":null}',NULL,NULL,1.79872254406593012811e+09,NULL,1798722544.06593,'{"policy_version":1,"standing":true}',NULL);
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
INSERT INTO "sayso_signals" VALUES(1,'ce2f9ce176e3','["outbox"]');
INSERT INTO "sayso_signals" VALUES(2,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(3,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","request:req_pvryajtjf5hq7gf4"]');
INSERT INTO "sayso_signals" VALUES(4,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1"]');
INSERT INTO "sayso_signals" VALUES(5,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(6,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d","request:req_5nbbajj2iqg7loqd"]');
INSERT INTO "sayso_signals" VALUES(7,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21"]');
INSERT INTO "sayso_signals" VALUES(8,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21","request:req_a5mpa6nuvud32eph","runner:690848f6824adb47d2212cede03fca5b:d1eb34ae0fed5f076ab9d1ff64e2191d"]');
INSERT INTO "sayso_signals" VALUES(9,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466"]');
INSERT INTO "sayso_signals" VALUES(10,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(11,'ce2f9ce176e3','["call:req_ffqpn3gymfgezxqi","request:req_ffqpn3gymfgezxqi","runner:690848f6824adb47d2212cede03fca5b:512b5a7643a398069d76e412e56592b2","deferred:690848f6824adb47d2212cede03fca5b:4f53cda18c2baa0c0354bb5f9a3ecbe5","thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(12,'ce2f9ce176e3','["call:req_ffqpn3gymfgezxqi"]');
INSERT INTO "sayso_signals" VALUES(13,'ce2f9ce176e3','["call:req_ffqpn3gymfgezxqi"]');
INSERT INTO "sayso_signals" VALUES(14,'ce2f9ce176e3','["thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f"]');
INSERT INTO "sayso_signals" VALUES(15,'ce2f9ce176e3','["request:req_un435f3rt6vpln36"]');
INSERT INTO "sayso_signals" VALUES(16,'ce2f9ce176e3','["request:req_we2pqobqfid7tqnc"]');
INSERT INTO "sayso_signals" VALUES(17,'ce2f9ce176e3','["call:req_2xqmtsycp3cs3aq5","request:req_2xqmtsycp3cs3aq5","deferred:690848f6824adb47d2212cede03fca5b:4f53cda18c2baa0c0354bb5f9a3ecbe5"]');
INSERT INTO "sayso_signals" VALUES(18,'ce2f9ce176e3','["call:req_2xqmtsycp3cs3aq5"]');
INSERT INTO "sayso_signals" VALUES(19,'ce2f9ce176e3','["call:req_2xqmtsycp3cs3aq5"]');
INSERT INTO "sayso_signals" VALUES(20,'ce2f9ce176e3','["mail:faf2805a9391346f02697317fb8aae67:4f53cda18c2baa0c0354bb5f9a3ecbe5"]');
INSERT INTO "sayso_signals" VALUES(21,'ce2f9ce176e3','["outbox"]');
INSERT INTO "sayso_signals" VALUES(22,'ce2f9ce176e3','["outbox"]');
INSERT INTO "sayso_signals" VALUES(23,'ce2f9ce176e3','["inbox:cd459debcce74e8a213f00f70745f9b4"]');
INSERT INTO "sayso_signals" VALUES(24,'3960dc4cead2','["outbox"]');
INSERT INTO "sayso_signals" VALUES(25,'3960dc4cead2','["inbox:cd459debcce74e8a213f00f70745f9b4"]');
INSERT INTO "sayso_signals" VALUES(26,'3960dc4cead2','["request:req_f3fl3mr6plswsw5t","inbox:cd459debcce74e8a213f00f70745f9b4"]');
INSERT INTO "sayso_signals" VALUES(27,'3960dc4cead2','["request:req_wkbotlgbsv3ty4rr"]');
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
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1','shop','deploys','deploy-open','waiting',NULL,NULL,'{"version":2,"turn":"qhutqe5gse4ntjes","phase":"asked","input_digest":"d766b2d05a5ffeba8d81653f8f2027df","has_context":false,"ask":null,"attempts":0,"asked":{"wntbqxcelf7z6qji":{"request":"req_e5jv4u72miifazrt","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":["req_pvryajtjf5hq7gf4"],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"ef1f35830df32cf77eff19faa0c1ad56:53a4db0f8cbf27f4eec40a89ec9804b2":{"node":["deploys"],"questions":["wntbqxcelf7z6qji"],"dialect":"confirm","asker":["deploys"],"task":"deploys:477f32d8-7138-50c4-8c5c-ad8583e531a8","tool_call":null,"question":"53a4db0f8cbf27f4eec40a89ec9804b2","call_ids":[],"follows":["req_pvryajtjf5hq7gf4"],"is_in_turn":true,"ends_on":null}},"reviewed":{},"refusals":{"deploys":0},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-7aeb-6e40-8000-3b397a0ca3c9","config_at":"1f2051b5-7aeb-6e40-8000-3b397a0ca3c9","answered_at":"1f2051b5-7aeb-6e40-8000-3b397a0ca3c9","spent":["dccc457b4deec5eacde03450a271660f:c7f6a1ef9aa9cefdd7beb1524ddea1d9"],"bindings":{"dccc457b4deec5eacde03450a271660f":{"question":"c7f6a1ef9aa9cefdd7beb1524ddea1d9","requests":["req_pvryajtjf5hq7gf4"],"task":"deploys:477f32d8-7138-50c4-8c5c-ad8583e531a8","tool_call":null,"is_refusal":false,"has_calls":false,"is_typed":false,"is_void":false,"asked_at":1798722539.533977,"follows":[],"is_in_turn":true}},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}',1,0,1.79872253958907747269e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21','shop','deploys','deploy-answered','waiting',NULL,NULL,'{"version":2,"turn":"ab656brf75mqawxt","phase":"asked","input_digest":"9d057a85917e8acaf3661960c9793414","has_context":false,"ask":null,"attempts":0,"asked":{"j6efq7gfpybnoire":{"request":"req_a5mpa6nuvud32eph","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":["req_5nbbajj2iqg7loqd"],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"3696a00345cd5fa163b6bd0941a39295:7659f20d5b92374145450bad66c7c98a":{"node":["deploys"],"questions":["j6efq7gfpybnoire"],"dialect":"confirm","asker":["deploys"],"task":"deploys:8da25451-c909-651d-8d65-8bfae081309c","tool_call":null,"question":"7659f20d5b92374145450bad66c7c98a","call_ids":[],"follows":["req_5nbbajj2iqg7loqd"],"is_in_turn":true,"ends_on":null}},"reviewed":{},"refusals":{"deploys":0},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-7ba2-624b-8000-08ce48d359ea","config_at":"1f2051b5-7ba2-624b-8000-08ce48d359ea","answered_at":"1f2051b5-7ba2-624b-8000-08ce48d359ea","spent":["b62c3b76392c0c01a465e303ddfcdcbc:cb59bd32ec290a9c6a7b12650ae30081"],"bindings":{"b62c3b76392c0c01a465e303ddfcdcbc":{"question":"cb59bd32ec290a9c6a7b12650ae30081","requests":["req_5nbbajj2iqg7loqd"],"task":"deploys:8da25451-c909-651d-8d65-8bfae081309c","tool_call":null,"is_refusal":false,"has_calls":false,"is_typed":false,"is_void":false,"asked_at":1798722539.606297,"follows":[],"is_in_turn":true}},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}',2,1,1.7987225396256215572e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466','shop','refunds','refund','waiting',NULL,NULL,'{"version":2,"turn":"jkj4etrjr4qvsbfg","phase":"asked","input_digest":"44136fa355b3678a1146ad16f7e8649e","has_context":false,"ask":null,"attempts":0,"asked":{"b2opv4zlmbayvqfu":{"request":"req_hiapiqqol5wfeang","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":[],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"5483785a892125dfe3ebbdc9294dab67:9ee7df45074e5c266428a27958c42288":{"node":["refunds"],"questions":["b2opv4zlmbayvqfu"],"dialect":"known","asker":["refunds"],"task":"refunds:6676a761-be91-1337-9766-4fe1891daf7f","tool_call":null,"question":"df6f9b9340d5a631dada25af5f7696d6","call_ids":[],"follows":[],"is_in_turn":true,"ends_on":null}},"reviewed":{},"refusals":{},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-7c02-6777-8000-cbd92a5100e2","config_at":"1f2051b5-7c02-6777-8000-cbd92a5100e2","answered_at":null,"spent":[],"bindings":{},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}',0,0,1.79872253972059893602e+09);
INSERT INTO "sayso_threads" VALUES('thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f','shop','payments','payments','waiting',NULL,NULL,'{"version":2,"turn":"3t4efftf5bb27qdt","phase":"asked","input_digest":"2b0e7e1d601582d419b383cabbcf50f2","has_context":false,"ask":null,"attempts":0,"asked":{"kt3nkljr3y4mjvgf":{"request":"req_kvyhuq4b74o7d52c","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":["req_ffqpn3gymfgezxqi"],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"7bb92bc88452ae30c7bd14935f8e5171:5637af332ca5a50e95ab7e81c3693af8":{"node":["payments"],"questions":["kt3nkljr3y4mjvgf"],"dialect":null,"asker":null,"task":null,"tool_call":null,"question":null,"call_ids":[],"follows":null,"is_in_turn":false,"ends_on":null}},"reviewed":{},"refusals":{},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-7ceb-68b1-8000-35174c778202","config_at":"1f2051b5-7ceb-68b1-8000-35174c778202","answered_at":"1f2051b5-7ceb-68b1-8000-35174c778202","spent":["3b387addb1738289b2bcc8d1a8a77706:b6353d6d3c84a4173c6f791a4c8864e6"],"bindings":{},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}',1,0,1.79872253984663939482e+09);
CREATE TABLE sayso_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT sayso_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "sayso_version" VALUES('0010');
CREATE TABLE sayso_watchers (
	request_id TEXT NOT NULL, 
	thread TEXT NOT NULL, 
	PRIMARY KEY (request_id, thread)
);
CREATE INDEX sayso_members_person ON sayso_members (person_id);
CREATE INDEX sayso_addresses_person ON sayso_addresses (person_id);
CREATE INDEX sayso_devices_person ON sayso_devices (person_id);
CREATE UNIQUE INDEX sayso_devices_token ON sayso_devices (token_hash);
CREATE INDEX sayso_passes_person ON sayso_passes (person_id);
CREATE INDEX sayso_passes_request ON sayso_passes (request_id);
CREATE INDEX sayso_requests_status ON sayso_requests (status, seq);
CREATE UNIQUE INDEX sayso_requests_id ON sayso_requests (id);
CREATE INDEX sayso_requests_deadline ON sayso_requests (status, expires_at);
CREATE UNIQUE INDEX sayso_requests_key ON sayso_requests (agent, "key");
CREATE INDEX sayso_approvers_person ON sayso_approvers (person_id, open, seq);
CREATE INDEX sayso_copies_request ON sayso_copies (request_id);
CREATE INDEX sayso_copies_ref ON sayso_copies (ref);
CREATE UNIQUE INDEX sayso_copies_id ON sayso_copies (id);
CREATE INDEX sayso_outbox_due ON sayso_outbox (queue, due_at);
CREATE INDEX sayso_outbox_lane ON sayso_outbox (lane, due_at);
CREATE INDEX sayso_outbox_request ON sayso_outbox (request_id);
CREATE INDEX sayso_notes_expiry ON sayso_notes (expires_at);
CREATE INDEX sayso_threads_due ON sayso_threads (agent, runner, due, updated_at);
CREATE UNIQUE INDEX sayso_calls_key ON sayso_calls (agent, "key");
CREATE INDEX sayso_calls_status ON sayso_calls (status, agent);
CREATE UNIQUE INDEX sayso_keys_token ON sayso_keys (token_hash);
CREATE INDEX sayso_messages_reply ON sayso_messages (reply_to);
CREATE UNIQUE INDEX sayso_messages_key ON sayso_messages (sender, "key");
CREATE UNIQUE INDEX sayso_messages_id ON sayso_messages (id);
CREATE INDEX sayso_messages_due ON sayso_messages (recipient, status, seq);
CREATE INDEX sayso_messages_lane ON sayso_messages (recipient, sender, status, seq);
CREATE UNIQUE INDEX sayso_messages_thread ON sayso_messages (thread, has_turn);
CREATE INDEX sayso_senders_request ON sayso_senders (request_id);
CREATE INDEX sayso_audit_request ON sayso_audit (request_id);
CREATE TRIGGER sayso_audit_delete BEFORE DELETE ON sayso_audit WHEN OLD.request_id IS NULL OR EXISTS (SELECT 1 FROM sayso_requests WHERE id = OLD.request_id) BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE INDEX sayso_outbox_turn ON sayso_outbox (lane, agent, deadline, id);
CREATE INDEX sayso_approvers_history ON sayso_approvers (person_id, decided_at, seq);
CREATE INDEX sayso_requests_history ON sayso_requests (decided_at, seq);
CREATE TRIGGER sayso_audit_update BEFORE UPDATE ON sayso_audit WHEN NOT EXISTS (SELECT 1 FROM sayso_audit AS latest, sayso_notes AS mark WHERE latest.id = (SELECT max(id) FROM sayso_audit) AND latest.event = 'person_erased' AND mark.key = 'erasing' AND mark.value = '"' || latest.person || '"' AND (NEW.person IS OLD.person OR NEW.person = latest.person) AND (NEW.data = OLD.data OR replace(NEW.data, latest.person, '') <> NEW.data) AND NEW.id IS OLD.id AND NEW.at IS OLD.at AND NEW.event IS OLD.event AND NEW.request_id IS OLD.request_id AND NEW.agent IS OLD.agent AND NEW.channel IS OLD.channel ) BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE UNIQUE INDEX sayso_accounts_person ON sayso_accounts (person_id, issuer);
CREATE UNIQUE INDEX sayso_grants_id ON sayso_grants (id);
CREATE INDEX sayso_grants_agent ON sayso_grants (agent, expires_at);
CREATE INDEX sayso_grants_person ON sayso_grants (person_id, seq);
CREATE INDEX sayso_grants_request ON sayso_grants (request_id);
CREATE INDEX sayso_grant_uses_grant ON sayso_grant_uses (grant_id, number);
CREATE INDEX sayso_file_uses_request ON sayso_file_uses (request_id, since);
CREATE INDEX sayso_requests_risk ON sayso_requests (status, seq) WHERE risk IS NOT NULL;
CREATE INDEX sayso_approvers_risk ON sayso_approvers (person_id, open, seq) WHERE risk IS NOT NULL;
CREATE INDEX sayso_copies_open ON sayso_copies (address, open_since);
CREATE TRIGGER sayso_requests_added AFTER INSERT ON sayso_requests FOR EACH ROW WHEN (NEW.status = 'pending') BEGIN INSERT INTO sayso_open_counts (id, change) VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET change = change + excluded.change; END;
CREATE TRIGGER sayso_requests_ended AFTER UPDATE OF status ON sayso_requests FOR EACH ROW WHEN (OLD.status = 'pending' AND NEW.status <> 'pending') BEGIN INSERT INTO sayso_open_counts (id, change) VALUES (1, -1) ON CONFLICT (id) DO UPDATE SET change = change + excluded.change; END;
CREATE TRIGGER sayso_requests_reopened AFTER UPDATE OF status ON sayso_requests FOR EACH ROW WHEN (OLD.status <> 'pending' AND NEW.status = 'pending') BEGIN INSERT INTO sayso_open_counts (id, change) VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET change = change + excluded.change; END;
CREATE TRIGGER sayso_requests_deleted AFTER DELETE ON sayso_requests FOR EACH ROW WHEN (OLD.status = 'pending') BEGIN INSERT INTO sayso_open_counts (id, change) VALUES (1, -1) ON CONFLICT (id) DO UPDATE SET change = change + excluded.change; END;
CREATE INDEX sayso_requests_agent ON sayso_requests (status, agent, seq);
CREATE INDEX sayso_requests_thread ON sayso_requests (thread) WHERE thread IS NOT NULL;
CREATE INDEX sayso_outbox_dead ON sayso_outbox (id, due_at) WHERE due_at IS NULL;
CREATE INDEX sayso_outbox_retried ON sayso_outbox (due_at) WHERE attempts > 0;
CREATE INDEX sayso_copies_failed ON sayso_copies (address) WHERE status = 'failed';
CREATE INDEX sayso_threads_status ON sayso_threads (status, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sayso_audit',37);
INSERT INTO "sqlite_sequence" VALUES('sayso_signals',27);
INSERT INTO "sqlite_sequence" VALUES('sayso_requests',16);
INSERT INTO "sqlite_sequence" VALUES('sayso_outbox',2);
INSERT INTO "sqlite_sequence" VALUES('sayso_messages',1);
INSERT INTO "sqlite_sequence" VALUES('sayso_copies',8);
INSERT INTO "sqlite_sequence" VALUES('sayso_grants',1);
COMMIT;
