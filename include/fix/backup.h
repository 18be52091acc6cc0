/* Backs up the part of a site-packages folder that an installer is about to change. */
#pragma once

#include "base/str.h"

struct backup {
	const char *site, *folder; /* the folder has the copies, and is hidden within the site */
	struct strings entries;    /* all that the site held */
	struct strings kept;       /* the paths that were copied, relative to the site */
};

/*
 * `changed` has the normalised names of the distributions that will be added or removed. If it is
 * empty, all are backed up. Both functions return NULL, or what went wrong.
 */
const char *backup_make(struct backup *backup, const char *site, struct strings changed);
const char *backup_restore(const struct backup *backup);
void backup_discard(const struct backup *backup);
