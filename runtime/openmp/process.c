#include "runtime/guest/guest.h"

const struct SepiaShimNames sepia_shim_names = {"SEPIA_OPENMP", "libsepia-openmp.so"};
