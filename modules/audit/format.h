/* The log's format, for its writer and its readers. docs/audit.md describes it. */
#ifndef CW_AUDIT_FORMAT_H
#define CW_AUDIT_FORMAT_H

#include <sodium.h>

#include <callward/module.h>

#define LOG_VERSION 1
#define LOG_DEFAULT_NAME "audit.jsonl"

/* Four times the largest call. */
#define LOG_LINE_MAX ((size_t)64 * 1024 * 1024)

/* The most that the envelope and the seal add to a record's body. */
#define LOG_OVERHEAD 320
#define LOG_EVENT_MAX 32

/* Ends the line of a record that was cut short. No record ends like this. */
#define LOG_TORN_MARK " <torn>\n"

/* The body of the record that follows torn lines: their length and their hash. */
#define LOG_RECOVERY_BODY "\"torn_bytes\":%zu,\"torn_hash\":\"%s\""

/* Rotated files are PATH.d/NUMBER.jsonl, by the number of their first record. */
#define LOG_FOLDER_SUFFIX ".d"

#define LOG_KEY_FILE_MAX ((size_t)64 * 1024)

/* BLAKE2b-256 in lower-case hex. */
struct log_hash {
	char hex[2 * crypto_generichash_BYTES + 1];
};

/* RFC 3339, in UTC, with milliseconds. Such texts sort as their times do. */
struct log_time {
	char text[sizeof("2026-01-31T23:59:59.999Z")];
};

/* Where a chain stands: the number and the hash of its last record. */
struct log_head {
	int64_t seq;
	struct log_hash hash;
};

struct log_envelope {
	int64_t seq;
	struct log_time time;
	char event[LOG_EVENT_MAX + 1];
	struct log_hash prev;
	struct cw_str body; /* what follows these, to the end of the line */
};

/* A chain with no records. */
struct log_head log_head_empty(void);

int64_t log_now_ms(void);
struct log_time log_time_of(int64_t ms);

struct log_hash log_hash_of(struct cw_str bytes);
struct log_hash log_hash_finish(crypto_generichash_state *state);

/*
 * Makes the line that follows `head`, and moves `head` on to it. `body` is the members of a JSON
 * object without its braces, and `line` has room for LOG_OVERHEAD bytes more. Returns the length.
 */
size_t log_line_make(char *line, struct log_head *head, const struct log_time *time,
		     const char *event, struct cw_str body);

/* The format that a line says it has, if that is a later one than ours; else 0. */
int log_later_version(struct cw_str line);

/* From here on a line includes its newline. */
bool log_envelope_read(struct cw_str line, struct log_envelope *envelope);

/* Whether the line's own seal is good. Gives the hash of the whole line either way. */
bool log_line_check(struct cw_str line, struct log_hash *hash);

/* Whether `text` starts with a record that runs to its closing brace, as no torn write does. */
bool log_holds_record(struct cw_str text);

/* Whether a writer marked the line as torn, and it can have been. */
bool log_line_is_torn(struct cw_str line);

/* The text that a checkpoint's signature signs. */
struct cw_str log_statement(const struct cw_host *cw, struct cw_arena *arena,
			    const struct log_head *head, const struct log_time *time);

/* Signs that text. */
int log_statement_sign(const struct cw_host *cw, struct cw_arena *arena, struct cw_str secret_key,
		       struct cw_str password, const struct log_head *head,
		       const struct log_time *time, struct cw_str *signature, struct cw_error *err);

/* The first numbers of the rotated files of the log at `path`, in order. Returns how many. */
int log_rotated_list(const struct cw_host *cw, struct cw_arena *arena, const char *path,
		     int64_t **firsts, struct cw_error *err);

const char *log_rotated_path(const struct cw_host *cw, struct cw_arena *arena, const char *path,
			     int64_t first);

#endif
