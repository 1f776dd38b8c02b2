EXTENSION = schema_registry
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

# Each area may use only those before it.  Their SQL is joined in this order.
AREAS = internals base type value frame format compat \
	format/write format/avro format/protobuf format/json net net/aws \
	registry registry/confluent registry/glue registry/embedded decode encode table load \
	pipeline pipeline/source pipeline/history pipeline/transform pipeline/sink \
	pipeline/keyed pipeline/worker exports

SOURCES = $(wildcard src/*.c) $(sort $(wildcard $(AREAS:%=src/%/*.c)))
SQL_PIECES = src/schema_registry.sql \
	$(foreach area,$(AREAS),$(sort $(wildcard src/$(area)/*.sql)))

MODULE_big = schema_registry
OBJS = $(SOURCES:.c=.o)
CREATE_SCRIPT = $(EXTENSION)--$(EXTVERSION).sql
UPDATE_SCRIPTS = $(patsubst upgrade/%/base.sql,$(EXTENSION)--%.sql,$(wildcard upgrade/*/base.sql))
DATA = $(wildcard upgrade/*.sql)
DATA_built = $(CREATE_SCRIPT) $(UPDATE_SCRIPTS)
EXTRA_CLEAN = $(OBJS:.o=.d) build/generated

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=$(EXTENSION) --encoding=UTF8 --no-locale

LIBRARIES = libcurl jansson libprotobuf-c libpcre2-8 zlib
PG_CPPFLAGS = -DSR_VERSION='"$(EXTVERSION)"' -Isrc -Ibuild/generated $(shell pkg-config --cflags $(LIBRARIES))
PG_CFLAGS = -MMD -MP
SHLIB_LINK = $(shell pkg-config --libs $(LIBRARIES)) -lm

# Nothing here gains from being inlined by the JIT.
override with_llvm = no

include src/format/protobuf/proto.mk

PG_CONFIG ?= pg_config
PGXS := $(shell command -v $(PG_CONFIG) >/dev/null && $(PG_CONFIG) --pgxs)
-include $(PGXS)

# Version 15 declares tree walkers without their arguments, which C23 reads as none.
ifeq ($(MAJORVERSION),15)
override CFLAGS += -std=gnu17
endif

# From version 16 on, PGXS hides all but the entry points.  Before, calls within
# the library must be kept from going through the dynamic linker.
ifeq ($(MAJORVERSION)-$(PORTNAME),15-linux)
override CFLAGS += -fno-semantic-interposition
SHLIB_LINK += -Wl,-Bsymbolic
endif

.DEFAULT_GOAL := all

$(CREATE_SCRIPT): $(SQL_PIECES)
	cat $^ > $@

# An update has a piece for each area that it changes, and may have a last one.
$(UPDATE_SCRIPTS): $(EXTENSION)--%.sql: $(wildcard upgrade/*/*.sql)
	cat $(foreach area,$(AREAS),$(wildcard upgrade/$*/$(area).sql)) \
		$(wildcard upgrade/$*/last.sql) > $@

src/base/extension.o src/exports/exports.o: $(EXTENSION).control

-include $(OBJS:.o=.d)

# The second extension needs librdkafka.  KAFKA=false leaves it out.
KAFKA ?= true
export KAFKA
ifneq ($(KAFKA),false)
KAFKA_TARGETS = all-kafka install-kafka uninstall-kafka clean-kafka
.PHONY: $(KAFKA_TARGETS)
$(KAFKA_TARGETS:-kafka=): %: %-kafka
all-kafka: build/pg_config.txt
install-kafka: all-kafka
$(KAFKA_TARGETS): %-kafka:
	@$(MAKE) --no-print-directory -f kafka.mk $*
endif

include packaging/packages.mk
include test/tasks.mk
include test/fuzz/fuzz.mk
include test/stack/stack.mk
