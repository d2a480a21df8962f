-- A frontier in Redis. ARGV: the caller's generation, its name, the number of its call, the operation, its arguments
-- in MessagePack, and a receipt. Ids are 16 hexadecimal digits, since Lua's numbers cannot hold them.

local function key(name) return KEYS[1] .. ':' .. name end
local function call(command, name, ...) return redis.call(command, key(name), ...) end
local function pairs_in(name)
  local flat, found = call('HGETALL', name), {}
  for i = 1, #flat, 2 do found[flat[i]] = flat[i + 1] end
  return found
end

local STATES = {'waiting', 'deep', 'refused', 'claimed', 'read', 'sitemap', 'moved', 'gone', 'skipped', 'failed'}
local CODES = {}
for code, state in ipairs(STATES) do CODES[state] = code end
local URL, HOST, PRIORITY, NOTE, DEPTH, PARENT, NESTING, PLACE = 1, 2, 3, 4, 5, 6, 7, 8
local BLOOM_PART = 2 ^ 27

local stored, clock = call('GET', 'crawl'), redis.call('TIME')
local crawl, now = stored and cmsgpack.unpack(stored) or {}, clock[1] + clock[2] / 1e6
local server = string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')

-- The seen set: 65,536 strings of 13-byte records. An id's last 16 bits choose the string, and a record has the other
-- 48, then the depth and state, then the place in the archive. With a Bloom filter, pages that were read go there.

local function in_bloom(id, command)
  local high, low = tonumber(id:sub(1, 8), 16), tonumber(id:sub(9), 16)
  local bit, step = (high * 2 ^ 20 + low % 2 ^ 20) % crawl.bits, (low * 2 ^ 20 + high % 2 ^ 20) % crawl.bits
  for i = 1, crawl.hashes do
    local part = 'bloom:' .. math.floor(bit / BLOOM_PART)
    if command == 'SETBIT' then call(command, part, bit % BLOOM_PART, 1)
    elseif call(command, part, bit % BLOOM_PART) == 0 then return false end
    bit, step = (bit + step) % crawl.bits, (step + i) % crawl.bits
  end
  return true
end

local function find(id)
  local tag = struct.pack('>I3I3', tonumber(id:sub(1, 6), 16), tonumber(id:sub(7, 12), 16))
  local bucket = call('HGET', 'seen', id:sub(13)) or ''
  local at = bucket:find(tag, 1, true)
  while at and at % 13 ~= 1 do at = bucket:find(tag, at + 1, true) end
  local page = {id = id, tag = tag, bucket = bucket, at = at or #bucket + 1, number = 0}
  if at then
    local both, number = struct.unpack('>I3I4', bucket, at + 6)
    page.state, page.depth, page.number = STATES[both % 16], math.floor(both / 16), number
  elseif crawl.bits > 0 and in_bloom(id, 'GETBIT') then
    page.state, page.depth = 'read', 0
  end
  return page
end

local function with_lead(page, otherwise)
  local packed = call('HGET', 'leads', page.id)
  page.lead = packed and cmsgpack.unpack(packed) or otherwise
  return page
end

local function turn(page)
  local lead, rank = page.lead, crawl.depth_first and 2 ^ 21 - page.depth or page.depth
  return string.format('%s %010d%07d%010d%s', lead[HOST], 2 ^ 32 - lead[PRIORITY], rank, lead[PLACE], page.id)
end

-- A page changes between `leave` and `enter`, which keep all that depends on its state.
local function leave(page)
  crawl.counts[page.state] = crawl.counts[page.state] - 1
  if page.state == 'waiting' then call('ZREM', 'queue', turn(page)) end
  if page.state == 'claimed' then
    page.worker = call('HGET', 'claims', page.id)
    call('HDEL', 'claims', page.id)
    if call('HINCRBY', 'holders', page.worker, -1) == 0 then call('HDEL', 'holders', page.worker) end
  end
  if page.lead[NOTE] or page.state == 'deep' then call('ZREM', 'remarks', page.id) end
  return page
end

local function enter(page, state)
  local id, lead = page.id, page.lead
  local is_remark = lead[NOTE] or state == 'deep'
  local record = page.tag .. struct.pack('>I3I4', page.depth * 16 + CODES[state], page.number)
  crawl.counts[state] = crawl.counts[state] + 1
  if is_remark then call('ZADD', 'remarks', lead[PLACE], id) end
  if state == 'waiting' then call('ZADD', 'queue', 0, turn(page)) end
  if state == 'claimed' then
    call('HSET', 'claims', id, page.worker)
    call('HINCRBY', 'holders', page.worker, 1)
  end
  if is_remark or state == 'waiting' or state == 'claimed' or call('ZSCORE', 'shortened', id) then
    call('HSET', 'leads', id, cmsgpack.pack(lead))
  else
    call('HDEL', 'leads', id)
    if crawl.bits > 0 and state == 'read' and in_bloom(id, 'SETBIT') then record = '' end
  end
  local bucket = page.bucket:sub(1, page.at - 1) .. record .. page.bucket:sub(page.at + 13)
  if bucket == '' then call('HDEL', 'seen', id:sub(13)) else call('HSET', 'seen', id:sub(13), bucket) end
end

local function shown(page)
  page.lead[DEPTH] = page.depth
  return {page.id, page.lead, page.state, page.number}
end

local function spent() return crawl.counts.claimed + crawl.counts.read + crawl.counts.failed end

local function free(is_gone)
  for id, worker in pairs(pairs_in('claims')) do
    if is_gone(worker) then
      call('ZREM', 'shortened', id)
      enter(leave(with_lead(find(id))), 'waiting')
    end
  end
  for worker in pairs(crawl.leases) do
    if is_gone(worker) then crawl.leases[worker] = nil end
  end
end

local reads, writes = {}, {}

function writes.add(leads)
  local before = crawl.place
  for _, given in ipairs(crawl.id and leads or {}) do
    local page, lead = find(given[1]), given[2]
    local state = lead[NOTE] and 'refused' or lead[DEPTH] > crawl.max_depth and 'deep' or 'waiting'
    lead[PLACE] = crawl.place + 1
    if not page.state then
      crawl.place, page.lead, page.depth = lead[PLACE], lead, lead[DEPTH]
      enter(page, state)
    elseif lead[DEPTH] < page.depth then
      leave(with_lead(page, lead)).depth = lead[DEPTH]
      if page.state == 'claimed' or page.state == 'read' or page.state == 'moved' then
        call('ZADD', 'shortened', page.depth, page.id)
      end
      enter(page, page.state == 'deep' and state == 'waiting' and state or page.state)
    end
  end
  return crawl.place - before
end

function writes.join(worker, seconds) crawl.leases[worker] = {seconds, now + seconds} end

function writes.claim(worker, room)
  local left, turns, claimed = crawl.paused and 0 or crawl.max_pages - spent(), {}, {}
  for host, most in pairs(left > 0 and room or {}) do
    local limit = math.max(0, math.min(most, left))
    for _, first in ipairs(call('ZRANGEBYLEX', 'queue', '[' .. host .. ' ', '(' .. host .. '!', 'LIMIT', 0, limit)) do
      turns[#turns + 1] = first:sub(#host + 2)
    end
  end
  table.sort(turns)
  for i = 1, math.min(#turns, left) do
    local page = leave(with_lead(find(turns[i]:sub(-16))))
    page.worker, claimed[i] = worker, shown(page)
    enter(page, 'claimed')
  end
  return claimed
end

function writes.adopt(worker, given)
  writes.add({given})
  local page = with_lead(find(given[1]), given[2])
  if ({claimed = true, read = true, sitemap = true, failed = true})[page.state] then return false end
  leave(page).worker, page.lead[NOTE] = worker, false
  enter(page, 'claimed')
  return true
end

function writes.finish(worker, results)
  for _, result in ipairs(results) do
    local id, state, note, number = unpack(result)
    local page = with_lead(find(id))
    if page.lead then
      leave(page).number, page.lead[NOTE] = number, note
      if state ~= 'read' and state ~= 'moved' then call('ZREM', 'shortened', id) end
      enter(page, state)
    end
  end
  call('HSET', 'receipts', worker, ARGV[6])
end

function writes.reclaim(gone)
  for worker, lease in pairs(crawl.leases) do gone[worker] = gone[worker] or lease[2] <= now or nil end
  if next(gone) then free(function(worker) return gone[worker] end) end
end

function writes.retry()
  for _, id in ipairs(crawl.counts.failed > 0 and call('ZRANGE', 'remarks', 0, -1) or {}) do
    local page = find(id)
    if page.state == 'failed' then
      leave(with_lead(page)).lead[NOTE] = false
      enter(page, 'waiting')
    end
  end
end

function writes.relinked(pages)
  for _, done in ipairs(pages) do
    local page = with_lead(find(done[1]))
    if page.depth == done[2] and call('ZREM', 'shortened', page.id) == 1 then enter(leave(page), page.state) end
  end
end

function writes.pause(on) crawl.paused = on end

function reads.shortened(most)
  local found = {}
  for _, id in ipairs(crawl.counts.deep > 0 and call('ZRANGE', 'shortened', 0, most + crawl.counts.claimed) or {}) do
    local page = find(id)
    if page.state ~= 'claimed' and #found < most then found[#found + 1] = shown(with_lead(page)) end
  end
  return found
end

function reads.remarks(after, most)
  local found = {}
  for i, id in ipairs(call('ZRANGEBYSCORE', 'remarks', after + 1, '+inf', 'LIMIT', 0, most)) do
    found[i] = shown(with_lead(find(id)))
  end
  return found
end

function reads.standing()
  local workers, is_full = {}, crawl.id and spent() >= crawl.max_pages
  for worker in pairs(crawl.leases) do workers[#workers + 1] = worker end
  return {crawl.paused, crawl.counts.waiting > 0, is_full, call('HKEYS', 'holders'), workers}
end

function reads.state_of(id) return find(id).state end

function reads.count(state) return crawl.counts[state] end

-- Brings Redis into line with what Postgres says. A server that has restarted may have lost its last writes, which
-- workers have already acted on; so their leases end, and a new generation makes every caller start again.
local function attach(terms, generation)
  if crawl.id ~= terms.id then
    for _, name in ipairs({'seen', 'leads', 'queue', 'claims', 'holders', 'remarks', 'shortened', 'receipts', 'calls'}) do
      call('UNLINK', name)
    end
    for part = 0, (crawl.bits or 0) / BLOOM_PART do call('UNLINK', 'bloom:' .. part) end
    crawl = terms
    crawl.place, crawl.counts, crawl.leases = 0, {}, {}
    for _, state in ipairs(STATES) do crawl.counts[state] = 0 end
  end
  if crawl.server ~= server then
    free(function() return true end)
    crawl.server, crawl.generation, crawl.paused = server, generation, terms.paused
  end
  call('SET', 'crawl', cmsgpack.pack(crawl))
  return crawl.generation
end

local generation, caller, number, operation = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local given = cmsgpack.unpack(ARGV[5])
if operation == 'attach' then return attach(unpack(given)) end
if crawl.generation ~= generation or crawl.server ~= server then return 'frontier lost' end
if operation == 'receipts' then return call('HGETALL', 'receipts') end
if reads[operation] then return cmsgpack.pack(reads[operation](unpack(given)) or false) end

-- A call whose reply was lost is made again, and must then get the same reply and change nothing.
local last = call('HMGET', 'calls', caller, caller .. ' reply')
if last[1] and tonumber(last[1]) >= number then return last[2] end
if operation == 'claim' or operation == 'adopt' or operation == 'finish' then
  local lease = crawl.leases[given[1]]
  if not lease then return 'lease lost' end
  lease[2] = now + lease[1]
end
local reply = cmsgpack.pack(writes[operation](unpack(given)) or false)
call('HSET', 'calls', caller, number, caller .. ' reply', reply)
call('SET', 'crawl', cmsgpack.pack(crawl))
return reply
