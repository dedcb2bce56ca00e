# What "make install" adds to the program. Each folder can be set on make's command line.
bashcompletiondir = $(datadir)/bash-completion/completions
configdir = $(sysconfdir)/freshet
systemdunitdir = $(prefix)/lib/systemd/system

bashcompletion_DATA = packaging/bash-completion/freshet
pkgdata_DATA = docs/freshet.schema.json packaging/freshet.yaml

# The manual page is made from the program's --help, which a cross build cannot run.
if !CROSS_COMPILING
nodist_man_MANS = freshet.1
endif
CLEANFILES += freshet.1

FILL_IN_PATHS = sed -e 's|@bindir[@]|$(bindir)|g' -e 's|@configdir[@]|$(configdir)|g' \
	-e 's|@pkgdatadir[@]|$(pkgdatadir)|g' -e 's|@version[@]|$(VERSION)|g'

freshet.1: freshet$(EXEEXT) Makefile packaging/freshet.1.in packaging/manual.awk
	$(AM_V_GEN)$(FILL_IN_PATHS) $(srcdir)/packaging/freshet.1.in | \
		$(AWK) -v program=./freshet$(EXEEXT) -f $(srcdir)/packaging/manual.awk >$@~ && mv $@~ $@

INSTALLED_UNIT = $(DESTDIR)$(systemdunitdir)/freshet.service
INSTALLED_CONFIG = $(DESTDIR)$(configdir)/freshet.yaml

# A configuration that somebody has edited is neither replaced nor removed.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(systemdunitdir)' '$(DESTDIR)$(configdir)'
	$(FILL_IN_PATHS) $(srcdir)/packaging/freshet.service.in >'$(INSTALLED_UNIT)'
	chmod 644 '$(INSTALLED_UNIT)'
	test -e '$(INSTALLED_CONFIG)' || \
		$(INSTALL_DATA) $(srcdir)/packaging/freshet.yaml '$(INSTALLED_CONFIG)'

uninstall-local:
	rm -f '$(INSTALLED_UNIT)'
	! cmp -s $(srcdir)/packaging/freshet.yaml '$(INSTALLED_CONFIG)' || rm '$(INSTALLED_CONFIG)'

# Whole folders, so that a new test, page or example needs no entry. debian/ is the exception,
# because a package is built inside it.
EXTRA_DIST += .clang-format .clang-tidy .dockerignore Dockerfile LICENSE setup.cfg \
	docs examples packaging scripts tests \
	debian/changelog debian/control debian/copyright debian/freshet.docs debian/rules \
	debian/source/format

# The second command takes out what building and testing have left in those folders.
dist-hook:
	find $(srcdir)/ -maxdepth 1 -name '*.md' -exec $(INSTALL_DATA) {} $(distdir) ';'
	find $(distdir) '(' -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \
		-o -name '*_test' -o -name '*.log' -o -name '*.trs' -o -name '*~' ')' \
		-prune -exec rm -rf {} +
