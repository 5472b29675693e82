// Within the transport: maps more of an open channel.
#pragma once

#include "runtime/transport/channel.h"

// The caller holds the ring, so that no other thread maps it too.
bool sepia_map_ring(struct SepiaChannel* channel, uint32_t index);
