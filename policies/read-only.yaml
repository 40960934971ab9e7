# Any program may run, in the sandbox, and read the workspace. Nothing is written but the sandbox's
# own /tmp, and there is no network.
version: 1
include: [default]
stack:
  # Required lists intersect, so this narrows the default's.
  - module: filesystem
    with:
      read: [., /usr, /bin, /sbin, /lib, /lib64]
      unknown: allow
