/* The host's files that every sandbox shows, read-only. */
#ifndef CW_EXECUTOR_SYSTEM_H
#define CW_EXECUTOR_SYSTEM_H

/* In the order in which rules and signed-tool look a name up, so that what they judged runs. */
#define CW_SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define CW_SYSTEM_USER "sandbox"

struct cw_system {
	const char *paths[96]; /* ends with NULL; some may not exist */
	char found[32][64];
};

void cw_system_list(struct cw_system *system);

#endif
