#include "features/mpi/otf2/otf2_export.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <memory>

#include "common/os/files.h"
#include "features/mpi/otf2/archive.h"
#include "features/mpi/replay/clocks.h"

namespace sepia::analyzer::mpi {
namespace {

constexpr const char* kArchiveFiles[] = {"/traces.otf2", "/traces.def", "/traces"};

// Each has two files, as if it had a trace.
constexpr uint32_t kMostUntracedRanks = 100'000;

// A definition must fit into a chunk, and a group takes up to 9 bytes a member.
constexpr uint64_t kDefinitionBytesForRank = 10;

ArchiveLayout lay_out(const Job& job) {
    ArchiveLayout layout;
    for (uint32_t number = 0; number < job.world_size; ++number) layout.locations.push_back({number});
    for (const JobRank& rank : job.ranks) {
        layout.origin = std::min(layout.origin, job.corrected(rank, rank.run.from));
        for (const uint32_t thread : rank.threads) {
            if (thread == rank.threads.front()) {
                layout.locations[rank.number].thread = thread;
            } else {
                layout.locations.push_back({rank.number, thread});
            }
        }
    }
    std::map<std::string, OTF2_RegionRef> regions;
    for (uint32_t site = 0; site < job.sites.size(); ++site) {
        const auto [entry, is_new] = regions.try_emplace(job.sites[site].call, regions.size());
        if (is_new) layout.sites_of_regions.push_back(site);
        layout.regions_of_sites.push_back(entry->second);
    }
    return layout;
}

// By itself the library prints a line for each of its functions that an error passes through.
OTF2_ErrorCode keep_quiet(void*, const char*, uint64_t, const char*, OTF2_ErrorCode code, const char*,
                          va_list) {
    return code;
}

OTF2_FlushType always_flush(void*, OTF2_FileType, OTF2_LocationRef, void*, bool) {
    return OTF2_FLUSH;
}

void write_archive(const Job& job, Nanoseconds realtime, const std::string& directory, Notes& notes) {
    // With no second callback, flushes leave no events of their own.
    static constexpr OTF2_FlushCallbacks kFlushing{always_flush, nullptr};
    OTF2(Error_RegisterCallback)(keep_quiet, nullptr);
    const uint64_t definition_bytes =
        std::clamp(kDefinitionBytesForRank * job.world_size, OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_MAX);
    std::unique_ptr<OTF2_Archive, OTF2_ErrorCode (*)(OTF2_Archive*)> owner(
        checked(OTF2(Archive_Open)(directory.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                                   definition_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)),
        OTF2(Archive_Close));
    OTF2_Archive* archive = owner.get();
    check(OTF2(Archive_SetFlushCallbacks)(archive, &kFlushing, nullptr));
    check(OTF2(Archive_SetSerialCollectiveCallbacks)(archive));
    check(OTF2(Archive_SetCreator)(archive, "Sepia"));

    ArchiveLayout layout = lay_out(job);
    check(OTF2(Archive_OpenEvtFiles)(archive));
    check(OTF2(Archive_OpenDefFiles)(archive));
    for (size_t location = 0; location < layout.locations.size(); ++location) {
        OTF2_EvtWriter* writer = checked(OTF2(Archive_GetEvtWriter)(archive, location));
        write_events(job, location, writer, layout, notes);
        check(OTF2(Archive_CloseEvtWriter)(archive, writer));
        // Readers expect this file, though it is empty.
        check(OTF2(Archive_CloseDefWriter)(archive, checked(OTF2(Archive_GetDefWriter)(archive, location))));
    }
    check(OTF2(Archive_CloseEvtFiles)(archive));
    check(OTF2(Archive_CloseDefFiles)(archive));
    write_definitions(job, layout, realtime, checked(OTF2(Archive_GetGlobalDefWriter)(archive)));
    check(OTF2(Archive_Close)(owner.release()));
}

}  // namespace

Notes write_otf2(const Parts& parts, const Query& query, const std::string& directory) {
    find_in_otf2("OTF2_Archive_Open");  // Before the long work.
    for (const char* name : kArchiveFiles) {
        if (os::exists(directory + name))
            throw Error(
                fmt::format("{}{} is there already. Remove it, or name another directory.", directory, name));
    }
    Job job = load_job(parts, query, Samples::left_out);
    if (job.ranks.empty()) throw_no_trace(parts);
    if (job.world_size - job.ranks.size() > kMostUntracedRanks) {
        throw Error(
            fmt::format("OTF2 needs files for every rank, and more than {} of this job's have no trace. Use "
                        "'sepia export trace'.",
                        kMostUntracedRanks));
    }
    std::error_code failure;
    std::filesystem::create_directories(directory, failure);
    if (failure) throw Error(fmt::format("cannot make the directory {}: {}", directory, failure.message()));
    correct_clocks(job);
    Notes notes = job.notes;
    try {
        write_archive(job, parts.origin(), directory, notes);
    } catch (const Error&) {
        for (const char* name : kArchiveFiles) std::filesystem::remove_all(directory + name, failure);
        throw;
    }
    if (std::ranges::any_of(job.ranks,
                            [&job](const JobRank& rank) { return job.whole_until(rank) != kNever; }))
        notes.push_back(
            warning("The trace lacks calls, so some messages have only one end. See: sepia report mpi"));
    return notes;
}

}  // namespace sepia::analyzer::mpi
