"""Authorizes tool calls through libcallward, with nothing but ctypes.

    echo '{"tool": "read_file", "args": {"path": ".env"}}' | python3 gate.py default
"""

import json
import os
import sys
from ctypes import CDLL, c_char_p, c_size_t, c_uint, c_void_p, create_string_buffer

lib = CDLL("libcallward.so.0")
# Without these, ctypes would cut each pointer down to an int.
for name, result, *arguments in [
    ("cw_engine_open", c_void_p, c_char_p, c_char_p),
    ("cw_engine_close", None, c_void_p),
    ("cw_caller_new", c_void_p, c_char_p, c_char_p),
    ("cw_caller_free", None, c_void_p),
    ("cw_authorize", c_void_p, c_void_p, c_void_p, c_char_p, c_size_t),
    ("cw_verdict_json", c_char_p, c_void_p, c_uint),
    ("cw_verdict_free", None, c_void_p),
]:
    getattr(lib, name).restype = result
    getattr(lib, name).argtypes = arguments


class Gate:
    def __init__(self, policy, workspace="."):
        error = create_string_buffer(1024)  # struct cw_error
        self.engine = lib.cw_engine_open(os.fsencode(policy), error)
        self.caller = self.engine and lib.cw_caller_new(os.fsencode(workspace), error)
        if not self.caller:
            self.close()
            raise ValueError(error.value.decode(errors="replace"))

    def authorize(self, call):
        """The verdict on a call. Run the tool only if its "decision" is "allow"."""
        text = json.dumps(call).encode()
        verdict = lib.cw_authorize(self.engine, self.caller, text, len(text))
        try:
            return json.loads(lib.cw_verdict_json(verdict, 0))
        finally:
            lib.cw_verdict_free(verdict)

    def close(self):
        lib.cw_caller_free(self.caller)
        lib.cw_engine_close(self.engine)
        self.caller = self.engine = None


if __name__ == "__main__":
    gate = Gate(sys.argv[1])
    for line in sys.stdin:
        print(json.dumps(gate.authorize(json.loads(line))))
    gate.close()
