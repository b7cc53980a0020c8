#include "activation.h"

#define FUNCTION ACTIVATION
#include "unary.h"
