/* The namespaces, but for the contents of the mount namespace. */
#include "launcher.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>

/* Programs that take themselves for root try what only root may: tar, for one, then fails. */
uid_t inner_id(uid_t host_id)
{
	return host_id == 0 ? 1000 : host_id;
}

pid_t namespaces_fork(void)
{
	const unsigned long flags = CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD;

#if defined(__s390__)
	return (pid_t)syscall(SYS_clone, 0, flags, 0, 0, 0);
#else
	return (pid_t)syscall(SYS_clone, flags, 0, 0, 0, 0);
#endif
}

static void map_ids(const struct sandbox *sandbox)
{
	const int proc = sandbox->proc;

	if (write_text(proc, "self/setgroups", "deny") < 0 ||
	    write_text(proc, "self/uid_map", "%u %u 1", inner_id(sandbox->uid), sandbox->uid) < 0 ||
	    write_text(proc, "self/gid_map", "%u %u 1", inner_id(sandbox->gid), sandbox->gid) < 0)
		fail("cannot map the user into a namespace");
}

void network_make(void)
{
	struct ifreq device = { .ifr_name = "lo",
				.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };
	int fd;

	must(unshare(CLONE_NEWNET), "make a network namespace");
	fd = must(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
	must(ioctl(fd, SIOCSIFFLAGS, &device), "bring up the sandbox's loopback");
	close(fd);
}

void network_join(int socket)
{
	int network = must(ioctl(socket, SIOCGSKNS), "find the sandbox's network");

	must(setns(network, CLONE_NEWNET), "join the sandbox's network");
	close(network);
}

void namespaces_enter(struct sandbox *sandbox)
{
	map_ids(sandbox);
	must(unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS), "make namespaces");
	must(sethostname(CW_SYSTEM_USER, strlen(CW_SYSTEM_USER)), "name the sandbox");
	root_begin(sandbox);
	sandbox->holds |= CW_HOLD_NAMESPACES;
}
