// Makes a result of a recording, with the resolver and the recorder that every collection uses.
#pragma once

#include "collector/import/perf_data/reader.h"
#include "collector/ledgers/ledger.h"
#include "common/os/progress.h"
#include "common/text/note.h"

namespace sepia::collector::perf_data {

struct ImportSettings {
    std::string sepia_version;
    std::vector<std::string> search_directories;
    std::string kallsyms;  // As for RecordedKernel.
    // These two overrule the recording, unless they are empty or 0.
    std::string cpu_model;
    uint32_t threads_per_core = 0;
    bool stores_arguments = true;
    std::vector<OpenLedger> ledgers;
};

struct Imported {
    uint64_t samples = 0;
    size_t events = 0;
    Notes notes;
};

// Whether its first event is a clock or counts cycles, as that of `collect hotspots` does.
bool is_of_hotspots(const Recording& recording);

// Throws Error, and may then leave an unfinished part.
Imported import_recording(Reader& reader, const std::string& part_path, const ImportSettings& settings,
                          os::Progress& progress);

}  // namespace sepia::collector::perf_data
