#include <jansson.h>

#include "core/util/error.h"
#include "core/value/json.h"
#include "core/value/value.h"

#define FLAGS (JSON_REJECT_DUPLICATES | JSON_DECODE_ANY | JSON_ALLOW_NUL)

struct reading {
	struct cw_arena *arena;
	bool integers_as_reals;
	bool too_deep;
};

static struct cw_value *convert_real(const struct reading *reading, double real)
{
	bool exact = real >= (double)-CW_AMOUNT_MAX && real <= (double)CW_AMOUNT_MAX &&
		     real == (double)(int64_t)real;

	if (reading->integers_as_reals && exact)
		return cw_new_int(reading->arena, (int64_t)real);
	return cw_new_real(reading->arena, real);
}

static struct cw_value *convert(struct reading *reading, json_t *json, unsigned depth)
{
	struct cw_arena *arena = reading->arena;
	struct cw_value *value;
	const char *key;
	json_t *item;
	size_t index;

	if (depth >= CW_DEPTH_MAX && (json_is_object(json) || json_is_array(json))) {
		reading->too_deep = true;
		return NULL;
	}
	switch (json_typeof(json)) {
	case JSON_OBJECT:
		value = cw_new_map(arena);
		json_object_foreach(json, key, item)
			cw_map_add(arena, value, cw_arena_copy(arena, cw_str_of(key)),
				   convert(reading, item, depth + 1));
		return value;
	case JSON_ARRAY:
		value = cw_new_list(arena);
		json_array_foreach(json, index, item)
			cw_list_add(arena, value, convert(reading, item, depth + 1));
		return value;
	case JSON_STRING:
		return cw_new_str(arena,
				  cw_str_span(json_string_value(json), json_string_length(json)));
	case JSON_INTEGER:
		return cw_new_int(arena, json_integer_value(json));
	case JSON_REAL:
		return convert_real(reading, json_real_value(json));
	case JSON_TRUE:
	case JSON_FALSE:
		return cw_new_bool(arena, json_is_true(json));
	default:
		return cw_new_null(arena);
	}
}

static bool has_too_many_values(struct cw_str text)
{
	bool in_string = false;
	size_t count = 0;

	if (text.len <= CW_JSON_VALUES_MAX)
		return false;
	for (size_t i = 0; i < text.len; i++) {
		char c = text.ptr[i];

		if (c == '"')
			in_string = !in_string;
		else if (in_string)
			i += c == '\\';
		else
			count += c == ',' || c == '[' || c == '{';
	}
	return count > CW_JSON_VALUES_MAX;
}

static void fail_too_deep(struct cw_error *err)
{
	cw_fail(err, NULL, "the JSON is nested deeper than the limit of %d", CW_DEPTH_MAX);
}

static void explain(const json_error_t *fault, struct cw_error *err)
{
	/* Jansson quotes the text near the fault, which may be a secret on its way to a log. */
	const char *quote = strstr(fault->text, " near '");
	enum json_error_code code = json_error_code(fault);
	int len = quote && code != json_error_duplicate_key ? (int)(quote - fault->text)
							    : (int)strlen(fault->text);

	if (code == json_error_stack_overflow)
		fail_too_deep(err);
	else if (fault->line > 1)
		cw_fail(err, NULL, "not valid JSON: %.*s (its line %d, column %d)", len,
			fault->text, fault->line, fault->column);
	else
		cw_fail(err, NULL, "not valid JSON: %.*s (column %d)", len, fault->text,
			fault->column);
}

const struct cw_value *cw_json_read(struct cw_arena *arena, struct cw_str text,
				    struct cw_error *err)
{
	struct reading reading = { .arena = arena };
	const struct cw_value *value;
	json_error_t fault;
	json_t *json;

	if (has_too_many_values(text)) {
		cw_fail(err, NULL, "the JSON has more values than the limit of %d",
			CW_JSON_VALUES_MAX);
		return NULL;
	}
	json = json_loadb(text.ptr, text.len, FLAGS, &fault);
	if (!json && json_error_code(&fault) == json_error_numeric_overflow) {
		/* An integer beyond 64 bits is valid JSON: read it as a real, as JavaScript does.
		 */
		reading.integers_as_reals = true;
		json = json_loadb(text.ptr, text.len, FLAGS | JSON_DECODE_INT_AS_REAL, &fault);
	}
	if (!json) {
		explain(&fault, err);
		return NULL;
	}
	value = convert(&reading, json, 0);
	json_decref(json);
	if (reading.too_deep)
		fail_too_deep(err);
	else if (cw_arena_failed(arena))
		cw_fail_memory(err);
	else
		return value;
	return NULL;
}
