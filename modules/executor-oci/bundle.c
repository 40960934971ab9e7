/*
 * The bundle's config.json. The policy's mounts are not listed in it: a runtime finds a mount's
 * source by name, which another call could swap for a link meanwhile. The launcher makes them, by
 * descriptor, in the root that the bundle names. It has made the other namespaces too.
 */
#include "oci.h"

#define BIND(path)                                                                                 \
	"{\"destination\": \"" path "\", \"source\": \"" OCI_ROOT path "\", \"type\": \"bind\", "  \
	"\"options\": [\"rbind\"]}"

#define CONFIG                                                                                     \
	"{\"ociVersion\": \"1.0.2\", \"hostname\": \"sandbox\", "                                  \
	"\"root\": {\"path\": \"" OCI_ROOT "\"}, "                                                 \
	"\"process\": {\"args\": [\"" OCI_INIT "\"], \"cwd\": \"/\", \"env\": [\"HOME=/\"], "      \
	"\"user\": {\"uid\": 0, \"gid\": 0}, \"noNewPrivileges\": true, \"capabilities\": {}}, "   \
	"\"mounts\": [%s], \"linux\": {%s%s"                                                       \
	"\"namespaces\": [{\"type\": \"pid\"}, {\"type\": \"mount\"}, {\"type\": \"uts\"}]}}"

/* gVisor has a /proc and a /dev of its own, and would put an unmetered /tmp over ours. */
static const char gvisor_mounts[] = BIND("/tmp") ", " BIND("/dev/shm");

static const char kernel_mounts[] =
	BIND("/dev") ", {\"destination\": \"/proc\", \"source\": \"proc\", \"type\": \"proc\", "
		     "\"options\": [\"ro\", \"nosuid\", \"nodev\", \"noexec\"]}";

/* What the host's uid 0 may read with no capability. */
static const char kernel_masks[] =
	"\"maskedPaths\": [\"/proc/keys\", \"/proc/kpagecgroup\", \"/proc/kpagecount\", "
	"\"/proc/kpageflags\", \"/proc/pagetypeinfo\", \"/proc/slabinfo\", \"/proc/timer_list\", "
	"\"/proc/vmallocinfo\"], ";

struct cw_str bundle_config(const struct job *job, enum oci_runtime runtime)
{
	const struct cw_host *cw = job->cw;
	const struct oci *oci = oci_of(job);
	const bool is_gvisor = runtime == OCI_RUNSC;
	const char *profile = oci->seccomp ? cw->json_write(job->arena, oci->seccomp).ptr : NULL;

	return cw->format(job->arena, CONFIG, is_gvisor ? gvisor_mounts : kernel_mounts,
			  is_gvisor ? "" : kernel_masks,
			  profile ? cw->format(job->arena, "\"seccomp\": %s, ", profile).ptr : "");
}
