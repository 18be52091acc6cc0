/* Compiles the .rules files to C, looking up their functions and enums in the C files given. */
#include <errno.h>
#include <string.h>

#include "rulec/stanza.h"

static const char *read_whole(const char *path)
{
	FILE *file = fopen(path, "r");
	struct buf text = { 0 };
	char chunk[BUFSIZ];

	if (!file)
		return NULL;
	for (size_t len; (len = fread(chunk, 1, sizeof(chunk), file));)
		buf_add_bytes(&text, chunk, len);
	fclose(file);
	return buf_text(&text);
}

static bool write_file(const char *path, void (*write)(const struct knowledge *, FILE *),
                       const struct knowledge *all)
{
	FILE *out = fopen(path, "w");

	if (out)
		write(all, out);
	if (out && fclose(out) == 0)
		return true;
	fprintf(stderr, "rulec: cannot write %s: %s\n", path, strerror(errno));
	return false;
}

/* Sorts by file name alone, because its leading number gives the order across folders. */
static int compare_names(const void *a, const void *b)
{
	return strcmp(path_base(*(const char *const *)a), path_base(*(const char *const *)b));
}

int main(int argc, char **argv)
{
	static struct knowledge all;

	if (argc < 4) {
		fputs("usage: rulec HEADER TABLES FILE...\n", stderr);
		return 2;
	}

	struct strings paths = strings_from((const char *const *)argv + 3);

	list_sort(&paths, compare_names);
	foreach (path, paths) {
		const char *text = read_whole(*path);

		if (!text) {
			fprintf(stderr, "rulec: cannot read %s: %s\n", *path, strerror(errno));
			return 2;
		}
		if (has_suffix(*path, ".rules"))
			read_stanzas(&all, *path, text);
		else
			buf_add(&all.code, text);
	}
	check_stanzas(&all);
	return all.slips || !write_file(argv[1], write_header, &all) ||
	       !write_file(argv[2], write_tables, &all);
}
