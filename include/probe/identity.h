/* Looks up users and groups, and switches to the subject's user and root directory. */
#pragma once

#include "facts/facts.h"

/*
 * Names come from /etc/passwd and /etc/group alone. NSS modules can hang on the network, do not
 * load in a static binary, and would be the container's own code after a chroot.
 * An unlisted user or group is named by its number.
 */
const char *user_name(long uid);
const char *group_name(long gid);
/* "" for an unlisted user. */
const char *user_home(long uid);
struct numbers user_groups(const char *user);

bool subject_differs(const struct subject_facts *subject);
/* Takes on the subject's root, user and groups for good. Returns 0 or a negative errno. */
int become_subject(const struct subject_facts *subject);
/* Whether the subject may use `path`. Call become_subject() first. `mode` is as for access(). */
bool subject_may(const struct subject_facts *subject, const char *path, int mode);
/* The path, or a directory above it, that someone other than root can change; NULL if none. */
const char *changeable_by_others(const char *path);
