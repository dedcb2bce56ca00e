libcore_a_SOURCES += \
	include/freshet/series/batch.h \
	include/freshet/series/condition.h \
	include/freshet/series/continuity.h \
	include/freshet/series/element.h \
	include/freshet/series/labels.h \
	include/freshet/series/regex.h \
	include/freshet/series/sample.h \
	include/freshet/series/selector.h \
	include/freshet/series/series.h \
	include/freshet/series/store.h \
	src/series/batch.c \
	src/series/changes.c \
	src/series/changes.h \
	src/series/condition.c \
	src/series/continuity.c \
	src/series/labels.c \
	src/series/regex.c \
	src/series/regex_pattern.c \
	src/series/regex_pattern.h \
	src/series/router.c \
	src/series/router.h \
	src/series/sample.c \
	src/series/scrapes.c \
	src/series/scrapes.h \
	src/series/selector.c \
	src/series/series.c \
	src/series/store.c \
	src/series/store_expiry.c \
	src/series/store_inherit.c \
	src/series/store_state.h \
	src/series/targets.c \
	src/series/targets.h

check_PROGRAMS += tests/unit/series_test tests/unit/store_test
