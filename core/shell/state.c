/* Making, changing and joining states. */
#include "core/shell/walk.h"

/* Looking through this many bindings costs one unit of work. */
#define BINDINGS_PER_UNIT 8

#define NUMBER_LENGTH_MAX 20

const struct cw_sh_folder cw_sh_unknown_folder;

struct cw_sh_state *cw_sh_copy(struct cw_shell *sh, const struct cw_sh_state *state)
{
	struct cw_sh_state *copy = cw_sh_alloc(sh, 1, sizeof(*copy));

	if (!copy)
		copy = &sh->spare_state;
	*copy = *state;
	return copy;
}

struct cw_sh_state *cw_sh_edit(struct cw_shell *sh)
{
	struct cw_sh_state *state = cw_sh_copy(sh, sh->now);

	sh->process.effects++;
	sh->now = state;
	return state;
}

static size_t index_of(struct cw_shell *sh, const struct cw_sh_state *state, struct cw_str name,
		       bool is_function)
{
	size_t i = 0;

	if (!cw_sh_spend(sh, state->binding_count / BINDINGS_PER_UNIT * (1 + name.len / 64)))
		return state->binding_count;
	while (i < state->binding_count && (state->bindings[i]->is_function != is_function ||
					    !cw_str_equal(state->bindings[i]->name, name)))
		i++;
	return i;
}

const struct cw_sh_binding *cw_sh_find(struct cw_shell *sh, const struct cw_sh_state *state,
				       struct cw_str name, bool is_function)
{
	size_t i = index_of(sh, state, name, is_function);

	return i < state->binding_count ? state->bindings[i] : NULL;
}

/* Puts a copy of `binding` at `index`, which may be the end; NULL removes what is there. */
static void put(struct cw_shell *sh, struct cw_sh_state *state, size_t index,
		const struct cw_sh_binding *binding)
{
	size_t count = state->binding_count;
	const struct cw_sh_binding **bindings = cw_sh_alloc(sh, count + 1, sizeof(*bindings));
	struct cw_sh_binding *copy = cw_sh_alloc(sh, 1, sizeof(*copy));

	if (!bindings || !copy || !cw_sh_spend(sh, 1 + count / BINDINGS_PER_UNIT))
		return;
	for (size_t i = 0; i < count; i++)
		bindings[i] = state->bindings[i];
	if (binding) {
		*copy = *binding;
		bindings[index] = copy;
		count += index == count;
	} else if (index < count) {
		bindings[index] = bindings[--count];
	}
	state->bindings = bindings;
	state->binding_count = count;
}

void cw_sh_bind(struct cw_shell *sh, const struct cw_sh_binding *binding)
{
	size_t index = index_of(sh, sh->now, binding->name, binding->is_function);

	put(sh, cw_sh_edit(sh), index, binding);
}

void cw_sh_restore(struct cw_shell *sh, const struct cw_sh_state *before, struct cw_str name)
{
	struct cw_sh_state *state = cw_sh_copy(sh, sh->now);

	put(sh, state, index_of(sh, state, name, false), cw_sh_find(sh, before, name, false));
	sh->now = state;
}

void cw_sh_lose_track(struct cw_shell *sh)
{
	struct cw_sh_state *state = cw_sh_edit(sh);

	cw_sh_add_folder(state, &cw_sh_unknown_folder);
	state->pushed = NULL;
	state->arguments = NULL;
	state->options |= CW_SH_LOST | CW_SH_ODD_GLOBS | CW_SH_IGNORES_FAILURE;
	for (size_t i = 0; i < state->binding_count && !sh->stopped; i++) {
		struct cw_sh_binding binding = *state->bindings[i];

		if (binding.value.certainty == CW_SH_ANYTHING && !binding.is_function &&
		    !binding.elements)
			continue;
		binding.elements = NULL;
		binding.value = cw_sh_unknown(CW_SH_ANYTHING);
		binding.may_be_unset = binding.is_function;
		put(sh, state, i, &binding);
	}
}

static bool same_folder(const struct cw_sh_folder *a, const struct cw_sh_folder *b)
{
	return a == b ||
	       (cw_str_equal(a->logical, b->logical) && cw_str_equal(a->physical, b->physical));
}

bool cw_sh_add_folder(struct cw_sh_state *state, const struct cw_sh_folder *folder)
{
	/* The last place is kept for the unknown folder, which stands for all the rest. */
	for (size_t i = 0; i < state->folder_count; i++)
		if (same_folder(state->folders[i], folder))
			return false;
	if (state->folder_count >= CW_SH_FOLDERS_MAX - 1 && folder->physical.ptr)
		return cw_sh_add_folder(state, &cw_sh_unknown_folder);
	state->folders[state->folder_count++] =
		folder->physical.ptr ? folder : &cw_sh_unknown_folder;
	return true;
}

static bool same_stack(struct cw_shell *sh, const struct cw_sh_pushed *a,
		       const struct cw_sh_pushed *b)
{
	for (; a != b; a = a->below, b = b->below)
		if (!a || !b || !same_folder(&a->folder, &b->folder) || !cw_sh_spend(sh, 1))
			return false;
	return true;
}

static enum cw_sh_certainty blurred(struct cw_sh_value value)
{
	if (value.certainty != CW_SH_KNOWN)
		return value.certainty;
	if (value.text.len > NUMBER_LENGTH_MAX)
		return CW_SH_ANYTHING;
	if (cw_str_starts(value.text, "-") && value.text.len > 1)
		value.text = cw_sh_after(value.text, 1);
	return value.text.len == 0 || cw_sh_all_digits(value.text) ? CW_SH_NUMBER : CW_SH_ANYTHING;
}

struct cw_sh_value cw_sh_blur(struct cw_sh_value a, struct cw_sh_value b)
{
	return cw_sh_unknown(blurred(a) > blurred(b) ? blurred(a) : blurred(b));
}

static bool same_value(struct cw_sh_value a, struct cw_sh_value b)
{
	return a.certainty == b.certainty && cw_str_equal(a.text, b.text);
}

/* Widens `binding` to cover what its name means in `other`. Returns whether that changed it. */
static bool widen(struct cw_shell *sh, struct cw_sh_binding *binding,
		  const struct cw_sh_state *other)
{
	const struct cw_sh_binding *rival =
		cw_sh_find(sh, other, binding->name, binding->is_function);
	struct cw_sh_binding was = *binding;

	if (binding->is_function) {
		binding->may_be_unset |= !rival || rival->may_be_unset;
		if (rival && rival->function != binding->function)
			binding->function = NULL;
	} else {
		struct cw_sh_value value = cw_sh_lookup(sh, other, binding->name);

		cw_sh_spend(sh, value.text.len / 16);
		if (!same_value(binding->value, value))
			binding->value = cw_sh_blur(binding->value, value);
		binding->attributes |= rival ? rival->attributes : 0;
		if (!rival || rival->elements != binding->elements)
			binding->elements = NULL;
	}
	return !same_value(was.value, binding->value) || was.attributes != binding->attributes ||
	       was.may_be_unset != binding->may_be_unset || was.function != binding->function ||
	       was.elements != binding->elements;
}

static void join_bindings(struct cw_shell *sh, struct cw_sh_state *joined,
			  const struct cw_sh_state *a, const struct cw_sh_state *b)
{
	cw_sh_spend(sh, (a->binding_count + b->binding_count) / BINDINGS_PER_UNIT);
	for (size_t i = 0; i < a->binding_count && !sh->stopped; i++) {
		struct cw_sh_binding binding = *a->bindings[i];

		if ((i >= b->binding_count || a->bindings[i] != b->bindings[i]) &&
		    widen(sh, &binding, b))
			put(sh, joined, i, &binding);
	}
	for (size_t i = 0; i < b->binding_count && !sh->stopped; i++) {
		struct cw_sh_binding binding = *b->bindings[i];

		if ((i < a->binding_count && a->bindings[i] == b->bindings[i]) ||
		    cw_sh_find(sh, a, binding.name, binding.is_function))
			continue;
		widen(sh, &binding, a);
		put(sh, joined, joined->binding_count, &binding);
	}
}

const struct cw_sh_state *cw_sh_join(struct cw_shell *sh, const struct cw_sh_state *a,
				     const struct cw_sh_state *b)
{
	struct cw_sh_state joined;

	if (!a || !b || a == b || !cw_sh_spend(sh, 1))
		return a ? a : b;
	joined = *a;
	joined.options |= b->options;
	for (size_t i = 0; i < b->folder_count; i++)
		cw_sh_add_folder(&joined, b->folders[i]);
	if (!same_stack(sh, a->pushed, b->pushed))
		joined.pushed = NULL;
	if (a->arguments != b->arguments)
		joined.arguments = NULL;
	if (a->bindings != b->bindings)
		join_bindings(sh, &joined, a, b);

	if (joined.options == a->options && joined.folder_count == a->folder_count &&
	    joined.pushed == a->pushed && joined.arguments == a->arguments &&
	    joined.bindings == a->bindings)
		return a;
	return cw_sh_copy(sh, &joined);
}
