# `make` builds build/tpudoctor. CC, CPPFLAGS, CFLAGS, LDFLAGS and LDLIBS are yours to set.

VERSION := 0.2.0
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wvla -Wundef
# A rule that no list names is a slip.
WARNINGS += -Werror=unused-const-variable -Werror=unused-function
# Before 11, gcc takes a designated initializer that holds a compound literal for an incomplete one.
WARNINGS += $(if $(filter 8 9 10,$(shell $(CC) -dumpversion)),-Wno-missing-field-initializers)
# glibc warns about fortification without optimisation, and sanitizers do the same job better.
FORTIFY := $(if $(filter -O0 -fsanitize=%,$(CFLAGS)),,$(if $(filter -O%,$(CFLAGS)),-D_FORTIFY_SOURCE=2))
ALL_CPPFLAGS := -Iinclude -D_GNU_SOURCE -DVERSION='"$(VERSION)"' \
	$(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE $(FORTIFY)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(WARNINGS) $(CFLAGS)
LINK_MODE ?= -pie
ALL_LDFLAGS := $(LINK_MODE) -Wl,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)
LIBS ?= -lpci -ludev -lcjson -lz -lnghttp2 -lm
LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY_OBJECTS := $(filter-out %/cli/main.o,$(OBJECTS))
PROGRAM := $(BUILD)/tpudoctor

.PHONY: all clean diagnose docs
all: $(PROGRAM)

$(PROGRAM): $(OBJECTS)
	$(LINK)

$(BUILD)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/src/probe/job/trial.o: src/probe/job/trial.py

# From a fresh machine to a diagnosis. The program's own exit status is not make's concern.
diagnose:
	@$(MAKE) -s -j$$(nproc)
	@$(PROGRAM) check || true

docs: $(PROGRAM)
	$(PROGRAM) rules --format markdown --output docs/rules.md

include src/packaging/packaging.mk
include tests/tests.mk

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/*/*.d)
