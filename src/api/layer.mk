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
	src/api/explain.c \
	src/api/explain.h \
	src/api/explain_guard.c \
	src/api/explain_signals.c \
	src/api/findings.c \
	src/api/findings.h \
	src/api/flight.c \
	src/api/flight.h \
	src/api/flight_state.h \
	src/api/generation.c \
	src/api/generation.h \
	src/api/judge.c \
	src/api/metrics.c \
	src/api/overview.c \
	src/api/page.c \
	src/api/page.h \
	src/api/polls.c \
	src/api/polls.h \
	src/api/query.c \
	src/api/query_range.c \
	src/api/ranges.c \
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
	src/api/shortlist.c \
	src/api/shortlist.h \
	src/api/sliced.c \
	src/api/sliced.h \
	src/api/state.h \
	src/api/trigger.c \
	src/api/trigger.h \
	src/api/write.c

check_PROGRAMS += tests/unit/polls_test

# The status page is built in: each of its files becomes an array of bytes that page.h declares.
PAGE_FILES = src/api/page/index.html src/api/page/page.css src/api/page/page.js
nodist_libio_a_SOURCES += src/api/page_files.c
CLEANFILES += src/api/page_files.c
EXTRA_DIST += $(PAGE_FILES)

src/api/page_files.c: $(PAGE_FILES)
	$(AM_V_GEN)$(MKDIR_P) src/api && for file in $(PAGE_FILES); do \
		echo "const unsigned char page_$${file##*.}[] = {" && \
		od -An -v -tu1 "$(srcdir)/$$file" | sed 's/[0-9][0-9]*/&,/g' && \
		echo "0};" || exit; \
	done >$@.tmp && mv $@.tmp $@
