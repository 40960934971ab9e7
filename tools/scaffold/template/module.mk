# make            builds @NAME@.so
# make check      runs cases.yaml under policy.yaml
# make install    lets your policies say "module: @NAME@"; for every user's,
#                 sudo make install MODULEDIR=/etc/callward/modules

MODULE = @NAME@
MODULEDIR = $(or $(XDG_CONFIG_HOME),$(HOME)/.config)/callward/modules
CFLAGS ?= -O2 -g -Wall -Wextra
PKG_CONFIG ?= pkg-config

# Callward is looked for in PKG_CONFIG_PATH, then here, then in pkg-config's usual places.
CALLWARD_PKGCONFIG = @PKGCONFIG@

search = PKG_CONFIG_PATH="$(PKG_CONFIG_PATH):$(CALLWARD_PKGCONFIG)" $(PKG_CONFIG)
callward = $(if $(shell $(search) --modversion callward),$(shell $(search) $(1) callward), \
	$(error Callward was not found: put the folder of callward.pc in PKG_CONFIG_PATH))

all: $(MODULE).so

# A module links with nothing of Callward's, which refuses to load one that others can write.
%.so: %.c
	$(CC) $(call callward,--cflags) $(CPPFLAGS) $(CFLAGS) \
		-fPIC -fvisibility=hidden -shared -Wl,-z,defs $(LDFLAGS) -o $@ $^ $(LDLIBS)
	chmod go-w $@

check: $(MODULE).so
	$(call callward,--variable=bindir)/callward test -p ./policy.yaml cases.yaml

install: $(MODULE).so
	install -D -m 644 $(MODULE).so "$(DESTDIR)$(MODULEDIR)/$(MODULE).so"

clean:
	rm -f $(MODULE).so

.PHONY: all check install clean
