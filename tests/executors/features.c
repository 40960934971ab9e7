/* For wasm32-wasi: operands that look like calls, and a call of WASI through a table. */
#include <stdio.h>
#include <string.h>

#ifdef __wasm__
#include <wasm_simd128.h>

#define CALL 0x10

__attribute__((import_module("wasi_snapshot_preview1"), import_name("path_create_directory"))) int
make_folder(int fd, const char *path, int len);

static int (*volatile by_pointer)(int, const char *, int) = make_folder;
static volatile double real = CALL;
static unsigned char bytes[64];

int main(int argc, char **argv)
{
	v128_t vector = wasm_u8x16_const(CALL, 0, CALL, 1, CALL, 2, CALL, 3, CALL, 4, CALL, 5, CALL,
					 6, CALL, 7);

	(void)argv;
	memset(bytes, CALL, (size_t)argc * 32);
	vector = wasm_v128_load8_lane(bytes + CALL, vector, 1);
	vector = wasm_i8x16_shuffle(vector, wasm_v128_load(bytes), CALL, 0, CALL, 1, CALL, 2, CALL,
				    3, CALL, 4, CALL, 5, CALL, 6, CALL, 7);
	wasm_v128_store(bytes + 32, vector);
	printf("%d %d %d %d\n", bytes[31 + argc], bytes[32 + argc], bytes[34 + argc], (int)real);
	return by_pointer(3, "by-pointer", 10);
}
#endif
