/*
 * Preloaded into a container's programs under a gVisor that refuses AT_NO_AUTOMOUNT, as Debian
 * 12's does. `ls` and `stat` pass that flag, which means nothing where there are no automounts.
 * A seccomp rule cannot do this job: on ENOSYS the C library hands the flag to fstatat, which
 * refuses it too.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int statx(int folder, const char *restrict path, int flags,
						 unsigned mask, struct statx *restrict status)
{
	return (int)syscall(SYS_statx, folder, path, flags & ~AT_NO_AUTOMOUNT, mask, status);
}
