libcore_a_SOURCES += \
	include/freshet/config/describe.h \
	include/freshet/config/load.h \
	include/freshet/config/settings.h \
	src/config/addresses.c \
	src/config/checks.h \
	src/config/document.c \
	src/config/document.h \
	src/config/field.h \
	src/config/fields.c \
	src/config/load.c \
	src/config/loader.c \
	src/config/loader.h \
	src/config/names.c \
	src/config/names.h \
	src/config/network_checks.c \
	src/config/reference.c \
	src/config/references.c \
	src/config/schema.c \
	src/config/signal_checks.c \
	src/config/tables.c \
	src/config/values.c

check_PROGRAMS += tests/unit/config_test
