// The whole public API.

#ifndef RLX_RLX_H
#define RLX_RLX_H

#include "rlx/Evaluate.h"
#include "rlx/Executable.h"
#include "rlx/Graph.h"
#include "rlx/Interop.h"
#include "rlx/ModelFile.h"
#include "rlx/Packed.h"
#include "rlx/TensorFile.h"
#include "rlx/Transforms.h"
#include "rlx/Version.h"

#endif // RLX_RLX_H
