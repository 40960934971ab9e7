/*
 * Copies a module, so that it calls the guards of guard.c where it called WASI with a path. They
 * come after its own functions, which so keep their numbers.
 */
#include <stdlib.h>

#include "wasm.h"

#define HEADER_LEN 8
#define GUARDS_MAX 64

enum section {
	CUSTOM = 0,
	TYPES = 1,
	IMPORTS = 2,
	FUNCTIONS = 3,
	GLOBALS = 6,
	EXPORTS = 7,
	ELEMENTS = 9,
	CODE = 10
};
enum import {
	FUNCTION,
	TABLE,
	MEMORY,
	GLOBAL,
	TAG
};
enum {
	END = 0x0b,
	CALL = 0x10,
	RETURN_CALL = 0x12,
	I32_CONST = 0x41,
	I32 = 0x7f,
	REF_FUNC = 0xd2
};

struct adapter {
	const struct routes *routes;
	struct writer *out;
	struct guard guards[GUARDS_MAX]; /* in the order of their imports */
	uint32_t count;
	uint32_t types;
	struct links links; /* its router and global come after the module's own */
	bool has_globals, is_wasix;
};

static struct cw_str read_name(struct reader *in)
{
	const struct reader name = wasm_part(in);

	return cw_str_span((const char *)name.at, name.end - name.at);
}

static void note_function(struct adapter *adapter, struct reader *in, struct cw_str from,
			  struct cw_str name)
{
	const struct guard guard = { .call = wasm_path_call(name),
				     .type = wasm_number(in),
				     .import = adapter->links.router++ };

	adapter->is_wasix |= cw_str_starts(from, "wasix_");
	if (!cw_str_starts(from, "wasi_"))
		return;
	if (cw_str_is(name, "fd_close"))
		adapter->links.fd_close = guard.import;
	if (cw_str_is(name, "path_open"))
		adapter->links.path_open = guard.import;
	if (guard.call && adapter->count == GUARDS_MAX)
		in->has_failed = true;
	else if (guard.call)
		adapter->guards[adapter->count++] = guard;
}

static void read_import(struct adapter *adapter, struct reader *in)
{
	const struct cw_str from = read_name(in);
	const struct cw_str name = read_name(in);
	const uint8_t kind = wasm_byte(in);

	if (kind == FUNCTION)
		note_function(adapter, in, from, name);
	if (kind == TABLE || kind == GLOBAL)
		wasm_skip_type(in);
	if (kind == TABLE || kind == MEMORY)
		wasm_skip_limits(in);
	if (kind == GLOBAL || kind == TAG)
		wasm_byte(in);
	if (kind == TAG)
		wasm_number(in);
	adapter->links.cwd += kind == GLOBAL;
	in->has_failed |= kind > TAG;
}

static bool survey(struct adapter *adapter, struct reader in)
{
	bool seen[UINT8_MAX + 1] = { false };

	while (in.at < in.end && !in.has_failed) {
		const uint8_t id = wasm_byte(&in);
		struct reader section = wasm_part(&in);

		/* Each repeat, of three bytes, would get all that is added to its section. */
		in.has_failed |= id != CUSTOM && seen[id];
		seen[id] = true;
		if (id == TYPES)
			adapter->types = wasm_number(&section);
		if (id == FUNCTIONS)
			adapter->links.router += wasm_number(&section);
		if (id == GLOBALS)
			adapter->links.cwd += wasm_number(&section);
		adapter->has_globals |= id == GLOBALS;
		for (uint32_t left = id == IMPORTS ? wasm_number(&section) : 0;
		     left > 0 && !section.has_failed; left--)
			read_import(adapter, &section);
		in.has_failed |= section.has_failed;
	}
	return !in.has_failed;
}

static void copy_since(const struct adapter *adapter, const uint8_t *start, const struct reader *in)
{
	wasm_put(adapter->out, start, in->at - start);
}

static uint32_t copy_number(const struct adapter *adapter, struct reader *in)
{
	const uint8_t *start = in->at;
	const uint32_t number = wasm_number(in);

	copy_since(adapter, start, in);
	return number;
}

static void copy_type(const struct adapter *adapter, struct reader *in)
{
	const uint8_t *start = in->at;

	wasm_skip_type(in);
	copy_since(adapter, start, in);
}

static int compare_import(const void *function, const void *guard)
{
	const uint32_t a = *(const uint32_t *)function, b = ((const struct guard *)guard)->import;

	return (a > b) - (a < b);
}

static void copy_function_number(const struct adapter *adapter, struct reader *in)
{
	const uint8_t *start = in->at;
	const uint32_t function = wasm_number(in);
	const struct guard *guard =
		bsearch(&function, adapter->guards, adapter->count, sizeof(*guard), compare_import);

	if (guard)
		wasm_put_number(adapter->out,
				adapter->links.router + 1 + (uint32_t)(guard - adapter->guards));
	else
		copy_since(adapter, start, in);
}

/* Copies a function's instructions, or those of a constant, which has no blocks. */
static void copy_instructions(const struct adapter *adapter, struct reader *in, bool is_constant)
{
	const uint8_t *start = in->at;
	uint8_t opcode;

	do {
		opcode = wasm_byte(in);
		if (opcode == CALL || opcode == RETURN_CALL || opcode == REF_FUNC) {
			copy_since(adapter, start, in);
			copy_function_number(adapter, in);
			start = in->at;
		} else {
			wasm_skip_operands(in, opcode);
		}
	} while (!in->has_failed && (is_constant ? opcode != END : in->at < in->end));
	copy_since(adapter, start, in);
}

/* A segment of a table, through which an import may be called too. */
static void copy_segment(const struct adapter *adapter, struct reader *in)
{
	enum {
		IS_PASSIVE = 1,
		NAMES_TABLE = 2,
		HAS_CONSTANTS = 4
	};
	const uint32_t flags = copy_number(adapter, in);

	if (!(flags & IS_PASSIVE) && (flags & NAMES_TABLE))
		copy_number(adapter, in);
	if (!(flags & IS_PASSIVE))
		copy_instructions(adapter, in, true);
	if (flags & (IS_PASSIVE | NAMES_TABLE))
		copy_type(adapter, in);
	for (uint32_t left = copy_number(adapter, in); left > 0 && !in->has_failed; left--)
		if (flags & HAS_CONSTANTS)
			copy_instructions(adapter, in, true);
		else
			copy_function_number(adapter, in);
}

/* Its first value may be a reference to an import. */
static void copy_global(const struct adapter *adapter, struct reader *in)
{
	copy_type(adapter, in);
	copy_number(adapter, in);
	copy_instructions(adapter, in, true);
}

static void copy_body(const struct adapter *adapter, struct reader *in)
{
	struct reader body = wasm_part(in);
	const size_t start = wasm_begin_part(adapter->out);

	for (uint32_t left = copy_number(adapter, &body); left > 0 && !body.has_failed; left--) {
		copy_number(adapter, &body);
		copy_type(adapter, &body);
	}
	copy_instructions(adapter, &body, false);
	wasm_end_part(adapter->out, start);
	in->has_failed |= body.has_failed;
}

static void add_bodies(const struct adapter *adapter)
{
	size_t start = wasm_begin_part(adapter->out);

	wasm_put_router(adapter->out, adapter->routes, &adapter->links);
	wasm_end_part(adapter->out, start);
	for (uint32_t i = 0; i < adapter->count; i++) {
		start = wasm_begin_part(adapter->out);
		wasm_put_guard(adapter->out, &adapter->guards[i], &adapter->links);
		wasm_end_part(adapter->out, start);
	}
}

static void copy_section(const struct adapter *adapter, uint8_t id, struct reader *in)
{
	struct writer *out = adapter->out;
	uint32_t left = 0;
	size_t start;

	WASM_PUT(out, id);
	start = wasm_begin_part(out);
	if (id == TYPES || id == FUNCTIONS || id == GLOBALS || id == ELEMENTS || id == CODE) {
		left = wasm_number(in);
		wasm_put_number(out, left + (id != ELEMENTS) +
					     (id == FUNCTIONS || id == CODE ? adapter->count : 0));
	}
	for (; id == GLOBALS && left > 0 && !in->has_failed; left--)
		copy_global(adapter, in);
	for (; id == ELEMENTS && left > 0 && !in->has_failed; left--)
		copy_segment(adapter, in);
	for (; id == CODE && left > 0 && !in->has_failed; left--)
		copy_body(adapter, in);
	wasm_put(out, in->at, in->end - in->at);
	if (id == TYPES) /* the router's */
		WASM_PUT(out, 0x60, 3, I32, I32, I32, 1, I32);
	if (id == FUNCTIONS)
		wasm_put_number(out, adapter->types);
	for (uint32_t i = 0; id == FUNCTIONS && i < adapter->count; i++)
		wasm_put_number(out, adapter->guards[i].type);
	if (id == GLOBALS) /* one that can change, and starts as 0 */
		WASM_PUT(out, I32, 1, I32_CONST, 0, END);
	if (id == CODE)
		add_bodies(adapter);
	wasm_end_part(out, start);
}

const char *wasm_adapt(struct cw_str module, const struct routes *routes, struct writer *out)
{
	static const uint8_t no_entries[] = { 0 };
	struct reader no_globals = { no_entries, no_entries + 1, false };
	const uint8_t *bytes = (const uint8_t *)module.ptr;
	struct adapter adapter = { .routes = routes, .out = out, .links = { -1, -1 } };
	struct reader in;

	if (module.len < HEADER_LEN || memcmp(bytes, "\0asm\1\0\0\0", HEADER_LEN) != 0)
		return "it is not a core module of version 1";
	in = (struct reader){ bytes + HEADER_LEN, bytes + module.len, false };
	if (!survey(&adapter, in))
		return "it is malformed";
	if (adapter.is_wasix)
		return "it uses WASIX, and not WASI alone";
	if (adapter.count == 0)
		return NULL;
	wasm_put(out, bytes, HEADER_LEN);
	while (in.at < in.end) {
		const uint8_t id = wasm_byte(&in);
		struct reader section = wasm_part(&in);

		if (id == EXPORTS && !adapter.has_globals)
			copy_section(&adapter, GLOBALS, &no_globals);
		copy_section(&adapter, id, &section);
		if (section.has_failed)
			return "it is malformed, or has an instruction that Callward does not know";
	}
	return out->has_failed ? "it grows too large with its guards" : NULL;
}
