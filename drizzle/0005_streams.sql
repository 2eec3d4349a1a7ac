CREATE FUNCTION tallyhook.record_break_events() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO tallyhook.break_events (id, break_id, tenant, action, at, data)
  SELECT added.id, b.id, b.tenant, added.action, added.at,
         json_build_object(
           'id', b.id::text, 'kind', b.kind, 'source', b.source, 'subject', b.subject,
           'severity', b.severity, 'summary', b.summary, 'amount', b.amount_minor::text,
           'currency', b.currency, 'note', added.note)
  FROM added JOIN tallyhook.breaks b ON b.id = added.break_id;
  RETURN NULL;
END $$;
--> statement-breakpoint
CREATE TRIGGER record_break_events AFTER INSERT ON tallyhook.break_history
REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION tallyhook.record_break_events();
--> statement-breakpoint
-- Some hosts allow no publications. Only the relay needs one, and `doctor` says when it is missing.
DO $$
BEGIN
  CREATE PUBLICATION tallyhook_outbox FOR TABLE tallyhook.ledger_outbox WITH (publish = 'insert');
EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR duplicate_object THEN
  NULL;
END $$;
