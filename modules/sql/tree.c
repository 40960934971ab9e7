/*
 * A parse tree nests deeper than the core's reader allows. And jansson's reader goes on when its
 * buffer cannot grow: it drops a byte, which may be of a table's name, or overruns the buffer.
 */
#include "tree.h"

#include <stdlib.h>

/* This also bounds the walk of the tree. */
#define DEPTH_MAX 2048

struct reader {
	const struct cw_host *cw;
	struct cw_arena *arena;
	const char *at;
	bool is_too_deep;
};

static json_t *read_value(struct reader *reader, unsigned depth);

static bool skip(struct reader *reader, const char *word)
{
	reader->at += strspn(reader->at, " ");
	if (strncmp(reader->at, word, strlen(word)) != 0)
		return false;
	reader->at += strlen(word);
	return true;
}

/* From after the opening quote. Only a string with escapes is copied. */
static bool read_text(struct reader *reader, struct cw_str *text)
{
	const char *start = reader->at, *end = start + strcspn(start, "\"\\");
	const struct cw_value *unescaped;
	struct cw_error ignored;

	*text = cw_str_span(start, (size_t)(end - start));
	while (end[0] == '\\' && end[1])
		end += 2 + strcspn(end + 2, "\"\\");
	if (*end != '"')
		return false;
	reader->at = end + 1;
	if (end == start + text->len)
		return true;
	unescaped = reader->cw->json_read(
		reader->arena, cw_str_span(start - 1, (size_t)(end - start) + 2), &ignored);
	*text = reader->cw->value_str(unescaped);
	return unescaped && !reader->cw->arena_failed(reader->arena);
}

static bool read_member(struct reader *reader, json_t *object, unsigned depth)
{
	struct cw_str text;
	char key[128];

	if (!skip(reader, "\"") || !read_text(reader, &text) || text.len >= sizeof(key) ||
	    !skip(reader, ":"))
		return false;
	*(char *)mempcpy(key, text.ptr, text.len) = '\0';
	return json_object_set_new(object, key, read_value(reader, depth)) == 0;
}

static bool read_item(struct reader *reader, json_t *holder, unsigned depth)
{
	if (json_is_object(holder))
		return read_member(reader, holder, depth);
	return json_array_append_new(holder, read_value(reader, depth)) == 0;
}

static json_t *fill(struct reader *reader, json_t *holder, const char *closer, unsigned depth)
{
	if (!holder || skip(reader, closer))
		return holder;
	while (read_item(reader, holder, depth + 1)) {
		if (skip(reader, closer))
			return holder;
		if (!skip(reader, ","))
			break;
	}
	json_decref(holder);
	return NULL;
}

static json_t *read_value(struct reader *reader, unsigned depth)
{
	const char *start = reader->at;
	struct cw_str text;
	long long number;
	char *end;

	if (depth > DEPTH_MAX) {
		reader->is_too_deep = true;
		return NULL;
	}
	if (skip(reader, "{"))
		return fill(reader, json_object(), "}", depth);
	if (skip(reader, "["))
		return fill(reader, json_array(), "]", depth);
	if (skip(reader, "\""))
		return read_text(reader, &text) ? json_stringn(text.ptr, text.len) : NULL;
	if (skip(reader, "true"))
		return json_true();
	if (skip(reader, "false"))
		return json_false();
	if (skip(reader, "null"))
		return json_null();
	/* A number with a fraction comes as a string. */
	number = strtoll(start, &end, 10);
	reader->at = end;
	return end > start ? json_integer(number) : NULL;
}

json_t *tree_read(const struct cw_host *cw, struct cw_arena *arena, const char *text,
		  struct cw_error *err)
{
	struct reader reader = { .cw = cw, .arena = arena, .at = text };
	json_t *tree = text ? read_value(&reader, 1) : NULL;

	if (tree && !*reader.at)
		return tree;
	json_decref(tree);
	cw->fail(err, NULL,
		 reader.is_too_deep ? "it is nested too deeply" : "its parse tree cannot be read");
	return NULL;
}
