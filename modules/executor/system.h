/* The host's files that every sandbox shows, read-only. */
#ifndef CW_EXECUTOR_SYSTEM_H
#define CW_EXECUTOR_SYSTEM_H

#include <stdint.h>

#define CW_SYSTEM_USER "sandbox"

struct cw_system {
	const char *paths[96]; /* ends with NULL; some may not exist */
	char found[32][64];
};

void cw_system_list(struct cw_system *system);
void cw_system_copy(struct cw_system *to, const struct cw_system *from);

/* A number that changes when one of them appears, goes or is replaced. */
uint64_t cw_system_stamp(void);

#endif
