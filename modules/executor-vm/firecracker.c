/* Firecracker's configuration, its jailer, and the handshake that reaches the guest's vsock. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "vm.h"

#define JAIL_ID "callward"
#define RETRY_MS 5

static const char *quoted(const struct vm *vm, const char *text)
{
	const struct job *job = &vm->job;

	return job->cw->json_write(job->arena, job->cw->new_str(job->arena, cw_str_of(text))).ptr;
}

/* Readable by the jail's user, whatever the umask. */
static int create(int folder, const char *name)
{
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

	return fd < 0 || fchmod(fd, 0444) == 0 ? fd : cw_close_after(fd, -1);
}

/* Without `network-interfaces` the guest has no network. */
static int write_config(struct vm *vm, int folder, const char *kernel, const char *initrd)
{
	int fd = create(folder, "vm.json");

	if (fd < 0 ||
	    cw_close_after(
		    fd,
		    dprintf(fd,
			    "{\"boot-source\": {\"kernel_image_path\": %s, \"initrd_path\": %s, "
			    "\"boot_args\": \"" VM_BOOT_ARGS " reboot=k callward_link=vsock\"}, "
			    "\"drives\": [], "
			    "\"machine-config\": {\"vcpu_count\": 1, \"mem_size_mib\": %" PRId64
			    "}, \"vsock\": {\"guest_cid\": 3, \"uds_path\": \"v.sock\"}}\n",
			    quoted(vm, kernel), quoted(vm, initrd), vm_memory_mib(vm))) < 0)
		return cw_files_fail(&vm->files, "write", "Firecracker's configuration");
	return 0;
}

/* A hard link would leave the guest of every later call within the VMM's reach. */
static int copy_in(struct vm *vm, int folder, const char *name)
{
	int from = open(vm_guest_file(vm, name), O_RDONLY | O_CLOEXEC), to = create(folder, name);
	ssize_t len = -1;

	while (from >= 0 && to >= 0 && (len = sendfile(to, from, NULL, 64 * MIB)) > 0)
		continue;
	if (cw_close_after(from, cw_close_after(to, (int)len)) < 0)
		return cw_files_fail(&vm->files, "copy into the jail", name);
	return 0;
}

static const char *jailer_number(const struct vm *vm, const char *key)
{
	return vm->job.cw
		->json_write(vm->job.arena, vm->job.cw->value_get(vm->settings->jailer, key))
		.ptr;
}

static int start_jailed(struct vm *vm, const char *program, int folder)
{
	const struct cw_host *cw = vm->job.cw;
	const char *given = cw->value_str(cw->value_get(vm->settings->jailer, "program")).ptr;
	/* clang-format off */
	const char *const argv[] = {
		vm_program_find(vm, given, "jailer"),
		"--id", JAIL_ID,
		"--exec-file", program,
		"--uid", jailer_number(vm, "uid"),
		"--gid", jailer_number(vm, "gid"),
		"--chroot-base-dir", vm->folder.ptr,
		"--", "--no-api", "--config-file", "vm.json",
		NULL,
	};
	/* clang-format on */

	if (copy_in(vm, folder, "vmlinux") < 0 || copy_in(vm, folder, "initramfs") < 0 ||
	    write_config(vm, folder, "vmlinux", "initramfs") < 0)
		return -1;
	return vm_vmm_spawn(vm, "jailer", (const char *const[]){ NULL }, argv, -1);
}

static int start_confined(struct vm *vm, const char *program, int folder, const char *path)
{
	const char *kernel = vm_guest_file(vm, "vmlinux"), *initrd = vm_guest_file(vm, "initramfs");
	const char *const paths[] = { program, kernel, initrd, "/dev/kvm", NULL };
	const char *const argv[] = { program, "--no-api", "--config-file", "vm.json", NULL };

	if (write_config(vm, folder, kernel, initrd) < 0)
		return -1;
	return vm_vmm_spawn(vm, path, paths, argv, -1);
}

/* The answer is "OK", a number and a newline. The guest's first frame follows it directly. */
static bool is_accepted(int link)
{
	char line[32];
	const int len = snprintf(line, sizeof(line), "CONNECT %d\n", VM_VSOCK_PORT);

	if (vm_write_all(link, line, len) < 0)
		return false;
	for (size_t i = 0; i < sizeof(line) && TEMP_FAILURE_RETRY(read(link, line + i, 1)) == 1;
	     i++)
		if (line[i] == '\n')
			return i > 3 && memcmp(line, "OK ", 3) == 0;
	return false;
}

/* Until the guest listens, Firecracker closes each connection. */
static int reach_guest(struct vm *vm, int folder)
{
	const int64_t deadline = vm_now_ms() + vm->settings->patience_ms;
	struct pollfd keeper = { .fd = vm->lifeline, .events = POLLIN };
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* The folder's own path may be too long for an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/v.sock", folder);
	while (vm_now_ms() < deadline && poll(&keeper, 1, RETRY_MS) <= 0) {
		vm->link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (vm->link < 0 || vm_be_patient(vm, vm->link) < 0)
			return cw_files_fail(&vm->files, "make", "a socket");
		if (connect(vm->link, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
		    is_accepted(vm->link))
			return 0;
		vm->link = cw_close_after(vm->link, -1);
	}
	return vm->job.cw->fail(&vm->err, NULL, "Firecracker did not connect to the guest");
}

int vm_firecracker_start(struct vm *vm, const char *program)
{
	const struct cw_host *cw = vm->job.cw;
	const char *path;
	int folder, rc;

	if (vm_folder_make(vm) < 0)
		return -1;
	/* This is where the jailer makes its root. */
	path = cw->format(vm->job.arena, "%s/%s/" JAIL_ID "/root", vm->folder.ptr,
			  vm->settings->jailer ? basename(program) : "firecracker")
		       .ptr;
	if (cw->folder_make(path, &vm->err) < 0)
		return -1;
	folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return cw_files_fail(&vm->files, "open", path);
	rc = vm->settings->jailer ? start_jailed(vm, program, folder)
				  : start_confined(vm, program, folder, path);
	return cw_close_after(folder, rc < 0 ? -1 : reach_guest(vm, folder));
}
