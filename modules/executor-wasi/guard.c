/*
 * The WebAssembly that stands between a program and wasmer's calls on paths.
 *
 * Wasmer opens a root that is in its memory, with the granted folders mounted in it. The C library
 * looks up relative paths there too, and what is made there vanishes. The guards send each path to
 * a granted folder, as wasmtime would, or fail. They are no boundary: the sandbox is.
 */
#include "wasm.h"

/* Wasmer's descriptors: two for its root, and between them the folder that --cwd names. */
enum {
	FD_FIRST = 3,
	FD_CWD = 4,
	FD_ROOT = 5
};

enum {
	ERRNO_NOENT = 44,
	ERRNO_NOTSUP = 58,
	ERRNO_NOTCAPABLE = 76
};
enum {
	OPEN_CREATE = 1,
	OPEN_FOLDER = 2,
	OPEN_TRUNCATE = 8,
	RIGHT_WRITE = 64
};

enum {
	ELSE = 0x05,
	END = 0x0b,
	RETURN = 0x0f,
	CALL = 0x10,
	DROP = 0x1a,
	GLOBAL_GET = 0x23,
	GLOBAL_SET = 0x24,
	SELECT = 0x1b,
	I32_CONST = 0x41,
	IS_ZERO = 0x45,
	EQUAL = 0x46,
	UNEQUAL = 0x47,
	BELOW = 0x49,
	ABOVE = 0x4b,
	ADD = 0x6a,
	SUBTRACT = 0x6b,
	AND = 0x71,
	OR = 0x72,
	I32 = 0x7f,
	LOW_HALF = 0xa7,
};

#define BLOCK 0x02, 0x40
#define LOOP 0x03, 0x40
#define IF 0x04, 0x40
#define LEAVE(depth) 0x0c, depth
#define LEAVE_IF(depth) 0x0d, depth
#define GET(local) 0x20, local
#define SET(local) 0x21, local
#define TEE(local) 0x22, local
#define LOAD 0x28, 0, 0
#define LOAD_BYTE_AT 0x2d, 0 /* the offset follows */
#define STORE 0x36, 0, 0
#define STORE_BYTE 0x3a, 0, 0
#define NUMBER(n) I32_CONST, ((n)&0x7f) | 0x80, (n) >> 7 /* up to 8191 */
#define NO_FOLDER I32_CONST, 0x7f                        /* -1 */
#define ALL_RIGHTS_BUT(n) 0x42, 0xff ^ (n), 0xff, 0xff, 0xff, 0x01

/*
 * Wasmer keeps a new link, or a time set by path, in its memory only, and sets a time by descriptor
 * in the wrong unit. Those calls fail.
 */
static const struct path_call path_calls[] = {
	{ "path_open", 9, 1, 2 },
	{ "path_create_directory", 3, 1, 1 },
	{ "path_filestat_get", 5, 1, 2 },
	{ "path_filestat_set_times", 7, 0, 0 },
	{ "path_readlink", 6, 1, 1 },
	{ "path_remove_directory", 3, 1, 1 },
	{ "path_rename", 6, 2, 1 },
	{ "path_unlink_file", 3, 1, 1 },
	{ "path_link", 7, 0, 0 },
	{ "path_symlink", 5, 0, 0 },
	{ "fd_filestat_set_times", 4, 0, 0 },
};

const struct path_call *wasm_path_call(struct cw_str name)
{
	for (size_t i = 0; i < sizeof(path_calls) / sizeof(path_calls[0]); i++)
		if (cw_str_is(name, path_calls[i].name))
			return &path_calls[i];
	return NULL;
}

/* The router's parameters and locals. */
enum {
	FD,
	PATH,
	LEN,
	AT,
	BYTE,
	DOTS,
	DEPTH
};

static void put_number(struct writer *out, size_t number)
{
	WASM_PUT(out, I32_CONST);
	wasm_put_number(out, (uint32_t)number);
}

static void put_call(struct writer *out, uint32_t function)
{
	WASM_PUT(out, CALL);
	wasm_put_number(out, function);
}

static void put_byte_differs(struct writer *out, size_t offset, uint8_t byte)
{
	WASM_PUT(out, GET(PATH), LOAD_BYTE_AT);
	wasm_put_number(out, (uint32_t)offset);
	WASM_PUT(out, NUMBER(byte), UNEQUAL);
}

/* If the path is within `folder`, picks the root and leaves the enclosing block. */
static void put_match(struct writer *out, struct cw_str folder)
{
	/* The C library has taken the first slash off. */
	const size_t len = folder.len - 1;

	put_number(out, len);
	WASM_PUT(out, SET(AT), BLOCK, GET(LEN), GET(AT), BELOW, LEAVE_IF(0));
	for (size_t i = 0; i < len; i++) {
		put_byte_differs(out, i, folder.ptr[i + 1]);
		WASM_PUT(out, LEAVE_IF(0));
	}
	WASM_PUT(out, GET(LEN), GET(AT), ABOVE, IF);
	put_byte_differs(out, len, '/');
	WASM_PUT(out, LEAVE_IF(1), END, NUMBER(FD_ROOT), SET(FD), LEAVE(1), END);
}

/* Fails if the path, from AT on, climbs out. DOTS is 1 for ".", 2 for "..", and more for a name. */
static void put_climb_check(struct writer *out)
{
	WASM_PUT(out, LOOP, NUMBER('/'), SET(BYTE));
	WASM_PUT(out, GET(AT), GET(LEN), BELOW, IF);
	WASM_PUT(out, GET(PATH), GET(AT), ADD, LOAD_BYTE_AT, 0, SET(BYTE), END);
	WASM_PUT(out, GET(BYTE), NUMBER('/'), EQUAL, IF);
	WASM_PUT(out, GET(DEPTH), GET(DOTS), NUMBER(2), ABOVE, ADD);
	WASM_PUT(out, GET(DOTS), NUMBER(2), EQUAL, SUBTRACT, TEE(DEPTH));
	WASM_PUT(out, NO_FOLDER, EQUAL, IF, NO_FOLDER, RETURN, END, NUMBER(0), SET(DOTS));
	WASM_PUT(out, ELSE, GET(DOTS), NUMBER(1), NUMBER(3), GET(BYTE), NUMBER('.'), EQUAL, SELECT);
	WASM_PUT(out, ADD, SET(DOTS), END);
	WASM_PUT(out, GET(AT), GET(LEN), BELOW, GET(AT), NUMBER(1), ADD, SET(AT), LEAVE_IF(0), END);
}

/*
 * Opens the call's folder by way of the root, borrowing the start of the program's memory for the
 * path. What was there waits on the stack.
 */
static void put_open_cwd(struct writer *out, struct cw_str cwd, const struct links *links)
{
	const size_t words = cwd.len / 4 + 2;

	for (size_t i = 0; i < words; i++) {
		put_number(out, 4 * i);
		put_number(out, 4 * i);
		WASM_PUT(out, LOAD);
	}
	for (size_t i = 1; i < cwd.len; i++) {
		put_number(out, 3 + i);
		WASM_PUT(out, NUMBER((uint8_t)cwd.ptr[i]), STORE_BYTE);
	}
	WASM_PUT(out, NO_FOLDER, NUMBER(FD_ROOT), NUMBER(0), NUMBER(4));
	put_number(out, cwd.len - 1);
	WASM_PUT(out, NUMBER(OPEN_FOLDER), ALL_RIGHTS_BUT(RIGHT_WRITE), ALL_RIGHTS_BUT(0));
	WASM_PUT(out, NUMBER(0), NUMBER(0));
	put_call(out, (uint32_t)links->path_open);
	WASM_PUT(out, SET(FD), NUMBER(0), LOAD, GET(FD), SELECT, GLOBAL_SET);
	wasm_put_number(out, links->cwd);
	for (size_t i = 0; i < words; i++)
		WASM_PUT(out, STORE);
}

/* Wasmer hangs on a link that is looked up in FD_CWD, so that is only the last resort. */
static void put_cwd(struct writer *out, struct cw_str cwd, const struct links *links)
{
	if (links->path_open < 0) {
		WASM_PUT(out, NUMBER(FD_CWD));
		return;
	}
	WASM_PUT(out, GLOBAL_GET);
	wasm_put_number(out, links->cwd);
	WASM_PUT(out, IS_ZERO, IF);
	put_open_cwd(out, cwd, links);
	WASM_PUT(out, END, GLOBAL_GET);
	wasm_put_number(out, links->cwd);
}

/* (fd, path, len): gives the descriptor in which to look the path up, or -1. */
void wasm_put_router(struct writer *out, const struct routes *routes, const struct links *links)
{
	WASM_PUT(out, 1, DEPTH - LEN, I32);
	WASM_PUT(out, GET(LEN), IF);
	put_byte_differs(out, 0, '/');
	WASM_PUT(out, IS_ZERO, IF, NO_FOLDER, RETURN, END, END);

	WASM_PUT(out, BLOCK, GET(FD), NUMBER(FD_FIRST), BELOW, LEAVE_IF(0));
	WASM_PUT(out, GET(FD), NUMBER(FD_ROOT), ABOVE, LEAVE_IF(0));
	for (size_t i = 0; i < routes->count; i++)
		put_match(out, routes->folders[i]);
	if (routes->cwd.len > 0)
		put_cwd(out, routes->cwd, links);
	else
		WASM_PUT(out, NO_FOLDER);
	WASM_PUT(out, SET(FD), NUMBER(0), SET(AT), END);
	put_climb_check(out);
	WASM_PUT(out, GET(FD), END);
}

static void put_original(struct writer *out, const struct guard *guard)
{
	for (uint8_t i = 0; i < guard->call->parameters; i++)
		WASM_PUT(out, GET(i));
	put_call(out, guard->import);
}

/*
 * Wasmer opens a file with all the rights that its folder hands down, whatever was asked. So if
 * an open for reading fails, it is tried again through a descriptor that hands down no writing.
 */
static void put_second_try(struct writer *out, const struct guard *guard, const struct links *links)
{
	enum {
		FLAGS = 4,
		RIGHTS = 5,
		OPENED = 8,
		ERROR
	};

	WASM_PUT(out, TEE(ERROR), IS_ZERO, GET(ERROR), NUMBER(ERRNO_NOENT), EQUAL, OR);
	WASM_PUT(out, GET(FLAGS), NUMBER(OPEN_CREATE | OPEN_TRUNCATE), AND, OR);
	WASM_PUT(out, GET(RIGHTS), LOW_HALF, NUMBER(RIGHT_WRITE), AND, OR);
	WASM_PUT(out, IF, GET(ERROR), RETURN, END);

	/* The place for the result is the only memory that is ours to write. */
	WASM_PUT(out, GET(OPENED), NUMBER('.'), STORE_BYTE);
	WASM_PUT(out, GET(FD), NUMBER(0), GET(OPENED), NUMBER(1), NUMBER(OPEN_FOLDER));
	WASM_PUT(out, ALL_RIGHTS_BUT(RIGHT_WRITE), ALL_RIGHTS_BUT(RIGHT_WRITE));
	WASM_PUT(out, NUMBER(0), GET(OPENED));
	put_call(out, guard->import);
	WASM_PUT(out, IF, GET(ERROR), RETURN, END, GET(OPENED), LOAD, SET(FD));
	put_original(out, guard);
	if (links->fd_close >= 0) {
		WASM_PUT(out, GET(FD));
		put_call(out, (uint32_t)links->fd_close);
		WASM_PUT(out, DROP);
	}
}

void wasm_put_guard(struct writer *out, const struct guard *guard, const struct links *links)
{
	const struct path_call *call = guard->call;

	WASM_PUT(out, 1, 1, I32);
	for (uint8_t i = 0; i < call->paths; i++) {
		const uint8_t fd = 3 * i, path = fd + call->path_at;

		WASM_PUT(out, GET(fd), GET(path), GET(path + 1));
		put_call(out, links->router);
		WASM_PUT(out, TEE(fd), NO_FOLDER, EQUAL, IF, NUMBER(ERRNO_NOTCAPABLE), RETURN, END);
	}
	if (call->paths > 0)
		put_original(out, guard);
	else
		WASM_PUT(out, NUMBER(ERRNO_NOTSUP));
	if (strcmp(call->name, "path_open") == 0)
		put_second_try(out, guard, links);
	WASM_PUT(out, END);
}
