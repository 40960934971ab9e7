core_libcore_la_SOURCES += \
	core/net/address.c core/net/address.h \
	core/net/ascii.h \
	core/net/host.c \
	core/net/hosts.c \
	core/net/idna.c core/net/idna.h \
	core/net/net.h \
	core/net/rule.c core/net/rule.h \
	core/net/scope.c \
	core/net/url.c core/net/url.h \
	core/net/url_path.c
