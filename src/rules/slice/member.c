/* The host as one worker among several. */
#include "finding/advice.h"
#include "rules/sources.h"

static void check_preempted(const struct model *m, struct finding *f)
{
	const struct metadata_facts *metadata = &m->facts->metadata;

	if (*metadata->failure) {
		skip_as_unseen(f, "the metadata server cannot be reached");
	} else if (metadata->preempted) {
		raise_finding(f, SEV_ERROR,
		              "The metadata server says that this VM has been preempted.");
		fix_summary(f, "Save a checkpoint if there is time, and resume on a new VM.");
		advise_new_vm(m, f, NULL);
	} else if (*metadata->maintenance && !streq(metadata->maintenance, "NONE")) {
		raise_finding(f, SEV_WARNING, "The metadata server announces maintenance: %s.",
		              metadata->maintenance);
		fix_summary(f, "Save a checkpoint now, and expect the job to be interrupted.");
	} else if (*metadata->upcoming) {
		raise_finding(f, SEV_WARNING, "Maintenance is scheduled for this VM, from %s.",
		              metadata->upcoming);
		fix_summary(f,
		            "Save a checkpoint before then, and expect the job to be interrupted.");
	}
}

static const struct message preempted_messages[] = {
	{ "terminal-state", "This TPU has terminal state \"{state}\"",
	  .meaning = "It is {state}, and gone for good.",
	  .source = GCLOUD("command_lib/compute/tpus/tpu_vm"),
	  .example = "This TPU has terminal state \"«PREEMPTED»\"",
	  .near_miss = { "terminal", "other" } },
	{ "preempted-creating", "while in state PREEMPTED", AT_ANY_LEVEL,
	  .meaning = "It was preempted while it was being created.", .source = SKYPILOT_REPLIES,
	  .example = "while in state PREEMPTED", .near_miss = { "PREEMPTED", "other" } },
	{ "audit-preempted", "compute.instances.preempted", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .meaning = "This counts only if it is one of the job's own VMs.",
	  .source = GITHUB("GoogleCloudPlatform/gcpdiag", "gcpdiag/runbook/gce"),
	  .example = "compute.instances.preempted", .near_miss = { "instances", "other" } },
	{ "audit-host-error", "compute.instances.hostError", OF_ANY_PROGRAM | AT_ANY_LEVEL,
	  .meaning = "The VM's host failed.",
	  .source = GITHUB("GoogleCloudPlatform/gcpdiag", "gcpdiag/runbook/gce"),
	  .example = "compute.instances.hostError", .near_miss = { "instances", "other" } },
	{ "audit-maintenance", "compute.instances.terminateOnHostMaintenance",
	  OF_ANY_PROGRAM | AT_ANY_LEVEL, .meaning = "The VM was stopped for maintenance.",
	  .source = GITHUB("GoogleCloudPlatform/gcpdiag", "gcpdiag/runbook/gce"),
	  .example = "compute.instances.terminateOnHostMaintenance",
	  .near_miss = { "terminateOnHostMaintenance", "other" } },
	{ "lame-workers", "lame workers found", FROM_TENSORFLOW | AT_ANY_LEVEL,
	  .meaning = "The TPU has announced that it will be stopped.",
	  .source = TENSORFLOW("tensorflow/python/tpu/session_support.py"),
	  .example = "lame workers found", .near_miss = { "workers", "other" } },
};

static const struct rule preempted = {
	.id = "preempted",
	.title = "the VM is preempted, or due for maintenance",
	.area = AREA_SLICE,
	.severity = SEV_ERROR,
	.about = "The metadata server or a log reports preemption or a host event. Pending "
		 "maintenance is a warning.",
	.sources = CLOUD_DOCS("compute/docs/metadata/predefined-metadata-keys"),
	.needs = SECTION(METADATA),
	.traits = NEEDS_LOCAL_TPU | IN_NODE_SCOPE | STANDS_AFTER_GOOD_TRIAL | BEARS_ON_A_JOB,
	.check[ON_HOST] = check_preempted,
	.advice = "Create the TPU again, and resume from the last checkpoint. A preempted TPU "
		  "counts against the quota until it is deleted.",
	.sign = "the VM is Spot or preemptible, and is gone",
	.messages = MESSAGES(preempted_messages),
};

static void check_needs_all(const struct model *m, struct finding *f)
{
	const struct variable *bounds = first_variable(m->facts, PROCESS_BOUNDS_VARIABLES);
	const struct topology *topology = &m->topology;

	if (topology->workers < 2 || (bounds && bounds_product(bounds->value) == 1))
		return;
	raise_finding(f, SEV_INFO,
	              "This is %s of %ld%s%s. A program started here alone waits for the others "
	              "for ever.",
	              topology->worker == UNSEEN ? "one worker"
	                                         : format("worker %ld", topology->worker),
	              topology->workers, *topology->type ? " in a " : "", topology->type);
	fix_summary(f, m->facts->platform.kubernetes
	                       ? "Start the program in one Pod on every node of the slice."
	                       : "Start your program on every worker at the same time.");
	advise_all_workers(m, f);
}

static void check_waited_alone(const struct model *m, struct finding *f)
{
	const struct trial_facts *trial = &m->facts->trial;

	if (trial->outcome == TRIAL_TIMED_OUT && m->topology.workers > 1)
		raise_finding(f, SEV_ERROR, "After %g s the framework was still %s.",
		              trial->seconds, trial->step);
}

static const struct message slice_needs_all_workers_messages[] = {
	{ "slow-start", "TPU backend initialization is taking more than",
	  AT_ANY_LEVEL | AS_ERROR | FROM_JAX,
	  .meaning = "This line only says that start-up is taking long.",
	  .candidates = "slice-needs-all-workers metadata-unreachable peer-unreachable",
	  .source = JAX_BRIDGE,
	  .example = "UserWarning: TPU backend initialization is taking more than 60.0 seconds. "
	             "Did you run your code on all TPU hosts?",
	  .near_miss = { "TPU backend", "Database" } },
	{ "hosts-missing", "Invalid system configuration: {shape} host topology with", AS_ERROR,
	  .meaning = "The slice has more hosts than took part.",
	  .source = ISSUE("pytorch/xla", 3042),
	  .example = "Invalid system configuration: «2x4» host topology with",
	  .near_miss = { "configuration", "other" } },
};

static const struct rule slice_needs_all_workers = {
	.id = "slice-needs-all-workers",
	.title = "the program must run on every worker of the slice",
	.area = AREA_SLICE,
	.severity = SEV_INFO,
	.about = "Start-up completes only when all workers have joined. A log's 60-second "
		 "message makes this an error.",
	.sign = "the program was started on one worker only",
	.sources = JAX("docs/multi_process.md") TORCH_XLA_ISSUE(7714),
	.traits = NEEDS_LOCAL_TPU | IS_SYMPTOM | BLAMES_A_PEER | TRAILS_FAILURES,
	.check = { [ON_HOST] = check_needs_all, [ON_TRIAL] = check_waited_alone },
	.advice = "Start the program on every worker at once. If you did, one of them "
		  "failed: check them all, and combine the results with `tpudoctor slice`.",
	.advise = advise_all_workers,
	.messages = MESSAGES(slice_needs_all_workers_messages),
	.follows = "runtime-crash",
};

static const struct message distributed_init_messages[] = {
	{ "initialize-late", "distributed.initialize() must be called before any JAX", FROM_JAX,
	  .source = JAX("jax/_src/distributed.py"),
	  .example = "RuntimeError: jax.distributed.initialize() must be called before any JAX "
	             "computations are executed.",
	  .near_miss = { "must be called", "was called" } },
	{ "initialize-twice", "distributed.initialize should only be called once", FROM_JAX,
	  .source = JAX("jax/_src/distributed.py"),
	  .example = "RuntimeError: distributed.initialize should only be called once.",
	  .near_miss = { "distributed.initialize", "logging.initialize" } },
	{ "initialize-missing", "Distributed system is not available; please initialize it via",
	  FROM_JAX,
	  .source =
	          GITHUB("google/orbax", "checkpoint/orbax/checkpoint/_src/multihost/multihost.py"),
	  .example = "ValueError: Distributed system is not available; please initialize it via "
	             "`jax.distributed.initialize()`",
	  .near_miss = { "is not available", "is available" } },
	{ "no-coordinator", "coordinator_address should be defined", FROM_JAX,
	  .meaning = "No cluster was detected.", .source = JAX("jax/_src/distributed.py"),
	  .example = "ValueError: coordinator_address should be defined.",
	  .near_miss = { "should be", "is" } },
	{ "id-taken", "Aborted connect attempt as there is a request from a newer incarnation",
	  .meaning = "Another process took this one's ID, or this one was started twice.",
	  .fix = "Give each process a process_id of its own, end any old processes, and start them "
	         "all again.",
	  .source = COORDINATION_SERVICE SEEN_WITH_REAL_JAX,
	  .example = "Aborted connect attempt as there is a request from a newer incarnation",
	  .near_miss = { "incarnation", "other" } },
	{ "id-restarted", "Incarnation ID mismatch",
	  .meaning = "A task restarted, or two processes share an ID.",
	  .fix = "Give each process a process_id of its own, and restart the whole job together.",
	  .source = COORDINATION_SERVICE, .example = "Incarnation ID mismatch",
	  .near_miss = { "Incarnation", "other" } },
	{ "id-reconnected", "unexpectedly tried to connect with a different incarnation",
	  .meaning = "A task restarted, or two processes share an ID.",
	  .fix = "Give each process a process_id of its own, and restart the whole job together.",
	  .source = COORDINATION_SERVICE,
	  .example = "unexpectedly tried to connect with a different incarnation",
	  .near_miss = { "unexpectedly", "other" } },
	{ "id-too-large", "Unexpected task registered with task={task#}",
	  .meaning = "The coordinator expects no process {task}.",
	  .fix = "Give every process the same num_processes, and IDs from 0 up to one less.",
	  .source = COORDINATION_SERVICE SEEN_WITH_REAL_JAX,
	  .example = "Unexpected task registered with task=«2»",
	  .near_miss = { "Unexpected", "other" } },
	{ "id-unknown", "Unexpected task registered with task_name",
	  .fix = "Give every process the same num_processes, and IDs from 0 up to one less.",
	  .source = COORDINATION_SERVICE, .example = "Unexpected task registered with task_name",
	  .near_miss = { "Unexpected", "other" } },
	{ "no-process-count", "Number of processes must be defined", FROM_JAX,
	  .meaning = "No cluster was detected.", .source = JAX("jax/_src/distributed.py"),
	  .example = "Number of processes must be defined", .near_miss = { "processes", "other" } },
	{ "no-process-id", "The process id of the current process must be defined", FROM_JAX,
	  .meaning = "No cluster was detected.", .source = JAX("jax/_src/distributed.py"),
	  .example = "The process id of the current process must be defined",
	  .near_miss = { "process", "other" } },
};

static const struct rule distributed_init = {
	.id = "distributed-init",
	.title = "jax.distributed.initialize() is missing, late or lacks its arguments",
	.area = AREA_SLICE,
	.severity = SEV_ERROR,
	.about = "It must run once, before any other JAX call, and must be able to detect "
		 "the cluster.",
	.sources = JAX("jax/_src/distributed.py"),
	.follows = "metadata-unreachable",
	.advice = "Call jax.distributed.initialize() once, before any other use of JAX. "
		  "Outside a TPU VM or GKE, pass coordinator_address, num_processes and "
		  "process_id.",
	.messages = MESSAGES(distributed_init_messages),
};

static const struct message peer_unreachable_messages[] = {
	{ "coordinator-name", "Failed to recognize coordinator address {address}", FROM_JAX,
	  .meaning = "{address} did not resolve in time.",
	  .source = JAX("jax/_src/clusters/cloud_tpu_cluster.py"),
	  .example = "RuntimeError: Failed to recognize coordinator address «job-0.job»",
	  .near_miss = { "Failed to recognize", "Using" } },
	{ "peer-poll", "CoordinationService/PollForError", LAST_RESORT,
	  .source = COORDINATION_SERVICE,
	  .example = "RPC: /tensorflow.CoordinationService/PollForError [type.googleapis.com]",
	  .near_miss = { "PollForError", "GetKeyValue" } },
	{ "peer-register", "CoordinationService/RegisterTask", LAST_RESORT,
	  .source = COORDINATION_SERVICE,
	  .example = "RPC: /tensorflow.CoordinationService/RegisterTask",
	  .near_miss = { "RegisterTask", "GetKeyValue" } },
	{ "peer-heartbeat", "CoordinationService/Heartbeat", LAST_RESORT,
	  .source = COORDINATION_SERVICE,
	  .example = "RPC: /tensorflow.CoordinationService/Heartbeat",
	  .near_miss = { "Heartbeat", "GetKeyValue" } },
	{ "peer-fatal", "the JAX distributed service detected fatal errors", LAST_RESORT | FROM_JAX,
	  .source = XLA("xla/pjrt/distributed/client.h"),
	  .example =
	          "Terminating process because the JAX distributed service detected fatal errors.",
	  .near_miss = { "fatal errors", "a new task" } },
	{ "peer-port", "Failed to connect to {host}:8471", .meaning = "{host} did not answer.",
	  .source = JAX_ISSUE(30834),
	  .example = "DEADLINE_EXCEEDED: Failed to connect to «192.0.2.9»:8471",
	  .near_miss = { "8471", "6379" } },
	{ "peer-mesh", "mesh_service.cc*WaitForConnected(", FROM_TORCH,
	  .candidates = "peer-unreachable xrt-obsolete", .source = USERS_LOGS,
	  .example = "mesh_service.cc:316 : Check failed: impl_->channel->WaitForConnected( "
	             "std::chrono",
	  .near_miss = { "mesh_service", "grpc_server" } },
	{ "peer-silent", "stopped sending heartbeats): {dead*} The tasks have crashed",
	  .meaning = "These tasks died or froze: {dead}.",
	  .fix = "Read the logs of tasks {dead}, and their VMs' events. This worker only noticed.",
	  .source = COORDINATION_SERVICE SEEN_WITH_REAL_JAX,
	  .example = "stopped sending heartbeats):\n«3»\nThe tasks have crashed",
	  .near_miss = { "heartbeats", "other" } },
	{ "peer-silent-cut", "stopped sending heartbeats): /job:*task:{dead#}",
	  .meaning = "Task {dead} died or froze.",
	  .fix = "Read the log of task {dead}, and its VM's events. This worker only noticed.",
	  .source = COORDINATION_SERVICE,
	  .example = "stopped sending heartbeats):\n/job:jax_worker/replica:0/task:«3»",
	  .near_miss = { "heartbeats", "other" } },
	{ "peer-unhealthy", "The following tasks are unhealthy", LAST_RESORT,
	  .source = COORDINATION_SERVICE, .example = "The following tasks are unhealthy",
	  .near_miss = { "following", "other" } },
	{ "peer-timed-out", "heartbeat timeout. This indicates that the remote task has failed",
	  .source = COORDINATION_SERVICE,
	  .example = "Task 3 heartbeat timeout. This indicates that the remote task has failed",
	  .near_miss = { "heartbeat", "other" } },
	{ "peer-late",
	  "of tasks that reached the barrier: {reached#}/{all#}. The first task at the barrier: "
	  "{first}. Some timed out task names: {late}",
	  .meaning = "{reached} of {all} tasks came, and task {first} was the first. Task {late} "
	             "is among those that did not.",
	  .source = COORDINATION_SERVICE SEEN_WITH_REAL_JAX,
	  .example = "of tasks that reached the barrier: «3»/«4».\nThe first task at the barrier: "
	             "«0». Some timed out task names:\n«2»",
	  .near_miss = { "reached", "other" } },
	{ "peer-left", "Shutdown barrier has failed",
	  .meaning = "One task exited while the others ran on. It is the one that reached the "
	             "barrier first.",
	  .fix = "Read the log of the first task at the barrier, whose own error ended it.",
	  .source = COORDINATION_SERVICE SEEN_WITH_REAL_JAX,
	  .example = "Shutdown barrier has failed", .near_miss = { "Shutdown", "other" } },
	{ "leader-gone", "Either the leader task was preempted/died/restarted",
	  .meaning = "Process 0, the coordinator, is gone or cannot be reached.",
	  .fix = "Read the log of process 0, and its VM's events.",
	  .source = XLA("xla/pjrt/distributed/coordination/coordination_service_agent.cc")
	          SEEN_WITH_REAL_JAX,
	  .example = "Either the leader task was preempted/died/restarted",
	  .near_miss = { "preempted", "other" } },
	{ "leader-stopped", "Coordination service has stopped",
	  .meaning = "Process 0, the coordinator, failed first.",
	  .fix = "Read the log of process 0.", .source = COORDINATION_SERVICE,
	  .example = "Coordination service has stopped", .near_miss = { "Coordination", "other" } },
	{ "peer-absent", "Deadline Exceeded*CoordinationService/RegisterTask",
	  .meaning = "Not every process joined in time.",
	  .fix = "Start the program on every worker, with the same num_processes. If you did, see "
	         "that the coordinator's port is open between them.",
	  .source = COORDINATION_SERVICE SEEN_WITH_REAL_JAX,
	  .example = "Deadline Exceeded\n\nRPC: /tensorflow.CoordinationService/RegisterTask",
	  .near_miss = { "CoordinationService", "other" } },
	{ "peer-no-backend",
	  "GetKeyValue() timed out with key: *local_topology/{platform}/{process#}",
	  .meaning = "Process {process} joined, and never started its backend.",
	  .fix = "Let every process use its devices, as with jax.devices(). Read the log of "
	         "process {process}.",
	  .source = XLA("xla/pjrt/distributed/topology_util.cc") SEEN_WITH_REAL_JAX,
	  .example = "GetKeyValue() timed out with key: cpu:local_topology/«cpu»/«1»",
	  .near_miss = { "local_topology", "other" } },
	{ "peer-no-value", "GetKeyValue() timed out with key", LAST_RESORT,
	  .source = XLA("xla/pjrt/distributed/coordination/coordination_service_agent.cc"),
	  .example = "GetKeyValue() timed out with key", .near_miss = { "GetKeyValue", "other" } },
	{ "session-lost", "lost connection from worker with address {worker}",
	  .meaning = "{worker} stopped answering. Look there for a kill or an eviction.",
	  .source = DEBUGGING_WIKI("symptoms/session-failing"),
	  .example = "lost connection from worker with address «192.0.2.3:8471»",
	  .near_miss = { "connection", "other" } },
	{ "session-injected", "detected error injected from worker with address: {worker}",
	  .meaning = "Software on {worker} raised the error. Read its earlier lines.",
	  .source = DEBUGGING_WIKI("symptoms/session-failing"),
	  .example = "detected error injected from worker with address: «192.0.2.3:8471»",
	  .near_miss = { "detected", "other" } },
	{ "slice-flapping", "SLICE_FAILURE_FLAPPING_TASK_ERROR",
	  .meaning = "A task restarted into a slice that was already built.",
	  .fix = "Stop all workers, and then start them together.",
	  .source = DEBUGGING_WIKI("symptoms/slice-failure"),
	  .example = "SLICE_FAILURE_FLAPPING_TASK_ERROR",
	  .near_miss = { "SLICE_FAILURE_FLAPPING_TASK_ERROR", "other" } },
	{ "slice-failure", "Detected failure SLICE_FAILURE_{kind} in", LAST_RESORT,
	  .meaning = "The slice was torn down, usually after an earlier error on one worker.",
	  .source = DEBUGGING_WIKI("symptoms/slice-failure"),
	  .example = "Detected failure SLICE_FAILURE_«WORKER_UNAVAILABLE» in",
	  .near_miss = { "SLICE_FAILURE_", "other" } },
	{ "slice-channel", "Failed to establish SliceBuilder grpc channel to {worker}",
	  .meaning = "{worker} did not answer.", .source = USERS_LOGS,
	  .example = "Failed to establish SliceBuilder grpc channel to «192.0.2.3:8471»",
	  .near_miss = { "SliceBuilder", "other" } },
	{ "workers-halted", "Some workers have halted with an unrecoverable error",
	  .meaning = "A worker failed. The job did not hang.",
	  .source = XLA("docs/megascale/debugging_workflow.md"),
	  .example = "Some workers have halted with an unrecoverable error",
	  .near_miss = { "unrecoverable", "other" } },
	{ "coordinator-aborts", "Aborting the coordinator as an unrecoverable error is reported",
	  .source = DEBUGGING_WIKI("symptoms/megascale-hang"),
	  .example = "Aborting the coordinator as an unrecoverable error is reported",
	  .near_miss = { "unrecoverable", "other" } },
	{ "pathways-no-proxy", "Unable to establish connection to ifrt_proxy server", FROM_JAX,
	  .fix = "Check JAX_BACKEND_TARGET and the head Pod. With CANCELLED in the message, "
	         "another client is connected.",
	  .source = CLOUD_DOCS(
		  "ai-hypercomputer/docs/workloads/pathways-on-cloud/troubleshooting-pathways"),
	  .example = "Unable to establish connection to ifrt_proxy server",
	  .near_miss = { "connection", "other" } },
	{ "pathways-proxy-gone", "IFRT proxy server was terminated", FROM_JAX,
	  .fix = "Read the logs of pathways-worker and pathways-rm.",
	  .source = DEBUGGING_WIKI("symptoms/ifrt-proxy-terminated"),
	  .example = "IFRT proxy server was terminated", .near_miss = { "terminated", "other" } },
	{ "pathways-closed", "GrpcClientSession: writes no longer allowed", FROM_JAX,
	  .fix = "Read the logs of pathways-worker and pathways-rm.",
	  .source = DEBUGGING_WIKI("symptoms/ifrt-proxy-terminated"),
	  .example = "GrpcClientSession: writes no longer allowed",
	  .near_miss = { "GrpcClientSession", "other" } },
	{ "pathways-pipe", "Pipe from scheduler to aggregator {worker} closed unexpectedly",
	  .meaning = "{worker} died. The one that reports it did not.",
	  .source = DEBUGGING_WIKI("symptoms/data-loss-pipe-closed"),
	  .example = "Pipe from scheduler to aggregator «w3» closed unexpectedly",
	  .near_miss = { "unexpectedly", "other" } },
	{ "pathways-peer", "lost connection to peer at {peer}", NEEDS_TPU_CONTEXT,
	  .meaning = "That node died. The one that reports it did not.",
	  .source = DEBUGGING_WIKI("symptoms/data-loss-pipe-closed"),
	  .example = "TPU job: lost connection to peer at «http://machine/node-3/events»",
	  .near_miss = { "connection", "other" } },
	{ "xrt-master", "Failed to connect to client mesh master", FROM_TORCH, .source = USERS_LOGS,
	  .example = "Failed to connect to client mesh master",
	  .near_miss = { "connect", "other" } },
	{ "xrt-rendezvous", "Failed to meet rendezvous", FROM_TORCH,
	  .meaning = "Another process died or never got there.", .source = USERS_LOGS,
	  .example = "Failed to meet rendezvous", .near_miss = { "rendezvous", "other" } },
	{ "tf-master", "Failed to connect to the Tensorflow master", FROM_TENSORFLOW | AT_ANY_LEVEL,
	  .fix = "Check the TPU's state and address. On a TPU VM, pass tpu='local'.",
	  .candidates = "peer-unreachable tpu-node-retired tensorflow-resolver",
	  .source = TENSORFLOW("tensorflow/python/tpu/tpu_system_metadata.py"),
	  .example = "Failed to connect to the Tensorflow master",
	  .near_miss = { "Tensorflow", "other" } },
	{ "peer-barrier", "Barrier timed out. Id", .source = COORDINATION_SERVICE,
	  .example = "DEADLINE_EXCEEDED: Barrier timed out. Id: PjRT_Client_Connect",
	  .near_miss = { "Barrier", "other" } },
	{ "peer-barrier-older", "Barrier timed out. Barrier_id", .source = COORDINATION_SERVICE,
	  .example = "DEADLINE_EXCEEDED: Barrier timed out. Barrier_id: PjRT_Client_Connect",
	  .near_miss = { "Barrier_id", "other" } },
};

static const struct rule peer_unreachable = {
	.id = "peer-unreachable",
	.title = "another worker died, never started or cannot be reached",
	.area = AREA_SLICE,
	.severity = SEV_ERROR,
	.about = "The cause is on another host or in the network, and not in this log. Where the "
		 "message names tasks, they are given.",
	.sign = "another worker's log has an earlier error",
	.sources = COORDINATION_SERVICE,
	.traits = IS_SYMPTOM | BLAMES_A_PEER | TRAILS_FAILURES,
	.advice = "Find the worker that failed first: give all workers' logs or results to "
		  "`tpudoctor slice`. If none failed, look for a firewall rule between them.",
	.advise = advise_all_workers,
	.messages = MESSAGES(peer_unreachable_messages),
};

const struct rule *const member_rules[] = { &preempted, &slice_needs_all_workers, &distributed_init,
	                                    &peer_unreachable, NULL };
