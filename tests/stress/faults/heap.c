/* The allocator of the whole process, libraries included: counts blocks, and fails on demand. */
#include <errno.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faults.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define REAL(name) "__interceptor_" name
#else
#define REAL(name) "__libc_" name
#endif

/* The dynamic linker allocates before the sanitizers are ready. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))
#define REPLACES EARLY __attribute__((visibility("default")))

#define POINTS_MAX 100000
#define FRAMES 10
#define OWN_FRAMES 2

void *real_malloc(size_t size) __asm__(REAL("malloc"));
void *real_calloc(size_t count, size_t size) __asm__(REAL("calloc"));
void *real_realloc(void *block, size_t size) __asm__(REAL("realloc"));
void *real_memalign(size_t alignment, size_t size) __asm__(REAL("memalign"));
void real_free(void *block) __asm__(REAL("free"));

static const struct fault *armed;
static atomic_long blocks, failed, own_count, *asked = &own_count;
static void *stacks[POINTS_MAX][FRAMES];
static long listed;

EARLY __attribute__((noinline)) static bool fails(void)
{
	const long nth = armed ? ++*asked : 0;

	if (nth == 0)
		return false;
	if (armed->nth == 0) {
		if (nth > POINTS_MAX)
			abort();
		backtrace(stacks[nth - 1], FRAMES);
		listed = nth;
		return false;
	}
	if (nth < armed->nth || (nth > armed->nth && !armed->lasts))
		return false;
	failed++;
	errno = ENOMEM;
	return true;
}

EARLY static void *counted(void *block)
{
	blocks += block != NULL;
	return block;
}

REPLACES void *malloc(size_t size)
{
	return fails() ? NULL : counted(real_malloc(size));
}

REPLACES void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : counted(real_calloc(nmemb, size));
}

REPLACES void *realloc(void *ptr, size_t size)
{
	if (!ptr)
		return fails() ? NULL : counted(real_malloc(size));
	blocks -= size == 0;
	return size > 0 && fails() ? NULL : real_realloc(ptr, size);
}

REPLACES void *aligned_alloc(size_t alignment, size_t size)
{
	return fails() ? NULL : counted(real_memalign(alignment, size));
}

REPLACES int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	*memptr = aligned_alloc(alignment, size);
	return *memptr ? 0 : ENOMEM;
}

REPLACES void free(void *ptr)
{
	blocks -= ptr != NULL;
	real_free(ptr);
}

void heap_count_in(atomic_long *count)
{
	asked = count;
}

void heap_arm(const struct fault *fault)
{
	if (strcmp(fault->place, "heap") == 0)
		armed = fault;
}

void heap_disarm(void)
{
	armed = NULL;
}

long heap_blocks(void)
{
	return blocks;
}

static void report_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[4096];

	while (fgets(line, sizeof(line), maps))
		printf("@mapping %s", line);
	fclose(maps);
}

void heap_report(void)
{
	if (failed > 0)
		printf("@failed %ld\n", (long)failed);
	for (long i = 0; i < listed; i++) {
		printf("@allocation");
		for (int j = OWN_FRAMES; j < FRAMES && stacks[i][j]; j++)
			printf(" %p", stacks[i][j]);
		putchar('\n');
	}
	if (listed > 0)
		report_mappings();
}
