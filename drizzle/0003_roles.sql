-- Roles belong to the server and not to one database, so the operator makes them. These procedures,
-- called by the schema's owner, give a role its rights, on later versions' tables too.

create procedure tallyhook.grant_reader(role regrole) language plpgsql as $$
declare
  space text;
begin
  for space in select nspname from pg_namespace where nspname in ('tallyhook', 'bullmq') loop
    execute format('grant usage on schema %I to %s', space, role);
    execute format('grant select on all tables in schema %I to %s', space, role);
    execute format('alter default privileges in schema %I grant select on tables to %s', space, role);
  end loop;
end $$;

create procedure tallyhook.grant_service(role regrole) language plpgsql as $$
declare
  space text;
begin
  if pg_has_role(role, (select nspowner from pg_namespace where nspname = 'tallyhook'), 'member') then
    raise invalid_grant_operation using
      message = format('%s has the rights of the owner, so it could drop the triggers', role),
      hint = 'Create a separate role for the service.';
  end if;

  -- BullMQ's schema is made only when there is no Redis. Making it now covers a later switch.
  create schema if not exists bullmq;
  -- BullMQ makes a sequence for each queue on first use.
  execute format('grant create on schema bullmq to %s', role);
  call tallyhook.grant_reader(role);
  foreach space in array array['tallyhook', 'bullmq'] loop
    execute format($grants$
      grant insert, update, delete on all tables in schema %1$I to %2$s;
      grant usage, select, update on all sequences in schema %1$I to %2$s;
      alter default privileges in schema %1$I grant insert, update, delete on tables to %2$s;
      alter default privileges in schema %1$I grant usage, select, update on sequences to %2$s
    $grants$, space, role);
  end loop;

  execute format($limits$
    revoke insert, update, delete on tallyhook.migrations, tallyhook.ledger_identity,
      tallyhook.chain_heads, tallyhook.transaction_records, tallyhook.entry_totals from %1$s;
    revoke update, delete on tallyhook.transactions, tallyhook.entries, tallyhook.accounts,
      tallyhook.floor_groups, tallyhook.requests from %1$s;
    revoke update, delete on tallyhook.closes, tallyhook.closed_items, tallyhook.closed_payouts
      from %1$s;
    revoke update on tallyhook.responses from %1$s;
    revoke delete on tallyhook.anchor_copies from %1$s;
    grant update (sequence, hash, recorded_at, outbox) on tallyhook.chain_heads to %1$s;
    grant update (frozen, floor_group_id, weight_bps) on tallyhook.accounts to %1$s
  $limits$, role);
end $$;
