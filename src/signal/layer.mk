libcore_a_SOURCES += \
	include/freshet/signal/advice.h \
	include/freshet/signal/history.h \
	include/freshet/signal/inheritance.h \
	include/freshet/signal/report.h \
	include/freshet/signal/signals.h \
	src/signal/advice.c \
	src/signal/answer.c \
	src/signal/answer.h \
	src/signal/backend.c \
	src/signal/backend.h \
	src/signal/composite.c \
	src/signal/explain.c \
	src/signal/history.c \
	src/signal/index.c \
	src/signal/inheritance.c \
	src/signal/lapses.c \
	src/signal/lapses.h \
	src/signal/reading.c \
	src/signal/reading.h \
	src/signal/recall.c \
	src/signal/report.c \
	src/signal/select.c \
	src/signal/select.h \
	src/signal/signal.h \
	src/signal/signals.c \
	src/signal/tally.c \
	src/signal/tally.h \
	src/signal/tree.c \
	src/signal/tree.h \
	src/signal/verdict.c \
	src/signal/verdict.h \
	src/signal/window.c \
	src/signal/window.h

world_sources = \
	tests/scenarios/process.c \
	tests/scenarios/process.h \
	tests/scenarios/world.c \
	tests/scenarios/world.h

check_PROGRAMS += tests/unit/advice_test
check_PROGRAMS += tests/scenarios/scenario_test tests/scenarios/simulation_test
tests_scenarios_scenario_test_SOURCES = $(world_sources) \
	tests/scenarios/claim.c \
	tests/scenarios/claim.h \
	tests/scenarios/scenario_test.c
tests_scenarios_simulation_test_SOURCES = $(world_sources) tests/scenarios/simulation_test.c
check_PROGRAMS += tests/scenarios/inheritance_test tests/scenarios/select_test
tests_scenarios_inheritance_test_SOURCES = $(world_sources) tests/scenarios/inheritance_test.c
tests_scenarios_select_test_SOURCES = $(world_sources) tests/scenarios/select_test.c
