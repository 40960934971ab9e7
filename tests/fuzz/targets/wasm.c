/* A WebAssembly module, for the WASI executor to adapt. The input is what follows its header. */
#include <stdlib.h>

#include "modules/executor-wasi/wasm.h"
#include "tests/fuzz/fuzz.h"

#define HEADER "\0asm\1\0\0\0"
#define HEADER_LEN (sizeof(HEADER) - 1)

/* A number of one byte may become five, and the guards are added once. */
#define GROWTH_MAX 5
#define GUARDS_LEN_MAX 16384

void fuzz_start(void)
{
}

/* The sections that adapting has no business with, each after its id. */
static struct cw_str other_sections(struct cw_arena *arena, const void *module, size_t len)
{
	struct reader in = { (const uint8_t *)module + HEADER_LEN, (const uint8_t *)module + len };
	struct cw_buf kept = { .arena = arena };

	while (in.at < in.end) {
		uint8_t id = wasm_byte(&in);
		struct reader section = wasm_part(&in);

		CHECK(!in.has_failed);
		if (id == 1 || id == 3 || id == 6 || id == 9 || id == 10)
			continue;
		cw_buf_char(&kept, (char)id);
		cw_buf_add(&kept, cw_str_span((const char *)section.at, section.end - section.at));
	}
	return cw_buf_str(&kept);
}

void fuzz_one(struct cw_arena *arena, struct cw_str input)
{
	const struct cw_str folders[] = { cw_str_of("/w"), cw_str_of("/tmp") };
	const struct routes routes = { folders, CW_COUNT(folders), cw_str_of("/w/sub") };
	struct cw_buf module = { .arena = arena };
	struct writer out = { 0 };
	const char *fault;

	cw_buf_add(&module, cw_str_span(HEADER, HEADER_LEN));
	cw_buf_add(&module, input);
	fault = wasm_adapt(fuzz_exact(arena, cw_buf_str(&module)), &routes, &out);
	CHECK(out.len <= GROWTH_MAX * module.len + GUARDS_LEN_MAX);
	if (!fault && out.len > 0)
		CHECK(cw_str_equal(other_sections(arena, module.ptr, module.len),
				   other_sections(arena, out.bytes, out.len)));
	free(out.bytes);
}
