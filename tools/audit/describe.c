#include "describe.h"

#include <inttypes.h>

#define SUBJECT_MAX 200

size_t describe_cut(char *room, struct cw_str text, size_t max)
{
	size_t len = text.len < max ? text.len : max;

	while (len > 0 && len < text.len && (text.ptr[len] & 0xc0) == 0x80)
		len--;
	return stpcpy(mempcpy(room, text.ptr, len), len < text.len ? "..." : "") - room;
}

struct cw_str describe_kind(const struct cw_value *record)
{
	struct cw_str event = log_text(record, "event");

	return cw_str_is(event, "decision") ? log_text(record, "decision") : event;
}

static struct cw_str describe_argv(struct cw_arena *arena, const struct cw_value *argv)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_str text = cw_str_of("");

	for (size_t i = 0; i < cw->value_count(argv) && text.len <= SUBJECT_MAX; i++) {
		const struct cw_value *item = cw->value_at(argv, i);
		struct cw_str word = cw->value_str(item);

		if (word.len == 0 || strcspn(word.ptr, " \t\n\"") != word.len)
			word = cw->json_write(arena, item);
		text = cw->format(arena, "%s%s%s", text.ptr, i ? " " : "", word.ptr);
	}
	return text;
}

/* A call with one argument shows its value; a child call, which has none, its first effect. */
static struct cw_str describe_call(struct cw_arena *arena, const struct cw_value *record)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *args = cw->value_find(record, cw_str_of("call.args"));
	const struct cw_value *only = cw->value_count(args) == 1 ? cw->value_at(args, 0) : NULL;
	const struct cw_value *actions = cw->value_get(record, "actions");

	if (cw->value_type(only) == CW_TYPE_STRING)
		return cw->value_str(only);
	if (only && only == cw->value_get(args, "argv"))
		return describe_argv(arena, only);
	if (cw->value_count(args) > 0)
		return cw->json_write(arena, args);
	for (size_t i = 0; i < cw->value_count(actions); i++) {
		const struct cw_value *action = cw->value_at(actions, i);

		if (cw->value_get(action, "host"))
			return cw->format(arena, "%s:%" PRId64, log_text(action, "host").ptr,
					  cw->value_int(cw->value_get(action, "port")));
		if (cw->value_get(action, "path"))
			return log_text(action, "path");
	}
	return cw_str_of("");
}

static struct cw_str describe_result(struct cw_arena *arena, const struct cw_value *result)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *signal = cw->value_get(result, "signal");
	const struct cw_value *exit_code = cw->value_get(result, "exit_code");

	if (log_text(result, "limit").len > 0)
		return cw->format(arena, "stopped by the %s limit", log_text(result, "limit").ptr);
	if (cw->value_type(signal) != CW_TYPE_NULL)
		return cw->format(arena, "signal %s", cw->json_write(arena, signal).ptr);
	if (cw->value_type(exit_code) == CW_TYPE_INT)
		return cw->format(arena, "exit %" PRId64, cw->value_int(exit_code));
	return cw->json_write(arena, result);
}

/* Any other event: its members, but for the envelope and what is too long to read. */
static struct cw_str describe_members(struct cw_arena *arena, const struct cw_value *record)
{
	static const char hidden[] = " v seq time event prev seal signature torn_hash call ";
	const struct cw_host *cw = cw_host_get();
	struct cw_str text = cw_str_of("");

	for (size_t i = 0; i < cw->value_count(record) && text.len <= SUBJECT_MAX; i++) {
		struct cw_str key = cw->value_key(record, i);

		if (!strstr(hidden, cw->format(arena, " %s ", key.ptr).ptr))
			text = cw->format(arena, "%s%s%s=%s", text.ptr, text.len ? " " : "",
					  key.ptr,
					  cw->json_write(arena, cw->value_at(record, i)).ptr);
	}
	return text;
}

struct cw_str describe_subject(struct cw_arena *arena, const struct cw_value *record)
{
	struct cw_str event = log_text(record, "event"), text;
	char cut[SUBJECT_MAX + sizeof("...")];

	if (cw_str_is(event, "decision"))
		text = describe_call(arena, record);
	else if (cw_str_is(event, "result"))
		text = describe_result(arena, cw_host_get()->value_get(record, "result"));
	else
		text = describe_members(arena, record);
	return cw_host_get()->copy(arena, cw_str_span(cut, describe_cut(cut, text, SUBJECT_MAX)));
}
