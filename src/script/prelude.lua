-- Makes Lua 5.2 look like the 5.1 dialect of Argo CD's gopher-lua, with no way to reach outside.
local open_libs = ...
local error, load, next, rawget, sort, type = error, load, next, rawget, table.sort, type

dofile, loadfile, string.dump = nil, nil, nil

-- Standard output carries the worker's replies.
function print() end

-- Lua does not verify bytecode, so only source text may be loaded.
function loadstring(source, name) return load(source, name, "t") end
_G.load = loadstring

unpack = table.unpack
math.mod = math.fmod
string.gfind = string.gmatch

local log = math.log
function math.log10(number) return log(number, 10) end

function table.getn(list) return #list end

function table.maxn(list)
  local most = 0
  for key in next, list do
    if type(key) == "number" and key > most then most = key end
  end
  return most
end

local function before(a, b)
  local kind = type(a)
  if kind ~= type(b) then return kind < type(b) end
  return (kind == "number" or kind == "string") and a < b
end

-- Lua's own order changes from run to run, and a message built in that order would rewrite the status each time.
function pairs(map)
  if type(map) ~= "table" then error("bad argument #1 to 'pairs' (table expected, got " .. type(map) .. ")", 2) end
  local keys, position = {}, 0
  for key in next, map do keys[#keys + 1] = key end
  sort(keys, before)
  return function()
    while position < #keys do
      position = position + 1
      local key = keys[position]
      local value = rawget(map, key)
      if value ~= nil then return key, value end
    end
  end, map, nil
end

local modules = { _G = _G, table = table, os = { time = os.time, date = os.date } }
if open_libs then
  os = { time = os.time, date = os.date, clock = os.clock, difftime = os.difftime, getenv = function() return nil end }
  modules.os, modules.string, modules.math, modules.coroutine = os, string, math, coroutine
else
  os, string, math, coroutine = nil, nil, nil, nil
  getmetatable("").__index = nil
end

package = { loaded = modules }
function require(name)
  return modules[name] or error("module " .. name .. " is not available to this health check", 2)
end
