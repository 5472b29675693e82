// Builds the trace of an MPI job call by call, so that a test knows every answer. Times are true ones; each
// rank stores them as its own clock shows them.
#pragma once

#include <deque>

#include "common/result/feature_table.h"
#include "features/mpi/trace/trace.h"
#include "tests/analyzer/made_part.h"

namespace sepia::test {

namespace traced = features::mpi;
using traced::Message;
using traced::Step;

inline constexpr Nanoseconds kJobStart = 1'700'000'000 * kSecond;
inline constexpr Nanoseconds kInitialized = 10 * kMillisecond;

struct MadeClock {
    std::string host = "node0";
    int64_t offset = 0;
    double drift = 0;
};

class MadeRank {
public:
    MadeRank(uint32_t rank, uint32_t ranks, const MadeClock& clock = {}) : rank_(rank), drift_(clock.drift) {
        result::Run& run = made.part.run;
        run.analysis = "mpi-trace";
        run.command = "app";
        run.host = clock.host;
        run.rank = rank;
        run.rank_count = ranks;
        run.start_realtime = kJobStart + clock.offset;
        run.exit_status = 0;
        made.part.path = "rank" + std::to_string(rank);
        made.part.processes[0].pid = made.part.threads[0].tid = 1000 + 2 * rank;
        made.part.threads[1].tid = 1001 + 2 * rank;
        rows_ = {{rank, ranks, 0, label("Made MPI")}};
        communicator(1, {{0, 0, 1, ranks}}, "MPI_COMM_WORLD");
        call("MPI_Init", kInitialized);
    }

    uint32_t communicator(uint64_t identity, const std::vector<traced::Members>& members,
                          const char* name = "split") {
        const auto id = static_cast<uint32_t>(communicators_.size());
        for (const traced::Members& run : members) members_.emplace_back(run).group = id;
        communicators_.push_back({identity, id, 0, label(name)});
        return id;
    }

    uint32_t site(const std::string& name, const std::string& caller = "main") {
        using enum traced::Role;
        static const std::map<std::string, traced::Role> roles = {
            {"MPI_Init", init},        {"MPI_Finalize", finalize},   {"MPI_Send", send},
            {"MPI_Isend", send},       {"MPI_Bsend", buffered_send}, {"MPI_Recv", receive},
            {"MPI_Irecv", receive},    {"MPI_Wait", wait},           {"MPI_Waitall", wait},
            {"MPI_Waitany", wait},     {"MPI_Test", test},           {"MPI_Probe", probe},
            {"MPI_Mprobe", probe},     {"MPI_Barrier", barrier},     {"MPI_Ibarrier", barrier},
            {"MPI_Bcast", one_to_all}, {"MPI_Reduce", all_to_one},   {"MPI_Allreduce", all_to_all},
            {"MPI_Scan", scan}};
        const auto [entry, is_new] = site_ids_.try_emplace({name, caller}, sites_.size());
        const bool blocks = name != "MPI_Test" && (name == "MPI_Init" || !name.starts_with("MPI_I"));
        if (is_new) sites_.push_back({label(name), roles.at(name), blocks, made.location(caller)});
        return entry->second;
    }

    // Under main; `stack` is the outermost first. It is sampled each millisecond.
    uint32_t code(const std::string& stack) {
        result::Sample place{.period = kMillisecond, .cpu_time = kMillisecond, .leaf = made.location("main")};
        for (const std::string_view name : text::words(stack)) {
            made.part.stacks.push_back({place.callers, place.leaf});
            place.callers = made.part.stacks.size() - 1;
            place.leaf = made.location(std::string(name));
        }
        codes_.push_back(place);
        return codes_.size() - 1;
    }

    MadeRank& compute(uint32_t code, Nanoseconds until) {
        for (; next_sample_ < until; next_sample_ += kMillisecond) {
            if (next_sample_ < now) continue;
            samples_.emplace_back(codes_[code]).microseconds = shown(next_sample_) / kMicrosecond;
            samples_.back().thread = thread;
        }
        return sleep(until);
    }

    MadeRank& compute(const std::string& stack, Nanoseconds until) { return compute(code(stack), until); }

    MadeRank& sleep(Nanoseconds until) {
        now = until;
        return *this;
    }

    // From now on. It spins, as MPI does.
    MadeRank& call(traced::Call call, Nanoseconds until) {
        call.enter = shown(now);
        call.leave = shown(until);
        encoders_[thread].add(call);
        if (encoders_[thread].is_full()) commit();
        return compute(in_mpi_, until);
    }

    MadeRank& call(const std::string& name, Nanoseconds until, std::vector<Message> messages = {}) {
        traced::Call row{.site = site(name), .is_unfinished = hangs, .messages = messages};
        for (Message& message : messages) {
            const bool is_send = message.step == Step::send || message.step == Step::send_done;
            const bool is_receive = message.step == Step::post || message.step == Step::receive;
            if (message.request != 0)
                message.site = is_send ? site("MPI_Isend") : is_receive ? site("MPI_Irecv") : row.site;
            if (message.step == Step::send || message.request == 0) row.bytes += message.bytes;
        }
        return call(row, until);
    }

    void commit() {
        for (result::ThreadId id = 0; id < encoders_.size(); ++id) {
            if (!encoders_[id].empty())
                made.part.feature_chunks[traced::kCallsKind].push_back(encoders_[id].take({rank_, id}));
        }
    }

    template <class Row>
    void put(const std::vector<Row>& rows) {
        result::replace_rows<Row>(rows, made.part);
    }

    result::Part finish() {
        commit();
        put(rows_);
        put(sites_);
        put(communicators_);
        put(members_);
        result::add_samples(made.part, samples_);
        made.part.run.elapsed = shown(now);
        return std::move(made.part);
    }

    analyzer::MadePart made;
    Nanoseconds now = 0;
    result::ThreadId thread = 0;  // Of what comes next.
    bool hangs = false;           // The next call never returns.

private:
    Nanoseconds shown(Nanoseconds time) const {
        return time + static_cast<int64_t>(drift_ * static_cast<double>(time));
    }

    result::LabelId label(const std::string& value) {
        made.part.labels.push_back({"mpi", value});
        return made.part.labels.size() - 1;
    }

    uint32_t rank_;
    double drift_;
    std::vector<traced::Rank> rows_;
    std::vector<traced::Site> sites_;
    std::map<std::pair<std::string, std::string>, uint32_t> site_ids_;
    std::vector<traced::Communicator> communicators_;
    std::vector<traced::Members> members_;
    std::array<traced::CallEncoder, 2> encoders_;
    std::vector<result::Sample> codes_;
    std::vector<result::Sample> samples_;
    Nanoseconds next_sample_ = kMillisecond / 2;
    uint32_t in_mpi_ = code("PMPI_Wait progress");
};

// Ranks in a ring. Each step they compute, swap a halo with both neighbours, and every fourth step reduce.
struct RingJob {
    uint32_t ranks = 4;
    uint64_t steps = 100;
    uint32_t late_rank = 2;  // It runs `refine` before the `smooth` that all run.
    uint32_t ranks_on_host = UINT32_MAX;
    int64_t offset = 0;  // Of the clock of each host from that of the one before,
    double drift = 0;    // and of every second host.

    static constexpr Nanoseconds kSmooth = 300 * kMicrosecond;  // And up to a tenth more.
    static constexpr Nanoseconds kRefine = 150 * kMicrosecond;
    static constexpr Nanoseconds kLatency = 2 * kMicrosecond;
    static constexpr uint64_t kBytesRight = 4096;
    static constexpr uint64_t kBytesLeft = 512;

    void make(const std::function<void(result::Part)>& take) const {
        std::deque<MadeRank> all;
        for (uint32_t rank = 0; rank < ranks; ++rank) {
            const uint32_t host = rank / ranks_on_host;
            MadeRank& made = all.emplace_back(
                rank, ranks, MadeClock{"node" + std::to_string(host), host * offset, host % 2 * drift});
            for (const char* name : {"MPI_Irecv", "MPI_Isend", "MPI_Waitall"}) made.site(name, "exchange");
            made.site("MPI_Allreduce", "residual");
            for (const char* stack : {"smooth", "refine"}) made.code(stack);
        }
        uint64_t random = 1;
        const auto jitter = [&random](uint64_t most) {
            random = random * 6364136223846793005 + 1442695040888963407;
            return (random >> 33) % most;
        };
        for (uint64_t step = 0; step < steps; ++step) make_step(step, all, jitter);
        Nanoseconds end = 0;
        for (const MadeRank& made : all) end = std::max(end, made.now + kLatency);
        for (; !all.empty(); all.pop_front()) take(all.front().call("MPI_Finalize", end).finish());
    }

private:
    enum Site : uint32_t { kIrecv = 1, kIsend, kWaitall, kAllreduce };
    enum Code : uint32_t { kInSmooth = 1, kInRefine };

    std::array<Message, 4> halo(uint32_t rank, uint64_t step, Step receive, Step send) const {
        const auto left = static_cast<int32_t>((rank + ranks - 1) % ranks);
        const auto right = static_cast<int32_t>((rank + 1) % ranks);
        return {{{receive, 0, left, 1, kBytesRight, 0, 4 * step + 1, kIrecv},
                 {receive, 0, right, 2, kBytesLeft, 0, 4 * step + 2, kIrecv},
                 {send, 0, right, 1, kBytesRight, 0, 4 * step + 3, kIsend},
                 {send, 0, left, 2, kBytesLeft, 0, 4 * step + 4, kIsend}}};
    }

    void make_step(uint64_t step, std::deque<MadeRank>& all, const auto& jitter) const {
        std::vector<Nanoseconds> sent;
        for (uint32_t rank = 0; rank < ranks; ++rank) {
            MadeRank& made = all[rank];
            if (rank == late_rank) made.compute(kInRefine, made.now + kRefine);
            made.compute(kInSmooth, made.now + kSmooth + jitter(kSmooth / 10));
            for (const Message& message : halo(rank, step, Step::post, Step::send)) {
                made.sleep(made.now + 40 + jitter(60));
                made.call({.site = message.site,
                           .bytes = message.step == Step::send ? message.bytes : 0,
                           .messages = {&message, 1}},
                          made.now + 200 + jitter(400));
            }
            sent.push_back(made.now);
        }
        Nanoseconds last = 0;
        for (uint32_t rank = 0; rank < ranks; ++rank) {
            const Nanoseconds ready =
                std::max({sent[(rank + ranks - 1) % ranks], sent[rank], sent[(rank + 1) % ranks]});
            const std::array<Message, 4> done = halo(rank, step, Step::receive, Step::send_done);
            last = std::max(
                last,
                all[rank].call({.site = kWaitall, .messages = done}, ready + kLatency + jitter(500)).now);
        }
        const Message sum{Step::collective, 0, traced::kNoRank, 0, 8, 8};
        for (uint32_t rank = 0; rank < ranks && step % 4 == 3; ++rank)
            all[rank].call({.site = kAllreduce, .bytes = 8, .messages = {&sum, 1}},
                           last + kLatency + jitter(500));
    }
};

}  // namespace sepia::test
