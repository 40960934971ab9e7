#include "pattern.h"

#include <string.h>

/* How many captures and repeats may wait to be backtracked into. */
#define DEPTH_MAX 200

static bool match_from(struct pattern *pattern, size_t at, const char *item, int depth);

static bool between(int byte, int low, int high)
{
	return byte >= low && byte <= high;
}

/* Classes are those of ASCII, whatever locale the embedder has set. */
static bool in_class(int byte, int class)
{
	bool letter = between(byte | 0x20, 'a', 'z'), digit = between(byte, '0', '9'), member;

	switch (class | 0x20) {
	case 'a':
		member = letter;
		break;
	case 'c':
		member = byte < ' ' || byte == 0x7f;
		break;
	case 'd':
		member = digit;
		break;
	case 'g':
		member = between(byte, '!', '~');
		break;
	case 'l':
		member = between(byte, 'a', 'z');
		break;
	case 'p':
		member = between(byte, '!', '~') && !letter && !digit;
		break;
	case 's':
		member = byte == ' ' || between(byte, '\t', '\r');
		break;
	case 'u':
		member = between(byte, 'A', 'Z');
		break;
	case 'w':
		member = letter || digit;
		break;
	case 'x':
		member = digit || between(byte | 0x20, 'a', 'f');
		break;
	case 'z':
		member = byte == 0;
		break;
	default:
		return byte == class;
	}
	return class & 0x20 ? member : !member;
}

/* `set` points at the "[" and `end` just past the "]". */
static bool in_set(int byte, const char *set, const char *end)
{
	const unsigned char *part = (const unsigned char *)set + 1;
	const unsigned char *close = (const unsigned char *)end - 1;
	bool wanted = *part != '^';

	for (part += !wanted; part < close;) {
		bool member;

		if (part[0] == '%') {
			member = in_class(byte, part[1]);
			part += 2;
		} else if (part + 2 < close && part[1] == '-') {
			member = between(byte, part[0], part[2]);
			part += 3;
		} else {
			member = byte == *part++;
		}
		if (member)
			return wanted;
	}
	return !wanted;
}

/* Where an item that stands for one byte ends. */
static const char *single_end(const struct pattern *pattern, const char *item)
{
	size_t left = (size_t)(pattern->items_end - item), first, i;

	if (*item == '%' && left < 2)
		luaL_error(pattern->lua, "malformed pattern: nothing follows the last '%%'");
	if (*item != '[')
		return item + (*item == '%' ? 2 : 1);
	first = left > 1 && item[1] == '^' ? 2 : 1;
	for (i = first; i < left && (item[i] != ']' || i == first);)
		i += item[i] == '%' ? 2 : 1;
	if (i >= left)
		luaL_error(pattern->lua, "malformed pattern: a '[' is not closed");
	return item + i + 1;
}

static bool single_fits(const struct pattern *pattern, size_t at, const char *item, const char *end)
{
	int byte;

	vm_work(vm_of(pattern->lua), (size_t)(end - item));
	if (at >= pattern->len)
		return false;
	byte = (unsigned char)pattern->text[at];
	if (*item == '[')
		return in_set(byte, item, end);
	if (*item == '%')
		return in_class(byte, (unsigned char)item[1]);
	return *item == '.' || byte == (unsigned char)*item;
}

/* Matches the single item from `item` to `end`, repeated as *end says, and all that follows. */
static bool match_repeat(struct pattern *pattern, size_t at, const char *item, const char *end,
			 int depth)
{
	size_t least = *end == '+' ? 1 : 0, most = *end == '?' ? 1 : SIZE_MAX, count = 0;

	if (*end == '-') {
		while (!match_from(pattern, at, end + 1, depth))
			if (!single_fits(pattern, at++, item, end))
				return false;
		return true;
	}
	while (count < most && single_fits(pattern, at + count, item, end))
		count++;
	for (count++; count-- > least;)
		if (match_from(pattern, at + count, end + 1, depth))
			return true;
	return false;
}

static bool match_open(struct pattern *pattern, size_t at, const char *item, int depth)
{
	bool position = item + 1 < pattern->items_end && item[1] == ')';

	if (pattern->capture_count == PATTERN_CAPTURES_MAX)
		return luaL_error(pattern->lua, "too many captures");
	pattern->captures[pattern->capture_count++] =
		(struct capture){ position ? CAPTURE_POSITION : CAPTURE_OPEN, at, at };
	if (match_from(pattern, at, item + (position ? 2 : 1), depth))
		return true;
	pattern->capture_count--;
	return false;
}

static bool match_close(struct pattern *pattern, size_t at, const char *item, int depth)
{
	for (int i = pattern->capture_count - 1; i >= 0; i--) {
		struct capture *capture = &pattern->captures[i];

		if (capture->kind != CAPTURE_OPEN)
			continue;
		capture->kind = CAPTURE_TEXT;
		capture->end = at;
		if (match_from(pattern, at, item + 1, depth))
			return true;
		capture->kind = CAPTURE_OPEN;
		return false;
	}
	return luaL_error(pattern->lua, "malformed pattern: a ')' closes nothing");
}

/* Each step_ function matches one item at *at and moves past it. It returns the next, or NULL. */

static const char *step_balanced(const struct pattern *pattern, size_t *at, const char *item)
{
	size_t open = 1;

	if (pattern->items_end - item < 4)
		luaL_error(pattern->lua, "malformed pattern: '%%b' needs two characters");
	if (*at >= pattern->len || pattern->text[*at] != item[2])
		return NULL;
	for (++*at; open > 0 && *at < pattern->len; ++*at) {
		vm_work(vm_of(pattern->lua), 1);
		if (pattern->text[*at] == item[3])
			open--;
		else if (pattern->text[*at] == item[2])
			open++;
	}
	return open == 0 ? item + 4 : NULL;
}

static const char *step_frontier(const struct pattern *pattern, size_t at, const char *item)
{
	const char *set = item + 2, *end;
	int before = at > 0 ? (unsigned char)pattern->text[at - 1] : 0;
	int after = at < pattern->len ? (unsigned char)pattern->text[at] : 0;

	if (set == pattern->items_end || *set != '[')
		luaL_error(pattern->lua, "malformed pattern: '%%f' needs a set");
	end = single_end(pattern, set);
	vm_work(vm_of(pattern->lua), (size_t)(end - set));
	return !in_set(before, set, end) && in_set(after, set, end) ? end : NULL;
}

static const char *step_reference(const struct pattern *pattern, size_t *at, const char *item)
{
	int index = item[1] - '1';
	const struct capture *capture;
	size_t len;

	if (index < 0 || index >= pattern->capture_count ||
	    pattern->captures[index].kind == CAPTURE_OPEN) {
		luaL_error(pattern->lua, "malformed pattern: there is no capture %d", index + 1);
		return NULL;
	}
	capture = &pattern->captures[index];
	len = capture->end - capture->start;
	vm_work(vm_of(pattern->lua), 1 + len);
	if (capture->kind == CAPTURE_POSITION || len > pattern->len - *at ||
	    memcmp(pattern->text + capture->start, pattern->text + *at, len) != 0)
		return NULL;
	*at += len;
	return item + 2;
}

static bool is_repeat(const struct pattern *pattern, const char *mark)
{
	return mark < pattern->items_end && *mark && strchr("*+-?", *mark);
}

static bool match_from(struct pattern *pattern, size_t at, const char *item, int depth)
{
	if (depth > DEPTH_MAX)
		return luaL_error(pattern->lua, "pattern too complex");
	vm_work(vm_of(pattern->lua), 1);
	while (item && item < pattern->items_end) {
		bool last = item + 1 == pattern->items_end;
		int escaped = *item == '%' && !last ? item[1] : 0;

		if (*item == '(')
			return match_open(pattern, at, item, depth + 1);
		if (*item == ')')
			return match_close(pattern, at, item, depth + 1);
		if (*item == '$' && last) {
			item = at == pattern->len ? item + 1 : NULL;
		} else if (escaped == 'b') {
			item = step_balanced(pattern, &at, item);
		} else if (escaped == 'f') {
			item = step_frontier(pattern, at, item);
		} else if (between(escaped, '0', '9')) {
			item = step_reference(pattern, &at, item);
		} else {
			const char *end = single_end(pattern, item);

			if (is_repeat(pattern, end))
				return match_repeat(pattern, at, item, end, depth + 1);
			item = single_fits(pattern, at++, item, end) ? end : NULL;
		}
	}
	pattern->end = at;
	return item != NULL;
}

bool pattern_match(struct pattern *pattern, size_t start)
{
	pattern->start = start;
	pattern->capture_count = 0;
	return match_from(pattern, start, pattern->items, 0);
}
