CREATE SCHEMA "tallyhook";
--> statement-breakpoint
CREATE TABLE "tallyhook"."sessions" (
	"id" text PRIMARY KEY NOT NULL,
	"key_id" uuid NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"note" text
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."uploads" (
	"id" uuid PRIMARY KEY NOT NULL,
	"session_id" text NOT NULL,
	"name" text NOT NULL,
	"bytes" "bytea" NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."api_keys" (
	"id" uuid PRIMARY KEY NOT NULL,
	"tenant" text NOT NULL,
	"role" text NOT NULL,
	"name" text,
	"secret_hash" "bytea" NOT NULL,
	"created_by" uuid,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"revoked_at" timestamp with time zone,
	CONSTRAINT "api_keys_secretHash_unique" UNIQUE("secret_hash")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."anchor_copies" (
	"ledger" uuid PRIMARY KEY NOT NULL,
	"number" bigint NOT NULL,
	"document" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."ledger_identity" (
	"single" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"id" uuid DEFAULT gen_random_uuid() NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "ledger_identity_single" CHECK ("tallyhook"."ledger_identity"."single")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."break_history" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."break_history_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"break_id" bigint NOT NULL,
	"at" timestamp with time zone DEFAULT now() NOT NULL,
	"action" text NOT NULL,
	"note" text NOT NULL,
	"actor" text
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."breaks" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."breaks_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"key" "bytea" NOT NULL,
	"tenant" text NOT NULL,
	"kind" text NOT NULL,
	"source" text,
	"subject" text NOT NULL,
	"severity" text NOT NULL,
	"cause" text,
	"summary" text NOT NULL,
	"amount_minor" numeric,
	"currency" text,
	"evidence" json NOT NULL,
	"last_action" text NOT NULL,
	"opened_at" timestamp with time zone DEFAULT now() NOT NULL,
	"closed_at" timestamp with time zone,
	"snoozed_until" timestamp with time zone,
	"accepted" boolean DEFAULT false NOT NULL,
	"correction" uuid,
	CONSTRAINT "breaks_key_unique" UNIQUE("key")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."actions" (
	"id" uuid PRIMARY KEY NOT NULL,
	"tenant" text NOT NULL,
	"idempotency_key" text,
	"request" json NOT NULL,
	"digest" text NOT NULL,
	"status" text NOT NULL,
	"steps" json NOT NULL,
	"moves" json NOT NULL,
	"matches" uuid[] NOT NULL,
	"requested_by" text NOT NULL,
	"requester_key" uuid,
	"holder" text NOT NULL,
	"requested_at" timestamp with time zone DEFAULT now() NOT NULL,
	"decided_by" text,
	"decided_at" timestamp with time zone,
	"decision_reason" text
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."closed_items" (
	"close_id" integer NOT NULL,
	"list" text NOT NULL,
	"kind" text NOT NULL,
	"source" text NOT NULL,
	"id" text NOT NULL,
	"reference" text,
	"description" text,
	"currency" text NOT NULL,
	"amount_minor" numeric,
	"date" date NOT NULL,
	"since" date NOT NULL,
	"until" date NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."closed_payouts" (
	"close_id" integer NOT NULL,
	"source" text NOT NULL,
	"payout_id" text NOT NULL,
	"date" date NOT NULL,
	"booked_on" date NOT NULL,
	"standing" text NOT NULL,
	"lines" json NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."closes" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."closes_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"tenant" text NOT NULL,
	"first_day" date NOT NULL,
	"last_day" date NOT NULL,
	"timezone" text NOT NULL,
	"ends_at" timestamp with time zone NOT NULL,
	"recorded_by" timestamp with time zone NOT NULL,
	"closed_at" timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
	"closed_by" text NOT NULL,
	"despite" text,
	"waived" json NOT NULL,
	CONSTRAINT "closes_tenant_firstDay_unique" UNIQUE("tenant","first_day")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."import_rows" (
	"import_id" uuid NOT NULL,
	"line" integer NOT NULL,
	"subject" text NOT NULL,
	"content" json NOT NULL,
	CONSTRAINT "import_rows_import_id_line_pk" PRIMARY KEY("import_id","line")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."imports" (
	"id" uuid PRIMARY KEY NOT NULL,
	"tenant" text NOT NULL,
	"kind" text NOT NULL,
	"name" text NOT NULL,
	"digest" text,
	"rows" integer DEFAULT 0 NOT NULL,
	"read_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "imports_tenant_digest_unique" UNIQUE("tenant","digest")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."opening_balances" (
	"tenant" text NOT NULL,
	"account" text NOT NULL,
	"currency" text NOT NULL,
	"debit_minor" bigint NOT NULL,
	CONSTRAINT "opening_balances_account_currency_tenant_pk" PRIMARY KEY("account","currency","tenant")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."daily_volumes" (
	"tenant" text NOT NULL,
	"day" date NOT NULL,
	"transactions" bigint NOT NULL,
	CONSTRAINT "daily_volumes_tenant_day_pk" PRIMARY KEY("tenant","day")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."volume_cursors" (
	"chain" smallint PRIMARY KEY NOT NULL,
	"sequence" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."backfill_cursors" (
	"source" text PRIMARY KEY NOT NULL,
	"since" timestamp with time zone NOT NULL,
	"through" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."picked_files" (
	"source" text NOT NULL,
	"name" text NOT NULL,
	"version" text NOT NULL,
	"refusal" text,
	CONSTRAINT "picked_files_source_name_pk" PRIMARY KEY("source","name")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."backlog" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."backlog_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"source" text NOT NULL,
	"lane" smallint NOT NULL,
	"delivery_ids" bigint[] NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."deliveries" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."deliveries_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"received_at" timestamp with time zone DEFAULT now() NOT NULL,
	"lane" smallint NOT NULL,
	"is_ascii" boolean DEFAULT false NOT NULL,
	"source" text NOT NULL,
	"event_id" text NOT NULL,
	"set_aside" text,
	"reason" text,
	"body" "bytea",
	CONSTRAINT "deliveries_eventId_source_unique" UNIQUE("event_id","source")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."fetches" (
	"source" text NOT NULL,
	"what" text NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"attempts" integer DEFAULT 0 NOT NULL,
	"refused" boolean DEFAULT false NOT NULL,
	"due_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "fetches_source_what_pk" PRIMARY KEY("source","what")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."file_chunks" (
	"file_id" bigint NOT NULL,
	"position" integer NOT NULL,
	"bytes" "bytea" NOT NULL,
	CONSTRAINT "file_chunks_file_id_position_pk" PRIMARY KEY("file_id","position")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."files" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."files_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"tenant" text NOT NULL,
	"source" text,
	"name" text NOT NULL,
	"sha256" text NOT NULL,
	"size" bigint NOT NULL,
	"received_at" timestamp with time zone DEFAULT now() NOT NULL,
	"status" text DEFAULT 'waiting' NOT NULL,
	"unattended" boolean NOT NULL,
	"claimed_until" timestamp with time zone,
	"summary" json,
	"refusal" json,
	CONSTRAINT "files_sha256_tenant_source_unique" UNIQUE NULLS NOT DISTINCT("sha256","tenant","source")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."source_states" (
	"source" text PRIMARY KEY NOT NULL,
	"paused" boolean DEFAULT false NOT NULL,
	"last_received_at" timestamp with time zone,
	"bad_signatures" integer DEFAULT 0 NOT NULL,
	"bad_signatures_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."accounts" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."accounts_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"tenant" text NOT NULL,
	"code" text NOT NULL,
	"currency" text NOT NULL,
	"shards" smallint NOT NULL,
	"allow_negative" boolean NOT NULL,
	"frozen" boolean DEFAULT false NOT NULL,
	"low_water_minor" bigint,
	"floor_group_id" integer,
	"weight_bps" integer
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."balance_marks" (
	"account_id" integer NOT NULL,
	"shard" smallint NOT NULL,
	"recorded_at" timestamp with time zone NOT NULL,
	"debits" bigint DEFAULT 0 NOT NULL,
	"credits" bigint DEFAULT 0 NOT NULL,
	"pending_debits" bigint DEFAULT 0 NOT NULL,
	"pending_credits" bigint DEFAULT 0 NOT NULL,
	CONSTRAINT "balance_marks_pkey" PRIMARY KEY("account_id","shard","recorded_at")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."balances" (
	"account_id" integer NOT NULL,
	"shard" smallint NOT NULL,
	"unmarked" smallint DEFAULT 0 NOT NULL,
	"debits" bigint DEFAULT 0 NOT NULL,
	"credits" bigint DEFAULT 0 NOT NULL,
	"pending_debits" bigint DEFAULT 0 NOT NULL,
	"pending_credits" bigint DEFAULT 0 NOT NULL,
	"swept_minor" bigint DEFAULT 0 NOT NULL,
	"recorded_at" timestamp with time zone DEFAULT '1970-01-01T00:00:00Z' NOT NULL,
	CONSTRAINT "balances_pkey" PRIMARY KEY("account_id","shard")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."chain_heads" (
	"chain" smallint PRIMARY KEY NOT NULL,
	"sequence" bigint NOT NULL,
	"hash" "bytea" NOT NULL,
	"recorded_at" timestamp with time zone NOT NULL,
	"outbox" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."entries" (
	"sequence" bigint NOT NULL,
	"debit_minor" bigint NOT NULL,
	"recorded_at" timestamp with time zone NOT NULL,
	"effective_at" timestamp with time zone NOT NULL,
	"account_id" integer NOT NULL,
	"ordinal" integer NOT NULL,
	"chain" smallint NOT NULL,
	"position" smallint NOT NULL,
	"shard" smallint NOT NULL,
	"lag" smallint NOT NULL,
	"kind" text NOT NULL,
	"currency" text NOT NULL,
	CONSTRAINT "entries_pkey" PRIMARY KEY("chain","sequence","position"),
	CONSTRAINT "entries_amount" CHECK (debit_minor <> 0)
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."floor_groups" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."floor_groups_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"floor_minor" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."open_holds" (
	"id" uuid PRIMARY KEY NOT NULL,
	"expires_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."requests" (
	"recorded_at" timestamp with time zone NOT NULL,
	"responses_id" uuid NOT NULL,
	"responses_line" smallint NOT NULL,
	"status" smallint NOT NULL,
	"tenant" text NOT NULL,
	"key" text NOT NULL,
	"fingerprint" "bytea" NOT NULL,
	"transaction_ids" uuid[],
	"response" text,
	CONSTRAINT "requests_pkey" PRIMARY KEY("key","tenant")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."responses" (
	"recorded_at" timestamp with time zone NOT NULL,
	"id" uuid NOT NULL,
	"bodies" text NOT NULL,
	CONSTRAINT "responses_pkey" PRIMARY KEY("recorded_at","id")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."transactions" (
	"id" uuid PRIMARY KEY NOT NULL,
	"sequence" bigint NOT NULL,
	"recorded_at" timestamp with time zone NOT NULL,
	"effective_at" timestamp with time zone NOT NULL,
	"chain" smallint NOT NULL,
	"entry_count" smallint NOT NULL,
	"booked" boolean NOT NULL,
	"closes_hold" boolean NOT NULL,
	"phase" text NOT NULL,
	"tenant" text NOT NULL,
	"key" text NOT NULL,
	"correlation" text NOT NULL,
	"fingerprint" "bytea" NOT NULL,
	"hash" "bytea" NOT NULL,
	"actor" text,
	"hold_id" uuid,
	"reverses_id" uuid,
	"source" text,
	"reference" text,
	"batch" text,
	"expires_at" timestamp with time zone,
	"metadata" jsonb
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."bank_cursors" (
	"source" text PRIMARY KEY NOT NULL,
	"turn" bigint DEFAULT 0 NOT NULL,
	"collected" jsonb DEFAULT '{}'::jsonb NOT NULL,
	"offered_item" bigint DEFAULT 0 NOT NULL,
	"settings" text DEFAULT '' NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."bank_items" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."bank_items_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"source" text NOT NULL,
	"kind" text NOT NULL,
	"origin" text NOT NULL,
	"currency" text NOT NULL,
	"amount_minor" bigint NOT NULL,
	"date" date NOT NULL,
	"reference" text,
	"key" text,
	"batch" text,
	"batch_key" text,
	"provider" text,
	"aliases" text[],
	"legs" json,
	"settles" text,
	"reverses" text,
	"booked" boolean DEFAULT false NOT NULL,
	"match_id" uuid
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."bank_lines" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."bank_lines_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"source" text NOT NULL,
	"currency" text NOT NULL,
	"date" date NOT NULL,
	"statement_id" uuid NOT NULL,
	"fingerprint" text NOT NULL,
	"amount_minor" bigint NOT NULL,
	"bank_reference" text,
	"particulars" jsonb NOT NULL,
	"details" json,
	"seen_in" uuid,
	"parent_id" bigint,
	"state" text DEFAULT 'new' NOT NULL,
	"match_id" uuid,
	"keys" text[],
	"names" text,
	"expected_minor" numeric,
	"missing_account" text,
	"failure" text,
	"unmatched_by_hand" boolean DEFAULT false NOT NULL,
	"tried_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."bank_matches" (
	"id" uuid PRIMARY KEY NOT NULL,
	"source" text NOT NULL,
	"reason" text NOT NULL,
	"note" text NOT NULL,
	"currency" text NOT NULL,
	"excess_minor" bigint,
	"matched_at" timestamp with time zone DEFAULT now() NOT NULL,
	"first_date" date DEFAULT '-infinity' NOT NULL,
	"last_date" date DEFAULT 'infinity' NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."bank_rejections" (
	"digest" text PRIMARY KEY NOT NULL,
	"sources" text[] NOT NULL,
	"file_name" text NOT NULL,
	"references" text[] NOT NULL,
	"batches" text[] NOT NULL,
	"reason" text NOT NULL,
	"applied" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."bank_statements" (
	"id" uuid PRIMARY KEY NOT NULL,
	"source" text NOT NULL,
	"currency" text NOT NULL,
	"kind" text NOT NULL,
	"format" text NOT NULL,
	"label" text,
	"file_id" text NOT NULL,
	"file_name" text NOT NULL,
	"digest" text NOT NULL,
	"created_at" text,
	"page" integer NOT NULL,
	"whole" boolean NOT NULL,
	"first_date" date NOT NULL,
	"last_date" date NOT NULL,
	"opening_minor" bigint,
	"closing_minor" bigint,
	"lines_minor" numeric NOT NULL,
	"lines" integer NOT NULL,
	"discrepancy" text,
	"replaced_by" uuid
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."staged_lines" (
	"statement_id" uuid NOT NULL,
	"fingerprint" text NOT NULL,
	"amount_minor" bigint NOT NULL,
	"bank_reference" text,
	"particulars" jsonb NOT NULL,
	"details" json,
	"position" integer NOT NULL,
	"date" date,
	"staged_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "staged_lines_statement_id_position_pk" PRIMARY KEY("statement_id","position")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."links" (
	"source" text NOT NULL,
	"key" text NOT NULL,
	"root" text,
	"family" text,
	"claimants" text,
	"held" boolean NOT NULL,
	"unreported_at" timestamp with time zone,
	"untold_refund" boolean NOT NULL,
	CONSTRAINT "links_key_source_pk" PRIMARY KEY("key","source")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."payouts" (
	"source" text NOT NULL,
	"payout_id" text NOT NULL,
	"tenant" text NOT NULL,
	"currency" text NOT NULL,
	"amount_minor" bigint NOT NULL,
	"status" text NOT NULL,
	"created_at" timestamp with time zone NOT NULL,
	"arrival_date" date,
	"bank_references" text[] NOT NULL,
	"transit_account" text NOT NULL,
	"rows_minor" bigint,
	"rows_complete_at" timestamp with time zone,
	CONSTRAINT "payouts_source_payout_id_pk" PRIMARY KEY("source","payout_id")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."rule_sets" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."rule_sets_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"source" text NOT NULL,
	"rules" text NOT NULL,
	"since" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "rule_sets_source_rules_unique" UNIQUE("source","rules")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."settlement_rows" (
	"source" text NOT NULL,
	"row_id" text NOT NULL,
	"type" text NOT NULL,
	"payout_id" text,
	"movement_id" text NOT NULL,
	"currency" text NOT NULL,
	"gross_minor" bigint NOT NULL,
	"fee_minor" bigint NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"origin" text NOT NULL,
	CONSTRAINT "settlement_rows_row_id_source_pk" PRIMARY KEY("row_id","source")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."page_deliveries" (
	"page_id" uuid NOT NULL,
	"pager" text NOT NULL,
	"revision" integer DEFAULT 0 NOT NULL,
	"delivered_at" timestamp with time zone,
	"leased_until" timestamp with time zone,
	"error" text,
	CONSTRAINT "page_deliveries_page_id_pager_pk" PRIMARY KEY("page_id","pager")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."pages" (
	"id" uuid PRIMARY KEY DEFAULT gen_random_uuid() NOT NULL,
	"cause" text NOT NULL,
	"state" text DEFAULT 'firing' NOT NULL,
	"revision" integer DEFAULT 1 NOT NULL,
	"trouble" json NOT NULL,
	"snoozed_until" timestamp with time zone,
	"snooze_reason" text,
	"resolved_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."check_runs" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."check_runs_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"started_at" timestamp with time zone DEFAULT now() NOT NULL,
	"finished_at" timestamp with time zone,
	"full_pass" boolean NOT NULL,
	"on_replica" boolean NOT NULL,
	"outcome" text,
	"transactions" bigint,
	"checks" json
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."checked_totals" (
	"account_id" integer NOT NULL,
	"shard" smallint NOT NULL,
	"debits" numeric NOT NULL,
	"credits" numeric NOT NULL,
	"pending_debits" numeric NOT NULL,
	"pending_credits" numeric NOT NULL,
	CONSTRAINT "checked_totals_account_id_shard_pk" PRIMARY KEY("account_id","shard")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."checkpoint" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"version" integer NOT NULL,
	"heads" json NOT NULL,
	"needs_full_pass" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."duties" (
	"name" text PRIMARY KEY NOT NULL,
	"cron" text NOT NULL,
	"due_at" timestamp with time zone NOT NULL,
	"leased_until" timestamp with time zone,
	"failures" integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."break_events" (
	"id" bigint PRIMARY KEY NOT NULL,
	"sequence" bigint,
	"break_id" bigint NOT NULL,
	"tenant" text NOT NULL,
	"action" text NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"data" json NOT NULL,
	CONSTRAINT "break_events_sequence_unique" UNIQUE("sequence")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."ledger_outbox" (
	"id" uuid NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"sequence" bigint NOT NULL,
	"chain" smallint NOT NULL,
	"key" text NOT NULL,
	"payload" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."outgoing_webhooks" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tallyhook"."outgoing_webhooks_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"endpoint" text NOT NULL,
	"event_id" text NOT NULL,
	"key" text NOT NULL,
	"body" text NOT NULL,
	"queued_at" timestamp with time zone DEFAULT now() NOT NULL,
	"attempts" integer DEFAULT 0 NOT NULL,
	"due_at" timestamp with time zone DEFAULT now() NOT NULL,
	"failure" text,
	"done_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."parked_stream_messages" (
	"message_id" text PRIMARY KEY NOT NULL,
	"topic" text NOT NULL,
	"partition" integer NOT NULL,
	"offset" text NOT NULL,
	"timestamp_ms" bigint NOT NULL,
	"headers" json NOT NULL,
	"value" "bytea" NOT NULL,
	"reason" text NOT NULL,
	"parked_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."processed_stream_events" (
	"consumer_group" text NOT NULL,
	"message_id" text NOT NULL,
	"processed_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "processed_stream_events_consumer_group_message_id_pk" PRIMARY KEY("consumer_group","message_id")
);
--> statement-breakpoint
CREATE TABLE "tallyhook"."stream_cursors" (
	"name" text PRIMARY KEY NOT NULL,
	"positions" bigint[] NOT NULL,
	"moved_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
ALTER TABLE "tallyhook"."sessions" ADD CONSTRAINT "sessions_key_id_api_keys_id_fk" FOREIGN KEY ("key_id") REFERENCES "tallyhook"."api_keys"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "tallyhook"."uploads" ADD CONSTRAINT "uploads_session_id_sessions_id_fk" FOREIGN KEY ("session_id") REFERENCES "tallyhook"."sessions"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "tallyhook"."accounts" ADD CONSTRAINT "accounts_floor_group_id_floor_groups_id_fk" FOREIGN KEY ("floor_group_id") REFERENCES "tallyhook"."floor_groups"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "break_history_break" ON "tallyhook"."break_history" USING btree ("break_id");--> statement-breakpoint
CREATE INDEX "breaks_open" ON "tallyhook"."breaks" USING btree ("kind","source") WHERE closed_at is null;--> statement-breakpoint
CREATE INDEX "breaks_accepted" ON "tallyhook"."breaks" USING btree ("kind","source") WHERE accepted;--> statement-breakpoint
CREATE INDEX "breaks_corrected" ON "tallyhook"."breaks" USING btree ("kind") WHERE correction is not null;--> statement-breakpoint
CREATE INDEX "breaks_closed" ON "tallyhook"."breaks" USING btree ("tenant","closed_at") WHERE closed_at is not null;--> statement-breakpoint
CREATE INDEX "breaks_subject" ON "tallyhook"."breaks" USING hash ("subject");--> statement-breakpoint
CREATE INDEX "breaks_queue" ON "tallyhook"."breaks" USING btree ("tenant","id") WHERE closed_at is null;--> statement-breakpoint
CREATE UNIQUE INDEX "actions_tenant_idempotency_key_index" ON "tallyhook"."actions" USING btree ("tenant","idempotency_key");--> statement-breakpoint
CREATE INDEX "actions_tenant_id_index" ON "tallyhook"."actions" USING btree ("tenant","id");--> statement-breakpoint
CREATE INDEX "actions_holder_requested_at_index" ON "tallyhook"."actions" USING btree ("holder","requested_at");--> statement-breakpoint
CREATE INDEX "actions_matches_index" ON "tallyhook"."actions" USING gin ("matches");--> statement-breakpoint
CREATE INDEX "actions_pending" ON "tallyhook"."actions" USING btree ("tenant","id") WHERE status = 'pending';--> statement-breakpoint
CREATE INDEX "closed_items_close_id_list_until_index" ON "tallyhook"."closed_items" USING btree ("close_id","list","until");--> statement-breakpoint
CREATE INDEX "closed_payouts_close_id_booked_on_index" ON "tallyhook"."closed_payouts" USING btree ("close_id","booked_on");--> statement-breakpoint
CREATE INDEX "closed_payouts_payout_id_index" ON "tallyhook"."closed_payouts" USING btree ("payout_id");--> statement-breakpoint
CREATE INDEX "backlog_source_lane_id_index" ON "tallyhook"."backlog" USING btree ("source","lane","id");--> statement-breakpoint
CREATE INDEX "deliveries_set_aside_id_index" ON "tallyhook"."deliveries" USING btree ("set_aside","id") WHERE "tallyhook"."deliveries"."set_aside" is not null;--> statement-breakpoint
CREATE INDEX "files_received_at_index" ON "tallyhook"."files" USING btree ("received_at") WHERE "tallyhook"."files"."status" = 'waiting';--> statement-breakpoint
CREATE INDEX "accounts_floor_group" ON "tallyhook"."accounts" USING btree ("floor_group_id") WHERE floor_group_id is not null;--> statement-breakpoint
CREATE INDEX "accounts_frozen" ON "tallyhook"."accounts" USING btree ("id") WHERE frozen;--> statement-breakpoint
CREATE INDEX "accounts_pools" ON "tallyhook"."accounts" USING btree ("id") WHERE shards in (16, 32);--> statement-breakpoint
CREATE INDEX "entries_account" ON "tallyhook"."entries" USING btree ("account_id","shard","recorded_at");--> statement-breakpoint
CREATE UNIQUE INDEX "floor_groups_name" ON "tallyhook"."floor_groups" USING btree ("tenant","name");--> statement-breakpoint
CREATE INDEX "open_holds_expiry" ON "tallyhook"."open_holds" USING btree ("expires_at","id") WHERE expires_at is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "transactions_chain" ON "tallyhook"."transactions" USING btree ("chain","sequence");--> statement-breakpoint
CREATE UNIQUE INDEX "transactions_booked_key" ON "tallyhook"."transactions" USING btree ("key","tenant") WHERE booked;--> statement-breakpoint
CREATE UNIQUE INDEX "transactions_hold" ON "tallyhook"."transactions" USING btree ("hold_id",nullif(closes_hold, false)) WHERE hold_id is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "transactions_reversal" ON "tallyhook"."transactions" USING btree ("reverses_id") WHERE reverses_id is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "transactions_reference" ON "tallyhook"."transactions" USING btree ("tenant","reference","source") WHERE reference is not null;--> statement-breakpoint
CREATE INDEX "transactions_batch" ON "tallyhook"."transactions" USING btree ("tenant","batch") WHERE batch is not null;--> statement-breakpoint
CREATE INDEX "transactions_correlation" ON "tallyhook"."transactions" USING btree ("correlation","tenant") WHERE correlation <> key;--> statement-breakpoint
CREATE UNIQUE INDEX "bank_items_origin_source_currency_index" ON "tallyhook"."bank_items" USING btree ("origin","source","currency");--> statement-breakpoint
CREATE INDEX "bank_items_key_id_index" ON "tallyhook"."bank_items" USING btree ("key","id") WHERE key is not null;--> statement-breakpoint
CREATE INDEX "bank_items_batch_key_index" ON "tallyhook"."bank_items" USING btree ("batch_key") WHERE batch_key is not null;--> statement-breakpoint
CREATE INDEX "bank_items_match_id_index" ON "tallyhook"."bank_items" USING btree ("match_id") WHERE match_id is not null;--> statement-breakpoint
CREATE INDEX "bank_items_reverses_index" ON "tallyhook"."bank_items" USING btree ("reverses") WHERE reverses is not null;--> statement-breakpoint
CREATE INDEX "bank_items_payouts" ON "tallyhook"."bank_items" USING btree ("source") WHERE kind = 'payout';--> statement-breakpoint
CREATE INDEX "bank_items_unmatched" ON "tallyhook"."bank_items" USING btree ("source","amount_minor","date") WHERE match_id is null and kind <> 'hold';--> statement-breakpoint
CREATE INDEX "bank_lines_statement_id_index" ON "tallyhook"."bank_lines" USING btree ("statement_id");--> statement-breakpoint
CREATE INDEX "bank_lines_match_id_index" ON "tallyhook"."bank_lines" USING btree ("match_id") WHERE match_id is not null;--> statement-breakpoint
CREATE INDEX "bank_lines_parent_id_index" ON "tallyhook"."bank_lines" USING btree ("parent_id") WHERE parent_id is not null;--> statement-breakpoint
CREATE INDEX "bank_lines_due" ON "tallyhook"."bank_lines" USING btree ("source","state","id") WHERE state in ('new', 'unnamed', 'dropped');--> statement-breakpoint
CREATE INDEX "bank_lines_waiting" ON "tallyhook"."bank_lines" USING btree ("source","state","amount_minor","date") WHERE state in ('unnamed', 'open', 'tentative');--> statement-breakpoint
CREATE INDEX "bank_lines_naming" ON "tallyhook"."bank_lines" USING btree ("source","names") WHERE names is not null;--> statement-breakpoint
CREATE INDEX "bank_lines_reference" ON "tallyhook"."bank_lines" USING btree ("bank_reference") WHERE state = 'matched' and bank_reference is not null;--> statement-breakpoint
CREATE INDEX "bank_lines_tentative" ON "tallyhook"."bank_lines" USING btree ("source","tried_at") WHERE state = 'tentative';--> statement-breakpoint
CREATE INDEX "bank_matches_source_index" ON "tallyhook"."bank_matches" USING btree ("source") WHERE excess_minor is not null;--> statement-breakpoint
CREATE INDEX "bank_matches_source_last_date_first_date_index" ON "tallyhook"."bank_matches" USING btree ("source","last_date","first_date");--> statement-breakpoint
CREATE INDEX "bank_rejections_digest_index" ON "tallyhook"."bank_rejections" USING btree ("digest") WHERE not applied;--> statement-breakpoint
CREATE UNIQUE INDEX "bank_statements_source_digest_index" ON "tallyhook"."bank_statements" USING btree ("source","digest");--> statement-breakpoint
CREATE INDEX "links_source_unreported_at_index" ON "tallyhook"."links" USING btree ("source","unreported_at") WHERE "tallyhook"."links"."unreported_at" is not null;--> statement-breakpoint
CREATE INDEX "links_source_index" ON "tallyhook"."links" USING btree ("source") WHERE "tallyhook"."links"."untold_refund";--> statement-breakpoint
CREATE INDEX "settlement_rows_payout_id_index" ON "tallyhook"."settlement_rows" USING btree ("payout_id");--> statement-breakpoint
CREATE INDEX "settlement_rows_movement_id_index" ON "tallyhook"."settlement_rows" USING btree ("movement_id");--> statement-breakpoint
CREATE INDEX "settlement_rows_source_at_index" ON "tallyhook"."settlement_rows" USING btree ("source","at");--> statement-breakpoint
CREATE INDEX "settlement_rows_outgoing" ON "tallyhook"."settlement_rows" USING btree ("source","at") WHERE "tallyhook"."settlement_rows"."gross_minor" < 0;--> statement-breakpoint
CREATE UNIQUE INDEX "pages_open" ON "tallyhook"."pages" USING btree ("cause") WHERE state <> 'resolved';--> statement-breakpoint
CREATE INDEX "check_runs_started" ON "tallyhook"."check_runs" USING btree ("started_at");--> statement-breakpoint
CREATE INDEX "break_events_unnumbered" ON "tallyhook"."break_events" USING btree ("id") WHERE sequence is null;--> statement-breakpoint
CREATE INDEX "outgoing_webhooks_waiting" ON "tallyhook"."outgoing_webhooks" USING btree ("endpoint","id") WHERE done_at is null;