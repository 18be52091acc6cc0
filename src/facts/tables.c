/* Holds the field tables for facts/facts.h, whose names are JSON keys and must never change. */
#include "facts/facts.h"

/* clang-format off */

const struct strings framework_choices =
	NAMES("", [FW_JAX] = "jax", [FW_TORCH] = "torch", [FW_TENSORFLOW] = "tensorflow",
	      [FW_TORCH_TPU] = "torch_tpu", [FW_TORCHAX] = "torchax", [FW_VLLM] = "vllm");
const struct strings scope_choices = NAMES("all", "node");
const struct strings fail_on_choices = NAMES("error", "warning");
const struct strings python_kinds = NAMES("", "venv", "conda", "system");
const struct strings probe_statuses = NAMES("not run", "ok", "absent", "denied", "timeout", "error");
static const struct strings sources = NAMES("", "self", "sudo", "pid");
static const struct strings runtimes = NAMES("", "docker", "podman", "cri");
static const struct strings entry_kinds = NAMES("", "absent", "file", "directory", "link", "other");
static const struct strings library_states =
	NAMES("", "ok", "absent", "directory", "unreadable", "not-elf", "truncated");
static const struct strings trial_outcomes =
	NAMES("declined", "computed", "fell back", "miscomputed", "timed out", "killed", "exited");

#define THIS struct variable
static const struct record_type variable = TABLE("variable",
	FIELD(name, NAMES_RECORD | FIXED_WORD), FIELD(value, PLAIN));
#undef THIS

#define THIS struct placement
static const struct record_type placement = TABLE("placement",
	FIELD(unit, PLAIN), FIELD(user_unit, PLAIN),
	FIELD(container, NOT_COMPARED | FIXED_WORD), ENUM(runtime, runtimes, PLAIN),
	FIELD(pod, NOT_COMPARED | IS_HOST), FIELD(pod_namespace, IS_PROJECT));
#undef THIS

#define THIS struct subject_facts
static const struct record_type subject = TABLE("user",
	ENUM(source, sources, NOT_COMPARED), FIELD(pid, NOT_COMPARED), FIELD(lineage, NOT_COMPARED),
	FIELD(uid, PLAIN), FIELD(gid, PLAIN), FIELD(groups, LONG_LIST),
	FIELD(user, IS_USER), FIELD(home, NOT_COMPARED), FIELD(cwd, NOT_COMPARED),
	FIELD(own_root, NOT_COMPARED), FIELD(can_lock_memory, PLAIN), FIELD(can_override_modes, PLAIN),
	FIELD(limits_seen, NOT_COMPARED), FIELD(memlock, PLAIN), FIELD(memlock_hard, PLAIN),
	FIELD(address_space, PLAIN), RECORD(placement, placement, PLAIN),
	FIELD(metadata_host, NOT_COMPARED), FIELD(program, NOT_COMPARED),
	FIELD(variables_seen, NOT_COMPARED), RECORDS(variables, variable, PLAIN));
#undef THIS

#define THIS struct platform_facts
static const struct record_type platform = TABLE("system",
	FIELD(time, NOT_COMPARED), FIELD(hostname, IS_HOST), FIELD(os, FIXED_WORD), FIELD(kernel, FIXED_WORD),
	FIELD(machine, FIXED_WORD), FIELD(google, PLAIN), FIELD(container, PLAIN),
	FIELD(kubernetes, PLAIN), FIELD(gvisor, PLAIN), FIELD(wsl, PLAIN), FIELD(colab, PLAIN),
	FIELD(kaggle, PLAIN), FIELD(nvidia_node, PLAIN));
#undef THIS

#define THIS struct pci_function
static const struct record_type pci_function = TABLE("PCI function",
	FIELD(address, NAMES_RECORD | FIXED_WORD), FIELD(vendor, PLAIN), FIELD(device, PLAIN),
	FIELD(subsystem, PLAIN));
#undef THIS

#define THIS struct pci_facts
static const struct record_type pci = TABLE("PCI bus", RECORDS(functions, pci_function, PLAIN));
#undef THIS

#define THIS struct binding
static const struct record_type binding = TABLE("chip",
	FIELD(address, NAMES_RECORD | FIXED_WORD), FIELD(driver, FIXED_WORD), FIELD(iommu_group, PLAIN),
	FIELD(node, FIXED_WORD), FIELD(major, NOT_COMPARED), FIELD(minor, NOT_COMPARED),
	FIELD(device_node, NOT_COMPARED | FIXED_WORD), FIELD(status, FIXED_WORD));
#undef THIS

#define THIS struct driver_facts
static const struct record_type driver = TABLE("driver",
	RECORDS(bindings, binding, PLAIN), FIELD(modules, FIXED_WORD), FIELD(iommu, FIXED_WORD),
	FIELD(iommu_options, FIXED_WORD), FIELD(firmware_iommu, PLAIN), FIELD(interrupts_refused, PLAIN));
#undef THIS

#define THIS struct kernel
static const struct record_type kernel = TABLE("installed kernel",
	FIELD(release, NAMES_RECORD | FIXED_WORD), FIELD(bootable, PLAIN), FIELD(tpu_modules, PLAIN),
	FIELD(installed, NOT_COMPARED | FIXED_WORD));
#undef THIS

#define THIS struct kernels_facts
static const struct record_type kernels = TABLE("kernels",
	RECORDS(installed, kernel, PLAIN), FIELD(default_pinned, PLAIN),
	FIELD(unheld_packages, FIXED_WORD));
#undef THIS

#define THIS struct kernel_event
static const struct record_type kernel_event = TABLE("kernel message",
	FIELD(address, FIXED_WORD), FIELD(sign, FIXED_WORD), FIELD(text, FREE_TEXT), FIELD(order, PLAIN));
#undef THIS

#define THIS struct kernel_log_facts
static const struct record_type kernel_log = TABLE("kernel log",
	RECORDS(events, kernel_event, NOT_COMPARED));
#undef THIS

#define THIS struct node
static const struct record_type node = TABLE("node",
	FIELD(path, NAMES_RECORD | FIXED_WORD), FIELD(exists, PLAIN), FIELD(is_device, PLAIN),
	FIELD(can_open, PLAIN), FIELD(major, NOT_COMPARED), FIELD(minor, NOT_COMPARED), FIELD(mode, PLAIN),
	FIELD(uid, NOT_COMPARED), FIELD(gid, NOT_COMPARED), FIELD(owner, IS_USER), FIELD(group, IS_USER));
#undef THIS

#define THIS struct nodes_facts
static const struct record_type nodes = TABLE("device nodes", RECORDS(nodes, node, PLAIN));
#undef THIS

#define THIS struct lockfile_facts
static const struct record_type lockfile = TABLE("lock file",
	ENUM(kind, entry_kinds, PLAIN), FIELD(uid, NOT_COMPARED), FIELD(mode, NOT_COMPARED), FIELD(owner, IS_USER),
	FIELD(accessible, NOT_COMPARED), FIELD(tmp_exists, PLAIN), FIELD(tmp_writable, PLAIN),
	FIELD(tmp_uid, NOT_COMPARED), FIELD(tmp_mode, NOT_COMPARED), FIELD(protected_regular, PLAIN));
#undef THIS

#define THIS struct process
static const struct record_type process = TABLE("process",
	FIELD(pid, PLAIN), FIELD(ppid, PLAIN), FIELD(uid, PLAIN), FIELD(user, IS_USER),
	FIELD(name, PLAIN), FIELD(state, FIXED_WORD), FIELD(started, PLAIN), FIELD(start_ticks, PLAIN),
	FIELD(nodes, FIXED_WORD), FIELD(nodes_deleted, PLAIN), FIELD(vfio_device, PLAIN),
	FIELD(by_mapping, PLAIN), FIELD(holds_lock, PLAIN), FIELD(descriptors_seen, PLAIN),
	RECORD(placement, placement, PLAIN));
#undef THIS

#define THIS struct holders_facts
static const struct record_type holders = TABLE("holders",
	RECORDS(processes, process, NOT_COMPARED), FIELD(busy_nodes, FIXED_WORD), FIELD(lock_held, PLAIN),
	FIELD(unreadable, NOT_COMPARED), FIELD(hidepid, PLAIN), FIELD(as_root, NOT_COMPARED),
	FIELD(foreign_pids, NOT_COMPARED), FIELD(claimed_chips, NOT_COMPARED | MAY_BE_ABSENT));
#undef THIS

#define THIS struct mappings_facts
static const struct record_type mappings = TABLE("mappings", RECORDS(processes, process, NOT_COMPARED));
#undef THIS

#define THIS struct command
static const struct record_type command = TABLE("command",
	FIELD(pid, PLAIN), FIELD(line, IS_COMMAND), FIELD(libraries, FIXED_WORD),
	FIELD(notebook, MAY_BE_ABSENT), FIELD(skips_lock, MAY_BE_ABSENT));
#undef THIS

#define THIS struct commands_facts
static const struct record_type commands = TABLE("commands", RECORDS(commands, command, NOT_COMPARED));
#undef THIS

#define THIS struct caller_facts
static const struct record_type caller = TABLE("caller",
	FIELD(pid, NOT_COMPARED), FIELD(notebook, PLAIN), FIELD(interpreter, NOT_COMPARED),
	FIELD(replaced_libraries, NOT_COMPARED));
#undef THIS

#define THIS struct library
static const struct record_type library = TABLE("library",
	FIELD(path, PLAIN), ENUM(state, library_states, PLAIN), FIELD(size, PLAIN));
#undef THIS

#define THIS struct origin_of_variable
static const struct record_type origin = TABLE("origin", FIELD(name, FIXED_WORD), FIELD(file, PLAIN), FIELD(line, PLAIN));
#undef THIS

#define THIS struct environment_facts
static const struct record_type environment = TABLE("environment",
	RECORD(named_libtpu, library, PLAIN), RECORD(pluggable_libtpu, library, PLAIN),
	RECORD(loader_libtpu, library, PLAIN), FIELD(flags_file_exists, PLAIN),
	FIELD(addresses_fault, FIXED_WORD | MAY_BE_ABSENT),
	FIELD(missing_preloads, PLAIN), FIELD(log_dir, PLAIN),
	FIELD(log_dir_owner, NOT_COMPARED | IS_USER), FIELD(log_dir_exists, NOT_COMPARED),
	FIELD(log_dir_writable, PLAIN), FIELD(log_dir_private, NOT_COMPARED | MAY_BE_ABSENT),
	FIELD(log_dir_free, NOT_COMPARED), FIELD(shm_size, PLAIN),
	FIELD(hugepages, FIXED_WORD), RECORDS(origins, origin, NOT_COMPARED | MAY_BE_ABSENT));
#undef THIS

#define THIS struct package
static const struct record_type package = TABLE("package",
	FIELD(name, NAMES_RECORD | FIXED_WORD), FIELD(version, FIXED_WORD), FIELD(location, PLAIN),
	FIELD(installer, FIXED_WORD), FIELD(origin, PLAIN), FIELD(importable, PLAIN),
	FIELD(requirements, NOT_COMPARED | FIXED_WORD), FIELD(minimum_jaxlib, NOT_COMPARED | FIXED_WORD),
	FIELD(libtpu_size, NOT_COMPARED), FIELD(tpu_worker_script, PLAIN), FIELD(commit, FIXED_WORD | MAY_BE_ABSENT),
	FIELD(is_stray, NOT_COMPARED | MAY_BE_ABSENT));
#undef THIS

#define THIS struct demand
static const struct record_type demand = TABLE("demand",
	FIELD(name, PLAIN), FIELD(version, PLAIN), FIELD(needs, PLAIN), FIELD(specifier, FIXED_WORD),
	FIELD(found, FIXED_WORD | MAY_BE_ABSENT), FIELD(is_absent, MAY_BE_ABSENT));
#undef THIS

#define THIS struct caller
static const struct record_type caller_of_jax = TABLE("library",
	FIELD(name, PLAIN), FIELD(record, PLAIN), FIELD(needs_jax, PLAIN));
#undef THIS

#define THIS struct installation
static const struct record_type installation = TABLE("installation",
	FIELD(name, FIXED_WORD), FIELD(version, FIXED_WORD), FIELD(time, PLAIN));
#undef THIS

#define THIS struct python_facts
static const struct record_type python = TABLE("Python",
	FIELD(interpreter, PLAIN), FIELD(version, FIXED_WORD), FIELD(prefix, NOT_COMPARED),
	ENUM(kind, python_kinds, PLAIN), FIELD(asked, NOT_COMPARED), FIELD(search_path, PLAIN),
	FIELD(has_pip, PLAIN), FIELD(has_uv, PLAIN), FIELD(externally_managed, PLAIN),
	FIELD(writable, PLAIN), FIELD(owner_uid, NOT_COMPARED), RECORDS(packages, package, PLAIN),
	FIELD(jax_plugins, FIXED_WORD), RECORD(libtpu, library, PLAIN),
	RECORD(bundled_libtpu, library, PLAIN), FIELD(libtpu_module, PLAIN),
	FIELD(lacks_venv, NOT_COMPARED | MAY_BE_ABSENT), FIELD(project, NOT_COMPARED | MAY_BE_ABSENT),
	FIELD(project_tool, NOT_COMPARED | MAY_BE_ABSENT | FIXED_WORD),
	FIELD(distributions, LONG_LIST | NOT_COMPARED | MAY_BE_ABSENT | FIXED_WORD),
	RECORDS(installations, installation, NOT_COMPARED | MAY_BE_ABSENT),
	RECORDS(demands, demand, NOT_COMPARED | MAY_BE_ABSENT), FIELD(shadows, NOT_COMPARED | MAY_BE_ABSENT),
	RECORDS(callers, caller_of_jax, NOT_COMPARED | MAY_BE_ABSENT),
	FIELD(unindexed, LONG_LIST | NOT_COMPARED | MAY_BE_ABSENT),
	RECORDS(hooked, variable, NOT_COMPARED | MAY_BE_ABSENT), FIELD(newer_python, NOT_COMPARED | MAY_BE_ABSENT),
	FIELD(missing_libpython, NOT_COMPARED | MAY_BE_ABSENT | FIXED_WORD),
	FIELD(libpython_dir, NOT_COMPARED | MAY_BE_ABSENT));
#undef THIS

#define THIS struct import_root
static const struct record_type import_root = TABLE("module",
	FIELD(module, PLAIN), FIELD(distribution, PLAIN), FIELD(needs_jax, PLAIN), FIELD(is_part, PLAIN));
#undef THIS

#define THIS struct broken_import
static const struct record_type broken_import = TABLE("import",
	FIELD(module, PLAIN), FIELD(distribution, PLAIN), FIELD(file, PLAIN), FIELD(line, PLAIN),
	FIELD(missing, FIXED_WORD), FIELD(text, FREE_TEXT));
#undef THIS

#define THIS struct imports_facts
static const struct record_type imports = TABLE("imports",
	RECORDS(roots, import_root, PLAIN), RECORDS(broken, broken_import, PLAIN), FIELD(limit, FIXED_WORD));
#undef THIS

#define THIS struct nearby_env
static const struct record_type nearby_env = TABLE("other environment",
	FIELD(prefix, NAMES_RECORD), ENUM(kind, python_kinds, PLAIN), FIELD(packages, FIXED_WORD),
	FIELD(has_moved, MAY_BE_ABSENT));
#undef THIS

#define THIS struct nearby_facts
static const struct record_type nearby = TABLE("nearby", RECORDS(envs, nearby_env, NOT_COMPARED));
#undef THIS

#define THIS struct tpu_env
static const struct record_type tpu_env = TABLE("slice",
	FIELD(accelerator_type, FIXED_WORD), FIELD(topology, FIXED_WORD),
	FIELD(chips_per_host_bounds, FIXED_WORD), FIELD(host_bounds, FIXED_WORD),
	FIELD(worker, PLAIN), FIELD(slice, PLAIN), FIELD(slices, PLAIN),
	FIELD(name, IS_TPU_NAME), FIELD(zone, IS_ZONE), FIELD(project, IS_PROJECT),
	FIELD(project_number, IS_PROJECT), FIELD(instance, NOT_COMPARED | MAY_BE_ABSENT),
	FIELD(hosts, NOT_COMPARED | MAY_BE_ABSENT | IS_HOST));
#undef THIS

#define THIS struct metadata_facts
static const struct record_type metadata = TABLE("metadata server",
	FIELD(host, NOT_COMPARED), FIELD(failure, FREE_TEXT), RECORD(env, tpu_env, NOT_COMPARED),
	FIELD(spot, NOT_COMPARED | MAY_BE_ABSENT),
	FIELD(preempted, PLAIN), FIELD(maintenance, FIXED_WORD),
	FIELD(upcoming, NOT_COMPARED | MAY_BE_ABSENT | FIXED_WORD));
#undef THIS

static const struct strings log_levels = NAMES("", "info", "warning", "error", "fatal");
static const struct strings log_places =
	NAMES("", "before-start", "outlived", "elsewhere", "before-ending", "after-ending", "in-ending");
static const struct strings ending_kinds =
	NAMES("", "error-line", "cut-off", "exception", "fatal", "signal", "launcher", "status");

#define THIS struct variable
static const struct record_type capture = TABLE("capture", FIELD(name, FIXED_WORD), FIELD(value, FREE_TEXT));
#undef THIS

#define THIS struct log_hit
const struct record_type log_hit_type = TABLE("log line",
	FIELD(signature, FIXED_WORD), FIELD(source, PLAIN), FIELD(line, PLAIN), FIELD(count, PLAIN),
	FIELD(text, FREE_TEXT), RECORDS(values, capture, PLAIN),
	ENUM(level, log_levels, MAY_BE_ABSENT), ENUM(place, log_places, MAY_BE_ABSENT));
#undef THIS

#define THIS struct ending
const struct record_type ending_type = TABLE("ending",
	ENUM(kind, ending_kinds, PLAIN), FIELD(source, PLAIN), FIELD(line, PLAIN), FIELD(text, FREE_TEXT),
	FIELD(origin, FREE_TEXT), FIELD(frame, PLAIN), FIELD(library, FIXED_WORD), FIELD(in_own_code, PLAIN),
	FIELD(echo, PLAIN), FIELD(signal, PLAIN), FIELD(time, PLAIN), FIELD(oom_kills, PLAIN),
	FIELD(traceback, FREE_TEXT), FIELD(writer, MAY_BE_ABSENT), FIELD(test, FREE_TEXT | MAY_BE_ABSENT),
	FIELD(is_known, MAY_BE_ABSENT), FIELD(libraries, MAY_BE_ABSENT), FIELD(more, FREE_TEXT | MAY_BE_ABSENT));
#undef THIS

#define THIS struct stop
static const struct record_type stop = TABLE("stop",
	FIELD(source, PLAIN), FIELD(writer, PLAIN), FIELD(line, PLAIN), FIELD(text, FREE_TEXT), FIELD(step, PLAIN),
	FIELD(time, PLAIN), FIELD(had_progress, PLAIN), FIELD(is_short, PLAIN));
#undef THIS

#define THIS struct unread
static const struct record_type unread = TABLE("unread input", FIELD(source, PLAIN), FIELD(reason, FIXED_WORD));
#undef THIS

#define THIS struct log_facts
#define ADDED (NOT_COMPARED | MAY_BE_ABSENT)
const struct record_type log_type = TABLE("log",
	FIELD(sources, NOT_COMPARED), FIELD(files, ADDED), FIELD(lines, NOT_COMPARED),
	FIELD(modified, NOT_COMPARED), FIELD(about_tpu, NOT_COMPARED), FIELD(names_packages, NOT_COMPARED),
	ENUM(framework, framework_choices, ADDED), FIELD(python, ADDED | FIXED_WORD), FIELD(serving, ADDED),
	RECORDS(hits, log_hit_type, NOT_COMPARED), RECORD(ending, ending_type, ADDED), FIELD(writers, ADDED),
	FIELD(has_finish, ADDED), FIELD(final_step, ADDED), RECORD(stop, stop, ADDED), RECORDS(unread, unread, ADDED),
	FIELD(unread_count, ADDED), FIELD(open_death, ADDED),
	RECORD(training, training_type, ADDED), RECORDS(versions, variable, ADDED));
#undef THIS

#define THIS struct trial_facts
static const struct record_type trial = TABLE("trial",
	ENUM(framework, framework_choices, PLAIN), ENUM(outcome, trial_outcomes, PLAIN),
	FIELD(step, FREE_TEXT), FIELD(detail, FREE_TEXT), FIELD(devices, PLAIN), FIELD(seconds, PLAIN),
	FIELD(imported, MAY_BE_ABSENT), RECORDS(broken, broken_import, MAY_BE_ABSENT), FIELD(unfinished, MAY_BE_ABSENT));
#undef THIS

#define THIS struct gap
static const struct record_type gap = TABLE("gap", FIELD(reason, FREE_TEXT), FIELD(matters, PLAIN));
#undef THIS

#define THIS struct outcome
const struct record_type outcome_type = TABLE("outcome",
	ENUM(status, probe_statuses, PLAIN), FIELD(ms, MAY_BE_ABSENT), FIELD(reason, FREE_TEXT | MAY_BE_ABSENT),
	RECORDS(gaps, gap, MAY_BE_ABSENT));
#undef THIS

#define THIS struct facts
const struct record_type facts_type = TABLE("facts",
	[SEC_SUBJECT] = RECORD(subject, subject, PLAIN),
	[SEC_PLATFORM] = RECORD(platform, platform, PLAIN),
	[SEC_PCI] = RECORD(pci, pci, PLAIN),
	[SEC_DRIVER] = RECORD(driver, driver, PLAIN),
	[SEC_KERNELS] = RECORD(kernels, kernels, PLAIN),
	[SEC_KERNEL_LOG] = RECORD(kernel_log, kernel_log, NOT_COMPARED),
	[SEC_NODES] = RECORD(nodes, nodes, PLAIN),
	[SEC_LOCKFILE] = RECORD(lockfile, lockfile, PLAIN),
	[SEC_HOLDERS] = RECORD(holders, holders, PLAIN),
	[SEC_MAPPINGS] = RECORD(mappings, mappings, NOT_COMPARED),
	[SEC_COMMANDS] = RECORD(commands, commands, NOT_COMPARED),
	[SEC_CALLER] = RECORD(caller, caller, PLAIN),
	[SEC_ENVIRONMENT] = RECORD(environment, environment, PLAIN),
	[SEC_PYTHON] = RECORD(python, python, PLAIN),
	[SEC_NEARBY] = RECORD(nearby, nearby, NOT_COMPARED),
	[SEC_JOB] = RECORD(job, job_type, NOT_COMPARED),
	[SEC_METRICS] = RECORD(metrics, metrics_type, NOT_COMPARED),
	[SEC_OUTPUT] = RECORD(output, output_type, NOT_COMPARED),
	[SEC_STACKS] = RECORD(stacks, stacks_type, NOT_COMPARED),
	[SEC_DRIVER_LOG] = RECORD(driver_log, log_type, NOT_COMPARED),
	[SEC_LAST_RUN] = RECORD(last_run, last_run_type, NOT_COMPARED),
	[SEC_TPU_ENV] = RECORD(tpu_env, tpu_env, PLAIN),
	[SEC_METADATA] = RECORD(metadata, metadata, PLAIN),
	[SEC_IMPORTS] = RECORD(imports, imports, NOT_COMPARED),
	[SEC_LOG] = RECORD(log, log_type, NOT_COMPARED),
	[SEC_TRIAL] = RECORD(trial, trial, NOT_COMPARED));
#undef THIS

#define THIS struct criteria
const struct record_type criteria_type = TABLE("options",
	ENUM(framework, framework_choices, PLAIN), FIELD(python, PLAIN), FIELD(pid, FIXED_WORD), ENUM(scope, scope_choices, PLAIN),
	ENUM(fail_on, fail_on_choices, PLAIN), FIELD(allow_busy, PLAIN), FIELD(offline, PLAIN),
	FIELD(launching, PLAIN), FIELD(expect_chips, PLAIN), FIELD(ignore, FIXED_WORD),
	FIELD(only, FIXED_WORD), FIELD(redacted, PLAIN), FIELD(awaiting, MAY_BE_ABSENT),
	FIELD(watching, MAY_BE_ABSENT), FIELD(python_unknown, MAY_BE_ABSENT), FIELD(script, MAY_BE_ABSENT));
#undef THIS

/* clang-format on */
