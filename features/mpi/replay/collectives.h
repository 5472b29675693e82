// Brings the calls of one collective together: on a communicator, every member makes them in the same order.
#pragma once

#include <unordered_map>

#include "common/containers/flat_map.h"
#include "features/mpi/replay/stays.h"

namespace sepia::analyzer::mpi {

class Collectives {
public:
    Collectives(const Job& job, Listener& listener, Stays& stays);

    // `stay` is the call's, or kNone. Each takes its own hold on it.
    void begin(const CallStream& stream, const Message& message, uint32_t stay);
    void done(const CallStream& stream, const Message& message, uint32_t stay);
    // MPI_Finalize, as a collective of all ranks.
    void finalize(const CallStream& stream, uint32_t stay);

    // After the last call: the numbers of the traced members that never began that rank's last collective.
    // kNone stands for MPI_Finalize. None where a member's trace lacks calls.
    std::vector<uint32_t> absent(uint32_t rank, uint32_t communicator) const;

    void finish();

private:
    // The members that have a trace.
    struct Party {
        uint32_t size = 0;
        Time whole_until = kNever;
    };

    struct Instance {
        std::vector<Arrival> arrivals;
        uint32_t done = 0;
        uint32_t communicator = 0;
        Role role = Role::barrier;
        bool is_meeting = false;
    };

    struct Pending {
        uint64_t instance = 0;
        uint32_t arrival = 0;
    };

    struct Member {
        FlatMap<uint32_t> begun;  // By communicator.
        ErasingMap<uint64_t, Pending> requests;
    };

    void for_each_member(uint32_t communicator, const auto& visit) const;
    const Party& party_of(uint32_t communicator);
    void arrive(const CallStream& stream, uint32_t communicator, const Message& message, uint32_t site,
                uint32_t stay);
    void end_arrival(const Pending& pending, const CallStream& stream, uint32_t stay);
    void resolve(Instance& instance);
    void resolve_scan(Instance& instance);

    const Job& job_;
    Listener& listener_;
    Stays& stays_;
    std::vector<bool> site_meets_all_;
    FlatMap<Party> parties_;  // By the communicator's groups.
    std::vector<Member> members_;
    std::unordered_map<uint64_t, Instance> instances_;  // By communicator and number.
};

}  // namespace sepia::analyzer::mpi
