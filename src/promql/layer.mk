libcore_a_SOURCES += \
	include/freshet/promql/evaluate.h \
	include/freshet/promql/limits.h \
	include/freshet/promql/query.h \
	include/freshet/promql/range.h \
	src/promql/evaluate.c \
	src/promql/evaluate_aggregation.c \
	src/promql/evaluate_binary.c \
	src/promql/evaluate_call.c \
	src/promql/evaluate_histogram.c \
	src/promql/evaluate_label_replace.c \
	src/promql/evaluate_set.c \
	src/promql/evaluation.h \
	src/promql/groups.c \
	src/promql/groups.h \
	src/promql/kept_labels.c \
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

check_PROGRAMS += \
	tests/unit/promql_evaluate_test \
	tests/unit/promql_parse_test \
	tests/unit/promql_script_test
