# Fuzzing, and the tests under AddressSanitizer and UndefinedBehaviorSanitizer.
# Both use one instrumented build of the sources, in build/fuzz.

CLANG_FOR_FUZZ ?= $(firstword $(shell command -v clang) $(wildcard /usr/bin/clang-[0-9]*) clang)
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -shared-libasan
clang_runtime = $(shell $(CLANG_FOR_FUZZ) -print-file-name=libclang_rt.$(1)-$(shell uname -m).$(2))

INSTRUMENTED = $(addprefix build/fuzz/,$(OBJS) test/fuzz/allocator.o)
# Without transfer.o, no fuzzer can open a connection.
FUZZED = $(filter-out %/net/transfer.o,$(INSTRUMENTED))
HARNESS = $(patsubst %.c,build/fuzz/%.o,$(filter-out %/allocator.c,$(wildcard test/fuzz/*.c test/fuzz/*/*.c)))

LINK_INSTRUMENTED = $(CLANG_FOR_FUZZ) $(SANITIZERS) -shared -Wl,-Bsymbolic \
	-Wl,--wrap=AllocSetContextCreateInternal,--wrap=palloc,--wrap=palloc0 \
	-Wl,--wrap=SrBuilderAllocSlow \
	-o $@ $^ $(shell pkg-config --libs $(LIBRARIES)) -lm

.PHONY: fuzz fuzz-short test-sanitized

fuzz:
	@test/setup.sh test fuzz
	@$(MAKE) -s all build/fuzz/fuzzers.so $(VENV)/test.stamp
	PYTHONPATH=test $(VENV_BIN)/python -m fuzz $(FUZZ_ARGS)

fuzz-short:
	@$(MAKE) fuzz FUZZ_ARGS="--runs 2000 --seed 1 --fresh"

test-sanitized:
	@test/setup.sh test fuzz
	@$(MAKE) -s all build/fuzz/schema_registry.so $(VENV)/test.stamp
	MAKEFLAGS= $(VENV_BIN)/pytest -p fuzz.sanitized $(or $(PYTEST_ARGS),test/extension/test_regress.py)

# Without -fwrapv, so that a signed overflow is reported.  The harness's own
# branches would only distract the fuzzer.
COVERAGE = -fsanitize=fuzzer-no-link
build/fuzz/test/fuzz/%.o: COVERAGE =
build/fuzz/%.o: %.c build/pg_config.txt | $(DESCRIPTOR).h build/generated/proto_builtins.inc
	@mkdir -p $(@D)
	$(CLANG_FOR_FUZZ) $(SANITIZERS) $(COVERAGE) -O1 -gline-tables-only -fPIC -MMD -MP \
		-fno-strict-aliasing -fno-omit-frame-pointer \
		-Wno-everything -Werror=implicit-function-declaration \
		$(CPPFLAGS) -U_FORTIFY_SOURCE -include test/fuzz/instrument.h -c -o $@ $<

build/fuzz/schema_registry.so: $(INSTRUMENTED) | build/fuzz/asan_start.so
	$(LINK_INSTRUMENTED)

# The harness comes first, so its stand-ins replace the functions of their names.
build/fuzz/fuzzers.so: $(HARNESS) $(FUZZED) | build/fuzz/asan_start.so
	$(LINK_INSTRUMENTED) -Wl,--allow-multiple-definition \
		$(call clang_runtime,fuzzer_no_main,a) -l:libstdc++.so.6

# The server is not instrumented, so it preloads the runtime, and this empty
# library to start it.  Left to start inside the first malloc, it deadlocks.
build/fuzz/asan_start.so:
	@mkdir -p $(@D)
	ln -sf $(call clang_runtime,asan,so) $(@D)/asan.so
	$(CLANG_FOR_FUZZ) $(SANITIZERS) -fPIC -shared -Wl,-z,initfirst -o $@ -x c /dev/null

-include $(INSTRUMENTED:.o=.d) $(HARNESS:.o=.d)
