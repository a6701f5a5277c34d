---@meta gpu
-- The public API. The REPL's help, docs/api.md and the editor's types all come from this file.

---@class gpu
---@field device gpu.Device The current device's properties.
---@field startup { driver: number, context: number } How long starting the driver and making the context took.
---@field null lightuserdata The null pointer, for a pointer argument or field.
gpu = {}

---A type as CUDA C spells it ("float", "unsigned", "uint8_t", "half", "float4", "float *"), or one from `module:type`.
---"bf16", "fp8_e4m3" and "fp8_e5m2" are short for CUDA's names.
---@alias gpu.Element string|gpu.Type

---One element in Lua. A struct is a table by field name, an array a list, a vector either, and a pointer a buffer or `gpu.null`.
---@alias gpu.Value number|boolean|gpu.Buffer|gpu.Descriptor|gpu.Opaque|lightuserdata|table<string|integer, gpu.Value>

---A size in up to three dimensions: a number or {x, y, z}.
---@alias gpu.Extent integer|integer[]

---A number of elements, or the sizes of a row-major array: { rows, columns }.
---@alias gpu.Shape integer|integer[]

-- # Kernels

---Compiles a source and returns its kernel. Compiles are cached on disk.
---@param source string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@return gpu.Kernel
function gpu.kernel(source, options) end

---Compiles a source and returns the module, for several kernels, symbols or structs.
---@param source string|gpu.Source|gpu.Binary
---@param options? gpu.CompileOptions
---@return gpu.Module
function gpu.module(source, options) end

---Reads a .cu file. The path is relative to the script, and the file's includes are relative to the file.
---@param path string
---@return gpu.Source
function gpu.source(path) end

---Reads a cubin, a fatbin or a PTX file, to be given in place of a source. The path is relative to the script.
---@param path string
---@return gpu.Binary
function gpu.binary(path) end

---Opens a launch that `culua profile --capture` saved, and verifies that replaying it gives the program's result.
---The path is relative to the current folder. `signature` gives types that the kernel's name does not tell. See [captures](captures.md).
---@param path string
---@param options? { signature?: string }
---@return gpu.Capture
function gpu.capture(path, options) end

---@class gpu.CompileOptions
---@field name? string The kernel, if there are several, or a template's instance: "sum<float, 256>".
---@field defines? table<string, number|string|boolean> Macros. A whole float is refused: give 2 or "2.0". True is 1; false is 0 to #if and if, and undefined to #ifdef.
---@field include? string|string[] Folders to look for headers in, relative to the script.
---@field flags? string|string[] As for nvcc: "--use_fast_math -Xptxas -O1", "-arch=sm_90a". Those for host code and linking, such as "-lcublas", matter only to host functions.
---@field kernels? string[] Template instances for `module:kernel`.
---@field compiler? "nvrtc"|"nvcc" By default NVRTC, which is quicker, or nvcc if the source needs it.
---@field cache? boolean False compiles afresh, and stores nothing.
---@field signature? string|table<string, string> The types that a binary lacks: "int n, float *x". For several kernels, a map from their names.

---@class gpu.Source
---@field path string The file's absolute path.
---@field text string Its text.

---@class gpu.Binary
---@field path string The file's absolute path.
---@field bytes string Its contents.

---@class gpu.Capture
---@field name string The kernel's.
---@field kernel gpu.Kernel
---@field grid integer[] With `block` and `shared`, as the program launched it.
---@field block integer[]
---@field shared integer
---@field launch gpu.Launch All of the launch's options.
---@field args gpu.Value[] Numbers, buffers for pointers, and opaque bytes for the rest.
---@field difference? string By how much a replay differs from the program's launch, if it does.
local Capture = {}

---Queues the launch, on memory as it now is.
function Capture:run() end

---Compares all of the capture's memory with what the program's launch left, as `gpu.expect` does, but a NaN matches a NaN.
---@param options? gpu.CaptureTolerances
---@return true
---@return gpu.Errors
function Capture:expect(options) end

---Makes memory what it was before the launch, as each sweep does when it starts.
function Capture:reset() end

---Gives back its memory and its addresses.
function Capture:free() end

---@class gpu.CaptureTolerances
---@field rtol? number
---@field atol? number
---@field type? string That of memory whose type the kernel's name does not tell.

---A captured argument of unknown type. It passes for any parameter of its size, which `#` gives.
---@class gpu.Opaque
local Opaque = {}

---@return string
function Opaque:bytes() end

---@class gpu.Module
---@field compiler "nvrtc"|"nvcc" What compiled it.
---@field timing { compile: number, load: number, cached: boolean } What compiling took, in this run or when it was cached, and what loading took.
local Module = {}

---A kernel by name, with or without its namespace.
---@param name? string
---@return gpu.Kernel
function Module:kernel(name) end

---A host function of the source, which runs on the script's buffers and is timed as work. See [host functions](host.md).
---@param name string
---@return gpu.HostFunction
function Module:host(name) end

---@alias gpu.HostFunction fun(...: any): number|boolean|nil

---A `__constant__` or `__device__` variable as a buffer. What the script writes to it is written again after a fault.
---@param name string
---@return gpu.Buffer
function Module:symbol(name) end

---A struct, enum or typedef of the source, as an element type. For a built-in type that is its name.
---@param name string
---@return gpu.Element
function Module:type(name) end

---@class gpu.Type
---@field name string As the source has it.
---@field size integer In bytes.

---`kernel { grid = g, block = b }(arguments)` queues a launch, and the first call alone gives a launcher to reuse.
---Arguments are converted to the declared types, and refused if they do not fit. Structs are tables by field name.
---@class gpu.Kernel
---@field name string Its name.
---@field signature string Its name and parameters.
---@field parameters { name: string, type: string }[] Its parameters.
---@field registers integer For each thread.
---@field shared integer Static shared memory, in bytes.
---@field spills integer Bytes of registers stored to memory.
---@field stack integer Bytes of stack for each thread.
---@field module gpu.Module Its module.
---@overload fun(launch: gpu.Launch): fun(...: gpu.Value)
local Kernel = {}

---The share of an SM's threads that can be resident with this block, and the blocks on each SM.
---@param block gpu.Extent
---@param shared? integer
---@return number share
---@return integer blocks
function Kernel:occupancy(block, shared) end

---The PTX of its module.
---@return string
function Kernel:ptx() end

---The cubin of its module: the bytes that the GPU is given. The CPU device has none.
---@return string
function Kernel:cubin() end

---Its machine code, disassembled from that cubin, with the source's lines.
---@return string
function Kernel:sass() end

---@class gpu.Launch
---@field grid? gpu.Extent Blocks.
---@field threads? gpu.Extent In place of `grid`: threads in all, rounded up to whole blocks.
---@field block? gpu.Extent Threads in a block; 256 if left out beside `threads`.
---@field shared? integer Bytes of `extern __shared__` memory, which a kernel that uses any needs. Up to `gpu.device.max_shared` less the static part.
---@field stream? gpu.Stream The default stream if left out.
---@field cluster? gpu.Extent Blocks in a cluster.
---@field cooperative? boolean Allows the whole grid to synchronise.
---@field programmatic? boolean Lets it start before the stream's last kernel ends. It must call `cudaGridDependencySynchronize()` before using what that wrote. From sm_90.

-- # Memory

---A device buffer filled with 0xFF bytes (NaN as a float), so that an unwritten result cannot pass for zeros.
---`{ poison = false }` skips the fill.
---@param element gpu.Element
---@param count gpu.Shape
---@param options? { poison: boolean }
---@return gpu.Buffer
function gpu.alloc(element, count, options) end

---A device buffer of zeros.
---@param element gpu.Element
---@param count gpu.Shape
---@return gpu.Buffer
function gpu.zeros(element, count) end

---A device buffer holding a list of elements, or a string of their bytes.
---@param element gpu.Element
---@param data gpu.Value[]|string
---@return gpu.Buffer
function gpu.array(element, data) end

---A device buffer of uniform or normal random numbers, the same on every device for one seed.
---Without a seed they follow from `--seed` and the order of calls, and every point of a sweep gets the same ones.
---@param element gpu.Element
---@param count gpu.Shape
---@param options? gpu.RandomOptions
---@return gpu.Buffer
function gpu.random(element, count, options) end

---@class gpu.RandomOptions
---@field seed? integer Fixes the numbers, whatever `--seed` is.
---@field distribution? "uniform"|"normal" The first, by default, takes `min` and `max`; the second `mean` and `std`.
---@field mean? number By default 0.
---@field std? number The standard deviation: 1 by default.
---@field min? number By default 0; for integers with no `max` either, the type's least.
---@field max? number Floats stay below it (1 by default). Integers reach it (the type's greatest by default).

---A page-locked host buffer, with the methods of any other. Copies to and from it are asynchronous and fastest.
---@param element gpu.Element
---@param count gpu.Shape
---@param options? { poison: boolean }
---@return gpu.Buffer
function gpu.pinned(element, count, options) end

---Reads a file into a device buffer of its shape, and returns that shape too. The path is as for `io.open`.
---Its extension gives the [format](data.md): .npz, .safetensors, .csv, .png, or else NumPy's .npy.
---@param path string
---@param options? gpu.LoadOptions
---@return gpu.Buffer
---@return integer[] shape
function gpu.load(path, options) end

---@class gpu.LoadOptions
---@field name? string|integer An array of an .npz or .safetensors file; a CSV file's column, by name or number.
---@field type? gpu.Element CSV: the number type, by default "double".
---@field decimal? string CSV: the decimal mark, "." or ",". By default, the one that the numbers show.
---@field skip? integer CSV: how many lines come before the numbers. By default, those with no number.

---Compares on the device, and raises with the count of mismatches, the first and the worst.
---A value passes if |got - want| <= atol + rtol * |want|. Both default to 0. NaN never passes.
---Two buffers may differ in type. A number or table is first converted to the element type.
---@param got gpu.Buffer
---@param want gpu.Buffer|gpu.Value[]|gpu.Value
---@param options? { rtol?: number, atol?: number }
---@return true
---@return gpu.Errors
function gpu.expect(got, want, options) end

---@class gpu.Errors
---@field max_abs number The greatest |got - want|.
---@field max_rel number The greatest |got - want| / |want|, where `want` is not 0.
---@field at? integer The index of the first element with `max_abs`, unless there are none.
---@field row? integer The same element's row, from 1, in two dimensions.
---@field column? integer And its column.

---The device's free memory, in bytes.
---@return integer
function gpu.free_memory() end

---Sets the device's limits, in bytes, and returns all three. They outlive a fault. The CPU device has none.
---@param limits? gpu.Limits
---@return gpu.Limits
function gpu.limits(limits) end

---@class gpu.Limits
---@field stack? integer For each thread. Only recursion needs it: otherwise the driver gives a kernel what it takes.
---@field heap? integer For `malloc` in kernels (8 MiB). Set it before compiling one that uses it.
---@field printf? integer For what kernels print between two syncs (128 MiB). Set it before compiling one that prints.

---`#b` is its length and `b[i]` an element, from 1, whatever its shape. Reading waits for all queued work.
---A struct or vector comes as a copy, so `b[i].x = 1` is an error: assign all of `b[i]`.
---Its memory is freed by `b:free()`, by `<close>` or by the collector.
---@class gpu.Buffer
---@field type gpu.Element Its element type.
---@field shape integer[] Its sizes, row-major: { #b } if it was given none.
---@field pinned boolean Whether it is on the host.
local Buffer = {}

---Its elements as a list. Lua's integers are signed, so the top half of `uint64_t` reads as negative.
---@return gpu.Value[]
function Buffer:read() end

---Its bytes as a string.
---@return string
function Buffer:bytes() end

---Writes a list of elements, or a string of their bytes, from the start. Returns the buffer.
---@param data gpu.Value[]|string
---@return gpu.Buffer
function Buffer:write(data) end

---Queues setting every element to a value. Returns the buffer.
---@param value gpu.Value
---@param options? { stream: gpu.Stream }
---@return gpu.Buffer
function Buffer:fill(value, options) end

---Queues a copy from a buffer of the same type and length. Returns the buffer.
---@param from gpu.Buffer
---@param options? { stream: gpu.Stream }
---@return gpu.Buffer
function Buffer:copy(from, options) end

---A flat buffer that shares part of its memory; to the end if there is no count.
---@param first integer
---@param count? integer
---@return gpu.Buffer
function Buffer:slice(first, count) end

---A buffer that shares its memory, as another type. The last size changes to suit, or if none does, the view is flat.
---@param element gpu.Element
---@return gpu.Buffer
function Buffer:view(element) end

---A new buffer of its values, converted on the device. Floats round to nearest, and integers truncate and saturate.
---@param element gpu.Element
---@return gpu.Buffer
function Buffer:to(element) end

---A buffer that shares its memory, in another shape of as many elements.
---@param shape gpu.Shape
---@return gpu.Buffer
function Buffer:reshape(shape) end

---The sum, taken on the device in double precision or 64 bits. NaN propagates.
---@return number
function Buffer:sum() end

---The mean, taken on the device in double precision. NaN propagates.
---@return number
function Buffer:mean() end

---The least value. NaN propagates.
---@return number
function Buffer:min() end

---The greatest value. NaN propagates.
---@return number
function Buffer:max() end

---Writes it in the [format](data.md) of the extension: .safetensors, .csv, .png, or else NumPy's .npy.
---A vector type adds a last dimension.
---@param path string
---@param options? gpu.SaveOptions
function Buffer:save(path, options) end

---@class gpu.SaveOptions
---@field shape? integer[] In place of its own.
---@field name? string For .safetensors: the tensor's name, by default "data".
---@field complex? boolean For .npy and .safetensors: each float2 or double2 is one complex number.

---Draws it in the terminal: one dimension as a line, two as a field, and with 3 or 4 channels as an image.
function Buffer:show() end

---Frees its memory, once queued work is done with it.
function Buffer:free() end

-- # Descriptors

---An argument for `cudaTextureObject_t`, in the buffer's shape of 1 to 3 dimensions. Each launch sees what the buffer then holds.
---A flat one is for `tex1Dfetch`, or for `tex1D` if `filter`, `address` or `normalized` is given.
---@param buffer gpu.Buffer
---@param options? gpu.TextureOptions
---@return gpu.Descriptor
function gpu.texture(buffer, options) end

---@class gpu.TextureOptions
---@field filter? "point"|"linear" By default "point".
---@field address? "clamp"|"border"|"wrap"|"mirror" What lies outside it; by default "clamp". The last two need `normalized`.
---@field normalized? boolean Coordinates run from 0 to 1.
---@field as_float? boolean Integers of 8 or 16 bits are read as floats from 0 (or -1, if signed) to 1.

---An argument for `cudaSurfaceObject_t`, in the buffer's shape of 1 to 3 dimensions. What a kernel writes ends up in the buffer.
---@param buffer gpu.Buffer
---@return gpu.Descriptor
function gpu.surface(buffer) end

---An argument for `const __grid_constant__ CUtensorMap`, in the buffer's shape of 1 to 5 dimensions. From sm_90.
---@param buffer gpu.Buffer
---@param options gpu.TensorMapOptions
---@return gpu.Descriptor
function gpu.tensor_map(buffer, options) end

---@class gpu.TensorMapOptions
---@field box integer[] The sizes of one copy, in the order of the buffer's shape.
---@field swizzle? integer The span of the swizzle in shared memory: 32, 64 or 128 bytes, or by default 0 for none.

---A texture, surface or tensor map. It keeps its buffer alive, and is refused once that is freed or lost.
---@class gpu.Descriptor
---@field buffer gpu.Buffer Its buffer.
---@field has_array boolean Whether it works on a CUDA array, which culua keeps in step with the buffer.

-- # Time

---Calls `work` once, records the launches, fills and copies that it queues, and times them until the median is known
---well enough. The buffers then hold the result of one run; after an error that is no fault, what they held before.
---Work that calls `malloc` must start from an empty heap, and free all that it takes.
---@param work fun()
---@param options? gpu.BenchOptions
---@return gpu.Measurement
function gpu.bench(work, options) end

---"cold" empties the cache before each sample, "warm" does not, "batch" times runs back to back, and "sustained" does
---so for seconds, until the card's power and clock have settled.
---@alias gpu.Mode "cold"|"warm"|"batch"|"sustained"

---Nsight Compute's metric names, or dram_bytes, l2_hit_rate and occupancy. A key gives one a name of your own, as in
---{ "occupancy", loads = "smsp__inst_executed_op_global_ld.sum" }.
---@alias gpu.Counters table<integer|string, string>

---@class gpu.BenchOptions
---@field mode? gpu.Mode By default "cold".
---@field samples? integer Take exactly this many.
---@field max_time? number Stop sampling after this many seconds (0.2, or 10 if sustained), once there are 3 samples.
---@field counters? gpu.Counters Hardware counters.
---@field energy? boolean Also measure the energy of one run, which takes over a second.

---@class gpu.Measurement
---@field median number Seconds for one run. Where the timer's tick or jitter matters, a mean without outliers stands in for it.
---@field error number Half the width of the median's 95% confidence interval, in seconds.
---@field mean number Of the samples.
---@field min number Of the samples.
---@field max number Of the samples.
---@field n integer How many samples there are.
---@field samples number[] In the order taken.
---@field flags string[] Reasons for doubt, such as "noisy" or "shared GPU".
---@field mode gpu.Mode As asked.
---@field offset number The timer's own cost, which has been subtracted.
---@field jitter? number The standard deviation of the timer's readings, in seconds. Not on the CPU device, nor if sustained.
---@field clock? number The multiprocessors' lowest clock in any sample, or their mean clock if sustained, in hertz. Not on the CPU device.
---@field graph boolean Whether the work was replayed as a graph.
---@field operations integer Launches, fills and copies in one run.
---@field footprint integer Bytes in the buffers that the work was given or changed, and in its modules' variables.
---@field restored_bytes integer In the pages that the work changes, which are put back before each sample.
---@field counters? table<string, number> By the names asked for.
---@field energy? number Joules for one run.

---Times `work` as `gpu.bench` does, and [says why](explaining.md) it takes that long. Given `other`, which starts from
---the same memory and is undone, it says why they differ.
---@param work fun()
---@param other? fun()
---@return gpu.Explanation
function gpu.explain(work, other) end

---It prints as one short screen.
---@class gpu.Explanation
---@field time number The bench's median.
---@field bound? string "memory", "cache", "shared", "compute", "latency" or "launch". Without counters it may be unknown.
---@field findings gpu.Finding[] The most costly first. Empty for work with nothing worth changing.
---@field lines gpu.ExplainedLine[] Kernel by kernel, in the source's order. It prints as an annotated listing.
---@field kernels gpu.ExplainedKernel[] The longest first. Copies and fills are among them.
---@field flags string[] As in a measurement.
---@field notes string[] What could not be seen, and the remedy.
---@field is_complete boolean Whether there are no such gaps.
---@field peak_bandwidth? number The device's.
---@field other? gpu.Explanation Of the other work; the next three come with it.
---@field differences? gpu.Difference[] What differs by over a tenth.
---@field verdict? string How the times differ, and why.
---@field decisive? gpu.Finding The finding of the slower work that accounts for the difference, if one does.

---@class gpu.Finding
---@field cause string One of the [causes](explaining.md#causes).
---@field kernel string Its name.
---@field cost? number The seconds that mending it may save. Without counters it is unknown.
---@field file? string As in compiler errors: the script, for a kernel in a string, and for a cause that lies in the launch.
---@field line? integer In that file.
---@field source? string The line's text.
---@field instruction? string Its offset and text, where the code has no lines.
---@field evidence string In plain numbers.
---@field advice string One thing to try.

---@class gpu.ExplainedLine
---@field kernel string Its name.
---@field file? string As in a finding.
---@field line? integer As in a finding.
---@field source? string As in a finding.
---@field instruction? string As in a finding.
---@field share? number Of the work's time. Waiting for a result counts for the line that asked for it.
---@field stalls table<string, number> Parts of that share, by Nsight Compute's names for the reasons.
---@field instructions? integer How many its warps executed.
---@field lanes? number The mean number of a warp's threads that took part.

---@class gpu.ExplainedKernel
---@field name string The kernel's, or "copy" or "fill".
---@field launches integer In one run of the work.
---@field time? number Of all those.
---@field share? number Of the work's time.
---@field bound? string As for the whole.
---@field uses gpu.UnitUse[] The busiest first.
---@field grid? integer[] Of its longest launch, like the next three.
---@field block? integer[] As launched.
---@field registers? integer For each thread.
---@field shared? integer Bytes for each block.
---@field occupancy? number The share of the warps that could be resident which were, while a multiprocessor had any.
---@field lanes? number As for a line.
---@field instructions? integer As for a line.
---@field sectors? integer Of 32 bytes, that its instructions asked of global memory.
---@field local_sectors? integer The same of local memory.
---@field wavefronts? integer Passes through shared memory.
---@field dram_bytes? number That DRAM read and wrote.
---@field l2_bytes? number That passed through L2.
---@field pipe? string Its busiest for arithmetic: "float", "double" or "tensor"; with none of those, "issue".
---@field operations? number On that pipe. A multiply-add is two.
---@field peak_operations? number A second, on that pipe.

---@class gpu.UnitUse
---@field unit string Such as "DRAM" or "the double pipe".
---@field share number Of its peak.
---@field amount? string What it did, as text.

---@class gpu.Difference
---@field what string Such as "DRAM traffic".
---@field unit? string "B", or "%" for a share.
---@field first number In the work.
---@field second number In the other.

---Runs `work` once, whatever it does, and waits. `gpu` is the time between events around it, and `wall` the host's.
---@param work fun()
---@return { gpu: number, wall: number }
function gpu.time(work) end

---The same as `for i = 1, count do step(i) end`, but work that repeats is replayed as a CUDA graph. Here, as in
---`gpu.time`, `gpu.bench` and `gpu.trace`, the function cannot yield.
---@param count integer
---@param step fun(i: integer)
function gpu.loop(count, step) end

---Runs `work` under the profiler, and returns a record of every kernel, copy and fill, in order of start.
---@param work fun()
---@return gpu.Trace
function gpu.trace(work) end

---A list of records, which prints as its summary.
---@class gpu.Trace
---@field [integer] gpu.TraceRecord Each record.
local Trace = {}

---A row for each name and one for the idle gaps; and the whole span.
---@return gpu.TraceTotal[] rows
---@return number seconds
function Trace:summary() end

---The first record at which two traces differ in order or shape, and a description; or nothing.
---@param other gpu.Trace
---@return integer? index
---@return string? description
function Trace:diff(other) end

---@class gpu.TraceTotal
---@field name string The records', or "(idle)".
---@field count integer Of records.
---@field total number Seconds.
---@field median number Seconds.
---@field share number Of the whole span.

---@class gpu.TraceRecord
---@field kind "kernel"|"copy"|"fill" What was done.
---@field name string The kernel's. Those of culua's own begin with `culua::`.
---@field start number Seconds since the first record's.
---@field duration number Seconds.
---@field stream integer The driver's number for it.
---@field grid? integer[] Of a kernel.
---@field block? integer[] Of a kernel.
---@field bytes? integer Of a copy or fill.
---@field line? string The script's file and line.

---Waits for all queued work.
function gpu.sync() end

---A monotonic wall clock, in seconds.
---@return number
function gpu.now() end

---A new stream. Work on the default stream waits for all streams, and all streams wait for it.
---@return gpu.Stream
function gpu.stream() end

---@class gpu.Stream
local Stream = {}

---Makes its later work wait for the event's last recording.
---@param event gpu.Event
function Stream:wait(event) end

---Waits for its work.
function Stream:sync() end

---A new event.
---@return gpu.Event
function gpu.event() end

---@class gpu.Event
local Event = {}

---Queues the recording of the time, by default on the default stream. Returns the event.
---@param stream? gpu.Stream
---@return gpu.Event
function Event:record(stream) end

---Waits for `stop`, and returns the seconds from this event to it.
---@param stop gpu.Event
---@return number
function Event:elapsed(stop) end

---@class gpu.Device
---@field id integer|string As `--device` takes it.
---@field precision number The relative error at which sampling stops.
---@field name string Its name.
---@field arch string Such as "sm_90", or "cpu".
---@field sms integer Multiprocessors, or the CPU's cores.
---@field memory integer Bytes.
---@field l2 integer Bytes.
---@field max_shared integer Bytes of shared memory for a block.
---@field max_threads integer In a block.
---@field threads_per_sm integer That can be resident.
---@field max_block integer[] In each dimension.
---@field max_grid integer[] In each dimension.
---@field peak_bandwidth? number Bytes a second, from the memory's clock and bus. A MIG slice has none.
---@field clock? number The multiprocessors' nominal clock, in hertz.
---@field driver? string The CUDA version that the driver supports.
---@field uuid? string As nvidia-smi shows it.
---@field watchdog boolean Whether a display limits how long a kernel may run.
---@field count integer How many devices there are.

-- # Experiments

---Runs every point of the axes, prints the table, and returns the results. No failing point ends it.
---@param spec gpu.SweepSpec
---@return gpu.Results
function gpu.sweep(spec) end

---The value of each axis, by its name. A value can be of any type.
---@alias gpu.Point table<string, any>

---Lists of values, by the axes' names.
---@alias gpu.Axes table<string, any[]>

---@class gpu.SweepSpec
---@field name? string The table's title.
---@field axes? gpu.Axes|gpu.Axes[] A map from names to lists of values (columns in name order), or a list of one-key maps and `gpu.zip`s.
---@field by? string[] The axes that change the problem. Rows are ranked and searched only within such a group. Without it, points whose bytes, flops or items differ are different groups; `by = {}` makes all one.
---@field baseline? gpu.Point Such as { impl = "naive" }: adds each row's speed-up over that row of its group.
---@field objective? string|gpu.Objective A metric to search and rank by, in place of time: "energy_j", a rate, a counter or one of the script's. The least is best.
---@field where? fun(p: gpu.Point): boolean? Leaves out the points for which it is false.
---@field kernel? fun(p: gpu.Point): string|gpu.Source|gpu.Binary, gpu.CompileOptions? Returns the arguments of `gpu.kernel`, so that variants compile ahead.
---@field common? fun(group: gpu.Point): any Returns data that a group's points share. Each point gets it unspoiled.
---@field setup? fun(p: gpu.Point, common: any, kernel: gpu.Kernel): any Returns the point's data; without it, that is `common`'s.
---@field run fun(p: gpu.Point, data: any, kernel: gpu.Kernel) Queues the work to time. What that writes is undone after the point.
---@field check? fun(p: gpu.Point, data: any, kernel: gpu.Kernel): boolean?, string? Sees the result of one run. Raising, returning false, or returning nil and a message marks the row wrong. It is called for each of a few runs whose results differ, and once in each group without the work, when it should fail.
---@field bytes? number|fun(p: gpu.Point): number Adds GB/s and, for data well beyond the cache, % of peak.
---@field flops? number|fun(p: gpu.Point): number Adds FLOP/s.
---@field items? number|fun(p: gpu.Point): number Adds items/s.
---@field metrics? fun(p: gpu.Point, data: any, time: number, kernel: gpu.Kernel): gpu.Metrics Returns columns of the script's own.
---@field mode? gpu.Mode|"wall" As in `gpu.bench`; or "wall", which really calls `run` for each sample, after a fresh `setup`.
---@field samples? integer As in `gpu.bench`. With it, only a search measures its leaders again.
---@field max_time? number As in `gpu.bench`.
---@field counters? gpu.Counters As in `gpu.bench`.
---@field energy? boolean As in `gpu.bench`.
---@field timeout? number Seconds that one run may take (60).
---@field search? "all"|"random"|"guided" By default "all".
---@field budget? { points?: integer, seconds?: number } Points for each group, or seconds for the whole sweep.

---@class gpu.Objective
---@field [1] string The metric's name, as in { "accuracy", maximize = true }.
---@field maximize? boolean The greatest is best.

---@class gpu.Results
---@field name string The sweep's.
---@field rows gpu.Row[] Group by group, in the order of the axes.
local Results = {}

---The fastest row, or the best by the `objective`, and the list of those that tie with it. With several groups say which, as in { n = 1024 }.
---@param group? gpu.Point
---@return gpu.Row? best
---@return gpu.Row[] ties
function Results:best(group) end

---Writes the sweep to a results file, as `--out` would have. Only `--out` records data files. A file that is there already is replaced only if it holds results, and `overwrite` is given.
---@param path string
---@param options? { overwrite?: boolean }
function Results:save(path, options) end

---Runs the row's point again, and explains it in the sweep's mode. The row keeps the explanation, and so does `--out`.
---@param row gpu.Row
---@return gpu.Explanation
function Results:explain(row) end

---Numbers, strings or booleans, by the names of their columns.
---@alias gpu.Metrics table<string, number|string|boolean|nil>

---@class gpu.Row
---@field params gpu.Point The point.
---@field status string ok, skipped (beyond a limit), compile, wrong, fault, timeout or error.
---@field time? number The median in seconds, if the status is ok.
---@field error? number As in a measurement.
---@field objective_error? number Half the range of the objective, if the row was measured again.
---@field samples number[] In the order taken.
---@field flags string[] As in a measurement, and a sweep's own. A row that is "impossible" or "incomplete" is not ranked.
---@field message? string Why the status is not ok.
---@field metrics gpu.Metrics The script's own, counters, and bytes_per_s, peak_share, flops_per_s, items_per_s, energy_j, speedup, speedup_error.
---@field work? table<string, number> The point's bytes, flops and items, as far as the spec gives them.
---@field compiler? string "nvrtc" or "nvcc": what compiled the spec's `kernel`, if it has one.
---@field device string The device's name.
---@field device_id string Its number, or "cpu".
---@field index integer The point's place along the axes.
---@field offset? number As in a measurement.
---@field jitter? number As in a measurement.
---@field clock? number As in a measurement.
---@field graph? boolean As in a measurement.
---@field written? integer With no `check`: bytes that the work wrote, of those that `gpu.alloc` left unwritten.
---@field unwritten? integer The rest of those bytes.
---@field explanation? gpu.Explanation From `--explain` or `results:explain`.
---@field launches? gpu.RowLaunch[] The kernels that `run` launched, unless there were more than 16. Equal lists are shared among rows.

---@class gpu.RowLaunch
---@field kernel string Its name.
---@field symbol string Its name in the binary.
---@field options string[] The defines and flags that it was compiled with, such as "-DTILE=16".
---@field binary? string The XXH3 digest of its cubin.
---@field grid integer[] Three numbers, like the next three.
---@field block integer[] As launched.
---@field threads? integer[] If the grid was given in that way.
---@field cluster? integer[] If there is one.
---@field shared? integer Bytes of dynamic shared memory.
---@field cooperative? boolean As launched.
---@field programmatic? boolean As launched.

---A value that `--set name=value` overrides, keeping the default's type, and that `--help` lists.
---@generic T
---@param name string
---@param default T
---@param help? string
---@return T
function gpu.param(name, default, help) end

---The numbers from `first` to `last`, in steps of 1 by default.
---@param first number
---@param last number
---@param step? number
---@return number[]
function gpu.range(first, last, step) end

---The powers of two with the exponents from `first` to `last`.
---@param first integer
---@param last integer
---@return integer[]
function gpu.pow2(first, last) end

---Axes that move together: gpu.zip { a = { 1, 2 }, b = { 10, 20 } } is two points.
---@param lists gpu.Axes
---@return gpu.Axes
function gpu.zip(lists) end

---Prints a list of records as a table, in the format that `--format` chose. A column is a key, or a table.
---@param rows table<string, any>[]
---@param columns? (string|gpu.TableColumn)[]
function gpu.table(rows, columns) end

---@class gpu.TableColumn
---@field key? string The records' key, which may also stand first, unnamed: { "time", unit = "s" }.
---@field title? string The key by default.
---@field unit? string Such as "s" or "B/s": the column gets one prefix that suits it.
---@field format? string For `string.format`.

---Draws one [figure](figures.md) in SVG: `gpu.plot { rows, x = "n", y = "time", series = "impl", to = "f.svg" }`.
---@param spec gpu.PlotSpec
function gpu.plot(spec) end

---@class gpu.PlotSpec
---@field [1] gpu.Results|table<string, any>[] A sweep's results, or a list of records.
---@field x? string|gpu.PlotColumn Along the bottom. Of results, any axis or metric, "time", "bytes", "flops" or "items".
---@field y? string|gpu.PlotColumn Up the side. Of results, "time" by default.
---@field series? string|string[] A line for each value of these columns, up to 16.
---@field where? gpu.Point Only the rows with these values.
---@field kind? "lines"|"points"|"heat" By default lines, unless a series has several rows at one x. A heat map has x against the series.
---@field to? string The .svg file. Without one, the figure is part of `--format svg` or `html`, and in other formats its numbers are printed.

---@class gpu.PlotColumn
---@field key? string The column, which may also stand first, unnamed: { "r", title = "radius (cm)" }.
---@field title? string The axis's label.
---@field unit? string As in a table's column.
---@field log? boolean By default, true if a linear axis would crowd the values.

return gpu
