/* Requests that are at the server: their limits, and the inspection of their responses. */
#include <inttypes.h>

#include "mcp.h"

#define PINS_WAIT_MS 60000
#define PING_WAIT_MS 3000

void proxy_forward(struct mcp *mcp, struct request *request)
{
	const struct cw_host *cw = mcp->cw;

	if (request->verdict) {
		const struct cw_value *limits = cw->value_find(
			judge_details(request, CW_DETAIL_GRANT), cw_str_of("grant.limits"));

		if (!limits) {
			request_refuse(mcp, request, "Callward cannot tell this call's limits.");
			return;
		}
		request->wall_ms = cw->value_int(cw->value_get(limits, "wall"));
		request->cpu_ms = cw->value_int(cw->value_get(limits, "cpu"));
		request->output = cw->value_int(cw->value_get(limits, "output"));
		request->started_ms = wire_now_ms();
		request->started_cpu_ms = cw_job_cpu_ms(mcp->server.job);
	}
	request->stage = STAGE_AT_SERVER;
	wire_add_line(&mcp->server.in, request->message.line);
}

int proxy_record(struct request *request, const char *outcome, const char *limit,
		 struct cw_error *err)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_arena *arena = request->message.arena;
	struct cw_str result;

	if (request->stage != STAGE_AT_SERVER || !request->verdict)
		return 0;
	result = cw->format(arena,
			    "{\"outcome\":\"%s\",\"limit\":%s,\"usage\":{\"wall_ms\":%" PRId64 "}}",
			    outcome, limit ? span_quote(arena, cw_str_of(limit)).ptr : "null",
			    wire_now_ms() - request->started_ms);
	return cw_verdict_record(request->verdict, result.ptr, result.len, err);
}

static void stop_at_limit(struct mcp *mcp, struct request *request, const char *limit,
			  struct cw_str amount)
{
	struct cw_error err;

	if (proxy_record(request, "stopped", limit, &err) < 0)
		report(mcp, "%s", err.message);
	request_refuse(
		mcp, request,
		"Callward stopped this call at the limit on %s, %s. Ask for less, or have the "
		"user raise it in the policy's `resource` entry.",
		limit, amount.ptr);
}

/* Copies `line` up to the end of `part`, with that part's strings as the inspectors leave them. */
static int inspect_part(struct cw_verdict *verdict, struct cw_arena *arena, struct cw_str part,
			const char **copied, struct wire *shown)
{
	const char *end = part.ptr + part.len;

	for (struct cw_str string; (string = span_first_string(part)).len > 0;) {
		struct cw_str text = span_text(arena, string), masked;

		part = cw_str_span(string.ptr + string.len, end - string.ptr - string.len);
		masked.ptr = cw_verdict_inspect(verdict, text.ptr, text.len, &masked.len);
		if (!masked.ptr)
			return -1;
		if (cw_str_equal(masked, text))
			continue;
		wire_add(shown, cw_str_span(*copied, string.ptr - *copied));
		wire_add(shown, span_quote(arena, masked));
		*copied = part.ptr;
	}
	return 0;
}

/* The response with its text masked; empty if it is withheld. */
static struct cw_str inspect(struct cw_verdict *verdict, const struct message *response)
{
	struct cw_str body = response->error.len > 0 ? response->error : response->result;
	struct cw_str line = response->line, passed = cw_str_of("");
	struct cw_arena *arena = response->arena;
	const char *copied = line.ptr;
	struct wire shown = { .fd = -1 };
	int rc = cw_str_starts(body, "{") ? 0 : inspect_part(verdict, arena, body, &copied, &shown);

	/* The client hands a requestState back unread, and a masked one would be of no use. */
	for (struct span_walk walk = { 0 };
	     rc == 0 && cw_str_starts(body, "{") && span_next(body, &walk);)
		if (!cw_str_is(walk.key, "\"requestState\""))
			rc = inspect_part(verdict, arena, walk.value, &copied, &shown);
	wire_add(&shown, cw_str_span(copied, line.ptr + line.len - copied));
	if (rc == 0 && !shown.broken && !cw_host_get()->arena_failed(arena))
		passed = cw_host_get()->copy(arena, cw_str_span(shown.bytes, shown.end));
	wire_clear(&shown);
	return passed;
}

static void pass_result(struct mcp *mcp, struct request *request, const struct message *response)
{
	bool failed = response->error.len > 0 ||
		      cw_str_is(span_get(response->arena, response->result, "isError"), "true");
	struct cw_error err;
	struct cw_str line;

	if ((int64_t)response->line.len > request->output) {
		stop_at_limit(mcp, request, "output",
			      mcp->cw->format_size(response->arena, request->output));
		return;
	}
	line = inspect(request->verdict, response);
	if (proxy_record(request,
			 line.len == 0 ? "withheld"
			 : failed      ? "error"
				       : "ok",
			 NULL, &err) < 0) {
		request_refuse(mcp, request, "The call ran, but its result was not recorded: %s",
			       err.message);
	} else if (line.len == 0) {
		request_refuse(mcp, request, "The call ran, but Callward withholds its result: %s",
			       cw_verdict_message(request->verdict));
	} else {
		wire_add_line(&mcp->out, line);
		request_end(mcp, request);
	}
}

/* A task's output comes apart from its call. What is no call is shown to every inspector. */
static struct cw_str inspect_task(struct mcp *mcp, const struct message *response)
{
	struct cw_verdict *verdict = cw_check(mcp->door.engine, mcp->door.caller, "{}", 2);
	struct cw_str line = inspect(verdict, response);

	cw_verdict_free(verdict);
	return line;
}

/* A response that fits no open request is late, or has an id that only a lax client would match. */
static void take_response(struct mcp *mcp, const struct message *response)
{
	struct request *request = request_find(mcp, response->arena, response->id);
	struct cw_str line = response->line;

	mcp->pinged_ms = 0;
	if (!request || request->stage != STAGE_AT_SERVER) {
		if (mcp->check.token[0] &&
		    cw_str_is(span_text(response->arena, response->id), mcp->check.token))
			listing_take_page(mcp, response);
		else if (response->error.len > 0 &&
			 (response->id.len == 0 || cw_str_is(response->id, "null")))
			report(mcp, "the server sent an error: %.*s", SPAN(response->error));
		return;
	}
	if (response->result.len > 0 && response->error.len > 0) {
		line.len = 0;
	} else if (request->verdict) {
		pass_result(mcp, request, response);
		return;
	} else if (request_is(request, "tools/list")) {
		line = listing_filter(mcp, response);
	} else if (cw_str_starts(request->message.method, "tasks/")) {
		line = inspect_task(mcp, response);
	}
	if (line.len == 0 || mcp->cw->arena_failed(response->arena)) {
		request_refuse(mcp, request, "Callward withholds the server's response.");
		return;
	}
	wire_add_line(&mcp->out, line);
	request_end(mcp, request);
}

/* If the line shows whose response it was, that request need not wait for its limit. */
static void drop_line(struct mcp *mcp, const struct message *message, const char *why)
{
	struct request *request = request_find(mcp, message->arena, message->id);
	struct cw_error err;

	report(mcp, "dropped a line from the server: %s", why);
	if (message->method.len > 0 || !request || request->stage != STAGE_AT_SERVER)
		return;
	if (proxy_record(request, "withheld", NULL, &err) < 0)
		report(mcp, "%s", err.message);
	request_refuse(mcp, request, "Callward withholds the server's response: %s", why);
}

void proxy_take_line(struct mcp *mcp, struct cw_str line)
{
	struct cw_arena *arena = mcp->cw->arena_new();
	struct message message;
	struct cw_error err;

	if (message_read(arena, line, &message, &err) < 0) {
		drop_line(mcp, &message, err.message);
	} else if (message.method.len == 0) {
		take_response(mcp, &message);
	} else {
		if (cw_str_is(message.method, "notifications/tools/list_changed"))
			mcp->check.current = false;
		wire_add_line(&mcp->out, line);
	}
	mcp->cw->arena_free(arena);
}

void proxy_abandon(struct mcp *mcp, const char *why)
{
	for (struct request *request = mcp->requests, *next; request; request = next) {
		struct cw_error err;

		next = request->next;
		if (request->stage != STAGE_AT_SERVER && request->stage != STAGE_AWAITS_PINS)
			continue;
		if (proxy_record(request, "abandoned", NULL, &err) < 0)
			report(mcp, "%s", err.message);
		if (request_is(request, "tools/call"))
			request_refuse(mcp, request, "No result: %s", why);
		else
			request_fail(mcp, request, RPC_INTERNAL, why);
	}
	mcp->check.current = false;
	mcp->check.token[0] = '\0';
	mcp->pinged_ms = 0;
}

/* Any response will do, such as the error of a modern server, which knows no ping. */
static void ping(struct mcp *mcp, struct cw_arena *arena)
{
	char token[TOKEN_SIZE];

	if (mcp->pinged_ms)
		return;
	make_token(mcp, mcp->server_secret, token);
	wire_request(&mcp->server.in, arena, token, "ping", "");
	mcp->pinged_ms = wire_now_ms();
}

/* A server that spins or hangs reads no cancellation, so only its end stops the call. */
static void restart(struct mcp *mcp, const char *limit)
{
	struct cw_error err;

	server_finish(&mcp->server, &err);
	proxy_abandon(mcp, "the server was restarted when another call passed a limit");
	report(mcp, "restarting the server, since a call passed its limit on %s", limit);
	if (server_start(&mcp->server, &err) < 0)
		report(mcp, "%s", err.message);
	wire_add(&mcp->server.in, cw_str_span(mcp->handshake.bytes, mcp->handshake.end));
}

bool proxy_hold_limits(struct mcp *mcp)
{
	int64_t now = wire_now_ms(), cpu = mcp->requests ? cw_job_cpu_ms(mcp->server.job) : -1;
	bool watching = false, spins = false;

	for (struct request *request = mcp->requests, *next; request; request = next) {
		struct cw_arena *arena = request->message.arena;
		bool limited = request->stage == STAGE_AT_SERVER && request->verdict;

		next = request->next;
		watching |= limited || request->stage == STAGE_AWAITS_PINS;
		if (request->stage == STAGE_AWAITS_PINS &&
		    now - request->started_ms > PINS_WAIT_MS) {
			mcp->check.token[0] = '\0';
			request_refuse(mcp, request, "The server does not list its pinned tools.");
		} else if (limited && cpu - request->started_cpu_ms > request->cpu_ms) {
			spins = true;
			stop_at_limit(mcp, request, "cpu",
				      mcp->cw->format_duration(arena, request->cpu_ms));
		} else if (limited && now - request->started_ms > request->wall_ms) {
			wire_cancel(&mcp->server.in, arena, request->message.id);
			ping(mcp, arena);
			stop_at_limit(mcp, request, "wall",
				      mcp->cw->format_duration(arena, request->wall_ms));
		}
	}
	if (mcp->input_ended)
		mcp->pinged_ms = 0;
	if (spins || (mcp->pinged_ms && now - mcp->pinged_ms > PING_WAIT_MS))
		restart(mcp, spins ? "cpu" : "wall");
	return watching || mcp->pinged_ms;
}
