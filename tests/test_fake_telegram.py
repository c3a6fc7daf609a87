import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from sayso.testing._telegram import FakeTelegram

TOO_OLD = "Bad Request: query is too old and response timeout expired or query ID is invalid"
PROMPT = {"force_reply": True}


class Bot:
    def __init__(self, tg, http):
        self.http = http
        self.base = f"{tg.url}/bot{tg.token}"

    def post(self, method, **params):
        # The standard encoder, because it lets a lone surrogate through.
        headers = {"Content-Type": "application/json"}
        return self.http.post(f"{self.base}/{method}", content=json.dumps(params), headers=headers)

    def call(self, method, **params):
        body = self.post(method, **params).json()
        assert body["ok"], body
        return body["result"]

    def refusal(self, method, **params):
        response = self.post(method, **params)
        assert response.json()["error_code"] == response.status_code
        return response.status_code, response.json()["description"]

    def send(self, chat, text="Hello", **params):
        self.call("sendMessage", chat_id=chat.id, text=text, **params)
        return getattr(chat, "chat", chat).messages[-1]

    def upload(self, chat, content, **fields):
        return self.http.post(
            f"{self.base}/sendDocument",
            data={"chat_id": chat.id, **fields},
            files={"document": ("détails.txt", content)},
        )

    def drain(self):
        updates = self.call("getUpdates")
        if updates:
            self.call("getUpdates", offset=updates[-1]["update_id"] + 1)
        return updates

    def texts(self, **params):
        return [update["message"]["text"] for update in self.call("getUpdates", **params)]


def keyboard(*labels):
    return {"inline_keyboard": [[{"text": each, "callback_data": each.lower()} for each in labels]]}


def one_button(**fields):
    return {"inline_keyboard": [[{"text": "Go", **fields}]]}


def grid(rows, columns, label="x"):
    return {"inline_keyboard": [[{"text": label, "callback_data": "x"}] * columns] * rows}


@pytest.fixture(scope="module")
def http():
    with httpx2.Client(trust_env=False, timeout=30) as client:
        yield client


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as executor:
        yield executor


@pytest.fixture
def tg(pool):  # stops before the pool does, which frees any thread held in a poll
    with FakeTelegram() as fake:
        yield fake


@pytest.fixture
def bot(tg, http):
    return Bot(tg, http)


@pytest.fixture
def ana(tg):
    return tg.user("Ana")


@pytest.fixture
def team(tg, ana):
    return tg.group("Team", members=[ana])


@pytest.fixture
def hold_poll(tg, bot, pool):
    def hold(**params):
        future = pool.submit(bot.post, "getUpdates", **{"timeout": 25, **params})
        tg.wait_until(lambda: tg.polling)
        return future

    return hold


class TestServer:
    def test_identity_and_environment(self, tg, bot, ana):
        me = bot.call("GETME")
        assert (me["username"], me["id"]) == (tg.username, int(tg.token.split(":")[0]))
        assert tg.env() == {"SAYSO_TELEGRAM_TOKEN": tg.token, "SAYSO_TELEGRAM_API_URL": tg.url}
        assert tg.env(ana) == tg.env() | {"SAYSO_TELEGRAM_CHAT_ID": str(ana.id)}

    def test_refusals_are_logged(self, tg, bot, http):
        assert bot.refusal("sendPigeon", to=1) == (404, "Not Found")
        assert http.get(f"{tg.url}/bot1:wrong/getMe").json()["description"] == "Unauthorized"
        assert tg.calls == [("sendPigeon", {"to": 1}, 404), ("getMe", {}, 401)]

    def test_form_query_and_chunked_bodies(self, bot, http, ana):
        url = f"{bot.base}/sendMessage"
        markup = json.dumps(keyboard("Yes"))
        http.post(url, data={"chat_id": ana.id, "text": "förm", "reply_markup": markup})
        http.get(url, params={"chat_id": ana.id, "text": "query"})
        chunks = iter([b'{"text": "chunked", ', b'"chat_id": %d}' % ana.id])
        http.post(url, content=chunks, headers={"Content-Type": "application/json"})
        assert [(each.text, each.buttons) for each in ana.chat.messages] == [
            ("förm", ["Yes"]),
            ("query", []),
            ("chunked", []),
        ]

    @pytest.mark.parametrize("kind", ["application/json", "multipart/form-data; boundary=x"])
    def test_unreadable_body(self, bot, http, kind):
        response = http.post(f"{bot.base}/getMe", content=b"{", headers={"Content-Type": kind})
        assert response.json()["error_code"] == 400

    def test_stopping_ends_polls_hangs_and_connections(self, http, pool):
        with FakeTelegram() as tg:
            bot = Bot(tg, http)
            tg.hang("getMe", 600)
            poll, hung = pool.submit(bot.texts, timeout=50), pool.submit(bot.call, "getMe")
            tg.wait_until(lambda: tg.polling and tg.calls)
            bot.call("getWebhookInfo")
        assert (poll.result(), hung.result()["is_bot"]) == ([], True)
        with pytest.raises(httpx2.TransportError):
            bot.post("getMe")

    def test_a_request_cut_short_is_ignored_quietly(self, tg, capfd):
        with socket.create_connection(("127.0.0.1", httpx2.URL(tg.url).port)) as client:
            client.sendall(
                f"POST /bot{tg.token}/getMe HTTP/1.1\r\nContent-Length: 9\r\n\r\n".encode()
            )
            client.shutdown(socket.SHUT_WR)
            assert client.recv(1) == b""
        assert (tg.calls, capfd.readouterr().err) == ([], "")


class TestText:
    def test_html_becomes_entities_in_utf16_units(self, bot, ana):
        html = (
            '😀<b>a&lt;<i>😀</i></b> <a href="https://example.com/?a&amp;b">x</a> &nbsp;&#65;'
            '<pre><code class="language-py">/go</code></pre><blockquote expandable>q</blockquote>'
        )
        message = bot.send(ana, html, parse_mode="HTML")
        assert (message.text, message.html) == ("😀a<😀 x &nbsp;A/goq", html)
        assert message.entities == [
            {"type": "bold", "offset": 2, "length": 4},
            {"type": "italic", "offset": 4, "length": 2},
            {"type": "text_link", "offset": 7, "length": 1, "url": "https://example.com/?a&b"},
            {"type": "pre", "offset": 16, "length": 3, "language": "py"},
            {"type": "expandable_blockquote", "offset": 19, "length": 1},
        ]

    @pytest.mark.parametrize(
        ("html", "reason"),
        [
            ("é<br>", 'Unsupported start tag "br" at byte offset 2'),
            ("1 < 2", 'Unsupported start tag "" at byte offset 2'),
            ("<b>x", 'Can\'t find end tag corresponding to start tag "b"'),
            ("x</b>", "Unexpected end tag at byte offset 1"),
            ('<a href="x>y</a>', "Unclosed start tag at byte offset 0"),
            ("<b>x</b", "Unclosed end tag at byte offset 4"),
            ("<span>x</span>", 'Tag "span" must have class "tg-spoiler" at byte offset 0'),
            ("<b><i>x</b>", 'Unmatched end tag at byte offset 7, expected "</i>", found "</b>"'),
        ],
    )
    def test_bad_html(self, bot, ana, html, reason):
        refusal = bot.refusal("sendMessage", chat_id=ana.id, text=html, parse_mode="HTML")
        assert refusal == (400, f"Bad Request: can't parse entities: {reason}")

    def test_altered_characters_move_entities(self, bot, ana):
        message = bot.send(ana, " \na\r\n\u202e<b>b\x00c\td </b>\n", parse_mode="HTML")
        assert message.text == "a\nb c d"
        assert message.entities == [{"type": "bold", "offset": 2, "length": 5}]

    def test_limits_are_inclusive_and_count_parsed_code_points(self, bot, ana):
        assert len(bot.send(ana, "&amp;" * 4095 + "😀", parse_mode="HTML").text) == 4096
        assert len(bot.send(ana, "<b>x</b> " * 100, parse_mode="HTML").entities) == 100
        assert len(bot.send(ana, reply_markup=grid(20, 5)).buttons) == 100
        assert len(bot.send(ana, reply_markup=grid(1, 8)).buttons) == 8
        for markup in one_button(callback_data="é" * 32), one_button(url="http://127.0.0.1:80/"):
            assert bot.send(ana, reply_markup=markup).keyboard == markup["inline_keyboard"]

    @pytest.mark.parametrize(
        ("params", "reason"),
        [
            ({"text": ""}, "message text is empty"),
            ({"text": " \u200b\n"}, "text must be non-empty"),
            ({"text": "x" * 4097}, "message is too long"),
            ({"text": "x" + "<b></b>" * 4700}, "text is too long"),
            ({"text": "<b>x</b> " * 101}, "ENTITIES_TOO_LONG"),
            ({"text": "\ud83d"}, "strings must be encoded in UTF-8"),
            ({"parse_mode": None}, "unsupported parse_mode"),
            ({"parse_mode": "MarkdownV2"}, "FakeTelegram parses only HTML"),
            ({"chat_id": ""}, "chat_id is empty"),
            ({"chat_id": 42}, "chat not found"),
            ({"message_thread_id": 7}, "message thread not found"),
            ({"reply_parameters": {"message_id": 7}}, "message to be replied not found"),
            ({"reply_markup": None}, "object expected as reply markup"),
            ({"reply_markup": grid(1, 9)}, "reply markup is too long"),
            ({"reply_markup": grid(101, 1)}, "reply markup is too long"),
            ({"reply_markup": grid(90, 1, "x" * 100)}, "reply markup is too long"),
            ({"reply_markup": one_button(callback_data="é" * 33)}, "BUTTON_DATA_INVALID"),
            (
                {"reply_markup": one_button(callback_data="")},
                "can't parse inline keyboard button: "
                "Text buttons are unallowed in the inline keyboard",
            ),
            (
                {"reply_markup": one_button(url="http://localhost:80/")},
                "inline keyboard button URL 'http://localhost:80/' is invalid: Wrong HTTP URL",
            ),
            (
                {"reply_markup": PROMPT | {"input_field_placeholder": "x" * 65}},
                "input field placeholder is too long",
            ),
        ],
    )
    def test_refused_messages(self, bot, ana, params, reason):
        valid = {"chat_id": ana.id, "text": "x", "parse_mode": "HTML"}
        assert bot.refusal("sendMessage", **valid | params) == (400, f"Bad Request: {reason}")
        assert ana.chat.messages == []

    def test_first_link_is_previewed_unless_disabled(self, bot, ana):
        text = "😀 https://example.com/a, https://example.com/b"
        assert bot.send(ana, text).preview_url == "https://example.com/a"
        assert bot.send(ana, text, link_preview_options={"is_disabled": True}).preview_url is None

    def test_documents(self, bot, ana):
        content = bytes(range(256)) + b"\r\n\n\r"
        result = bot.upload(ana, content, caption="<b>Diff</b>", parse_mode="HTML").json()["result"]
        assert (result["caption"], result["document"]["file_size"]) == ("Diff", 260)
        [message] = ana.chat.messages
        assert (message.document, message.filename) == (content, "détails.txt")
        refusal = bot.refusal("editMessageText", chat_id=ana.id, message_id=message.id, text="x")
        assert refusal == (400, "Bad Request: there is no text in the message to edit")

    def test_document_limits(self, bot, ana):
        too_long = bot.upload(ana, b"x", caption="x" * 1025).json()["description"]
        assert too_long == "Bad Request: message caption is too long"
        assert bot.upload(ana, b"").json()["description"] == "Bad Request: file must be non-empty"
        assert bot.upload(ana, (b"x" * 1023 + b"\n") * (50 * 1024 + 1)).status_code == 413


class TestEdits:
    def test_messages_are_live_and_omitted_markup_goes(self, bot, ana):
        message = bot.send(ana, "Refund?", reply_markup=keyboard("Yes"))
        where = {"chat_id": ana.id, "message_id": message.id}
        bot.call("editMessageReplyMarkup", **where, reply_markup=keyboard("No"))
        assert (message.text, message.buttons) == ("Refund?", ["No"])
        bot.call("editMessageText", **where, text="Done")
        assert (message.text, message.buttons) == ("Done", [])
        _, description = bot.refusal("editMessageText", **where, text="Done\n")
        assert description.startswith("Bad Request: message is not modified")
        refusal = bot.refusal("editMessageReplyMarkup", **where, reply_markup=PROMPT)
        assert refusal == (400, "Bad Request: inline keyboard expected")

    def test_prompts_and_peoples_messages_are_not_editable(self, bot, ana):
        for message in bot.send(ana, reply_markup=PROMPT), ana.say("Hi"):
            refusal = bot.refusal(
                "editMessageText", chat_id=ana.id, message_id=message.id, text="x"
            )
            assert refusal == (400, "Bad Request: message can't be edited")

    def test_deleting(self, tg, bot, ana):
        first, second = bot.send(ana), bot.send(ana)
        bot.call("deleteMessage", chat_id=ana.id, message_id=first.id)
        assert (first.deleted, ana.chat.messages) == (True, [second])
        refusal = bot.refusal("deleteMessage", chat_id=ana.id, message_id=first.id)
        assert refusal == (400, "Bad Request: message to delete not found")
        tg.advance(49 * 3600)
        assert bot.refusal("deleteMessage", chat_id=ana.id, message_id=second.id)[0] == 400


class TestUpdates:
    def test_offsets(self, tg, bot, ana):
        for text in "abcd":
            ana.say(text)
        first = tg.unconfirmed[0]["update_id"]
        assert bot.texts(limit=2) == bot.texts(limit=2) == ["a", "b"]
        assert bot.texts(offset=first + 1000) == ["a", "b", "c", "d"]
        assert bot.texts(offset=first + 1) == bot.texts(offset=first) == ["b", "c", "d"]
        assert bot.texts(offset=-1) == bot.texts() == ["d"]
        assert bot.texts(offset=first + 4) == tg.unconfirmed == []

    def test_limit_is_capped(self, bot, ana):
        for _ in range(101):
            ana.say("x")
        assert len(bot.texts(limit=500)) == 100

    def test_a_poll_wakes_on_an_update(self, ana, hold_poll):
        poll = hold_poll()
        ana.say("Hi")
        assert poll.result().json()["result"][0]["message"]["text"] == "Hi"

    def test_timeout_is_capped(self, tg, hold_poll):
        poll = hold_poll(timeout=3600)
        tg.advance(50)
        assert poll.result().json() == {"ok": True, "result": []}

    def test_a_second_poller_ends_the_first(self, bot, hold_poll):
        first = hold_poll()
        assert bot.texts() == []
        assert first.result().status_code == 409
        assert "terminated by other getUpdates" in first.result().json()["description"]

    def test_allowed_updates_stick(self, bot, ana):
        bot.texts(allowed_updates=["callback_query"])
        bot.texts()
        ana.say("lost")
        bot.texts(allowed_updates=[])
        ana.say("kept")
        assert bot.texts() == ["kept"]

    def test_taps_expire_before_messages(self, tg, bot, ana):
        ana.tap(bot.send(ana), data="x")
        ana.say("Hi")
        tg.advance(120)
        assert len(tg.unconfirmed) == 2
        tg.advance(30)
        assert bot.texts() == ["Hi"]
        tg.advance(24 * 3600)
        assert bot.texts() == []

    def test_ids_restart_below_the_offset(self, tg, ana, hold_poll):
        ana.say("before")
        poll = hold_poll(offset=tg.unconfirmed[0]["update_id"] + 1)
        tg.restart_update_ids(at=5)
        ana.say("after")
        assert [update["update_id"] for update in poll.result().json()["result"]] == [5]

    def test_duplicates_and_malformed_updates_arrive_once(self, tg, bot):
        tg.push_update({"message": 7})
        [original] = bot.drain()
        pushed = [original, {"update_id": "x"}, None]
        for raw in pushed:
            tg.push_update(raw)
        assert bot.call("getUpdates", offset=original["update_id"] + 1) == pushed
        assert bot.call("getUpdates", offset=original["update_id"] + 1) == []

    def test_a_webhook_excludes_polling(self, bot, ana, hold_poll):
        poll = hold_poll()
        bot.call("setWebhook", url="https://example.com/hook")
        assert poll.result().json()["description"] == "Conflict: terminated by setWebhook request"
        assert bot.refusal("getUpdates")[0] == 409
        ana.say("Hi")
        info = bot.call("getWebhookInfo")
        assert (info["url"], info["pending_update_count"]) == ("https://example.com/hook", 1)
        bot.call("deleteWebhook", drop_pending_updates=True)
        assert bot.texts() == []

    @pytest.mark.parametrize(
        ("params", "reason"),
        [
            ({"url": "http://example.com"}, "HTTPS"),
            ({"url": "https://example.com:8000"}, "only on ports"),
            ({"url": "https://example.com", "secret_token": "a b"}, "unallowed characters"),
        ],
    )
    def test_bad_webhooks(self, bot, params, reason):
        assert reason in bot.refusal("setWebhook", **params)[1]


class TestPeople:
    def test_tap_and_answer(self, bot, ana):
        markup = keyboard("Approve", "Approve all")
        tap = ana.tap(bot.send(ana, reply_markup=markup), "Approve")
        query = bot.drain()[0]["callback_query"]
        assert (query["data"], query["from"]["id"]) == ("approve", ana.id)
        assert query["message"]["reply_markup"] == markup
        answer = {"callback_query_id": query["id"]}
        too_long = bot.refusal("answerCallbackQuery", **answer, text="x" * 201)
        assert too_long == (400, "Bad Request: MESSAGE_TOO_LONG")
        bot.call("answerCallbackQuery", **answer, text="Thanks")
        assert tap.answer() == "Thanks"
        assert bot.refusal("answerCallbackQuery", **answer) == (400, TOO_OLD)

    def test_late_answer(self, tg, bot, ana):
        tap = ana.tap(bot.send(ana), data="stale", accessible=False)
        assert bot.drain()[0]["callback_query"]["message"]["date"] == 0
        tg.advance(11)
        assert bot.refusal("answerCallbackQuery", callback_query_id=tap.id) == (400, TOO_OLD)
        with pytest.raises(AssertionError, match="has not answered"):
            tap.answer(timeout=0)

    def test_a_label_must_pick_one_button(self, tg, bot, ana, team):
        message = bot.send(team, reply_markup=keyboard("Say yes", "Say no"))
        for label, count in ("Say", 2), ("Maybe", 0):
            with pytest.raises(AssertionError, match=f"{count} buttons match"):
                ana.tap(message, label)
        tg.user("Stranger").tap(message, "yes")
        assert bot.drain()[0]["callback_query"]["data"] == "say yes"

    def test_replies(self, bot, ana):
        question = bot.send(ana, "How much?", reply_markup=keyboard("Skip"))
        answer = ana.reply(question, "40")
        ana.reply(question, None)
        text, photo = (update["message"] for update in bot.drain())
        assert (text["text"], text["reply_to_message"]["text"]) == ("40", "How much?")
        assert text["reply_to_message"]["reply_markup"] == keyboard("Skip")
        assert ("text" in photo, "photo" in photo) == (False, True)
        assert bot.send(ana, reply_parameters={"message_id": answer.id}).reply_to is answer

    def test_first_contact_through_a_link(self, tg, bot):
        ben = tg.user("Ben", started=False)
        refusal = bot.refusal("sendMessage", chat_id=ben.id, text="x")
        assert refusal == (403, "Forbidden: bot can't initiate conversation with a user")
        for bad in f"{tg.username}?start=a.b", f"{tg.username}?start={'x' * 65}", "other_bot":
            with pytest.raises(AssertionError):
                ben.open_link(f"https://t.me/{bad}")
        ben.open_link(f"https://t.me/{tg.username}?start=a_b-1")
        [update] = bot.drain()
        assert update["message"]["text"] == "/start a_b-1"
        assert update["message"]["entities"] == [{"type": "bot_command", "offset": 0, "length": 6}]
        assert bot.send(ben).id == 2

    def test_block_and_unblock(self, bot, ana):
        ana.block()
        refusal = bot.refusal("sendChatAction", chat_id=ana.id, action="typing")
        assert refusal == (403, "Forbidden: bot was blocked by the user")
        ana.unblock()
        changes = [update["my_chat_member"]["new_chat_member"]["status"] for update in bot.drain()]
        assert changes == ["kicked", "member"]
        assert bot.call("sendChatAction", chat_id=ana.id, action="typing") is True

    def test_deleted_chats(self, bot, ana, team):
        for chat, reason in (ana.chat, "user is deactivated"), (team, "the group chat was deleted"):
            chat.delete()
            refusal = bot.refusal("sendMessage", chat_id=chat.id, text="x")
            assert refusal == (403, f"Forbidden: {reason}")

    def test_commands(self, bot):
        assert bot.call("setMyCommands", commands=[{"command": "go", "description": "Go"}]) is True
        refusal = bot.refusal("setMyCommands", commands=[{"command": "Go!", "description": "Go"}])
        assert refusal == (400, "Bad Request: BOT_COMMAND_INVALID")


class TestGroups:
    def test_privacy_mode(self, tg, bot, ana, team):
        for text in "chatter", "/early", "/go@other_bot", f"/go@{tg.username}":
            ana.say(text, team)
        ana.reply(bot.send(team), "reply")
        ana.say("/late", team)
        ana.say("overheard", tg.group("Open", [ana], bot_admin=True))
        assert bot.texts() == [f"/go@{tg.username}", "reply", "/late", "overheard"]

    def test_anonymous_admin(self, bot, ana, team):
        ana.reply(bot.send(team), "yes", anonymous=True)
        message = bot.drain()[0]["message"]
        assert (message["from"]["id"], message["sender_chat"]["id"]) == (1087968824, team.id)

    def test_topics(self, tg, bot, ana):
        forum = tg.group("Forum", [ana], forum=True)
        topic = forum.add_topic("Refunds")
        refusal = bot.refusal("sendMessage", chat_id=forum.id, text="x", message_thread_id=1)
        assert refusal == (400, "Bad Request: message thread not found")
        inside, general = bot.send(forum, message_thread_id=topic), bot.send(forum)
        assert (inside.topic_id, general.topic_id) == (topic, None)
        ana.reply(inside, "a")
        ana.reply(general, "b")
        ana.say("/go", forum, topic)
        messages = [update["message"] for update in bot.drain()]
        assert [each["message_thread_id"] for each in messages] == [topic, general.id, topic]
        assert ["is_topic_message" in each for each in messages] == [True, False, True]
        parents = [each["reply_to_message"]["message_id"] for each in messages]
        assert parents == [inside.id, general.id, topic]

    def test_migration(self, bot, team):
        old_id, old = team.id, bot.send(team)
        team.migrate()
        body = bot.post("sendMessage", chat_id=old_id, text="x").json()
        assert (body["error_code"], body["parameters"]) == (400, {"migrate_to_chat_id": team.id})
        assert bot.post("getChat", chat_id=old_id).json() == body
        left, arrived = (update["message"] for update in bot.drain())
        assert (left["chat"]["id"], left["migrate_to_chat_id"]) == (old_id, team.id)
        assert (arrived["chat"]["id"], arrived["migrate_from_chat_id"]) == (team.id, old_id)
        refusal = bot.refusal("editMessageText", chat_id=old_id, message_id=old.id, text="x")
        assert refusal == (400, "Bad Request: message can't be edited")
        assert (old.chat.id, team.messages) == (old_id, [])
        assert bot.call("getChat", chat_id=team.id)["type"] == "supergroup"
        assert bot.send(team).chat is team

    def test_membership(self, bot, ana, team):
        def status():
            return bot.call("getChatMember", chat_id=team.id, user_id=ana.id)["status"]

        team.remove(ana)
        assert status() == "left"
        with pytest.raises(AssertionError, match="not a member"):
            ana.say("Hi", team)
        team.add(ana)
        assert status() == "member"

    def test_kicked_and_invited_back(self, tg, bot, ana, team):
        team.kick_bot()
        refusal = bot.refusal("sendMessage", chat_id=team.id, text="x")
        assert refusal == (403, "Forbidden: bot was kicked from the group chat")
        assert bot.drain()[0]["my_chat_member"]["new_chat_member"]["status"] == "kicked"
        ana.open_link(f"https://t.me/{tg.username}?startgroup=abc", team)
        assert bot.drain()[-1]["message"]["text"] == f"/start@{tg.username} abc"


class TestRateLimits:
    @pytest.fixture(autouse=True)
    def frozen_clock(self, monkeypatch):
        # Otherwise a slow machine refills the allowance while the test spends it.
        monkeypatch.setattr(
            "sayso.testing._telegram.timing.Clock.now", lambda clock: round(clock._origin)
        )

    def test_per_chat_including_edits(self, tg, bot, ana):
        for _ in range(20):
            bot.send(ana)
        response = bot.post("editMessageText", chat_id=ana.id, message_id=1, text="x")
        assert (response.status_code, response.json()["parameters"]) == (429, {"retry_after": 1})
        tg.advance(1)
        bot.send(ana)
        assert bot.refusal("sendMessage", chat_id=ana.id, text="x")[0] == 429

    def test_per_group(self, tg, bot, team):
        for _ in range(20):
            bot.send(team)
            tg.advance(2)
        refusal = bot.refusal("sendMessage", chat_id=team.id, text="x")
        assert refusal == (429, "Too Many Requests: retry after 20")
        tg.advance(20)
        assert bot.send(team).id == 21

    def test_overall(self, tg, bot):
        responses = [bot.post("sendMessage", chat_id=tg.user("U").id, text="x") for _ in range(31)]
        assert [each.status_code for each in responses] == [200] * 30 + [429]

    def test_turned_off(self, http):
        with FakeTelegram(rate_limits=False) as tg:
            ana = tg.user("Ana")
            assert [Bot(tg, http).send(ana).id for _ in range(40)] == list(range(1, 41))


class TestFaults:
    def test_failures_run_out_and_keep_to_their_chat(self, tg, bot, ana, team):
        tg.fail("sendMessage", 500, times=2, chat=ana)
        for chat in ana, team, ana, ana:
            bot.post("sendMessage", chat_id=chat.id, text="x")
        assert [call.status for call in tg.calls] == [500, 200, 500, 200]
        assert len(ana.chat.messages) == 1

    def test_bodies(self, tg, bot):
        tg.fail("getMe", 429, retry_after=7)
        tg.fail("getMe", 502)
        assert bot.post("getMe").json()["parameters"] == {"retry_after": 7}
        assert bot.post("getMe").text.startswith("<html>")

    def test_lost_answer(self, tg, bot, ana):
        tg.fail("sendMessage", 500, delivered=True)
        assert bot.refusal("sendMessage", chat_id=ana.id, text="x")[0] == 500
        assert [message.text for message in ana.chat.messages] == ["x"]

    def test_an_outage_reaches_the_waiting_poll(self, tg, bot, ana, hold_poll):
        poll = hold_poll()
        tg.fail("getUpdates", 500, times=None)
        ana.say("Hi")
        assert poll.result().json()["result"] == []
        assert [bot.post("getUpdates").status_code for _ in range(3)] == [500] * 3
        tg.recover()
        assert bot.texts() == ["Hi"]

    def test_a_timed_out_call_still_takes_effect(self, tg, bot, http, ana):
        tg.hang("sendMessage", 600)
        with pytest.raises(httpx2.ReadTimeout):
            http.post(
                f"{bot.base}/sendMessage",
                json={"chat_id": ana.id, "text": "slow"},
                timeout=httpx2.Timeout(30, read=0.05),
            )
        assert ana.chat.wait_for("slow").id == 1
        assert bot.send(ana).id == 2

    def test_a_misspelt_method_is_caught(self, tg):
        with pytest.raises(ValueError, match="sendMesage"):
            tg.fail("sendMesage", 500)


class TestWaiting:
    def test_filters(self, bot, ana):
        first = bot.send(ana, "Refund 1", reply_markup=keyboard("✅ Approve"))
        prompt = bot.send(ana, "Refund amount?", reply_markup=PROMPT)
        last = bot.send(ana, "Refund 2")
        assert ana.chat.wait_for("Refund") is last
        assert ana.chat.wait_for(button="Approve") is first
        assert ana.chat.wait_for(prompt=True, after=first) is prompt
        with pytest.raises(AssertionError, match=r"#1 Sayso Test: 'Refund 1' \[✅ Approve\]"):
            ana.chat.wait_for("Refund", after=last, timeout=0.01)

    def test_waiters_see_edits(self, bot, ana, pool):
        message = bot.send(ana, reply_markup=keyboard("Yes"))
        found = pool.submit(ana.chat.wait_for, "Done")
        settled = pool.submit(message.wait_until, lambda each: not each.buttons)
        bot.call("editMessageText", chat_id=ana.id, message_id=message.id, text="Done")
        assert found.result() is settled.result() is message

    def test_a_predicate_may_call_the_server(self, tg, bot):
        assert tg.wait_until(lambda: bot.call("getMe")["username"]) == tg.username
        with pytest.raises(AssertionError, match="getMe 200"):
            tg.wait_until(lambda: False, timeout=0)
