SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.sayso_audit_guard() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN IF TG_OP = 'UPDATE' THEN IF EXISTS (SELECT 1 FROM sayso_audit AS latest, sayso_notes AS mark WHERE latest.id = (SELECT max(id) FROM sayso_audit) AND latest.event = 'person_erased' AND mark.key = 'erasing' AND mark.value = '"' || latest.person || '"' AND (NEW.person IS NOT DISTINCT FROM OLD.person OR NEW.person = latest.person) AND (NEW.data = OLD.data OR replace(NEW.data, latest.person, '') <> NEW.data) AND NEW.id IS NOT DISTINCT FROM OLD.id AND NEW.at IS NOT DISTINCT FROM OLD.at AND NEW.event IS NOT DISTINCT FROM OLD.event AND NEW.request_id IS NOT DISTINCT FROM OLD.request_id AND NEW.agent IS NOT DISTINCT FROM OLD.agent AND NEW.channel IS NOT DISTINCT FROM OLD.channel ) THEN RETURN NEW; END IF; ELSIF NOT (OLD.request_id IS NULL OR EXISTS (SELECT 1 FROM sayso_requests WHERE id = OLD.request_id)) THEN RETURN OLD; END IF; RAISE EXCEPTION 'the audit trail is append-only'; END $$;
CREATE FUNCTION public.sayso_count_open() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE own bigint;
BEGIN
    INSERT INTO sayso_open_counts (change) VALUES (TG_ARGV[0]::bigint) RETURNING id INTO own;
    IF mod(own, 1000) = 0 THEN
        WITH taken AS (
            DELETE FROM sayso_open_counts WHERE id = ANY (ARRAY(
                SELECT id FROM sayso_open_counts WHERE id BETWEEN own - 5000 AND own - 1
                FOR UPDATE SKIP LOCKED
            )) RETURNING change
        )
        UPDATE sayso_open_counts
        SET change = change + (SELECT coalesce(sum(change), 0) FROM taken) WHERE id = own;
    END IF;
    RETURN NULL;
END $$;
CREATE TABLE public.sayso_absences (
    person_id text NOT NULL,
    stand_in text NOT NULL,
    ends_at double precision NOT NULL
);
CREATE TABLE public.sayso_accounts (
    issuer text NOT NULL,
    subject text NOT NULL,
    person_id text NOT NULL
);
CREATE TABLE public.sayso_addresses (
    channel text NOT NULL,
    address text NOT NULL,
    person_id text NOT NULL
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
    removed boolean NOT NULL,
    decided_at double precision,
    risk text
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
    error text,
    open_since double precision
);
CREATE SEQUENCE public.sayso_copies_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_copies_seq_seq OWNED BY public.sayso_copies.seq;
CREATE TABLE public.sayso_decision_times (
    bound integer NOT NULL,
    part integer NOT NULL,
    decisions bigint NOT NULL,
    seconds double precision NOT NULL
);
CREATE TABLE public.sayso_devices (
    id text NOT NULL,
    token_hash text NOT NULL,
    person_id text NOT NULL,
    label text NOT NULL,
    created_at double precision NOT NULL,
    seen_at double precision NOT NULL,
    push text,
    push_hash text,
    issuer text,
    ends_at double precision
);
CREATE TABLE public.sayso_file_uses (
    agent text NOT NULL,
    sha256 text NOT NULL,
    request_id text NOT NULL,
    since double precision NOT NULL
);
CREATE TABLE public.sayso_files (
    agent text NOT NULL,
    sha256 text NOT NULL,
    size integer NOT NULL,
    media_type text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.sayso_grant_uses (
    request_id text NOT NULL,
    grant_id text NOT NULL,
    number integer NOT NULL
);
CREATE TABLE public.sayso_grants (
    seq bigint NOT NULL,
    id text NOT NULL,
    agent text NOT NULL,
    action text NOT NULL,
    person_id text NOT NULL,
    request_id text NOT NULL,
    given text NOT NULL,
    circumstances text NOT NULL,
    status text NOT NULL,
    used integer NOT NULL,
    spent text NOT NULL,
    expires_at double precision NOT NULL,
    revoked_by text,
    reason text
);
CREATE SEQUENCE public.sayso_grants_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_grants_seq_seq OWNED BY public.sayso_grants.seq;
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
    name text,
    is_guest boolean
);
CREATE TABLE public.sayso_notes (
    key text NOT NULL,
    value text,
    expires_at double precision
);
CREATE TABLE public.sayso_open_counts (
    id bigint NOT NULL,
    change bigint NOT NULL
);
CREATE SEQUENCE public.sayso_open_counts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.sayso_open_counts_id_seq OWNED BY public.sayso_open_counts.id;
CREATE TABLE public.sayso_outbox (
    id bigint NOT NULL,
    kind text NOT NULL,
    queue text NOT NULL,
    lane text NOT NULL,
    request_id text,
    payload text,
    due_at double precision,
    attempts integer NOT NULL,
    error text,
    agent text,
    deadline double precision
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
CREATE TABLE public.sayso_policies (
    version integer NOT NULL,
    digest text NOT NULL,
    applied_by text NOT NULL,
    applied_at double precision NOT NULL,
    rules text NOT NULL,
    text text NOT NULL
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
    decided_at double precision,
    state text,
    risk text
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
ALTER TABLE ONLY public.sayso_grants ALTER COLUMN seq SET DEFAULT nextval('public.sayso_grants_seq_seq'::regclass);
ALTER TABLE ONLY public.sayso_messages ALTER COLUMN seq SET DEFAULT nextval('public.sayso_messages_seq_seq'::regclass);
ALTER TABLE ONLY public.sayso_open_counts ALTER COLUMN id SET DEFAULT nextval('public.sayso_open_counts_id_seq'::regclass);
ALTER TABLE ONLY public.sayso_outbox ALTER COLUMN id SET DEFAULT nextval('public.sayso_outbox_id_seq'::regclass);
ALTER TABLE ONLY public.sayso_requests ALTER COLUMN seq SET DEFAULT nextval('public.sayso_requests_seq_seq'::regclass);
ALTER TABLE ONLY public.sayso_signals ALTER COLUMN id SET DEFAULT nextval('public.sayso_signals_id_seq'::regclass);
INSERT INTO public.sayso_addresses VALUES ('email', 'ben@example.com', 'ben');
INSERT INTO public.sayso_addresses VALUES ('telegram', '7000000001', 'cy');
INSERT INTO public.sayso_admins VALUES ('ana');
INSERT INTO public.sayso_approvers VALUES ('req_ujr2gdcttyvdmzbw', 'ana', '', 1, false, false, 1798722545.070335, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_u7e2uwcs2ogdkvgo', 'ana', '', 2, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_3f6lvrikbcolyv6q', 'ana', '', 3, false, false, 1798722545.146854, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_mzx7isc254h2vaio', 'ana', '', 4, false, false, 1798722545.177211, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_4tujvqgjt7sxtsrs', 'ana', '', 5, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_m3y2et4z6xpsmqst', 'ana', '', 7, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_go5sx3pnxyygw4xz', 'ana', '', 6, false, false, 1798722545.300719, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_bar6hybhboxqz3jo', 'ben', 'leads', 8, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_bar6hybhboxqz3jo', 'ana', 'leads', 8, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_fa6i52iughjxwxcd', 'ana', '', 9, false, false, 1798722545.403505, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_wn2fu2ekwtmw2pne', 'ana', '', 10, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_3vluh6pespiukeb3', 'ana', '', 12, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_lpovb5hzmpzw43b2', 'cy', '', 13, true, false, NULL, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_u3wsqiuhascmd5m7', 'ben', 'leads', 15, true, false, NULL, 'high');
INSERT INTO public.sayso_approvers VALUES ('req_fkfwku3jv6bolv36', 'ana', '', 16, false, false, 1798722549.429338, NULL);
INSERT INTO public.sayso_approvers VALUES ('req_tqp3tupe6jwg337r', 'ana', '', 17, false, false, 1798722549.446353, NULL);
INSERT INTO public.sayso_audit VALUES (1, 1798722544.89847, 'person_saved', NULL, NULL, 'ana', NULL, '{"name":"Ana Ruiz","groups":["leads"],"addresses":{},"admin":true,"joined":["leads"],"by":"operator"}');
INSERT INTO public.sayso_audit VALUES (2, 1798722544.918712, 'person_saved', NULL, NULL, 'ben', NULL, '{"groups":["leads"],"addresses":{"email":"ben@example.com"},"joined":["leads"],"by":"operator"}');
INSERT INTO public.sayso_audit VALUES (3, 1798722544.927673, 'person_saved', NULL, NULL, 'cy', NULL, '{"name":"Cy","groups":[],"addresses":{"telegram":"7000000001"},"by":"operator"}');
INSERT INTO public.sayso_audit VALUES (4, 1798722545.035998, 'requested', 'req_ujr2gdcttyvdmzbw', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (5, 1798722545.070335, 'approved', 'req_ujr2gdcttyvdmzbw', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (6, 1798722545.106813, 'requested', 'req_u7e2uwcs2ogdkvgo', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (7, 1798722545.138907, 'requested', 'req_3f6lvrikbcolyv6q', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (8, 1798722545.146854, 'approved', 'req_3f6lvrikbcolyv6q', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (9, 1798722545.169667, 'requested', 'req_mzx7isc254h2vaio', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (10, 1798722545.177211, 'rejected', 'req_mzx7isc254h2vaio', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (11, 1798722545.203889, 'requested', 'req_4tujvqgjt7sxtsrs', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (12, 1798722545.230436, 'requested', 'req_go5sx3pnxyygw4xz', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (13, 1798722545.238579, 'requested', 'req_m3y2et4z6xpsmqst', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (14, 1798722545.300719, 'approved', 'req_go5sx3pnxyygw4xz', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (15, 1798722545.342666, 'call_started', 'req_go5sx3pnxyygw4xz', 'shop', NULL, NULL, '{"action":"pay","args":{"payee":"acme","amount":10}}');
INSERT INTO public.sayso_audit VALUES (16, 1798722545.354951, 'call_done', 'req_go5sx3pnxyygw4xz', 'shop', NULL, NULL, '{"action":"pay"}');
INSERT INTO public.sayso_audit VALUES (17, 1798722545.387523, 'requested', 'req_bar6hybhboxqz3jo', 'shop', NULL, NULL, '{"approvers":["ana","ben"],"quorum":2,"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (18, 1798722545.393484, 'voted', 'req_bar6hybhboxqz3jo', 'shop', 'ana', 'api', '{"revision":1,"approvals":1}');
INSERT INTO public.sayso_audit VALUES (19, 1798722545.398971, 'requested', 'req_fa6i52iughjxwxcd', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (20, 1798722545.403505, 'answered', 'req_fa6i52iughjxwxcd', 'shop', 'ana', 'api', '{"revision":1,"value":"pro","comment":"It''s \"the\" one \u2705"}');
INSERT INTO public.sayso_audit VALUES (21, 1798722545.411794, 'requested', 'req_wn2fu2ekwtmw2pne', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (22, 1798722545.420317, 'auto_approved', 'req_blrcyjeadyx7qq33', 'shop', NULL, NULL, '{"option":"auto_approve","question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (23, 1798722545.435128, 'call_started', 'req_blrcyjeadyx7qq33', 'shop', NULL, NULL, '{"action":"ship","args":{"order":"A-17"}}');
INSERT INTO public.sayso_audit VALUES (24, 1798722545.440422, 'call_done', 'req_blrcyjeadyx7qq33', 'shop', NULL, NULL, '{"action":"ship"}');
INSERT INTO public.sayso_audit VALUES (25, 1798722545.446767, 'requested', 'req_3vluh6pespiukeb3', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (26, 1798722545.483239, 'requested', 'req_lpovb5hzmpzw43b2', 'shop', NULL, NULL, '{"approvers":["cy"],"quorum":1,"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false}}');
INSERT INTO public.sayso_audit VALUES (27, 1798722545.528784, 'delivered', 'req_lpovb5hzmpzw43b2', 'shop', 'cy', 'telegram', '{"revision":1,"address":"7000000001"}');
INSERT INTO public.sayso_audit VALUES (28, 1798722545.541991, 'person_invited', NULL, NULL, 'ana', NULL, '{"by":"operator"}');
INSERT INTO public.sayso_audit VALUES (29, 1798722545.588437, 'person_connected', NULL, NULL, 'ana', 'web', '{"device":"62f4emmovkor"}');
INSERT INTO public.sayso_audit VALUES (30, 1798722545.697699, 'person_invited', NULL, NULL, 'ben', NULL, '{"by":"operator"}');
INSERT INTO public.sayso_audit VALUES (31, 1798722546.831767, 'key_created', NULL, NULL, NULL, NULL, '{"key":"key_svfvtbcgsl","name":"ben","by":"operator","role":"approver"}');
INSERT INTO public.sayso_audit VALUES (32, 1798722548.762437, 'policy_applied', NULL, NULL, NULL, NULL, '{"version":1,"by":"operator","added":["large transfers"]}');
INSERT INTO public.sayso_audit VALUES (33, 1798722549.400142, 'requested', 'req_u3wsqiuhascmd5m7', 'shop', NULL, NULL, '{"approvers":["ben"],"quorum":1,"rule":"large transfers","policy_version":1,"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":900},"editable":[],"formats":{},"attachments":[{"name":"invoice.csv","size":22,"media_type":"application/octet-stream","sha256":"fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254"}],"risk":null,"standing":false},"requested_by":"ana"}');
INSERT INTO public.sayso_audit VALUES (34, 1798722549.41996, 'requested', 'req_fkfwku3jv6bolv36', 'shop', NULL, NULL, '{"approvers":["ana"],"quorum":1,"policy_version":1,"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":10},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true}}');
INSERT INTO public.sayso_audit VALUES (35, 1798722549.429338, 'approved', 'req_fkfwku3jv6bolv36', 'shop', 'ana', 'api', '{"revision":1}');
INSERT INTO public.sayso_audit VALUES (36, 1798722549.429338, 'standing_granted', 'req_fkfwku3jv6bolv36', 'shop', 'ana', 'api', '{"standing":"std_vllqdrqowh5han7q","sentence":"For 7 days, shop may run transfer without asking, any number of times, with Amount from 0 to 50 (at most 60 in total).","expires_at":"2027-01-07T13:09:09.429338+00:00"}');
INSERT INTO public.sayso_audit VALUES (37, 1798722549.446353, 'covered', 'req_tqp3tupe6jwg337r', 'shop', 'ana', 'standing', '{"standing":"std_vllqdrqowh5han7q","policy_version":1,"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":40},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true}}');
INSERT INTO public.sayso_calls VALUES ('req_m3y2et4z6xpsmqst', 'shop', 'step:5799ac2de299c08137fb05b0c52a11ab', 'pay', '"pay"', 'dbb90a2c088185aa05b67c7c85a8fb01', 'waiting', true, false, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, NULL, 1798722545.238579);
INSERT INTO public.sayso_calls VALUES ('req_go5sx3pnxyygw4xz', 'shop', 'step:9c10f90f75c084a8bc0a93093d3ed994', 'pay', '"pay"', '0971f51178a922f4f76d49f701b39da3', 'done', true, false, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, '{"result":null,"packed":["msgpack","x+wFlLxsYW5nY2hhaW5fY29yZS5tZXNzYWdlcy50b29sq1Rvb2xNZXNzYWdliadjb250ZW50r1BhaWQgMTAgdG8gYWNtZbFhZGRpdGlvbmFsX2t3YXJnc4CxcmVzcG9uc2VfbWV0YWRhdGGApHR5cGWkdG9vbKRuYW1lo3BheaJpZNknbGNfNWU3NmEwZmEtMjgyMS00YmQzLWE5MDYtYTRkYTgzODc0YzJlrHRvb2xfY2FsbF9pZKljYWxsLWFjbWWoYXJ0aWZhY3TApnN0YXR1c6dzdWNjZXNzs21vZGVsX3ZhbGlkYXRlX2pzb24="],"error":null}', 1798722545.354951);
INSERT INTO public.sayso_calls VALUES ('req_blrcyjeadyx7qq33', 'shop', 'ship-A-17', 'ship:dd64516ccfc8d90503bdd25185782d41@48be86f7bfa38658::', '"ship"', '9c3db19c1350cc4ceb6190da03522e95', 'done', true, false, NULL, NULL, '{"result":{"parcel":"P-A-17"},"packed":null,"error":null}', 1798722545.440422);
INSERT INTO public.sayso_calls VALUES ('req_3vluh6pespiukeb3', 'shop', NULL, 'archive:017bab45a15226072aa729987e3d7132@48be86f7bfa38658::', '"archive"', '82f94afd85cb995d65b81662f6e915dc', 'waiting', true, true, NULL, NULL, NULL, 1798722545.446767);
INSERT INTO public.sayso_copies VALUES (1, 'rwn37oqywaqb', 'req_lpovb5hzmpzw43b2', 1, 'request', 'telegram', 'telegram:123456', '7000000001', 'cy', 'sent', false, '7000000001:1', '{}', NULL, 1798722545.528784);
INSERT INTO public.sayso_copies VALUES (2, '6wltvpxbye6m', 'req_u7e2uwcs2ogdkvgo', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_copies VALUES (3, 'a5kvtz332baj', 'req_4tujvqgjt7sxtsrs', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_copies VALUES (4, 'dejozusptd5w', 'req_m3y2et4z6xpsmqst', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_copies VALUES (5, 'oyb63fa2qosi', 'req_bar6hybhboxqz3jo', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_copies VALUES (6, 'wdisaijbeplu', 'req_wn2fu2ekwtmw2pne', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_copies VALUES (7, '2tvqirpowi4t', 'req_3vluh6pespiukeb3', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_copies VALUES (8, 'gexddxhktvcl', 'req_fkfwku3jv6bolv36', 1, 'request', 'web', 'web', 'ana', 'ana', 'sent', false, NULL, '{}', NULL, NULL);
INSERT INTO public.sayso_decision_times VALUES (1, 12, 1, 0.03433680534362793);
INSERT INTO public.sayso_decision_times VALUES (1, 1, 1, 0.007946968078613281);
INSERT INTO public.sayso_decision_times VALUES (1, 3, 1, 0.007544040679931641);
INSERT INTO public.sayso_decision_times VALUES (1, 11, 1, 0.0702829360961914);
INSERT INTO public.sayso_decision_times VALUES (1, 0, 1, 0.004534006118774414);
INSERT INTO public.sayso_decision_times VALUES (1, 9, 1, 0.00937795639038086);
INSERT INTO public.sayso_devices VALUES ('62f4emmovkor', '10b01a82cef54853a639106b27b9ae1f42dcb139ad675ddac855ab0bb83a5cba', 'ana', 'Browser', 1798722545.588437, 1798722545.588437, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_file_uses VALUES ('shop', 'fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254', 'req_u3wsqiuhascmd5m7', 1798722549.400142);
INSERT INTO public.sayso_files VALUES ('shop', 'fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254', 22, 'application/octet-stream', '\x70617965652c616d6f756e740a5a6fc3ab2c3930300a');
INSERT INTO public.sayso_grant_uses VALUES ('req_tqp3tupe6jwg337r', 'std_vllqdrqowh5han7q', 1);
INSERT INTO public.sayso_grants VALUES (1, 'std_vllqdrqowh5han7q', 'shop', 'transfer', 'ana', 'req_fkfwku3jv6bolv36', '{"sentence":"For 7 days, shop may run transfer without asking, any number of times, with Amount from 0 to 50 (at most 60 in total).","terms":{"expires_in":604800.0,"uses":null,"any":[],"up_to":{"amount":"50"},"total":{"amount":"60"}},"args":{"amount":10},"created_at":"2026-12-31T13:09:09.429338+00:00"}', '{"function":null,"requested_by":null,"wording":"fa06852b8cdd06412f3fc305b45c4df8","setting":"bb5bb1b3a77487eecdeb0af136abad36"}', 'active', 1, '{"amount":"40"}', 1799327349.429338, NULL, NULL);
INSERT INTO public.sayso_invites VALUES ('73ec754d7bc16aae018f553bb61eaa6a3932794a0b97f2d44f98444cd8dcef53', 'telegram', 'ana', 1798808945.541991);
INSERT INTO public.sayso_invites VALUES ('9a53cd1d6678711340bdca3ec3823aab1b0741d1ef03a24bf31ba4d7f8ffa188', 'telegram', 'ben', 1798808945.697699);
INSERT INTO public.sayso_invites VALUES ('9f1db7c25bcd3ba62208c6c4518597ffeb7abee6306549af51d5e716f8983a76', 'web', 'ben', 1798808945.697699);
INSERT INTO public.sayso_keys VALUES ('key_svfvtbcgsl', 'ben', 'approver', 'c5ee03060fa3ad677dfaf1c212c2b7dd39f212706d080f993bd2250958163634', '[{"secret":"whsec_dZWDEvMQtSYv8DIoQuKdSsscw7k7W5+O2Yl5PmjXoIo=","until":null}]', 1798722546.831767, NULL);
INSERT INTO public.sayso_mailboxes VALUES ('billing', 'allowlist', '["shop"]', false, NULL, false);
INSERT INTO public.sayso_members VALUES ('leads', 'ana');
INSERT INTO public.sayso_members VALUES ('leads', 'ben');
INSERT INTO public.sayso_messages VALUES (1, 'msg_dbnwrfwdeymsepbv', 'shop', 'billing', 'mail', '65dc7f0a372e038b46918d38b9a5e874', 'message', '"Kettle"', '"Refund A-17,\nplease."', NULL, NULL, false, NULL, 0, 0, NULL, 'shop', 'queued', NULL, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, false, 1798722545.468765);
INSERT INTO public.sayso_names VALUES ('billing', 'billing', 'agent', NULL, false);
INSERT INTO public.sayso_names VALUES ('shop', 'shop', 'agent', NULL, false);
INSERT INTO public.sayso_names VALUES ('ana', 'ana', 'person', 'Ana Ruiz', false);
INSERT INTO public.sayso_names VALUES ('leads', 'leads', 'group', NULL, false);
INSERT INTO public.sayso_names VALUES ('ben', 'ben', 'person', NULL, false);
INSERT INTO public.sayso_names VALUES ('cy', 'cy', 'person', 'Cy', false);
INSERT INTO public.sayso_notes VALUES ('telegram:recent:latest:123456:7000000001', '{"ref":"7000000001:1","date":1798722545,"before":0}', NULL);
INSERT INTO public.sayso_notes VALUES ('inbox:mark', '"8a500c7c"', NULL);
INSERT INTO public.sayso_notes VALUES ('link-ended:89a87f41d8a081a50b798b73b4fb17627850e3a3294c3408e4934549a3f7277f', '"used"', 1806498545.588437);
INSERT INTO public.sayso_notes VALUES ('channels', '{"telegram":{"queue":"telegram:123456","room":null,"rooms":{},"seen_at":1798722544.859802}}', NULL);
INSERT INTO public.sayso_open_counts VALUES (1, 0);
INSERT INTO public.sayso_open_counts VALUES (2, 1);
INSERT INTO public.sayso_open_counts VALUES (3, -1);
INSERT INTO public.sayso_open_counts VALUES (4, 1);
INSERT INTO public.sayso_open_counts VALUES (5, 1);
INSERT INTO public.sayso_open_counts VALUES (6, -1);
INSERT INTO public.sayso_open_counts VALUES (7, 1);
INSERT INTO public.sayso_open_counts VALUES (8, -1);
INSERT INTO public.sayso_open_counts VALUES (9, 1);
INSERT INTO public.sayso_open_counts VALUES (10, 1);
INSERT INTO public.sayso_open_counts VALUES (11, 1);
INSERT INTO public.sayso_open_counts VALUES (12, -1);
INSERT INTO public.sayso_open_counts VALUES (13, 1);
INSERT INTO public.sayso_open_counts VALUES (14, 1);
INSERT INTO public.sayso_open_counts VALUES (15, -1);
INSERT INTO public.sayso_open_counts VALUES (16, 1);
INSERT INTO public.sayso_open_counts VALUES (17, 1);
INSERT INTO public.sayso_open_counts VALUES (18, -1);
INSERT INTO public.sayso_open_counts VALUES (19, 1);
INSERT INTO public.sayso_open_counts VALUES (20, 1);
INSERT INTO public.sayso_open_counts VALUES (21, 1);
INSERT INTO public.sayso_open_counts VALUES (22, 1);
INSERT INTO public.sayso_open_counts VALUES (23, -1);
INSERT INTO public.sayso_open_counts VALUES (24, 1);
INSERT INTO public.sayso_open_counts VALUES (25, -1);
INSERT INTO public.sayso_outbox VALUES (1, 'expire', 'timers', 'lane:timers', 'req_wn2fu2ekwtmw2pne', NULL, 1798726145.411794, 0, NULL, NULL, NULL);
INSERT INTO public.sayso_policies VALUES (1, '915a65d832499fd2d091e1c76d1dc0d1', 'operator', 1798722548.762437, '[{"name":"large transfers","then":"ask","action":["transfer"],"agent":["*"],"when":"args.amount > 500","reason":null,"to":[{"id":"leads","email":null,"name":null}],"quorum":null,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"standing":null,"risk":"high","stand_ins":null}]', '
[[rule]]
name = "large transfers"
action = "transfer"
when = "args.amount > 500"
then = "ask"
to = "leads"
risk = "high"
');
INSERT INTO public.sayso_requests VALUES (1, 'req_ujr2gdcttyvdmzbw', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-open tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_ujr2gdcttyvdmzbw","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_ujr2gdcttyvdmzbw","status":"approved","decided_at":"2026-12-31T13:09:05.070335+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}', 'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', NULL, 1798722545.035998, NULL, 1798722545.070335, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (2, 'req_u7e2uwcs2ogdkvgo', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-open?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_u7e2uwcs2ogdkvgo","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', NULL, 1798722545.106813, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (3, 'req_3f6lvrikbcolyv6q', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Is deploy-answered tested?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_3f6lvrikbcolyv6q","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_3f6lvrikbcolyv6q","status":"approved","decided_at":"2026-12-31T13:09:05.146854+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}', 'thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', NULL, 1798722545.138907, NULL, 1798722545.146854, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (4, 'req_mzx7isc254h2vaio', 'shop', NULL, NULL, '{"question":{"kind":"confirm","question":"Deploy deploy-answered?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_mzx7isc254h2vaio","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'rejected', 1, NULL, 1, '[]', '{"request_id":"req_mzx7isc254h2vaio","status":"rejected","decided_at":"2026-12-31T13:09:05.177211+00:00","value":null,"args":null,"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}', 'thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', NULL, 1798722545.169667, NULL, 1798722545.177211, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (5, 'req_4tujvqgjt7sxtsrs', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Refund Zo\u00eb?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"properties":{"order":{"title":"Order","type":"string"},"amount":{"exclusiveMinimum":0,"maximum":120,"title":"Amount","type":"integer"}},"required":["order","amount"],"title":"Refund","type":"object","$comment":"Python: Refund"},"action":"refund","args":{"order":"A-17","amount":120},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_4tujvqgjt7sxtsrs","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{"is_validated":true},"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466', NULL, 1798722545.203889, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (7, 'req_m3y2et4z6xpsmqst', 'shop', 'step:5799ac2de299c08137fb05b0c52a11ab', '55ec6ba2804f8b7337bc040db65f1890', '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"globex","amount":20},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_m3y2et4z6xpsmqst","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:5799ac2de299c08137fb05b0c52a11ab","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, 1798722545.238579, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (8, 'req_bar6hybhboxqz3jo', 'shop', 'quorum', '658dbe8776a46b17518c7a77aa725d51', '{"question":{"kind":"confirm","question":"Release?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_bar6hybhboxqz3jo","to":[{"id":"leads","email":null,"name":null}],"quorum":2,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"quorum","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'pending', 1, NULL, 2, '["ana"]', NULL, NULL, NULL, 1798722545.387523, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (6, 'req_go5sx3pnxyygw4xz', 'shop', 'step:9c10f90f75c084a8bc0a93093d3ed994', '681f2678ce3bed9efa199d5260b60bae', '{"question":{"kind":"review","question":"Pay?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"amount":{"title":"Amount","type":"integer"},"payee":{"title":"Payee","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"pay","args":{"payee":"acme","amount":10},"editable":["amount"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_go5sx3pnxyygw4xz","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"step:9c10f90f75c084a8bc0a93093d3ed994","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_go5sx3pnxyygw4xz","status":"approved","decided_at":"2026-12-31T13:09:05.300719+00:00","value":null,"args":{"payee":"acme","amount":10},"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}', 'thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', NULL, 1798722545.230436, NULL, 1798722545.300719, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (9, 'req_fa6i52iughjxwxcd', 'shop', 'decided', '62d6ee97eff5dcad69942be5c63bb444', '{"question":{"kind":"choice","question":"Which plan?","allow":["respond","reject"],"title":null,"details":null,"links":[],"options":["basic","pro"],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_fa6i52iughjxwxcd","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"decided","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'answered', 1, NULL, 1, '[]', '{"request_id":"req_fa6i52iughjxwxcd","status":"answered","decided_at":"2026-12-31T13:09:05.403505+00:00","value":"pro","args":null,"edited":false,"comment":"It''s \"the\" one \u2705","by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":null}', NULL, NULL, 1798722545.398971, NULL, 1798722545.403505, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (10, 'req_wn2fu2ekwtmw2pne', 'shop', 'expiring', '983101b4b17913f956e5b9e59240f015', '{"question":{"kind":"confirm","question":"Lunch?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_wn2fu2ekwtmw2pne","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":3600.0,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"expiring","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798722545.411794, 1798726145.411794, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (11, 'req_blrcyjeadyx7qq33', 'shop', 'ship-A-17', 'a07c165fc55b19eed40648b92927566c', '{"question":{"kind":"review","question":"Ship?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"order":{"title":"Order","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"ship","args":{"order":"A-17"},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_blrcyjeadyx7qq33","to":null,"quorum":1,"expires_in":604800,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"ship-A-17","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}', 'approved', 1, NULL, 1, '[]', '{"request_id":"req_blrcyjeadyx7qq33","status":"approved","decided_at":"2026-12-31T13:09:05.420317+00:00","value":null,"args":{"order":"A-17"},"edited":false,"comment":null,"by":["auto_approve"],"stand_ins":[],"channel":"auto_approve","rule":null,"standing":null,"granted":null}', NULL, NULL, 1798722545.420317, 1799327345.420317, 1798722545.420317, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (12, 'req_3vluh6pespiukeb3', 'shop', NULL, NULL, '{"question":{"kind":"review","question":"Archive?","allow":["approve","edit","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":{"additionalProperties":true,"properties":{"days":{"title":"Days","type":"integer"},"project":{"title":"Project","type":"string"}},"title":"Arguments","type":"object","$comment":"Python: Arguments"},"action":"archive","args":{"project":"apollo","days":30},"editable":["days"],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_3vluh6pespiukeb3","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":null,"requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{"given":{},"omitted":[]},"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798722545.446767, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (13, 'req_lpovb5hzmpzw43b2', 'shop', 'telegram', 'a36efccef849d381599e0a054b6601bb', '{"question":{"kind":"confirm","question":"Restock?","allow":["approve","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":null,"args":null,"editable":[],"formats":{},"attachments":[],"risk":null,"standing":false},"id":"req_lpovb5hzmpzw43b2","to":[{"id":"cy","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"telegram","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":null,"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798722545.483239, NULL, NULL, NULL, NULL);
INSERT INTO public.sayso_requests VALUES (15, 'req_u3wsqiuhascmd5m7', 'shop', 'routed', '162ce3c994e7ddae7760f45ada0d6a86', '{"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":900},"editable":[],"formats":{},"attachments":[{"name":"invoice.csv","size":22,"media_type":"application/octet-stream","sha256":"fbafe9fc02a0c826cbb3f1a639595e30f172dcd4219a53420d85c3a5f2bb0254"}],"risk":null,"standing":false},"id":"req_u3wsqiuhascmd5m7","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"routed","requested_by":"ana","metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}', 'pending', 1, NULL, 1, '[]', NULL, NULL, NULL, 1798722549.400142, NULL, NULL, '{"rule":"large transfers","policy_version":1,"requested_by":"ana","needs":[{"asked":[["ben","leads"]],"quorum":1,"escalate_to":[],"escalate_at":null,"rule":"large transfers","reason":null,"terms":"d3cc6b39910a7b502f0a25065a6becab","remind_every":null,"allows_stand_ins":false}],"risk":"high"}', 'high');
INSERT INTO public.sayso_requests VALUES (16, 'req_fkfwku3jv6bolv36', 'shop', 'granted', '8cdc7bdf02f0387f506bfc49ff1ef6de', '{"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":10},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true},"id":"req_fkfwku3jv6bolv36","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"granted","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_fkfwku3jv6bolv36","status":"approved","decided_at":"2026-12-31T13:09:09.429338+00:00","value":null,"args":{"amount":10},"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"api","rule":null,"standing":null,"granted":"std_vllqdrqowh5han7q"}', NULL, NULL, 1798722549.41996, NULL, 1798722549.429338, '{"policy_version":1,"standing":true}', NULL);
INSERT INTO public.sayso_requests VALUES (17, 'req_tqp3tupe6jwg337r', 'shop', 'covered', 'a76ad931a7564dcc0a7632ceef8125ed', '{"question":{"kind":"review","question":"Transfer?","allow":["approve","respond","reject"],"title":null,"details":null,"links":[],"options":[],"schema":null,"action":"transfer","args":{"amount":40},"editable":[],"formats":{},"attachments":[],"risk":null,"standing":true},"id":"req_tqp3tupe6jwg337r","to":[{"id":"ana","email":null,"name":null}],"quorum":1,"expires_in":null,"remind_every":null,"escalate_after":null,"escalate_to":null,"key":"covered","requested_by":null,"metadata":{},"require_reachable":false,"callback_url":null,"on_approved_url":null,"on_rejected_url":null,"on_expired_url":null,"checks_edits":false,"source":{},"identity":null,"hidden":[]}', 'approved', 1, NULL, 1, '["ana"]', '{"request_id":"req_tqp3tupe6jwg337r","status":"approved","decided_at":"2026-12-31T13:09:09.446353+00:00","value":null,"args":{"amount":40},"edited":false,"comment":null,"by":["ana"],"stand_ins":[],"channel":"standing","rule":null,"standing":"std_vllqdrqowh5han7q","granted":null}', NULL, NULL, 1798722549.446353, NULL, 1798722549.446353, '{"policy_version":1,"standing":true}', NULL);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:138211f871f9dcbad81149c7fe0d4ee1', 'shop', 'deploys', 'deploy-open', 'waiting', NULL, NULL, '{"version":2,"turn":"2c4oyuwxnykb2jtn","phase":"asked","input_digest":"d766b2d05a5ffeba8d81653f8f2027df","has_context":false,"ask":null,"attempts":0,"asked":{"igwmks5a6qysg2rp":{"request":"req_u7e2uwcs2ogdkvgo","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":["req_ujr2gdcttyvdmzbw"],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"e9b44ce8d9de807c1e150d3044887684:53a4db0f8cbf27f4eec40a89ec9804b2":{"node":["deploys"],"questions":["igwmks5a6qysg2rp"],"dialect":"confirm","asker":["deploys"],"task":"deploys:1824b8d4-764c-224f-7f47-406782faa419","tool_call":null,"question":"53a4db0f8cbf27f4eec40a89ec9804b2","call_ids":[],"follows":["req_ujr2gdcttyvdmzbw"],"is_in_turn":true,"ends_on":null}},"reviewed":{},"refusals":{"deploys":0},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-af59-68e7-8000-e80222dec6cf","config_at":"1f2051b5-af59-68e7-8000-e80222dec6cf","answered_at":"1f2051b5-af59-68e7-8000-e80222dec6cf","spent":["ce48636af131fd3a7fa5ca015a23f117:c7f6a1ef9aa9cefdd7beb1524ddea1d9"],"bindings":{"ce48636af131fd3a7fa5ca015a23f117":{"question":"c7f6a1ef9aa9cefdd7beb1524ddea1d9","requests":["req_ujr2gdcttyvdmzbw"],"task":"deploys:1824b8d4-764c-224f-7f47-406782faa419","tool_call":null,"is_refusal":false,"has_calls":false,"is_typed":false,"is_void":false,"asked_at":1798722545.035998,"follows":[],"is_in_turn":true}},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}', 1, false, 1798722545.106813);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:fcfbc6fb5a228e4af3db685c6579bf21', 'shop', 'deploys', 'deploy-answered', 'waiting', NULL, NULL, '{"version":2,"turn":"y7yv5m5wyo2qnk65","phase":"asked","input_digest":"9d057a85917e8acaf3661960c9793414","has_context":false,"ask":null,"attempts":0,"asked":{"f3eijwdch5rgwuj4":{"request":"req_mzx7isc254h2vaio","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":["req_3f6lvrikbcolyv6q"],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"de1a1d2cd6f3ae0d3244439e350d2476:7659f20d5b92374145450bad66c7c98a":{"node":["deploys"],"questions":["f3eijwdch5rgwuj4"],"dialect":"confirm","asker":["deploys"],"task":"deploys:8dcf3e4e-40e0-3081-ed00-1204f94df831","tool_call":null,"question":"7659f20d5b92374145450bad66c7c98a","call_ids":[],"follows":["req_3f6lvrikbcolyv6q"],"is_in_turn":true,"ends_on":null}},"reviewed":{},"refusals":{"deploys":0},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-b060-6308-8000-6e3cea3a7816","config_at":"1f2051b5-b060-6308-8000-6e3cea3a7816","answered_at":"1f2051b5-b060-6308-8000-6e3cea3a7816","spent":["991a7e98a8f60947167991b154dbfdc0:cb59bd32ec290a9c6a7b12650ae30081"],"bindings":{"991a7e98a8f60947167991b154dbfdc0":{"question":"cb59bd32ec290a9c6a7b12650ae30081","requests":["req_3f6lvrikbcolyv6q"],"task":"deploys:8dcf3e4e-40e0-3081-ed00-1204f94df831","tool_call":null,"is_refusal":false,"has_calls":false,"is_typed":false,"is_void":false,"asked_at":1798722545.138907,"follows":[],"is_in_turn":true}},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}', 2, true, 1798722545.169667);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:2610862a00528d9caf5d2ddc4c7dd466', 'shop', 'refunds', 'refund', 'waiting', NULL, NULL, '{"version":2,"turn":"2psdbkowknjbfq7e","phase":"asked","input_digest":"44136fa355b3678a1146ad16f7e8649e","has_context":false,"ask":null,"attempts":0,"asked":{"z5vjhy6ncdewrlzw":{"request":"req_4tujvqgjt7sxtsrs","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":[],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"6dbd8decadf7ff570c53816964f7a9de:9ee7df45074e5c266428a27958c42288":{"node":["refunds"],"questions":["z5vjhy6ncdewrlzw"],"dialect":"known","asker":["refunds"],"task":"refunds:9c179f57-b28e-1825-ae8a-55710e17a647","tool_call":null,"question":"df6f9b9340d5a631dada25af5f7696d6","call_ids":[],"follows":[],"is_in_turn":true,"ends_on":null}},"reviewed":{},"refusals":{},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-b0f3-6e89-8000-a0c6d378ba2e","config_at":"1f2051b5-b0f3-6e89-8000-a0c6d378ba2e","answered_at":null,"spent":[],"bindings":{},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}', 0, false, 1798722545.203889);
INSERT INTO public.sayso_threads VALUES ('thread:690848f6824adb47d2212cede03fca5b:31e239395ca45bec85d183e1bb72b27f', 'shop', 'payments', 'payments', 'waiting', NULL, NULL, '{"version":2,"turn":"ak6nc3eebuy3rufq","phase":"asked","input_digest":"2b0e7e1d601582d419b383cabbcf50f2","has_context":false,"ask":null,"attempts":0,"asked":{"ttbbaqajel2n46sl":{"request":"req_m3y2et4z6xpsmqst","fingerprint":"","changes":0,"sent":false,"refusal":null}},"answered":["req_go5sx3pnxyygw4xz"],"state":{"stage":"at_rest","config":{"values":{"metadata":{},"configurable":{}},"in_checkpoint":[],"withheld":[]},"graph":null,"pauses":{"bb3fc194256becd645397172cc013256:db2f99e0cd24dbf5d89f53997c1d06ad":{"node":["payments"],"questions":["ttbbaqajel2n46sl"],"dialect":null,"asker":null,"task":null,"tool_call":null,"question":null,"call_ids":[],"follows":null,"is_in_turn":false,"ends_on":null}},"reviewed":{},"refusals":{},"call_inputs":{},"unused_answers":0,"base":null,"checkpoint":"1f2051b5-b143-69ec-8000-62983047c6e8","config_at":"1f2051b5-b143-69ec-8000-62983047c6e8","answered_at":"1f2051b5-b143-69ec-8000-62983047c6e8","spent":["760f28b72d65c42f9404c32c506de182:5440202a576cf2eafdd67f0c655fd818"],"bindings":{},"changes":{},"unused_approvals":0,"approved_breakpoints":[],"held":{},"hold":null},"is_state_apart":false,"output":null,"output_type":null,"nameless_agent":null}', 1, false, 1798722545.379297);
INSERT INTO public.sayso_version VALUES ('0010');
SELECT pg_catalog.setval('public.sayso_audit_id_seq', 37, true);
SELECT pg_catalog.setval('public.sayso_copies_seq_seq', 8, true);
SELECT pg_catalog.setval('public.sayso_grants_seq_seq', 1, true);
SELECT pg_catalog.setval('public.sayso_messages_seq_seq', 1, true);
SELECT pg_catalog.setval('public.sayso_open_counts_id_seq', 25, true);
SELECT pg_catalog.setval('public.sayso_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('public.sayso_requests_seq_seq', 17, true);
SELECT pg_catalog.setval('public.sayso_signals_id_seq', 1, false);
ALTER TABLE ONLY public.sayso_absences
    ADD CONSTRAINT sayso_absences_pkey PRIMARY KEY (person_id);
ALTER TABLE ONLY public.sayso_accounts
    ADD CONSTRAINT sayso_accounts_pkey PRIMARY KEY (issuer, subject);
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
ALTER TABLE ONLY public.sayso_decision_times
    ADD CONSTRAINT sayso_decision_times_pkey PRIMARY KEY (bound, part);
ALTER TABLE ONLY public.sayso_devices
    ADD CONSTRAINT sayso_devices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_file_uses
    ADD CONSTRAINT sayso_file_uses_pkey PRIMARY KEY (agent, sha256, request_id);
ALTER TABLE ONLY public.sayso_files
    ADD CONSTRAINT sayso_files_pkey PRIMARY KEY (agent, sha256);
ALTER TABLE ONLY public.sayso_grant_uses
    ADD CONSTRAINT sayso_grant_uses_pkey PRIMARY KEY (request_id);
ALTER TABLE ONLY public.sayso_grants
    ADD CONSTRAINT sayso_grants_pkey PRIMARY KEY (seq);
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
ALTER TABLE ONLY public.sayso_open_counts
    ADD CONSTRAINT sayso_open_counts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_outbox
    ADD CONSTRAINT sayso_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sayso_passes
    ADD CONSTRAINT sayso_passes_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY public.sayso_policies
    ADD CONSTRAINT sayso_policies_pkey PRIMARY KEY (version);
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
CREATE UNIQUE INDEX sayso_accounts_person ON public.sayso_accounts USING btree (person_id, issuer);
CREATE INDEX sayso_addresses_person ON public.sayso_addresses USING btree (person_id);
CREATE INDEX sayso_approvers_history ON public.sayso_approvers USING btree (person_id, decided_at, seq);
CREATE INDEX sayso_approvers_person ON public.sayso_approvers USING btree (person_id, open, seq);
CREATE INDEX sayso_approvers_risk ON public.sayso_approvers USING btree (person_id, open, seq) WHERE (risk IS NOT NULL);
CREATE INDEX sayso_audit_request ON public.sayso_audit USING btree (request_id);
CREATE UNIQUE INDEX sayso_calls_key ON public.sayso_calls USING btree (agent, key);
CREATE INDEX sayso_calls_status ON public.sayso_calls USING btree (status, agent);
CREATE INDEX sayso_copies_failed ON public.sayso_copies USING btree (address) WHERE (status = 'failed'::text);
CREATE UNIQUE INDEX sayso_copies_id ON public.sayso_copies USING btree (id);
CREATE INDEX sayso_copies_open ON public.sayso_copies USING btree (address, open_since);
CREATE INDEX sayso_copies_ref ON public.sayso_copies USING btree (ref);
CREATE INDEX sayso_copies_request ON public.sayso_copies USING btree (request_id);
CREATE INDEX sayso_devices_person ON public.sayso_devices USING btree (person_id);
CREATE UNIQUE INDEX sayso_devices_token ON public.sayso_devices USING btree (token_hash);
CREATE INDEX sayso_file_uses_request ON public.sayso_file_uses USING btree (request_id, since);
CREATE INDEX sayso_grant_uses_grant ON public.sayso_grant_uses USING btree (grant_id, number);
CREATE INDEX sayso_grants_agent ON public.sayso_grants USING btree (agent, expires_at);
CREATE UNIQUE INDEX sayso_grants_id ON public.sayso_grants USING btree (id);
CREATE INDEX sayso_grants_person ON public.sayso_grants USING btree (person_id, seq);
CREATE INDEX sayso_grants_request ON public.sayso_grants USING btree (request_id);
CREATE UNIQUE INDEX sayso_keys_token ON public.sayso_keys USING btree (token_hash);
CREATE INDEX sayso_members_person ON public.sayso_members USING btree (person_id);
CREATE INDEX sayso_messages_due ON public.sayso_messages USING btree (recipient, status, seq);
CREATE UNIQUE INDEX sayso_messages_id ON public.sayso_messages USING btree (id);
CREATE UNIQUE INDEX sayso_messages_key ON public.sayso_messages USING btree (sender, key);
CREATE INDEX sayso_messages_lane ON public.sayso_messages USING btree (recipient, sender, status, seq);
CREATE INDEX sayso_messages_reply ON public.sayso_messages USING btree (reply_to);
CREATE UNIQUE INDEX sayso_messages_thread ON public.sayso_messages USING btree (thread, has_turn);
CREATE INDEX sayso_notes_expiry ON public.sayso_notes USING btree (expires_at);
CREATE INDEX sayso_outbox_dead ON public.sayso_outbox USING btree (id, due_at) WHERE (due_at IS NULL);
CREATE INDEX sayso_outbox_due ON public.sayso_outbox USING btree (queue, due_at);
CREATE INDEX sayso_outbox_lane ON public.sayso_outbox USING btree (lane, due_at);
CREATE INDEX sayso_outbox_request ON public.sayso_outbox USING btree (request_id);
CREATE INDEX sayso_outbox_retried ON public.sayso_outbox USING btree (due_at) WHERE (attempts > 0);
CREATE INDEX sayso_outbox_turn ON public.sayso_outbox USING btree (lane, agent, deadline, id);
CREATE INDEX sayso_passes_person ON public.sayso_passes USING btree (person_id);
CREATE INDEX sayso_passes_request ON public.sayso_passes USING btree (request_id);
CREATE INDEX sayso_requests_agent ON public.sayso_requests USING btree (status, agent, seq);
CREATE INDEX sayso_requests_deadline ON public.sayso_requests USING btree (status, expires_at);
CREATE INDEX sayso_requests_history ON public.sayso_requests USING btree (decided_at, seq);
CREATE UNIQUE INDEX sayso_requests_id ON public.sayso_requests USING btree (id);
CREATE UNIQUE INDEX sayso_requests_key ON public.sayso_requests USING btree (agent, key);
CREATE INDEX sayso_requests_risk ON public.sayso_requests USING btree (status, seq) WHERE (risk IS NOT NULL);
CREATE INDEX sayso_requests_status ON public.sayso_requests USING btree (status, seq);
CREATE INDEX sayso_requests_thread ON public.sayso_requests USING btree (thread) WHERE (thread IS NOT NULL);
CREATE INDEX sayso_senders_request ON public.sayso_senders USING btree (request_id);
CREATE INDEX sayso_threads_due ON public.sayso_threads USING btree (agent, runner, due, updated_at);
CREATE INDEX sayso_threads_status ON public.sayso_threads USING btree (status, id);
CREATE TRIGGER sayso_audit_guard BEFORE DELETE OR UPDATE ON public.sayso_audit FOR EACH ROW EXECUTE FUNCTION public.sayso_audit_guard();
CREATE TRIGGER sayso_requests_added AFTER INSERT ON public.sayso_requests FOR EACH ROW WHEN ((new.status = 'pending'::text)) EXECUTE FUNCTION public.sayso_count_open('1');
CREATE TRIGGER sayso_requests_deleted AFTER DELETE ON public.sayso_requests FOR EACH ROW WHEN ((old.status = 'pending'::text)) EXECUTE FUNCTION public.sayso_count_open('-1');
CREATE TRIGGER sayso_requests_ended AFTER UPDATE OF status ON public.sayso_requests FOR EACH ROW WHEN (((old.status = 'pending'::text) AND (new.status <> 'pending'::text))) EXECUTE FUNCTION public.sayso_count_open('-1');
CREATE TRIGGER sayso_requests_reopened AFTER UPDATE OF status ON public.sayso_requests FOR EACH ROW WHEN (((old.status <> 'pending'::text) AND (new.status = 'pending'::text))) EXECUTE FUNCTION public.sayso_count_open('1');
