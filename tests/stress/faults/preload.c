/*
 * Brings heap.c, and the core with its exact arena, into one of Callward's own programs. The
 * variable FAULT holds the program's name, a struct fault's `nth` and `lasts`, and a file of eight
 * bytes in which the allocations are counted, since the program may fork or end in any way.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults.h"

__attribute__((constructor)) static void arm(void)
{
	static struct fault fault = { .place = "heap" };
	const char *order = getenv("FAULT");
	const char *file = (const char *)getauxval(AT_EXECFN); /* NOLINT(*-int-to-ptr) */
	char program[WORD_MAX], path[256];
	void *count;
	int fd;

	if (!order)
		return;
	/* NOLINTNEXTLINE(cert-err34-c): the numbers are the test's own */
	if (sscanf(order, "%31s %ld %d %255s", program, &fault.nth, &fault.lasts, path) != 4)
		abort();
	if (strcmp(program, basename(file)) != 0)
		return;
	fd = open(path, O_RDWR | O_CLOEXEC);
	count = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (count == MAP_FAILED)
		abort();
	close(fd);
	heap_count_in(count);
	heap_arm(&fault);
}
