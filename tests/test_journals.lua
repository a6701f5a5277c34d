-- What culua profile makes of journals with known times.
local T = require "support"
local util = require "culua.util"
local test, equal = T.test, T.equal

-- As in host/observer/journal_format.h.
local KIND = { text = 1, site = 2, shape = 3, call = 4, facts = 5, span = 6, kernel = 7, copy = 8, device = 9 }
local PHASE = { context = 2, modules = 3, copies = 5, allocation = 6, launches = 7, waits = 8, calls = 9 }
local HEADER, MICROSECOND = 4096, 1000

local Journal = {}
Journal.__index = Journal

function Journal:add(kind, body)
  self[#self + 1] = string.pack("<I4", KIND[kind] + #body * 256) .. body .. ("\0"):rep(-#body % 4)
end

function Journal:define(kind, body)
  if not self.numbers[kind .. body] then
    self:add(kind, body)
    self.defined = self.defined + 1
    self.numbers[kind .. body] = self.defined
  end
  return self.numbers[kind .. body]
end

function Journal:text(text) return self:define("text", text .. "\0") end

-- Times are in microseconds from the run's start.
function Journal:times(from, to)
  return string.pack("<I8I8", self.origin + from * MICROSECOND, self.origin + to * MICROSECOND)
end

function Journal:call(name, phase, from, to, more)
  more = more or {}
  local frame = string.pack("<I4I8", self:text(more.caller or "/gone/program"), 1)
  local kernel = more.kernel and self:text(more.kernel) or 0
  local site = self:define("site", string.pack("<I4I4I4", self:text(name), kernel, PHASE[phase]) .. frame)
  if more.facts then self:add("facts", string.pack("<I4I4I4", site, more.result, self:text(more.facts))) end
  self.correlation = self.correlation + 1
  self:add("call", self:times(from, to) .. string.pack("<I4I4I2I2", self.correlation, site, more.result or 0, 1))
end

-- One without times never finished.
function Journal:kernel(name, blocks, from, to, stream)
  local shape =
    self:define("shape", string.pack("<I4I4I4I4I4I4I4I4I4I4", self:text(name), 0, blocks, 1, 1, 256, 1, 1, 0, 32))
  local times = from and self:times(from, to) or ("\0"):rep(16)
  self:add("kernel", times .. string.pack("<I4I4I4", self.correlation, stream or 7, shape))
end

function Journal:upload(bytes, from, to, is_pageable)
  self:add(
    "copy",
    self:times(from, to) .. string.pack("<I4I4I8I2BB", self.correlation, 7, bytes, 0, 0, is_pageable and 1 or 0)
  )
end

local function journal_of(write)
  local journal = setmetatable({ origin = 5000000000, numbers = {}, defined = 0, correlation = 0 }, Journal)
  journal:add("device", string.pack("<I4I4i4i4i4i4i4I8", 0, journal:text "Card", 9, 0, 132, 1024, 232448, 80000000000))
  write(journal)
  return ("\0"):rep(HEADER) .. table.concat(journal)
end

local folder = T.folder()

local function tally_of(bytes, microseconds)
  local file <close> = assert(io.open(folder .. "/journal", "wb"))
  assert(file:write(bytes):flush())
  return require("culua.core").tally({ folder .. "/journal" }, 5, microseconds * 1e-6, 1)
end

local function profile_of(bytes, microseconds)
  local tally, remarks = tally_of(bytes, microseconds), require "culua.profile.remarks"
  local profile = require("culua.profile.summary").of({ "p" }, { status = 0, seconds = microseconds * 1e-6 }, tally)
  profile.remarks, profile.warnings = remarks.on_time(profile, tally), remarks.on_gaps(tally)
  return profile
end

local function render(profile, format) return require("culua.profile.report").render(profile, {}, format, false) end

test("each moment goes to one phase, and a copy's wait for a kernel to the kernel", function()
  local bytes = journal_of(function(j)
    j:add("span", j:times(110, 400) .. string.pack("<I4", PHASE.context))
    j:call("cudaMalloc", "allocation", 100, 420)
    j:call("cudaLaunchKernel", "launches", 500, 510, { kernel = "k" })
    j:kernel("k", 1000, 505, 800)
    j:call("cudaMemcpy", "copies", 600, 900)
    j:call("cudaStreamSynchronize", "waits", 850, 950) -- on another thread
    j:upload(1000, 800, 920)
  end)
  local found = {}
  for phase, seconds in pairs(tally_of(bytes, 1000).phases) do
    found[phase] = seconds > 0 and math.floor(seconds * 1e6 + 0.5) or nil
  end
  equal(found, { context = 290, allocation = 30, launches = 10, kernels = 200, copies = 120, waits = 30, host = 320 })
end)

local function launches(count, blocks, length, streams)
  return function(j)
    for i = 0, count - 1 do
      local at = streams and 0 or i * math.max(length, 4)
      j:call("cudaLaunchKernel", "launches", 4 * i, 4 * i + 4, { kernel = "_Z4stepPf" })
      j:kernel("_Z4stepPf", blocks, at + 1, at + 1 + length, streams and i)
    end
    j:call("cudaDeviceSynchronize", "waits", 4 * count, count * math.max(length, 4) + 1)
  end
end

local function copies(count, bytes, is_pageable)
  return function(j)
    local length = math.floor(4000 / count)
    for i = 0, count - 1 do
      j:call("cudaMemcpy", "copies", i * length, (i + 1) * length)
      j:upload(bytes, i * length, (i + 1) * length, is_pageable)
    end
  end
end

local function allocations(j)
  for i = 0, 199 do
    j:call("cudaMalloc", "allocation", 20 * i, 20 * i + 19)
  end
end

test("a plain cause gets its sentence, and a like program without it gets none", function()
  local function remarks_on(write) return table.concat(profile_of(journal_of(write), 4001).remarks, "\n") end
  T.contains(remarks_on(launches(1000, 256, 1)), "bound by launches: each takes the host 4.00 µs", "busy for 1.00 µs")
  T.contains(remarks_on(launches(4, 32, 1000)), "step has 32 blocks for 132 SMs")
  T.contains(remarks_on(copies(2, 20000000, true)), "Pageable copies take 4.00 ms at 10.0 GB/s")
  T.contains(remarks_on(copies(400, 64, true)), "small copies: 400, of 64 B")
  T.contains(remarks_on(allocations), "bound by allocation: 200 calls take 19.0 µs")
  for _, write in ipairs { launches(100, 256, 40), launches(4, 32, 1000, true), copies(2, 20000000, false) } do
    equal(remarks_on(write), "")
  end
end)

test(
  "a library's questions and second tries are no errors; its lost work, and the program's own questions, are",
  function()
    local function errors(name, phase, result, caller, succeeds_later)
      local bytes = journal_of(function(j)
        j:call(name, phase, 1, 2, { result = result, caller = caller })
        if succeeds_later then j:call(name, phase, 3, 4, { caller = caller }) end
      end)
      return #profile_of(bytes, 10).failures
    end
    local library = "/gone/libtorch_cuda.so"
    equal(
      { errors("cuModuleGetGlobal_v2", "modules", 500, library), errors("cuModuleGetGlobal_v2", "modules", 500) },
      { 0, 1 }
    )
    equal(
      { errors("cudaMalloc", "allocation", 2, library, true), errors("cudaMalloc", "allocation", 2, library) },
      { 0, 1 }
    )
    equal(
      { errors("cudaMalloc", "allocation", 2, nil, true), errors("cuLaunchKernel", "launches", 1, library, true) },
      { 1, 1 }
    )
    equal({ errors("cudaDeviceEnablePeerAccess", "calls", 704), errors("cudaFree", "allocation", 4) }, { 0, 0 })
    equal(errors("cudaGetDevice", "calls", 700, library), 1)
  end
)

test("a fault names each stream's first unfinished kernel", function()
  local found = profile_of(
    journal_of(function(j)
      for i, name in ipairs { "done", "guilty", "queued", "beside" } do
        j:call("cudaLaunchKernel", "launches", i, i + 1, { kernel = name })
        j:kernel(name, 1, name == "done" and 2 or nil, 3, name == "beside" and 13 or 7)
      end
      j:call("cudaDeviceSynchronize", "waits", 6, 7, { result = 716 })
      j:call("cudaFree", "allocation", 8, 9, { result = 716 })
    end),
    10
  ).failures
  equal(T.column(found, "title"), { "the kernel guilty faulted, or one in another stream did: beside" })
  T.contains(found[1].cause, "no multiple of the element's size", "cudaDeviceSynchronize in program", "1 later call")
end)

test("the table stays one screen, JSON has all, and names stay text", function()
  local profile = profile_of(
    journal_of(function(j)
      for i = 1, 40 do
        j:kernel(("=|\27[2J%d%s"):format(i, ("é"):rep(200)), 1000, i, 2 * i)
        j:call("cudaCall" .. i, "calls", i, i + 1, { result = 12345 })
      end
    end),
    100
  )
  local text = T.contains(render(profile, "table"), "(30 others)", "And 30 more", "(error 12345)")
  equal({ text:find "\27", utf8.len(text) ~= nil }, { nil, true })
  equal({ #T.decode(render(profile, "json")).kernels, #profile.failures }, { 40, 40 })
  T.contains(render(profile, "csv"), "\nkernel,'=|")
  T.contains(render(profile, "md"), "| =\\|")
end)

test("a journal that is cut short or written over gives a report", function()
  local whole = journal_of(function(j)
    launches(3, 1, 30)(j)
    copies(2, 100, true)(j)
    j:call("cudaLaunchKernel", "launches", 1, 2, { result = 1, facts = "grid=1x1x1\nblock=2048x1x1\nshared=0\n" })
    j:call("cudaMemcpy", "copies", 1, 2, { result = 1, facts = "to=device\nto_size=8\nto_offset=0\nbytes=99\n" })
  end)
  local damaged = 0
  for at = HEADER - 40, #whole do
    for _, rest in ipairs {
      "",
      string.char((whole:byte(at) + 1) % 256) .. whole:sub(at + 1),
      "\255" .. whole:sub(at + 1),
    } do
      local profile = profile_of(whole:sub(1, at - 1) .. rest, 5000)
      T.contains(render(profile, "table"), "Profile of p")
      damaged = damaged + (util.find(profile.warnings, function(text) return text:find "wrote over" end) and 1 or 0)
    end
  end
  T.between(damaged, 100, math.huge)
end)
