/* The main thread: it starts the server, accepts connections, reloads and drains. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "serve.h"

#define TICK_MS 100
#define ACCEPTS_AT_ONCE 256
#define LAST_REPLIES_MS 2000

static void report_reload(const char *what, const struct cw_error *err)
{
	metrics_count_reload(!err);
	if (err)
		cli_fail("keeping the old %s: %s", what, err->message);
	else
		fprintf(stderr, "callward: reloaded the %s\n", what);
}

/* Each on its own, so that a slip in the policy cannot keep a revoked token alive. */
static void reload(struct server *server)
{
	struct cw_error err;
	struct roster *roster = roster_load(server->settings, &err);

	if (roster) {
		pthread_mutex_lock(&server->lock);
		roster = atomic_exchange(&server->roster, roster);
		pthread_mutex_unlock(&server->lock);
	}
	report_reload("tokens", roster ? NULL : &err);
	roster_drop(roster);
	report_reload("policy", cw_engine_reload(server->engine, &err) == 0 ? NULL : &err);
}

/* Returns 0 once nobody waits, 1 if more may, and -1 if there is no room for another. */
static int accept_some(struct server *server, int listener)
{
	for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
		struct sockaddr_storage address;
		socklen_t len = sizeof(address);
		int fd = accept4(listener, (struct sockaddr *)&address, &len,
				 SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0 && errno != ECONNABORTED)
			return errno == EAGAIN ? 0 : -1;
		/* This takes the socket, and closes it if there are too many. */
		if (fd >= 0)
			MHD_add_connection(server->daemon, fd, (struct sockaddr *)&address, len);
	}
	return 1;
}

/* Waits a tick at most for a signal or a connection. Returns whether a signal says to stop. */
static bool await_stop(struct server *server, int signals, int listener)
{
	struct pollfd ready[] = { { signals, POLLIN, 0 }, { listener, POLLIN, 0 } };
	struct signalfd_siginfo info;

	poll(ready, CLI_COUNT(ready), TICK_MS);
	/* Out of descriptors, the listener stays readable: rest, or this would spin. */
	if (ready[1].revents && accept_some(server, listener) < 0)
		poll(ready, 1, TICK_MS);
	if (!ready[0].revents || read(signals, &info, sizeof(info)) != sizeof(info))
		return false;
	if (info.ssi_signo == SIGHUP)
		reload(server);
	return info.ssi_signo != SIGHUP;
}

static void serve(struct server *server, int signals, int listener)
{
	int64_t swept = now_ns();

	while (!await_stop(server, signals, listener)) {
		if (now_ns() - swept < (int64_t)TICK_MS * NS_PER_MS)
			continue;
		clients_sweep(server);
		swept = now_ns();
	}
	atomic_store(&server->draining, true);
	/* A client in the backlog believes itself connected, and has sent its request. */
	for (int i = 0; i < SOMAXCONN / ACCEPTS_AT_ONCE && accept_some(server, listener) > 0; i++)
		continue;
}

/* Waits until no request is under way, `ms` have passed, or another signal says to stop. */
static void await_quiet(struct server *server, int signals, int64_t ms)
{
	int64_t end = now_ns() + ms * NS_PER_MS;

	while (!await_stop(server, signals, -1) && clients_sweep(server) > 0 && now_ns() < end)
		continue;
}

static void drain(struct server *server, int signals)
{
	fputs("callward: draining\n", stderr);
	await_quiet(server, signals, server->settings->drain_ms);
	eventfd_write(server->end_runs, 1);
	/* libmicrohttpd cannot stop while a connection is suspended, so no more runs may start. */
	for (long none = 0; !atomic_compare_exchange_strong(&server->runs, &none, -1); none = 0)
		poll(NULL, 0, TICK_MS / 10);
	if (clients_sweep(server) > 0)
		await_quiet(server, signals, LAST_REPLIES_MS);
}

/* The usual 1024 would be spent on connections, with none left for the log or a run. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int server_run(const struct settings *settings, struct cw_error *err)
{
	struct server server = { .settings = settings,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .end_runs = eventfd(0, EFD_CLOEXEC) };
	int signals = cli_signals(), listener = -1;
	char where[256];

	if (signals < 0 || server.end_runs < 0)
		return cw->fail(err, NULL, "cannot start: %s", strerror(errno));
	raise_descriptor_limit();
	server.engine = cw_engine_open(settings->policy, err);
	if (server.engine && settings->max_runs > 0)
		cw_engine_set_pool(server.engine, (unsigned)settings->pool);
	server.roster = server.engine ? roster_load(settings, err) : NULL;
	server.daemon = atomic_load(&server.roster) ? http_start(&server, err) : NULL;
	if (server.daemon)
		listener = listen_open(settings, where, sizeof(where), err);
	if (listener >= 0) {
		fprintf(stderr, "callward: listening on %s\n", where);
		serve(&server, signals, listener);
		listen_close(settings, listener);
		drain(&server, signals);
	}
	if (server.daemon)
		MHD_stop_daemon(server.daemon);
	roster_drop(server.roster);
	cw_engine_close(server.engine);
	close(server.end_runs);
	close(signals);
	return listener < 0 ? -1 : 0;
}
