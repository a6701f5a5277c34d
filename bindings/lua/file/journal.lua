return { this_run = function() return {} end }
