local T = require "support"
local test, equal = T.test, T.equal

local SWEEP = T.PRELUDE
  .. [[
local n = gpu.param("n", 1 << 4, "how many")
gpu.sweep {
  name = "demo", samples = 3, axes = { block = { 32, 64 }, shape = { { 2, 2 } }, label = { "a" } },
  run = function(p) K.spin { grid = 1, block = p.block }(0) end, items = n,
}]]

test("scripts come from files, -e and standard input, with arguments as in lua", function()
  local folder = T.folder {
    ["sub/s.lua"] = "\239\187\191#!/usr/bin/env culua\r\nprint(arg[0], X, require 'beside', require 'gpu' == gpu, \z
      ...)\r\n",
    ["sub/beside.lua"] = "return 'found'",
  }
  equal(T.expect(0, folder, "culua -e X=1 sub/s.lua a --seed 2 -- -b").out, "sub/s.lua\t1\tfound\ttrue\ta\t-b\n")
  equal(T.expect(0, folder, "echo 'print(1 + 1)' | culua -").out, "2\n")
  T.contains(T.expect(1, folder, "culua missing.lua").err, "cannot open missing.lua")
  T.matches(T.expect(0, folder, "culua --version").out, "^culua %d+%.%d+%.%d+")
end)

test("an uncaught error gives its line and callers, and status 1", function()
  local result = T.script(1, "local function f()\n  gpu.pow2(1)\nend\nf()")
  T.matches(result.err, "^culua: s.lua:2: gpu.pow2's last exponent [^\n]*\n  called from s.lua:4\n$")
  T.contains(T.script(1, "gpu.kernal()").err, "did you mean 'kernel'")
end)

test("mistakes on the command line give status 2", function()
  local folder = T.folder { ["s.lua"] = SWEEP }
  local mistakes = {
    ["--formt csv"] = "--format",
    ["--format cvs"] = "did you mean 'csv'",
    ["--set n"] = "NAME=VALUE",
    ["--set n=1.5"] = "whole number",
    ["--set nn=1"] = "no such gpu.param",
    ["--axis blok=1"] = "did you mean 'block'",
    ["--axis block=big"] = "takes a number",
    ["--axis 'block=pow2(1,99)'"] = "exponent",
    ["--device gpu"] = "--device",
    ["--resume"] = "--out",
    ["--shard 3/2"] = "I/N",
    ["--timeout 0"] = "above 0",
  }
  for options, cause in pairs(mistakes) do
    local result = T.expect(2, folder, "culua s.lua " .. options)
    T.contains(result.err, cause)
    equal(result.out, "")
  end
end)

test("--set keeps the default's type", function()
  local script = [[print(gpu.param("n", 1), gpu.param("x", 0.5), gpu.param("on", false), gpu.param("s", "") .. "|")]]
  equal(T.script(0, script, "--set n=1e6 --set x=2 --set on=YES --set s=a=1").out, "1000000\t2.0\ttrue\ta=1|\n")
  equal(T.script(0, script, "--set 'n=1<<20' --set x=2^-1").out, "1048576\t0.5\tfalse\t|\n")
end)

test(
  "--help lists the parameters without running the script",
  function() T.matches(T.script(0, SWEEP .. " error 'ran'", "--help").out, "\nn +16 +how many\n") end
)

test("--list and --axis need no GPU", function()
  local list = "CUDA_VISIBLE_DEVICES= $CULUA s.lua --list --format csv "
  local folder = T.folder { ["s.lua"] = SWEEP }
  equal(
    T.expect(0, folder, list .. "--axis 'block=pow2(1,2),1e3' --axis shape=4x8").out,
    "block,label,shape\n2,a,4x8\n4,a,4x8\n1000,a,4x8\n"
  )
  equal(
    T.expect(0, folder, list .. "--axis 'label=f<1, 2>,7' --shard 2/2").out,
    "block,label,shape\n32,7,2x2\n64,7,2x2\n"
  )
end)

test("--seed decides the unseeded random data", function()
  local function draw(seed)
    return T.script(0, 'print(gpu.random("int", 1)[1], math.random(1e9))', "--seed " .. seed).out
  end
  equal(draw(7), draw(7))
  T.luaunit.assertNotEquals(draw(7), draw(8))
end)

test("formats hold the same rows", function()
  local folder = T.folder { ["s.lua"] = SWEEP }
  T.matches(
    T.expect(0, folder, "culua s.lua --format csv").out,
    "^block,label,shape,status,time_s,[^\n]*\n32,a,2x2,ok,[^\n]*\n64,[^\n]*\n$"
  )
  T.matches(T.expect(0, folder, "culua s.lua --format md").out, "\n| +32 | a +| +2x2 | +[%d.]+ |")
  local json = T.decode(T.expect(0, folder, "culua s.lua --format json").out)
  equal({ json.name, #json.rows, json.rows[2].params.block, #json.rows[1].samples }, { "demo", 2, 64, 3 })
  T.contains(T.expect(3, folder, "culua s.lua -e 'gpu.sweep { run = print }'").out, "queued no work", "demo")
  T.expect(0, folder, "culua s.lua --axis block=32,4096")
end)

test("gpu.table aligns any records, with one unit to a column", function()
  local out = T.script(
    0,
    [[gpu.table({ { name = "größe", t = 2.5e-6, n = 1000, x = 0.5 }, { name = "日本", t = 1.25e-3, x = 12.25 } },
    { "name", { "t", title = "time", unit = "s" }, "n", "x" })]]
  ).out
  equal(
    out:gsub("^Times.-\n\n", ""),
    [[
name   time (µs)     n       x
-----  ---------  ----  ------
größe       2.50  1000   0.500
日本     1250.00        12.250
]]
  )
end)

test("a full disk or a closed pipe is noticed", function()
  local folder = T.folder { ["s.lua"] = SWEEP }
  T.contains(T.expect(1, folder, "culua s.lua >/dev/full").err, "No space left")
  equal(
    T.expect(
      0,
      folder,
      "culua -e 'gpu.zeros(\"int\", 1) while true do gpu.table { { a = 1 } } end' | head -n 1 | wc -l"
    ).out,
    "1\n"
  )
end)

test("the saxpy experiment verifies its rows", function()
  local out = T.expect(0, T.root, "culua scripts/saxpy.lua --set n=10000 --axis grid=4,64 --axis iters=1,3").out
  T.contains(out, "results checked", "<- best", "GB/s")
  equal(out:find "Times are the CPU's" == nil, T.on_gpu)
  T.lacks(out, "% of peak")
end)

test("an error names its callers, unless it was raised without a place", function()
  local script = "local function f(level) error('bad', level) end\nf(tonumber(...))"
  equal(T.script(1, script, "1").err, "culua: s.lua:1: bad\n  called from s.lua:2\n")
  equal(T.script(1, script, "0").err, "culua: bad\n")
end)

test("a script that is piped in stops at its first error", function()
  local folder = T.folder {
    s = 'print "one"\nerror "bad"\nprint "two"',
    typo = 'print "one"\n)',
    rows = "gpu.sweep { run = print }",
  }
  equal(T.run(folder, "cat s | culua"), { status = 1, out = "one\n", err = "culua: stdin:2: bad\n" })
  equal(T.expect(1, folder, "culua <typo").out, "")
  T.expect(3, folder, "culua <rows")
  equal(T.expect(0, folder, "culua -i <s").out, "one\ntwo\n")
end)

test("options may come before a command's name", function()
  local folder = T.folder { ["s.lua"] = SWEEP, ["k.cu"] = "__global__ void NAME() {}", report = "print(...)" }
  local csv = T.expect(0, folder, "culua s.lua --out r --format csv").out
  equal(T.expect(0, folder, "culua --format csv report r").out, csv)
  T.expect(0, folder, "culua --overwrite --out=merge merge r && culua compare r merge")
  T.contains(T.expect(0, folder, "culua -DNAME=named --ptx compile k.cu").out, ".entry", "named")
  T.contains(T.expect(2, folder, "culua --seed 1 report r").err, "--seed", "culua report --help")
  equal(T.expect(0, folder, "culua --out report.jsonl -- report merge").out, "merge\n")
  for _, command in ipairs { "", "profile", "compile", "doctor", "report", "compare", "rerun", "merge" } do
    for flag in T.expect(0, folder, "$CULUA --help " .. command).out:gmatch "\n +(%-[%-%l]+)  " do
      local result = T.run(folder, "$CULUA " .. flag .. " doctor --help")
      T.contains(result.out .. result.err, "culua doctor")
    end
  end
end)

test("an experiment refuses an argument that it would ignore", function()
  for _, words in ipairs { "saxpy", "gemm", "clocks", "phases", "atomics", "scripts/saxpy.lua", "mcml a.mci" } do
    T.contains(T.expect(2, T.root, "culua " .. words .. " 1000").err, "'1000' is one too many", "--set")
  end
end)

T.test("a program that is taken for a script, and a command that does not exist, are told the way", function()
  local folder = T.folder { ["train.py"] = "import torch", ["main.cpp"] = "int main() {}" }
  T.contains(T.expect(2, folder, "culua train.py").err, "train.py is not a Lua script", "culua profile -- COMMAND")
  T.contains(T.expect(2, folder, "culua main.cpp").err, "main.cpp is not a Lua script")
  T.contains(T.expect(2, folder, "culua explain s.lua").err, "there is no command explain", "--explain")
end)
