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

-- Posting reads an account, and a total by effective time its corrections, from these indexes alone.
-- drizzle cannot declare included columns.
create index entries_lagging on tallyhook.entries (account_id, lag, effective_at)
  include (recorded_at, debit_minor, kind) where lag > 0;
create unique index accounts_code on tallyhook.accounts (tenant, code, currency)
  include (id, shards, allow_negative);
alter table tallyhook.accounts drop constraint accounts_pkey, add primary key (id) include (currency);

-- Large values stay in their row, under the quicker compression where the server has it.
alter table tallyhook.responses alter bodies set storage main;
do $$
begin
  alter table tallyhook.responses alter bodies set compression lz4;
  alter table tallyhook.deliveries alter body set compression lz4;
  alter table tallyhook.links alter family set compression lz4;
exception when feature_not_supported then
end $$;

insert into tallyhook.chain_heads (chain, sequence, hash, recorded_at)
select chain, 0, decode(repeat('00', 32), 'hex'), 'epoch' from generate_series(0, 63) as chain;
--> statement-breakpoint

-- A subquery that ends in `offset 0` stays one index look-up for each row. As a join, it could be
-- planned while its table was empty, and that plan would go on reading the whole table.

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
create trigger append_only before update or delete or truncate on tallyhook.requests
  for each statement execute function tallyhook.refuse_change();
create trigger append_only before update or delete or truncate on tallyhook.closes
  for each statement execute function tallyhook.refuse_change();
create trigger append_only before update or delete or truncate on tallyhook.closed_items
  for each statement execute function tallyhook.refuse_change();
create trigger append_only before update or delete or truncate on tallyhook.closed_payouts
  for each statement execute function tallyhook.refuse_change();
create trigger append_only before update of chain or delete or truncate on tallyhook.chain_heads
  for each statement execute function tallyhook.refuse_change();

-- A transaction and all its entries arrive in one statement. An old transaction's positions are
-- taken, so a statement that must supply every position from 0 cannot extend it.
create function tallyhook.check_entries() returns trigger language plpgsql as $$
declare
  faulty boolean;
  converts boolean;
begin
  select
    bool_or(
      total <> 0 or posted <> 0 or first <> 0 or last <> entry_count - 1
      or entry_count is distinct from (
        select header.entry_count from tallyhook.transactions as header
        where (header.chain, header.sequence) = (legs.chain, legs.sequence)
      )
    ),
    bool_or(mixed)
  into faulty, converts
  from (
    select chain, sequence, count(*) as entry_count, min(position) as first, max(position) as last,
      sum(debit_minor) as total,
      coalesce(sum(debit_minor) filter (where kind = 'post'), 0) as posted,
      min(currency collate "C") <> max(currency collate "C") as mixed
    from added group by chain, sequence
  ) as legs;
  if converts and not faulty then
    faulty := exists (
      select from added
      group by chain, sequence, currency, kind = 'post' having sum(debit_minor) <> 0
    );
  end if;
  if faulty then
    raise check_violation using message =
      'entries must balance in each currency and be inserted whole, with their transaction';
  end if;
  if exists (
    select from (select distinct account_id, currency, kind from added offset 0) as used
    where kind not in ('hold', 'release', 'post') or used.currency is distinct from (
      select accounts.currency from tallyhook.accounts where id = account_id
    )
  ) then
    raise check_violation using message =
      'an entry must be a hold, release or post on an account of its currency';
  end if;
  return null;
end $$;

create trigger whole_and_balanced after insert on tallyhook.entries
  referencing new table as added for each statement execute function tallyhook.check_entries();

-- A statement leaves no gap in a chain, so one range of each holds all its first entries.
create function tallyhook.check_transactions() returns trigger language plpgsql as $$
begin
  if exists (
    select from (
      select chain, min(sequence) as first, max(sequence) as last from added group by chain
    ) as runs
    where last - first + 1 <> (
      select count(*) from tallyhook.entries
      where chain = runs.chain and sequence between first and last and position = 0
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
    chains := chains || array(
      select (select chain from tallyhook.transactions where id = wanted) from unnest(ids) as wanted
    );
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
    -- With no transaction id, an application has rolled back. A conflict would use up an id.
    where (select pg_current_xact_id_if_assigned()) is not null and not exists (
      select from tallyhook.accounts
      where (tenant, code, currency) = (wanted.tenant, wanted.code, wanted.currency) offset 0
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

create function tallyhook.pool_shards(shards smallint, chains smallint[], whole boolean)
returns smallint[] language plpgsql immutable as $$
begin
  if whole then
    return array(select generate_series(0, shards - 1));
  end if;
  return array(select unnest(chains) % shards);
end $$;

-- Takes every lock that a batch needs, in the one order that rules out deadlock, and returns what
-- its decisions read. Each statement sees what was committed while the one before it waited.
-- Accounts are frozen and grouped only under all 64 chain locks, so any one of them holds that still.
create function tallyhook.lock_ledger(
  chains smallint[],
  tenants text[], codes text[], currencies text[], chains_by_account text[],
  shards_if_missing smallint[], whole_pools boolean, keys text[],
  out heads json, out members json, out locked text, out frozen_ids integer[],
  out used_keys text[], out stamp text
) language plpgsql as $$
declare
  ids integer[];
  shard_counts smallint[];
  allow_negatives boolean[];
begin
  -- What never changes about an account is read before the locks, so that nobody waits for it. A
  -- second turn is needed only for accounts that were missing, and for the rest of a floor group.
  loop
    select array_agg(coalesce(known.id, account.id)), array_agg(coalesce(known.shards, account.shards)),
      array_agg(coalesce(known.allow_negative, account.allow_negative))
    into ids, shard_counts, allow_negatives
    from (
      select unnest(tenants) as tenant, unnest(codes) as code, unnest(currencies) as currency,
        unnest(ids) as id, unnest(shard_counts) as shards, unnest(allow_negatives) as allow_negative
    ) as known
    left join lateral (
      select id, shards, allow_negative from tallyhook.accounts
      where known.id is null and (tenant, code, currency) = (known.tenant, known.code, known.currency)
      offset 0
    ) as account on true;
    exit when heads is not null;

    heads := tallyhook.lock_chains(chains, '{}');
    if exists (select from tallyhook.floor_groups) then
      select json_agg(member), tenants || array_agg(member.tenant), codes || array_agg(member.code),
        currencies || array_agg(member.currency)
      into members, tenants, codes, currencies
      from (
        select distinct (
          select floor_group_id from tallyhook.accounts
          where (tenant, code, currency) = (wanted.tenant, wanted.code, wanted.currency)
        ) as group_id
        from unnest(tenants, codes, currencies) as wanted (tenant, code, currency)
      ) as touched
      cross join lateral (
        select accounts.id, accounts.tenant, code, currency, weight_bps as "weightBps",
          group_id as "groupId", name, floor_minor::text as "floorMinor"
        from tallyhook.accounts, tallyhook.floor_groups
        where floor_group_id = group_id and floor_groups.id = group_id offset 0
      ) as member;
    end if;
    exit when members is null and array_position(ids, null) is null;

    perform tallyhook.open_accounts(
      array_agg(tenant), array_agg(code), array_agg(currency), array_agg(shards),
      array_agg(shards > 1), '{}'
    )
    from unnest(ids, tenants, codes, currencies, shards_if_missing)
      as wanted (id, tenant, code, currency, shards)
    where id is null and shards is not null;
  end loop;

  -- A lateral subquery runs once for each sorted account, in that order.
  select string_agg(concat_ws(' ',
    place, id, shards, allow_negative,
    shard, unmarked, debits, credits, pending_debits, pending_credits, swept_minor, ctid
  ), ';') into locked
  from (
    select generate_series(1, cardinality(ids)) as place, unnest(ids) as id,
      unnest(shard_counts) as shards, unnest(allow_negatives) as allow_negative,
      unnest(chains_by_account) as posted_on
    order by id
  ) as account
  cross join lateral (
    select ctid, * from tallyhook.balances
    where account_id = id and shard = any (case
      when shards = 1 then '{0}'
      when shards = 64 then posted_on::smallint[]
      when shards is not null then tallyhook.pool_shards(shards, posted_on::smallint[], whole_pools)
    end)
    order by shard for no key update
  ) as balance;

  frozen_ids := array(select id from tallyhook.accounts where frozen and id = any (ids));
  -- Keys that rise with time, as UUIDv7 does, lie beyond their stored neighbour and need no look-up.
  if cardinality(keys) > 1 then
    keys := array(
      select asked from unnest(keys) as asked where asked collate "C" <= (
        select max(key) from tallyhook.requests
        where key <= (select max(asked collate "C") from unnest(keys) as asked)
      )
    );
  end if;
  used_keys := array(select key from tallyhook.requests where key = any (keys));
  stamp := tallyhook.instant_text(tallyhook.ledger_time() + interval '1 microsecond');
end $$;

-- Writes a slice of a batch. Parameters are columns: t_ of transactions, e_ of entries, b_ of
-- balances, h_ of chain heads, r_ of requests and s_ of stored responses. An empty array is a column
-- of nulls, and `coalesce(x[n], x[1])` lets one element stand for a whole column. A subscript is
-- quick only where elements have one size and none is null, so other columns go through unnest.
create function tallyhook.write_ledger(
  stamp timestamptz, entries_before integer,
  t_id uuid[], t_chain integer[], t_sequence bigint[], t_effective_at timestamptz[],
  t_lag smallint[], t_entry_count integer[], t_booked boolean[], t_closes_hold boolean[],
  t_phase text[], t_tenant text[], t_key text[], t_correlation text[], t_actor text[],
  t_hold_id uuid[], t_reverses_id uuid[], t_source text[], t_reference text[], t_batch text[],
  t_expires_at timestamptz[], t_metadata text[], t_fingerprints bytea, t_hashes bytea,
  e_header integer[], e_position integer[], e_account_id integer[], e_shard integer[],
  e_kind text[], e_currency text[], e_debit_minor bigint[],
  b_row tid[], b_account_id integer[], b_shard integer[], b_debits bigint[], b_credits bigint[],
  b_pending_debits bigint[], b_pending_credits bigint[], b_swept_minor bigint[],
  b_unmarked integer[], b_entered boolean[],
  h_chain smallint[], h_sequence bigint[], h_hashes bytea,
  opened_ids uuid[], opened_expiries timestamptz[], closed_ids uuid[],
  r_tenant text[], r_key text[], r_status smallint[], r_fingerprints bytea, r_response text[],
  r_first integer[], r_count integer[], s_size integer, s_id uuid[], s_bodies text[]
) returns void language plpgsql as $$
declare
  updated integer;
begin
  -- Locking a row assigns an id. There is none if an application ended its transaction meanwhile.
  if pg_current_xact_id_if_assigned() is null then
    raise no_active_sql_transaction using message = 'the transaction ended before its posting did';
  end if;

  if cardinality(t_id) > 0 then
    with headers as (
      insert into tallyhook.transactions (
        id, chain, sequence, recorded_at, effective_at, entry_count, booked, closes_hold, phase,
        tenant, key, correlation, actor, hold_id, reverses_id, source, reference, batch,
        expires_at, metadata, fingerprint, hash
      )
      select t_id[n], t_chain[n], t_sequence[n], stamp, coalesce(t_effective_at[n], stamp),
        t_entry_count[n], coalesce(t_booked[n], t_booked[1]),
        coalesce(t_closes_hold[n], t_closes_hold[1]), coalesce(phase, t_phase[1]),
        coalesce(tenant, t_tenant[1]), key, coalesce(correlation, key), actor, hold_id,
        reverses_id, source, reference, batch, expires_at, metadata::jsonb,
        substr(t_fingerprints, n * 32 - 31, 32), substr(t_hashes, n * 32 - 31, 32)
      from (
        select generate_series(1, cardinality(t_id)) as n, unnest(t_phase) as phase,
          unnest(t_tenant) as tenant, unnest(t_key) as key, unnest(t_correlation) as correlation,
          unnest(t_actor) as actor, unnest(t_hold_id) as hold_id,
          unnest(t_reverses_id) as reverses_id, unnest(t_source) as source,
          unnest(t_reference) as reference, unnest(t_batch) as batch,
          unnest(t_expires_at) as expires_at, unnest(t_metadata) as metadata
      ) as added
    )
    insert into tallyhook.entries (
      chain, sequence, position, account_id, shard, kind, currency, debit_minor,
      recorded_at, effective_at, lag, ordinal
    )
    select t_chain[header], t_sequence[header], e_position[n], e_account_id[n], e_shard[n],
      coalesce(kind, e_kind[1]), coalesce(currency, e_currency[1]), e_debit_minor[n], stamp,
      coalesce(t_effective_at[header], stamp), coalesce(t_lag[header], t_lag[1]), entries_before + n
    from (
      select generate_series(1, cardinality(e_header)) as n, unnest(e_header) as header,
        unnest(e_kind) as kind, unnest(e_currency) as currency
    ) as added;
  end if;

  if cardinality(h_chain) > 0 then
    -- A locked row stays where it was found, so no index is needed to find it again. If an
    -- application let go of the lock, another account's row may have taken its place.
    update tallyhook.balances
    set debits = b_debits[n], credits = b_credits[n],
      pending_debits = coalesce(b_pending_debits[n], b_pending_debits[1]),
      pending_credits = coalesce(b_pending_credits[n], b_pending_credits[1]),
      swept_minor = coalesce(b_swept_minor[n], b_swept_minor[1]), unmarked = b_unmarked[n],
      recorded_at =
        greatest(recorded_at, case when coalesce(b_entered[n], b_entered[1]) then stamp end)
    from generate_series(1, cardinality(b_row)) as n
    where ctid = b_row[n] and (account_id, shard) is not distinct from (b_account_id[n], b_shard[n]);
    get diagnostics updated = row_count;
    if updated <> cardinality(b_row) then
      raise exception 'a balance changed between its locking and its posting';
    end if;

    update tallyhook.chain_heads
    set sequence = h_sequence[n], hash = substr(h_hashes, n * 32 - 31, 32), recorded_at = stamp
    from generate_series(1, cardinality(h_chain)) as n
    where chain = h_chain[n];
  end if;

  if 0 = any (b_unmarked) then
    insert into tallyhook.balance_marks
      (account_id, shard, recorded_at, debits, credits, pending_debits, pending_credits)
    select b_account_id[n], b_shard[n], stamp, b_debits[n], b_credits[n],
      coalesce(b_pending_debits[n], b_pending_debits[1]),
      coalesce(b_pending_credits[n], b_pending_credits[1])
    from unnest(array_positions(b_unmarked, 0)) as n
    where coalesce(b_entered[n], b_entered[1]);
  end if;

  if cardinality(opened_ids) > 0 then
    insert into tallyhook.open_holds (id, expires_at)
    select * from unnest(opened_ids, opened_expiries);
  end if;
  if cardinality(closed_ids) > 0 then
    delete from tallyhook.open_holds where id = any (closed_ids);
  end if;

  if cardinality(r_key) > 0 then
    insert into tallyhook.requests (
      recorded_at, tenant, key, status, fingerprint, response, transaction_ids,
      responses_id, responses_line
    )
    select stamp, coalesce(tenant, r_tenant[1]), key, coalesce(r_status[n], r_status[1]),
      substr(r_fingerprints, n * 32 - 31, 32), response,
      nullif(t_id[r_first[n] : r_first[n] + coalesce(r_count[n], r_count[1]) - 1], '{}'),
      s_id[(n - 1) / s_size + 1], (n - 1) % s_size + 1
    from (
      select generate_series(1, cardinality(r_key)) as n, unnest(r_tenant) as tenant,
        unnest(r_key) as key, unnest(r_response) as response
    ) as answered;

    insert into tallyhook.responses (recorded_at, id, bodies)
    select stamp, unnest(s_id), unnest(s_bodies);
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
    select json_agg(array[
      coalesce((
        select code from tallyhook.accounts
        where accounts.id = account_id
          and (accounts.tenant, accounts.currency, entries.chain % shards)
            is not distinct from (header.tenant, entries.currency, shard)
          and (entries.recorded_at, entries.effective_at) = (header.recorded_at, header.effective_at)
      ), ''),
      currency, kind, debit_minor::text
    ] order by position)
    from tallyhook.entries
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
    select hold.id from unnest(wanted_references) as wanted, lateral (
      select id from tallyhook.transactions
      where (tenant, reference) = (of_tenant, wanted) offset 0
    ) as hold
    union all
    select hold.id from unnest(batches) as wanted, lateral (
      select id from tallyhook.transactions where (tenant, batch) = (of_tenant, wanted) offset 0
    ) as hold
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

-- Totals of the accounts that had entries by a time, leaving out what was recorded after
-- `recorded_by`. By effective time, they are the totals by recorded time, corrected for the entries
-- whose two times lie on opposite sides of it. Such an entry took effect within its own lag of that
-- time, so few others are read.
create function tallyhook.account_totals(
  ids integer[], up_to timestamptz, effective boolean, recorded_by timestamptz default 'infinity'
) returns table (
  account_id integer, debits numeric, credits numeric,
  pending_debits numeric, pending_credits numeric
) language plpgsql stable as $$
declare
  cut timestamptz := least(up_to, recorded_by);
begin
  return query
  select parts.account_id, sum(parts.debits), sum(parts.credits),
    sum(parts.pending_debits), sum(parts.pending_credits)
  from (
    select totals.account_id, totals.debits, totals.credits,
      totals.pending_debits, totals.pending_credits
    from tallyhook.shard_totals(ids, cut) as totals where totals.recorded_at is not null
    union all
    select id, sign * entry.debits, sign * entry.credits,
      sign * entry.pending_debits, sign * entry.pending_credits
    from unnest(ids) as id
    cross join (
      select class, interval '1 millisecond' * 4 ^ class as reach from generate_series(1, 22) as class
    ) as lags
    cross join lateral (
      select lagging.debits, lagging.credits, lagging.pending_debits, lagging.pending_credits,
        case when effective_at <= up_to then 1 else -1 end as sign
      from tallyhook.entry_totals as lagging
      where lagging.account_id = id and lag > 0 and lag = class
        and effective_at >= case when recorded_by <= up_to then up_to
          when class = 22 then '-infinity' else up_to - reach end
        and effective_at <= case when class = 22 then 'infinity' else up_to + reach end
        and (effective_at <= up_to and lagging.recorded_at <= recorded_by)
          <> (lagging.recorded_at <= cut)
      order by effective_at offset 0 -- The order picks the index, even on an empty table.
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
  -- The index gives the time at which the page is full, so that nothing later is read and sorted.
  up_to := coalesce((
    select later.recorded_at from generate_series(0, shards - 1) as part
    cross join lateral (
      select recorded_at from tallyhook.entries
      where (account_id, shard) = (account, part) and recorded_at > after_time and recorded_at <= up_to
      order by recorded_at limit count_max
    ) as later
    order by later.recorded_at offset count_max - 1 limit 1
  ), up_to);
  return query
  select entry.* from generate_series(0, shards - 1) as part
  cross join lateral (
    select * from tallyhook.entries
    where (account_id, shard) = (account, part) and recorded_at between after_time and up_to
      and (recorded_at > after_time or (ordinal, shard) > (after_ordinal, after_shard))
    offset 0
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

alter function tallyhook.write_ledger set enable_tidscan = on;
alter function tallyhook.check_entries set search_path = pg_catalog, pg_temp;
alter function tallyhook.check_transactions set search_path = pg_catalog, pg_temp;
