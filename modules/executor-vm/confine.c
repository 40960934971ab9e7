/*
 * Runs a VMM confined, and ends it when its own standard input closes.
 *
 *	callward-vm-confine CPU-SECONDS FOLDER [PATH...] -- PROGRAM [ARGUMENT...]
 *
 * The VMM gets namespaces of its own, no capabilities, and a read-only root with the system's
 * folders and each PATH. FOLDER, unless it is "", is where it starts and all that it can write.
 * With "jailer" as FOLDER the program builds the root itself, and gets the other namespaces.
 * The native launcher cannot do this job: no sandbox of its making has /dev/kvm.
 */
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../executor/system.h"
#include "must.h"

#define OLD "/.host"

/* Not 0, so that executing a program takes all capabilities away. */
#define INNER_ID "65534 "

static void enter_namespaces(bool is_jailer)
{
	const int common = CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;
	const uid_t user = geteuid();
	const gid_t group = getegid();
	int fd;

	must(unshare(common | (is_jailer ? 0 : CLONE_NEWUSER | CLONE_NEWNS)),
	     "make namespaces for the VMM (see `callward doctor`)");
	if (is_jailer)
		return;
	fd = must(open("/proc/self/setgroups", O_WRONLY), "open setgroups");
	must(dprintf(fd, "deny"), "give up setgroups");
	close(fd);
	must_write("/proc/self/uid_map", INNER_ID, user, " 1");
	must_write("/proc/self/gid_map", INNER_ID, group, " 1");
}

static void show(const char *path, bool is_writable)
{
	struct mount_attr attr = { .attr_set = MOUNT_ATTR_NOSUID |
					       (is_writable ? 0 : MOUNT_ATTR_RDONLY) };
	char source[PATH_MAX];
	struct stat st;

	snprintf(source, sizeof(source), "." OLD "%s", path);
	if (stat(source, &st) < 0)
		return;
	must_make_parents(path);
	if (access(path, F_OK) < 0)
		must(S_ISDIR(st.st_mode) ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0),
		     path);
	must(mount(source, path, NULL, MS_BIND | MS_REC, NULL), path);
	must(mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &attr, sizeof(attr)), path);
}

static void make_root(const char *folder, char **paths)
{
	static struct cw_system system;

	cw_system_list(&system);
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "make the mounts private");
	must(mount("vmm", "/tmp", "tmpfs", MS_NOSUID, "mode=755"), "mount the VMM's root");
	must(mkdir("/tmp" OLD, 0700), "make the VMM's root");
	must(syscall(SYS_pivot_root, "/tmp", "/tmp" OLD), "enter the VMM's root");
	must(chdir("/"), "enter the VMM's root");
	for (const char *const *path = system.paths; *path; path++)
		show(*path, false);
	show("/dev/null", false);
	show("/dev/urandom", false);
	for (; *paths; paths++)
		show(*paths, false);
	if (*folder)
		show(folder, true);
	must(umount2(OLD, MNT_DETACH), "leave the host's root");
	must(mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL),
	     "seal the VMM's root");
	if (*folder)
		must(chdir(folder), folder);
}

static _Noreturn void become_vmm(char **argv, char **program, bool is_jailer)
{
	const rlim_t seconds = strtoull(argv[1], NULL, 10);

	must(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the VMM to its parent");
	must(dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"), STDIN_FILENO),
	     "close the VMM's input");
	if (!is_jailer)
		make_root(argv[2], argv + 3);
	/* This fails only where a lower limit is in force. */
	setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 });
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
	execv(program[0], program);
	err(EXIT_FAILURE, "cannot run %s", program[0]);
}

int main(int argc, char **argv)
{
	struct pollfd ends[2] = { { STDIN_FILENO, POLLIN, 0 }, { -1, POLLIN, 0 } };
	int split = 3;
	bool is_jailer;
	pid_t vmm;

	while (split < argc && strcmp(argv[split], "--") != 0)
		split++;
	if (split + 1 >= argc)
		errx(2, "this is a part of executor-vm; see callward-executor-vm(7)");
	argv[split] = NULL;
	is_jailer = strcmp(argv[2], "jailer") == 0;
	signal(SIGCHLD, SIG_DFL);
	enter_namespaces(is_jailer);
	vmm = must(fork(), "start the VMM");
	if (vmm == 0)
		become_vmm(argv, argv + split + 1, is_jailer);
	ends[1].fd = (int)syscall(SYS_pidfd_open, vmm, 0);
	if (ends[1].fd >= 0)
		poll(ends, 2, -1);
	/* It is process 1 of its namespace, so whatever it started goes with it. */
	kill(vmm, SIGKILL);
	return waitpid(vmm, NULL, 0) == vmm ? EXIT_SUCCESS : EXIT_FAILURE;
}
