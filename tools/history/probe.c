/*
 * Small policies, loaded to ask the engine a question. The log has a command's words but not how
 * they were read, and guessing at that here would be a second, worse table of programs.
 */
#include "learn.h"
#include "scratch.h"

struct loaded {
	struct member member;
	struct cw_engine *engine; /* NULL if it does not load */
};

void probes_close(struct learner *l)
{
	SET_EACH(struct loaded, loaded, &l->probes)
		cw_engine_close(loaded->engine);
	l->cw->arena_free(l->probe_arena);
	l->probe_arena = NULL;
	l->probes = (struct set){ 0 };
}

static struct cw_engine *engine_for(struct learner *l, const char *lines)
{
	struct loaded *loaded = set_find(&l->probes, lines);

	if (loaded)
		return loaded->engine;
	if (l->probes.count == PROBES_MAX)
		probes_close(l);
	if (!l->probe_arena)
		l->probe_arena = l->cw->arena_new();
	loaded = set_add(l->probe_arena, &l->probes, lines, sizeof(*loaded));
	if (!loaded)
		return NULL;
	/* Lexical, since the log's files may be gone or on another machine. */
	loaded->engine = scratch_load(
		l->scratch, FORMAT(l->probe_arena, "version: 1\npaths: lexical\n%s", lines),
		&l->probe_fault);
	return loaded->engine;
}

const struct cw_value *probe(struct learner *l, struct cw_arena *arena, const char *lines,
			     const char *workspace, const struct cw_value *call)
{
	struct cw_engine *engine = engine_for(l, lines);
	struct cw_caller *caller = engine ? cw_caller_new(workspace, &l->probe_fault) : NULL;
	struct cw_str text = l->cw->json_write(arena, call);
	const struct cw_value *value;
	struct cw_verdict *verdict;

	if (!caller)
		return NULL;
	verdict = cw_check(engine, caller, text.ptr, text.len);
	value = verdict_value(arena, verdict, CW_DETAIL_VOTES);
	cw_verdict_free(verdict);
	cw_caller_free(caller);
	return value;
}

const struct cw_value *probe_call(struct cw_arena *arena, const char *tool, const char *name,
				  const char *text)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_value *call = cw->new_map(arena), *args = cw->new_map(arena);

	cw->map_put(arena, args, name, cw->new_str(arena, cw_str_of(text)));
	cw->map_put(arena, call, "tool", cw->new_str(arena, cw_str_of(tool)));
	cw->map_put(arena, call, "args", args);
	return call;
}

const struct cw_value *probe_vote(const struct cw_value *verdict, const char *module, size_t action)
{
	const struct cw_host *cw = cw_host_get();
	const struct cw_value *votes = cw->value_get(verdict, "votes");

	for (size_t i = 0; i < cw->value_count(votes); i++) {
		const struct cw_value *vote = cw->value_at(votes, i);

		if (cw->value_int(cw->value_get(vote, "action")) == (int64_t)action &&
		    text_is(vote, "module", module))
			return vote;
	}
	return NULL;
}
