#include "collector/tracking/generated_code.h"

namespace sepia::collector {
namespace {

// A JIT uses an address again without telling, so the code there is compared from time to time.
constexpr Nanoseconds kCodeTrustedFor = 500 * kMillisecond;
constexpr size_t kComparedCodeBytes = 64;
constexpr size_t kMostGeneratedPoints = 1 << 17;

}  // namespace

std::optional<arch::TracedFrame> GeneratedCode::frame_at(arch::CodePoint point,
                                                         const arch::CodeReader& read) {
    if (const auto* known = known_frame_at(point)) return *known;
    if (points_.size() > kMostGeneratedPoints) points_.clear();
    Traced& traced = points_.find_or_make(point.key(), [] { return Traced{}; });
    traced.trusted_until = now_ + kCodeTrustedFor;
    const std::string code = read(point.address, kComparedCodeBytes);
    if (const size_t hash = std::hash<std::string>{}(code); !code.empty() && hash != traced.code_hash) {
        traced.code_hash = hash;
        traced.frame = arch::FrameTracer(read).to_return(point);
    }
    return traced.frame;
}

}  // namespace sepia::collector
