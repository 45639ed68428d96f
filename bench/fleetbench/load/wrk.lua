-- Arguments: FILE, to get each path in it; or FILE PATH START_MS, to post each line with a new time.
-- There is no `response` hook, so wrk does not copy the replies.

local entries, sent = {}, 0
local post_path, start_ms

function init(args)
  post_path, start_ms = args[2], tonumber(args[3])
  for line in io.lines(args[1]) do
    entries[#entries + 1] = post_path and line or wrk.format("GET", line)
  end
end

function request()
  sent = sent + 1
  local entry = entries[sent % #entries + 1]
  if not post_path then
    return entry
  end
  return wrk.format("POST", post_path, nil, string.format("%s %.0f\n", entry, start_ms + sent))
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests":%d,"seconds":%f,"p50_ms":%f,"p99_ms":%f,"failures":%d}',
    summary.requests,
    summary.duration / 1e6,
    latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
