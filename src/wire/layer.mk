libcore_a_SOURCES += \
	include/freshet/wire/exposition.h \
	include/freshet/wire/form.h \
	include/freshet/wire/grpc.h \
	include/freshet/wire/json.h \
	include/freshet/wire/query_decode.h \
	include/freshet/wire/query_edit.h \
	include/freshet/wire/query_encode.h \
	include/freshet/wire/remote_read.h \
	include/freshet/wire/remote_write.h
