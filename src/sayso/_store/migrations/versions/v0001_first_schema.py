"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# An event may go only with its request, when that is pruned.
_KEPT = "OLD.request_id IS NULL OR EXISTS (SELECT 1 FROM sayso_requests WHERE id = OLD.request_id)"
_REFUSAL = "'the audit trail is append-only'"


def upgrade() -> None:
    op.create_table(
        "sayso_names",
        sa.Column("folded", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
    )
    op.create_table(
        "sayso_members",
        sa.Column("group_id", sa.Text, primary_key=True),
        sa.Column("person_id", sa.Text, primary_key=True),
        sa.Index("sayso_members_person", "person_id"),
    )
    op.create_table(
        "sayso_addresses",
        sa.Column("channel", sa.Text, primary_key=True),
        sa.Column("address", sa.Text, primary_key=True),
        sa.Column("person_id", sa.Text, nullable=False),
        sa.Column("proposed_by", sa.Text),
        sa.Index("sayso_addresses_person", "person_id"),
    )
    op.create_table(
        "sayso_invites",
        sa.Column("token_hash", sa.Text, primary_key=True),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("person_id", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "sayso_devices",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("token_hash", sa.Text, nullable=False),
        sa.Column("person_id", sa.Text, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("push", sa.Text),
        sa.Column("push_hash", sa.Text),
        sa.Index("sayso_devices_token", "token_hash", unique=True),
        sa.Index("sayso_devices_person", "person_id"),
    )
    op.create_table(
        "sayso_passes",
        sa.Column("token_hash", sa.Text, primary_key=True),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("person_id", sa.Text, nullable=False),
        sa.Index("sayso_passes_request", "request_id"),
        sa.Index("sayso_passes_person", "person_id"),
    )
    op.create_table(
        "sayso_admins",
        sa.Column("person_id", sa.Text, primary_key=True),
    )
    op.create_table(
        "sayso_muted",
        sa.Column("person_id", sa.Text, primary_key=True),
        sa.Column("channel", sa.Text, primary_key=True),
    )
    op.create_table(
        "sayso_requests",
        sa.Column("seq", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("fingerprint", sa.Text),
        sa.Column("submission", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("args", sa.Text),
        sa.Column("quorum", sa.Integer, nullable=False),
        sa.Column("approved_by", sa.Text, nullable=False),
        sa.Column("decision", sa.Text),
        sa.Column("thread", sa.Text),
        sa.Column("signer", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires_at", sa.Double),
        sa.Column("decided_at", sa.Double),
        sa.Index("sayso_requests_id", "id", unique=True),
        sa.Index("sayso_requests_key", "agent", "key", unique=True),
        sa.Index("sayso_requests_status", "status", "seq"),
        sa.Index("sayso_requests_deadline", "status", "expires_at"),
        sa.Index("sayso_requests_thread", "thread"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sayso_approvers",
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("person_id", sa.Text, primary_key=True),
        sa.Column("via", sa.Text, primary_key=True),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("open", sa.Boolean, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.Index("sayso_approvers_person", "person_id", "open", "seq"),
    )
    op.create_table(
        "sayso_copies",
        sa.Column("seq", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("person_id", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("retired", sa.Boolean, nullable=False),
        sa.Column("ref", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.Index("sayso_copies_id", "id", unique=True),
        sa.Index("sayso_copies_ref", "ref"),
        sa.Index("sayso_copies_request", "request_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sayso_outbox",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text),
        sa.Column("payload", sa.Text),
        sa.Column("due_at", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Index("sayso_outbox_due", "queue", "due_at"),
        sa.Index("sayso_outbox_lane", "lane", "due_at"),
        sa.Index("sayso_outbox_request", "request_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sayso_leases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    op.create_table(
        "sayso_notes",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text),
        sa.Column("expires_at", sa.Double),
        sa.Index("sayso_notes_expiry", "expires_at"),
    )
    op.create_table(
        "sayso_threads",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("runner", sa.Text, nullable=False),
        sa.Column("thread_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("standing_order", sa.Text),
        sa.Column("progress", sa.Text, nullable=False),
        sa.Column("wakes", sa.Integer, nullable=False),
        sa.Column("due", sa.Boolean, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Index("sayso_threads_due", "agent", "runner", "due", "updated_at"),
    )
    op.create_table(
        "sayso_watchers",
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("thread", sa.Text, primary_key=True),
    )
    op.create_table(
        "sayso_calls",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("function", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("is_asked", sa.Boolean, nullable=False),
        sa.Column("is_deferred", sa.Boolean, nullable=False),
        sa.Column("thread", sa.Text),
        sa.Column("attempt", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Index("sayso_calls_key", "agent", "key", unique=True),
        sa.Index("sayso_calls_status", "status", "agent"),
    )
    op.create_table(
        "sayso_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("token_hash", sa.Text, nullable=False),
        sa.Column("webhook_secrets", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
        sa.Index("sayso_keys_token", "token_hash", unique=True),
    )
    op.create_table(
        "sayso_messages",
        sa.Column("seq", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("sender", sa.Text, nullable=False),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("fingerprint", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("reply_to", sa.Text),
        sa.Column("request_id", sa.Text),
        sa.Column("from_person", sa.Boolean, nullable=False),
        sa.Column("origin", sa.Text),
        sa.Column("hops", sa.Integer, nullable=False),
        sa.Column("chapter", sa.Integer, nullable=False),
        sa.Column("sent_from", sa.Text),
        sa.Column("started_by", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reader", sa.Text),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("replays", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("thread", sa.Text),
        sa.Column("thread_id", sa.Text),
        sa.Column("has_turn", sa.Boolean),
        sa.Column("answers_to", sa.Text),
        sa.Column("has_told", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Index("sayso_messages_id", "id", unique=True),
        sa.Index("sayso_messages_key", "sender", "key", unique=True),
        sa.Index("sayso_messages_due", "recipient", "status", "seq"),
        sa.Index("sayso_messages_lane", "recipient", "sender", "status", "seq"),
        sa.Index("sayso_messages_reply", "reply_to"),
        sa.Index("sayso_messages_thread", "thread", "has_turn", unique=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sayso_mailboxes",
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("policy", sa.Text, nullable=False),
        sa.Column("allowed", sa.Text, nullable=False),
        sa.Column("has_conversation", sa.Boolean, nullable=False),
        sa.Column("chats_since", sa.Double),
        sa.Column("is_mirrored", sa.Boolean, nullable=False),
    )
    op.create_table(
        "sayso_senders",
        sa.Column("agent", sa.Text, primary_key=True),
        sa.Column("sender", sa.Text, primary_key=True),
        sa.Column("is_granted", sa.Boolean, nullable=False),
        sa.Column("muted_until", sa.Double),
        sa.Column("request_id", sa.Text),
        sa.Column("chapter", sa.Integer, nullable=False),
        sa.Index("sayso_senders_request", "request_id"),
    )
    op.create_table(
        "sayso_audit",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text),
        sa.Column("agent", sa.Text),
        sa.Column("person", sa.Text),
        sa.Column("channel", sa.Text),
        sa.Column("data", sa.Text, nullable=False),
        sa.Index("sayso_audit_request", "request_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sayso_signals",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("topics", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    if op.get_bind().dialect.name == "sqlite":
        _guard_audit_on_sqlite()
    else:
        _guard_audit_on_postgresql()


def _guard_audit_on_sqlite() -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
    op.execute(f"CREATE TRIGGER sayso_audit_update BEFORE UPDATE ON sayso_audit {refuse}")
    op.execute(
        f"CREATE TRIGGER sayso_audit_delete BEFORE DELETE ON sayso_audit WHEN {_KEPT} {refuse}"
    )


def _guard_audit_on_postgresql() -> None:
    op.execute(
        "CREATE FUNCTION sayso_audit_guard() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF TG_OP = 'UPDATE' OR {_KEPT} THEN RAISE EXCEPTION {_REFUSAL}; END IF; "
        "RETURN OLD; END $$"
    )
    op.execute(
        "CREATE TRIGGER sayso_audit_guard BEFORE UPDATE OR DELETE ON sayso_audit "
        "FOR EACH ROW EXECUTE FUNCTION sayso_audit_guard()"
    )
