// What the events refer to: hosts, ranks and threads, functions, and communicators.
#include <fmt/format.h>

#include <map>
#include <numeric>

#include "features/mpi/otf2/archive.h"

namespace sepia::analyzer::mpi {
namespace {

OTF2_RegionRole region_role(Role role) {
    if (role >= Role::send && role <= Role::probe) return OTF2_REGION_ROLE_POINT2POINT;
    switch (role) {
        case Role::barrier:
            return OTF2_REGION_ROLE_BARRIER;
        case Role::one_to_all:
            return OTF2_REGION_ROLE_COLL_ONE2ALL;
        case Role::all_to_one:
            return OTF2_REGION_ROLE_COLL_ALL2ONE;
        case Role::all_to_all:
            return OTF2_REGION_ROLE_COLL_ALL2ALL;
        case Role::scan:
        case Role::neighbours:
            return OTF2_REGION_ROLE_COLL_OTHER;
        case Role::one_sided:
            return OTF2_REGION_ROLE_RMA;
        case Role::file:
            return OTF2_REGION_ROLE_FILE_IO;
        default:
            return OTF2_REGION_ROLE_FUNCTION;
    }
}

class DefinitionWriter {
public:
    DefinitionWriter(const Job& job, const ArchiveLayout& layout, OTF2_GlobalDefWriter* writer)
        : job_(job), layout_(layout), writer_(writer) {}

    OTF2_StringRef string(const std::string& text) {
        const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
        if (is_new) check(OTF2(GlobalDefWriter_WriteString)(writer_, entry->second, text.c_str()));
        return entry->second;
    }

    void write_locations() {
        check(OTF2(GlobalDefWriter_WriteSystemTreeNode)(writer_, 0, string("job"), string("machine"),
                                                        OTF2_UNDEFINED_SYSTEM_TREE_NODE));
        std::map<std::string, OTF2_SystemTreeNodeRef> hosts;
        for (const JobRank& rank : job_.ranks) {
            const auto [host, is_new] = hosts.try_emplace(rank.host, hosts.size() + 1);
            if (!is_new) continue;
            check(OTF2(GlobalDefWriter_WriteSystemTreeNode)(writer_, host->second, string(rank.host),
                                                            string("node"), 0));
        }
        for (uint32_t number = 0; number < job_.world_size; ++number) {
            const uint32_t rank = job_.rank_of(static_cast<int32_t>(number));
            check(OTF2(GlobalDefWriter_WriteLocationGroup)(
                writer_, number, string(fmt::format("MPI Rank {}", number)), OTF2_LOCATION_GROUP_TYPE_PROCESS,
                rank == kNone ? 0 : hosts[job_.ranks[rank].host], OTF2_UNDEFINED_LOCATION_GROUP));
        }
        for (size_t id = 0; id < layout_.locations.size(); ++id) {
            const ArchiveLocation& location = layout_.locations[id];
            const std::string name = id < job_.world_size
                                         ? "Master thread"
                                         : fmt::format("Thread {}", job_.threads[location.thread].owner.tid);
            check(OTF2(GlobalDefWriter_WriteLocation)(
                writer_, id, string(name), OTF2_LOCATION_TYPE_CPU_THREAD, location.events, location.number));
        }
    }

    void write_regions() {
        const auto write = [this](OTF2_RegionRef id, const std::string& name, OTF2_RegionRole role,
                                  OTF2_Paradigm paradigm) {
            check(OTF2(GlobalDefWriter_WriteRegion)(
                writer_, id, string(name), string(name), string(""), role, paradigm, OTF2_REGION_FLAG_NONE,
                string(paradigm == OTF2_PARADIGM_MPI ? "MPI" : ""), 0, 0));
        };
        for (OTF2_RegionRef id = 0; id < layout_.program_region(); ++id) {
            const JobSite& site = job_.sites[layout_.sites_of_regions[id]];
            write(id, site.call, region_role(site.role), OTF2_PARADIGM_MPI);
        }
        write(layout_.program_region(), job_.threads.empty() ? "program" : job_.threads.front().owner.process,
              OTF2_REGION_ROLE_ARTIFICIAL, OTF2_PARADIGM_USER);
    }

    // Group 0 maps the ranks of the world to locations. OTF2 has a definition for intercommunicators, but its
    // own Python reader fails on that, so they become communicators of both their groups.
    void write_communicators() {
        std::vector<uint64_t> members(job_.world_size);
        std::iota(members.begin(), members.end(), 0);
        const auto write_group = [&](OTF2_GroupRef id, OTF2_GroupType type) {
            check(OTF2(GlobalDefWriter_WriteGroup)(writer_, id, string(""), type, OTF2_PARADIGM_MPI,
                                                   OTF2_GROUP_FLAG_NONE, members.size(), members.data()));
            members.clear();
        };
        write_group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS);
        std::map<std::pair<uint32_t, uint32_t>, OTF2_GroupRef> groups;
        for (OTF2_CommRef id = 0; id < job_.communicators.size(); ++id) {
            const JobCommunicator& row = job_.communicators[id];
            const auto [group, is_new] = groups.try_emplace({row.group, row.remote_group}, groups.size() + 1);
            if (is_new) {
                add_members(row.group, members);
                if (row.remote_group != kNone) add_members(row.remote_group, members);
                write_group(group->second, OTF2_GROUP_TYPE_COMM_GROUP);
            }
            check(OTF2(GlobalDefWriter_WriteComm)(writer_, id, string(row.name), group->second,
                                                  OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
        }
    }

private:
    // A process of another world has no location. Rank 0 stands in, so that the others keep their places.
    void add_members(uint32_t group, std::vector<uint64_t>& members) const {
        for (const int32_t number : features::mpi::ranks_of(job_.groups[group]))
            members.push_back(static_cast<uint32_t>(number) < job_.world_size ? number : 0);
    }

    const Job& job_;
    const ArchiveLayout& layout_;
    OTF2_GlobalDefWriter* writer_;
    std::map<std::string, OTF2_StringRef> strings_;
};

}  // namespace

void write_definitions(const Job& job, const ArchiveLayout& layout, Nanoseconds realtime,
                       OTF2_GlobalDefWriter* writer) {
    const Time first = layout.written.from == kNever ? layout.origin : layout.written.from;
    check(OTF2(GlobalDefWriter_WriteClockProperties)(writer, kSecond, first - layout.origin,
                                                     layout.written.length(), realtime + first));
    DefinitionWriter definitions(job, layout, writer);
    check(OTF2(GlobalDefWriter_WriteParadigm)(writer, OTF2_PARADIGM_MPI, definitions.string("MPI"),
                                              OTF2_PARADIGM_CLASS_PROCESS));
    definitions.write_locations();
    definitions.write_regions();
    definitions.write_communicators();
}

}  // namespace sepia::analyzer::mpi
