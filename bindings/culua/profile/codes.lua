-- CUDA's error codes in plain words. The driver and the runtime number them alike.

---@class ErrorCode
---@field name string the runtime's, after "cudaError"
---@field cause string
---@field remedy string
---@field is_fault? boolean a kernel caused it, and all later calls fail with it

local SANITIZE = "compute-sanitizer, or `culua --sanitize` on a script that launches it, gives the kernel's line."
local CAPTURE = "Between cudaStreamBeginCapture and cudaStreamEndCapture, only queue work on the capturing streams."
local NEWER = "Update the driver, or build with a toolkit that is no newer than the version nvidia-smi shows."

---@param name string
---@param cause string
---@param remedy string
---@return ErrorCode
local function code(name, cause, remedy) return { name = name, cause = cause, remedy = remedy } end

---@param name string
---@param cause string
---@param remedy string
---@return ErrorCode
local function fault(name, cause, remedy) return { name = name, cause = cause, remedy = remedy, is_fault = true } end

---@type table<integer, ErrorCode>
return {
  [1] = code(
    "InvalidValue",
    "An argument is out of range, null, or of the wrong kind of memory.",
    "Check each argument against the function's documentation."
  ),
  [2] = code(
    "MemoryAllocation",
    "There is not enough free memory.",
    "Ask for less, or free more first; nvidia-smi shows what other processes hold."
  ),
  [3] = code(
    "InitializationError",
    "The driver has not been started in this process.",
    "Call cuInit first, and do not fork once CUDA has started."
  ),
  [9] = code(
    "InvalidConfiguration",
    "The GPU cannot run a grid or block of this shape.",
    "Check the launch's grid, block and shared memory against the GPU's limits."
  ),
  [12] = code(
    "InvalidPitchValue",
    "A pitch is less than the width of a row, or too large.",
    "Give pitches and widths in bytes, with the pitch that cudaMallocPitch returned."
  ),
  [13] = code(
    "InvalidSymbol",
    "The symbol is no __device__ or __constant__ variable.",
    "Pass the variable itself, and not its address or its name in quotes."
  ),
  [21] = code(
    "InvalidMemcpyDirection",
    "The copy's direction is none that this function takes.",
    "Give the direction in which the bytes go, or cudaMemcpyDefault."
  ),
  [35] = code("InsufficientDriver", "The driver is older than the program's CUDA runtime.", NEWER),
  [36] = code("CallRequiresNewerDriver", "The driver is too old for this function.", NEWER),
  [46] = code(
    "DevicesUnavailable",
    "The GPU is busy, or closed to this process.",
    "nvidia-smi shows its compute mode, and the processes that hold it."
  ),
  [98] = code(
    "InvalidDeviceFunction",
    "The function is no kernel, or was not built for this GPU.",
    "Pass a __global__ function, built with -arch=native."
  ),
  [100] = code("NoDevice", "The driver finds no GPU.", "Check CUDA_VISIBLE_DEVICES, and whether nvidia-smi finds one."),
  [101] = code(
    "InvalidDevice",
    "There is no GPU of that number.",
    "GPUs count from 0; cudaGetDeviceCount tells how many."
  ),
  [200] = code(
    "InvalidKernelImage",
    "The module is no cubin, fatbin or PTX.",
    "Check the file or bytes that are loaded."
  ),
  [201] = code(
    "DeviceUninitialized",
    "This thread has no current context.",
    "Call cudaSetDevice, or cuCtxSetCurrent, on this thread first."
  ),
  [209] = code("NoKernelImageForDevice", "The program was built for another GPU.", "Build it with -arch=native."),
  [214] = fault("ECCUncorrectable", "The GPU's memory has a hardware error.", "`nvidia-smi -q -d ECC` shows it."),
  [217] = code(
    "PeerAccessUnsupported",
    "These GPUs cannot reach each other's memory.",
    "Ask cudaDeviceCanAccessPeer first, and copy with cudaMemcpyPeer."
  ),
  [218] = code("InvalidPtx", "The driver cannot compile the PTX.", "ptxas tells why, given the same PTX."),
  [222] = code(
    "UnsupportedPtxVersion",
    "The PTX is from a toolkit that is newer than the driver.",
    "Build machine code with -arch=native, or update the driver."
  ),
  [301] = code("FileNotFound", "The file is not there.", "Check its path, from the current folder."),
  [400] = code(
    "InvalidResourceHandle",
    "A stream, event or kernel was never made, is destroyed or is another GPU's; or an event was never recorded.",
    "Create it, on this GPU, before its first use, and destroy it after its last."
  ),
  [500] = code(
    "SymbolNotFound",
    "The module has nothing of that name.",
    'Give the mangled name, or declare it extern "C".'
  ),
  [700] = fault(
    "IllegalAddress",
    "It read or wrote memory that is not its own.",
    "Check that its pointers are from cudaMalloc and not yet freed, and its indices in bounds.\n" .. SANITIZE
  ),
  [701] = code(
    "LaunchOutOfResources",
    "A block of this size needs more registers than an SM has.",
    "Use fewer threads in a block, or give the kernel __launch_bounds__."
  ),
  [702] = fault(
    "LaunchTimeout",
    "It ran for longer than the display's watchdog allows.",
    "Split its work over several launches."
  ),
  [709] = code("ContextIsDestroyed", "The context is gone.", "Use nothing that was made before cudaDeviceReset."),
  [710] = fault("Assert", "An assert in it failed.", "The assert's message, above, has its line and the thread."),
  [712] = code("HostMemoryAlreadyRegistered", "The memory is pinned already.", "Register each range once."),
  [713] = code("HostMemoryNotRegistered", "The memory is not registered.", "Pass the pointer that was registered."),
  [714] = fault(
    "HardwareStackError",
    "Its stack overflowed, or was overwritten.",
    "Recurse less deeply, or raise cudaLimitStackSize."
  ),
  [715] = fault("IllegalInstruction", "It ran an instruction that the GPU refuses.", SANITIZE),
  [716] = fault(
    "MisalignedAddress",
    "It read or wrote at an address that is no multiple of the element's size.",
    "Check each cast of a pointer to a wider type.\n" .. SANITIZE
  ),
  [717] = fault(
    "InvalidAddressSpace",
    "It used a pointer in the wrong kind of memory, as with an atomic on a local.",
    SANITIZE
  ),
  [718] = fault(
    "InvalidPc",
    "It jumped to where there is no code.",
    "Take pointers to device functions, and make objects with virtual ones, on the device."
  ),
  [719] = fault("LaunchFailure", "It trapped, or met another exception.", SANITIZE),
  [720] = code(
    "CooperativeLaunchTooLarge",
    "The blocks of this cooperative launch do not all fit at once.",
    "Size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor."
  ),
  [801] = code("NotSupported", "This GPU or driver cannot do that.", "Ask cudaDeviceGetAttribute first."),
  [803] = code(
    "SystemDriverMismatch",
    "The driver's library and its kernel module differ.",
    "Reboot to finish the driver's update."
  ),
  [900] = code("StreamCaptureUnsupported", "That cannot be done while a graph is captured.", CAPTURE),
  [901] = code("StreamCaptureInvalidated", "An earlier error has spoilt the capture of this graph.", "Mend that one."),
  [904] = code(
    "StreamCaptureUnjoined",
    "A stream that joined the capture has not joined back.",
    "Have the first stream wait for an event of each other one before cudaStreamEndCapture."
  ),
  [906] = code("StreamCaptureImplicit", "The default stream was used while a graph was captured.", CAPTURE),
  [912] = code(
    "InvalidClusterSize",
    "The grid is no multiple of the cluster, or the cluster is too large.",
    "Round the grid up, and keep a cluster to 8 blocks."
  ),
}
