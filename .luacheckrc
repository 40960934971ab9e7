std = "lua54"
max_line_length = 100
globals = { "decide", "inspect" }
read_globals = { "callward" }
unused_args = false
