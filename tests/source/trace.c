/*
 * Linked into a program that was compiled with -fsanitize-coverage=trace-pc, this marks each block
 * that runs, in shared memory whose key is the size of the program's code. gcov would lose each
 * process that ends by _exit(), exec or a signal, and each that changes its user or its root.
 */
#include <stdlib.h>
#include <sys/shm.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr)
 */

extern const char __executable_start[], etext[];
void __sanitizer_cov_trace_pc(void);

static char *marks;

__attribute__((constructor(101))) static void attach(void)
{
	size_t size = (size_t)etext - (size_t)__executable_start;

	marks = shmat(shmget((key_t)size, size, IPC_CREAT | 0666), NULL, 0);
	if (marks == (void *)-1)
		abort();
}

void __sanitizer_cov_trace_pc(void)
{
	marks[(size_t)__builtin_return_address(0) - (size_t)__executable_start] = 1;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,performance-no-int-to-ptr) */
