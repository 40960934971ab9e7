/* Lua's patterns, matched under the time budget: Lua's own matcher cannot be interrupted. */
#ifndef CW_LUA_PATTERN_H
#define CW_LUA_PATTERN_H

#include "vm.h"

#define PATTERN_CAPTURES_MAX 32

struct capture {
	enum {
		CAPTURE_OPEN,
		CAPTURE_TEXT,
		CAPTURE_POSITION
	} kind;
	size_t start;
	size_t end;
};

struct pattern {
	lua_State *lua;
	const char *text;
	size_t len;
	const char *items; /* without a leading anchor */
	const char *items_end;

	/* Of the last match. */
	size_t start;
	size_t end;
	int capture_count;
	struct capture captures[PATTERN_CAPTURES_MAX];
};

/* Whether the pattern matches at exactly `start`. A malformed one raises a Lua error. */
bool pattern_match(struct pattern *pattern, size_t start);

#endif
