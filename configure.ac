AC_PREREQ([2.71])
AC_INIT([freshet], [0.1.0])
AC_CONFIG_SRCDIR([src/base/arena.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

PKG_CHECK_MODULES([CORE], [libprotobuf-c snappy libcjson yaml-0.1 libpcre2-8 libxxhash zlib])
PKG_CHECK_MODULES([NET], [libevent >= 2.1.12 libcurl >= 7.87 openssl libnghttp2])

# By function and not by version, since distributions have added it to older releases.
freshet_libs=$LIBS
LIBS=$NET_LIBS
AC_CHECK_FUNC([nghttp2_option_set_stream_reset_rate_limit], [],
    [AC_MSG_ERROR([nghttp2 must be 1.57 or later, or have the fix for CVE-2023-44487])])
LIBS=$freshet_libs
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([cmocka not found: "make check" needs it])])
AC_SEARCH_LIBS([ceil], [m])
AC_SEARCH_LIBS([pthread_create], [pthread])

AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c not found: install protobuf-c-compiler])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [CHECK_FLAGS="-Werror"])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
      [CHECK_FLAGS="$CHECK_FLAGS -fsanitize=address,undefined,float-cast-overflow"
       CHECK_FLAGS="$CHECK_FLAGS -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([CHECK_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
