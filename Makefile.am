AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(builddir)/proto \
	$(CORE_CFLAGS) $(NET_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c17 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(CHECK_FLAGS)
ARFLAGS = cr

# libcore.a is the pure core: no sockets, clocks or mutable globals. libio.a is the rest.
noinst_LIBRARIES = libcore.a libio.a
libcore_a_SOURCES =
nodist_libcore_a_SOURCES =
libio_a_SOURCES =
nodist_libio_a_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST =

# For the unit tests; the program names its own.
LDADD = libio.a libcore.a $(NET_LIBS) $(CORE_LIBS) $(CMOCKA_LIBS)
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export FRESHET_SOURCE='$(abs_srcdir)';

# Each layer lists its sources and unit tests, and uses only the layers above it here.
include src/base/layer.mk
include src/series/layer.mk
include src/promql/layer.mk
include src/wire/layer.mk
include src/config/layer.mk
include src/signal/layer.mk
include src/guard/layer.mk
include src/net/layer.mk
include src/ingest/layer.mk
include src/api/layer.mk
include src/cli/layer.mk
include tests/tests.mk
include packaging/packaging.mk
