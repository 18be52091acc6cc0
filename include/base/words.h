/* Formats counts, sizes, durations and lists for people to read. */
#pragma once

#include "base/str.h"

/* "1 chip", "4 chips" */
const char *words_count(long count, const char *noun);
/* "8 MiB" */
const char *words_size(long bytes);
/* "3 h" */
const char *words_duration(long seconds);
/* "0-36,38-63". The numbers need not be sorted. */
const char *words_ranges(struct numbers numbers);
/* Folds names that differ in a final number: "/dev/vfio/0-3, /dev/vfio/vfio". */
const char *words_names(struct strings names);
/* "a, b and c", with `conjunction` before the last. */
const char *words_list(struct strings items, const char *conjunction);
/* " Did you mean 'x'?" for the choice nearest to a mistyped word, or "". */
const char *words_suggestion(const char *typed, struct strings choices);
