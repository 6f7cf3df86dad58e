--   reads:<run>   hash: each key's value, and at `<key> in` the one generation that sees it
--   askers:<run>  hash: who has claimed each key. A claim lasts until its holder has not been seen for its term.

local SHORTEST_TERM = 2000000

function steps.ask()
  local run, read, generation, term = take(), take(), take(), take_number()
  if not kept(run) then return { 'yours', '' } end
  local stored = redis.call('HMGET', key_of('reads', run), read, read .. ' in')
  if stored[1] and (stored[2] or generation) == generation then return { 'filled', stored[1] } end
  local claim = unpacked(key_of('askers', run), read)
  local seen_at = claim and claim.holder ~= me and last_seen(claim.holder)
  if seen_at and lasts(seen_at, claim.term) then return { 'busy', '' } end
  return once(function()
    enlist()
    local mine = { holder = me, term = math.max(term, SHORTEST_TERM) }
    redis.call('HSET', key_of('askers', run), read, cmsgpack.pack(mine))
    return { 'yours', '' }
  end)
end

function steps.fill()
  local run, read, value, only_in = take(), take(), take(), take()
  return once(function()
    if not kept(run) then return 0 end
    local reads = key_of('reads', run)
    redis.call('HSET', reads, read, value)
    if only_in then redis.call('HSET', reads, read .. ' in', only_in) else redis.call('HDEL', reads, read .. ' in') end
    redis.call('HDEL', key_of('askers', run), read)
    return 1
  end)
end

function steps.abandon()
  local run, read = take(), take()
  return once(function()
    local claim = unpacked(key_of('askers', run), read)
    return claim and claim.holder == me and redis.call('HDEL', key_of('askers', run), read) or 0
  end)
end
