local FORGOTTEN_AFTER = 3600 * 1000000

local function forget(holder)
  redis.call('ZREM', key('holders'), holder)
  redis.call('UNLINK', key_of('replies', holder))
end

function steps.beat()
  -- A store that is full must still let in the holder that would purge it.
  redis.pcall('ZADD', key('holders'), now, me)
  local oldest = redis.call('ZRANGE', key('holders'), 0, 0, 'WITHSCORES')
  if oldest[1] and not lasts(tonumber(oldest[2]), FORGOTTEN_AFTER) then forget(oldest[1]) end
end

function steps.leave() forget(me) end
