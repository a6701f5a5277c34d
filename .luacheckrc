std = "lua54"
max_line_length = 140
read_globals = { "gpu" }
exclude_files = { "build" }
-- Definitions for the type checker have no bodies.
files["bindings/lua/api.lua"] = { globals = { "gpu" }, ignore = { "2..", "631" } }
files["bindings/core.d.lua"] = { ignore = { "2..", "631" } }
