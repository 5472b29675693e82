#include "analyzer/query/parts.h"

#include "common/os/files.h"
#include "common/os/progress.h"
#include "common/result/directory.h"

namespace sepia::analyzer {

Parts::Parts(const std::string& result, bool shows_progress)
    : name_(result), paths_(result::find_parts(result)), shows_progress_(shows_progress) {
    if (name_.empty()) name_ = os::directory_name(paths_.at(0));
    if (name_.starts_with("./") && name_.size() > 2) name_.erase(0, 2);
    if (paths_.size() > 1) return;
    loaded_.push_back(result::read_part(paths_.at(0)));
    paths_.clear();
}

Parts::Parts(std::string name, std::vector<result::Part> parts)
    : name_(std::move(name)), loaded_(std::move(parts)) {}

void Parts::for_each(const std::function<void(const result::Part&)>& visit) const {
    for (const result::Part& part : loaded_) visit(part);
    os::Progress progress(shows_progress_);
    for (size_t index = 0; index < paths_.size(); ++index) {
        progress.update("Reading parts", index, paths_.size());
        visit(result::read_part(paths_[index]));
    }
}

void Parts::for_each_chunk(const result::Part& part,
                           const std::function<void(std::span<const result::Sample>)>& visit) const {
    os::Progress progress(shows_progress_ && paths_.empty());
    const uint64_t total = result::count_samples(part);
    uint64_t done = 0;
    result::for_each_sample_chunk(part, [&](std::span<const result::Sample> samples) {
        visit(samples);
        progress.update("Reading samples", done += samples.size(), total);
    });
}

}  // namespace sepia::analyzer
