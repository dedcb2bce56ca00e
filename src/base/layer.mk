libcore_a_SOURCES += \
	include/freshet/base/arena.h \
	include/freshet/base/array.h \
	include/freshet/base/buffer.h \
	include/freshet/base/error.h \
	include/freshet/base/memory.h \
	include/freshet/base/number.h \
	include/freshet/base/table.h \
	include/freshet/base/text.h \
	include/freshet/base/time.h \
	include/freshet/base/wheel.h \
	src/base/arena.c \
	src/base/array.c \
	src/base/buffer.c \
	src/base/error.c \
	src/base/memory.c \
	src/base/number.c \
	src/base/table.c \
	src/base/text.c \
	src/base/time.c \
	src/base/wheel.c

check_PROGRAMS += tests/unit/base_test tests/unit/wheel_test
