// Central differences along row i of a patch.
#include "neighbourhood.h"

INLINE shortv horizontal_difference(Patch patch, int i)
{
    return CONVERT(short, neighbours(patch, i, 1)) - CONVERT(short, neighbours(patch, i, -1));
}

INLINE shortv vertical_difference(Patch patch, int i)
{
    return CONVERT(short, neighbours(patch, i + 1, 0)) - CONVERT(short, neighbours(patch, i - 1, 0));
}
