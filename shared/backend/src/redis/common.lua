-- What every script begins with. Times are whole microseconds by the store's clock.
-- Lua prints only 14 digits, so a time is never joined into text: it goes to a command or into MessagePack.
--
-- Keys of the cluster:
--   store             hash: the layout's version, the clock, and the latest outages
--   holders           sorted set: each holder, by when it was last seen
--   replies:<holder>  sorted set: what its latest steps answered, by their numbers

local taken = 0
local function take()
  taken = taken + 1
  return ARGV[taken]
end
local function take_number() return tonumber(take()) end
local function take_flag() return take() == '1' end
local function more() return taken < #ARGV end

local step, layout, cluster, me = take(), take_number(), take(), take()
local number, oldest_awaited = take_number(), take_number()
local steps = {}

local function key(kind) return cluster .. ':' .. kind end
local function key_of(kind, owner) return cluster .. ':' .. kind .. ':{' .. owner .. '}' end

local store = redis.call('HMGET', key('store'), 'layout', 'seen', 'ahead', 'outages')
if (tonumber(store[1]) or layout) > layout then return redis.error_reply('NEWER ' .. store[1]) end

-- Every holder calls twice a second, so a longer silence means that nobody could reach the store.
local SILENCE, NOTE_EVERY, OUTAGES_KEPT = 1250000, 200000, 16
local time, ahead = redis.call('TIME'), tonumber(store[3]) or 0
local now = time[1] * 1000000 + time[2] + ahead
local seen = tonumber(store[2]) or now
local outages = store[4] and cmsgpack.unpack(store[4]) or {}
if not store[2] or now < seen or now > seen + NOTE_EVERY then
  if now < seen then
    ahead, now = ahead + seen - now, seen
  elseif now > seen + SILENCE then
    table.insert(outages, { seen, now })
    if #outages > OUTAGES_KEPT then table.remove(outages, 1) end
  end
  -- A store that is full must still answer reads and purges.
  redis.pcall('HSET', key('store'), 'layout', layout, 'seen', now, 'ahead', ahead, 'outages', cmsgpack.pack(outages))
end

-- Whether a term that began at `since` is still running. One that an outage cut into starts again at its end.
local function lasts(since, term)
  for _, outage in ipairs(outages) do
    if since + term > outage[1] then since = math.max(since, outage[2]) end
  end
  return now < since + term
end

local function last_seen(holder) return holder and tonumber(redis.call('ZSCORE', key('holders'), holder)) end
local function is_held(holder, since, term) return last_seen(holder) and lasts(since, term) or false end
local function enlist() redis.call('ZADD', key('holders'), 'NX', now, me) end

-- Acts once, however often the step is sent: a repeat gets the first reply,
-- and a copy that arrives after its sender has moved on does nothing.
local function once(act)
  local replies = key_of('replies', me)
  local floor = tonumber(redis.call('ZSCORE', replies, 'floor')) or 0
  if number < floor then return redis.error_reply('STALE nobody waits for this step') end
  local earlier = redis.call('ZRANGEBYSCORE', replies, number, number)[1]
  if earlier then return cmsgpack.unpack(earlier)[1] end
  local reply = act()
  -- The floor lies between two numbers, so that it is never taken for a reply.
  floor = math.max(floor, oldest_awaited - 0.5)
  redis.call('ZADD', replies, floor, 'floor', number, cmsgpack.pack({ reply, number }))
  redis.call('ZREMRANGEBYSCORE', replies, '-inf', math.floor(floor))
  return reply
end

-- What fences and listings need of a run, or nil. `running` is never set once it is purged.
local function head_of(run)
  local fields = redis.call('HMGET', key_of('run', run), 'generation', 'epoch', 'running', 'purged', 'halt',
    'driver', 'renewed', 'term')
  if not fields[1] then return nil end
  return {
    generation = tonumber(fields[1]), epoch = tonumber(fields[2]), running = fields[3] == '1',
    purged = fields[4] == '1', halt = fields[5],
    driver = fields[6], renewed = tonumber(fields[7]), term = tonumber(fields[8]),
  }
end

local function kept(run)
  local head = head_of(run)
  return head and not head.purged and head or nil
end

local function unpacked(hash, field)
  local packed = redis.call('HGET', hash, field)
  return packed and cmsgpack.unpack(packed) or nil
end

local function take_attempt()
  local run, generation, task, attempt = take(), take_number(), take(), take_number()
  return { run = run, generation = generation, task = task, number = attempt }
end

local function admits(head, attempt) return head and head.running and head.generation == attempt.generation end
local function latest_lease(attempt) return unpacked(key_of('leases', attempt.run), attempt.task) end

-- Whether this holder's attempt has its task's lease. Nobody has once the run has ended.
local function holds(head, attempt)
  local lease = admits(head, attempt) and latest_lease(attempt)
  return lease and lease.number == attempt.number and lease.holder == me and not lease.lapsed
end
