/* However a stream is cut into pieces, the same secrets are masked, and little is held back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "../../modules/secrets/scan.h"

#define TEXT_BYTES 4096
#define TEN "0a1B2c3D4e"
#define FORTY TEN TEN TEN TEN

static struct cw_arena *arena;

static struct scanner *scanner_for(const char *patterns)
{
	const struct cw_host *cw = cw_host_get();
	struct scanner *scanner = cw->alloc(arena, 1, sizeof(*scanner));
	struct cw_error err;
	const struct cw_value *map = cw->json_read(arena, cw_str_of(patterns), &err);

	assert_non_null(map);
	assert_int_equal(scanner_init(cw, arena, scanner, map, true, &err), 0);
	return scanner;
}

/* Shows one piece as the core would, adds what is let through to `out`, and returns its length. */
static size_t show(struct scanner *scanner, struct cw_str piece, bool last, FILE *out)
{
	struct scan scan = { .cw = cw_host_get(), .scanner = scanner, .more_follows = !last };
	size_t at = 0, hold;

	assert_int_equal(scan_text(&scan, piece), 0);
	for (size_t i = 0; i < scan.count; at = scan.found[i++].span.end)
		fprintf(out, "%.*s#", (int)(scan.found[i].span.start - at), piece.ptr + at);
	fprintf(out, "%.*s", (int)(scan.hold - at), piece.ptr + at);
	hold = scan.hold;
	scan_release(&scan);
	return hold;
}

static void expect_in_any_pieces(const char *patterns, const char *text, const char *masked)
{
	struct scanner *scanner = scanner_for(patterns);
	size_t len = strlen(text);

	for (size_t step = 1; step <= len; step++) {
		char shown[TEXT_BYTES] = "";
		FILE *out = fmemopen(shown, sizeof(shown), "w");
		size_t at = 0;

		for (size_t end = step; end <= len; end += step)
			at += show(scanner, cw_str_span(text + at, end - at), false, out);
		show(scanner, cw_str_span(text + at, len - at), true, out);
		fclose(out);
		assert_string_equal(shown, masked);
	}
	scanner_release(scanner);
}

static void test_built_in_shapes(void **state)
{
	char text[TEXT_BYTES];

	(void)state;
	snprintf(text, sizeof(text), "a %sp_%s\\n%s-%s \033[1m%sIA%016d aws_%s = %s.", "gh", FORTY,
		 "sk", FORTY, "AK", 0, "secret_access_key", FORTY);
	expect_in_any_pieces("{}", text, "a #\\n# \033[1m# aws_secret_access_key = #.");
	snprintf(text, sizeof(text), "a\n-----BEGIN %s-----\n%s\n%s\n-----END %s-----\nb",
		 "PRIVATE KEY", FORTY, FORTY, "PRIVATE KEY");
	expect_in_any_pieces("{}", text, "a\n#\nb");
}

static void test_patterns(void **state)
{
	(void)state;
	expect_in_any_pieces("{\"a\": \"key_[0-9]{4,}\"}", "key_123 key_123456 key_1234",
			     "key_123 # #");
	expect_in_any_pieces("{\"a\": \"pin=\\\\K[0-9]+\"}", "1 pin=234 5", "1 pin=# 5");
	expect_in_any_pieces("{\"a\": \"(?<=pin=)[0-9]+\"}", "1 pin=23 pin=4 567890",
			     "1 pin=# pin=# 567890");
	expect_in_any_pieces("{\"a\": \"abcd\", \"b\": \"cdef\"}", "abcdef abcde", "# #e");
}

static void test_only_a_possible_start_is_held(void **state)
{
	static const char *const pieces[][2] = {
		{ "a line\n", "" },     { "Password: ", "" }, { "working", "" },
		{ "3 tasks", "" },      { "a gh", "gh" },     { "a ghost", "" },
		{ "a key_1", "key_1" }, { "a key_1 b", "" },
	};
	struct scanner *scanner = scanner_for("{\"a\": \"\\\\bkey_[0-9]{4}\"}");

	(void)state;
	for (size_t i = 0; i < sizeof(pieces) / sizeof(*pieces); i++) {
		struct scan scan = { .cw = cw_host_get(),
				     .scanner = scanner,
				     .more_follows = true };

		assert_int_equal(scan_text(&scan, cw_str_of(pieces[i][0])), 0);
		assert_string_equal(pieces[i][0] + scan.hold, pieces[i][1]);
		scan_release(&scan);
	}
	scanner_release(scanner);
}

static void test_a_hold_is_bounded(void **state)
{
	struct scanner *scanner = scanner_for("{\"a\": \"x+y\"}");
	struct scan scan = { .cw = cw_host_get(), .scanner = scanner, .more_follows = true };
	static char text[SCAN_HOLD_MAX + 1];

	(void)state;
	memset(text, 'x', sizeof(text));
	assert_int_equal(scan_text(&scan, cw_str_span(text, SCAN_HOLD_MAX)), 0);
	assert_int_equal(scan.hold, 0);
	assert_int_equal(scan_text(&scan, cw_str_span(text, sizeof(text))), -1);
	scan_release(&scan);
	scanner_release(scanner);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_built_in_shapes),
		cmocka_unit_test(test_patterns),
		cmocka_unit_test(test_only_a_possible_start_is_held),
		cmocka_unit_test(test_a_hold_is_bounded),
	};
	int failures;

	arena = cw_host_get()->arena_new();
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	cw_host_get()->arena_free(arena);
	return failures;
}
