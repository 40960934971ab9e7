/*
 * Holds a module's bytes still, and checks that they are WebAssembly. Given anything else, wasmer
 * would fetch a package by that name, or its dependencies, or load the file as machine code.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "wasi.h"

#define MODULE_MAX ((off_t)256 << 20)
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

static int find_pin(const struct wasi_job *job, const struct cw_value *pins, struct cw_str path)
{
	const struct cw_host *cw = job->cw;

	for (size_t i = 0; i < cw->value_count(pins); i++) {
		const struct cw_value *pin = cw->value_at(pins, i);

		if (cw_str_equal(cw->value_str(cw->value_get(pin, "path")), path))
			return (int)cw->value_int(cw->value_get(pin, "fd"));
	}
	return -1;
}

static int copy_sealed(int from)
{
	struct stat status;
	off_t done = 0;
	ssize_t len = 1;
	int copy;

	if (fstat(from, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_size > MODULE_MAX) {
		errno = S_ISREG(status.st_mode) ? EFBIG : ENOEXEC;
		return -1;
	}
	copy = memfd_create("callward-wasm", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	while (copy >= 0 && len > 0 && done < status.st_size)
		len = sendfile(copy, from, &done, status.st_size - done);
	if (copy >= 0 && (len < 0 || fcntl(copy, F_ADD_SEALS, SEALS) < 0)) {
		close(copy);
		return -1;
	}
	return copy;
}

/* The path was judged with its links resolved, so a link in it now was put there since. */
static int add_pin(const struct wasi_job *job, struct cw_str path)
{
	const struct cw_host *cw = job->cw;
	struct open_how how = { .flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
				.resolve = RESOLVE_NO_SYMLINKS };
	int file, copy, rc;

	if (cw->run_access(job->run, path) == CW_ACCESS_NONE &&
	    (!cw_str_starts(path, "/usr/") || cw->run_forbids(job->run, path)))
		return wasi_refuse(job, "unreadable-module",
				   "the policy does not let this call read %s", path.ptr);
	file = (int)syscall(SYS_openat2, AT_FDCWD, path.ptr, &how, sizeof(how));
	copy = file < 0 ? -1 : copy_sealed(file);
	rc = copy < 0 ? wasi_refuse(job, "unreadable-module", "cannot read the module %s: %m",
				    path.ptr)
		      : 0;
	if (copy >= 0)
		cw->call_pin(job->call, path, copy);
	if (file >= 0)
		close(file);
	return rc;
}

int wasi_pin(struct wasi_job *job, struct cw_str given)
{
	static const char magic[4] = { '\0', 'a', 's', 'm' };
	const struct cw_host *cw = job->cw;
	const struct cw_value *pins = cw->value_get(cw->run_grant(job->run), "pinned");
	char head[sizeof(magic)];
	struct cw_error err;
	struct cw_str *path = &job->module;

	if (!strchr(given.ptr, '/'))
		return wasi_refuse(job, "not-wasm",
				   "only WebAssembly can run here, and \"%s\" is not the path of a "
				   "module; start one with no shell, as ./NAME.wasm",
				   given.ptr);
	if (cw->path_resolve(job->call, given, path, &err) < 0)
		return wasi_refuse(job, "unreadable-module", "%s", err.message);
	/* If a signature was checked, a link that has turned since must not lead past it. */
	if (cw->value_count(pins) == 0 && add_pin(job, *path) < 0)
		return -1;
	job->pin = find_pin(job, cw->value_get(cw->run_grant(job->run), "pinned"), *path);
	if (job->pin < 0)
		return wasi_refuse(job, "cannot-pin", "%s is not among the call's signed files",
				   path->ptr);
	if (pread(job->pin, head, sizeof(head), 0) != sizeof(head) ||
	    memcmp(head, magic, sizeof(magic)) != 0)
		return wasi_refuse(job, "not-wasm",
				   "only WebAssembly can run here, and %s is not a binary module",
				   path->ptr);
	return 0;
}

static int keep_adapted(struct wasi_job *job, const struct writer *out)
{
	/* With the waiver, the runtime might get the module as it is, and lose its files. */
	if (job->wasi->waives_pins)
		return wasi_refuse(
			job, "cannot-pin",
			"wasmer can give files to %s only if it is pinned, which takes "
			"user namespaces; take pinned-files out of `waive`, or use wasmtime",
			job->module.ptr);
	job->adapted = memfd_create("callward-wasm", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (job->adapted < 0 || write(job->adapted, out->bytes, out->len) != (ssize_t)out->len ||
	    fcntl(job->adapted, F_ADD_SEALS, SEALS) < 0)
		return wasi_refuse(job, "sandbox-failed", "cannot keep the module in memory: %m");
	return 0;
}

int wasi_adapt(struct wasi_job *job, const struct routes *routes)
{
	struct writer out = { 0 };
	struct stat status;
	void *bytes = MAP_FAILED;
	const char *fault;
	int rc = 0;

	if (fstat(job->pin, &status) == 0)
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, job->pin, 0);
	if (bytes == MAP_FAILED)
		return wasi_refuse(job, "unreadable-module", "cannot read the module %s: %m",
				   job->module.ptr);
	fault = wasm_adapt(cw_str_span(bytes, status.st_size), routes, &out);
	munmap(bytes, status.st_size);
	if (fault)
		rc = wasi_refuse(job, "not-wasm", "%s cannot run under wasmer: %s", job->module.ptr,
				 fault);
	else if (out.len > 0)
		rc = keep_adapted(job, &out);
	free(out.bytes);
	return rc;
}
