# The tiers of tests. docs/hacking.md says what each proves and needs.

# The distribution's own, which has the modules that .ci/install brings.
PYTHON := /usr/bin/python3 -B
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,CACHE,JAX_ENV,PY_SPY_ENV,TOOLS_ENV,FRAMEWORKS,LOGS)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
SCENES := $(BUILD)/tests/unit/test_scenes
STAGED_CALLS := clock_gettime time kill syscall sleep_until child_exec child_end tcp_bytes_sent unix_clients \
	connect grpc_exchange http_get probe_host isatty wrap_command
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FAULTY_CALLS := open read stat lstat access readlink readlinkat opendir statvfs fstatat _exit
JOBS := $(shell nproc)
FUZZ_SECONDS ?= 20
SEED ?= 1
HOST ?= job_suspended

.PHONY: test test-heavy unit hosts ssh kernel sanitize packages real-python fuzz bench lint demo
.PHONY: frameworks monitoring reached structure mutants slips scenes

test:
	@$(MAKE) -s -j$(JOBS) $(PROGRAM) $(UNIT_TESTS) $(BUILD)/faulty
	@$(MAKE) -s slips unit scenes hosts

# The tiers that need an ssh server, QEMU or the network.
test-heavy: ssh kernel real-python monitoring

unit: $(filter-out $(SCENES),$(UNIT_TESTS))
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

scenes: $(SCENES)
	@$(AS_ROOT) env FILES='$(FILES)' $<

slips: $(BUILD)/rulec
	@$(PYTHON) tests/source/slips.py $< $(KNOWLEDGE)

reached:
	@$(MAKE) -s BUILD=$(BUILD)/coverage CC=gcc CFLAGS='-O0 --coverage' $(BUILD)/coverage/tests/unit/test_rules
	@find $(BUILD)/coverage -name '*.gcda' -delete
	@$(BUILD)/coverage/tests/unit/test_rules
	@$(PYTHON) tests/source/reached.py $(BUILD)/coverage

structure: $(OBJECTS)
	@$(PYTHON) tests/source/structure.py $(BUILD)

mutants:
	@MAKEFLAGS= $(AS_ROOT) $(PYTHON) tests/source/mutate.py --seed $(SEED)

hosts: $(PROGRAM) $(BUILD)/faulty
	@$(AS_ROOT) $(PYTHON) tests/hosts/run.py $(PROGRAM)

ssh: $(PROGRAM)
	@$(AS_ROOT) $(PYTHON) tests/hosts/run.py $(PROGRAM) --cases tests/hosts/ssh.py

monitoring: $(PROGRAM)
	@$(AS_ROOT) $(PYTHON) tests/hosts/run.py $(PROGRAM) --cases tests/hosts/monitoring.py

kernel: $(PROGRAM) $(BUILD)/guest
	@CACHE=$(CACHE) tests/kernel/run $(PROGRAM) $(BUILD)/guest

sanitize:
	@$(MAKE) -s -j$(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' unit $(BUILD)/sanitized/tpudoctor \
		$(BUILD)/sanitized/faulty
	@$(MAKE) -s BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' scenes hosts

real-python: $(PROGRAM)
	@CACHE=$(CACHE) $(AS_ROOT) tests/hosts/real-python $(PROGRAM)

frameworks: $(PROGRAM) $(BUILD)/stand-in.so
	@$(AS_ROOT) tests/frameworks/run $^ $(CASES)

packages: dist
	@CACHE=$(CACHE) $(AS_ROOT) tests/packages/run $(BUILD)/dist

demo:
	@$(MAKE) -s -j$(JOBS)
	@$(AS_ROOT) $(PYTHON) tests/hosts/run.py $(PROGRAM) --show $(HOST)

LIBRARIES ?= /opt/tpudoctor-test-libraries

$(LIBRARIES)/%: tests/bench/%.txt
	$(AS_ROOT) $(PYTHON) $(wildcard /usr/share/python-wheels/pip-*.whl)/pip install -q --root-user-action ignore --no-deps --no-compile --upgrade \
		--python-version 3.12 --ignore-requires-python --only-binary :all: --target $@ -r $<

bench: $(PROGRAM) $(LIBRARIES)/usual $(LIBRARIES)/crowded
	@$(AS_ROOT) env LIBRARIES=$(LIBRARIES) $(PYTHON) tests/hosts/run.py $(PROGRAM) --cases tests/bench/speed.py --jobs 1

fuzz:
	@$(MAKE) -s -j$(JOBS) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(BUILD)/fuzz/fuzzer
	@for target in $$(FUZZ_TARGET= $(BUILD)/fuzz/fuzzer); do \
		echo "fuzzing $$target"; mkdir -p $(BUILD)/fuzz/corpus/$$target; \
		FUZZ_TARGET=$$target $(BUILD)/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
			-verbosity=0 -artifact_prefix=$(BUILD)/fuzz/ $(BUILD)/fuzz/corpus/$$target tests/compat/0.1.0 || exit; \
	done

lint: $(PROGRAM) structure
	@CPPFLAGS='-Iinclude -I$(BUILD) -D_GNU_SOURCE -DVERSION="$(VERSION)"' .ci/lint $(PROGRAM)

$(UNIT_TESTS): LDLIBS += -lcmocka
$(UNIT_TESTS): %: %.o $(addprefix $(BUILD)/tests/,unit/main.o unit/support.o fuzz/targets.o) $(LIBRARY_OBJECTS)
	$(LINK)

$(BUILD)/tests/unit/test_examples $(SCENES): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/views*.c))
$(SCENES): LDLIBS += $(STAGED_CALLS:%=-Wl,--wrap=%)
$(SCENES): $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/stage*.c) tests/unit/probes.c)
$(BUILD)/tests/unit/test_rules: LDLIBS += -Wl,--wrap=facts_find_variable,--wrap=facts_variable
$(BUILD)/tests/unit/test_rules: $(BUILD)/tests/unit/cases.o $(BUILD)/tests/unit/probes.o

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/main.o $(BUILD)/tests/fuzz/targets.o $(LIBRARY_OBJECTS)
	$(LINK) -fsanitize=fuzzer

# The program itself, linked so that a chosen file access fails.
$(BUILD)/faulty: $(BUILD)/tests/hosts/faults.o $(OBJECTS)
	$(LINK) $(FAULTY_CALLS:%=-Wl,--wrap=%)

$(BUILD)/guest: $(BUILD)/tests/kernel/guest.o
	$(CC) $(ALL_CFLAGS) -o $@ $^

$(BUILD)/stand-in.so: tests/frameworks/libtpu.c
	$(CC) -O1 -D_GNU_SOURCE -shared -fPIC -o $@ $<
