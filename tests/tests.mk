# Both build what they need under build/, whatever this tree is configured with.
# For example: make bench BENCH='signals --seconds 3'; make fuzz FUZZ_SECONDS=600 FUZZ_TARGETS=form
FUZZ_SECONDS = 60
bench:
	@$(srcdir)/scripts/bench $(BENCH)
fuzz:
	@FUZZ_SECONDS='$(FUZZ_SECONDS)' FUZZ_TARGETS='$(FUZZ_TARGETS)' $(srcdir)/scripts/test fuzz

# The rest serves scripts/test.
generated-sources: $(BUILT_SOURCES)
print-compile-flags:
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) -std=c17
fuzz-target:
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $(NAME)_fuzz $(srcdir)/tests/fuzz/$(NAME)_fuzz.c \
		libcore.a $(CORE_LIBS) $(LIBS)

.PHONY: bench fuzz fuzz-target generated-sources print-compile-flags
