/* A record's fields. */
#include <time.h>

#include "log.h"

const struct cw_value *log_record(struct cw_arena *arena, const struct log_line *line)
{
	struct log_envelope envelope;
	struct cw_error ignored;

	if (!log_envelope_read(line->bytes, &envelope))
		return NULL;
	return cw_host_get()->json_read(arena, line->bytes, &ignored);
}

struct cw_str log_text(const struct cw_value *record, const char *path)
{
	const struct cw_host *cw = cw_host_get();

	return cw->value_str(cw->value_find(record, cw_str_of(path)));
}

struct cw_str log_identity(const struct cw_value *record, const char *name)
{
	const struct cw_value *call = cw_host_get()->value_get(record, "call");

	return log_text(call ? call : record, name);
}

static const char *parse_fraction(const char *text, int64_t *ms)
{
	*ms = 0;
	if (*text != '.')
		return text;
	for (int weight = 100; *++text >= '0' && *text <= '9'; weight /= 10)
		*ms += (*text - '0') * weight;
	return text;
}

bool log_time_parse(const char *text, int64_t *ms)
{
	struct tm at = { 0 }, zone = { 0 };
	int64_t fraction = 0;

	text = strptime(text, "%Y-%m-%d", &at);
	if (text && (*text == 'T' || *text == ' '))
		text = strptime(text + 1, "%H:%M", &at);
	if (text && *text == ':' && (text = strptime(text, ":%S", &at)))
		text = parse_fraction(text, &fraction);
	if (text && *text)
		text = strptime(text, "%z", &zone);
	if (!text || *text)
		return false;
	*ms = ((int64_t)timegm(&at) - zone.tm_gmtoff) * 1000 + fraction;
	return true;
}

bool log_time_parse_near(struct cw_arena *arena, const char *text, int direction, int64_t *ms)
{
	static const struct cw_option options[] = { { .name = "span", .type = CW_OPTION_DURATION },
						    { 0 } };
	const struct cw_host *cw = cw_host_get();
	struct cw_value *given = cw->new_map(arena);
	const struct cw_value *checked;
	struct cw_error ignored;

	if (log_time_parse(text, ms))
		return true;
	cw->map_put(arena, given, "span", cw->new_str(arena, cw_str_of(text)));
	checked = cw->options_check(arena, given, options, &ignored);
	return checked &&
	       !__builtin_add_overflow(
		       log_now_ms(), direction * cw->value_int(cw->value_get(checked, "span")), ms);
}
