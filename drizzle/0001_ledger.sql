-- Room on each page lets a row be updated in place, without touching its index.
alter table tallyhook.balances set (fillfactor = 80);
alter table tallyhook.chain_heads set (fillfactor = 10);

-- Codes and keys compare as bytes: faster than by a language's rules, and the same on every server.
alter table tallyhook.accounts alter tenant type text collate "C",
  alter code type text collate "C", alter currency type text collate "C";
alter table tallyhook.requests alter tenant type text collate "C", alter key type text collate "C";
alter table tallyhook.transactions alter tenant type text collate "C",
  alter key type text collate "C", alter correlation type text collate "C",
  alter reference type text collate "C";

insert into tallyhook.chain_heads (chain, sequence, hash, recorded_at)
select chain, 0, decode(repeat('00', 32), 'hex'), 'epoch' from generate_series(0, 63) as chain;
--> statement-breakpoint

-- History defends itself.

create function tallyhook.refuse_change() returns trigger language plpgsql as $$
begin
  raise integrity_constraint_violation using
    message = format('%s on %s is refused: the ledger is append-only', tg_op, tg_table_name),
    hint = 'Correct a transaction by reversing it.';
end $$;

create trigger append_only before update or delete or truncate on tallyhook.transactions
  for each statement execute function tallyhook.refuse_change();
create trigger append_only before update or delete or truncate on tallyhook.entries
  for each statement execute function tallyhook.refuse_change();
create trigger append_only
  before update of id, tenant, code, currency, shards or delete or truncate on tallyhook.accounts
  for each statement execute function tallyhook.refuse_change();
create trigger append_only
  before update of tenant, key, fingerprint, status, transaction_ids or delete or truncate
  on tallyhook.requests
  for each statement execute function tallyhook.refuse_change();
create trigger append_only before update of chain or delete or truncate on tallyhook.chain_heads
  for each statement execute function tallyhook.refuse_change();

-- A transaction and all its entries arrive in one statement. An old transaction's positions are
-- taken, so a statement that must supply every position from 0 cannot extend it.
create function tallyhook.check_entries() returns trigger language plpgsql as $$
begin
  if exists (
    select from (
      select chain, sequence, count(*) as entry_count, min(position) as first,
        max(position) as last, min(currency collate "C") = max(currency collate "C") as one_currency,
        sum(debit_minor) as total, sum(debit_minor) filter (where kind = 'post') as posted
      from added group by chain, sequence
    ) as legs
    left join tallyhook.transactions as header using (chain, sequence)
    where header.entry_count is distinct from legs.entry_count
      or first <> 0 or last <> legs.entry_count - 1
      or total <> 0 or posted <> 0
      or not one_currency and (chain, sequence) in (
        select chain, sequence from added
        group by chain, sequence, currency, kind = 'post' having sum(debit_minor) <> 0
      )
  ) then
    raise check_violation using message =
      'entries must balance in each currency and be inserted whole, with their transaction';
  end if;
  if exists (
    select from (select distinct account_id, currency, kind from added) as used
    left join tallyhook.accounts on accounts.id = used.account_id
    where accounts.currency is distinct from used.currency
      or kind not in ('hold', 'release', 'post')
  ) then
    raise check_violation using message =
      'an entry must be a hold, release or post on an account of its currency';
  end if;
  return null;
end $$;

create trigger whole_and_balanced after insert on tallyhook.entries
  referencing new table as added for each statement execute function tallyhook.check_entries();

create function tallyhook.check_transactions() returns trigger language plpgsql as $$
begin
  if exists (
    select from added where not exists (
      select from tallyhook.entries
      where (chain, sequence, position) = (added.chain, added.sequence, 0)
    )
  ) then
    raise check_violation using message = 'a transaction must be inserted with its entries';
  end if;
  return null;
end $$;

create trigger not_empty after insert on tallyhook.transactions
  referencing new table as added for each statement execute function tallyhook.check_transactions();
--> statement-breakpoint

-- Posting. These are functions so that their plans are cached without named prepared statements,
-- which PgBouncer in transaction mode may not have.

create function tallyhook.instant_text(instant timestamptz) returns text language sql stable
  return to_char(instant at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');

-- The later of the clock and the last commit, so time never runs backwards in the ledger.
create function tallyhook.ledger_time() returns timestamptz language plpgsql as $$
begin
  return greatest(
    clock_timestamp(),
    (select max(recorded_at) from tallyhook.chain_heads where chain >= 0)
  );
end $$;

-- Locks the given chains and those of the given transactions.
create function tallyhook.lock_chains(chains smallint[], ids uuid[]) returns json
language plpgsql as $$
declare
  heads json;
begin
  if cardinality(ids) > 0 then
    chains := chains || array(select distinct chain from tallyhook.transactions where id = any (ids));
  end if;
  select json_agg(head) into heads from (
    select chain, sequence, encode(hash, 'hex') as hash, outbox from tallyhook.chain_heads
    where chain = any (chains) order by chain for no key update
  ) as head;
  return heads;
end $$;

-- Opens the accounts that do not exist yet, and returns their ids.
create function tallyhook.open_accounts(
  tenants text[], codes text[], currencies text[], shard_counts smallint[],
  allow_negatives boolean[], low_waters bigint[]
) returns setof integer language plpgsql as $$
begin
  return query
  with opened as (
    insert into tallyhook.accounts (tenant, code, currency, shards, allow_negative, low_water_minor)
    select * from unnest(tenants, codes, currencies, shard_counts, allow_negatives, low_waters)
      as wanted (tenant, code, currency)
    -- A conflict would use up an id.
    where not exists (
      select from tallyhook.accounts
      where (tenant, code, currency) = (wanted.tenant, wanted.code, wanted.currency)
    )
    order by tenant, code, currency -- Overlapping batches wait on keys in one order.
    on conflict do nothing
    returning id, shards
  ), zeroed as (
    insert into tallyhook.balances (account_id, shard)
    select id, generate_series(0, shards - 1) from opened
  )
  select id from opened;
end $$;

-- Takes every lock that a batch needs, in the one order that rules out deadlock, and returns what
-- its decisions read. Each statement sees what was committed while the one before it waited.
-- Accounts' settings change only under all 64 chain locks, so any one of them holds those still.
create function tallyhook.lock_ledger(
  chains smallint[],
  tenants text[], codes text[], currencies text[], chains_by_account text[],
  shards_if_missing smallint[], whole_pools boolean,
  key_tenants text[], keys text[]
) returns json language plpgsql as $$
declare
  heads json := tallyhook.lock_chains(chains, '{}');
  shards json;
  used_keys json;
begin
  if cardinality(shards_if_missing) > 0 then
    perform tallyhook.open_accounts(
      tenants, codes, currencies, shards_if_missing,
      array(select shard_count > 1 from unnest(shards_if_missing) as shard_count), '{}'
    );
  end if;

  with named as (
    select accounts.id, accounts.shards, accounts.allow_negative, accounts.frozen,
      accounts.floor_group_id, accounts.weight_bps, wanted.place,
      case
        when accounts.shards = 1 then '{0}'
        when accounts.shards < 64 and whole_pools then array(select generate_series(0, 31))
        else array(select unnest(wanted.chains::integer[]) % accounts.shards)
      end as needed
    from unnest(tenants, codes, currencies, chains_by_account) with ordinality
      as wanted (tenant, code, currency, chains, place)
    join tallyhook.accounts using (tenant, code, currency)
  ), reached as (
    select * from named
    union all
    select id, accounts.shards, allow_negative, frozen, floor_group_id, weight_bps, null, '{0}'
    from (select distinct floor_group_id from named where floor_group_id is not null) as touched
    join tallyhook.accounts using (floor_group_id)
  ), locked as (
    select * from reached
    join tallyhook.balances on account_id = reached.id and shard = any (needed)
    order by account_id, shard for no key update of balances
  )
  select json_agg(json_build_array(
    place, id, locked.shards, allow_negative, frozen, shard, unmarked,
    concat_ws(' ', debits, credits, pending_debits, pending_credits, swept_minor),
    case when floor_group_id is not null then (
      select json_build_object(
        'tenant', accounts.tenant, 'code', code, 'currency', currency, 'weightBps', weight_bps,
        'groupId', floor_groups.id, 'name', name, 'floorMinor', floor_minor::text
      )
      from tallyhook.accounts join tallyhook.floor_groups on floor_groups.id = floor_group_id
      where accounts.id = locked.id
    ) end
  )) into shards from locked;

  if cardinality(keys) > 0 then
    select json_agg(place) into used_keys
    from unnest(key_tenants, keys) with ordinality as asked (tenant, key, place)
    join tallyhook.requests using (tenant, key);
  end if;

  return json_build_object(
    'heads', heads, 'shards', shards, 'usedKeys', used_keys,
    'recordedAt', tallyhook.instant_text(tallyhook.ledger_time() + interval '1 microsecond')
  );
end $$;

-- Writes a batch. Parameters are columns: t_ of transactions, e_ of entries, b_ of balances, h_ of
-- chain heads and r_ of requests. An empty array is a column of nulls.
create function tallyhook.write_ledger(
  stamp timestamptz,
  t_id uuid[], t_chain smallint[], t_sequence bigint[], t_effective_at timestamptz[],
  t_entry_count smallint[], t_booked boolean[], t_closes_hold boolean[], t_phase text[],
  t_tenant text[], t_key text[], t_correlation text[], t_actor text[], t_hold_id uuid[],
  t_reverses_id uuid[], t_source text[], t_reference text[], t_batch text[],
  t_expires_at timestamptz[], t_metadata jsonb[], t_fingerprints bytea, t_hashes bytea,
  e_chain smallint[], e_sequence bigint[], e_position smallint[], e_account_id integer[],
  e_shard smallint[], e_kind text[], e_currency text[], e_debit_minor bigint[],
  e_effective_at timestamptz[], e_lag smallint[],
  b_account_id integer[], b_shard smallint[], b_debits bigint[], b_credits bigint[],
  b_pending_debits bigint[], b_pending_credits bigint[], b_swept_minor bigint[],
  b_unmarked smallint[], b_entered boolean[],
  h_chain smallint[], h_sequence bigint[], h_hashes bytea,
  opened_ids uuid[], opened_expiries timestamptz[], closed_ids uuid[],
  r_tenant text[], r_key text[], r_status smallint[], r_transaction_ids text[],
  r_fingerprints bytea, r_responses text
) returns void language plpgsql as $$
begin
  if cardinality(t_id) > 0 then
    with headers as (
      insert into tallyhook.transactions (
        id, chain, sequence, recorded_at, effective_at, entry_count, booked, closes_hold, phase,
        tenant, key, correlation, actor, hold_id, reverses_id, source, reference, batch,
        expires_at, metadata, fingerprint, hash
      )
      select id, chain, sequence, stamp, coalesce(effective_at, stamp), entry_count,
        booked is true, closes_hold is true, phase,
        tenant, key, coalesce(correlation, key), actor, hold_id, reverses_id, source, reference,
        batch, expires_at, metadata,
        substr(t_fingerprints, place::integer * 32 - 31, 32),
        substr(t_hashes, place::integer * 32 - 31, 32)
      from unnest(
        t_id, t_chain, t_sequence, t_effective_at, t_entry_count, t_booked, t_closes_hold, t_phase,
        t_tenant, t_key, t_correlation, t_actor, t_hold_id, t_reverses_id, t_source, t_reference,
        t_batch, t_expires_at, t_metadata
      ) with ordinality as added (
        id, chain, sequence, effective_at, entry_count, booked, closes_hold, phase,
        tenant, key, correlation, actor, hold_id, reverses_id, source, reference,
        batch, expires_at, metadata, place
      )
    )
    insert into tallyhook.entries (
      chain, sequence, position, account_id, shard, kind, currency, debit_minor,
      recorded_at, effective_at, lag, ordinal
    )
    select chain, sequence, position, account_id, shard, kind, currency, debit_minor,
      stamp, coalesce(effective_at, stamp), coalesce(lag, 0), ordinal
    from unnest(
      e_chain, e_sequence, e_position, e_account_id, e_shard, e_kind, e_currency, e_debit_minor,
      e_effective_at, e_lag
    ) with ordinality as added (
      chain, sequence, position, account_id, shard, kind, currency, debit_minor,
      effective_at, lag, ordinal
    );

    update tallyhook.balances
    set debits = fresh.debits, credits = fresh.credits, pending_debits = fresh.pending_debits,
      pending_credits = fresh.pending_credits, swept_minor = fresh.swept_minor,
      unmarked = fresh.unmarked, recorded_at = case when entered then stamp else recorded_at end
    from unnest(
      b_account_id, b_shard, b_debits, b_credits, b_pending_debits, b_pending_credits,
      b_swept_minor, b_unmarked, b_entered
    ) as fresh (
      account_id, shard, debits, credits, pending_debits, pending_credits,
      swept_minor, unmarked, entered
    )
    where (balances.account_id, balances.shard) = (fresh.account_id, fresh.shard);

    update tallyhook.chain_heads
    set sequence = fresh.sequence, hash = substr(h_hashes, place::integer * 32 - 31, 32),
      recorded_at = stamp
    from unnest(h_chain, h_sequence) with ordinality as fresh (chain, sequence, place)
    where chain_heads.chain = fresh.chain;
  end if;

  if 0 = any (b_unmarked) then
    insert into tallyhook.balance_marks
      (account_id, shard, recorded_at, debits, credits, pending_debits, pending_credits)
    select account_id, shard, stamp, debits, credits, pending_debits, pending_credits
    from unnest(
      b_account_id, b_shard, b_debits, b_credits, b_pending_debits, b_pending_credits,
      b_unmarked, b_entered
    ) as fresh (
      account_id, shard, debits, credits, pending_debits, pending_credits, unmarked, entered
    )
    where entered and unmarked = 0;
  end if;

  if cardinality(opened_ids) > 0 then
    insert into tallyhook.open_holds (id, expires_at)
    select * from unnest(opened_ids, opened_expiries);
  end if;
  if cardinality(closed_ids) > 0 then
    delete from tallyhook.open_holds where id = any (closed_ids);
  end if;

  if cardinality(r_key) > 0 then
    insert into tallyhook.requests
      (recorded_at, tenant, key, status, transaction_ids, fingerprint, response)
    select stamp, tenant, key, status, string_to_array(nullif(ids, ''), ' ')::uuid[],
      substr(r_fingerprints, place::integer * 32 - 31, 32), response
    from unnest(r_tenant, r_key, r_status, r_transaction_ids, string_to_array(r_responses, E'\n'))
      with ordinality as answered (tenant, key, status, ids, response, place);
  end if;
end $$;
--> statement-breakpoint

-- Reading.

-- An entry repeats facts of its transaction and account. If one disagrees, the entry is shown
-- without its account, so that the transaction's hash no longer matches.
create view tallyhook.transaction_records as
select id, chain, sequence, encode(hash, 'hex') as hash, encode(fingerprint, 'hex') as fingerprint,
  tenant, phase, key, correlation, booked, actor, hold_id as "holdId", closes_hold as "closesHold",
  reverses_id as "reversesId", source, reference, batch,
  tallyhook.instant_text(expires_at) as "expiresAt",
  tallyhook.instant_text(recorded_at) as "recordedAt",
  tallyhook.instant_text(effective_at) as "effectiveAt",
  metadata,
  (
    select json_agg(
      array[coalesce(accounts.code, ''), entries.currency, kind, debit_minor::text] order by position
    )
    from tallyhook.entries
    left join tallyhook.accounts on accounts.id = account_id
      and (accounts.tenant, accounts.currency, entries.chain % shards)
        is not distinct from (header.tenant, entries.currency, shard)
      and (entries.recorded_at, entries.effective_at) = (header.recorded_at, header.effective_at)
    where (entries.chain, entries.sequence) = (header.chain, header.sequence)
  ) as entries
from tallyhook.transactions as header;

create function tallyhook.read_chain(wanted smallint, after bigint, count_max integer)
returns setof tallyhook.transaction_records language plpgsql stable as $$
begin
  return query
  select * from tallyhook.transaction_records
  where chain = wanted and sequence > after order by sequence limit count_max;
end $$;

-- The given transactions, the captures and voids of those, and the reversals of any of them.
create function tallyhook.read_families(ids uuid[])
returns setof tallyhook.transaction_records language plpgsql stable as $$
begin
  ids := ids || array(select id from tallyhook.transactions where hold_id = any (ids));
  ids := ids || array(select id from tallyhook.transactions where reverses_id = any (ids));
  return query
  select * from tallyhook.transaction_records where id = any (ids) order by sequence;
end $$;

create function tallyhook.find_app_holds(
  of_tenant text, of_source text, wanted_references text[], batches text[], ids uuid[],
  all_open boolean
) returns setof uuid language plpgsql stable as $$
begin
  if all_open then
    ids := array(select id from tallyhook.open_holds where id is not null);
  end if;
  ids := ids || array(
    select id from tallyhook.transactions
    where tenant = of_tenant and reference = any (wanted_references)
    union all
    select id from tallyhook.transactions where tenant = of_tenant and batch = any (batches)
  );
  return query
  select id from tallyhook.transactions
  where id = any (ids) and (tenant, source) is not distinct from (of_tenant, of_source)
  order by recorded_at, id;
end $$;

-- What an entry adds to each total. A release takes back from the side that its hold added to.
create view tallyhook.entry_totals as
select account_id, shard, recorded_at, effective_at, lag, ordinal,
  case when kind = 'post' and debit_minor > 0 then debit_minor else 0 end as debits,
  case when kind = 'post' and debit_minor < 0 then -debit_minor else 0 end as credits,
  case when kind <> 'post' and (kind = 'hold') = (debit_minor > 0) then debit_minor else 0 end
    as pending_debits,
  case when kind <> 'post' and (kind = 'hold') = (debit_minor < 0) then -debit_minor else 0 end
    as pending_credits
from tallyhook.entries;

-- Each shard's totals as recorded up to a time: its last mark, and the entries after that.
create function tallyhook.shard_totals(ids integer[], up_to timestamptz) returns table (
  account_id integer, shard integer, recorded_at timestamptz,
  debits numeric, credits numeric, pending_debits numeric, pending_credits numeric
) language plpgsql stable as $$
begin
  return query
  select accounts.id, part, coalesce(tail.recorded_at, mark.recorded_at),
    coalesce(mark.debits, 0) + coalesce(tail.debits, 0),
    coalesce(mark.credits, 0) + coalesce(tail.credits, 0),
    coalesce(mark.pending_debits, 0) + coalesce(tail.pending_debits, 0),
    coalesce(mark.pending_credits, 0) + coalesce(tail.pending_credits, 0)
  from tallyhook.accounts
  cross join generate_series(0, accounts.shards - 1) as part
  left join lateral (
    select * from tallyhook.balance_marks as marks
    where (marks.account_id, marks.shard) = (accounts.id, part) and marks.recorded_at <= up_to
    order by marks.recorded_at desc limit 1
  ) as mark on true
  cross join lateral (
    select max(entry.recorded_at) as recorded_at,
      sum(entry.debits) as debits, sum(entry.credits) as credits,
      sum(entry.pending_debits) as pending_debits, sum(entry.pending_credits) as pending_credits
    from tallyhook.entry_totals as entry
    where (entry.account_id, entry.shard) = (accounts.id, part)
      and entry.recorded_at > coalesce(mark.recorded_at, '-infinity') and entry.recorded_at <= up_to
  ) as tail
  where accounts.id = any (ids);
end $$;

-- Totals of the accounts that had entries by a time. By effective time, they are the totals by
-- recorded time, corrected for the entries whose two times lie on opposite sides of it. Such an
-- entry took effect within its own lag of that time, so few others are read.
create function tallyhook.account_totals(ids integer[], up_to timestamptz, effective boolean)
returns table (
  account_id integer, debits numeric, credits numeric,
  pending_debits numeric, pending_credits numeric
) language plpgsql stable as $$
begin
  return query
  select parts.account_id, sum(parts.debits), sum(parts.credits),
    sum(parts.pending_debits), sum(parts.pending_credits)
  from (
    select totals.account_id, totals.debits, totals.credits,
      totals.pending_debits, totals.pending_credits
    from tallyhook.shard_totals(ids, up_to) as totals where totals.recorded_at is not null
    union all
    select id, sign * entry.debits, sign * entry.credits,
      sign * entry.pending_debits, sign * entry.pending_credits
    from unnest(ids) as id
    cross join (
      select class, interval '1 millisecond' * 4 ^ class as reach from generate_series(1, 22) as class
    ) as lags
    cross join lateral (
      select *, case when effective_at <= up_to then 1 else -1 end as sign
      from tallyhook.entry_totals as lagging
      where lagging.account_id = id and lag > 0 and lag = class
        and effective_at >= case when class = 22 then '-infinity' else up_to - reach end
        and effective_at <= case when class = 22 then 'infinity' else up_to + reach end
        and (effective_at <= up_to) <> (lagging.recorded_at <= up_to)
      offset 0 -- Keeps this one index scan for each class.
    ) as entry
    where effective
  ) as parts
  group by parts.account_id;
end $$;

-- The next entries of an account after a place in its order, from all its shards.
create function tallyhook.read_entries(
  account integer, shards integer, after_time timestamptz, after_ordinal integer,
  after_shard integer, up_to timestamptz, count_max integer
) returns setof tallyhook.entries language plpgsql stable as $$
begin
  return query
  select entry.* from generate_series(0, shards - 1) as part
  cross join lateral (
    select * from tallyhook.entries
    where (account_id, shard) = (account, part) and recorded_at between after_time and up_to
      and (recorded_at > after_time or (ordinal, shard) > (after_ordinal, after_shard))
    order by recorded_at, ordinal limit count_max
  ) as entry
  order by recorded_at, ordinal, shard limit count_max;
end $$;
--> statement-breakpoint

-- A plan cached while the tables were empty would go on scanning them whole. These settings leave
-- the planner only index look-ups, so one plan suits any size. The search path keeps a caller's own
-- operators out of the checks.
do $$
declare
  name text;
begin
  foreach name in array array[
    'check_entries', 'check_transactions', 'ledger_time', 'lock_chains', 'open_accounts',
    'lock_ledger', 'write_ledger', 'read_chain', 'read_families', 'find_app_holds',
    'shard_totals', 'account_totals', 'read_entries'
  ] loop
    execute format(
      'alter function tallyhook.%I set plan_cache_mode = force_generic_plan set jit = off
         set enable_seqscan = off set enable_bitmapscan = off
         set enable_hashjoin = off set enable_mergejoin = off', name);
  end loop;
end $$;

alter function tallyhook.check_entries set search_path = pg_catalog, pg_temp;
alter function tallyhook.check_transactions set search_path = pg_catalog, pg_temp;
