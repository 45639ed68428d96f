-- Returns {key, fields} for each state in the box that ARGV[1] names.
-- A box is a list: its centre, its size in metres, and its four edges.
-- A state's first two fields are its longitude and its latitude.

local box = redis.call("LRANGE", ARGV[1], 0, -1)
local west, south, east, north = tonumber(box[5]), tonumber(box[6]), tonumber(box[7]), tonumber(box[8])
local near = redis.call("GEOSEARCH", "positions", "FROMLONLAT", box[1], box[2], "BYBOX", box[3], box[4], "m")

local states = {}
for _, key in ipairs(near) do
  local fields = redis.call("HGETALL", key)
  local longitude, latitude = tonumber(fields[2]), tonumber(fields[4])
  if longitude >= west and longitude <= east and latitude >= south and latitude <= north then
    states[#states + 1] = { key, fields }
  end
end
return states
