libcore_a_SOURCES += \
	include/freshet/guard/guard.h \
	include/freshet/guard/ruling.h \
	src/guard/guard.c \
	src/guard/looks.c \
	src/guard/losses.c \
	src/guard/note.c \
	src/guard/ruling.c \
	src/guard/watch.h

check_PROGRAMS += tests/scenarios/guard_test
tests_scenarios_guard_test_SOURCES = \
	tests/scenarios/guard_test.c \
	tests/scenarios/poller.c \
	tests/scenarios/poller.h \
	tests/scenarios/world.c \
	tests/scenarios/world.h
