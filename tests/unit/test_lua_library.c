/* Our versions of Lua's library functions must give what Lua's own give, on seeded random input. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lualib.h>

#include "../../modules/lua/library.h"

/* Returns a line for each trial: its input, and its results or that it failed. */
static const char trials[] =
	"math.randomseed(7)\n"
	"local random, lines = math.random, {}\n"
	"local function pick(list) return list[random(#list)] end\n"
	"local function join(list, most)\n"
	"  local s = '' for _ = 1, random(0, most) do s = s .. pick(list) end return s\n"
	"end\n"
	"local function show(...)\n"
	"  local s = ''\n"
	"  for i = 1, select('#', ...) do\n"
	"    local v = select(i, ...)\n"
	"    s = s .. ' ' .. (type(v) == 'table' and 'table' or tostring(v))\n"
	"  end\n"
	"  return s\n"
	"end\n"
	"local function outcome(ok, ...) return ok and show(...) or ' failed' end\n"
	"local function try(f, ...) lines[#lines + 1] = show(...) .. outcome(pcall(f, ...)) end\n"
	"local function all(...)\n"
	"  local s = '' for a, b in string.gmatch(...) do s = s .. show(a, b) end return s\n"
	"end\n"
	"local bytes = { 'a', 'a', 'b', 'B', '1', ' ', '(', ')', '-', ']', '^', '%', '\\xe9' }\n"
	"local items = { 'a', 'b', '.', '*', '+', '-', '?', '(', ')', '()', '(a)', '(.-)', '^', "
	"'$',\n"
	"  '%a', '%D', '%l', '%u', '%p', '%s', '%W', '%x', '%g', '%c', '%(', '%%', '%1', '%2', "
	"'%',\n"
	"  '[ab]', '[^a]', '[a-c]', '[]a]', '[^]]', '[a-]', '[%d-]', '[', ']', '%b()', '%baa',\n"
	"  '%f[%w]', '%f[^a]', '%f' }\n"
	"local fills = { '', 'x', '%0', '<%1>', '%2', '%%', '%', 5, { a = 'A', b = false } }\n"
	"for _ = 1, 8000 do\n"
	"  local text, pattern, n = join(bytes, 8), join(items, 4), random(-10, 10)\n"
	"  try(string.find, text, pattern)\n"
	"  try(string.find, text, pattern, n, random(2) == 1)\n"
	"  try(string.match, text, pattern, n)\n"
	"  try(all, text, pattern, n)\n"
	"  try(string.gsub, text, pattern, pick(fills), random(-1, 12))\n"
	"  try(function(...) return string.gsub(text, pattern, show) end, text, pattern)\n"
	"end\n"
	"for _ = 1, 1000 do\n"
	"  local a, b, c = random(-1, 6), random(-1, 6), random(-1, 6)\n"
	"  for _, call in ipairs { { 'insert', a, 9 }, { 'insert', 9 }, { 'remove', a }, { "
	"'remove' },\n"
	"      { 'move', a, b, c }, { 'concat', ',', a, b }, { 'concat' }, { 'unpack', a, b },\n"
	"      { 'sort' } } do\n"
	"    local t = {} for i = 1, random(0, 4) do t[i] = random(9) end\n"
	"    try(table[call[1]], t, table.unpack(call, 2))\n"
	"    try(show, table.unpack(t, -1, 14))\n"
	"  end\n"
	"end\n"
	"return lines\n";

static void run_trials(lua_State *lua)
{
	if (luaL_dostring(lua, trials))
		fail_msg("%s", lua_tostring(lua, -1));
}

static int compare(lua_State *ours)
{
	lua_State *stock = vm_of(ours)->task;

	library_open(ours);
	run_trials(ours);
	assert_true(lua_rawlen(stock, -1) > 60000);
	assert_int_equal(lua_rawlen(ours, -1), lua_rawlen(stock, -1));
	for (lua_Integer i = 1; lua_rawgeti(stock, -1, i) != LUA_TNIL; i++) {
		lua_rawgeti(ours, -1, i);
		assert_string_equal(lua_tostring(ours, -1), lua_tostring(stock, -1));
		lua_pop(ours, 1);
		lua_pop(stock, 1);
	}
	return 0;
}

static void test_agrees_with_lua(void **state)
{
	struct vm *vm = vm_new("trials", (size_t)256 * 1024 * 1024);
	lua_State *stock = luaL_newstate();
	int64_t time_ns = (int64_t)60 * 1000000000;

	(void)state;
	luaL_openlibs(stock);
	run_trials(stock);
	assert_int_equal(vm_run(vm, compare, stock, &time_ns), VM_DONE);
	vm_free(vm);
	lua_close(stock);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_agrees_with_lua) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
