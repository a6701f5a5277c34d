---@meta
-- What host/profile makes of the observer's journals. Times are in seconds.

---@alias PhaseName "profiler"|"driver"|"context"|"modules"|"kernels"|"copies"
---| "allocation"
---| "launches"
---| "waits"
---| "calls"
---| "exit"
---| "host"
---@alias SourceLine { file: string, line: integer, name?: string }

---@class CallSite
---@field call string
---@field kernel? string
---@field phase PhaseName
---@field frames { file?: string, address: integer }[] the innermost first

---@class LaunchShape
---@field kernel string
---@field device integer
---@field grid integer[]
---@field block integer[]
---@field shared integer
---@field registers integer

---@class ObservedDevice
---@field number integer
---@field name string
---@field major integer
---@field minor integer
---@field sms integer
---@field most_threads integer
---@field most_shared integer
---@field memory integer

---@class FailedCalls those from one site with one result
---@field site CallSite
---@field result integer
---@field count integer
---@field at number the first
---@field facts? string lines of NAME=VALUE, about the first
---@field succeeded_later boolean a call of the same function

---@class ObservedKernel
---@field name string
---@field count integer
---@field seconds number
---@field untimed integer launches that are not in the count
---@field shapes integer
---@field shape? LaunchShape the one that took most time
---@field symbol string
---@field longest_launch integer its number among the launches outside graphs, or 0
---@field seconds_in_shape number
---@field site? CallSite its first

---@alias ObservedCopies { kind: string, is_pageable: boolean, count: integer, bytes: integer, seconds: number }
---@alias Unfinished { order: integer, shape: LaunchShape, site?: CallSite } the first such kernel of a stream

---@class ObservedProcess
---@field pid integer
---@field has_exited boolean by `exit`, or by returning from main
---@field is_damaged boolean
---@field dropped integer
---@field write_error? string
---@field troubles string[]
---@field devices ObservedDevice[]
---@field failures FailedCalls[]
---@field kernels ObservedKernel[]
---@field unfinished Unfinished[]
---@field copies ObservedCopies[]
---@field open_calls { call: string, seconds: number }[] that had not returned at the end
---@field payer? { site: CallSite, seconds: number, context: number } the call that made the first context
---@field calls table<PhaseName, integer>

---@class Tallied
---@field processes ObservedProcess[] one for each journal
---@field phases table<PhaseName, number> they add up to the run
---@field kernels number for which at least one ran
---@field copies number

---@class JournalEvent: CallSite, LaunchShape one of those two, or something that took time
---@field kind "site"|"shape"|"call"|"span"|"kernel"|"copy"|"fill"
---@field number integer of a site or shape
---@field site integer
---@field shape integer
---@field name string
---@field start number
---@field duration number
---@field thread integer
---@field stream integer
---@field correlation? integer
---@field result? integer
---@field bytes? integer
