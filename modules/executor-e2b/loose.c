/* The interpreter writes with Python's json.dumps, which allows more than JSON does. */
#include <ctype.h>

#include "e2b.h"

#define ESCAPE_LEN 6

static struct cw_str after(struct cw_str text, size_t len)
{
	return cw_str_span(text.ptr + len, text.len - len);
}

/* Whether `text` starts with \uDxxx, where the first x is one of `digits`. */
static bool is_half(struct cw_str text, const char *digits)
{
	return text.len >= ESCAPE_LEN && cw_str_starts(text, "\\u") &&
	       tolower((unsigned char)text.ptr[2]) == 'd' &&
	       memchr(digits, tolower((unsigned char)text.ptr[3]), 4);
}

/* Each takes a piece off `rest`, and returns what is to stand for it. */
static struct cw_str take(struct cw_str *rest, size_t len, const char *instead)
{
	const struct cw_str piece = instead ? cw_str_of(instead) : cw_str_span(rest->ptr, len);

	*rest = after(*rest, len);
	return piece;
}

static struct cw_str take_in_string(struct cw_str *rest)
{
	if (is_half(*rest, "89ab") && is_half(after(*rest, ESCAPE_LEN), "cdef"))
		return take(rest, (size_t)2 * ESCAPE_LEN, NULL);
	if (is_half(*rest, "89ab") || is_half(*rest, "cdef"))
		return take(rest, ESCAPE_LEN, "\\ufffd");
	return take(rest, rest->ptr[0] == '\\' && rest->len > 1 ? 2 : 1, NULL);
}

static struct cw_str take_outside(struct cw_str *rest)
{
	static const char *const words[] = { "NaN", "Infinity", "-Infinity", NULL };

	for (const char *const *word = words; *word; word++)
		if (cw_str_starts(*rest, *word))
			return take(rest, strlen(*word), "null");
	return take(rest, 1, NULL);
}

/* Half of a surrogate pair becomes U+FFFD, and a number that is none becomes null. */
static struct cw_str mend(const struct cw_host *cw, struct cw_arena *arena, struct cw_str rest)
{
	char *mended = cw->alloc(arena, rest.len + rest.len / strlen("NaN") + 1, 1);
	bool is_in_string = false;
	size_t len = 0;

	while (mended && rest.len > 0) {
		const struct cw_str piece =
			is_in_string ? take_in_string(&rest) : take_outside(&rest);

		is_in_string ^= piece.ptr[0] == '"';
		memcpy(mended + len, piece.ptr, piece.len);
		len += piece.len;
	}
	return cw_str_span(mended ? mended : "", len);
}

/* A result may hold any data, such as a huge number or deep nesting; its line is then its text. */
const struct cw_value *e2b_read_loosely(const struct cw_host *cw, struct cw_arena *arena,
					struct cw_str line)
{
	const struct cw_str mended = mend(cw, arena, line);
	struct cw_error ignored;
	const struct cw_value *message = cw->json_read(arena, mended, &ignored);
	struct cw_value *result;

	if (message || !cw_str_starts(mended, "{\"type\": \"result\""))
		return message;
	result = cw->new_map(arena);
	cw->map_put(arena, result, "type", cw->new_str(arena, cw_str_of("result")));
	cw->map_put(arena, result, "text", cw->new_str(arena, mended));
	return result;
}
