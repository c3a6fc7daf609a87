SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.sayso_audit_guard() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN IF TG_OP = 'UPDATE' OR OLD.request_id IS NULL OR EXISTS (SELECT 1 FROM sayso_requests WHERE id = OLD.request_id) THEN RAISE EXCEPTION 'the audit trail is append-only'; END IF; RETURN OLD; END $$;
CREATE TABLE public.sayso_addresses (
    channel text NOT NULL,
    address text NOT NULL,
    person_id text NOT NULL,
    proposed_by text
);
CREATE TABLE public.sayso_admins (
    person_id text NOT NULL
);
CREATE TABLE public.sayso_approvers (
    request_id text NOT NULL,
    person_id text NOT NULL,
    via text NOT NULL,
    open boolean NOT NULL,
    removed boolean NOT NULL
);
CREATE TABLE public.sayso_audit (
    id bigint NOT NULL,
    at double precision NOT NULL,
    event text NOT NULL,
    request_id text,
    agent text,
    person text,
    channel text,
    data text NOT NULL
);
CREATE SEQUENCE public.sayso_audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_audit_id_seq OWNED BY public.sayso_audit.id;
CREATE TABLE public.sayso_calls (
    id text NOT NULL,
    agent text NOT NULL,
    key text,
    function text NOT NULL,
    action text NOT NULL,
    fingerprint text NOT NULL,
    status text NOT NULL,
    is_asked boolean NOT NULL,
    is_deferred boolean NOT NULL,
    thread text,
    attempt text,
    outcome text,
    updated_at double precision NOT NULL
);
CREATE TABLE public.sayso_copies (
    seq bigint NOT NULL,
    id text NOT NULL,
    request_id text NOT NULL,
    revision integer NOT NULL,
    role text NOT NULL,
    channel text NOT NULL,
    queue text NOT NULL,
    address text NOT NULL,
    person_id text,
    status text NOT NULL,
    retired boolean NOT NULL,
    ref text,
    state text NOT NULL,
    error text
);
CREATE SEQUENCE public.sayso_copies_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_copies_seq_seq OWNED BY public.sayso_copies.seq;
CREATE TABLE public.sayso_devices (
    id text NOT NULL,
    token_hash text NOT NULL,
    person_id text NOT NULL,
    label text NOT NULL,
    created_at double precision NOT NULL,
    seen_at double precision NOT NULL,
    push text,
    push_hash text
);
CREATE TABLE public.sayso_invites (
    token_hash text NOT NULL,
    channel text NOT NULL,
    person_id text NOT NULL,
    expires_at double precision NOT NULL
);
CREATE TABLE public.sayso_keys (
    id text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    token_hash text NOT NULL,
    webhook_secrets text NOT NULL,
    created_at double precision NOT NULL,
    revoked_at double precision
);
CREATE TABLE public.sayso_leases (
    name text NOT NULL,
    token text NOT NULL,
    expires_at double precision NOT NULL
);
CREATE TABLE public.sayso_mailboxes (
    agent text NOT NULL,
    policy text NOT NULL,
    allowed text NOT NULL,
    has_conversation boolean NOT NULL,
    chats_since double precision,
    is_mirrored boolean NOT NULL
);
CREATE TABLE public.sayso_members (
    group_id text NOT NULL,
    person_id text NOT NULL
);
CREATE TABLE public.sayso_messages (
    seq bigint NOT NULL,
    id text NOT NULL,
    sender text NOT NULL,
    recipient text NOT NULL,
    key text,
    fingerprint text,
    kind text NOT NULL,
    subject text,
    body text NOT NULL,
    reply_to text,
    request_id text,
    from_person boolean NOT NULL,
    origin text,
    hops integer NOT NULL,
    chapter integer NOT NULL,
    sent_from text,
    started_by text,
    status text NOT NULL,
    reader text,
    due_at double precision NOT NULL,
    attempts integer NOT NULL,
    replays integer NOT NULL,
    error text,
    thread text,
    thread_id text,
    has_turn boolean,
    answers_to text,
    has_told boolean NOT NULL,
    created_at double precision NOT NULL
);
CREATE SEQUENCE public.sayso_messages_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_messages_seq_seq OWNED BY public.sayso_messages.seq;
CREATE TABLE public.sayso_muted (
    person_id text NOT NULL,
    channel text NOT NULL
);
CREATE TABLE public.sayso_names (
    folded text NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    name text
);
CREATE TABLE public.sayso_notes (
    key text NOT NULL,
    value text,
    expires_at double precision
);
CREATE TABLE public.sayso_outbox (
    id bigint NOT NULL,
    kind text NOT NULL,
    queue text NOT NULL,
    lane text NOT NULL,
    request_id text,
    payload text,
    due_at double precision,
    attempts integer NOT NULL,
    error text
);
CREATE SEQUENCE public.sayso_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_outbox_id_seq OWNED BY public.sayso_outbox.id;
CREATE TABLE public.sayso_passes (
    token_hash text NOT NULL,
    request_id text NOT NULL,
    person_id text NOT NULL
);
CREATE TABLE public.sayso_requests (
    seq bigint NOT NULL,
    id text NOT NULL,
    agent text NOT NULL,
    key text,
    fingerprint text,
    submission text NOT NULL,
    status text NOT NULL,
    revision integer NOT NULL,
    args text,
    quorum integer NOT NULL,
    approved_by text NOT NULL,
    decision text,
    thread text,
    signer text,
    created_at double precision NOT NULL,
    expires_at double precision,
    decided_at double precision
);
CREATE SEQUENCE public.sayso_requests_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_requests_seq_seq OWNED BY public.sayso_requests.seq;
CREATE TABLE public.sayso_senders (
    agent text NOT NULL,
    sender text NOT NULL,
    is_granted boolean NOT NULL,
    muted_until double precision,
    request_id text,
    chapter integer NOT NULL
);
CREATE TABLE public.sayso_signals (
    id bigint NOT NULL,
    origin text NOT NULL,
    topics text NOT NULL
);
CREATE SEQUENCE public.sayso_signals_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_signals_id_seq OWNED BY public.sayso_signals.id;
CREATE TABLE public.sayso_threads (
    id text NOT NULL,
    agent text NOT NULL,
    runner text NOT NULL,
    thread_id text NOT NULL,
    status text NOT NULL,
    error text,
    standing_order text,
    progress text NOT NULL,
    wakes integer NOT NULL,
    due boolean NOT NULL,
    updated_at double precision NOT NULL
);
CREATE TABLE public.sayso_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.sayso_watchers (
    request_id text NOT NULL,
    thread text NOT NULL
);
ALTER TABLE ONLY public.sayso_audit ALTER COLUMN id SET DEFAULT nextval('public.sayso_audit_id_seq'::regclass);
ALTER TABLE ONLY public.sayso_copies ALTER COLUMN seq SET DEFAULT nextval('public.sayso_copies_seq_seq'::regclass);
ALTER TABLE ONLY public.sayso_messages ALTER COLUMN seq SET DEFAULT nextval('public.sayso_messages_seq_seq'::regclass);
ALTER TABLE ONLY public.sayso_outbox ALTER COLUMN id SET DEFAULT nextval('public.sayso_outbox_id_seq'::regclass);
ALTER TABLE ONLY public.sayso_requests ALTER COLUMN seq SET DEFAULT nextval('public.sayso_requests_seq_seq'::regclass);
ALTER TABLE ONLY public.sayso_signals ALTER COLUMN id SET DEFAULT nextval('public.sayso_signals_id_seq'::regclass);
INSERT INTO public.sayso_addresses VALUES ('email', 'ben@example.com', 'ben', NULL);
INSERT INTO public.sayso_addresses VALUES ('telegram', '7000000001', 'cy', NULL);
INSERT INTO public.sayso_admins VALUES ('ana');
INSERT INTO public.sayso_approvers VALUES ('req_zuvq33ra4cpjezgj', 'ana', '', false, false);
INSERT INTO public.sayso_approvers VALUES ('req_nrbwt22n7ufqnsog', 'ana', '', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_55bj42k72627veb5', 'ana', '', false, false);
INSERT INTO public.sayso_approvers VALUES ('req_e3naifbrditxlh4t', 'ana', '', false, false);
INSERT INTO public.sayso_approvers VALUES ('req_znmkq76byb7fyxkr', 'ana', '', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_43plnknrmt5e6ge7', 'ana', '', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_7abjcwv4zep2ijgz', 'ana', '', false, false);
INSERT INTO public.sayso_approvers VALUES ('req_whx2h7s6dwflq6rv', 'ben', 'leads', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_whx2h7s6dwflq6rv', 'ana', 'leads', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_37lninrclzphjeu3', 'ana', '', false, false);
INSERT INTO public.sayso_approvers VALUES ('req_rvy4iv6nt7z57suz', 'ana', '', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_zbtqqoajqkqwn3na', 'ana', '', true, false);
INSERT INTO public.sayso_approvers VALUES ('req_u2dutmsghl5mtztw', 'cy', '', true, false);
INSERT INTO public.sayso_audit VALUES (1, 1798262697.575996, 'person_saved', NULL, NULL, 'ana', NULL, '{"groups":["leads"],"addresses":{},"admin":true}');
INSERT INTO public.sayso_audit VALUES (2, 1798262697.631372, 'person_saved', NULL, NULL, 'ben', NULL, '{"groups":["leads"],"addresses":{"email":"ben@example.com"}}');
INSERT INTO public.sayso_audit VALUES (3, 1798262697.781423, 'person_saved', NULL, NULL, 'cy', NULL, '{"groups":[],"addresses":{"telegram":"7000000001"}}');
INSERT INTO public.sayso_audit VALUES (4, 1798262698.890609, 'requested', 'req_zuvq33ra4cpjezgj', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (5, 1798262699.286732, 'approved', 'req_zuvq33ra4cpjezgj', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (6, 1798262699.774198, 'requested', 'req_nrbwt22n7ufqnsog', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (7, 1798262700.358696, 'requested', 'req_55bj42k72627veb5', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (8, 1798262700.767569, 'approved', 'req_55bj42k72627veb5', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (9, 1798262701.268612, 'requested', 'req_e3naifbrditxlh4t', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (10, 1798262701.595567, 'rejected', 'req_e3naifbrditxlh4t', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (11, 1798262702.056186, 'requested', 'req_znmkq76byb7fyxkr', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (12, 1798262702.693122, 'requested', 'req_43plnknrmt5e6ge7', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (13, 1798262702.678568, 'requested', 'req_7abjcwv4zep2ijgz', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (14, 1798262703.438625, 'approved', 'req_7abjcwv4zep2ijgz', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (15, 1798262704.093112, 'call_started', 'req_7abjcwv4zep2ijgz', 'shop', NULL, NULL, '{"action":"pay","args":{"payee":"acme","amount":10}}');
INSERT INTO public.sayso_audit VALUES (16, 1798262704.228866, 'call_done', 'req_7abjcwv4zep2ijgz', 'shop', NULL, NULL, '{"action":"pay"}');
INSERT INTO public.sayso_audit VALUES (17, 1798262704.520859, 'requested', 'req_whx2h7s6dwflq6rv', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana","ben"],"quorum":2}');
INSERT INTO public.sayso_audit VALUES (18, 1798262704.774649, 'voted', 'req_whx2h7s6dwflq6rv', 'shop', 'ana', 'api', '{"approvals":1,"revision":1}');
INSERT INTO public.sayso_audit VALUES (19, 1798262704.888918, 'requested', 'req_37lninrclzphjeu3', 'shop', NULL, NULL, '{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (20, 1798262704.917201, 'answered', 'req_37lninrclzphjeu3', 'shop', 'ana', 'api', '{"value":"pro","comment":"It''s \"the\" one \u2705","revision":1}');
INSERT INTO public.sayso_audit VALUES (21, 1798262704.942291, 'requested', 'req_rvy4iv6nt7z57suz', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (22, 1798262704.970004, 'auto_approved', 'req_tdoxvp7tp73jhozj', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]}}');
INSERT INTO public.sayso_audit VALUES (23, 1798262705.217713, 'call_started', 'req_tdoxvp7tp73jhozj', 'shop', NULL, NULL, '{"action":"ship","args":{"order":"A-17"}}');
INSERT INTO public.sayso_audit VALUES (24, 1798262705.336288, 'call_done', 'req_tdoxvp7tp73jhozj', 'shop', NULL, NULL, '{"action":"ship"}');
INSERT INTO public.sayso_audit VALUES (25, 1798262705.572008, 'requested', 'req_zbtqqoajqkqwn3na', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (26, 1798262706.105581, 'requested', 'req_u2dutmsghl5mtztw', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["cy"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (27, 1798262706.720187, 'key_created', NULL, NULL, NULL, NULL, '{"key":"key_nacgmoqdwg","name":"ben","role":"approver"}');
INSERT INTO public.sayso_audit VALUES (28, 1798262706.896595, 'delivered', 'req_u2dutmsghl5mtztw', 'shop', 'cy', 'telegram', '{"revision":1,"address":"7000000001"}');
INSERT INTO public.sayso_calls VALUES ('req_43plnknrmt5e6ge7', 'shop', 'step:08bb856d7a7a70e73f4001b217b1db72', 'pay', '"pay"', 'dbb90a2c088185aa05b67c7c85a8fb01', 'waiting', true, false, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, NULL, 1798262702.693122);
INSERT INTO public.sayso_calls VALUES ('req_7abjcwv4zep2ijgz', 'shop', 'step:8e86e98a6dd6e9ab1a40fe5f415c8722', 'pay', '"pay"', '0971f51178a922f4f76d49f701b39da3', 'done', true, false, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, '{"result":null,"packed":["msgpack","x+wFlLxsYW5nY2hhaW5fY29yZS5tZXNzYWdlcy50b29sq1Rvb2xNZXNzYWdliadjb250ZW50r1BhaWQgMTAgdG8gYWNtZbFhZGRpdGlvbmFsX2t3YXJnc4CxcmVzcG9uc2VfbWV0YWRhdGGApHR5cGWkdG9vbKRuYW1lo3BheaJpZNknbGNfNDFhYTRkYTctN2EyMy00ZWM3LTgwN2UtZWM1ZDgyNGZlNWZirHRvb2xfY2FsbF9pZKljYWxsLWFjbWWoYXJ0aWZhY3TApnN0YXR1c6dzdWNjZXNzs21vZGVsX3ZhbGlkYXRlX2pzb24="],"error":null}', 1798262704.228866);
INSERT INTO public.sayso_calls VALUES ('req_tdoxvp7tp73jhozj', 'shop', 'ship-A-17', 'ship:dd64516ccfc8d90503bdd25185782d41', '"ship"', '9c3db19c1350cc4ceb6190da03522e95', 'done', true, false, NULL, NULL, '{"result":{"parcel":"P-A-17"},"packed":null,"error":null}', 1798262705.336288);
INSERT INTO public.sayso_calls VALUES ('req_zbtqqoajqkqwn3na', 'shop', NULL, 'archive:017bab45a15226072aa729987e3d7132', '"archive"', '82f94afd85cb995d65b81662f6e915dc', 'waiting', true, true, NULL, NULL, NULL, 1798262705.572008);
INSERT INTO public.sayso_copies VALUES (1, 'fwcb4bvdmuyz', 'req_u2dutmsghl5mtztw', 1, 'request', 'telegram', 'telegram:123456', '7000000001', 'cy', 'sent', false, '7000000001:1', '{}', NULL);
INSERT INTO public.sayso_keys VALUES ('key_nacgmoqdwg', 'ben', 'approver', '62fd9cd9ed577c0bef8b8424e484ae1eece51b98f556cf82a61ffafe68c3a635', '[{"secret":"whsec_TxeZcr/MhbN4hwz9OgeNRBumLIJz7UoIcCzIgKq4uT0=","until":null}]', 1798262706.720187, NULL);
INSERT INTO public.sayso_mailboxes VALUES ('billing', 'allowlist', '["shop"]', false, NULL, false);
INSERT INTO public.sayso_members VALUES ('leads', 'ana');
INSERT INTO public.sayso_members VALUES ('leads', 'ben');
INSERT INTO public.sayso_messages VALUES (1, 'msg_ae2siqefknbaozhn', 'shop', 'billing', 'mail', '65dc7f0a372e038b46918d38b9a5e874', 'message', '"Kettle"', '"Refund A-17,\nplease."', NULL, NULL, false, NULL, 0, 0, NULL, 'shop', 'queued', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, false, 1798262705.922321);
INSERT INTO public.sayso_names VALUES ('billing', 'billing', 'agent', NULL);
INSERT INTO public.sayso_names VALUES ('shop', 'shop', 'agent', NULL);
INSERT INTO public.sayso_names VALUES ('ana', 'ana', 'person', 'Ana Ruiz');
INSERT INTO public.sayso_names VALUES ('leads', 'leads', 'group', NULL);
INSERT INTO public.sayso_names VALUES ('ben', 'ben', 'person', NULL);
INSERT INTO public.sayso_names VALUES ('cy', 'cy', 'person', 'Cy');
INSERT INTO public.sayso_notes VALUES ('channels', '{"telegram":{"queue":"telegram:123456","room":null}}', NULL);
INSERT INTO public.sayso_outbox VALUES (1, 'expire', 'timers', 'lane:timers', 'req_rvy4iv6nt7z57suz', NULL, 1798266304.942291, 0, NULL);
INSERT INTO public.sayso_requests VALUES (1, 'req_zuvq33ra4cpjezgj', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_zuvq33ra4cpjezgj","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_zuvq33ra4cpjezgj","status":"approved","decided_at":"2026-12-26T05:24:59.286732+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', NULL, 1798262698.890609, NULL, 1798262699.286732);
INSERT INTO public.sayso_requests VALUES (2, 'req_nrbwt22n7ufqnsog', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_nrbwt22n7ufqnsog","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', NULL, 1798262699.774198, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (3, 'req_55bj42k72627veb5', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_55bj42k72627veb5","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_55bj42k72627veb5","status":"approved","decided_at":"2026-12-26T05:25:00.767569+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', NULL, 1798262700.358696, NULL, 1798262700.767569);
INSERT INTO public.sayso_requests VALUES (4, 'req_e3naifbrditxlh4t', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_e3naifbrditxlh4t","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'rejected', 1, NULL, 1, '[]', '{"request_id":"req_e3naifbrditxlh4t","status":"rejected","decided_at":"2026-12-26T05:25:01.595567+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', NULL, 1798262701.268612, NULL, 1798262701.595567);
INSERT INTO public.sayso_requests VALUES (5, 'req_znmkq76byb7fyxkr', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"id":"req_znmkq76byb7fyxkr","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466', NULL, 1798262702.056186, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (6, 'req_7abjcwv4zep2ijgz', 'shop', 'step:8e86e98a6dd6e9ab1a40fe5f415c8722', '681f2678ce3bed9efa199d5260b60bae', '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"id":"req_7abjcwv4zep2ijgz","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:8e86e98a6dd6e9ab1a40fe5f415c8722","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_7abjcwv4zep2ijgz","status":"approved","decided_at":"2026-12-26T05:25:03.438625+00:00","value":null,"args":{"payee":"acme","amount":10},"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, 1798262702.678568, NULL, 1798262703.438625);
INSERT INTO public.sayso_requests VALUES (8, 'req_whx2h7s6dwflq6rv', 'shop', 'quorum', '658dbe8776a46b17518c7a77aa725d51', '{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_whx2h7s6dwflq6rv","to":[{"id":"leads","email":null,"name":null}],"quorum":2,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"quorum","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 2, '["ana"]', NULL, NULL, NULL, 1798262704.520859, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (7, 'req_43plnknrmt5e6ge7', 'shop', 'step:08bb856d7a7a70e73f4001b217b1db72', '55ec6ba2804f8b7337bc040db65f1890', '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"id":"req_43plnknrmt5e6ge7","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:08bb856d7a7a70e73f4001b217b1db72","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, 1798262702.693122, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (10, 'req_rvy4iv6nt7z57suz', 'shop', 'expiring', '983101b4b17913f956e5b9e59240f015', '{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_rvy4iv6nt7z57suz","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":3600.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"expiring","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798262704.942291, 1798266304.942291, NULL);
INSERT INTO public.sayso_requests VALUES (12, 'req_zbtqqoajqkqwn3na', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"id":"req_zbtqqoajqkqwn3na","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798262705.572008, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (13, 'req_u2dutmsghl5mtztw', 'shop', 'telegram', 'a36efccef849d381599e0a054b6601bb', '{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_u2dutmsghl5mtztw","to":[{"id":"cy","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"telegram","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798262706.105581, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (9, 'req_37lninrclzphjeu3', 'shop', 'decided', '62d6ee97eff5dcad69942be5c63bb444', '{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_37lninrclzphjeu3","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"decided","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'answered', 1, NULL, 1, '[]', '{"request_id":"req_37lninrclzphjeu3","status":"answered","decided_at":"2026-12-26T05:25:04.917201+00:00","value":"pro","args":null,"edited":false,"comment":"It''s \"the\" one \u2705","by":["ana"],"channel":"api"}', NULL, NULL, 1798262704.888918, NULL, 1798262704.917201);
INSERT INTO public.sayso_requests VALUES (11, 'req_tdoxvp7tp73jhozj', 'shop', 'ship-A-17', 'a07c165fc55b19eed40648b92927566c', '{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]},"id":"req_tdoxvp7tp73jhozj","to":null,"quorum":1,"expires_in":604800.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"ship-A-17","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '[]', '{"request_id":"req_tdoxvp7tp73jhozj","status":"approved","decided_at":"2026-12-26T05:25:04.970004+00:00","value":null,"args":{"order":"A-17"},"edited":false,"comment":null,"by":["auto_approve"],"channel":"auto_approve"}', NULL, NULL, 1798262704.970004, 1798867504.970004, 1798262704.970004);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', 'shop', 'deploys', 'deploy-open', 'waiting', NULL, NULL, '{"version":1,"turn":"lsfh3bt3mg63zugy","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"d766b2d05a5ffeba8d81653f8f2027df","base":null,"ask":null,"has_started":true,"checkpoint":"1f200ecb-1481-6049-8000-798b624a15bc","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200ecb-1481-6049-8000-798b624a15bc","unused_approvals":0,"has_paused":true,"pauses":{"c99c0658d61a54b5d643e5a4270da078:53a4db0f8cbf27f4eec40a89ec9804b2":{"requests":["req_nrbwt22n7ufqnsog"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["f1f2d9049cfe671ab4acb0b176e4fe1a:c7f6a1ef9aa9cefdd7beb1524ddea1d9"],"approved_breakpoints":[],"hold":null,"answered_at":"1f200ecb-1481-6049-8000-798b624a15bc","rewind":false}', 1, false, 1798262699.774198);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', 'shop', 'deploys', 'deploy-answered', 'waiting', NULL, NULL, '{"version":1,"turn":"hudmmthzw3y7l24q","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"9d057a85917e8acaf3661960c9793414","base":null,"ask":null,"has_started":true,"checkpoint":"1f200ecb-2132-6dfd-8000-a5786a87626f","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200ecb-2132-6dfd-8000-a5786a87626f","unused_approvals":0,"has_paused":true,"pauses":{"f95372c038861991159bd9e9c0b978ca:7659f20d5b92374145450bad66c7c98a":{"requests":["req_e3naifbrditxlh4t"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["0b708be17677fca671c758000a6f89cf:cb59bd32ec290a9c6a7b12650ae30081"],"approved_breakpoints":[],"hold":null,"answered_at":"1f200ecb-2132-6dfd-8000-a5786a87626f","rewind":false}', 2, true, 1798262701.268612);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466', 'shop', 'refunds', 'refund', 'waiting', NULL, NULL, '{"version":1,"turn":"wwwi3qkunscx4m2m","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"44136fa355b3678a1146ad16f7e8649e","base":null,"ask":null,"has_started":true,"checkpoint":"1f200ecb-3188-6b95-8000-fddc9d9fe88d","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200ecb-3188-6b95-8000-fddc9d9fe88d","unused_approvals":0,"has_paused":true,"pauses":{"2820db464a3eaec10fda51e0d4af0fbe:9ee7df45074e5c266428a27958c42288":{"requests":["req_znmkq76byb7fyxkr"],"node":["refunds"],"dialect":"known","sent":false,"refusal":null}},"spent":[],"approved_breakpoints":[],"hold":null,"answered_at":null,"rewind":false}', 0, false, 1798262702.056186);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', 'shop', 'payments', 'payments', 'waiting', NULL, NULL, '{"version":1,"turn":"yvuzbnc7pkui5xvk","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"2b0e7e1d601582d419b383cabbcf50f2","base":null,"ask":null,"has_started":true,"checkpoint":"1f200ecb-3786-6212-8000-0969df4fad72","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f200ecb-3786-6212-8000-0969df4fad72","unused_approvals":0,"has_paused":true,"pauses":{"a6da2b3cbac39a81cac521941330af48:2d06e8416df0c8d3091f8452d3fc6b30":{"requests":["req_43plnknrmt5e6ge7"],"node":["payments"],"dialect":null,"sent":false,"refusal":null}},"spent":["16b03c901cfea6fa8d75d2fc4c5d33fc:cf904bf45aa4c49dca0d1e2ae46e03af"],"approved_breakpoints":[],"hold":null,"answered_at":"1f200ecb-3786-6212-8000-0969df4fad72","rewind":false}', 1, false, 1798262704.336652);
INSERT INTO public.sayso_version VALUES ('0001');
SELECT pg_catalog.setval('public.sayso_audit_id_seq', 28, true);
SELECT pg_catalog.setval('public.sayso_copies_seq_seq', 1, true);
SELECT pg_catalog.setval('public.sayso_messages_seq_seq', 1, true);
SELECT pg_catalog.setval('public.sayso_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('public.sayso_requests_seq_seq', 13, true);
SELECT pg_catalog.setval('public.sayso_signals_id_seq', 1, false);
ALTER TABLE ONLY public.sayso_addresses
    ADD CONSTRAINT sayso_addresses_pkey PRIMARY KEY (channel, address);
ALTER TABLE ONLY public.sayso_admins
    ADD CONSTRAINT sayso_admins_pkey PRIMARY KEY (person_id);
ALTER TABLE ONLY public.sayso_approvers
    ADD CONSTRAINT sayso_approvers_pkey PRIMARY KEY (request_id, person_id, via);
ALTER TABLE ONLY public.sayso_audit
    ADD CONSTRAINT sayso_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_calls
    ADD CONSTRAINT sayso_calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_copies
    ADD CONSTRAINT sayso_copies_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.sayso_devices
    ADD CONSTRAINT sayso_devices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_invites
    ADD CONSTRAINT sayso_invites_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY public.sayso_keys
    ADD CONSTRAINT sayso_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_leases
    ADD CONSTRAINT sayso_leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.sayso_mailboxes
    ADD CONSTRAINT sayso_mailboxes_pkey PRIMARY KEY (agent);
ALTER TABLE ONLY public.sayso_members
    ADD CONSTRAINT sayso_members_pkey PRIMARY KEY (group_id, person_id);
ALTER TABLE ONLY public.sayso_messages
    ADD CONSTRAINT sayso_messages_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.sayso_muted
    ADD CONSTRAINT sayso_muted_pkey PRIMARY KEY (person_id, channel);
ALTER TABLE ONLY public.sayso_names
    ADD CONSTRAINT sayso_names_pkey PRIMARY KEY (folded);
ALTER TABLE ONLY public.sayso_notes
    ADD CONSTRAINT sayso_notes_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.sayso_outbox
    ADD CONSTRAINT sayso_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_passes
    ADD CONSTRAINT sayso_passes_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY public.sayso_requests
    ADD CONSTRAINT sayso_requests_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.sayso_senders
    ADD CONSTRAINT sayso_senders_pkey PRIMARY KEY (agent, sender);
ALTER TABLE ONLY public.sayso_signals
    ADD CONSTRAINT sayso_signals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_threads
    ADD CONSTRAINT sayso_threads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_version
    ADD CONSTRAINT sayso_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.sayso_watchers
    ADD CONSTRAINT sayso_watchers_pkey PRIMARY KEY (request_id, thread);
CREATE INDEX sayso_addresses_person ON public.sayso_addresses USING btree (person_id);
CREATE INDEX sayso_approvers_person ON public.sayso_approvers USING btree (person_id, open);
CREATE INDEX sayso_audit_request ON public.sayso_audit USING btree (request_id);
CREATE UNIQUE INDEX sayso_calls_key ON public.sayso_calls USING btree (agent, key);
CREATE INDEX sayso_calls_status ON public.sayso_calls USING btree (status, agent);
CREATE UNIQUE INDEX sayso_copies_id ON public.sayso_copies USING btree (id);
CREATE INDEX sayso_copies_ref ON public.sayso_copies USING btree (ref);
CREATE INDEX sayso_copies_request ON public.sayso_copies USING btree (request_id);
CREATE INDEX sayso_devices_person ON public.sayso_devices USING btree (person_id);
CREATE UNIQUE INDEX sayso_devices_token ON public.sayso_devices USING btree (token_hash);
CREATE UNIQUE INDEX sayso_keys_token ON public.sayso_keys USING btree (token_hash);
CREATE INDEX sayso_members_person ON public.sayso_members USING btree (person_id);
CREATE INDEX sayso_messages_due ON public.sayso_messages USING btree (recipient, status, seq);
CREATE UNIQUE INDEX sayso_messages_id ON public.sayso_messages USING btree (id);
CREATE UNIQUE INDEX sayso_messages_key ON public.sayso_messages USING btree (sender, key);
CREATE INDEX sayso_messages_lane ON public.sayso_messages USING btree (recipient, sender, status, seq);
CREATE INDEX sayso_messages_reply ON public.sayso_messages USING btree (reply_to);
CREATE UNIQUE INDEX sayso_messages_thread ON public.sayso_messages USING btree (thread, has_turn);
CREATE INDEX sayso_notes_expiry ON public.sayso_notes USING btree (expires_at);
CREATE INDEX sayso_outbox_due ON public.sayso_outbox USING btree (queue, due_at);
CREATE INDEX sayso_outbox_lane ON public.sayso_outbox USING btree (lane, due_at);
CREATE INDEX sayso_outbox_request ON public.sayso_outbox USING btree (request_id);
CREATE INDEX sayso_passes_person ON public.sayso_passes USING btree (person_id);
CREATE INDEX sayso_passes_request ON public.sayso_passes USING btree (request_id);
CREATE UNIQUE INDEX sayso_requests_id ON public.sayso_requests USING btree (id);
CREATE UNIQUE INDEX sayso_requests_key ON public.sayso_requests USING btree (agent, key);
CREATE INDEX sayso_requests_status ON public.sayso_requests USING btree (status, seq);
CREATE INDEX sayso_requests_thread ON public.sayso_requests USING btree (thread);
CREATE INDEX sayso_senders_request ON public.sayso_senders USING btree (request_id);
CREATE INDEX sayso_threads_due ON public.sayso_threads USING btree (agent, runner, due, updated_at);
CREATE TRIGGER sayso_audit_guard BEFORE DELETE OR UPDATE ON public.sayso_audit FOR EACH ROW EXECUTE FUNCTION public.sayso_audit_guard();
