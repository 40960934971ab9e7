/* Taking protocol text apart, whatever the embedder's locale. */
#ifndef CW_EGRESS_TEXT_H
#define CW_EGRESS_TEXT_H

#include <callward/module.h>

static inline struct cw_str text_from(struct cw_str text, size_t at)
{
	return cw_str_span(text.ptr + at, text.len - at);
}

/* Returns what stands before the first `mark`, or all, and leaves in *text what follows it. */
static inline struct cw_str text_cut(struct cw_str *text, char mark)
{
	const char *found = text->len ? memchr(text->ptr, mark, text->len) : NULL;
	struct cw_str before =
		cw_str_span(text->ptr, found ? (size_t)(found - text->ptr) : text->len);

	*text = text_from(*text, before.len + (found != NULL));
	return before;
}

static inline struct cw_str text_strip(struct cw_str text)
{
	while (text.len && (text.ptr[text.len - 1] == ' ' || text.ptr[text.len - 1] == '\t'))
		text.len--;
	while (text.len && (text.ptr[0] == ' ' || text.ptr[0] == '\t'))
		text = text_from(text, 1);
	return text;
}

/* Compares with `lower`, which has no capitals, in either case. */
static inline bool text_is(struct cw_str text, const char *lower)
{
	if (text.len != strlen(lower))
		return false;
	for (size_t i = 0; i < text.len; i++)
		if ((text.ptr[i] >= 'A' && text.ptr[i] <= 'Z' ? text.ptr[i] | 0x20 : text.ptr[i]) !=
		    lower[i])
			return false;
	return true;
}

static inline int text_hex(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

/* Whether it is a token, as the names of HTTP's methods and fields are. */
static inline bool text_is_token(struct cw_str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] <= ' ' || text.ptr[i] >= 0x7f ||
		    strchr("\"(),/:;<=>?@[\\]{}", text.ptr[i]))
			return false;
	return text.len > 0;
}

static inline bool text_has_control(struct cw_str text)
{
	for (size_t i = 0; i < text.len; i++)
		if (((unsigned char)text.ptr[i] < ' ' && text.ptr[i] != '\t') ||
		    text.ptr[i] == 0x7f)
			return true;
	return false;
}

/* A host and a port as a URL writes them. */
static inline struct cw_str text_authority(const struct cw_host *cw, struct cw_arena *arena,
					   struct cw_str host, int port)
{
	return cw->format(arena, strchr(host.ptr, ':') ? "[%s]:%d" : "%s:%d", host.ptr, port);
}

#endif
