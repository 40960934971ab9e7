/* Shell text, through the table of programs, to actions and the votes on them. */
#include "tests/fuzz/fuzz.h"

static struct cw_engine *engine;
static struct cw_caller *caller;

void fuzz_start(void)
{
	caller = fuzz_caller();
	engine = fuzz_engine(
		cw_str_of("version: 1\n"
			  "stack:\n"
			  "- {module: command, with: {allow: ['*'], ask: [git push],\n"
			  "   deny: [git push --force, rm -rf, sudo, pip install]}}\n"
			  "- {module: filesystem, with: {write: [.], deny: ['**/.env'],\n"
			  "   deny_write: [.git/hooks]}}\n"
			  "- {module: network, with: {allow: [example.com]}}\n"),
		NULL);
	CHECK(engine);
}

static const struct cw_value *actions_of(struct cw_arena *arena, struct cw_str text)
{
	struct cw_buf call = { .arena = arena };

	cw_buf_text(&call, "{\"tool\":\"shell\",\"args\":{\"command\":");
	cw_json_add_str(&call, text);
	cw_buf_text(&call, "}}");
	return cw_value_get(fuzz_verdict(arena, engine, caller, cw_buf_str(&call)), "actions");
}

/* Text that is quoted, in each of three ways, is one word and does nothing. */
static void check_quoting(struct cw_arena *arena, struct cw_str text)
{
	static const struct {
		const char *open, *special, *before, *after, *close;
	} ways[] = {
		{ "p '", "'", "'\\", "'", "'" },
		{ "p \"", "\"$`\\", "\\", "", "\"" },
		{ "p $'", "'\\", "\\", "", "'" },
	};
	struct cw_buf quoted = { .arena = arena };
	size_t way = text.len % CW_COUNT(ways);
	const struct cw_value *actions, *argv;

	cw_buf_text(&quoted, ways[way].open);
	for (size_t i = 0; i < text.len; i++) {
		unsigned char c = text.ptr[i];

		/* Shells treat the first three specially, and JSON carries only UTF-8. */
		if (c <= 1 || c >= 0x7f)
			return;
		cw_buf_text(&quoted, strchr(ways[way].special, c) ? ways[way].before : "");
		cw_buf_char(&quoted, (char)c);
		cw_buf_text(&quoted, strchr(ways[way].special, c) ? ways[way].after : "");
	}
	cw_buf_text(&quoted, ways[way].close);
	actions = actions_of(arena, cw_buf_str(&quoted));
	argv = cw_value_get(cw_value_at(actions, 1), "argv");
	CHECK(cw_value_count(actions) == 2 && cw_value_count(argv) == 2);
	CHECK(cw_str_equal(cw_value_str(cw_value_at(argv, 1)), text));
}

void fuzz_one(struct cw_arena *arena, struct cw_str input)
{
	actions_of(arena, input);
	if (input.len % 4 == 0)
		check_quoting(arena, input);
}
