/*
 * PCRE2 with a bound on all the work done. PCRE2's own match limit starts afresh at each place in
 * the text and ignores the bytes that a repeat runs over, so it lets "\w+\d@" take quadratic time.
 */
#ifndef CW_MODULES_REGEX_H
#define CW_MODULES_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <callward/module.h>

/* One budget for any number of searches on one thread. It starts zeroed. */
struct matcher {
	pcre2_match_data *data;
	pcre2_match_context *context;
	uint64_t work;
	uint64_t bytes;
	size_t position;
};

enum regex_outcome {
	REGEX_GAVE_UP = 0, /* out of budget or memory: the text may or may not match */
	REGEX_NO_MATCH,
	REGEX_PARTIAL, /* only with PCRE2_PARTIAL_HARD */
	REGEX_MATCH,
};

struct regex_span {
	size_t from; /* where matching began, which is before `start` if the pattern has \K */
	size_t start;
	size_t end;
};

/* Free it with pcre2_code_free. `at` is for the message, and may be NULL. */
pcre2_code *regex_compile(const struct cw_host *cw, struct cw_str pattern, uint32_t options,
			  const struct cw_value *at, struct cw_error *err);

/* Raises the budget by what one pattern may spend on `len` bytes. */
static inline void matcher_allow(struct matcher *matcher, size_t len)
{
	matcher->bytes += len;
}

enum regex_outcome regex_find(struct matcher *matcher, const pcre2_code *code, struct cw_str text,
			      size_t offset, uint32_t options, struct regex_span *span);

void matcher_release(struct matcher *matcher);

#endif
