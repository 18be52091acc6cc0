/* The examples in tests/examples, which need no rights and no files. */
#include "views.h"

TEST(each_example_holds)
{
	try_examples("tests/examples", "");
}
