/* Taking an input apart, and comparing what comes of it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

unsigned fuzz_byte(struct cw_str *input)
{
	if (input->len == 0)
		return 0;
	input->len--;
	return (unsigned char)*input->ptr++;
}

struct cw_str fuzz_cut(struct cw_arena *arena, struct cw_str *input, char mark)
{
	const char *found = input->len ? memchr(input->ptr, mark, input->len) : NULL;
	struct cw_str part =
		cw_str_span(input->ptr, found ? (size_t)(found - input->ptr) : input->len);

	*input = cw_str_span(input->ptr + part.len, input->len - part.len);
	fuzz_byte(input);
	return cw_arena_copy(arena, part);
}

struct cw_str fuzz_exact(struct cw_arena *arena, struct cw_str text)
{
	char *copy = cw_arena_alloc(arena, text.len, 1);

	return cw_str_span(text.len ? memcpy(copy, text.ptr, text.len) : copy, text.len);
}

void fuzz_write(const char *name, struct cw_str text)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	/* Cutting a file to nothing first makes some filesystems write it out at once. */
	CHECK(fd >= 0 && write(fd, text.ptr, text.len) == (ssize_t)text.len);
	CHECK(ftruncate(fd, (off_t)text.len) == 0 && close(fd) == 0);
}

int fuzz_file(struct cw_str text)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	CHECK(fd >= 0 && pwrite(fd, text.ptr, text.len, 0) == (ssize_t)text.len);
	return fd;
}

static bool is_number(const struct cw_value *value)
{
	return cw_value_type(value) == CW_TYPE_INT || cw_value_type(value) == CW_TYPE_REAL;
}

static bool same(const struct cw_value *a, const struct cw_value *b, bool loosely)
{
	if (loosely && is_number(a) && is_number(b) && cw_value_type(a) != cw_value_type(b))
		return cw_value_number(a) == cw_value_number(b);
	if (cw_value_type(a) != cw_value_type(b) || cw_value_count(a) != cw_value_count(b))
		return false;
	switch (cw_value_type(a)) {
	case CW_TYPE_BOOL:
		return cw_value_bool(a) == cw_value_bool(b);
	case CW_TYPE_INT:
		return cw_value_int(a) == cw_value_int(b);
	case CW_TYPE_REAL:
		return cw_value_number(a) == cw_value_number(b);
	case CW_TYPE_STRING:
		return cw_str_equal(cw_value_str(a), cw_value_str(b));
	default:
		break;
	}
	for (size_t i = 0; i < cw_value_count(a); i++)
		if (!cw_str_equal(cw_value_key(a, i), cw_value_key(b, i)) ||
		    !same(cw_value_at(a, i), cw_value_at(b, i), loosely))
			return false;
	return true;
}

bool fuzz_same(const struct cw_value *a, const struct cw_value *b)
{
	return same(a, b, false);
}

bool fuzz_alike(const struct cw_value *a, const struct cw_value *b)
{
	return same(a, b, true);
}
