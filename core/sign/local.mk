core_libcore_la_SOURCES += \
	core/sign/key.c \
	core/sign/minisign.c core/sign/minisign.h \
	core/sign/sign.h \
	core/sign/signature.c \
	core/sign/trust.c
