-- For wrk: asks for each target in a file in turn, with the current second appended as its time.

local targets, requests = {}, {}
local second, position = nil, 0

function init(arguments)
    for line in io.lines(arguments[1]) do
        targets[#targets + 1] = line
    end
end

function request()
    local now = os.time()
    if now ~= second then
        second, requests = now, {}
    end
    position = position % #targets + 1
    requests[position] = requests[position]
        or wrk.format("GET", targets[position] .. os.date("!%Y-%m-%dT%H:%M:%SZ", now))
    return requests[position]
end

function done(summary, latency)
    local errors = summary.errors
    local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
    print(string.format('{"answers": %d, "seconds": %f, "p99": %f, "failures": %d}',
        summary.requests, summary.duration / 1e6, latency:percentile(99) / 1e6, failures))
end
