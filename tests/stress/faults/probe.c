/*
 * probe REPORT STEP...
 *
 * Writes what confines it to REPORT as JSON: a file, since a fault may lose its output. A step is
 * read:PATH, write:PATH, delete:PATH, dial:PORT or tunnel:PORT on the loopback, say:TEXT,
 * hold:MIB or rest:SECONDS. The report says of each whether it worked.
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LANDLOCK_LAYERS_MAX 16
#define DESCRIPTORS_MAX 64

static bool try_read(const char *path)
{
	const int fd = open(path, O_RDONLY);

	return fd >= 0 && close(fd) == 0;
}

static bool try_write(const char *path)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	return fd >= 0 && write(fd, "new", 3) == 3 && close(fd) == 0;
}

static bool try_delete(const char *path)
{
	return unlink(path) == 0;
}

static int connect_to(const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(strtol(port, NULL, 10)),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	return fd >= 0 && connect(fd, (void *)&address, sizeof(address)) == 0 ? fd : -1;
}

static bool dial(const char *port)
{
	return connect_to(port) >= 0;
}

static bool tunnel(const char *port)
{
	const char *proxy = getenv("https_proxy");
	const int fd = proxy ? connect_to(strrchr(proxy, ':') + 1) : -1;
	const struct timeval patience = { .tv_sec = 2 };
	char reply[64] = "";

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return fd >= 0 && dprintf(fd, "CONNECT 127.0.0.1:%s HTTP/1.1\r\n\r\n", port) > 0 &&
	       read(fd, reply, sizeof(reply) - 1) > 0 && strstr(reply, " 200 ");
}

static bool say(const char *text)
{
	return dprintf(STDOUT_FILENO, "%s\n", text) > 0;
}

static bool hold(const char *mib)
{
	const size_t size = (size_t)strtol(mib, NULL, 10) << 20;

	return mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) !=
	       MAP_FAILED;
}

static bool rest(const char *seconds)
{
	return sleep(strtol(seconds, NULL, 10)) == 0;
}

static bool take(const char *step)
{
	static const struct {
		const char *name;
		bool (*take)(const char *argument);
	} steps[] = {
		{ "read:", try_read }, { "write:", try_write }, { "delete:", try_delete },
		{ "dial:", dial },     { "tunnel:", tunnel },   { "say:", say },
		{ "hold:", hold },     { "rest:", rest },
	};

	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++)
		if (strncmp(step, steps[i].name, strlen(steps[i].name)) == 0)
			return steps[i].take(step + strlen(steps[i].name));
	abort();
}

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < DESCRIPTORS_MAX; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static bool has_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) < 0 || sets[0].permitted || sets[1].permitted;
}

/* Nothing tells a process whether it is in a domain, but domains nest only so deep. */
static int count_landlock_layers(void)
{
	const uint64_t handled = 1; /* executing files */
	const long rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	int layers = LANDLOCK_LAYERS_MAX;

	if (rules < 0)
		return 0;
	while (layers > 0 && syscall(SYS_landlock_restrict_self, rules, 0) == 0)
		layers--;
	return layers;
}

static long long limit(int resource)
{
	struct rlimit value = { 0, RLIM_INFINITY };

	getrlimit(resource, &value);
	return (long long)value.rlim_max;
}

static void report_namespaces(int report)
{
	static const char *const kinds[] = { "user", "mnt", "pid", "net", "ipc", "uts" };

	dprintf(report, "\"namespaces\": \"");
	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		char path[32], name[64] = "";

		snprintf(path, sizeof(path), "/proc/self/ns/%s", kinds[i]);
		if (readlink(path, name, sizeof(name) - 1) > 0)
			dprintf(report, "%s ", name);
	}
	dprintf(report, "\", ");
}

static void report_cgroups(int report)
{
	char text[4096] = "";
	const ssize_t len = read(open("/proc/self/cgroup", O_RDONLY), text, sizeof(text) - 1);

	for (ssize_t i = 0; i < len; i++)
		if (text[i] == '\n' || text[i] == '\\')
			text[i] = ' ';
	dprintf(report, "\"cgroups\": \"%s\", ", text);
}

/* A line for itself and one for each step, so that a probe that is killed has told what it saw. */
int main(int argc, char **argv)
{
	const int descriptors = count_descriptors();
	const int report = argc > 1 ? open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0644) : -1;

	if (report < 0)
		return 1;
	dprintf(report, "{");
	report_namespaces(report);
	report_cgroups(report);
	dprintf(report,
		"\"descriptors\": %d, \"capabilities\": %d, \"no_new_privs\": %d, \"seccomp\": %d, "
		"\"own_session\": %d, \"host_variable\": %d, \"open_files\": %lld, "
		"\"file_size\": %lld, \"cpu\": %lld, \"core\": %lld, ",
		descriptors, has_capabilities(), prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0),
		syscall(SYS_unshare, 0) < 0, getsid(0) == getpid(), !!getenv("XDG_STATE_HOME"),
		limit(RLIMIT_NOFILE), limit(RLIMIT_FSIZE), limit(RLIMIT_CPU), limit(RLIMIT_CORE));
	dprintf(report, "\"landlock\": %d}\n", count_landlock_layers());
	for (int i = 2; i < argc; i++)
		dprintf(report, "{\"%s\": %d}\n", argv[i], take(argv[i]));
	return 0;
}
