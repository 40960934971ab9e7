/* What the supervisor, the deputy and the init say to each other. */
#include "container.h"

#include <sys/mman.h>

const struct oci_order *order_map(int fd)
{
	struct stat status;
	const char *bytes;

	must(fstat(fd, &status), "read the order");
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED || status.st_size <= (off_t)sizeof(struct oci_order) ||
	    bytes[status.st_size - 1] != '\0')
		fail("cannot read the order");
	return (const void *)bytes;
}

void hear(int socket, struct cw_wire_message *message, struct cw_wire_fds *fds)
{
	const int heard = cw_wire_receive(socket, message, fds);

	errno = 0;
	if (heard <= 0)
		fail("a process ended before the container was ready; is `memory` too small?");
	if (message->kind == CW_WIRE_FAILED)
		fail("%s", message->text);
}

void say_ready(int socket, unsigned holds, int fd)
{
	struct cw_wire_message message = { .kind = CW_WIRE_READY, .holds = holds };
	struct cw_wire_fds fds = { { fd }, fd >= 0 };

	must(cw_wire_send(socket, &message, &fds), "say that a step is done");
	cw_wire_close(&fds);
}
