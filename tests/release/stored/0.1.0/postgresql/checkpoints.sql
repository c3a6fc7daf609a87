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
INSERT INTO public.checkpoint_blobs VALUES ('deploy-open', '', '__start__', '00000000000000000000000000000001.0.1811519003980251', 'msgpack', '\x81a776657273696f6eab6465706c6f792d6f70656e');
INSERT INTO public.checkpoint_blobs VALUES ('deploy-answered', '', '__start__', '00000000000000000000000000000001.0.46963836549380733', 'msgpack', '\x81a776657273696f6eaf6465706c6f792d616e737765726564');
INSERT INTO public.checkpoint_blobs VALUES ('refund', '', '__start__', '00000000000000000000000000000001.0.8940978747444993', 'msgpack', '\x80');
INSERT INTO public.checkpoint_blobs VALUES ('payments', '', '__start__', '00000000000000000000000000000001.0.20437412550295675', 'msgpack', '\x81a86d6573736167657391c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f64623665353164302d333961392d343363632d626533662d316630613437663435393135aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e');
INSERT INTO public.checkpoint_blobs VALUES ('payments', '', 'messages', '00000000000000000000000000000002.0.20937151838071555', 'msgpack', '\x91c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f64623665353164302d333961392d343363632d626533662d316630613437663435393135aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e');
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
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f200ecb-13f4-6a05-bfff-264da2f6f5e4', 'e73b70ff-00bd-5ef2-8ff3-3959a171fde6', 0, 'version', 'msgpack', '\xab6465706c6f792d6f70656e', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f200ecb-13f4-6a05-bfff-264da2f6f5e4', 'e73b70ff-00bd-5ef2-8ff3-3959a171fde6', 1, 'branch:to:deploys', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f200ecb-1481-6049-8000-798b624a15bc', '61d0ef88-af70-939c-7ad9-f7015bf09682', -3, '__interrupt__', 'msgpack', '\x91c76c0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565b34465706c6f79206465706c6f792d6f70656e3fa26964d9206339396330363538643631613534623564363433653561343237306461303738af726573706f6e73655f736368656d61c0', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-open', '', '1f200ecb-1481-6049-8000-798b624a15bc', '61d0ef88-af70-939c-7ad9-f7015bf09682', -4, '__resume__', 'msgpack', '\x91c3', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f200ecb-210f-6722-bfff-8decb2ac844f', 'd29bc476-245c-4bcf-5b78-3e3942169737', 0, 'version', 'msgpack', '\xaf6465706c6f792d616e737765726564', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f200ecb-210f-6722-bfff-8decb2ac844f', 'd29bc476-245c-4bcf-5b78-3e3942169737', 1, 'branch:to:deploys', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f200ecb-2132-6dfd-8000-a5786a87626f', '9be5f5b5-d889-708c-b64a-d4c24ed0603e', -3, '__interrupt__', 'msgpack', '\x91c7700293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565b74465706c6f79206465706c6f792d616e7377657265643fa26964d9206639353337326330333838363139393131353962643965396330623937386361af726573706f6e73655f736368656d61c0', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('deploy-answered', '', '1f200ecb-2132-6dfd-8000-a5786a87626f', '9be5f5b5-d889-708c-b64a-d4c24ed0603e', -4, '__resume__', 'msgpack', '\x91c3', '~__pregel_pull, deploys');
INSERT INTO public.checkpoint_writes VALUES ('refund', '', '1f200ecb-314f-662f-bfff-64626b32cf29', 'a0918ef8-58d7-86b3-9628-a274eae57130', 0, 'branch:to:refunds', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('refund', '', '1f200ecb-3188-6b95-8000-fddc9d9fe88d', 'f1a6fd34-8954-0956-c631-9a7cc239432e', -3, '__interrupt__', 'msgpack', '\x91c801db0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c756585a474797065ae736179736f5f7175657374696f6ea776657273696f6e01ab66696e6765727072696e74d9206466366639623933343064356136333164616461323561663566373639366436a87175657374696f6eac526566756e64205a6fc3ab3fa76f7074696f6e7385a6616374696f6ea6726566756e64a46172677382a56f72646572a4412d3137a6616d6f756e7478a86564697461626c6591a6616d6f756e74a5616c6c6f7794a7617070726f7665a465646974a7726573706f6e64a672656a656374ab617267735f736368656d6185aa70726f7065727469657382a56f7264657282a57469746c65a54f72646572a474797065a6737472696e67a6616d6f756e7484b06578636c75736976654d696e696d756d00a76d6178696d756d78a57469746c65a6416d6f756e74a474797065a7696e7465676572a8726571756972656492a56f72646572a6616d6f756e74a57469746c65a6526566756e64a474797065a66f626a656374a824636f6d6d656e74ae507974686f6e3a20526566756e64a26964d9203238323064623436346133656165633130666461353165306434616630666265af726573706f6e73655f736368656d61c0', '~__pregel_pull, refunds');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f200ecb-3755-6378-bfff-0175b719fdb9', '244d591f-b6b3-c32d-27c8-5697d9c4f6da', 0, 'messages', 'msgpack', '\x91c801560594ba6c616e67636861696e5f636f72652e6d657373616765732e6169a941494d65737361676589a7636f6e74656e74a0b16164646974696f6e616c5f6b776172677380b1726573706f6e73655f6d6574616461746180a474797065a26169a46e616d65c0a26964d9276c635f64623665353164302d333961392d343363632d626533662d316630613437663435393135aa746f6f6c5f63616c6c739284a46e616d65a3706179a46172677382a57061796565a461636d65a6616d6f756e740aa26964a963616c6c2d61636d65a474797065a9746f6f6c5f63616c6c84a46e616d65a3706179a46172677382a57061796565a6676c6f626578a6616d6f756e7414a26964ab63616c6c2d676c6f626578a474797065a9746f6f6c5f63616c6cb2696e76616c69645f746f6f6c5f63616c6c7390ae75736167655f6d65746164617461c0b36d6f64656c5f76616c69646174655f6a736f6e', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f200ecb-3755-6378-bfff-0175b719fdb9', '244d591f-b6b3-c32d-27c8-5697d9c4f6da', 1, 'branch:to:payments', 'null', '\x', '~__pregel_pull, __start__');
INSERT INTO public.checkpoint_writes VALUES ('payments', '', '1f200ecb-3786-6212-8000-0969df4fad72', '2745ef58-252e-4823-17ba-da1862c66997', -3, '__interrupt__', 'msgpack', '\x91c79d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c756584a474797065aa736179736f5f67617465a776657273696f6e01aa726571756573745f6964b47265715f3433706c6e6b6e726d74356536676537a6616374696f6ea3706179a26964d9206136646132623363626163333961383163616335323139343133333061663438af726573706f6e73655f736368656d61c0', '~__pregel_pull, payments');
INSERT INTO public.checkpoints VALUES ('deploy-open', '', '1f200ecb-13f4-6a05-bfff-264da2f6f5e4', NULL, NULL, '{"v": 4, "id": "1f200ecb-13f4-6a05-bfff-264da2f6f5e4", "ts": "2026-12-26T05:24:58.790333+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.1811519003980251"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-open', '', '1f200ecb-1481-6049-8000-798b624a15bc', '1f200ecb-13f4-6a05-bfff-264da2f6f5e4', NULL, '{"v": 4, "id": "1f200ecb-1481-6049-8000-798b624a15bc", "ts": "2026-12-26T05:24:58.847822+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.1811519003980251"}}, "channel_values": {"version": "deploy-open", "branch:to:deploys": null}, "channel_versions": {"version": "00000000000000000000000000000002.0.47725823317885185", "__start__": "00000000000000000000000000000002.0.47725823317885185", "branch:to:deploys": "00000000000000000000000000000002.0.47725823317885185"}, "updated_channels": ["branch:to:deploys", "version"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-answered', '', '1f200ecb-210f-6722-bfff-8decb2ac844f', NULL, NULL, '{"v": 4, "id": "1f200ecb-210f-6722-bfff-8decb2ac844f", "ts": "2026-12-26T05:25:00.164452+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.46963836549380733"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('deploy-answered', '', '1f200ecb-2132-6dfd-8000-a5786a87626f', '1f200ecb-210f-6722-bfff-8decb2ac844f', NULL, '{"v": 4, "id": "1f200ecb-2132-6dfd-8000-a5786a87626f", "ts": "2026-12-26T05:25:00.178954+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.46963836549380733"}}, "channel_values": {"version": "deploy-answered", "branch:to:deploys": null}, "channel_versions": {"version": "00000000000000000000000000000002.0.9804542565294787", "__start__": "00000000000000000000000000000002.0.9804542565294787", "branch:to:deploys": "00000000000000000000000000000002.0.9804542565294787"}, "updated_channels": ["branch:to:deploys", "version"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('refund', '', '1f200ecb-314f-662f-bfff-64626b32cf29', NULL, NULL, '{"v": 4, "id": "1f200ecb-314f-662f-bfff-64626b32cf29", "ts": "2026-12-26T05:25:01.868368+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.8940978747444993"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('refund', '', '1f200ecb-3188-6b95-8000-fddc9d9fe88d', '1f200ecb-314f-662f-bfff-64626b32cf29', NULL, '{"v": 4, "id": "1f200ecb-3188-6b95-8000-fddc9d9fe88d", "ts": "2026-12-26T05:25:01.891841+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.8940978747444993"}}, "channel_values": {"branch:to:refunds": null}, "channel_versions": {"__start__": "00000000000000000000000000000002.0.674577524194227", "branch:to:refunds": "00000000000000000000000000000002.0.674577524194227"}, "updated_channels": ["branch:to:refunds"]}', '{"step": 0, "source": "loop", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('payments', '', '1f200ecb-3755-6378-bfff-0175b719fdb9', NULL, NULL, '{"v": 4, "id": "1f200ecb-3755-6378-bfff-0175b719fdb9", "ts": "2026-12-26T05:25:02.499884+00:00", "versions_seen": {"__input__": {}}, "channel_values": {}, "channel_versions": {"__start__": "00000000000000000000000000000001.0.20437412550295675"}, "updated_channels": ["__start__"]}', '{"step": -1, "source": "input", "parents": {}}');
INSERT INTO public.checkpoints VALUES ('payments', '', '1f200ecb-3786-6212-8000-0969df4fad72', '1f200ecb-3755-6378-bfff-0175b719fdb9', NULL, '{"v": 4, "id": "1f200ecb-3786-6212-8000-0969df4fad72", "ts": "2026-12-26T05:25:02.519926+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.20437412550295675"}}, "channel_values": {"branch:to:payments": null}, "channel_versions": {"messages": "00000000000000000000000000000002.0.20937151838071555", "__start__": "00000000000000000000000000000002.0.20937151838071555", "branch:to:payments": "00000000000000000000000000000002.0.20937151838071555"}, "updated_channels": ["branch:to:payments", "messages"]}', '{"step": 0, "source": "loop", "parents": {}}');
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
