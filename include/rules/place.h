/* Where the subject's TPU is: on another machine, or in which of this one's chips. */
#pragma once

#include "rules/rule.h"

/* The variable that names a remote TPU Node, or NULL. */
const struct variable *tpu_node_address(const struct inquiry *q);
bool is_pathways_client(const struct inquiry *q);

/* The nodes of the chips that the subject's variables select; all, if they select none. */
struct strings wanted_nodes(const struct inquiry *q);
/* The chip indexes that those variables give. Empty if they are unset or malformed. */
struct numbers visible_chips(const struct inquiry *q);
