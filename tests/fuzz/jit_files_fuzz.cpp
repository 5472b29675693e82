// The input is a jitdump file or else a perf map. Read as it grows, it must give the names that it gives
// whole.
#include <fcntl.h>

#include "common/os/files.h"
#include "common/os/temporary_directory.h"
#include "common/symbols/jit_dump.h"
#include "common/symbols/perf_map.h"
#include "tests/fuzz/fuzzing.h"

using namespace sepia;

namespace {

// `open()` gives a reader of `file`, which is empty.
void compare_readers(const os::Descriptor& file, std::string_view bytes, const auto& open) {
    auto early = open();
    for (const std::string_view piece : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
        early.refresh();
        fuzz::require(os::write_all(file.get(), piece), "the input can be written");
    }
    auto late = open();
    early.finish();
    late.finish();
    for (uint64_t address = 0x1000; address < 0x1100; address += 8) {
        const symbols::JitEntry* first = early.find(address);
        const symbols::JitEntry* second = late.find(address);
        fuzz::require((first == nullptr) == (second == nullptr), "both readers know the same addresses");
        if (first == nullptr) continue;
        fuzz::require(first->name == second->name && !first->name.empty(), "both readers give one name");
        fuzz::require(address - first->start < first->size, "an entry covers its address");
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const os::TemporaryDirectory kDirectory;
    static const std::string kPath = kDirectory / "names";
    static const auto kFile =
        std::make_shared<os::Descriptor>(::open(kPath.c_str(), O_RDWR | O_CREAT | O_APPEND, 0600));
    fuzz::require(::ftruncate(kFile->get(), 0) == 0, "the last input can be removed");
    const std::string_view bytes = fuzz::as_text(data, size);
    if (bytes.starts_with("DT")) {
        compare_readers(*kFile, bytes, [] { return symbols::JitDump(kFile); });
    } else {
        compare_readers(*kFile, bytes, [] { return symbols::PerfMap(kPath, nullptr, std::nullopt); });
    }
    return 0;
}
