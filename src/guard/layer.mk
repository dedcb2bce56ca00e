libcore_a_SOURCES += \
	include/freshet/guard/guard.h \
	include/freshet/guard/ruling.h \
	src/guard/guard.c \
	src/guard/losses.c \
	src/guard/ruling.c \
	src/guard/watch.h
