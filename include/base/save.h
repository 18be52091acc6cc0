/* Writes a result to the path that the user named, without harming what is there. */
#pragma once

/*
 * A regular file is replaced atomically, and keeps its owner, its mode and the links to it. A file
 * that this process has read as input is refused. Returns NULL, or why it was not written.
 */
const char *save_text(const char *path, const char *text);
