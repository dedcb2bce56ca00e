bin_PROGRAMS += freshet
freshet_LDADD = libio.a libcore.a $(NET_LIBS) $(CORE_LIBS)
freshet_SOURCES = \
	src/cli/advise.c \
	src/cli/check.c \
	src/cli/client.c \
	src/cli/client.h \
	src/cli/columns.c \
	src/cli/columns.h \
	src/cli/commands.c \
	src/cli/commands.h \
	src/cli/explain.c \
	src/cli/flags.c \
	src/cli/flags.h \
	src/cli/keda.c \
	src/cli/main.c \
	src/cli/schema.c \
	src/cli/serve.c
