/* A policy's life after loading: its references, and the entries that it loads on demand. */
#include "core/policy/policy.h"

#include "core/command/command.h"
#include "core/configured.h"
#include "core/policy/entry.h"
#include "core/util/error.h"
#include "core/value/value.h"

struct cw_policy *cw_policy_hold(struct cw_policy *policy)
{
	atomic_fetch_add_explicit(&policy->references, 1, memory_order_relaxed);
	return policy;
}

static void close_default(struct cw_default *slot)
{
	cw_entry_close(atomic_load(&slot->entry));
	cw_arena_free(slot->arena);
}

void cw_policy_drop(struct cw_policy *policy)
{
	if (!policy || atomic_fetch_sub_explicit(&policy->references, 1, memory_order_acq_rel) > 1)
		return;
	close_default(&policy->default_executor);
	close_default(&policy->default_store);
	while (policy->entry_count > 0)
		cw_entry_close(policy->entries[--policy->entry_count]);
	cw_entry_close(policy->store);
	if (policy->programs)
		cw_programs_free(policy->programs);
	pthread_mutex_destroy(&policy->lock);
	cw_arena_free(policy->arena);
}

static struct cw_entry *open_default(struct cw_policy *policy, struct cw_default *slot,
				     const char *module, struct cw_error *err)
{
	struct cw_arena *arena = cw_arena_new();
	struct cw_setup setup = { .policy = policy, .arena = arena, .folder = cw_str_of("/") };
	struct cw_value *written = cw_new_map(arena);

	setup.entry = cw_arena_alloc(arena, 1, sizeof(*setup.entry));
	cw_map_put_str(arena, written, "module", cw_str_of(module));
	if (cw_arena_failed(arena)) {
		cw_fail_memory(err);
	} else if (cw_entry_open(&setup, written, err) == 0) {
		setup.entry->index = SIZE_MAX;
		slot->arena = arena;
		atomic_store(&slot->entry, setup.entry);
		return setup.entry;
	}
	cw_entry_close(setup.entry);
	cw_arena_free(arena);
	return NULL;
}

static const struct cw_entry *get_default(struct cw_policy *policy, struct cw_default *slot,
					  const char *module, struct cw_error *err)
{
	struct cw_entry *entry = atomic_load(&slot->entry);

	if (entry)
		return entry;
	pthread_mutex_lock(&policy->lock);
	entry = atomic_load(&slot->entry);
	if (!entry)
		entry = open_default(policy, slot, module, err);
	pthread_mutex_unlock(&policy->lock);
	return entry;
}

const struct cw_entry *cw_policy_store(struct cw_policy *policy, struct cw_error *err)
{
	const struct cw_entry *entry = policy->store;

	if (!entry || policy->scratch.ptr)
		entry = get_default(policy, &policy->default_store, CW_DEFAULT_STORE, err);
	if (!entry || entry->module.store)
		return entry;
	cw_fail(err, NULL, "%s is not a store", entry->module.name);
	return NULL;
}

const struct cw_entry *cw_policy_default_executor(struct cw_policy *policy, struct cw_error *err)
{
	const struct cw_entry *entry =
		get_default(policy, &policy->default_executor, CW_DEFAULT_EXECUTOR, err);

	if (!entry || entry->module.executor)
		return entry;
	cw_fail(err, NULL, "%s is not an executor", entry->module.name);
	return NULL;
}
