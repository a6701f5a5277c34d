-- What the tests share: assertions, scratch folders, and running culua as a user would.
local Printer = require "culua.report.printer"
local State = require "culua.script.state"
local core = require "culua.core"
local make_gpu = require "culua.script.gpu"
local settings = require "culua.settings"
local util = require "culua.util"

local support = { tests = {}, program = core.program, root = core.realpath(settings.folder .. "/..") }
support.on_gpu = settings.device ~= "cpu"
support.device = tostring(settings.device)

package.path = core.program:gsub("[^/]*$", "?.lua;") .. package.path
local luaunit = require "luaunit"
support.luaunit = luaunit
support.equal, support.near, support.skip = luaunit.assertEquals, luaunit.assertAlmostEquals, luaunit.skip

local scratch, folders, current_file = core.scratch_folder(), 0, nil

function support.begin_file(name) current_file = name end
function support.clean_up() core.remove_tree(scratch) end

function support.test(name, body)
  table.insert(support.tests, {
    current_file .. "." .. name:gsub("%.", ","),
    function()
      local started = gpu.now()
      body()
      if os.getenv "CULUA_TEST_TIMES" then io.stderr:write(("%6.2f s %s\n"):format(gpu.now() - started, name)) end
    end,
  })
end

function support.gpu_test(name, body)
  support.test(name, function()
    luaunit.skipIf(not support.on_gpu, "needs a GPU")
    body()
  end)
end

function support.cpu_test(name, body)
  support.test(name, function()
    luaunit.skipIf(support.on_gpu and not support.has "c++", "needs a C++ compiler")
    body()
  end)
end

function support.contains(text, ...)
  for _, part in ipairs { ... } do
    luaunit.assertStrContains(text, part)
  end
  return text
end

function support.lacks(text, ...)
  for _, part in ipairs { ... } do
    luaunit.assertNotStrContains(text, part)
  end
end

function support.matches(text, pattern) luaunit.assertStrContains(text, pattern, true) end

function support.between(value, least, most)
  luaunit.assertTrue(value >= least and value <= most, ("%s is not between %s and %s"):format(value, least, most))
end

-- Asserts that `body` raises an error which begins with a test's own line and has each of the parts.
function support.fails(body, ...)
  local ok, message = pcall(function() body() end)
  luaunit.assertFalse(ok, "no error was raised")
  support.matches(message, "^[^\n:]*tests/[%w_]+%.lua:%d+: ")
  return support.contains(message, ...)
end

-- Calls `body`, and returns what culua would have warned of meanwhile.
function support.warnings(body)
  local warn, lines = util.warn, {}
  local _ <close> = setmetatable({}, { __close = function() util.warn = warn end })
  function util.warn(format, ...) lines[#lines + 1] = format:format(...) end
  body()
  return table.concat(lines, "\n")
end

function support.quote(text) return "'" .. tostring(text):gsub("'", "'\\''") .. "'" end

function support.shell(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "a"
  local _, how, code = pipe:close()
  return output, how == "signal" and 128 + code or code
end

function support.has(program) return select(2, support.shell("command -v " .. program)) == 0 end

function support.need(program) luaunit.skipIf(not support.has(program), "needs " .. program) end

function support.need_sanitizer(on_gpu)
  if on_gpu then return luaunit.skipIf(not core.toolkit_program "compute-sanitizer", "needs compute-sanitizer") end
  luaunit.skipIf((tonumber(support.shell("c++ -dumpversion 2>&1"):match "^%d+") or 0) < 11, "needs g++ 11")
end

function support.need_python(module)
  local _, status = support.shell("python3 -c 'import " .. module .. "' 2>/dev/null")
  luaunit.skipIf(status ~= 0, "needs Python's " .. module)
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write(path, text)
  support.shell("mkdir -p " .. support.quote(path:match "^(.*)/"))
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

-- A new folder with these files in it.
function support.folder(files)
  folders = folders + 1
  local path = scratch .. "/" .. folders
  assert(core.make_folder(path))
  for name, text in pairs(files or {}) do
    support.write(path .. "/" .. name, text)
  end
  return path
end

-- Runs a shell command in a folder. CULUA is the program, and culua the same on the device under test.
function support.run(folder, command)
  local prelude = ("cd %s; CULUA=%s; DEVICE=%s; "):format(
    support.quote(folder),
    support.quote(core.program),
    support.device
  ) .. 'culua() { "$CULUA" --device "$DEVICE" "$@"; }; '
  local out, status =
    support.shell(("%s{ %s\n} 2>%s </dev/null"):format(prelude, command, support.quote(scratch .. "/stderr")))
  return { out = out, err = support.read(scratch .. "/stderr"), status = status }
end

-- The same, asserting the exit status.
function support.expect(status, folder, command)
  local result = support.run(folder, command)
  luaunit.assertEquals(result.status, status, command .. "\n" .. result.out .. result.err)
  return result
end

function support.script(status, text, options)
  return support.expect(status, support.folder { ["s.lua"] = text }, "culua s.lua " .. (options or ""))
end

local LIBRARIES = core.program:gsub("[^/]*$", "simulator")

-- Runs culua with a script s.lua on the driver of tests/simulator. `chosen` is of its settings.
function support.simulate(status, chosen, arguments, script, variables, program)
  luaunit.skipIf(not core.stat(LIBRARIES .. "/libcuda.so.1"), "needs `make simulator`")
  local words = {
    "env -u CUDA_VISIBLE_DEVICES ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0",
    "LD_PRELOAD=libcuda.so.1 LD_LIBRARY_PATH=" .. support.quote(LIBRARIES),
    variables,
  }
  for name, value in pairs(chosen) do
    words[#words + 1] = ("SIMULATED_%s=%s"):format(name:upper(), support.quote(value))
  end
  local folder = support.folder { ["s.lua"] = script }
  words[#words + 1] = support.quote(program or core.program)
  return support.expect(status, folder, ("%s %s"):format(table.concat(words, " "), arguments))
end

-- The document that a page has become, once its scripts have run.
function support.browse(folder, page)
  local command = "timeout -s KILL 60 chromium --headless --no-sandbox --disable-background-networking "
  return support.expect(0, folder, command .. "--user-data-dir=$PWD/profile --dump-dom file://$PWD/" .. page).out
end

-- A `gpu` that prints no tables, and whose failing rows do not decide the exit status.
support.quiet_gpu = make_gpu(State.new(Printer.new("table", { is_quiet = true })))
support.sweep = support.quiet_gpu.sweep

function support.column(rows, key)
  local values = {}
  for i, row in ipairs(rows) do
    values[i] = row[key] == nil and row.params[key] or row[key]
  end
  return values
end

-- One module for all tests, since each compile for the CPU takes a third of a second.
support.SOURCE = [[
__global__ void scale(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i];
}
__global__ void add(int n, int *x, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += amount;
}
__global__ void step(const int *from, int *to) { to[threadIdx.x] = from[threadIdx.x] * 3 % 1000003 + 1; }
__global__ void poke(int *x, long long at) { x[at] = 1; }
__global__ void spin(double seconds) {
  for (long long start = clock64(); clock64() - start < seconds * 1.5e9;) {}
}]]

local shared_module
function support.kernel(name)
  shared_module = shared_module or gpu.module(support.SOURCE)
  return shared_module:kernel(name)
end

-- The same for a script that runs in a process of its own: `K.add` is the kernel.
support.PRELUDE = ("local K = setmetatable({ module = gpu.module(%q) }, "):format(support.SOURCE):gsub("\\\n", "\\n")
  .. "{ __index = function(k, name) return k.module:kernel(name) end }) local ONE = { grid = 1, block = 1 } "

support.ONE = { grid = 1, block = 1 }
support.FAR = 1 << 40 -- an index that no buffer reaches

function support.decode(text) return require("culua.core").decode(text) end

-- Copies a results file. `change` may alter each record, or return "drop".
function support.rewrite(from, to, change)
  local lines = {}
  for line in io.lines(from) do
    local record = support.decode(line)
    if change(record) ~= "drop" then
      lines[#lines + 1] = record.hex and line .. "\n" or require("culua.results.journal").line(record)
    end
  end
  support.write(to, table.concat(lines))
end

function support.crash()
  local victim = gpu.zeros("int", 1)
  support.kernel "poke"(support.ONE)(victim, support.FAR)
  luaunit.assertFalse(pcall(gpu.sync))
end

return support
