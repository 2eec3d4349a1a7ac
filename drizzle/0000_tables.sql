CREATE SCHEMA "tallyhook";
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
CREATE INDEX "break_history_break" ON "tallyhook"."break_history" USING btree ("break_id");--> statement-breakpoint
CREATE INDEX "breaks_open" ON "tallyhook"."breaks" USING btree ("kind","source") WHERE closed_at is null;