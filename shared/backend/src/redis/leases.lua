--   leases:<run>  hash: the latest attempt at each task of the run's generation. It has no holder once it is released.
-- A grant is answered with the run's halt, and a refusal with `refused`.

local function write_lease(attempt, lease)
  redis.call('HSET', key_of('leases', attempt.run), attempt.task, cmsgpack.pack(lease))
end

local function grant(head, attempt, term)
  write_lease(attempt, { number = attempt.number, holder = me, renewed = now, term = term })
  return head.halt
end

function steps.claim()
  local attempt, term = take_attempt(), take_number()
  return once(function()
    local head, lease = head_of(attempt.run), latest_lease(attempt)
    if not admits(head, attempt) or (lease and lease.number >= attempt.number) then return 'refused' end
    enlist()
    return grant(head, attempt, term)
  end)
end

function steps.renew()
  local term, answers = take_number(), {}
  while more() do
    local attempt = take_attempt()
    local head = head_of(attempt.run)
    table.insert(answers, holds(head, attempt) and grant(head, attempt, term) or 'refused')
  end
  return answers
end

function steps.release()
  local attempt = take_attempt()
  local head, lease = kept(attempt.run), latest_lease(attempt)
  if head and head.generation == attempt.generation and not (lease and lease.number > attempt.number) then
    write_lease(attempt, { number = attempt.number })
  end
end

function steps.lease()
  local attempt = take_attempt()
  local head = head_of(attempt.run)
  local lease = head and head.generation == attempt.generation and latest_lease(attempt)
  if not lease or lease.number < attempt.number then return 'unclaimed' end
  if lease.number > attempt.number or not lease.holder then return 'released' end
  if not lease.lapsed and is_held(lease.holder, lease.renewed, lease.term) then return 'held' end
  -- The next attempt is now on its way. A holder that woke and went on would have writes in flight when it came.
  lease.lapsed = true
  write_lease(attempt, lease)
  return 'lapsed'
end
