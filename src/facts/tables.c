/* The field table of every struct in facts/facts.h. The names are JSON keys: never change one. */
#include "facts/facts.h"

/* clang-format off */

#define THIS struct variable
static const struct record_type variable = TABLE("variable",
	FIELD(name, KEY | TOKEN), FIELD(value, PLAIN));
#undef THIS

#define THIS struct placement
static const struct record_type placement = TABLE("placement",
	FIELD(unit, PLAIN), FIELD(user_unit, PLAIN),
	FIELD(container, VOLATILE | TOKEN), FIELD(runtime, TOKEN),
	FIELD(pod, VOLATILE | IS_HOST), FIELD(pod_namespace, IS_PROJECT));
#undef THIS

#define THIS struct subject_facts
static const struct record_type subject = TABLE("user",
	FIELD(source, VOLATILE | TOKEN), FIELD(pid, VOLATILE), FIELD(lineage, VOLATILE),
	FIELD(uid, PLAIN), FIELD(gid, PLAIN), FIELD(groups, PLAIN),
	FIELD(user, IS_USER), FIELD(home, VOLATILE | IS_HOME), FIELD(cwd, VOLATILE),
	FIELD(own_root, VOLATILE), FIELD(can_lock_memory, PLAIN), FIELD(can_override_modes, PLAIN),
	FIELD(limits_seen, VOLATILE), FIELD(memlock, PLAIN), FIELD(memlock_hard, PLAIN),
	FIELD(address_space, PLAIN), RECORD(placement, placement, PLAIN),
	FIELD(metadata_host, VOLATILE), FIELD(program, VOLATILE),
	FIELD(variables_seen, VOLATILE), RECORDS(variables, variable, PLAIN));
#undef THIS

#define THIS struct platform_facts
static const struct record_type platform = TABLE("system",
	FIELD(time, VOLATILE), FIELD(hostname, IS_HOST), FIELD(os, TOKEN), FIELD(kernel, TOKEN),
	FIELD(machine, TOKEN), FIELD(google, PLAIN), FIELD(container, PLAIN),
	FIELD(kubernetes, PLAIN), FIELD(gvisor, PLAIN), FIELD(wsl, PLAIN), FIELD(colab, PLAIN),
	FIELD(kaggle, PLAIN), FIELD(nvidia_node, PLAIN));
#undef THIS

#define THIS struct pci_function
static const struct record_type pci_function = TABLE("PCI function",
	FIELD(address, KEY | TOKEN), FIELD(vendor, PLAIN), FIELD(device, PLAIN),
	FIELD(subsystem, PLAIN));
#undef THIS

#define THIS struct pci_facts
static const struct record_type pci = TABLE("PCI bus", RECORDS(functions, pci_function, PLAIN));
#undef THIS

#define THIS struct binding
static const struct record_type binding = TABLE("chip",
	FIELD(address, KEY | TOKEN), FIELD(driver, TOKEN), FIELD(iommu_group, PLAIN),
	FIELD(node, TOKEN), FIELD(major, VOLATILE), FIELD(minor, VOLATILE),
	FIELD(device_node, VOLATILE | TOKEN), FIELD(status, TOKEN));
#undef THIS

#define THIS struct driver_facts
static const struct record_type driver = TABLE("driver",
	RECORDS(bindings, binding, PLAIN), FIELD(modules, TOKEN), FIELD(iommu, TOKEN),
	FIELD(iommu_options, TOKEN), FIELD(firmware_iommu, PLAIN), FIELD(interrupts_refused, PLAIN));
#undef THIS

#define THIS struct kernel
static const struct record_type kernel = TABLE("installed kernel",
	FIELD(release, KEY | TOKEN), FIELD(bootable, PLAIN), FIELD(tpu_modules, PLAIN),
	FIELD(installed, VOLATILE | TOKEN));
#undef THIS

#define THIS struct kernels_facts
static const struct record_type kernels = TABLE("kernels",
	RECORDS(installed, kernel, PLAIN), FIELD(default_pinned, PLAIN),
	FIELD(unheld_packages, TOKEN));
#undef THIS

#define THIS struct kernel_event
static const struct record_type kernel_event = TABLE("kernel message",
	FIELD(address, TOKEN), FIELD(sign, TOKEN), FIELD(text, PLAIN), FIELD(order, PLAIN));
#undef THIS

#define THIS struct kernel_log_facts
static const struct record_type kernel_log = TABLE("kernel log",
	RECORDS(events, kernel_event, VOLATILE));
#undef THIS

#define THIS struct node
static const struct record_type node = TABLE("node",
	FIELD(path, KEY | TOKEN), FIELD(exists, PLAIN), FIELD(is_device, PLAIN),
	FIELD(can_open, PLAIN), FIELD(major, VOLATILE), FIELD(minor, VOLATILE), FIELD(mode, PLAIN),
	FIELD(uid, VOLATILE), FIELD(gid, VOLATILE), FIELD(owner, IS_USER), FIELD(group, IS_USER));
#undef THIS

#define THIS struct nodes_facts
static const struct record_type nodes = TABLE("device nodes", RECORDS(nodes, node, PLAIN));
#undef THIS

#define THIS struct lockfile_facts
static const struct record_type lockfile = TABLE("lock file",
	FIELD(kind, TOKEN), FIELD(uid, VOLATILE), FIELD(mode, VOLATILE), FIELD(owner, IS_USER),
	FIELD(accessible, VOLATILE), FIELD(tmp_exists, PLAIN), FIELD(tmp_writable, PLAIN),
	FIELD(tmp_uid, VOLATILE), FIELD(tmp_mode, VOLATILE), FIELD(protected_regular, PLAIN));
#undef THIS

#define THIS struct process
static const struct record_type process = TABLE("process",
	FIELD(pid, PLAIN), FIELD(ppid, PLAIN), FIELD(uid, PLAIN), FIELD(user, IS_USER),
	FIELD(name, PLAIN), FIELD(state, TOKEN), FIELD(started, PLAIN), FIELD(start_ticks, PLAIN),
	FIELD(nodes, TOKEN), FIELD(nodes_deleted, PLAIN), FIELD(vfio_device, PLAIN),
	FIELD(by_mapping, PLAIN), FIELD(holds_lock, PLAIN), FIELD(descriptors_seen, PLAIN),
	RECORD(placement, placement, PLAIN));
#undef THIS

#define THIS struct holders_facts
static const struct record_type holders = TABLE("holders",
	RECORDS(processes, process, VOLATILE), FIELD(busy_nodes, TOKEN), FIELD(lock_held, PLAIN),
	FIELD(unreadable, VOLATILE), FIELD(hidepid, PLAIN), FIELD(as_root, VOLATILE),
	FIELD(foreign_pids, VOLATILE));
#undef THIS

#define THIS struct mappings_facts
static const struct record_type mappings = TABLE("mappings", RECORDS(processes, process, VOLATILE));
#undef THIS

#define THIS struct command
static const struct record_type command = TABLE("command",
	FIELD(pid, PLAIN), FIELD(line, PLAIN), FIELD(libraries, TOKEN));
#undef THIS

#define THIS struct commands_facts
static const struct record_type commands = TABLE("commands", RECORDS(commands, command, VOLATILE));
#undef THIS

#define THIS struct caller_facts
static const struct record_type caller = TABLE("caller",
	FIELD(pid, VOLATILE), FIELD(notebook, PLAIN), FIELD(interpreter, VOLATILE),
	FIELD(replaced_libraries, VOLATILE));
#undef THIS

#define THIS struct library
static const struct record_type library = TABLE("library",
	FIELD(path, PLAIN), FIELD(state, TOKEN), FIELD(size, PLAIN));
#undef THIS

#define THIS struct environment_facts
static const struct record_type environment = TABLE("environment",
	RECORD(named_libtpu, library, PLAIN), RECORD(pluggable_libtpu, library, PLAIN),
	RECORD(loader_libtpu, library, PLAIN), FIELD(flags_file_exists, PLAIN),
	FIELD(missing_preloads, PLAIN), FIELD(log_dir, PLAIN),
	FIELD(log_dir_owner, VOLATILE | IS_USER), FIELD(log_dir_exists, VOLATILE),
	FIELD(log_dir_writable, PLAIN), FIELD(log_dir_free, VOLATILE), FIELD(shm_size, PLAIN),
	FIELD(hugepages, TOKEN));
#undef THIS

#define THIS struct package
static const struct record_type package = TABLE("package",
	FIELD(name, KEY | TOKEN), FIELD(version, TOKEN), FIELD(location, PLAIN),
	FIELD(installer, TOKEN), FIELD(origin, PLAIN), FIELD(importable, PLAIN),
	FIELD(requirements, VOLATILE | TOKEN), FIELD(minimum_jaxlib, VOLATILE | TOKEN),
	FIELD(libtpu_size, VOLATILE), FIELD(tpu_worker_script, PLAIN));
#undef THIS

#define THIS struct python_facts
static const struct record_type python = TABLE("Python",
	FIELD(interpreter, PLAIN), FIELD(version, TOKEN), FIELD(prefix, VOLATILE),
	FIELD(kind, TOKEN), FIELD(asked, VOLATILE), FIELD(search_path, PLAIN),
	FIELD(has_pip, PLAIN), FIELD(has_uv, PLAIN), FIELD(externally_managed, PLAIN),
	FIELD(writable, PLAIN), FIELD(owner_uid, VOLATILE), RECORDS(packages, package, PLAIN),
	FIELD(jax_plugins, TOKEN), RECORD(libtpu, library, PLAIN),
	RECORD(bundled_libtpu, library, PLAIN), FIELD(libtpu_module, PLAIN));
#undef THIS

#define THIS struct nearby_env
static const struct record_type nearby_env = TABLE("other environment",
	FIELD(prefix, KEY), FIELD(kind, TOKEN), FIELD(packages, TOKEN));
#undef THIS

#define THIS struct nearby_facts
static const struct record_type nearby = TABLE("nearby", RECORDS(envs, nearby_env, VOLATILE));
#undef THIS

#define THIS struct tpu_env
static const struct record_type tpu_env = TABLE("slice",
	FIELD(accelerator_type, TOKEN), FIELD(topology, TOKEN),
	FIELD(chips_per_host_bounds, TOKEN), FIELD(host_bounds, TOKEN),
	FIELD(worker, PLAIN), FIELD(slice, PLAIN), FIELD(slices, PLAIN),
	FIELD(name, IS_TPU_NAME), FIELD(zone, IS_ZONE), FIELD(project, IS_PROJECT),
	FIELD(project_number, IS_PROJECT));
#undef THIS

#define THIS struct metadata_facts
static const struct record_type metadata = TABLE("metadata server",
	FIELD(host, VOLATILE), FIELD(failure, PLAIN), RECORD(env, tpu_env, VOLATILE),
	FIELD(preempted, PLAIN), FIELD(maintenance, TOKEN));
#undef THIS

#define THIS struct log_hit
static const struct record_type log_hit = TABLE("log line",
	FIELD(signature, TOKEN), FIELD(source, PLAIN), FIELD(line, PLAIN), FIELD(count, PLAIN),
	FIELD(text, PLAIN), RECORDS(values, variable, PLAIN));
#undef THIS

#define THIS struct log_facts
static const struct record_type log_record = TABLE("log",
	FIELD(sources, VOLATILE), FIELD(lines, VOLATILE), FIELD(modified, VOLATILE),
	FIELD(about_tpu, VOLATILE), FIELD(names_packages, VOLATILE),
	RECORDS(hits, log_hit, VOLATILE));
#undef THIS

#define THIS struct facts
const struct record_type facts_type = TABLE("facts",
	[SEC_SUBJECT] = RECORD(subject, subject, PLAIN),
	[SEC_PLATFORM] = RECORD(platform, platform, PLAIN),
	[SEC_PCI] = RECORD(pci, pci, PLAIN),
	[SEC_DRIVER] = RECORD(driver, driver, PLAIN),
	[SEC_KERNELS] = RECORD(kernels, kernels, PLAIN),
	[SEC_KERNEL_LOG] = RECORD(kernel_log, kernel_log, VOLATILE),
	[SEC_NODES] = RECORD(nodes, nodes, PLAIN),
	[SEC_LOCKFILE] = RECORD(lockfile, lockfile, PLAIN),
	[SEC_HOLDERS] = RECORD(holders, holders, PLAIN),
	[SEC_MAPPINGS] = RECORD(mappings, mappings, VOLATILE),
	[SEC_COMMANDS] = RECORD(commands, commands, VOLATILE),
	[SEC_CALLER] = RECORD(caller, caller, PLAIN),
	[SEC_ENVIRONMENT] = RECORD(environment, environment, PLAIN),
	[SEC_PYTHON] = RECORD(python, python, PLAIN),
	[SEC_NEARBY] = RECORD(nearby, nearby, VOLATILE),
	[SEC_DRIVER_LOG] = RECORD(driver_log, log_record, VOLATILE),
	[SEC_TPU_ENV] = RECORD(tpu_env, tpu_env, PLAIN),
	[SEC_METADATA] = RECORD(metadata, metadata, PLAIN),
	[SEC_LOG] = RECORD(log, log_record, VOLATILE));
#undef THIS

#define THIS struct criteria
const struct record_type criteria_type = TABLE("options",
	FIELD(framework, TOKEN), FIELD(python, PLAIN), FIELD(pid, TOKEN), FIELD(scope, TOKEN),
	FIELD(fail_on, TOKEN), FIELD(allow_busy, PLAIN), FIELD(offline, PLAIN),
	FIELD(launching, PLAIN), FIELD(expect_chips, PLAIN), FIELD(ignore, TOKEN),
	FIELD(only, TOKEN), FIELD(redacted, PLAIN));
#undef THIS

/* clang-format on */
