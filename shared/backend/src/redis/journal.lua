-- Sites and positions come in hexadecimal, and a page is named `<site> <name>`, where its name is `<attempt>.<first>`.
--   pages:<run>      hash: each page's first and last position, count of segments, and place in order of making
--   segments:<run>   hash, by `<page> <n>`
--   budgets:<run>    hash: the calls spent, by site
--   positions:<run>  sorted set, by name, which finds the pages that overlap a range:
--     `<site> first <position> <name>` finds those that begin within it;
--     `<site> stem <stem> <name>` finds those that cover its start. A page's stem is what its first and last
--       position both begin with, so every position that it covers begins with that too;
--     `<site> length <n>` says that some stem is that long.

local function stem_length(one, other)
  local length, most = 0, math.min(#one, #other)
  while length < most and string.byte(one, length + 1) == string.byte(other, length + 1) do length = length + 1 end
  return length
end

-- Lua's own `<` goes by the server's locale.
local function is_before(one, other)
  local at = stem_length(one, other) + 1
  return (string.byte(one, at) or -1) < (string.byte(other, at) or -1)
end

local function take_page_key()
  local attempt, site, name, first, last = take_attempt(), take(), take(), take(), take()
  name = name .. '.' .. first
  return { attempt = attempt, site = site, name = name, page = site .. ' ' .. name, first = first, last = last }
end

local function entries(at, first, last)
  local length = stem_length(first, last)
  return at.site .. ' first ' .. first .. ' ' .. at.name,
    at.site .. ' stem ' .. string.sub(first, 1, length) .. ' ' .. at.name,
    at.site .. ' length ' .. length
end

local function cover(at, page, first, last)
  if page.first == first and page.last == last then return end
  local positions = key_of('positions', at.attempt.run)
  if page.first then
    local by_first, by_stem = entries(at, page.first, page.last)
    redis.call('ZREM', positions, by_first, by_stem)
  end
  local by_first, by_stem, length = entries(at, first, last)
  redis.call('ZADD', positions, 0, by_first, 0, by_stem, 0, length)
  page.first, page.last = first, last
end

-- The page, and its end widened to the key's, so that no segment can be missed.
local function find_or_make(at)
  local pages = key_of('pages', at.attempt.run)
  local page = unpacked(pages, at.page) or { count = 0, place = redis.call('HLEN', pages) }
  local last = page.last and is_before(at.last, page.last) and page.last or at.last
  return page, last
end

local function add_segment(at, page, segment)
  page.count = page.count + 1
  redis.call('HSET', key_of('segments', at.attempt.run), at.page .. ' ' .. page.count, segment)
  redis.call('HSET', key_of('pages', at.attempt.run), at.page, cmsgpack.pack(page))
end

function steps.append()
  local at, fenced, segment, read = take_page_key(), take_flag(), take(), take()
  return once(function()
    local head = kept(at.attempt.run)
    if not head or (fenced and not holds(head, at.attempt)) then return 0 end
    if fenced and read and (unpacked(key_of('askers', at.attempt.run), read) or {}).holder ~= me then return 0 end
    local page, last = find_or_make(at)
    cover(at, page, at.first, last)
    add_segment(at, page, segment)
    return 1
  end)
end

function steps.compact()
  local at, last, segment = take_page_key(), take(), take()
  return once(function()
    if not kept(at.attempt.run) then return 0 end
    local page = find_or_make(at)
    cover(at, page, at.first, last)
    for n = 2, page.count do redis.call('HDEL', key_of('segments', at.attempt.run), at.page .. ' ' .. n) end
    page.count = 0
    add_segment(at, page, segment)
    return 1
  end)
end

-- Gives each page's first, place, last and segments, in no order.
function steps.pages()
  local run, site, first, last = take(), take(), take(), take()
  -- The last words of the entries from `low` to `high`. A space sorts just before `!`.
  local function between(low, high)
    local words = redis.call('ZRANGEBYLEX', key_of('positions', run), '[' .. site .. low, '(' .. site .. high .. '!')
    for at, entry in ipairs(words) do words[at] = string.match(entry, '^.* (.*)$') end
    return words
  end
  local found, looked_at = {}, {}
  local function gather(names)
    for _, name in ipairs(names) do
      local page = not looked_at[name] and unpacked(key_of('pages', run), site .. ' ' .. name)
      looked_at[name] = true
      if page and not is_before(page.last, first) and not is_before(last, page.first) then
        local segments = {}
        for n = 1, page.count do
          segments[n] = redis.call('HGET', key_of('segments', run), site .. ' ' .. name .. ' ' .. n)
        end
        table.insert(found, { page.first, page.place, page.last, segments })
      end
    end
  end
  gather(between(' first ' .. first, ' first ' .. last))
  for _, length in ipairs(between(' length', ' length')) do
    local stem = ' stem ' .. string.sub(first, 1, tonumber(length))
    if tonumber(length) <= #first then gather(between(stem .. ' ', stem)) end
  end
  return found
end

function steps.spend()
  local run, site, calls, most = take(), take(), take_number(), take_number()
  return once(function()
    if not kept(run) then return 0 end
    local spent = math.max((tonumber(redis.call('HGET', key_of('budgets', run), site)) or 0) + calls, 0)
    if calls > 0 and most and spent > most then return 0 end
    redis.call('HSET', key_of('budgets', run), site, spent)
    return 1
  end)
end
