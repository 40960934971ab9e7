/* What minisign's key and signature files share: lines, base64 and key ids. */
#ifndef CW_SIGN_MINISIGN_H
#define CW_SIGN_MINISIGN_H

#include <sodium.h>

#include "core/sign/sign.h"

#define CW_UNTRUSTED_PREFIX "untrusted comment: "
#define CW_KEY_ID_BYTES 8

/* Far above the largest key or signature file, which is under 10 KiB. */
#define CW_MINISIGN_FILE_MAX ((size_t)64 * 1024)

/* As it stands in a file. */
struct cw_public_key {
	unsigned char algorithm[2];
	unsigned char id[CW_KEY_ID_BYTES];
	unsigned char key[crypto_sign_PUBLICKEYBYTES];
};

/* As it stands in a secret key's file, once decrypted. */
struct cw_secret_key {
	unsigned char id[CW_KEY_ID_BYTES];
	unsigned char key[crypto_sign_SECRETKEYBYTES];
	unsigned char checksum[crypto_generichash_BYTES];
};

int cw_minisign_init(struct cw_error *err);

/* Takes the next line off `text`, and returns it without its LF or CRLF. */
struct cw_str cw_minisign_line(struct cw_str *text);

/* The line of base64 that follows the untrusted comment, or that stands alone. */
struct cw_str cw_minisign_payload(struct cw_str *text);

/* Whether `line` is the base64 of exactly `size` bytes. */
bool cw_minisign_decode(struct cw_str line, void *bytes, size_t size);

struct cw_str cw_minisign_encode(struct cw_arena *arena, const void *bytes, size_t size);
struct cw_str cw_minisign_id(struct cw_arena *arena, const unsigned char id[CW_KEY_ID_BYTES]);

int cw_public_key_read(struct cw_public_key *key, struct cw_str text, struct cw_error *err);

/* The caller wipes `key`. */
int cw_secret_key_read(struct cw_secret_key *key, struct cw_str text, struct cw_str password,
		       struct cw_error *err);

#endif
