/* A server's tool definitions, as they were recorded and signed. */
#ifndef CW_TOOLS_MCP_PINS_H
#define CW_TOOLS_MCP_PINS_H

#include <callward/module.h>

#define PINS_FORMAT "callward-pins"
#define PINS_VERSION 1
#define PINS_FILE_MAX ((size_t)64 * 1024 * 1024)
#define PINS_PAGES_MAX 1000

/* The file in the state folder for a server's command; NULL on failure. */
const char *pins_default_path(struct cw_arena *arena, char *const *argv, struct cw_error *err);

/* Checks the signature, and returns a map of definitions by name. `key` is a file or a key's text.
 */
const struct cw_value *pins_load(struct cw_arena *arena, const char *path, const char *key,
				 struct cw_error *err);

/* Whether two definitions say the same, in whatever order and spelling. */
bool pins_equal(const struct cw_value *a, const struct cw_value *b);

#endif
