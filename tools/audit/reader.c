/* The lines of a log: first its rotated files, oldest first, then the file at its path. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/cli.h"
#include "log.h"

#define BUFFER_MIN ((size_t)256 * 1024)

/* The longest line is a record that lost only its last bytes and was then marked as torn. */
#define BUFFER_MAX (2 * LOG_LINE_MAX)

struct log_reader {
	const struct cw_host *cw;
	struct cw_arena *arena;
	const char *path;
	bool follow;

	/* The files to read: those rotated from `next_rotated` on, then `live_fd`. */
	struct cw_arena *list_arena;
	int64_t *rotated;
	int rotated_count;
	int next_rotated;
	int live_fd;
	struct stat live;

	/* The file being read. Its unread lines are buffer[start] to buffer[end]. */
	int fd;
	const char *file;
	int64_t line_number;
	off_t offset; /* of buffer[start]; -1 in a pipe */
	char *buffer;
	size_t size;
	size_t start;
	size_t end;

	int64_t last_seq; /* when following */
	const char *label;
	uint64_t done;
	uint64_t total;
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static const char *rotated_path(struct log_reader *reader, int index)
{
	return log_rotated_path(reader->cw, reader->list_arena, reader->path,
				reader->rotated[index]);
}

/* The live file is open by now, so if it is in the list, all from there on was rotated later. */
static int list_rotated(struct log_reader *reader, struct cw_error *err)
{
	struct stat status;
	int count;

	reader->cw->arena_free(reader->list_arena);
	reader->list_arena = reader->cw->arena_new();
	reader->next_rotated = reader->rotated_count = 0;
	count = log_rotated_list(reader->cw, reader->list_arena, reader->path, &reader->rotated,
				 err);
	for (int i = 0; i < count; i++) {
		if (stat(rotated_path(reader, i), &status) == 0) {
			if (is_same_file(&status, &reader->live))
				break;
			reader->total += status.st_size;
		}
		reader->rotated_count++;
		reader->next_rotated +=
			reader->last_seq > 0 && reader->rotated[i] <= reader->last_seq;
	}
	return count < 0 ? -1 : 0;
}

static int find_files(struct log_reader *reader, struct cw_error *err)
{
	bool is_input = strcmp(reader->path, "-") == 0;

	reader->live_fd = is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				   : open(reader->path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (reader->live_fd < 0 || fstat(reader->live_fd, &reader->live) < 0)
		return reader->cw->fail(err, NULL, "cannot open the audit log %s: %m",
					reader->path);
	if (is_input || !S_ISREG(reader->live.st_mode)) {
		if (reader->follow)
			return reader->cw->fail(err, NULL, "only a log's own file can be followed");
		return 0;
	}
	reader->total = reader->live.st_size;
	return list_rotated(reader, err);
}

const char *log_default_path(struct cw_arena *arena, struct cw_error *err)
{
	return cli_folder(arena, CW_FOLDER_STATE, "/" LOG_DEFAULT_NAME, err);
}

struct log_reader *log_open(const char *path, bool follow, struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_arena *arena = cw->arena_new();
	struct log_reader *reader = cw->alloc(arena, 1, sizeof(*reader));

	if (!reader || sodium_init() < 0) {
		cw->arena_free(arena);
		cw->fail(err, NULL, "out of memory");
		return NULL;
	}
	*reader = (struct log_reader){
		.cw = cw, .arena = arena, .follow = follow, .live_fd = -1, .fd = -1
	};
	reader->path = path ? cw->copy(arena, cw_str_of(path)).ptr : log_default_path(arena, err);
	if (!reader->path || find_files(reader, err) < 0) {
		log_close(reader);
		return NULL;
	}
	return reader;
}

void log_show_progress(struct log_reader *reader, const char *label)
{
	reader->label = label;
}

const char *log_path(const struct log_reader *reader)
{
	return reader->path;
}

static void close_file(struct log_reader *reader)
{
	if (reader->fd >= 0)
		close(reader->fd);
	reader->fd = -1;
}

void log_close(struct log_reader *reader)
{
	if (!reader)
		return;
	if (reader->label)
		cli_progress(reader->label, 1, 1);
	close_file(reader);
	if (reader->live_fd >= 0)
		close(reader->live_fd);
	free(reader->buffer);
	reader->cw->arena_free(reader->list_arena);
	reader->cw->arena_free(reader->arena);
}

/* Returns 1, or 0 if none is left. */
static int open_next_file(struct log_reader *reader, struct cw_error *err)
{
	while (reader->fd < 0 && reader->next_rotated < reader->rotated_count) {
		reader->file = rotated_path(reader, reader->next_rotated++);
		reader->fd = open(reader->file, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
		if (reader->fd < 0 && !(errno == ENOENT && reader->follow))
			return reader->cw->fail(err, NULL, "cannot open %s: %m", reader->file);
	}
	if (reader->fd < 0) {
		reader->file = reader->path;
		reader->fd = reader->live_fd;
		reader->live_fd = -1;
	}
	reader->line_number = 0;
	reader->start = reader->end = 0;
	reader->offset = reader->fd < 0 ? -1 : lseek(reader->fd, 0, SEEK_CUR);
	return reader->fd >= 0;
}

static int grow(struct log_reader *reader, struct cw_error *err)
{
	size_t size = reader->size ? 2 * reader->size : BUFFER_MIN;
	char *buffer = size > BUFFER_MAX ? NULL : realloc(reader->buffer, size);

	if (!buffer)
		return reader->cw->fail(err, NULL, "%s:%" PRId64 ": the line is too long to read",
					reader->file, reader->line_number + 1);
	reader->buffer = buffer;
	reader->size = size;
	return 0;
}

/*
 * Reads on until the buffer holds a whole line (1) or the file ends (0). In a file, the start of a
 * line is read anew each time: a writer that ran out of room may have taken it back.
 */
static int fill(struct log_reader *reader, struct cw_error *err)
{
	size_t had = reader->end - reader->start;

	if (had > 0)
		memmove(reader->buffer, reader->buffer + reader->start, had);
	reader->start = 0;
	for (reader->end = had;; had = reader->end) {
		size_t from = reader->offset < 0 ? had : 0;
		ssize_t got;

		if (had == reader->size && grow(reader, err) < 0)
			return -1;
		got = reader->offset < 0
			      ? read(reader->fd, reader->buffer + from, reader->size - from)
			      : pread(reader->fd, reader->buffer, reader->size, reader->offset);
		if (got < 0)
			return reader->cw->fail(err, NULL, "cannot read %s: %m", reader->file);
		reader->end = from + got;
		if (memchr(reader->buffer + from, '\n', got))
			return 1;
		if (reader->end <= had)
			return 0;
	}
}

/* Takes a whole line or, if `any`, whatever is left. */
static bool take_line(struct log_reader *reader, struct log_line *line, bool any)
{
	size_t len = reader->end - reader->start;
	const char *start = len > 0 ? reader->buffer + reader->start : NULL;
	const char *newline = start ? memchr(start, '\n', len) : NULL;
	struct log_envelope envelope;

	if (!start || (!newline && !any))
		return false;
	if (newline)
		len = newline + 1 - start;
	*line = (struct log_line){ cw_str_span(start, len), reader->file, ++reader->line_number };
	reader->start += len;
	reader->done += len;
	if (reader->offset >= 0)
		reader->offset += (off_t)len;
	if (reader->follow && log_envelope_read(line->bytes, &envelope))
		reader->last_seq = envelope.seq;
	return true;
}

/* A write may stop just short of its newline. Supply that, as the next writer will. */
static void end_whole_record(struct log_reader *reader)
{
	if (reader->end < reader->size &&
	    log_holds_record(cw_str_span(reader->buffer, reader->end)))
		reader->buffer[reader->end++] = '\n';
}

/* Whether the file being read may still grow. Ask before reading, or its last lines are lost. */
static bool is_growing(const struct log_reader *reader)
{
	struct stat now;

	return reader->follow && reader->file == reader->path &&
	       (stat(reader->path, &now) < 0 || is_same_file(&now, &reader->live));
}

int log_next(struct log_reader *reader, struct log_line *line, struct cw_error *err)
{
	for (;;) {
		bool may_grow;
		int rc;

		if (reader->fd < 0 && (rc = open_next_file(reader, err)) <= 0)
			return rc;
		if (take_line(reader, line, false))
			return 1;
		if (reader->label && reader->total > 0)
			cli_progress(reader->label, reader->done, reader->total);
		may_grow = is_growing(reader);
		rc = fill(reader, err);
		if (rc < 0 || (rc == 0 && may_grow))
			return rc;
		if (rc == 0)
			end_whole_record(reader);
		if (take_line(reader, line, true))
			return 1;
		close_file(reader);
		if (reader->follow && reader->file == reader->path && find_files(reader, err) < 0)
			return -1;
	}
}
