libcore_a_SOURCES += \
	include/freshet/config/load.h \
	include/freshet/config/settings.h
