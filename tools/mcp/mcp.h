/* The parts of `callward mcp`. All run on one thread, in the loop of loop.c, and none waits. */
#ifndef CW_TOOLS_MCP_H
#define CW_TOOLS_MCP_H

#include "server.h"

#define REQUESTS_MAX 4096
#define JOBS_MAX 64
#define SECRET_SIZE 32
#define TOKEN_SIZE 64

enum rpc_code {
	RPC_PARSE = -32700,
	RPC_BAD_REQUEST = -32600,
	RPC_NO_METHOD = -32601,
	RPC_BAD_PARAMS = -32602,
	RPC_INTERNAL = -32603,
	RPC_BAD_REVISION = -32022,
	RPC_REFUSED = 403, /* ours, for a method whose result has no isError */
};

enum stage {
	STAGE_NEW,
	STAGE_AWAITS_PINS,   /* until the server's tools have been compared with their pins */
	STAGE_AWAITS_ANSWER, /* a legacy client is asking its user */
	STAGE_AWAITS_RETRY,  /* a modern client is; the id has had its response */
	STAGE_AT_SERVER,
	STAGE_RUNNING, /* a built-in tool */
};

/* A request of the client's, until it is answered. It lives in the arena of its message. */
struct request {
	struct request *next;
	struct message message;
	struct cw_str key; /* its id, in one spelling */
	enum stage stage;
	struct cw_str revision;     /* empty in the legacy era */
	struct cw_str capabilities; /* of a modern request */

	struct cw_str tool, call; /* for a request that is judged */
	struct cw_verdict *verdict;
	struct cw_job *job;
	int64_t started_ms, started_cpu_ms;
	int64_t wall_ms, cpu_ms, output; /* its limits */

	char token[TOKEN_SIZE]; /* names the question put to the user */
	struct cw_str approval;
	bool cancelled;
};

/* What is known of the server's tools, if they are pinned. */
struct pin_check {
	const struct cw_value *pins; /* NULL if they are not */
	struct cw_value *sound;      /* name: whether every listing of it has matched its pin */
	bool current;                /* all were listed since the server last announced a change */
	char token[TOKEN_SIZE];      /* the id of our own tools/list, while one is under way */
	unsigned pages;
};

struct mcp {
	const struct cw_host *cw;
	struct cw_arena *arena;
	struct door door;
	const struct cw_value *policy; /* as cw_engine_describe gives it */
	struct wire in, out;
	struct server server; /* with no argv, we offer the built-in tools */
	struct pin_check check;

	struct request *requests; /* oldest first */
	size_t request_count, job_count;
	/*
	 * These start our own ids, so that no other is one. A server that knew the client's could
	 * put a question of its own under the id of ours, and have the user's yes approve a call.
	 */
	char client_secret[SECRET_SIZE], server_secret[SECRET_SIZE];
	uint64_t tokens;

	bool can_elicit;       /* as a legacy client's `initialize` said */
	struct wire handshake; /* to repeat to a server that is started again */
	bool initialized, input_ended;
	int64_t pinged_ms; /* since when the server owes a sign of life; 0 if it does not */
};

/* loop.c */
int loop_run(struct mcp *mcp);

/* request.c. Each function that answers a request also ends it, which frees it. */
struct request *request_new(struct mcp *mcp, const struct message *message);
struct request *request_find(struct mcp *mcp, struct cw_arena *arena, struct cw_str id);
bool request_is(const struct request *request, const char *method);
void request_end(struct mcp *mcp, struct request *request);
/* `members` are those of the result, without its braces. */
void request_answer(struct mcp *mcp, struct request *request, struct cw_str members);
void request_fail(struct mcp *mcp, struct request *request, enum rpc_code code, const char *text);
/* Tells the model why not: in an isError result where the method has one, else in an error. */
void request_refuse(struct mcp *mcp, struct request *request, const char *format, ...)
	CW_PRINTF(3, 4);
void send_result(struct mcp *mcp, const struct request *request, struct cw_str members);
void send_error(struct mcp *mcp, struct cw_arena *arena, struct cw_str id, enum rpc_code code,
		const char *text, const char *data);
void make_token(struct mcp *mcp, const char *secret, char token[TOKEN_SIZE]);
/* A line for the user, on standard error. */
void report(struct mcp *mcp, const char *format, ...) CW_PRINTF(2, 3);

/* client.c */
void client_take_line(struct mcp *mcp, struct cw_str line);

/* judge.c */
void judge_request(struct mcp *mcp, struct request *request);
/* Puts a request whose call has been read to the policy, and acts on the verdict. */
void judge_call(struct mcp *mcp, struct request *request);
const struct cw_value *judge_details(struct request *request, unsigned details);

/* ask.c */
void ask_user(struct mcp *mcp, struct request *request);
bool ask_can_elicit(struct cw_arena *arena, struct cw_str capabilities);
/* Each returns whether the message was for a question of ours, and has been dealt with. */
bool ask_take_answer(struct mcp *mcp, const struct message *message);
bool ask_take_retry(struct mcp *mcp, struct request *request);

/* proxy.c */
void proxy_forward(struct mcp *mcp, struct request *request);
void proxy_take_line(struct mcp *mcp, struct cw_str line);
/* Logs how a call ended, if it was authorized. `limit` may be NULL. */
int proxy_record(struct request *request, const char *outcome, const char *limit,
		 struct cw_error *err);
/* Ends the calls that are past a limit. Returns whether there are any to watch. */
bool proxy_hold_limits(struct mcp *mcp);
/* Answers all that the server now never will. */
void proxy_abandon(struct mcp *mcp, const char *why);

/* listing.c */
/* The line of a response to tools/list, without the tools that are hidden or withheld. */
struct cw_str listing_filter(struct mcp *mcp, const struct message *response);
/* Returns whether a call may go on to be judged. If not, it has been refused or held. */
bool listing_admits(struct mcp *mcp, struct request *request);
void listing_take_page(struct mcp *mcp, const struct message *response);

/* hide.c */
bool never_allowed(const struct cw_value *policy, struct cw_str tool);

/* built-in.c */
void built_in_serve(struct mcp *mcp, struct request *request);
/* Answers with the result in the request's verdict. */
void built_in_answer(struct mcp *mcp, struct request *request);

#endif
