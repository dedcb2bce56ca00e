libcore_a_SOURCES += \
	include/freshet/promql/evaluate.h \
	include/freshet/promql/limits.h \
	include/freshet/promql/query.h \
	include/freshet/promql/range.h \
	src/promql/language.c \
	src/promql/language.h \
	src/promql/lexer.c \
	src/promql/lexer.h \
	src/promql/parse_call.c \
	src/promql/parse_expression.c \
	src/promql/parse_labels.c \
	src/promql/parse_time.c \
	src/promql/parser.c \
	src/promql/parser.h \
	src/promql/query.c \
	src/promql/range.c \
	src/promql/total.c \
	src/promql/total.h \
	src/promql/tree.h
