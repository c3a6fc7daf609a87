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
INSERT INTO public.checkpoint_blobs VALUES ('deploy-open', '', '__start__', '00000000000000000000000000000001.0.004526631500554434', 'msgpack', '\x81a776657273696f6eab6465706c6f792d6f70656e');
INSERT INTO public.checkpoint_blobs VALUES ('deploy-answered', '', '__start__', '00000000000000000000000000000001.0.720628785249908', 'msgpack', '\x81a776657273696f6eaf6465706c6f792d616e737765726564');
INSERT INTO public.checkpoint_blobs VALUES ('refund', '', '__start__', '00000000000000000000000000000001.0.49524644120996997', 'msgpack', '\x80');
INSERT INTO public.checkpoint_blobs VALUES ('payments', '', '__start__', '00000000000000000000000000000001.0.3640904990062386', 'msgpack', '\x81a86d6573736167657391c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f62373634626264382d636235392d343662322d616532652d633666306231353063373136aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e');
INSERT INTO public.checkpoint_blobs VALUES ('payments', '', 'messages', '00000000000000000000000000000002.0.5261747203228208', 'msgpack', '\x91c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f62373634626264382d636235392d343662322d616532652d633666306231353063373136aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e');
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
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f20109a-a724-6ef1-bfff-1b48dc567666', '0c2f68bf-8e99-0adf-bfb6-474e7e906b8d', 0, 'version', 'msgpack', '\xab6465706c6f792d6f70656e', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f20109a-a724-6ef1-bfff-1b48dc567666', '0c2f68bf-8e99-0adf-bfb6-474e7e906b8d', 1, 'branch:to:deploys', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f20109a-a72a-69ad-8000-dac3c81b0b5a', '41f0ebd2-2dbf-77f8-c396-125f40be445d', -3, '__interrupt__', 'msgpack', '\x91c76c0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565b34465706c6f79206465706c6f792d6f70656e3fa26964d9206162343030313662373830646538366337616336643333333635386538306230af726573706f6e73655f736368656d61c0', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f20109a-a72a-69ad-8000-dac3c81b0b5a', '41f0ebd2-2dbf-77f8-c396-125f40be445d', -4, '__resume__', 'msgpack', '\x91c3', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f20109a-a832-6c58-bfff-97dac171ec05', '338e5190-9b86-97d6-1d6c-eee45a0826f4', 0, 'version', 'msgpack', '\xaf6465706c6f792d616e737765726564', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f20109a-a832-6c58-bfff-97dac171ec05', '338e5190-9b86-97d6-1d6c-eee45a0826f4', 1, 'branch:to:deploys', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f20109a-a838-60fb-8000-c5692e40717b', '12e3df74-44cb-364f-8d44-2ef2b2c2f392', -3, '__interrupt__', 'msgpack', '\x91c7700293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565b74465706c6f79206465706c6f792d616e7377657265643fa26964d9203136303561306432323839306632306534393032616238363530626334353165af726573706f6e73655f736368656d61c0', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f20109a-a838-60fb-8000-c5692e40717b', '12e3df74-44cb-364f-8d44-2ef2b2c2f392', -4, '__resume__', 'msgpack', '\x91c3', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('refund', '', '1f20109a-a8f6-6b15-bfff-cfb71b76cd54', 'f1e93c8a-7008-2a0c-3ffc-d2805159dca4', 0, 'branch:to:refunds', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('refund', '', '1f20109a-a8fc-6b2f-8000-28755caba0e7', '1d9c16ec-bb47-df41-967b-0b7d91b15bb7', -3, '__interrupt__', 'msgpack', '\x91c801db0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c756585a474797065ae736179736f5f7175657374696f6ea776657273696f6e01ab66696e6765727072696e74d9206466366639623933343064356136333164616461323561663566373639366436a87175657374696f6eac526566756e64205a6fc3ab3fa76f7074696f6e7385a6616374696f6ea6726566756e64a46172677382a56f72646572a4412d3137a6616d6f756e7478a86564697461626c6591a6616d6f756e74a5616c6c6f7794a7617070726f7665a465646974a7726573706f6e64a672656a656374ab617267735f736368656d6185aa70726f7065727469657382a56f7264657282a57469746c65a54f72646572a474797065a6737472696e67a6616d6f756e7484b06578636c75736976654d696e696d756d00a76d6178696d756d78a57469746c65a6416d6f756e74a474797065a7696e7465676572a8726571756972656492a56f72646572a6616d6f756e74a57469746c65a6526566756e64a474797065a66f626a656374a824636f6d6d656e74ae507974686f6e3a20526566756e64a26964d9206463643766383032353433383234393934623738626230346434643766613464af726573706f6e73655f736368656d61c0', '~__pregel_pull, refunds');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f20109a-a951-6ab3-bfff-46e1230a5528', 'b58121f0-ebb9-bd71-bda5-448545894c6f', 0, 'messages', 'msgpack', '\x91c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f62373634626264382d636235392d343662322d616532652d633666306231353063373136aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f20109a-a951-6ab3-bfff-46e1230a5528', 'b58121f0-ebb9-bd71-bda5-448545894c6f', 1, 'branch:to:payments', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f20109a-a956-67a9-8000-1a8e45ef7925', 'b27d44f1-f7a6-c8f1-d29e-76c4d95381bb', -3, '__interrupt__', 'msgpack', '\x91c79d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c756584a474797065aa736179736f5f67617465a776657273696f6e01aa726571756573745f6964b47265715f7a6e7476646c72746d696734646b6864a6616374696f6ea3706179a26964d9206665633163346664336662623239306466623861383833356132616438303136af726573706f6e73655f736368656d61c0', '~__pregel_pull, payments');
INSERT INTO public.checkpoints VALUES ('deploy-open', '', '1f20109a-a724-6ef1-bfff-1b48dc567666', NULL, NULL, '{"v": 4, "id": "1f20109a-a724-6ef1-bfff-1b48dc567666", "ts": "2026-12-26T08:52:22.785799+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.004526631500554434"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-open', '', '1f20109a-a72a-69ad-8000-dac3c81b0b5a', '1f20109a-a724-6ef1-bfff-1b48dc567666', NULL, '{"v": 4, "id": "1f20109a-a72a-69ad-8000-dac3c81b0b5a", "ts": "2026-12-26T08:52:22.788117+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.004526631500554434"}}, "channel_values": {"version": "deploy-open", "branch:to:deploys": null}, "channel_versions": {"version": "00000000000000000000000000000002.0.4662923225500587", "__start__": "00000000000000000000000000000002.0.4662923225500587", "branch:to:deploys": "00000000000000000000000000000002.0.4662923225500587"}, "updated_channels": ["branch:to:deploys", "version"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-answered', '', '1f20109a-a832-6c58-bfff-97dac171ec05', NULL, NULL, '{"v": 4, "id": "1f20109a-a832-6c58-bfff-97dac171ec05", "ts": "2026-12-26T08:52:22.896327+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.720628785249908"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-answered', '', '1f20109a-a838-60fb-8000-c5692e40717b', '1f20109a-a832-6c58-bfff-97dac171ec05', NULL, '{"v": 4, "id": "1f20109a-a838-60fb-8000-c5692e40717b", "ts": "2026-12-26T08:52:22.898488+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.720628785249908"}}, "channel_values": {"version": "deploy-answered", "branch:to:deploys": null}, "channel_versions": {"version": "00000000000000000000000000000002.0.9653908776154163", "__start__": "00000000000000000000000000000002.0.9653908776154163", "branch:to:deploys": "00000000000000000000000000000002.0.9653908776154163"}, "updated_channels": ["branch:to:deploys", "version"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('refund', '', '1f20109a-a8f6-6b15-bfff-cfb71b76cd54', NULL, NULL, '{"v": 4, "id": "1f20109a-a8f6-6b15-bfff-cfb71b76cd54", "ts": "2026-12-26T08:52:22.976577+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.49524644120996997"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('refund', '', '1f20109a-a8fc-6b2f-8000-28755caba0e7', '1f20109a-a8f6-6b15-bfff-cfb71b76cd54', NULL, '{"v": 4, "id": "1f20109a-a8fc-6b2f-8000-28755caba0e7", "ts": "2026-12-26T08:52:22.979032+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.49524644120996997"}}, "channel_values": {"branch:to:refunds": null}, "channel_versions": {"__start__": "00000000000000000000000000000002.0.4028083642567001", "branch:to:refunds": "00000000000000000000000000000002.0.4028083642567001"}, "updated_channels": ["branch:to:refunds"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('payments', '', '1f20109a-a951-6ab3-bfff-46e1230a5528', NULL, NULL, '{"v": 4, "id": "1f20109a-a951-6ab3-bfff-46e1230a5528", "ts": "2026-12-26T08:52:23.013835+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.3640904990062386"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('payments', '', '1f20109a-a956-67a9-8000-1a8e45ef7925', '1f20109a-a951-6ab3-bfff-46e1230a5528', NULL, '{"v": 4, "id": "1f20109a-a956-67a9-8000-1a8e45ef7925", "ts": "2026-12-26T08:52:23.015801+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.3640904990062386"}}, "channel_values": {"branch:to:payments": null}, "channel_versions": {"messages": "00000000000000000000000000000002.0.5261747203228208", "__start__": "00000000000000000000000000000002.0.5261747203228208", "branch:to:payments": "00000000000000000000000000000002.0.5261747203228208"}, "updated_channels": ["branch:to:payments", "messages"]}', '{"step": 0, "source": "loop", "parents": {}}');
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
