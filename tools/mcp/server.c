#include "server.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A log that nobody reads loses lines; it must not stop the calls. */
#define LOG_WAITING_MAX ((size_t)1024 * 1024)
#define NOT_FOUND 127

void server_log(struct server *server, struct cw_str bytes)
{
	if (wire_waiting(&server->log) < LOG_WAITING_MAX)
		wire_add(&server->log, bytes);
}

static int take_output(void *user, enum cw_stream stream, const char *bytes, size_t len)
{
	struct server *server = user;

	if (stream == CW_STDOUT)
		wire_add(&server->out, cw_str_span(bytes, len));
	else
		server_log(server, cw_str_span(bytes, len));
	return server->out.broken ? -1 : 0;
}

static void add_if_present(struct cw_arena *arena, struct cw_value *files, struct cw_str path)
{
	if (access(path.ptr, F_OK) == 0)
		cw_host_get()->list_add(arena, files, cw_host_get()->new_str(arena, path));
}

/* Adds a program or script and the packages that it loads. */
static void add_code(struct cw_arena *arena, struct cw_value *files, const char *path)
{
	const struct cw_host *cw = cw_host_get();
	const char *packages, *bin = strstr(path, "/bin/");
	char real[PATH_MAX];
	struct stat status;

	if (!realpath(path, real) || stat(real, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	add_if_present(arena, files, cw_str_of(real));
	if (bin &&
	    access(cw->format(arena, "%.*s/pyvenv.cfg", (int)(bin - path), path).ptr, F_OK) == 0)
		add_if_present(arena, files, cw->copy(arena, cw_str_span(path, bin - path)));
	packages = strstr(real, "/node_modules/");
	if (packages) {
		add_if_present(
			arena, files,
			cw->format(arena, "%.*s/node_modules", (int)(packages - real), real));
		return;
	}
	if (!cw->glob_match(cw_str_of("*.*[jt]s"), cw_str_of(basename(real)), 0))
		return;
	/* Node looks for both in each folder above a script; the nearest project is its own. */
	for (char *slash; (slash = strrchr(real, '/'));) {
		size_t before = cw->value_count(files);

		*slash = '\0';
		add_if_present(arena, files, cw->format(arena, "%s/node_modules", real));
		add_if_present(arena, files, cw->format(arena, "%s/package.json", real));
		if (cw->value_count(files) > before)
			break;
	}
}

/* The user's PATH, unlike the sandbox's, may lead to a program under the home folder. */
static const char *find_program(struct cw_arena *arena, const char *name)
{
	const char *folder = strchr(name, '/') ? NULL : getenv("PATH");

	while (folder && *folder) {
		size_t len = strcspn(folder, ":");
		const char *path =
			cw_host_get()->format(arena, "%.*s/%s", (int)len, folder, name).ptr;
		struct stat status;

		if (folder[0] == '/' && access(path, X_OK) == 0 && stat(path, &status) == 0 &&
		    S_ISREG(status.st_mode))
			return path;
		folder += len + (folder[len] == ':');
	}
	return name;
}

/* The server starts in the workspace, but its user names a script from the current folder. */
static const char *from_here(struct cw_arena *arena, const char *word)
{
	char here[PATH_MAX];
	struct stat status;

	if (word[0] == '/' || stat(word, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !getcwd(here, sizeof(here)))
		return word;
	return cw_host_get()->format(arena, "%s/%s", here, word).ptr;
}

/* Makes the call, and notes the program and its first operand, if that is a file, as its own. */
static int make_call(struct server *server, struct cw_arena *arena, const char *workspace,
		     struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();
	size_t count = 0;
	char **argv;

	while (server->argv[count])
		count++;
	argv = (char **)cw->alloc(arena, count + 1, sizeof(*argv));
	if (!argv)
		return cw->fail(err, NULL, "out of memory");
	memcpy((void *)argv, (const void *)server->argv, count * sizeof(*argv));
	argv[0] = (char *)find_program(arena, argv[0]);
	for (size_t i = 0; i < count; i++) {
		const char *word = argv[i];

		if (word[0] == '-' || (i == 0 && !strchr(word, '/')))
			continue;
		word = argv[i] = (char *)from_here(arena, word);
		add_code(arena, server->files,
			 word[0] == '/' ? word : cw->format(arena, "%s/%s", workspace, word).ptr);
		if (i > 0)
			break;
	}
	return door_call(arena, NULL, argv, &server->call, err);
}

int server_prepare(struct server *server, struct cw_arena *arena, const struct door *door,
		   struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();

	server->engine = door->engine;
	server->caller = door_caller(door->workspace, err);
	if (!server->caller ||
	    make_call(server, arena, door->workspace ? door->workspace : ".", err) < 0)
		return -1;
	if (cw_caller_set_agent(server->caller, door->agent) < 0 ||
	    cw_caller_set_session(server->caller, door->session) < 0)
		return cw->fail(err, NULL, "out of memory");
	for (size_t i = 0; i < cw->value_count(server->files); i++) {
		const char *path = cw->value_str(cw->value_at(server->files, i)).ptr;

		if (access(path, F_OK) < 0 || cw_caller_open_path(server->caller, path) < 0)
			return cw->fail(err, NULL, "cannot open %s to the server: %m", path);
	}
	cw_caller_set_output(server->caller, take_output, server);
	cw_caller_set_run_flags(server->caller, CW_RUN_SERVICE);
	return 0;
}

int server_start(struct server *server, struct cw_error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return cw_host_get()->fail(err, NULL, "cannot make the server's input: %m");
	wire_clear(&server->in);
	wire_clear(&server->out);
	server->in.fd = ends[1];
	cw_caller_set_input(server->caller, ends[0]);
	server->job =
		cw_job_start(server->engine, server->caller, server->call.ptr, server->call.len);
	close(ends[0]);
	if (cw_job_fd(server->job) >= 0)
		return 0;
	server_finish(server, err);
	return -1;
}

void server_close_input(struct server *server)
{
	if (server->in.fd >= 0)
		close(server->in.fd);
	wire_clear(&server->in);
	server->in = (struct wire){ .fd = -1, .broken = true };
}

int server_finish(struct server *server, struct cw_error *why)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_verdict *verdict;
	const char *cause;
	int status;

	server_close_input(server);
	cw_job_signal(server->job, SIGKILL);
	verdict = cw_job_finish(server->job);
	server->job = NULL;
	status = cw_verdict_status(verdict);
	cause = cw_verdict_message(verdict);
	if (cw_verdict_decision(verdict) != CW_DECISION_ALLOW)
		cw->fail(why, NULL, "the server cannot start: %s", cause);
	else if (*cause)
		cw->fail(why, NULL, "the server ended with status %d: %s", status, cause);
	else
		cw->fail(why, NULL, "the server ended with status %d%s", status,
			 status == 1 || status == 2 || status == NOT_FOUND
				 ? "; if it missed files of its own, give them with --server-files"
				 : "");
	cw_verdict_free(verdict);
	wire_flush(&server->log);
	return status;
}

void server_free(struct server *server)
{
	struct cw_error why;

	if (server->job)
		server_finish(server, &why);
	cw_caller_free(server->caller);
	wire_flush(&server->log);
	wire_clear(&server->log);
	wire_clear(&server->out);
}
