libio_a_SOURCES += \
	include/freshet/api/service.h \
	src/api/advise.c \
	src/api/ask.c \
	src/api/ask.h \
	src/api/caller.c \
	src/api/caller.h \
	src/api/catalogue.c \
	src/api/decision.c \
	src/api/decision.h \
	src/api/exchange.c \
	src/api/flight.c \
	src/api/flight.h \
	src/api/flight_state.h \
	src/api/generation.c \
	src/api/generation.h \
	src/api/judge.c \
	src/api/metrics.c \
	src/api/polls.c \
	src/api/polls.h \
	src/api/query.c \
	src/api/query_range.c \
	src/api/ranges.h \
	src/api/read.c \
	src/api/relay.c \
	src/api/reply.h \
	src/api/routes.c \
	src/api/routes.h \
	src/api/scaler.c \
	src/api/scaler.h \
	src/api/scaler_streams.c \
	src/api/scaler_streams.h \
	src/api/service.c \
	src/api/sliced.c \
	src/api/sliced.h \
	src/api/state.h \
	src/api/trigger.c \
	src/api/trigger.h \
	src/api/write.c

check_PROGRAMS += tests/unit/polls_test
