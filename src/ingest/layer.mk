libio_a_SOURCES += \
	include/freshet/ingest/clock.h \
	include/freshet/ingest/external_labels.h \
	include/freshet/ingest/fetch.h \
	include/freshet/ingest/look.h \
	include/freshet/ingest/reader.h \
	include/freshet/ingest/replicas.h \
	include/freshet/ingest/sync.h \
	src/ingest/clock.c \
	src/ingest/errand.c \
	src/ingest/errand.h \
	src/ingest/external_labels.c \
	src/ingest/fetch.c \
	src/ingest/fetch_externals.c \
	src/ingest/fetch_query.c \
	src/ingest/fetch_remote.c \
	src/ingest/fetch_selectors.c \
	src/ingest/fetch_steps.h \
	src/ingest/look.c \
	src/ingest/lookback.c \
	src/ingest/lookback.h \
	src/ingest/push.c \
	src/ingest/reader.c \
	src/ingest/replicas.c \
	src/ingest/sweeper.c \
	src/ingest/sweeps.c \
	src/ingest/sweeps.h \
	src/ingest/sync.c \
	src/ingest/sync_state.h \
	src/ingest/visitor.c \
	src/ingest/visits.c \
	src/ingest/visits.h

check_PROGRAMS += tests/unit/clock_test
check_PROGRAMS += tests/unit/ingest_test
