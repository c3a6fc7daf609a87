SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.checkpoint_blobs (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    channel text NOT NULL,
    version text NOT NULL,
    type text NOT NULL,
    blob bytea
);
CREATE TABLE public.checkpoint_migrations (
    v integer NOT NULL
);
CREATE TABLE public.checkpoint_writes (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    checkpoint_id text NOT NULL,
    task_id text NOT NULL,
    idx integer NOT NULL,
    channel text NOT NULL,
    type text,
    blob bytea NOT NULL,
    task_path text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.checkpoints (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    checkpoint_id text NOT NULL,
    parent_checkpoint_id text,
    type text,
    checkpoint jsonb NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL
);
INSERT INTO public.checkpoint_blobs VALUES ('deploy-open', '', '__start__', '00000000000000000000000000000001.0.33428867412375907', 'msgpack', '\x81a776657273696f6eab6465706c6f792d6f70656e');
INSERT INTO public.checkpoint_blobs VALUES ('deploy-answered', '', '__start__', '00000000000000000000000000000001.0.6596606099118604', 'msgpack', '\x81a776657273696f6eaf6465706c6f792d616e737765726564');
INSERT INTO public.checkpoint_blobs VALUES ('refund', '', '__start__', '00000000000000000000000000000001.0.019389243244221088', 'msgpack', '\x80');
INSERT INTO public.checkpoint_blobs VALUES ('payments', '', '__start__', '00000000000000000000000000000001.0.9537322038853635', 'msgpack', '\x81a86d6573736167657391c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f65633262616266362d646531352d343532342d383834342d383136313833353635326364aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e');
INSERT INTO public.checkpoint_blobs VALUES ('payments', '', 'messages', '00000000000000000000000000000002.0.5008564303491505', 'msgpack', '\x91c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f65633262616266362d646531352d343532342d383834342d383136313833353635326364aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e');
INSERT INTO public.checkpoint_migrations VALUES (0);
INSERT INTO public.checkpoint_migrations VALUES (1);
INSERT INTO public.checkpoint_migrations VALUES (2);
INSERT INTO public.checkpoint_migrations VALUES (3);
INSERT INTO public.checkpoint_migrations VALUES (4);
INSERT INTO public.checkpoint_migrations VALUES (5);
INSERT INTO public.checkpoint_migrations VALUES (6);
INSERT INTO public.checkpoint_migrations VALUES (7);
INSERT INTO public.checkpoint_migrations VALUES (8);
INSERT INTO public.checkpoint_migrations VALUES (9);
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f2051b5-af4f-6d8e-bfff-2c491443b48f', 'd04da056-d9d6-d115-e197-e053d21d2c92', 0, 'version', 'msgpack', '\xab6465706c6f792d6f70656e', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f2051b5-af4f-6d8e-bfff-2c491443b48f', 'd04da056-d9d6-d115-e197-e053d21d2c92', 1, 'branch:to:deploys', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f2051b5-af59-68e7-8000-e80222dec6cf', '1824b8d4-764c-224f-7f47-406782faa419', -3, '__interrupt__', 'msgpack', '\x91c76c0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565b34465706c6f79206465706c6f792d6f70656e3fa26964d9206539623434636538643964653830376331653135306433303434383837363834af726573706f6e73655f736368656d61c0', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f2051b5-af59-68e7-8000-e80222dec6cf', '1824b8d4-764c-224f-7f47-406782faa419', -4, '__resume__', 'msgpack', '\x91c3', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f2051b5-b04b-6d3c-bfff-2d3f9fdfc124', '00483313-3ed8-9a37-9523-94e5fe16afb0', 0, 'version', 'msgpack', '\xaf6465706c6f792d616e737765726564', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f2051b5-b04b-6d3c-bfff-2d3f9fdfc124', '00483313-3ed8-9a37-9523-94e5fe16afb0', 1, 'branch:to:deploys', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f2051b5-b060-6308-8000-6e3cea3a7816', '8dcf3e4e-40e0-3081-ed00-1204f94df831', -3, '__interrupt__', 'msgpack', '\x91c7700293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565b74465706c6f79206465706c6f792d616e7377657265643fa26964d9206465316131643263643666336165306433323434343339653335306432343736af726573706f6e73655f736368656d61c0', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f2051b5-b060-6308-8000-6e3cea3a7816', '8dcf3e4e-40e0-3081-ed00-1204f94df831', -4, '__resume__', 'msgpack', '\x91c3', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('refund', '', '1f2051b5-b0ec-6ce0-bfff-2da6ecbac459', '3177b43e-5e98-02e2-e837-45e24a817d93', 0, 'branch:to:refunds', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('refund', '', '1f2051b5-b0f3-6e89-8000-a0c6d378ba2e', '9c179f57-b28e-1825-ae8a-55710e17a647', -3, '__interrupt__', 'msgpack', '\x91c801db0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c756585a474797065ae736179736f5f7175657374696f6ea776657273696f6e01ab66696e6765727072696e74d9206466366639623933343064356136333164616461323561663566373639366436a87175657374696f6eac526566756e64205a6fc3ab3fa76f7074696f6e7385a6616374696f6ea6726566756e64a46172677382a56f72646572a4412d3137a6616d6f756e7478ab617267735f736368656d6185aa70726f7065727469657382a56f7264657282a57469746c65a54f72646572a474797065a6737472696e67a6616d6f756e7484b06578636c75736976654d696e696d756d00a76d6178696d756d78a57469746c65a6416d6f756e74a474797065a7696e7465676572a8726571756972656492a56f72646572a6616d6f756e74a57469746c65a6526566756e64a474797065a66f626a656374a824636f6d6d656e74ae507974686f6e3a20526566756e64a86564697461626c6591a6616d6f756e74a5616c6c6f7794a7617070726f7665a465646974a7726573706f6e64a672656a656374a26964d9203664626438646563616466376666353730633533383136393634663761396465af726573706f6e73655f736368656d61c0', '~__pregel_pull, refunds');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f2051b5-b13b-617a-bfff-be9d8067aa88', '9022af70-3c2e-5a84-82f7-c21b6146e7f1', 0, 'messages', 'msgpack', '\x91c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f65633262616266362d646531352d343532342d383834342d383136313833353635326364aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f2051b5-b13b-617a-bfff-be9d8067aa88', '9022af70-3c2e-5a84-82f7-c21b6146e7f1', 1, 'branch:to:payments', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f2051b5-b143-69ec-8000-62983047c6e8', 'ee42ae3d-f8be-fbfe-df3c-180be1c25e6c', -3, '__interrupt__', 'msgpack', '\x91c79d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c756584a474797065aa736179736f5f67617465a776657273696f6e01aa726571756573745f6964b47265715f6d3379326574347a367870736d717374a6616374696f6ea3706179a26964d9206262336663313934323536626563643634353339373137326363303133323536af726573706f6e73655f736368656d61c0', '~__pregel_pull, payments');
INSERT INTO public.checkpoints VALUES ('deploy-open', '', '1f2051b5-af4f-6d8e-bfff-2c491443b48f', NULL, NULL, '{"v": 4, "id": "1f2051b5-af4f-6d8e-bfff-2c491443b48f", "ts": "2026-12-31T13:09:05.016750+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.33428867412375907"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-open', '', '1f2051b5-af59-68e7-8000-e80222dec6cf', '1f2051b5-af4f-6d8e-bfff-2c491443b48f', NULL, '{"v": 4, "id": "1f2051b5-af59-68e7-8000-e80222dec6cf", "ts": "2026-12-31T13:09:05.020705+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.33428867412375907"}}, "channel_values": {"version": "deploy-open", "branch:to:deploys": null}, "channel_versions": {"version": "00000000000000000000000000000002.0.10168522366423738", "__start__": "00000000000000000000000000000002.0.10168522366423738", "branch:to:deploys": "00000000000000000000000000000002.0.10168522366423738"}, "updated_channels": ["branch:to:deploys", "version"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-answered', '', '1f2051b5-b04b-6d3c-bfff-2d3f9fdfc124', NULL, NULL, '{"v": 4, "id": "1f2051b5-b04b-6d3c-bfff-2d3f9fdfc124", "ts": "2026-12-31T13:09:05.119967+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.6596606099118604"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-answered', '', '1f2051b5-b060-6308-8000-6e3cea3a7816', '1f2051b5-b04b-6d3c-bfff-2d3f9fdfc124', NULL, '{"v": 4, "id": "1f2051b5-b060-6308-8000-6e3cea3a7816", "ts": "2026-12-31T13:09:05.128280+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.6596606099118604"}}, "channel_values": {"version": "deploy-answered", "branch:to:deploys": null}, "channel_versions": {"version": "00000000000000000000000000000002.0.8855653196986492", "__start__": "00000000000000000000000000000002.0.8855653196986492", "branch:to:deploys": "00000000000000000000000000000002.0.8855653196986492"}, "updated_channels": ["branch:to:deploys", "version"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('refund', '', '1f2051b5-b0ec-6ce0-bfff-2da6ecbac459', NULL, NULL, '{"v": 4, "id": "1f2051b5-b0ec-6ce0-bfff-2da6ecbac459", "ts": "2026-12-31T13:09:05.185890+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.019389243244221088"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('refund', '', '1f2051b5-b0f3-6e89-8000-a0c6d378ba2e', '1f2051b5-b0ec-6ce0-bfff-2da6ecbac459', NULL, '{"v": 4, "id": "1f2051b5-b0f3-6e89-8000-a0c6d378ba2e", "ts": "2026-12-31T13:09:05.188786+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.019389243244221088"}}, "channel_values": {"branch:to:refunds": null}, "channel_versions": {"__start__": "00000000000000000000000000000002.0.427982652760434", "branch:to:refunds": "00000000000000000000000000000002.0.427982652760434"}, "updated_channels": ["branch:to:refunds"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('payments', '', '1f2051b5-b13b-617a-bfff-be9d8067aa88', NULL, NULL, '{"v": 4, "id": "1f2051b5-b13b-617a-bfff-be9d8067aa88", "ts": "2026-12-31T13:09:05.217962+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.9537322038853635"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('payments', '', '1f2051b5-b143-69ec-8000-62983047c6e8', '1f2051b5-b13b-617a-bfff-be9d8067aa88', NULL, '{"v": 4, "id": "1f2051b5-b143-69ec-8000-62983047c6e8", "ts": "2026-12-31T13:09:05.221440+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.9537322038853635"}}, "channel_values": {"branch:to:payments": null}, "channel_versions": {"messages": "00000000000000000000000000000002.0.5008564303491505", "__start__": "00000000000000000000000000000002.0.5008564303491505", "branch:to:payments": "00000000000000000000000000000002.0.5008564303491505"}, "updated_channels": ["branch:to:payments", "messages"]}', '{"step": 0, "source": "loop", "parents": {}}');
ALTER TABLE ONLY public.checkpoint_blobs
    ADD CONSTRAINT checkpoint_blobs_pkey PRIMARY KEY (thread_id, checkpoint_ns, channel, version);
ALTER TABLE ONLY public.checkpoint_migrations
    ADD CONSTRAINT checkpoint_migrations_pkey PRIMARY KEY (v);
ALTER TABLE ONLY public.checkpoint_writes
    ADD CONSTRAINT checkpoint_writes_pkey PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id);
CREATE INDEX checkpoint_blobs_thread_id_idx ON public.checkpoint_blobs USING btree (thread_id);
CREATE INDEX checkpoint_writes_thread_id_idx ON public.checkpoint_writes USING btree (thread_id);
CREATE INDEX checkpoints_thread_id_idx ON public.checkpoints USING btree (thread_id);
