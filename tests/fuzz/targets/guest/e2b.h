/* Apart from the VM's half of the target, since the two executors use the same names. */
#ifndef CW_FUZZ_E2B_H
#define CW_FUZZ_E2B_H

#include <callward/module.h>

/* The stream means the same whole as `step` bytes at a time. */
void check_e2b(struct cw_arena *arena, struct cw_str stream, bool is_code, size_t step);

#endif
