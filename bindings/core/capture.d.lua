---@meta
-- What bindings/core/capture.c gives.

---@class SavedArgument
---@field bytes string
---@field spelling? string of its type, if the kernel's symbol tells

---@class SavedRange
---@field address integer in the program
---@field bytes integer
---@field symbol? string of a variable of the kernel's module

---@class SavedShape: gpu.Launch
---@field grid integer[]
---@field block integer[]
---@field shared integer

---@class SavedLaunch
---@field identity string the same for copies of one file
---@field symbol string
---@field device string the name of the program's GPU
---@field cubin string
---@field shape SavedShape
---@field arguments SavedArgument[]
---@field ranges SavedRange[] in order of address
---@field hints integer a bit for each launch attribute that is not replayed
---@field stack integer the limit that the program set, or 0
---@field heap integer the same
---@field lacks_surfaces boolean
---@field lacks_textures boolean

---@class CaptureFile
---@field describe fun(self: CaptureFile): SavedLaunch
---@field attach fun(self: CaptureFile, image: Image): { placed?: gpu.Buffer, expected: gpu.Buffer }[]
---@field reset fun(self: CaptureFile)
---@field is_usable fun(self: CaptureFile): boolean
---@field release fun(self: CaptureFile)
