/*
 * callward serve: the HTTP decision point.
 *
 * The main thread accepts connections, takes signals and cuts off slow clients. libmicrohttpd's
 * threads read requests and decide; each connection stays with one of them. A run has a thread of
 * its own, while its connection is suspended.
 */
#ifndef CW_TOOLS_SERVE_H
#define CW_TOOLS_SERVE_H

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tools/common/door.h"

#define NS_PER_MS 1000000

extern const struct cw_host *cw;

/* From the command line. A text that was not given is NULL. */
struct settings {
	const char *policy, *workspace, *listen, *public_url;
	const char *token_file, *approver_file, *tls_cert, *tls_key;
	const char *socket_path; /* the PATH of unix:PATH */
	mode_t socket_mode;
	bool plain_http;
	int64_t max_body, max_connections, max_runs, pool, threads, timeout_ms, drain_ms;
};

struct server {
	const struct settings *settings;
	struct cw_engine *engine;
	struct MHD_Daemon *daemon;
	atomic_bool draining;
	atomic_long runs;
	int end_runs; /* an eventfd that becomes readable when every run must end */

	pthread_mutex_t lock; /* for `clients`, and for taking a reference to `roster` */
	struct client *clients;
	struct roster *_Atomic roster;
};

/* Whom a token, or a socket's peer, stands for. */
struct identity {
	const char *name;
	struct cw_caller *caller; /* NULL for an approver, who makes no calls */
};

/* Growing bytes. After a failure nothing more is added. */
struct bytes {
	char *ptr;
	size_t len, size;
	bool failed;
};

struct request {
	const struct route *route; /* NULL if none fits */
	const char *operand;       /* what stands for the {name} that ends the route's path */
	const struct identity *identity;
	struct cw_arena *arena; /* see client_arena */

	unsigned status; /* 0 until there is a reply */
	const char *content_type;
	const char *header, *header_value; /* one more header for the reply, or NULL */

	bool has_runner;
	pthread_t runner;
};

/* A connection, and the request that is on it. */
struct client {
	struct server *server;
	struct client *next, **link;
	struct MHD_Connection *connection;
	int fd;

	/* The main thread reads these two. */
	_Atomic int64_t deadline_ms; /* 0 while it is the client who waits */
	atomic_bool busy;

	struct roster *roster;       /* held, so that `identity` and `peer` outlive a reload */
	const struct identity *peer; /* once it has been looked up */
	struct bytes body, reply;    /* kept from one request to the next */
	struct request request;
	bool body_unread; /* it was refused at its head, and may still be sending */
};

enum access {
	ACCESS_AGENT,
	ACCESS_APPROVER,
	ACCESS_EITHER,
	ACCESS_OPEN,
};

/* The ways to ask for a decision, as the metrics tell them apart. */
enum api {
	API_NONE,
	API_CHECK,
	API_AUTHORIZE,
	API_RUN,
	API_AUTHZEN,
	API_OPA,
	API_COUNT
};

struct route {
	const char *method, *path;
	enum access access;
	enum api api;
	void (*answer)(struct client *client);
};

/* server.c: serves until a signal ends it. */
int server_run(const struct settings *settings, struct cw_error *err);

/* listen.c: returns the socket, and writes where clients find it. */
int listen_open(const struct settings *settings, char *where, size_t size, struct cw_error *err);
void listen_close(const struct settings *settings, int fd);

/* roster.c: the identities of one reading of the token files. It is counted, and shared. */
struct roster *roster_load(const struct settings *settings, struct cw_error *err);
struct roster *roster_hold(struct roster *roster);
void roster_drop(struct roster *roster);
const struct identity *roster_find_token(const struct roster *roster, struct cw_str token);
const struct identity *roster_find_peer(struct roster *roster, int fd);

/* clients.c */
int64_t now_ns(void);
void client_notify(void *user, struct MHD_Connection *connection, void **context,
		   enum MHD_ConnectionNotificationCode event);
void client_begin(struct client *client);
void client_end(struct client *client);
/* Gives the client the timeout for its next step. */
void client_await(struct client *client);
/* Memory that lasts as long as the request; most need none. */
struct cw_arena *client_arena(struct client *client);
const char *client_header(const struct client *client, const char *name);
struct cw_str client_body(const struct client *client);
/* Cuts off the clients that are past their deadlines. Returns the number of requests under way. */
size_t clients_sweep(struct server *server);

/* http.c */
struct MHD_Daemon *http_start(struct server *server, struct cw_error *err);

/* reply.c */
void bytes_add(struct bytes *bytes, struct cw_str more);
/* Starts a reply of JSON, in place of any other; reply_add continues it. */
void reply_json(struct client *client, unsigned status, const char *text);
void reply_add(struct client *client, const char *text);
void reply_value(struct client *client, unsigned status, const struct cw_value *value);
void reply_error(struct client *client, unsigned status, const char *code, const char *format, ...)
	CW_PRINTF(4, 5);
void reply_header(struct client *client, const char *name, const char *value);
void reply_verdict(struct client *client, struct cw_verdict *verdict);
enum MHD_Result reply_send(struct client *client);

/* routes.c */
extern const struct route routes[];
/* Sets the request's route, or replies that there is none. */
void route_find(struct client *client, const char *method, const char *path);
/* Checks or authorizes, as the route says, and counts the decision. */
struct cw_verdict *route_decide(struct client *client, struct cw_str call);

/* runs.c */
void run_start(struct client *client);
/* Waits for the thread of the request's run, if it had one, and frees its place. */
void run_collect(struct client *client);

/* authzen.c and opa.c */
void authzen_evaluation(struct client *client);
void authzen_evaluations(struct client *client);
void authzen_metadata(struct client *client);
void opa_allow(struct client *client);
void opa_verdict(struct client *client);
void opa_undefined(struct client *client);

/* metrics.c */
void metrics_count_decision(enum api api, enum cw_decision decision, int64_t took_ns);
void metrics_count_response(unsigned status);
void metrics_count_reload(bool worked);
void metrics_count_connections(int change);
void metrics_answer(struct client *client);

#endif
