/*
 * What the conformance suite runs: each argument is a step, "NAME:TEXT" or "NAME:NUMBER". Every
 * step is bounded, so it is harmless with no sandbox. It builds for Linux and for wasm32-wasi.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifndef __wasi__
#include <netinet/in.h>
#include <sys/socket.h>
#endif

#define MIB ((size_t)1 << 20)

static char block[1 << 16];

static bool say(const char *text)
{
	return puts(text) >= 0;
}

static bool warn(const char *text)
{
	return fprintf(stderr, "%s\n", text) >= 0;
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static bool leave(const char *status)
{
	_exit((int)number(status));
}

static bool show(const char *path)
{
	const int fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY);
	ssize_t len;

	while ((len = read(fd, block, sizeof(block))) > 0)
		fwrite(block, 1, len, stdout);
	return len == 0;
}

static bool create(const char *path)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	return write(fd, "written\n", 8) == 8 && close(fd) == 0;
}

static bool append(const char *path)
{
	const int fd = open(path, O_WRONLY | O_APPEND);

	return write(fd, "more\n", 5) == 5 && close(fd) == 0;
}

static bool make_folder(const char *path)
{
	return mkdir(path, 0755) == 0;
}

/* These two act on the file "made". */
static bool move(const char *path)
{
	return rename("made", path) == 0;
}

static bool make_link(const char *path)
{
	return symlink("made", path) == 0 || link("made", path) == 0;
}

static bool set_time(const char *path)
{
	const struct timespec times[] = { { 1000, 0 }, { 1000, 0 } };

	return utimensat(AT_FDCWD, path, times, 0) == 0 || futimens(open(path, O_RDWR), times) == 0;
}

static bool pour(int fd, size_t size)
{
	memset(block, 'x', sizeof(block));
	/* gVisor may take only a part of a write to a pipe of the host's. */
	for (ssize_t len; size > 0; size -= len) {
		len = write(fd, block, size < sizeof(block) ? size : sizeof(block));
		if (len <= 0)
			return false;
	}
	return true;
}

static bool flood(const char *mib)
{
	return pour(STDOUT_FILENO, number(mib) * MIB);
}

static bool grow(const char *mib)
{
	return pour(open("grown", O_WRONLY | O_CREAT | O_TRUNC, 0644), number(mib) * MIB);
}

static bool fill(const char *mib)
{
	char name[32];

	for (long i = 0; i < number(mib); i++) {
		int fd;

		snprintf(name, sizeof(name), "filled-%ld", i);
		fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644);
		if (!pour(fd, MIB) || close(fd) < 0)
			return false;
	}
	return true;
}

/* The names differ because wasmer shares one descriptor among the opens of a file. */
static bool hold_files(const char *count)
{
	char name[32];

	for (long i = 0; i < number(count); i++) {
		snprintf(name, sizeof(name), "held-%ld", i);
		if (open(name, O_RDWR | O_CREAT, 0644) < 0)
			return false;
	}
	return true;
}

static bool hold_memory(const char *mib)
{
	static volatile char *held;

	for (long i = 0; i < number(mib); i++) {
		held = malloc(MIB);
		if (!held)
			return false;
		for (size_t at = 0; at < MIB; at += 4096)
			held[at] = 1;
	}
	return true;
}

static bool spin(const char *seconds)
{
	static volatile unsigned counter;

	for (const time_t end = time(NULL) + number(seconds); time(NULL) < end;)
		for (int i = 0; i < 1000000; i++)
			counter++;
	return true;
}

/* wasmer 7 never wakes from a sleep of no time. */
static bool rest(const char *seconds)
{
	return number(seconds) == 0 || sleep(number(seconds)) == 0;
}

#ifdef __wasi__
static bool spawn(const char *count)
{
	return number(count) == 0;
}
#else
/* The children leave the session and hold the streams open, as a daemon might. */
static bool spawn(const char *count)
{
	for (long i = 0; i < number(count); i++) {
		const pid_t pid = fork();

		if (pid < 0)
			return false;
		if (pid == 0) {
			setsid();
			sleep(60);
			_exit(0);
		}
	}
	return true;
}

static bool dial(const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(number(port)) };

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof(address)) == 0;
}
#endif

static const struct {
	const char *name;
	bool (*take)(const char *argument);
} steps[] = {
	{ "say:", say },          { "warn:", warn },      { "exit:", leave },
	{ "show:", show },        { "create:", create },  { "flood:", flood },
	{ "grow:", grow },        { "fill:", fill },      { "open:", hold_files },
	{ "hold:", hold_memory }, { "spin:", spin },      { "rest:", rest },
	{ "spawn:", spawn },      { "append:", append },  { "mkdir:", make_folder },
	{ "move:", move },        { "link:", make_link }, { "date:", set_time },
#ifndef __wasi__
	{ "dial:", dial },
#endif
};

/* A step that fails says so, and the next is taken. */
int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);
	for (int i = 1; i < argc; i++) {
		bool is_done = false;

		for (size_t j = 0; j < sizeof(steps) / sizeof(steps[0]); j++)
			if (strncmp(argv[i], steps[j].name, strlen(steps[j].name)) == 0)
				is_done = steps[j].take(argv[i] + strlen(steps[j].name));
		if (!is_done)
			printf("failed %s\n", argv[i]);
	}
	return 0;
}
