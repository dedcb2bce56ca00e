libcore_a_SOURCES += \
	include/freshet/series/batch.h \
	include/freshet/series/labels.h \
	include/freshet/series/regex.h \
	include/freshet/series/sample.h \
	include/freshet/series/selector.h \
	src/series/batch.c \
	src/series/labels.c \
	src/series/regex.c \
	src/series/regex_pattern.c \
	src/series/regex_pattern.h \
	src/series/sample.c \
	src/series/selector.c

check_PROGRAMS += tests/unit/series_test
