/* string.find, match, gmatch and gsub, as Lua's manual describes them, on our own matcher. */
#include <string.h>

#include "library.h"
#include "pattern.h"

/* No match has ended yet. */
#define NOWHERE SIZE_MAX

static void read_pattern(lua_State *lua, struct pattern *pattern, int text_index, int items_index)
{
	size_t len;

	pattern->lua = lua;
	pattern->text = luaL_checklstring(lua, text_index, &pattern->len);
	pattern->items = luaL_checklstring(lua, items_index, &len);
	pattern->items_end = pattern->items + len;
}

static bool take_anchor(struct pattern *pattern)
{
	bool anchored = *pattern->items == '^';

	pattern->items += anchored;
	return anchored;
}

/* The offset that the third argument names, which may lie past the end. */
static size_t read_start(lua_State *lua, size_t len)
{
	lua_Integer place = luaL_optinteger(lua, 3, 1);

	if (place > 0)
		return (lua_Unsigned)place - 1 > len ? len + 1 : (size_t)place - 1;
	return place == 0 || place < -(lua_Integer)len ? 0 : (size_t)((lua_Integer)len + place);
}

/* The byte that every match starts with, or -1. */
static int first_byte(const struct pattern *pattern)
{
	const char *item = pattern->items;

	if (item == pattern->items_end || strchr("()[%.$", item[0]))
		return -1;
	return item[1] && strchr("*-?", item[1]) ? -1 : (unsigned char)item[0];
}

/* Finds the first match from `at` on, other than one that ends where the last one did. */
static bool search(struct pattern *pattern, size_t at, bool anchored, size_t last_end)
{
	int first = anchored ? -1 : first_byte(pattern);

	for (; at <= pattern->len; at++) {
		if (first >= 0) {
			const char *next = memchr(pattern->text + at, first, pattern->len - at);

			if (!next)
				break;
			at = (size_t)(next - pattern->text);
		}
		if (pattern_match(pattern, at) && pattern->end != last_end)
			return true;
		if (anchored)
			break;
	}
	return false;
}

static void push_span(const struct pattern *pattern, size_t start, size_t end)
{
	lua_pushlstring(pattern->lua, pattern->text + start, end - start);
}

/* A pattern without captures has the whole match as its first. */
static void push_capture(const struct pattern *pattern, int index)
{
	const struct capture *capture = &pattern->captures[index];

	if (index == 0 && pattern->capture_count == 0)
		push_span(pattern, pattern->start, pattern->end);
	else if (index >= pattern->capture_count)
		luaL_error(pattern->lua, "the pattern has no capture %d", index + 1);
	else if (capture->kind == CAPTURE_OPEN)
		luaL_error(pattern->lua, "malformed pattern: a '(' is not closed");
	else if (capture->kind == CAPTURE_POSITION)
		lua_pushinteger(pattern->lua, (lua_Integer)capture->start + 1);
	else
		push_span(pattern, capture->start, capture->end);
}

static int push_captures(const struct pattern *pattern, int at_least)
{
	int count = pattern->capture_count > at_least ? pattern->capture_count : at_least;

	luaL_checkstack(pattern->lua, count, "too many captures");
	for (int i = 0; i < count; i++)
		push_capture(pattern, i);
	return count;
}

static bool is_plain(const struct pattern *pattern)
{
	for (const char *item = pattern->items; item < pattern->items_end; item++)
		if (*item && strchr("$%(*+-.?[^", *item))
			return false;
	return true;
}

static bool search_plain(struct pattern *pattern, size_t at)
{
	size_t len = (size_t)(pattern->items_end - pattern->items);
	const char *found = NULL;

	if (at <= pattern->len)
		found = memmem(pattern->text + at, pattern->len - at, pattern->items, len);
	if (!found)
		return false;
	pattern->start = (size_t)(found - pattern->text);
	pattern->end = pattern->start + len;
	pattern->capture_count = 0;
	return true;
}

static int push_nil(lua_State *lua)
{
	lua_pushnil(lua);
	return 1;
}

static int string_find(lua_State *lua)
{
	struct pattern pattern;
	size_t at;

	read_pattern(lua, &pattern, 1, 2);
	at = read_start(lua, pattern.len);
	if (lua_toboolean(lua, 4) || is_plain(&pattern)) {
		if (!search_plain(&pattern, at))
			return push_nil(lua);
	} else if (!search(&pattern, at, take_anchor(&pattern), NOWHERE)) {
		return push_nil(lua);
	}
	lua_pushinteger(lua, (lua_Integer)pattern.start + 1);
	lua_pushinteger(lua, (lua_Integer)pattern.end);
	return 2 + push_captures(&pattern, 0);
}

static int string_match(lua_State *lua)
{
	struct pattern pattern;

	read_pattern(lua, &pattern, 1, 2);
	if (!search(&pattern, read_start(lua, pattern.len), take_anchor(&pattern), NOWHERE))
		return push_nil(lua);
	return push_captures(&pattern, 1);
}

struct progress {
	size_t at;
	size_t last_end;
};

/* Its upvalues are the text, the pattern and the progress. */
static int next_match(lua_State *lua)
{
	struct progress *progress = lua_touserdata(lua, lua_upvalueindex(3));
	struct pattern pattern;

	read_pattern(lua, &pattern, lua_upvalueindex(1), lua_upvalueindex(2));
	if (!search(&pattern, progress->at, false, progress->last_end))
		return 0;
	progress->at = progress->last_end = pattern.end;
	return push_captures(&pattern, 1);
}

static int string_gmatch(lua_State *lua)
{
	struct progress *progress;
	struct pattern pattern;
	size_t at;

	read_pattern(lua, &pattern, 1, 2);
	at = read_start(lua, pattern.len);
	lua_settop(lua, 2);
	progress = lua_newuserdatauv(lua, sizeof(*progress), 0);
	*progress = (struct progress){ at, NOWHERE };
	lua_pushcclosure(lua, next_match, 3);
	return 1;
}

/* Adds gsub's third argument, a string, with its references filled in. */
static void add_template(const struct pattern *pattern, luaL_Buffer *out)
{
	size_t len;
	const char *template = lua_tolstring(pattern->lua, 3, &len);

	vm_work(vm_of(pattern->lua), len);
	for (size_t i = 0; i < len; i++) {
		if (template[i] != '%' || template[++i] == '%') {
			luaL_addchar(out, template[i]);
			continue;
		}
		if (template[i] == '0')
			push_span(pattern, pattern->start, pattern->end);
		else if (template[i] >= '1' && template[i] <= '9')
			push_capture(pattern, template[i] - '1');
		else
			luaL_error(pattern->lua, "in a replacement, '%%' needs a digit or '%%'");
		luaL_addvalue(out);
	}
}

/* Adds what gsub's third argument, a table or a function, gives for the match. */
static void add_lookup(const struct pattern *pattern, luaL_Buffer *out)
{
	lua_State *lua = pattern->lua;

	if (lua_istable(lua, 3)) {
		push_capture(pattern, 0);
		lua_gettable(lua, 3);
	} else {
		lua_pushvalue(lua, 3);
		lua_call(lua, push_captures(pattern, 1), 1);
	}
	if (!lua_toboolean(lua, -1)) {
		lua_pop(lua, 1);
		push_span(pattern, pattern->start, pattern->end);
	}
	if (!lua_isstring(lua, -1))
		luaL_error(lua, "a %s cannot be a replacement", luaL_typename(lua, -1));
	luaL_addvalue(out);
}

static int string_gsub(lua_State *lua)
{
	lua_Integer most = luaL_optinteger(lua, 4, LUA_MAXINTEGER), count = 0;
	bool is_template = lua_isstring(lua, 3), anchored;
	struct pattern pattern;
	luaL_Buffer out;
	size_t at = 0;

	read_pattern(lua, &pattern, 1, 2);
	luaL_argexpected(lua, is_template || lua_istable(lua, 3) || lua_isfunction(lua, 3), 3,
			 "string, table or function");
	anchored = take_anchor(&pattern);
	if (anchored && most > 1)
		most = 1;
	luaL_buffinit(lua, &out);
	for (; count < most && search(&pattern, at, anchored, count ? at : NOWHERE); count++) {
		luaL_addlstring(&out, pattern.text + at, pattern.start - at);
		if (is_template)
			add_template(&pattern, &out);
		else
			add_lookup(&pattern, &out);
		at = pattern.end;
	}
	luaL_addlstring(&out, pattern.text + at, pattern.len - at);
	luaL_pushresult(&out);
	lua_pushinteger(lua, count);
	return 2;
}

const luaL_Reg library_pattern_functions[] = {
	{ "find", string_find }, { "gmatch", string_gmatch },
	{ "gsub", string_gsub }, { "match", string_match },
	{ NULL, NULL },
};
