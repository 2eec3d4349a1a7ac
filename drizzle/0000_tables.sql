CREATE SCHEMA "tallyhook";
--> statement-breakpoint
CREATE TABLE "tallyhook"."api_keys" (
	"id" uuid PRIMARY KEY NOT NULL,
	"tenant" text NOT NULL,
	"role" text NOT NULL,
	"name" text,
	"secret_hash" "bytea" NOT NULL,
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
	"note" text NOT NULL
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
	CONSTRAINT "breaks_key_unique" UNIQUE("key")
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
	"started_at" timestamp with time zone NOT NULL,
	"finished_at" timestamp with time zone DEFAULT now() NOT NULL,
	"full_pass" boolean NOT NULL,
	"on_replica" boolean NOT NULL,
	"outcome" text NOT NULL,
	"transactions" bigint NOT NULL,
	"checks" json NOT NULL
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
CREATE INDEX "break_history_break" ON "tallyhook"."break_history" USING btree ("break_id");--> statement-breakpoint
CREATE INDEX "breaks_open" ON "tallyhook"."breaks" USING btree ("kind","source") WHERE closed_at is null;--> statement-breakpoint
CREATE INDEX "links_source_unreported_at_index" ON "tallyhook"."links" USING btree ("source","unreported_at") WHERE "tallyhook"."links"."unreported_at" is not null;--> statement-breakpoint
CREATE INDEX "settlement_rows_payout_id_index" ON "tallyhook"."settlement_rows" USING btree ("payout_id");--> statement-breakpoint
CREATE INDEX "settlement_rows_movement_id_index" ON "tallyhook"."settlement_rows" USING btree ("movement_id");--> statement-breakpoint
CREATE INDEX "settlement_rows_source_at_index" ON "tallyhook"."settlement_rows" USING btree ("source","at");--> statement-breakpoint
CREATE UNIQUE INDEX "pages_open" ON "tallyhook"."pages" USING btree ("cause") WHERE state <> 'resolved';--> statement-breakpoint
CREATE INDEX "check_runs_started" ON "tallyhook"."check_runs" USING btree ("started_at");