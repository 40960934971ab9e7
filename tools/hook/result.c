/* Shows a tool's result to the policy's inspectors, and gives the agent what they leave of it. */
#include "hook.h"

#define WITHHELD "[Callward withholds this result]"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz_"
#define TAG_MAX 32

struct inspection {
	struct hook *hook;
	struct cw_verdict *verdict;
	bool changed, withheld;
};

/* Claude Code ignores a result of another shape, and these members say which shape it is. */
static bool is_tag(struct cw_str key, struct cw_str text)
{
	return (cw_str_is(key, "type") || cw_str_is(key, "mode")) && text.len <= TAG_MAX &&
	       strspn(text.ptr, LOWER_CASE) == text.len;
}

/* So do the names of its fields, such as "filePath" and "base64". Any other key is data. */
static bool is_field_name(struct cw_str key)
{
	size_t letters = strspn(key.ptr, LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	size_t digits = strspn(key.ptr + letters, "0123456789");

	return strspn(key.ptr, LOWER_CASE) > 0 && letters + digits == key.len &&
	       key.len <= TAG_MAX && digits <= 3;
}

static const struct cw_value *inspect_text(struct inspection *inspection,
					   const struct cw_value *value)
{
	struct hook *hook = inspection->hook;
	struct cw_str text = hook->cw->value_str(value), shown = { 0 };

	if (text.len == 0)
		return value;
	if (!inspection->withheld)
		shown.ptr = cw_verdict_inspect(inspection->verdict, text.ptr, text.len, &shown.len);
	if (!shown.ptr) {
		inspection->withheld = true;
		shown = cw_str_of(WITHHELD);
	} else if (cw_str_equal(shown, text)) {
		return value;
	}
	inspection->changed = true;
	return hook->cw->new_str(hook->arena, shown);
}

static const struct cw_value *inspect(struct inspection *inspection, const struct cw_value *value)
{
	const struct cw_host *cw = inspection->hook->cw;
	struct cw_arena *arena = inspection->hook->arena;
	bool is_map = cw->value_type(value) == CW_TYPE_MAP;
	struct cw_value *copy;

	if (cw->value_count(value) == 0)
		return inspect_text(inspection, value);
	copy = is_map ? cw->new_map(arena) : cw->new_list(arena);
	for (size_t i = 0; i < cw->value_count(value); i++) {
		const struct cw_value *item = cw->value_at(value, i);
		struct cw_str key = cw->value_key(value, i);

		if (!inspection->withheld || cw->value_type(item) != CW_TYPE_STRING ||
		    !is_tag(key, cw->value_str(item)))
			item = inspect(inspection, item);
		if (is_map && !is_field_name(key))
			key = cw->value_str(inspect_text(inspection, cw->new_str(arena, key)));
		if (is_map)
			cw->map_put(arena, copy, key.ptr, item);
		else
			cw->list_add(arena, copy, item);
	}
	return copy;
}

/* For an agent that takes only a text in place of a result, and shows it as an error. */
static const struct cw_value *as_text(struct inspection *inspection, const struct cw_value *result)
{
	const struct cw_host *cw = inspection->hook->cw;
	struct cw_arena *arena = inspection->hook->arena;
	const struct cw_value *for_model = cw->value_get(result, "llmContent");
	struct cw_str text;

	if (inspection->withheld)
		return cw->new_str(arena, cw_str_of(WITHHELD));
	result = for_model ? for_model : result;
	text = cw->value_type(result) == CW_TYPE_STRING ? cw->value_str(result)
							: cw->json_write(arena, result);
	return cw->new_str(
		arena, cw->format(arena, "The tool ran. Callward masked parts of its result:\n%s",
				  text.ptr));
}

int result_inspect(struct hook *hook, const struct message *message, struct cw_str *answer)
{
	const struct agent *agent = hook->agent;
	const struct cw_value *result = hook->cw->value_get(message->whole, "tool_response");
	struct cw_str call = message_call(hook, message);
	struct inspection inspection = { .hook = hook };
	const struct cw_value *shown;

	*answer = cw_str_of(agent->no_objection[0] ? "{}" : "");
	if (!agent->replace_result && !agent->replace_text)
		return 0;
	if (!result)
		return hook->cw->fail(&hook->err, NULL, "the message has no \"tool_response\"");
	/* The call has run and was charged. Its verdict only tells the inspectors whose text it is.
	 */
	inspection.verdict = cw_check(hook->door.engine, hook->door.caller, call.ptr, call.len);
	shown = inspect(&inspection, result);
	/* What came before the text that was stopped is withheld too. */
	if (inspection.withheld)
		shown = inspect(&inspection, result);
	cw_verdict_free(inspection.verdict);
	if (inspection.changed && agent->replace_result)
		*answer = agent_answer(hook, agent->replace_result, shown);
	else if (inspection.changed)
		*answer = agent_answer(hook, agent->replace_text, as_text(&inspection, shown));
	return 0;
}
