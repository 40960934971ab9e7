/* The client's open requests, and the answers that we make ourselves. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

#include "mcp.h"

/* 1 is not "1". Integers keep their digits, since two beyond 2^53 may be one double. */
static struct cw_str key_of(struct cw_arena *arena, struct cw_str id)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_str copy = cw->copy(arena, id);

	if (cw_str_starts(id, "\""))
		return span_quote(arena, span_text(arena, id));
	return strpbrk(copy.ptr, ".eE") ? cw->format(arena, "%.17g", strtod(copy.ptr, NULL)) : copy;
}

struct request *request_new(struct mcp *mcp, const struct message *message)
{
	struct cw_arena *arena = message->arena;
	struct request *request = mcp->cw->alloc(arena, 1, sizeof(*request)),
		       **last = &mcp->requests;
	struct cw_str meta = span_get(arena, message->params, "_meta");

	if (!request)
		return NULL;
	request->message = *message;
	request->key = key_of(arena, message->id);
	request->revision = span_text(arena, span_get(arena, meta, META "protocolVersion"));
	request->capabilities = span_get(arena, meta, META "clientCapabilities");
	request->started_ms = wire_now_ms();
	while (*last)
		last = &(*last)->next;
	*last = request;
	mcp->request_count++;
	return request;
}

struct request *request_find(struct mcp *mcp, struct cw_arena *arena, struct cw_str id)
{
	struct cw_str key = key_of(arena, id);
	struct request *request = mcp->requests;

	while (request && (request->stage == STAGE_AWAITS_RETRY || request->cancelled ||
			   !cw_str_equal(request->key, key)))
		request = request->next;
	return request;
}

bool request_is(const struct request *request, const char *method)
{
	return cw_str_is(request->message.method, method);
}

void request_end(struct mcp *mcp, struct request *request)
{
	struct request **link = &mcp->requests;

	while (*link != request)
		link = &(*link)->next;
	*link = request->next;
	mcp->request_count--;
	if (request->job) {
		cw_job_signal(request->job, SIGKILL);
		request->verdict = cw_job_finish(request->job);
		mcp->job_count--;
	}
	cw_verdict_free(request->verdict);
	mcp->cw->arena_free(request->message.arena);
}

void send_result(struct mcp *mcp, const struct request *request, struct cw_str members)
{
	wire_add(&mcp->out, mcp->cw->format(request->message.arena,
					    "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"result\":{%.*s}}\n",
					    SPAN(request->message.id), SPAN(members)));
}

void send_error(struct mcp *mcp, struct cw_arena *arena, struct cw_str id, enum rpc_code code,
		const char *text, const char *data)
{
	wire_add(&mcp->out,
		 mcp->cw->format(arena,
				 "{\"jsonrpc\":\"2.0\",\"id\":%.*s,\"error\":{\"code\":%d,"
				 "\"message\":%s%s%s}}\n",
				 SPAN(id), code, span_quote(arena, cw_str_of(text)).ptr,
				 data ? ",\"data\":" : "", data ? data : ""));
}

void request_answer(struct mcp *mcp, struct request *request, struct cw_str members)
{
	if (request->revision.len > 0)
		members =
			mcp->cw->format(request->message.arena, "\"resultType\":\"complete\"%s%.*s",
					members.len > 0 ? "," : "", SPAN(members));
	send_result(mcp, request, members);
	request_end(mcp, request);
}

void request_fail(struct mcp *mcp, struct request *request, enum rpc_code code, const char *text)
{
	send_error(mcp, request->message.arena, request->message.id, code, text, NULL);
	request_end(mcp, request);
}

/* For programs: the decision, with its reasons and approval, if the policy refused the call. */
static const char *refusal_data(struct request *request)
{
	const struct cw_host *cw = cw_host_get();
	struct cw_arena *arena = request->message.arena;
	static const char *const keys[] = { "decision", "reasons", "approval" };
	const struct cw_value *verdict;
	struct cw_value *data;

	if (!request->verdict || cw_verdict_decision(request->verdict) == CW_DECISION_ALLOW)
		return NULL;
	verdict = judge_details(request, 0);
	data = cw->new_map(arena);
	for (size_t i = 0; i < CLI_COUNT(keys); i++)
		if (cw->value_get(verdict, keys[i]))
			cw->map_put(arena, data, keys[i], cw->value_get(verdict, keys[i]));
	return cw->format(arena, "{\"callward/verdict\":%s}", cw->json_write(arena, data).ptr).ptr;
}

void request_refuse(struct mcp *mcp, struct request *request, const char *format, ...)
{
	struct cw_arena *arena = request->message.arena;
	const char *data = refusal_data(request);
	struct cw_str text = cw_str_of("out of memory");
	va_list args;
	char *made;

	va_start(args, format);
	if (vasprintf(&made, format, args) >= 0) {
		text = mcp->cw->copy(arena, cw_str_of(made));
		free(made);
	}
	va_end(args);
	if (!request_is(request, "tools/call")) {
		send_error(mcp, arena, request->message.id, RPC_REFUSED, text.ptr, data);
		request_end(mcp, request);
		return;
	}
	request_answer(mcp, request,
		       mcp->cw->format(arena,
				       "\"isError\":true,\"content\":[{\"type\":\"text\","
				       "\"text\":%s}]%s%s",
				       span_quote(arena, text).ptr, data ? ",\"_meta\":" : "",
				       data ? data : ""));
}

void make_token(struct mcp *mcp, const char *secret, char token[TOKEN_SIZE])
{
	snprintf(token, TOKEN_SIZE, "%s-%" PRIu64, secret, ++mcp->tokens);
}

void report(struct mcp *mcp, const char *format, ...)
{
	char text[1200], *line = NULL;
	size_t len = 0;
	va_list args;
	FILE *stream;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	stream = open_memstream(&line, &len);
	if (!stream)
		return;
	cli_print_lines(stream, "callward: ", text);
	if (fclose(stream) == 0)
		server_log(&mcp->server, cw_str_span(line, len));
	free(line);
}
