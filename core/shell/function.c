/* Functions. A call is followed into the body, and makes no action of its own. */
#include "core/shell/walk.h"

static struct cw_sh_function *function_of(struct cw_shell *sh, const struct cw_sh_node *node)
{
	struct cw_sh_function *function =
		cw_table_get(&sh->definitions, cw_str_span((const char *)&node, sizeof(node)));

	if (function || !(function = cw_sh_alloc(sh, 1, sizeof(*function))))
		return function;
	function->definition = node;
	cw_table_put(sh->arena, &sh->definitions,
		     cw_str_span((const char *)&function->definition, sizeof(node)), function);
	*(sh->last_function ? &sh->last_function->next : &sh->functions) = function;
	sh->last_function = function;
	return function;
}

void cw_sh_define(struct cw_shell *sh, const struct cw_sh_node *node)
{
	struct cw_sh_binding binding = { .name = node->name,
					 .value = cw_sh_unknown(CW_SH_ANYTHING),
					 .is_function = true,
					 .function = function_of(sh, node) };

	if ((sh->now->options & CW_SH_EXPORTS_ALL) ||
	    cw_str_is(node->name, "command_not_found_handle"))
		cw_action_add_opaque(sh->call, "the function %.*s may run in place of any program",
				     CW_SH_EXCERPT(node->name));
	cw_sh_bind(sh, &binding);
}

/* The caller's state, from one that the function ends in. */
static const struct cw_sh_state *leave(struct cw_shell *sh, const struct cw_sh_state *state,
				       const struct cw_sh_frame *frame,
				       const struct cw_sh_state *caller)
{
	struct cw_sh_state *left;

	if (!state)
		return NULL;
	sh->now = left = cw_sh_copy(sh, state);
	left->arguments = caller->arguments;
	/* Not restored: the function may have set the outer variable before it made its own. */
	for (size_t i = 0; i < frame->local_count; i++)
		cw_sh_forget(sh, frame->locals[i]);
	return sh->now;
}

struct cw_sh_flow cw_sh_call(struct cw_shell *sh, struct cw_sh_function *function,
			     const struct cw_sh_fields *arguments)
{
	const struct cw_sh_state *caller = sh->now;
	struct cw_sh_state *entry = cw_sh_copy(sh, caller);
	struct cw_sh_process outer = sh->process;
	struct cw_sh_frame frame = { 0 };
	struct cw_sh_flow flow;

	if (function->running) {
		cw_action_add_opaque(sh->call, "the function %.*s calls itself",
				     CW_SH_EXCERPT(function->definition->name));
		cw_sh_lose_track(sh);
		return cw_sh_either(sh->now);
	}
	entry->arguments = arguments;
	function->called = function->running = true;
	sh->process.frame = &frame;
	sh->process.loop = NULL;
	sh->process.aborted = NULL;
	flow = cw_sh_walk(sh, function->definition->body, entry);
	flow = cw_sh_merge(sh, flow, frame.returned);
	sh->process.frame = outer.frame;
	sh->process.loop = outer.loop;
	function->running = false;

	sh->process.aborted =
		cw_sh_join(sh, outer.aborted, leave(sh, sh->process.aborted, &frame, caller));
	flow.failed = leave(sh, flow.failed, &frame, caller);
	flow.passed = leave(sh, flow.passed, &frame, caller);
	return flow;
}
