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
ALL_CPPFLAGS := -Iinclude -I$(BUILD) -D_GNU_SOURCE -DVERSION='"$(VERSION)"' \
	$(if $(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE $(FORTIFY)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(WARNINGS) $(CFLAGS)
LINK_MODE ?= -pie
ALL_LDFLAGS := $(LINK_MODE) -Wl,-z,relro,-z,now,-z,noexecstack $(LDFLAGS)
LIBS ?= -lpci -ludev -lcjson -lz -lnghttp2 -lm
LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) $(LDLIBS)

SOURCES := $(sort $(filter-out src/rulec/%,$(wildcard src/*/*.c src/*/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/knowledge.o
LIBRARY_OBJECTS := $(filter-out %/cli/main.o,$(OBJECTS))
PROGRAM := $(BUILD)/tpudoctor

.PHONY: all clean diagnose docs
all: $(PROGRAM)

$(PROGRAM): $(OBJECTS)
	$(LINK)

$(BUILD)/%.o: %.c Makefile | $(BUILD)/knowledge.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# rulec runs on the machine that builds, and compiles the .rules files into C.
CC_FOR_BUILD ?= $(CC)
RULEC_SOURCES := $(wildcard src/rulec/*.c) src/logs/pattern.c src/pep/version.c \
	$(addprefix src/base/,list.c pool.c str.c)
KNOWLEDGE := $(wildcard src/*/*.rules src/*/*/*.rules src/rules/*/*.c src/finding/*.c) \
	$(addprefix include/,facts/facts.h facts/kernel_signs.h finding/advice.h finding/rule.h \
		logs/cues.h logs/line.h logs/message.h model/chips.h)

$(BUILD)/rulec: $(RULEC_SOURCES) $(wildcard include/rulec/*.h include/base/*.h include/logs/*.h) Makefile
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -Iinclude -D_GNU_SOURCE $(CPPFLAGS) -std=gnu11 -O1 $(WARNINGS) $(filter -Werror,$(CFLAGS)) \
		-o $@ $(RULEC_SOURCES)

# A folder is newer once a file has left it. The header is replaced only if it differs, so that a
# change of wording compiles one file.
$(BUILD)/knowledge.c: $(BUILD)/rulec $(KNOWLEDGE) $(sort $(dir $(KNOWLEDGE)))
	@$(BUILD)/rulec $(BUILD)/knowledge.h.new $@ $(KNOWLEDGE)
	@cmp -s $(BUILD)/knowledge.h.new $(BUILD)/knowledge.h || cp $(BUILD)/knowledge.h.new $(BUILD)/knowledge.h
$(BUILD)/knowledge.h: $(BUILD)/knowledge.c ;

$(BUILD)/knowledge.o: $(BUILD)/knowledge.c
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# These scripts are built into the program.
$(BUILD)/src/probe/job/trial.o: src/probe/job/trial.py
$(BUILD)/src/probe/job/libraries.o: src/probe/job/libraries.py
$(BUILD)/src/fix/aside.o: src/fix/aside.py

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
