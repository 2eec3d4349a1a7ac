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
	"number" bigint PRIMARY KEY NOT NULL,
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
CREATE INDEX "break_history_break" ON "tallyhook"."break_history" USING btree ("break_id");--> statement-breakpoint
CREATE INDEX "breaks_open" ON "tallyhook"."breaks" USING btree ("kind","source") WHERE closed_at is null;--> statement-breakpoint
CREATE UNIQUE INDEX "pages_open" ON "tallyhook"."pages" USING btree ("cause") WHERE state <> 'resolved';