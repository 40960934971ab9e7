/*
 * callward-oci has the keeper and the supervisor of callward-launcher (see launcher.h), so the same
 * code builds the root, holds the limits and ends everything. In the program's place there are:
 *
 *	the deputy   starts the runtime, passes signals in, and ends as the program does
 *	the runtime  makes the container from the bundle, and exits
 *	the init     process 1 of the container, which starts the program as the launcher would
 *
 * The init's standard input is a socket to the deputy: no other descriptor gets through every
 * runtime. Over it go PLAN, READY, GO, SIGNAL and DONE; the `holds` to try for come first, as
 * READY.
 */
#ifndef CW_OCI_CONTAINER_H
#define CW_OCI_CONTAINER_H

#include "../../executor/launcher/launcher.h"
#include "../order.h"

/* deputy.c: `report_socket` leads to the supervisor. */
_Noreturn void deputy(void);

/* runtime.c: returns the socket to the init, once the runtime has started it. */
int runtime_start(const struct oci_order *order, int root);
/* Fails, with what the runtime has said. */
_Noreturn void runtime_fail(const struct oci_order *order);

/* rootfs.c */
void rootfs_add(const struct sandbox *sandbox, const char *rootfs);

/* messages.c */
const struct oci_order *order_map(int fd);
/* Waits for a message. Fails if the peer has failed or gone. */
void hear(int socket, struct cw_wire_message *message, struct cw_wire_fds *fds);
/* Sends READY, with `fd` unless that is -1. */
void say_ready(int socket, unsigned holds, int fd);

#endif
