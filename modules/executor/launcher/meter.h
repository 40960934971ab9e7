/* What the whole tree has used, and which limit it has passed. */
#ifndef CW_LAUNCHER_METER_H
#define CW_LAUNCHER_METER_H

#include <time.h>

#include "tree.h"

struct disk_meter {
	bool is_direct; /* something of the host's is writable */
	struct timespec since;
	int64_t made, changed, written; /* as of the last walk */
	int64_t grown;                  /* the part of `changed` that counts */
	int64_t found;
	int64_t walked_ms, walk_took_ms;
};

struct meter {
	const struct sandbox *sandbox;
	struct tree tree;
	int64_t started_ms, next_ms;
	int64_t cpu_ms, memory_bytes; /* the most seen */

	int64_t cpu_lost_ms; /* of children that nobody waited for */
	int64_t cpu_drop_ms;
	int cpu_drops;
	bool memory_was_over;
	bool processes_were_full;
	struct disk_meter disk;
};

void meter_start(struct meter *meter, const struct sandbox *sandbox);

/* Takes a sample, and sets the time of the next. Returns an enum cw_limit or CW_WIRE_NO_LIMIT. */
int meter_sample(struct meter *meter);

/* The limit that made the program fail with this status, judged before its children are ended. */
int meter_blame(struct meter *meter, int status);

/* Once nothing runs: completes the figures, and returns a limit passed since the last sample. */
int meter_finish(struct meter *meter);

/* memory.c: exact if it is over `limit`, and otherwise perhaps too high. */
int64_t memory_used(const struct sandbox *sandbox, const struct tree *tree, int64_t limit);

/* disk.c */
bool disk_is_direct(const struct sandbox *sandbox);
void disk_start(struct disk_meter *disk, const struct sandbox *sandbox);
int64_t disk_private(const struct sandbox *sandbox);
int64_t disk_used(struct disk_meter *disk, const struct sandbox *sandbox, const struct tree *tree,
		  int64_t deadline_ms);

#endif
