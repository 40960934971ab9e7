/* The parts of the embedder that the fault sweep drives. embedder.c describes its use. */
#ifndef FAULTS_H
#define FAULTS_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* An attempt sends itself this as the faulted steps begin and end. The tracer swallows it. */
#define SIGNAL_BRACKET SIGUSR1

#define WORD_MAX 32

struct fault {
	/* "0" is the embedder and "0.2" the second task that it starts. "heap" is its allocator. */
	char place[WORD_MAX];
	char call[WORD_MAX]; /* a system call's name */
	long nth;            /* counts from 1; with 0 nothing fails, and the points are listed */
	int error;           /* with 0, a system call is skipped and seems to have worked */
	int lasts;           /* whether the later ones fail too */
};

/* Keeps the count of allocations elsewhere, such as in memory that forked children share. */
void heap_count_in(atomic_long *count);
void heap_arm(const struct fault *fault);
void heap_disarm(void);
void heap_report(void);
long heap_blocks(void);

/* In a new child: waits for the parent's trace_attempt(). */
void trace_me(void);

/* Follows the child and all that it starts, until none is left. */
void trace_attempt(pid_t child, const struct fault *fault);

#endif
