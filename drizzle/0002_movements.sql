-- Ids compare as bytes, which is far quicker than by a language's rules.
ALTER TABLE tallyhook.links ALTER key TYPE text COLLATE "C";
ALTER TABLE tallyhook.deliveries ALTER event_id TYPE text COLLATE "C";

-- Locks link rows, and the rows that their families are on, in one sorted pass. It is a function so
-- that it can rule out the sequential scan that stale statistics pick while the table grows fast.
CREATE FUNCTION tallyhook.lock_links(of_source text, keys text[]) RETURNS SETOF tallyhook.links
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
  found_keys text[];
BEGIN
  SELECT array_agg(key) || array_agg(root) INTO found_keys
    FROM tallyhook.links WHERE key = ANY (keys) AND source || '' = of_source;
  RETURN QUERY
    SELECT * FROM tallyhook.links WHERE key = ANY (found_keys) AND source || '' = of_source
    ORDER BY key COLLATE "C" FOR NO KEY UPDATE;
END $$;
