/* Reads what a program or a shared library asks of the dynamic loader. */
#pragma once

#include "base/str.h"

struct dynamic {
	bool was_read;
	struct strings needed;
	struct strings rpath, runpath; /* folders, with $ORIGIN replaced */
};

struct dynamic dynamic_read(const char *path);
