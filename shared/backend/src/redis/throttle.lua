-- An origin is named `account/address`. The arithmetic is that of `limits.rs`. Spacings are in nanoseconds.
--   demands:<origin>    hash, by holder
--   timetable:<origin>  hash: the next starting time, the spacing that led to it, and the end of the pause
-- Both expire.

local LONGEST = 100 * 365 * 86400 * 1000000
-- Redis expires keys through an outage, which demands must outlast.
local LINGER = 600 * 1000000

local function live_demands(origin)
  local demands, live = key_of('demands', origin), {}
  local stored = redis.call('HGETALL', demands)
  for at = 1, #stored, 2 do
    local demand = cmsgpack.unpack(stored[at + 1])
    if is_held(stored[at], demand.renewed, demand.term) then
      demand.holder = stored[at]
      table.insert(live, demand)
    else
      redis.call('HDEL', demands, stored[at])
    end
  end
  return live
end

local function strictest(demands, field, pick)
  local value
  for _, demand in ipairs(demands) do
    if demand[field] then value = pick(value or demand[field], demand[field]) end
  end
  return value
end

-- Equal shares, with what one does not want divided among the rest. With too few for all, they take turns.
local function fair_share(limit, demands)
  local wanting = {}
  for _, demand in ipairs(demands) do
    if demand.wanted > 0 then table.insert(wanting, demand) end
  end
  local crowded, left = #wanting > limit, limit
  for _, demand in ipairs(wanting) do demand.rank = crowded and demand.turn or math.min(demand.wanted, limit) end
  table.sort(wanting, function(one, other)
    if one.rank ~= other.rank then return one.rank < other.rank end
    return one.holder < other.holder
  end)
  for place, demand in ipairs(wanting) do
    local share = crowded and math.min(left, 1) or math.min(demand.wanted, math.floor(left / (#wanting - place + 1)))
    if demand.holder == me then return share end
    left = left - share
  end
  return 0
end

local function timetable_of(origin)
  local fields = redis.call('HMGET', key_of('timetable', origin), 'next_start', 'spacing', 'paused_until')
  return tonumber(fields[1]) or 0, tonumber(fields[2]) or 0, math.max(tonumber(fields[3]) or 0, now)
end

local function write_timetable(origin, next_start, spacing, paused_until)
  local timetable = key_of('timetable', origin)
  redis.call('HSET', timetable, 'next_start', next_start, 'spacing', spacing, 'paused_until', paused_until)
  redis.call('PEXPIRE', timetable, math.ceil((math.max(next_start, paused_until) - now) / 1000) + 1000)
end

-- Gives the spacing, the permits, and what is left of the pause.
function steps.declare()
  local origin, term, withdrawn = take(), take_number(), take_flag()
  local spacing, limit, using, wanted = take_number(), take_number(), take_number(), take_number()
  return once(function()
    local mine = { spacing = spacing, limit = limit, using = using, wanted = wanted, renewed = now, term = term }
    local demands, in_use, back_of_line, place_in_line = { mine }, 0, 0, nil
    for _, demand in ipairs(live_demands(origin)) do
      if demand.holder ~= me then
        table.insert(demands, demand)
        in_use = in_use + math.max(demand.granted, demand.using)
        back_of_line = math.max(back_of_line, demand.turn + 1)
      elseif demand.wanted > 0 and demand.granted == 0 then
        place_in_line = demand.turn
      end
    end
    mine.holder, mine.turn = me, place_in_line or back_of_line
    local lowest = strictest(demands, 'limit', math.min)
    local permits = lowest and math.min(fair_share(lowest, demands), math.max(lowest - in_use, 0))
    mine.granted, mine.holder, mine.rank = permits or wanted, nil, nil

    local stored = key_of('demands', origin)
    if withdrawn then
      redis.call('HDEL', stored, me)
    else
      enlist()
      redis.call('HSET', stored, me, cmsgpack.pack(mine))
      redis.call('PEXPIRE', stored, math.max(redis.call('PTTL', stored), math.ceil((term + LINGER) / 1000)))
    end
    local _, _, paused_until = timetable_of(origin)
    return { strictest(demands, 'spacing', math.max) or false, permits or false, paused_until - now }
  end)
end

function steps.reserve()
  local origin, spacing, span = take(), take_number(), take_number()
  return once(function()
    local next_start, spacing_before, free_from = timetable_of(origin)
    local backlog = math.max(next_start - free_from, 0)
    if backlog > 0 and spacing < spacing_before then
      -- Times taken at a slower rate close up, once nobody asks for that rate.
      local declared = strictest(live_demands(origin), 'spacing', math.max) or 0
      spacing = math.max(spacing, math.min(declared, spacing_before))
      backlog = math.floor(backlog * (spacing / spacing_before))
    end
    local first = free_from + backlog
    write_timetable(origin, math.min(first + span, now + LONGEST), spacing, free_from)
    return first - now
  end)
end

function steps.pause()
  local origin, wait = take(), take_number()
  local next_start, spacing, paused_until = timetable_of(origin)
  write_timetable(origin, next_start, spacing, math.max(paused_until, now + wait))
end
