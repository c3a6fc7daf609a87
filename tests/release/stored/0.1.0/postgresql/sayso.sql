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
    seq bigint NOT NULL,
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
INSERT INTO public.sayso_approvers VALUES ('req_5ilvqwba5tuwydtg', 'ana', '', 1, false, false);
INSERT INTO public.sayso_approvers VALUES ('req_h7wgnoi25on6646v', 'ana', '', 2, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_kvtwggsngafedg3u', 'ana', '', 3, false, false);
INSERT INTO public.sayso_approvers VALUES ('req_vhtx4xfseojsr37f', 'ana', '', 4, false, false);
INSERT INTO public.sayso_approvers VALUES ('req_gse5ymek6py63gh6', 'ana', '', 5, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_zntvdlrtmig4dkhd', 'ana', '', 6, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_tulngpcu3fm5rl2j', 'ana', '', 7, false, false);
INSERT INTO public.sayso_approvers VALUES ('req_dg6d543ebu3ythrm', 'ana', 'leads', 8, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_dg6d543ebu3ythrm', 'ben', 'leads', 8, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_otonhum64kp5pn2h', 'ana', '', 9, false, false);
INSERT INTO public.sayso_approvers VALUES ('req_ezv344cqqezcdnjp', 'ana', '', 10, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_4ma5sdtxtuj6xbvq', 'ana', '', 12, true, false);
INSERT INTO public.sayso_approvers VALUES ('req_buxsx5pzc3xx5edz', 'cy', '', 13, true, false);
INSERT INTO public.sayso_audit VALUES (1, 1798275142.649875, 'person_saved', NULL, NULL, 'ana', NULL, '{"groups":["leads"],"addresses":{},"admin":true}');
INSERT INTO public.sayso_audit VALUES (2, 1798275142.666424, 'person_saved', NULL, NULL, 'ben', NULL, '{"groups":["leads"],"addresses":{"email":"ben@example.com"}}');
INSERT INTO public.sayso_audit VALUES (3, 1798275142.675797, 'person_saved', NULL, NULL, 'cy', NULL, '{"groups":[],"addresses":{"telegram":"7000000001"}}');
INSERT INTO public.sayso_audit VALUES (4, 1798275142.800117, 'requested', 'req_5ilvqwba5tuwydtg', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (5, 1798275142.837293, 'approved', 'req_5ilvqwba5tuwydtg', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (6, 1798275142.874877, 'requested', 'req_h7wgnoi25on6646v', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (7, 1798275142.907354, 'requested', 'req_kvtwggsngafedg3u', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (8, 1798275142.926315, 'approved', 'req_kvtwggsngafedg3u', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (9, 1798275142.948244, 'requested', 'req_vhtx4xfseojsr37f', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (10, 1798275142.962674, 'rejected', 'req_vhtx4xfseojsr37f', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (11, 1798275142.993462, 'requested', 'req_gse5ymek6py63gh6', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (12, 1798275143.027335, 'requested', 'req_zntvdlrtmig4dkhd', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (13, 1798275143.027344, 'requested', 'req_tulngpcu3fm5rl2j', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (14, 1798275143.072415, 'approved', 'req_tulngpcu3fm5rl2j', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (15, 1798275143.123635, 'call_started', 'req_tulngpcu3fm5rl2j', 'shop', NULL, NULL, '{"action":"pay","args":{"payee":"acme","amount":10}}');
INSERT INTO public.sayso_audit VALUES (16, 1798275143.133239, 'call_done', 'req_tulngpcu3fm5rl2j', 'shop', NULL, NULL, '{"action":"pay"}');
INSERT INTO public.sayso_audit VALUES (17, 1798275143.158041, 'requested', 'req_dg6d543ebu3ythrm', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana","ben"],"quorum":2}');
INSERT INTO public.sayso_audit VALUES (18, 1798275143.169389, 'voted', 'req_dg6d543ebu3ythrm', 'shop', 'ana', 'api', '{"approvals":1,"revision":1}');
INSERT INTO public.sayso_audit VALUES (19, 1798275143.174795, 'requested', 'req_otonhum64kp5pn2h', 'shop', NULL, NULL, '{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (20, 1798275143.182982, 'answered', 'req_otonhum64kp5pn2h', 'shop', 'ana', 'api', '{"value":"pro","comment":"It''s \"the\" one \u2705","revision":1}');
INSERT INTO public.sayso_audit VALUES (21, 1798275143.1921, 'requested', 'req_ezv344cqqezcdnjp', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (22, 1798275143.204259, 'auto_approved', 'req_y4z6gakniewoatrp', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]}}');
INSERT INTO public.sayso_audit VALUES (23, 1798275143.225171, 'call_started', 'req_y4z6gakniewoatrp', 'shop', NULL, NULL, '{"action":"ship","args":{"order":"A-17"}}');
INSERT INTO public.sayso_audit VALUES (24, 1798275143.232304, 'call_done', 'req_y4z6gakniewoatrp', 'shop', NULL, NULL, '{"action":"ship"}');
INSERT INTO public.sayso_audit VALUES (25, 1798275143.243895, 'requested', 'req_4ma5sdtxtuj6xbvq', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"approvers":["ana"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (26, 1798275143.288528, 'requested', 'req_buxsx5pzc3xx5edz', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"approvers":["cy"],"quorum":1}');
INSERT INTO public.sayso_audit VALUES (27, 1798275143.335531, 'delivered', 'req_buxsx5pzc3xx5edz', 'shop', 'cy', 'telegram', '{"revision":1,"address":"7000000001"}');
INSERT INTO public.sayso_audit VALUES (28, 1798275143.338861, 'key_created', NULL, NULL, NULL, NULL, '{"key":"key_45nt4pylwa","name":"ben","role":"approver"}');
INSERT INTO public.sayso_calls VALUES ('req_zntvdlrtmig4dkhd', 'shop', 'step:9858e339bea939ed8c1bada69d0775f0', 'pay', '"pay"', 'dbb90a2c088185aa05b67c7c85a8fb01', 'waiting', true, false, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, NULL, 1798275143.027335);
INSERT INTO public.sayso_calls VALUES ('req_tulngpcu3fm5rl2j', 'shop', 'step:6ae2acdf1d3c58804f8a6b93c76f74b5', 'pay', '"pay"', '0971f51178a922f4f76d49f701b39da3', 'done', true, false, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, '{"result":null,"packed":["msgpack","x+wFlLxsYW5nY2hhaW5fY29yZS5tZXNzYWdlcy50b29sq1Rvb2xNZXNzYWdliadjb250ZW50r1BhaWQgMTAgdG8gYWNtZbFhZGRpdGlvbmFsX2t3YXJnc4CxcmVzcG9uc2VfbWV0YWRhdGGApHR5cGWkdG9vbKRuYW1lo3BheaJpZNknbGNfN2Q5NDc4ZjAtOGJhZi00MzM0LTkyZTctZjI1NmMyY2MxY2QzrHRvb2xfY2FsbF9pZKljYWxsLWFjbWWoYXJ0aWZhY3TApnN0YXR1c6dzdWNjZXNzs21vZGVsX3ZhbGlkYXRlX2pzb24="],"error":null}', 1798275143.133239);
INSERT INTO public.sayso_calls VALUES ('req_y4z6gakniewoatrp', 'shop', 'ship-A-17', 'ship:dd64516ccfc8d90503bdd25185782d41', '"ship"', '9c3db19c1350cc4ceb6190da03522e95', 'done', true, false, NULL, NULL, '{"result":{"parcel":"P-A-17"},"packed":null,"error":null}', 1798275143.232304);
INSERT INTO public.sayso_calls VALUES ('req_4ma5sdtxtuj6xbvq', 'shop', NULL, 'archive:017bab45a15226072aa729987e3d7132', '"archive"', '82f94afd85cb995d65b81662f6e915dc', 'waiting', true, true, NULL, NULL, NULL, 1798275143.243895);
INSERT INTO public.sayso_copies VALUES (1, 'mmbwzfsqmeds', 'req_buxsx5pzc3xx5edz', 1, 'request', 'telegram', 'telegram:123456', '7000000001', 'cy', 'sent', false, '7000000001:1', '{}', NULL);
INSERT INTO public.sayso_keys VALUES ('key_45nt4pylwa', 'ben', 'approver', '9a75e6942a31269ecb6ead9f1d2bf256ded7467c322eb18466507d598cbcb141', '[{"secret":"whsec_CErdmaSNzMGWIIJYO0Cx/l4xbbR0Wcvp9q1VmIxWUXA=","until":null}]', 1798275143.338861, NULL);
INSERT INTO public.sayso_mailboxes VALUES ('billing', 'allowlist', '["shop"]', false, NULL, false);
INSERT INTO public.sayso_members VALUES ('leads', 'ana');
INSERT INTO public.sayso_members VALUES ('leads', 'ben');
INSERT INTO public.sayso_messages VALUES (1, 'msg_ulwswtgfeaivxkc2', 'shop', 'billing', 'mail', '65dc7f0a372e038b46918d38b9a5e874', 'message', '"Kettle"', '"Refund A-17,\nplease."', NULL, NULL, false, NULL, 0, 0, NULL, 'shop', 'queued', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, false, 1798275143.272838);
INSERT INTO public.sayso_names VALUES ('billing', 'billing', 'agent', NULL);
INSERT INTO public.sayso_names VALUES ('shop', 'shop', 'agent', NULL);
INSERT INTO public.sayso_names VALUES ('ana', 'ana', 'person', 'Ana Ruiz');
INSERT INTO public.sayso_names VALUES ('leads', 'leads', 'group', NULL);
INSERT INTO public.sayso_names VALUES ('ben', 'ben', 'person', NULL);
INSERT INTO public.sayso_names VALUES ('cy', 'cy', 'person', 'Cy');
INSERT INTO public.sayso_notes VALUES ('channels', '{"telegram":{"queue":"telegram:123456","room":null}}', NULL);
INSERT INTO public.sayso_outbox VALUES (1, 'expire', 'timers', 'lane:timers', 'req_ezv344cqqezcdnjp', NULL, 1798278743.1921, 0, NULL);
INSERT INTO public.sayso_requests VALUES (1, 'req_5ilvqwba5tuwydtg', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_5ilvqwba5tuwydtg","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_5ilvqwba5tuwydtg","status":"approved","decided_at":"2026-12-26T08:52:22.837293+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', NULL, 1798275142.800117, NULL, 1798275142.837293);
INSERT INTO public.sayso_requests VALUES (2, 'req_h7wgnoi25on6646v', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_h7wgnoi25on6646v","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', NULL, 1798275142.874877, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (3, 'req_kvtwggsngafedg3u', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_kvtwggsngafedg3u","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_kvtwggsngafedg3u","status":"approved","decided_at":"2026-12-26T08:52:22.926315+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', NULL, 1798275142.907354, NULL, 1798275142.926315);
INSERT INTO public.sayso_requests VALUES (4, 'req_vhtx4xfseojsr37f', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_vhtx4xfseojsr37f","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'rejected', 1, NULL, 1, '[]', '{"request_id":"req_vhtx4xfseojsr37f","status":"rejected","decided_at":"2026-12-26T08:52:22.962674+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', NULL, 1798275142.948244, NULL, 1798275142.962674);
INSERT INTO public.sayso_requests VALUES (5, 'req_gse5ymek6py63gh6', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"]},"id":"req_gse5ymek6py63gh6","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466', NULL, 1798275142.993462, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (6, 'req_zntvdlrtmig4dkhd', 'shop', 'step:9858e339bea939ed8c1bada69d0775f0', '55ec6ba2804f8b7337bc040db65f1890', '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"]},"id":"req_zntvdlrtmig4dkhd","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:9858e339bea939ed8c1bada69d0775f0","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, 1798275143.027335, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (7, 'req_tulngpcu3fm5rl2j', 'shop', 'step:6ae2acdf1d3c58804f8a6b93c76f74b5', '681f2678ce3bed9efa199d5260b60bae', '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"]},"id":"req_tulngpcu3fm5rl2j","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:6ae2acdf1d3c58804f8a6b93c76f74b5","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_tulngpcu3fm5rl2j","status":"approved","decided_at":"2026-12-26T08:52:23.072415+00:00","value":null,"args":{"payee":"acme","amount":10},"edited":false,"comment":null,"by":["ana"],"channel":"api"}', 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, 1798275143.027344, NULL, 1798275143.072415);
INSERT INTO public.sayso_requests VALUES (8, 'req_dg6d543ebu3ythrm', 'shop', 'quorum', '658dbe8776a46b17518c7a77aa725d51', '{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_dg6d543ebu3ythrm","to":[{"id":"leads","email":null,"name":null}],"quorum":2,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"quorum","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 2, '["ana"]', NULL, NULL, NULL, 1798275143.158041, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (9, 'req_otonhum64kp5pn2h', 'shop', 'decided', '62d6ee97eff5dcad69942be5c63bb444', '{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_otonhum64kp5pn2h","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"decided","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'answered', 1, NULL, 1, '[]', '{"request_id":"req_otonhum64kp5pn2h","status":"answered","decided_at":"2026-12-26T08:52:23.182982+00:00","value":"pro","args":null,"edited":false,"comment":"It''s \"the\" one \u2705","by":["ana"],"channel":"api"}', NULL, NULL, 1798275143.174795, NULL, 1798275143.182982);
INSERT INTO public.sayso_requests VALUES (10, 'req_ezv344cqqezcdnjp', 'shop', 'expiring', '983101b4b17913f956e5b9e59240f015', '{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_ezv344cqqezcdnjp","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":3600.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"expiring","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798275143.1921, 1798278743.1921, NULL);
INSERT INTO public.sayso_requests VALUES (11, 'req_y4z6gakniewoatrp', 'shop', 'ship-A-17', 'a07c165fc55b19eed40648b92927566c', '{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[]},"id":"req_y4z6gakniewoatrp","to":null,"quorum":1,"expires_in":604800.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"ship-A-17","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'approved', 1, NULL, 1, '[]', '{"request_id":"req_y4z6gakniewoatrp","status":"approved","decided_at":"2026-12-26T08:52:23.204259+00:00","value":null,"args":{"order":"A-17"},"edited":false,"comment":null,"by":["auto_approve"],"channel":"auto_approve"}', NULL, NULL, 1798275143.204259, 1798879943.204259, 1798275143.204259);
INSERT INTO public.sayso_requests VALUES (12, 'req_4ma5sdtxtuj6xbvq', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"]},"id":"req_4ma5sdtxtuj6xbvq","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798275143.243895, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (13, 'req_buxsx5pzc3xx5edz', 'shop', 'telegram', 'a36efccef849d381599e0a054b6601bb', '{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[]},"id":"req_buxsx5pzc3xx5edz","to":[{"id":"cy","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"telegram","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798275143.288528, NULL, NULL);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', 'shop', 'deploys', 'deploy-open', 'waiting', NULL, NULL, '{"version":1,"turn":"wy4hv2av5xvbq4cw","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"d766b2d05a5ffeba8d81653f8f2027df","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-a72a-69ad-8000-dac3c81b0b5a","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-a72a-69ad-8000-dac3c81b0b5a","unused_approvals":0,"has_paused":true,"pauses":{"ab40016b780de86c7ac6d333658e80b0:53a4db0f8cbf27f4eec40a89ec9804b2":{"requests":["req_h7wgnoi25on6646v"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["2ff2c617960fd0d3a2e9e18e34f92d18:c7f6a1ef9aa9cefdd7beb1524ddea1d9"],"approved_breakpoints":[],"hold":null,"answered_at":"1f20109a-a72a-69ad-8000-dac3c81b0b5a","rewind":false}', 1, false, 1798275142.874877);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', 'shop', 'deploys', 'deploy-answered', 'waiting', NULL, NULL, '{"version":1,"turn":"ts2zwj7qtrssgkog","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"9d057a85917e8acaf3661960c9793414","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-a838-60fb-8000-c5692e40717b","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-a838-60fb-8000-c5692e40717b","unused_approvals":0,"has_paused":true,"pauses":{"1605a0d22890f20e4902ab8650bc451e:7659f20d5b92374145450bad66c7c98a":{"requests":["req_vhtx4xfseojsr37f"],"node":["deploys"],"dialect":"confirm","sent":false,"refusal":null}},"spent":["5317e3931774c8b4b9867a62234b8e02:cb59bd32ec290a9c6a7b12650ae30081"],"approved_breakpoints":[],"hold":null,"answered_at":"1f20109a-a838-60fb-8000-c5692e40717b","rewind":false}', 2, true, 1798275142.948244);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466', 'shop', 'refunds', 'refund', 'waiting', NULL, NULL, '{"version":1,"turn":"dcshjhu3df7gaewe","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"44136fa355b3678a1146ad16f7e8649e","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-a8fc-6b2f-8000-28755caba0e7","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-a8fc-6b2f-8000-28755caba0e7","unused_approvals":0,"has_paused":true,"pauses":{"dcd7f802543824994b78bb04d4d7fa4d:9ee7df45074e5c266428a27958c42288":{"requests":["req_gse5ymek6py63gh6"],"node":["refunds"],"dialect":"known","sent":false,"refusal":null}},"spent":[],"approved_breakpoints":[],"hold":null,"answered_at":null,"rewind":false}', 0, false, 1798275142.993462);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', 'shop', 'payments', 'payments', 'waiting', NULL, NULL, '{"version":1,"turn":"ngqupuysvjqjpw27","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[],"has_context":false},"input_digest":"2b0e7e1d601582d419b383cabbcf50f2","base":null,"ask":null,"has_started":true,"checkpoint":"1f20109a-a956-67a9-8000-1a8e45ef7925","is_dirty":false,"attempts":0,"is_lost":false,"is_tangled":false,"config_at":"1f20109a-a956-67a9-8000-1a8e45ef7925","unused_approvals":0,"has_paused":true,"pauses":{"fec1c4fd3fbb290dfb8a8835a2ad8016:25c9622d14a57ce378c4dcc8731331f4":{"requests":["req_zntvdlrtmig4dkhd"],"node":["payments"],"dialect":null,"sent":false,"refusal":null}},"spent":["5216516ba6116809ad8b154b85b6f3fd:eaa4f2a5555bcffb8a23620524f41930"],"approved_breakpoints":[],"hold":null,"answered_at":"1f20109a-a956-67a9-8000-1a8e45ef7925","rewind":false}', 1, false, 1798275143.14673);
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
CREATE INDEX sayso_approvers_person ON public.sayso_approvers USING btree (person_id, open, seq);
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
CREATE INDEX sayso_requests_deadline ON public.sayso_requests USING btree (status, expires_at);
CREATE UNIQUE INDEX sayso_requests_id ON public.sayso_requests USING btree (id);
CREATE UNIQUE INDEX sayso_requests_key ON public.sayso_requests USING btree (agent, key);
CREATE INDEX sayso_requests_status ON public.sayso_requests USING btree (status, seq);
CREATE INDEX sayso_requests_thread ON public.sayso_requests USING btree (thread);
CREATE INDEX sayso_senders_request ON public.sayso_senders USING btree (request_id);
CREATE INDEX sayso_threads_due ON public.sayso_threads USING btree (agent, runner, due, updated_at);
CREATE TRIGGER sayso_audit_guard BEFORE DELETE OR UPDATE ON public.sayso_audit FOR EACH ROW EXECUTE FUNCTION public.sayso_audit_guard();
