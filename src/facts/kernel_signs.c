/* Looks for the messages of 01-kernel.rules in a line of the kernel's log. */
#include "facts/kernel_signs.h"

const struct kernel_sign *kernel_sign_in(const char *line)
{
	foreach (sign, kernel_signs)
		if (contains(line, sign->text))
			return sign;
	return NULL;
}
