/* Compiles the .rules files to C, looking up their functions and enums in the C files given. */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "rulec/stanza.h"

static void write_file(const char *path, void (*print)(void))
{
	if (!freopen(path, "w", stdout))
		err(1, "cannot write %s", path);
	print();
	if (fflush(stdout) != 0 || ferror(stdout))
		err(1, "cannot write %s", path);
}

/* Sorts by file name alone, because its leading number gives the order across folders. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(path_base(*(const char *const *)a), path_base(*(const char *const *)b));
}

int main(int argc, char **argv)
{
	if (argc < 4) {
		fputs("usage: rulec HEADER TABLES FILE...\n", stderr);
		return 2;
	}

	struct strings paths = strings_from((const char *const *)argv + 3);

	list_sort(&paths, compare_names);
	foreach (path, paths)
		read_file(*path);
	check_stanzas();
	if (slips)
		return 1;
	write_file(argv[1], write_header);
	write_file(argv[2], write_tables);
	return 0;
}
