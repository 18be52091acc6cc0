/* Declares the shapes that the arguments of a fix's steps must have. */
#pragma once

#include "base/str.h"

enum shape {
	SHAPE_END,
	SHAPE_WORD, /* a name, a release or a number; never an option */
	SHAPE_WORD_OR_NONE,
	SHAPE_NUMBER,
	SHAPE_PID,
	SHAPE_PATH,
	SHAPE_PYTHON,
	SHAPE_SELF,
	SHAPE_NODE,
	SHAPE_PCI_ADDRESS,
	SHAPE_REQUIREMENT,
	SHAPE_KERNEL_PACKAGE,
	SHAPE_UNIT,
	SHAPE_ENGINE,
	SHAPE_VARIABLE,
	SHAPE_VALUE,
	SHAPE_SHARED_DIR,
};

/* The only pages that pip is ever pointed to. */
#define JAX_LINKS "https://storage.googleapis.com/jax-releases/libtpu_releases.html"
#define TORCH_XLA_NIGHTLY_LINKS "https://storage.googleapis.com/libtpu-releases/index.html"
#define TORCH_XLA_LINKS "https://storage.googleapis.com/libtpu-wheels/index.html"
#define TENSORFLOW_LINKS "https://storage.googleapis.com/libtpu-tf-releases/index.html"

bool shape_fits(enum shape shape, const char *text);
