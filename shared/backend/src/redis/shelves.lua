-- Each entry of the cache is a key of its own, so that Redis expires it, and may evict it if it is allowed to:
--   cache1:<account>/<project>:<namespace in hexadecimal>:<key>
-- The 1 is this layout's version. This script stands alone, as the cache may have a Redis to itself.
--
-- It stores KEYS. ARGV is their life in milliseconds or nothing, and then for each its value, what it replaces
-- (`nothing`, `only` or `anything`), and the old value for `only`. It gives what was in the way of each.

local life, obstacles = ARGV[1], {}
for at, key in ipairs(KEYS) do
  local value, replaces, only = ARGV[3 * at - 1], ARGV[3 * at], ARGV[3 * at + 1]
  local old = replaces ~= 'anything' and redis.call('GET', key)
  if replaces == 'only' and old == only then old = false end
  obstacles[at] = old
  if not old then
    if life == '' then redis.call('SET', key, value) else redis.call('SET', key, value, 'PX', life) end
  end
end
return obstacles
