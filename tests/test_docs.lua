-- Runs the examples of each page in order, in a folder of their own. A block whose first line is a comment with a
-- file's name is saved under that name; any other block of Lua or shell is run.
local T = require "support"

-- The bundled experiments are run at a size that the CPU device can manage.
local SMALL = {
  saxpy = "--set n=1000",
  gemm = "--set n=64 --set points=3",
  clocks = "--set n=512 --set hogs=1 --axis iters=20",
  phases = "--set n=10000",
  atomics = "--set folk_iters=10 --axis iters=2 --axis threads=3",
  mcml = "--set photons=50",
}

local function run_shell(folder, text)
  for line in text:gsub("\\\n", " "):gmatch "[^\n]+" do
    local command = line:match "^culua (%a+)"
    line = line:gsub("%s+#.*", "")
    local experiment = SMALL[command or ""]
    if line:find "^make" then
      T.expect(0, T.root, ("grep -qE '^[a-z -]*%s[a-z -]*:' Makefile"):format(line:match "^make ?([%a-]*)"))
    elseif command == "compare" or command == "rerun" then
      T.luaunit.assertNotNil(
        ({ [0] = true, [3] = true })[T.run(
          folder,
          "$CULUA" .. line:sub(6) .. (command == "rerun" and " --device $DEVICE" or "")
        ).status],
        line
      )
    elseif command == "profile" or line:find "^culua %S+%.cu" then
      -- A program needs nvcc, and without a GPU it is built and its calls fail unseen.
      local words = line:sub(7):gsub("^profile ", "")
      local result = require("culua.core").toolkit_program "nvcc"
        and T.run(folder, "$CULUA profile " .. ((T.on_gpu or not words:find "%.cu") and "" or "--arch sm_90 ") .. words)
      if result then T.contains(result.err, "Profile of") end
    elseif command == "report" or command == "merge" or command == "compile" or command == "doctor" then
      T.expect(0, folder, "$CULUA" .. line:sub(6) .. (command == "doctor" and " --device $DEVICE" or ""))
    else
      line = line:gsub("^culua(.*)%-%-devices %S+", "$CULUA%1--devices $DEVICE,$DEVICE")
      T.expect(0, folder, line .. " " .. (experiment or ""))
    end
  end
end

for page in T.shell(("cd %s && ls README.md docs/*.md"):format(T.quote(T.root))):gmatch "%S+" do
  local text = T.read(T.root .. "/" .. page)
  T.test(page, function()
    local folder = T.folder()
    for language, block in text:gmatch "\n```(%a+)\n(.-\n)```" do
      local name = block:gsub("^#![^\n]*\n", ""):match "^[-/#]+ ([%w_]+%.%a+)\n"
      if name then T.write(folder .. "/" .. name, block) end
      if name and language == "sh" then T.expect(0, folder, "sh -n " .. name) end
      if not name and language == "lua" then
        T.expect(0, folder, "culua " .. T.write(folder .. "/example.lua", block))
      end
      if not name and language == "sh" then run_shell(folder, block) end
    end
    for target in text:gmatch "%]%(([%w_./-]+)[#)]" do
      T.luaunit.assertNotNil(
        io.open(T.root .. "/" .. page:gsub("[^/]*$", "") .. target),
        page .. " links to " .. target
      )
    end
    T.matches(text, "^# ")
  end)
end
