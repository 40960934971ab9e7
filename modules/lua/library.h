/* The part of Lua's standard library that a script gets. */
#ifndef CW_LUA_LIBRARY_H
#define CW_LUA_LIBRARY_H

#include "vm.h"

void library_open(lua_State *lua);

/* find, match, gmatch and gsub, under the time budget. */
extern const luaL_Reg library_pattern_functions[];

#endif
